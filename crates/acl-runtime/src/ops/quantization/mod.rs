//! Going between real numbers and the integers that stand for them.

mod dynamic;
mod operators;

pub use dynamic::DynamicQuantize;
pub use operators::{Dequantize, Quantize};
