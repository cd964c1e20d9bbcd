//! The hyperbolic sine and cosine, and the inverses of those and of the tangent.
//!
//! Each inverse is `ln(1 + t)` for a `t` that is computed without cancellation.

use std::f32::consts::LN_2;

use super::exp::half_exp;
use super::log::{log1p_nonnegative, with_limits};
use super::polynomial;
use crate::vector::Lanewise;

/// `(sinh x - x) / x³` in `x²`, for `|x| <= 1`.
const SINH_TAIL: [f32; 4] = [0.16666667, 0.0083333105, 0.00019842896, 2.7822132e-6];

/// From here on, `x² ± 1` rounds to `x²`.
const LARGE: f32 = 8192.0;

/// `e^|x| / 2` and `e^-|x| / 2`.
#[inline(always)]
fn halves<V: Lanewise>(v: V, x: V::F32) -> (V::F32, V::F32) {
    let rising = half_exp(v, v.abs(x));
    // The bound changes no sum, and keeps the quotient a normal number.
    (rising, v.div(v.splat(0.25), v.at_most(rising, v.splat(1e9))))
}

/// The hyperbolic sine within 2 ULP.
#[inline(always)]
pub fn sinh<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let (a, square) = (v.abs(x), v.mul(x, x));
    let near = v.mul_add(v.mul(a, square), polynomial(v, square, SINH_TAIL), a);
    let (rising, falling) = halves(v, x);
    v.flip_sign(v.select(v.lt(a, v.splat(1.0)), near, v.sub(rising, falling)), x)
}

/// The hyperbolic cosine within 2 ULP.
#[inline(always)]
pub fn cosh<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let (rising, falling) = halves(v, x);
    v.add(rising, falling)
}

/// `ln(1 + t)`, or `ln 2a` where `a` is so large that `t` may have overflowed.
#[inline(always)]
fn area<V: Lanewise>(v: V, a: V::F32, t: V::F32) -> V::F32 {
    // ln 2a = ln(a / 4) + 3 ln 2, in which the largest float is within the range of the logarithm.
    let is_moderate = v.lt(a, v.splat(LARGE));
    let t = v.select(is_moderate, t, v.mul_add(a, v.splat(0.25), v.splat(-1.0)));
    let offset = v.select(is_moderate, v.zero(), v.splat(3.0 * LN_2));
    v.select(v.lt(a, v.splat(f32::INFINITY)), v.add(log1p_nonnegative(v, t), offset), a)
}

/// The inverse hyperbolic sine within 3 ULP.
#[inline(always)]
pub fn asinh<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    // sqrt(a² + 1) - 1 = a² / (sqrt(a² + 1) + 1)
    let (a, square, one) = (v.abs(x), v.mul(x, x), v.splat(1.0));
    let excess = v.div(square, v.add(v.sqrt(v.add(square, one)), one));
    v.flip_sign(area(v, a, v.add(a, excess)), x)
}

/// The inverse hyperbolic cosine within 3 ULP.
#[inline(always)]
pub fn acosh<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let one = v.splat(1.0);
    let excess = v.sub(x, one);
    let root = v.sqrt(v.mul_add(excess, excess, v.add(excess, excess)));
    v.select(v.lt(x, one), v.splat(f32::NAN), area(v, x, v.add(excess, root)))
}

/// The inverse hyperbolic tangent within 3 ULP.
#[inline(always)]
pub fn atanh<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    // (1 + a) / (1 - a) = 1 + 2a / (1 - a)
    let (a, one) = (v.abs(x), v.splat(1.0));
    let t = v.div(v.add(a, a), v.sub(one, a));
    let log = with_limits(v, v.add(one, t), log1p_nonnegative(v, t));
    v.flip_sign(v.mul(log, v.splat(0.5)), x)
}
