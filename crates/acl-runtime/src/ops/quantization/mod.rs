//! Going between real numbers and the integers that stand for them.

mod dynamic;
mod engine;
mod operators;

pub use dynamic::DynamicQuantize;
pub(crate) use engine::convert_values;
pub use operators::{Dequantize, Quantize};
