//! Matmuls, convolutions and pooling.

use acl_runtime::ops::{Activation, ConvOptions, PoolOptions};

use super::graph::{Graph, Value};
use crate::ir::Op;

/// Matmuls, convolutions and pooling.
impl Graph {
    /// See [`Conv`](acl_runtime::ops::Conv). A residual is written as an addition afterwards.
    pub fn conv(
        &mut self,
        src: Value,
        weights: Value,
        bias: Option<Value>,
        options: &ConvOptions,
    ) -> Value {
        self.add(Op::Conv(options.clone()), [src, weights].into_iter().chain(bias))
    }

    /// `[.., inputs]` times weights of `[outputs, inputs]`, plus a bias.
    pub fn fully_connected(&mut self, src: Value, weights: Value, bias: Option<Value>) -> Value {
        self.add(Op::FullyConnected(Activation::Identity), [src, weights].into_iter().chain(bias))
    }

    /// See [`MatMul`](acl_runtime::ops::MatMul).
    pub fn mat_mul(&mut self, a: Value, b: Value) -> Value {
        self.add(Op::MatMul, [a, b])
    }

    /// See [`Pool`](acl_runtime::ops::Pool).
    pub fn pool(&mut self, src: Value, options: &PoolOptions) -> Value {
        self.add(Op::Pool(options.clone()), [src])
    }
}
