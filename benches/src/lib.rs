//! The cases that criterion and `cargo xtask bench` both time, and the limits that they are
//! held against.

mod case;
mod cases;
mod inputs;
mod limits;
mod timing;

pub use case::{Case, Limit, Work};
pub use cases::CASES;
pub use inputs::read_inputs;
pub use limits::Limits;
pub use timing::{median, time_ms};
