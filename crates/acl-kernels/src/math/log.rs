//! The logarithm, and the functions that combine it with the exponential.

use std::f32::consts::FRAC_1_SQRT_2;

use super::exp::{exp, exp_of_sum};
use super::{LN_2_HIGH, LN_2_LOW, polynomial};
use crate::vector::Lanewise;

/// `(ln(1 + f) - f) / f²` on the range of [`split`].
const LOG_TAIL: [f32; 9] = [
    -0.49999988,
    0.33333325,
    -0.25001603,
    0.20002007,
    -0.16608667,
    0.14180936,
    -0.13245289,
    0.12910962,
    -0.07624563,
];

/// `(2 atanh(s) - 2s) / s³` in `s²`, for `|s| <= 0.172`.
const ATANH_TAIL: [f32; 4] = [0.6666666, 0.40000972, 0.2849877, 0.24279866];

/// Whole `n` and `f` with `x = 2^n (1 + f)` and `1 + f` within a factor of √2 of 1, for positive
/// finite `x`.
#[inline(always)]
fn split<V: Lanewise>(v: V, x: V::F32) -> (V::F32, V::F32) {
    let subnormal = v.lt(x, v.splat(f32::MIN_POSITIVE));
    let bits = v.as_int(v.select(subnormal, v.mul(x, v.splat((1 << 23) as f32)), x));
    let n = v.shr(v.sub_int(bits, v.splat_int(FRAC_1_SQRT_2.to_bits() as i32)), 23);
    let f = v.sub(v.as_float(v.sub_int(bits, v.shl(n, 23))), v.splat(1.0));
    (v.sub(v.to_float(n), v.select(subnormal, v.splat(23.0), v.zero())), f)
}

/// Replaces `log` with the right value where `x` is not positive and finite.
#[inline(always)]
pub(super) fn with_limits<V: Lanewise>(v: V, x: V::F32, log: V::F32) -> V::F32 {
    let log = v.select(v.lt(x, v.splat(f32::INFINITY)), log, x);
    let log = v.select(v.eq(x, v.zero()), v.splat(f32::NEG_INFINITY), log);
    v.select(v.lt(x, v.zero()), v.splat(f32::NAN), log)
}

#[inline(always)]
fn log_positive<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let (n, f) = split(v, x);
    let small = v.mul_add(v.mul(f, f), polynomial(v, f, LOG_TAIL), v.mul(n, v.splat(LN_2_LOW)));
    v.mul_add(n, v.splat(LN_2_HIGH), v.add(f, small))
}

/// The natural logarithm within 1.5 ULP.
#[inline(always)]
pub fn log<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    with_limits(v, x, log_positive(v, x))
}

/// `ln(1 + t)` for `t` from zero to 2^126.
#[inline(always)]
pub(super) fn log1p_nonnegative<V: Lanewise>(v: V, t: V::F32) -> V::F32 {
    let one = v.splat(1.0);
    let sum = v.add(one, t);
    // What the sum lost to rounding comes back through the logarithm's slope.
    v.mul_add(v.sub(t, v.sub(sum, one)), v.recip(sum), log_positive(v, sum))
}

/// `ln(1 + e^x)` within 3 ULP.
#[inline(always)]
pub fn softplus<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let log1p = log1p_nonnegative(v, exp(v, v.neg(v.abs(x))));
    v.add(v.at_least(x, v.zero()), log1p)
}

/// `a + b` and its rounding error, for `a` zero or no smaller in magnitude than `b` (Dekker).
#[inline(always)]
fn two_sum<V: Lanewise>(v: V, a: V::F32, b: V::F32) -> (V::F32, V::F32) {
    let sum = v.add(a, b);
    (sum, v.add(v.sub(a, sum), b))
}

/// `ln x` to about 29 bits, as a sum of two floats, for positive finite `x`.
#[inline(always)]
fn extended_log<V: Lanewise>(v: V, x: V::F32) -> (V::F32, V::F32) {
    // ln(1 + f) = 2 atanh(s) for s = f / (2 + f).
    let (n, f) = split(v, x);
    let inverse = v.recip(v.add(f, v.splat(2.0)));
    let s = v.mul(f, inverse);
    let (twice, square) = (v.add(s, s), v.mul(s, s));
    let s_error = v.mul(v.exact_mul_add(v.neg(s), f, v.sub(f, twice)), inverse);
    let correction = v.mul(s_error, polynomial(v, square, [2.0, 2.0]));
    let tail = v.mul_add(v.mul(s, square), polynomial(v, square, ATANH_TAIL), correction);
    let (high, error) = two_sum(v, v.mul(n, v.splat(LN_2_HIGH)), twice);
    two_sum(v, high, v.add(tail, v.mul_add(n, v.splat(LN_2_LOW), error)))
}

/// `x^y` with the special cases of [`f32::powf`]: within 2 ULP for results from 2^-16 to 2^16,
/// and 8 ULP out to the ends of the range.
#[inline(always)]
pub fn pow<V: Lanewise>(v: V, x: V::F32, y: V::F32) -> V::F32 {
    let (one, infinity) = (v.splat(1.0), v.splat(f32::INFINITY));
    let a = v.abs(x);
    let (high, low) = extended_log(v, a);
    let product = v.mul(y, with_limits(v, a, high));
    let error = v.mul_add(y, low, v.exact_mul_add(y, high, v.neg(product)));
    let magnitude = v.select(v.eq(a, one), one, exp_of_sum(v, product, error));

    let half = v.mul(y, v.splat(0.5));
    let signed = v.select(v.eq(v.floor(half), half), magnitude, v.flip_sign(magnitude, x));
    let has_no_root = v.both(v.lt(x, v.zero()), v.lt(a, infinity));
    let root = v.select(has_no_root, v.splat(f32::NAN), magnitude);
    v.select(v.eq(y, v.zero()), one, v.select(v.eq(v.floor(y), y), signed, root))
}
