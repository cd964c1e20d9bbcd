//! The kinds of node whose results differ from run to run.
//!
//! Each node has a generator of its own, which all plans share. So no two nodes are equal, and none
//! is merged with another.

use acl_runtime::ops::{Generator, RandomOptions};

/// A node that draws random numbers.
#[derive(Clone, Debug, PartialEq)]
pub struct RandomOp {
    pub(crate) draw: Draw,
    pub(crate) generator: Generator,
    /// Whether the node has a seed, which that of the model does not replace.
    pub(crate) is_seeded: bool,
}

/// What it draws.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Draw {
    /// Numbers in the shape of its input.
    Like(RandomOptions),
    /// So many classes for each row of logits.
    Classes(usize),
}
