//! The operators. Each has `validate`, `new` and `run`, and implements [`Operator`](crate::Operator).

mod movement;

pub use movement::*;
