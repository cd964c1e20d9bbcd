//! The error function and the GELU made from it.
//!
//! The tails of both are the exponential of a polynomial, which needs no division.

use super::exp::exp_normal;
use super::polynomial;
use crate::vector::Lanewise;

/// `erf(x) / x - 1` in `x²`, for `|x| <= 1`.
const NEAR: [f32; 7] =
    [0.12837917, -0.3761263, 0.11283618, -0.026855126, 0.005190734, -0.00080307614, 7.920368e-5];

/// `ln erfc(x)` on `[1, 4]`, beyond which `erf` rounds to 1.
const FAR: [f32; 7] = [
    -0.0007334576,
    -1.1254599,
    -0.64091504,
    -0.10064356,
    0.020631295,
    -0.0026391023,
    0.00015424097,
];

/// `ln Φ(-x)` on `[0, 6]`, where Φ is the normal distribution function.
const NORMAL_TAIL: [f32; 8] = [
    -std::f32::consts::LN_2,
    -0.7978918,
    -0.3182284,
    -0.036632866,
    0.0052789017,
    -0.0003977373,
    -4.285876e-6,
    2.0313987e-6,
];

/// The error function within 2 ULP.
#[inline(always)]
pub fn erf<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let one = v.splat(1.0);
    let a = v.at_most(v.abs(x), v.splat(4.0));
    let near = v.mul_add(a, polynomial(v, v.mul(a, a), NEAR), a);
    let far = v.sub(one, exp_normal(v, polynomial(v, a, FAR)));
    v.flip_sign(v.select(v.lt(a, one), near, far), x)
}

/// `x Φ(x)` within 3 ULP of `x`, and exactly `max(x, 0)` beyond ±6. Of -∞ it is NaN.
#[inline(always)]
pub fn gelu<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    // x Φ(x) = max(x, 0) - |x| Φ(-|x|)
    let limit = v.splat(6.0);
    // Only positive inputs are bounded here, so that -∞ times its tail of zero is NaN.
    let a = v.abs(v.at_most(x, limit));
    let tail = exp_normal(v, polynomial(v, v.at_most(a, limit), NORMAL_TAIL));
    let tail = v.select(v.lt(a, limit), tail, v.zero());
    v.mul_add(v.neg(a), tail, v.at_least(x, v.zero()))
}
