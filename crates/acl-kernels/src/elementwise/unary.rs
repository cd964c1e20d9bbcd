//! Mathematical functions of one argument.

use super::zip::{Zip, zip};
use crate::block::{Block, BlockMut};
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{MAX_LANES, Vector};
use crate::{CpuInfo, math};

/// A function of one f32.
///
/// NaN, infinities and subnormal numbers behave as in the standard library. A function is correctly
/// rounded unless it states an error in units in the last place (ULP).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MathFunction {
    /// `|x|`.
    Abs,
    /// The integer at or above.
    Ceil,
    /// The cosine, within 3 ULP.
    Cos,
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
pub static UNARY: Family<UnaryFn> =
    portable_family!("unary_f32", evaluate(function: MathFunction, args: &Zip<'_, 1>));

impl UnaryKernel {
    /// Writes `function` of `src` to `dst`.
    pub fn run(self, function: MathFunction, src: Option<Block<'_>>, dst: &mut BlockMut<'_>) {
        // SAFETY: a `Kernel` has its features.
        unsafe { self.function()(function, &Zip::new(dst, [src])) }
    }
}

#[inline(always)]
fn evaluate<V: Vector>(v: V, function: MathFunction, args: &Zip<'_, 1>) {
    use MathFunction::*;
    match function {
        Abs => zip!(v, args, |x| v.abs(x)),
        Ceil => zip!(v, args, |x| v.ceil(x)),
        Cos => zip!(v, args, |x| mend_huge_angles(v, x, math::cos(v, x), f64::cos)),
        Erf => zip!(v, args, |x| math::erf(v, x)),
        Exp => zip!(v, args, |x| math::exp(v, x)),
        Floor => zip!(v, args, |x| v.floor(x)),
        Log => zip!(v, args, |x| math::log(v, x)),
        Neg => zip!(v, args, |x| v.neg(x)),
        Reciprocal => zip!(v, args, |x| v.div(v.splat(1.0), x)),
        Round => zip!(v, args, |x| v.round(x)),
        Rsqrt => zip!(v, args, |x| math::rsqrt(v, x)),
        Sign => zip!(v, args, |x| math::sign(v, x)),
        Sin => zip!(v, args, |x| mend_huge_angles(v, x, math::sin(v, x), f64::sin)),
        Sqrt => zip!(v, args, |x| v.sqrt(x)),
        Tan => zip!(v, args, |x| mend_huge_angles(v, x, math::tan(v, x), f64::tan)),
    }
}

/// `fast`, with `exact` of the angle in the lanes where that is beyond [`math::TRIG_LIMIT`].
#[inline(always)]
fn mend_huge_angles<V: Vector>(v: V, x: V::F32, fast: V::F32, exact: fn(f64) -> f64) -> V::F32 {
    #[cold]
    #[inline(never)]
    fn each(angles: &mut [f32], exact: fn(f64) -> f64) {
        angles.iter_mut().for_each(|angle| *angle = exact(f64::from(*angle)) as f32);
    }

    let huge = v.lt(v.splat(math::TRIG_LIMIT), v.abs(x));
    if !v.any(huge) {
        return fast;
    }
    let mut lanes = [0.0; MAX_LANES];
    // SAFETY: `lanes` holds a vector.
    unsafe {
        v.store(lanes.as_mut_ptr(), x);
        each(&mut lanes[..V::LANES], exact);
        v.select(huge, v.load(lanes.as_ptr()), fast)
    }
}
