//! Kernels that combine the elements of a row or a column.
//!
//! The result for one row or column never depends on which others share the call, so any split of
//! the work among threads gives the same bits.

pub(crate) mod fold;
mod layer_norm;
pub(crate) mod loops;
mod reduce;
mod softmax;

pub use fold::Fold;
pub use layer_norm::{LAYER_NORM, LayerNormKernel, RowNorm};
pub use reduce::{Direction, REDUCE, ReduceKernel};
pub use softmax::{EXP_SUM, ExpSumKernel, SOFTMAX, SoftmaxForm, SoftmaxKernel, softmax};
