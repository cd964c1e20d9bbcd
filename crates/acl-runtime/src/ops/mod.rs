//! The operators. Each has `validate`, `new` and `run`, and implements [`Operator`](crate::Operator).

mod elementwise;
mod movement;
mod normalization;
mod reduction;

pub use elementwise::*;
pub use movement::*;
pub use normalization::*;
pub use reduction::*;
