//! Operators that move elements without arithmetic, all on one strided-copy engine.

mod copy;
mod engine;
mod fill;

pub use copy::TensorCopy;
pub(crate) use engine::copy_strided;
pub use fill::Fill;
