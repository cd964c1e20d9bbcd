//! Going between real numbers and the integers that stand for them.

pub(crate) mod blocks;
mod dynamic;
pub(crate) mod look_up;
pub(crate) mod minifloat;
mod operators;

pub use dynamic::DynamicQuantize;
pub use operators::{Dequantize, Quantize};
