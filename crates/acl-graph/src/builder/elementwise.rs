//! Nodes that treat each element on its own.

use acl_runtime::ops::{Activation, BinaryOptions, UnaryOp};

use super::graph::{Graph, Value};
use crate::ir::Op;

/// Nodes that treat each element on its own.
impl Graph {
    /// Applies `function` to each element.
    pub fn activation(&mut self, src: Value, function: Activation) -> Value {
        self.add(Op::Activation(function), [src])
    }

    /// Applies `op` to each element.
    pub fn unary(&mut self, src: Value, op: UnaryOp) -> Value {
        self.add(Op::Unary(op), [src])
    }

    /// Applies a [`BinaryOp`](acl_runtime::ops::BinaryOp) to two tensors, which broadcast.
    pub fn binary(&mut self, a: Value, b: Value, op: impl Into<BinaryOptions>) -> Value {
        self.add(Op::Binary(op.into()), [a, b])
    }
}
