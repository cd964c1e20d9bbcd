//! Kernels in which each output depends on the same position of each input.
//!
//! An input given as `None` is the output itself, which makes the kernel work in place.

mod activation;
mod binary;
pub(crate) mod formulas;
mod half;
mod mask;
mod normalize;
mod unary;
pub(crate) mod zip;

pub use activation::{ACTIVATION, Activation, ActivationKernel};
pub use binary::{Arithmetic, BINARY, BinaryKernel};
pub(crate) use half::{ACTIVATION_HALF, HalfActivation};
pub use mask::{MASK, Mask, MaskKernel, MaskRule};
pub use normalize::{NORMALIZE, NormalizeKernel};
pub use unary::{MathFunction, UNARY, UnaryKernel};
