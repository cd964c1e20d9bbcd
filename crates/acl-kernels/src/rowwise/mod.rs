//! Kernels that combine the elements of a row or a column.
//!
//! The result for one row or column never depends on which others share the call, so any split of
//! the work among threads gives the same bits.

mod layer_norm;
pub(crate) mod reduce;
pub(crate) mod softmax;

pub use layer_norm::{LAYER_NORM, LayerNormKernel, RowNorm};
pub use reduce::{Direction, Fold, REDUCE, ReduceKernel};
pub use softmax::{EXP_SUM, ExpSumKernel, SOFTMAX, SoftmaxForm, SoftmaxKernel, softmax};
