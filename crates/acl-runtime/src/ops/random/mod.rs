//! Operators that draw random numbers.
//!
//! Each run takes the next stream of its [`Generator`]. An element's number follows from that
//! stream and from the element's position, and so not from the threads or the strides.

mod generator;
mod multinomial;
mod tensor;

pub use generator::Generator;
pub use multinomial::Multinomial;
pub use tensor::{Distribution, Random, RandomOptions};
