//! Matmuls, convolutions and pooling.

use acl_runtime::ops::{Activation, ConvOptions, ConvTransposeOptions, PoolOptions};

use super::graph::{Graph, Value};
use crate::ir::{Inputs, Op, VisionOp};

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

    /// A max pooling, and the [position](field@PoolOptions::indices) of each maximum.
    pub fn pool_with_indices(&mut self, src: Value, options: &PoolOptions) -> [Value; 2] {
        self.add_many(Op::Pool(options.clone().indices(true)), Inputs::of([src]))
    }

    /// Puts the results of [`pool_with_indices`](Self::pool_with_indices) back among zeros.
    /// `shape` lists all sizes of the result, as the [`shape`](Self::shape) of what was pooled
    /// does.
    pub fn max_unpool(&mut self, src: Value, indices: Value, shape: Value) -> Value {
        self.add(Op::Vision(VisionOp::MaxUnpool(PoolOptions::default())), [src, indices, shape])
    }

    /// See [`ConvTranspose`](acl_runtime::ops::ConvTranspose).
    pub fn conv_transpose(
        &mut self,
        src: Value,
        weights: Value,
        bias: Option<Value>,
        options: &ConvTransposeOptions,
    ) -> Value {
        self.add(Op::ConvTranspose(options.clone()), [src, weights].into_iter().chain(bias))
    }

    /// See [`Einsum`](acl_runtime::ops::Einsum).
    pub fn einsum(&mut self, operands: &[Value], equation: &str) -> Value {
        self.add(Op::Einsum(equation.into()), operands.iter().copied())
    }
}
