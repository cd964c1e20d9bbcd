//! Mathematical functions of one argument.

use super::formulas as f;
use super::zip::{Zip, ZipLoops};
use crate::CpuInfo;
use crate::block::{Block, BlockMut};
use crate::registry::{Family, Kernel, scalable_family};

/// A function of one f32.
///
/// NaN, infinities and subnormal numbers behave as in the standard library. A function is correctly
/// rounded unless it states an error in units in the last place (ULP).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MathFunction {
    /// `|x|`.
    Abs,
    /// The arccosine, within 2 ULP.
    Acos,
    /// The inverse hyperbolic cosine, within 3 ULP.
    Acosh,
    /// The arcsine, within 3 ULP.
    Asin,
    /// The inverse hyperbolic sine, within 3 ULP.
    Asinh,
    /// The arctangent, within 3 ULP.
    Atan,
    /// The inverse hyperbolic tangent, within 3 ULP.
    Atanh,
    /// The integer at or above.
    Ceil,
    /// The cosine, within 3 ULP.
    Cos,
    /// The hyperbolic cosine, within 2 ULP.
    Cosh,
    /// The error function, within 2 ULP.
    Erf,
    /// `e^x`, within 1.5 ULP.
    Exp,
    /// The integer at or below.
    Floor,
    /// The natural logarithm, within 1.5 ULP.
    Log,
    /// `-x`.
    Neg,
    /// `1 / x`.
    Reciprocal,
    /// The nearest integer, ties to even.
    Round,
    /// `1 / sqrt(x)`, within 1.5 ULP.
    Rsqrt,
    /// -1, 0 or 1.
    Sign,
    /// The sine, within 3 ULP.
    Sin,
    /// The hyperbolic sine, within 2 ULP.
    Sinh,
    /// The square root.
    Sqrt,
    /// The tangent, within 5 ULP.
    Tan,
}

impl MathFunction {
    /// Replaces each value by the function of it, on the calling thread.
    ///
    /// ```
    /// let mut values = [f32::NEG_INFINITY, 0.0, 89.0];
    /// acl_kernels::MathFunction::Exp.apply(&mut values);
    /// assert_eq!(values, [0.0, 1.0, f32::INFINITY]);
    /// ```
    pub fn apply(self, values: &mut [f32]) {
        UNARY.select(CpuInfo::host()).run(self, None, &mut BlockMut::row_of(values));
    }
}

type UnaryFn = unsafe fn(MathFunction, &Zip<'_, 1>);

/// A variant of [`UNARY`].
pub type UnaryKernel = Kernel<UnaryFn>;

/// Every [`MathFunction`].
pub static UNARY: Family<UnaryFn> = scalable_family!(
    "unary_f32", [Sve, Sve2],
    evaluate(function: MathFunction, args: &Zip<'_, 1>)
);

impl UnaryKernel {
    /// Writes `function` of `src` to `dst`.
    pub fn run(self, function: MathFunction, src: Option<Block<'_>>, dst: &mut BlockMut<'_>) {
        // SAFETY: a `Kernel` has its features.
        unsafe { self.function()(function, &Zip::new(dst, [src])) }
    }
}

#[inline(always)]
fn evaluate(v: impl ZipLoops, function: MathFunction, args: &Zip<'_, 1>) {
    use MathFunction::*;
    match function {
        Abs => v.zip(f::Abs, args, []),
        Acos => v.zip(f::Acos, args, []),
        Acosh => v.zip(f::Acosh, args, []),
        Asin => v.zip(f::Asin, args, []),
        Asinh => v.zip(f::Asinh, args, []),
        Atan => v.zip(f::Atan, args, []),
        Atanh => v.zip(f::Atanh, args, []),
        Ceil => v.zip(f::Ceil, args, []),
        Cos => v.zip_angles(f::Cos, args, f64::cos),
        Cosh => v.zip(f::Cosh, args, []),
        Erf => v.zip(f::Erf, args, []),
        Exp => v.zip(f::Exp, args, []),
        Floor => v.zip(f::Floor, args, []),
        Log => v.zip(f::Log, args, []),
        Neg => v.zip(f::Neg, args, []),
        Reciprocal => v.zip(f::Reciprocal, args, []),
        Round => v.zip(f::Round, args, []),
        Rsqrt => v.zip(f::Rsqrt, args, []),
        Sign => v.zip(f::Sign, args, []),
        Sin => v.zip_angles(f::Sin, args, f64::sin),
        Sinh => v.zip(f::Sinh, args, []),
        Sqrt => v.zip(f::Sqrt, args, []),
        Tan => v.zip_angles(f::Tan, args, f64::tan),
    }
}
