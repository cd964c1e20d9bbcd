//! Nodes that join, pad, repeat or rearrange elements.

use super::graph::{Graph, Value};
use crate::ir::Op;

/// Nodes that join, pad, repeat or rearrange elements.
impl Graph {
    /// Joins tensors along `axis`.
    pub fn concat(&mut self, parts: &[Value], axis: isize) -> Value {
        self.add(Op::Concat { axis }, parts.iter().copied())
    }
}
