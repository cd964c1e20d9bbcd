//! Operators that rescale a tensor by statistics of it.
//!
//! All take f32, f16 and bf16, compute in f32, and take their parameters as inputs of each run.
//! Dense rows have kernels of their own. Any other arrangement is a few reductions and then one
//! element-wise pass, which run at vector speed in whatever order memory has. All but
//! `GroupNorm` and `Lrn` also take f64, and compute it by scalar code.

mod batch_norm;
mod channels;
mod doubles;
mod group_norm;
mod layer_norm;
mod lrn;
mod normalize;
mod softmax;
mod statistics;

pub use batch_norm::{BatchNorm, BatchNormOptions};
pub use group_norm::{GroupNorm, GroupNormOptions};
pub use layer_norm::{LayerNorm, LayerNormOptions};
pub use lrn::{Lrn, LrnOptions, LrnWindow};
pub use normalize::{Norm, Normalize, NormalizeOptions};
pub use softmax::{Softmax, SoftmaxOptions};

/// ONNX's default for what is added to a variance.
const DEFAULT_EPSILON: f32 = 1e-5;
