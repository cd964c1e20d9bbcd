//! Nodes that run other graphs.

use std::ops::Range;

use acl_core::TensorInfo;

use super::ports::{Port, if_else, while_loop};

/// How a node runs its bodies. After the inputs that are listed here, the node and each body
/// have the same further ones: the values that the bodies capture.
#[derive(Clone, Debug, PartialEq)]
pub enum Flow {
    /// The node takes a condition. It gives the outputs of the first body if that holds, and else
    /// those of the second.
    If,
    /// The node takes a trip count and a condition, both optional, and the first carried values.
    /// The body takes the number of the iteration, a condition and the carried values. It gives the
    /// next condition and carried values, and then the scanned values, which the node stacks.
    Loop {
        /// How many values pass from one iteration to the next.
        carried: usize,
        /// What each stack is after no iteration.
        empty_stacks: Vec<TensorInfo>,
    },
}

impl Flow {
    /// The node's first input that is captured, and not the flow's own.
    pub(crate) fn captured(&self) -> Port {
        let last_own = match self {
            Self::If => if_else::CONDITION,
            Self::Loop { carried, .. } => while_loop::CONDITION.nth(*carried),
        };
        Port::new(last_own.position() + 1, "CAPTURED")
    }

    pub(crate) fn body_count(&self) -> usize {
        match self {
            Self::If => 2,
            Self::Loop { .. } => 1,
        }
    }
}

/// A flow, and where its bodies are. No two nodes share a body.
#[derive(Clone, Debug, PartialEq)]
pub struct Control {
    pub(crate) flow: Flow,
    pub(crate) first_body: usize,
}

impl Control {
    /// Their positions among the bodies of the node's program.
    pub(crate) fn bodies(&self) -> Range<usize> {
        self.first_body..self.first_body + self.flow.body_count()
    }
}
