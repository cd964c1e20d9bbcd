//! Kernels in which each output depends on the same position of each input.
//!
//! An input given as `None` is the output itself, which makes the kernel work in place.

mod activation;
mod activation_half;
mod binary;
mod binary_half;
pub(crate) mod formulas;
mod mask;
#[cfg(target_arch = "aarch64")]
mod newton;
mod normalize;
mod unary;
pub(crate) mod zip;

pub use activation::{ACTIVATION, Activation, ActivationKernel};
pub(crate) use activation_half::{ACTIVATION_HALF, HalfActivation};
pub use binary::{Arithmetic, BINARY, BinaryKernel};
pub use binary_half::{BINARY_HALF, HalfArithmetic, HalfBinaryKernel};
pub use mask::{MASK, Mask, MaskKernel, MaskRule};
pub use normalize::{NORMALIZE, NormalizeKernel};
pub use unary::{MathFunction, UNARY, UnaryKernel};
