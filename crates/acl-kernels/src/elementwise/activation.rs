//! Activation functions.

use super::formulas as f;
use super::zip::{Zip, ZipLoops};
use crate::CpuInfo;
use crate::block::{Block, BlockMut, RowStarts};
use crate::registry::{Family, Kernel, scalable_family};

/// A function that a layer applies to each of its outputs.
///
/// NaN gives NaN. Errors are in units in the last place (ULP), for parameters of 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Activation {
    /// `x`.
    #[default]
    Identity,
    /// `scale * x + offset`.
    Linear {
        /// The slope.
        scale: f32,
        /// The value at zero.
        offset: f32,
    },
    /// `max(x, 0)`.
    Relu,
    /// `min(max(x, 0), max)`; ReLU6 has a `max` of 6.
    BoundedRelu {
        /// The largest result.
        max: f32,
    },
    /// `min(max(x, min), max)`: ONNX's Clip and ACL's LU_BOUNDED_RELU. A NaN bound is no bound.
    Clamp {
        /// The smallest result, unless it is above `max`.
        min: f32,
        /// The largest result.
        max: f32,
    },
    /// `x`, or `slope * x` below zero.
    LeakyRelu {
        /// The slope below zero.
        slope: f32,
    },
    /// `ln(1 + e^x)`, ACL's SOFT_RELU. Within 3 ULP.
    Softplus,
    /// `x`, or `alpha * (e^x - 1)` below zero. Within 2 ULP.
    Elu {
        /// The limit towards minus infinity, negated.
        alpha: f32,
    },
    /// The sigmoid `1 / (1 + e^-x)`. Within 8 ULP, and zero below -87.
    Logistic,
    /// `output_scale * tanh(input_scale * x)`. Within 4 ULP.
    Tanh {
        /// The factor on the result.
        output_scale: f32,
        /// The factor on the argument.
        input_scale: f32,
    },
    /// `|x|`.
    Abs,
    /// `x * x`.
    Square,
    /// The square root.
    Sqrt,
    /// `slope * x + offset`, kept between 0 and 1.
    HardSigmoid {
        /// The slope of the middle part.
        slope: f32,
        /// The value at zero.
        offset: f32,
    },
    /// `x * min(max(x + 3, 0), 6) / 6`.
    HardSwish,
    /// `x * logistic(beta * x)`. Within 8 ULP, and zero where `beta * x` is below -87.
    Swish {
        /// The steepness of the gate.
        beta: f32,
    },
    /// `x / 2 * (1 + erf(x / √2))`. Within 3 ULP of `x`.
    Gelu,
    /// GELU's approximation by tanh. Within 3 ULP of `x` of that formula.
    GeluTanh,
    /// `x`, or `alpha * (e^(x / alpha) - 1)` below zero. Within 2 ULP.
    Celu {
        /// The limit towards minus infinity, negated.
        alpha: f32,
    },
    /// `gamma` times [`Elu`](Self::Elu). Within 2 ULP.
    Selu {
        /// The parameter of the ELU.
        alpha: f32,
        /// The factor on the result.
        gamma: f32,
    },
    /// `x * tanh(ln(1 + e^x))`. Within 5 ULP, and zero below -87.
    Mish,
    /// `x / (1 + |x|)`, and ±1 at the infinities. Within 1.5 ULP.
    Softsign,
    /// `x`, or zero at and below the threshold.
    ThresholdedRelu {
        /// The largest argument that gives zero.
        threshold: f32,
    },
}

impl Activation {
    /// The plain hyperbolic tangent.
    pub const TANH: Self = Self::Tanh { output_scale: 1.0, input_scale: 1.0 };
    /// `x * logistic(x)`.
    pub const SILU: Self = Self::Swish { beta: 1.0 };

    /// The lower and upper bound, if all that this does is clamp. They are not NaN and in order.
    pub fn as_clamp(&self) -> Option<(f32, f32)> {
        let (min, max) = match *self {
            Self::Identity => (f32::NEG_INFINITY, f32::INFINITY),
            Self::Relu => (0.0, f32::INFINITY),
            Self::BoundedRelu { max } => (0.0, max),
            Self::Clamp { min, max } => (min, max),
            _ => return None,
        };
        // `f32::min` and `f32::max` ignore a NaN.
        let max = max.min(f32::INFINITY);
        Some((min.max(f32::NEG_INFINITY).min(max), max))
    }

