//! Nodes that combine or rank the elements along axes.

use acl_runtime::ops::ReduceOp;

use super::graph::{Graph, Value};
use crate::ir::Op;

/// Nodes that combine or rank the elements along axes.
impl Graph {
    /// Combines the elements along the axes that the i64 tensor `axes` lists, which keep a size
    /// of one.
    pub fn reduce(&mut self, src: Value, axes: Value, op: ReduceOp) -> Value {
        self.add(Op::Reduce { op, keep_dims: true, empty_means_all: true }, [src, axes])
    }
}
