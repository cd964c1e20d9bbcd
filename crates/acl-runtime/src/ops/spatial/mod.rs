//! Operators that slide a window over one, two or three spatial axes.

mod col2im;
mod conv;
pub(crate) mod conv_chain;
mod conv_transpose;
mod fold_batch_norm;
mod phases;
mod pool;
mod pool_bytes;
mod pool_indices;
pub(super) mod sliding;
mod unpool;

pub use acl_kernels::{ConvMethod, PoolKind};
pub use col2im::{Col2Im, Col2ImOptions};
pub use conv::{Conv, Conv2d, ConvOptions};
pub use conv_transpose::{ConvTranspose, ConvTransposeOptions};
pub use fold_batch_norm::{BatchNormStatistics, fold_batch_norm};
pub use pool::{Pool, PoolOptions};
pub use sliding::{Pads, Sliding};
pub use unpool::MaxUnpool;