    /// Replaces each value by its activation, on the calling thread.
    ///
    /// ```
    /// let mut values = [-1.0, 2.0, 9.0];
    /// acl_kernels::Activation::BoundedRelu { max: 6.0 }.apply(&mut values);
    /// assert_eq!(values, [0.0, 2.0, 6.0]);
    /// ```
    pub fn apply(&self, values: &mut [f32]) {
        ACTIVATION.select(CpuInfo::host()).run(self, None, &mut BlockMut::row_of(values));
    }
}

pub(super) type ActivationFn = unsafe fn(&Activation, &Zip<'_, 1>);

/// A variant of [`ACTIVATION`].
pub type ActivationKernel = Kernel<ActivationFn>;

/// Every [`Activation`] on f32.
pub static ACTIVATION: Family<ActivationFn> = scalable_family!(
    "activation_f32", [Sve, Sve2],
    activate(function: &Activation, args: &Zip<'_, 1>);
    #[cfg(target_arch = "aarch64")] super::newton::NEWTON
);

impl ActivationKernel {
    /// Writes `function` of `src` to `dst`.
    pub fn run(self, function: &Activation, src: Option<Block<'_>>, dst: &mut BlockMut<'_>) {
        // SAFETY: a `Kernel` has its features.
        unsafe { self.function()(function, &Zip::new(dst, [src])) }
    }

    /// Applies `function` to `rows` rows of `cols` values, whose starts are `stride` values apart.
    ///
    /// # Safety
    /// Those values must be readable and writable, with no other access during the call.
    #[inline]
    pub unsafe fn run_in_place(
        self,
        function: &Activation,
        first: *mut f32,
        [rows, cols]: [usize; 2],
        stride: usize,
    ) {
        let starts = RowStarts { first, stride: stride as isize };
        // SAFETY: a `Kernel` has its features, and the caller vouches for the rows.
        unsafe { self.function()(function, &Zip::in_place(starts, [rows, cols])) }
    }
}

#[inline(always)]
pub(super) fn activate(v: impl ZipLoops, function: &Activation, args: &Zip<'_, 1>) {
    use Activation::*;
    match *function {
        Identity | Relu | BoundedRelu { .. } | Clamp { .. } => {
            v.zip(f::Clamp, args, function.as_clamp().expect("these are clamps").into())
        }
        Linear { scale, offset } => v.zip(f::Linear, args, [scale, offset]),
        LeakyRelu { slope } => v.zip(f::LeakyRelu, args, [slope]),
        Softplus => v.zip(f::Softplus, args, []),
        Elu { alpha } => v.zip(f::Elu, args, [alpha]),
        Logistic => v.zip(f::Logistic, args, []),
        Tanh { output_scale, input_scale } => v.zip(f::Tanh, args, [output_scale, input_scale]),
        Abs => v.zip(f::Abs, args, []),
        Square => v.zip(f::Square, args, []),
        Sqrt => v.zip(f::Sqrt, args, []),
        HardSigmoid { slope, offset } => v.zip(f::HardSigmoid, args, [slope, offset]),
        HardSwish => v.zip(f::HardSwish, args, []),
        Swish { beta: 1.0 } => v.zip(f::Silu, args, []),
        Swish { beta } => v.zip(f::Swish, args, [beta]),
        Gelu => v.zip(f::Gelu, args, []),
        GeluTanh => v.zip(f::GeluTanh, args, []),
        Celu { alpha } => v.zip(f::Celu, args, [alpha]),
        Selu { alpha, gamma } => v.zip(f::Selu, args, [alpha, gamma]),
        Mish => v.zip(f::Mish, args, []),
        Softsign => v.zip(f::Softsign, args, []),
        ThresholdedRelu { threshold } => v.zip(f::ThresholdedRelu, args, [threshold]),
    }
}
