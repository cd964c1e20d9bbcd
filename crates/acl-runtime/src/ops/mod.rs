//! The operators. Each has `validate`, `new` and `run`, and implements [`Operator`](crate::Operator).

mod elementwise;
mod movement;

pub use elementwise::*;
pub use movement::*;
