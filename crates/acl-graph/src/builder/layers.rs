//! Matmuls, convolutions and pooling.

use acl_runtime::ops::{
    Activation, ConvOptions, ConvTransposeOptions, DeformedWindowsOptions, PoolOptions, ReduceOp,
    ReduceOptions, Sliding,
};

use super::graph::{Graph, Value};
use crate::ir::{Inputs, Op, VisionOp};

/// Where the taps of [`Graph::deform_conv`] read. See
/// [`DeformedWindows`](acl_runtime::ops::DeformedWindows).
#[derive(Clone, Copy, Debug)]
pub struct Deformation {
    /// `[batch, groups * taps * axes, windows...]`.
    pub offsets: Value,
    /// `[batch, groups * taps, windows...]`: a factor on each tap.
    pub mask: Option<Value>,
    /// The equal groups of input channels, each of which has offsets of its own.
    pub groups: usize,
}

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

    /// A deformable convolution. The options are those of a plain one.
    pub fn deform_conv(
        &mut self,
        src: Value,
        weights: Value,
        bias: Option<Value>,
        deformation: Deformation,
        options: &ConvOptions,
    ) -> Value {
        let Deformation { offsets, mask, groups } = deformation;
        let spatial = Op::Shape { start: 2, end: isize::MAX };
        let [kernel, size] = [weights, offsets].map(|it| self.add(spatial.clone(), [it]));
        let windows = DeformedWindowsOptions::new([]).sliding(options.sliding.clone());
        let op = Op::Vision(VisionOp::DeformedWindows(windows.offset_groups(groups)));
        let taps = self.add(op, [src, kernel, offsets].into_iter().chain(mask));

        // With the pixels along one axis, the shapes are the same for any number of spatial ones.
        let pixels = self.reduce_with(size, &ReduceOptions::new(ReduceOp::Prod).keep_dims(true));
        let (kept, one_tap) = (self.list(&[0i64, 0]), self.list(&[0i64, -1, 1]));
        let [line, image] = [pixels, size].map(|sizes| self.concat(&[kept, sizes], 0));
        let (taps, weights) = (self.reshape(taps, line), self.reshape(weights, one_tap));
        let result = self.conv(taps, weights, bias, &options.clone().sliding(Sliding::default()));
        self.reshape(result, image)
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

    /// See [`Determinant`](acl_runtime::ops::Determinant).
    pub fn determinant(&mut self, src: Value) -> Value {
        self.add(Op::Determinant, [src])
    }
}
