//! Operators that slide a window over one, two or three spatial axes.

mod axes;
mod conv;
mod conv_chain;
mod conv_transpose;
mod filter;
mod fold_batch_norm;
mod pool;
mod sliding;

pub use acl_kernels::{ConvMethod, PoolKind};
pub use conv::{Conv, Conv2d, ConvOptions};
pub use conv_chain::ConvChain;
pub use conv_transpose::{ConvTranspose, ConvTransposeOptions};
pub use fold_batch_norm::{BatchNormStatistics, fold_batch_norm};
pub use pool::{Pool, PoolOptions};
pub use sliding::{Pads, Sliding};
