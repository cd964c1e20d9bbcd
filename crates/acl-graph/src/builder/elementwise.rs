//! Nodes that treat each element on its own.

use acl_core::DataType;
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

    /// `if_true` where the `Bool` tensor `condition` holds, and else `if_false`. All three
    /// broadcast.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.add(Op::Select, [condition, if_true, if_false])
    }

    /// See [`Cast`](acl_runtime::ops::Cast).
    pub fn cast(&mut self, src: Value, to: DataType) -> Value {
        self.add(Op::Cast(to), [src])
    }

    /// Casts `src` to the element type of `like`.
    pub fn cast_like(&mut self, src: Value, like: Value) -> Value {
        self.add(Op::CastLike, [src, like])
    }

    /// The bits of `src` as another type of their size.
    pub fn bit_cast(&mut self, src: Value, to: DataType) -> Value {
        self.add(Op::BitCast(to), [src])
    }
}
