//! Softmax and the normalisations.

use acl_runtime::ops::{
    BatchNormOptions, GroupNormOptions, LayerNormOptions, LrnOptions, NormalizeOptions,
    SoftmaxOptions,
};

use super::graph::{Graph, Value};
use crate::ir::{Op, VisionOp};

/// Softmax and the normalisations.
impl Graph {
    /// Batch normalisation by a scale, a bias, a mean and a variance, in that order.
    pub fn batch_norm(
        &mut self,
        src: Value,
        parameters: [Value; 4],
        options: &BatchNormOptions,
    ) -> Value {
        self.add(Op::BatchNorm(*options), [src].into_iter().chain(parameters))
    }

    /// See [`LayerNorm`](acl_runtime::ops::LayerNorm).
    pub fn layer_norm(
        &mut self,
        src: Value,
        scale: Value,
        bias: Option<Value>,
        options: &LayerNormOptions,
    ) -> Value {
        self.add(Op::LayerNorm(*options), [src, scale].into_iter().chain(bias))
    }

    /// See [`Softmax`](acl_runtime::ops::Softmax).
    pub fn softmax(&mut self, src: Value, options: &SoftmaxOptions) -> Value {
        self.add(Op::Softmax { options: *options, flatten: false }, [src])
    }

    /// See [`GroupNorm`](acl_runtime::ops::GroupNorm), which is instance normalisation too.
    pub fn group_norm(
        &mut self,
        src: Value,
        scale: Value,
        bias: Value,
        options: &GroupNormOptions,
    ) -> Value {
        self.add(Op::GroupNorm(*options), [src, scale, bias])
    }

    /// See [`Lrn`](acl_runtime::ops::Lrn).
    pub fn lrn(&mut self, src: Value, options: &LrnOptions) -> Value {
        self.add(Op::Lrn(*options), [src])
    }

    /// See [`Normalize`](acl_runtime::ops::Normalize).
    pub fn normalize(&mut self, src: Value, options: &NormalizeOptions) -> Value {
        self.add(Op::Vision(VisionOp::Normalize(options.clone())), [src])
    }
}
