//! The exponential and the S-shaped curves made from it.
//!
//! All write `x = n ln 2 + r` with whole `n` and `|r| <= ln 2 / 2`, so that `e^x = 2^n e^r`.

use std::f32::consts::{LN_2, LOG2_E};

use super::{LN_2_HIGH, LN_2_LOW, ROUNDER, polynomial};
use crate::vector::Lanewise;

/// Above this, `e^x` is a normal number. The fast functions give zero below it, which spares
/// them the CPU's slow path for subnormal results.
const UNDERFLOW: f32 = -87.0;

/// The integer nearest to `x * factor`.
#[inline(always)]
fn round_product<V: Lanewise>(v: V, x: V::F32, factor: f32) -> V::F32 {
    v.sub(v.mul_add(x, v.splat(factor), v.splat(ROUNDER)), v.splat(ROUNDER))
}

/// `n` and `r`.
#[inline(always)]
fn reduce<V: Lanewise>(v: V, x: V::F32) -> (V::F32, V::F32) {
    let n = round_product(v, x, LOG2_E);
    (n, v.mul_add(n, v.splat(-LN_2_LOW), v.mul_add(n, v.splat(-LN_2_HIGH), x)))
}

/// `e^r - 1` for a reduced `r`.
#[inline(always)]
fn expm1_reduced<V: Lanewise>(v: V, r: V::F32) -> V::F32 {
    let tail = polynomial(v, r, [0.49999997, 0.16666546, 0.041667435, 0.008366259, 0.0013870646]);
    v.mul_add(v.mul(r, r), tail, r)
}

/// Keeps `x` where `2^n` can be applied. Beyond these ends `e^x` rounds to zero or overflows.
#[inline(always)]
fn saturate<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    v.clamp(x, v.splat(-105.0), v.splat(90.0))
}

/// `e^x` within 1.5 ULP, subnormal results included.
#[inline(always)]
pub fn exp<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let (n, r) = reduce(v, saturate(v, x));
    v.scale(v.add(expm1_reduced(v, r), v.splat(1.0)), n)
}

/// `e^x / 2`, which overflows only when the result does.
#[inline(always)]
pub(super) fn half_exp<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let (n, r) = reduce(v, saturate(v, x));
    v.scale(v.mul_add(expm1_reduced(v, r), v.splat(0.5), v.splat(0.5)), n)
}

/// `e^(high + low)`, where `low` is a rounding error of `high`.
#[inline(always)]
pub(super) fn exp_of_sum<V: Lanewise>(v: V, high: V::F32, low: V::F32) -> V::F32 {
    let saturated = saturate(v, high);
    let (n, r) = reduce(v, saturated);
    let r = v.select(v.eq(saturated, high), v.add(r, low), r);
    v.scale(v.add(expm1_reduced(v, r), v.splat(1.0)), n)
}

/// `n` and `sign * r` for `sign * x` in one step, and a number with the exponent of `2^n` in its low bits.
#[inline(always)]
fn reduce_quickly<V: Lanewise>(v: V, x: V::F32, sign: f32) -> [V::F32; 3] {
    let rounder = v.splat(ROUNDER + 127.0);
    let biased = v.mul_add(x, v.splat(sign * LOG2_E), rounder);
    let n = v.sub(biased, rounder);
    [n, v.exact_mul_add(n, v.splat(-sign * LN_2), x), biased]
}

/// `e^x` for `|x| <= 87` with one reduction step and one term fewer than [`exp`]: within 2.5 ULP
/// near zero and 7 at the ends.
#[inline(always)]
pub(super) fn exp_normal<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let [n, r, biased] = reduce_quickly(v, x, 1.0);
    let terms = [1.0, 0.9999997, 0.49999148, 0.16667649, 0.041898157, 0.00828962];
    v.scale_biased(polynomial(v, r, terms), n, biased)
}

/// `e^x` for `x <= 0`, as softmax needs it: within 7 ULP, and zero below -87.
#[inline(always)]
pub fn exp_nonpositive<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let floor = v.splat(UNDERFLOW);
    v.select(v.lt(x, floor), v.zero(), exp_normal(v, v.at_least(x, floor)))
}

/// `e^x - 1` for `x <= 0`, within 2 ULP.
#[inline(always)]
pub fn expm1_nonpositive<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    // Below -20 the result rounds to -1.
    let (n, r) = reduce(v, v.clamp(x, v.splat(-20.0), v.zero()));
    let power = v.scale_normal(v.splat(1.0), n);
    v.mul_add(power, expm1_reduced(v, r), v.sub(power, v.splat(1.0)))
}

/// `e^x - 1` of either sign, as `2^n (e^r - 2^-n)`, which overflows only when the result does.
#[inline(always)]
pub fn expm1<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let one = v.splat(1.0);
    let (n, r) = reduce(v, v.clamp(x, v.splat(-20.0), v.splat(90.0)));
    let inverse = v.scale_normal(one, v.neg(v.at_most(n, v.splat(64.0))));
    v.scale(v.add(expm1_reduced(v, r), v.sub(one, inverse)), n)
}

/// `x tanh(ln(1 + e^x))` within 5 ULP, and `x` times zero below -87.
#[inline(always)]
pub fn mish<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    // The tanh is t / (t + 2) for t = e^x (e^x + 2), which above 20 rounds to 1.
    let (floor, two) = (v.splat(UNDERFLOW), v.splat(2.0));
    let (n, r) = reduce(v, v.clamp(x, floor, v.splat(20.0)));
    let e = v.scale_normal(v.add(expm1_reduced(v, r), v.splat(1.0)), n);
    let t = v.mul(e, v.add(e, two));
    v.mul(x, v.select(v.lt(x, floor), v.zero(), v.div(t, v.add(t, two))))
}

/// The hyperbolic tangent within 4 ULP.
#[inline(always)]
pub fn tanh<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let e = expm1_nonpositive(v, v.mul(v.abs(x), v.splat(-2.0)));
    v.flip_sign(v.abs(v.div(e, v.add(e, v.splat(2.0)))), x)
}

/// `factor / (1 + e^-x)` within 8 ULP, and the factor times zero for `x` below -87.
#[inline(always)]
pub fn times_logistic<V: Lanewise>(v: V, factor: V::F32, x: V::F32) -> V::F32 {
    times_logistic_by(
        v,
        factor,
        x,
        #[inline(always)]
        |v, a, b| v.quotient(a, b),
    )
}

/// [`times_logistic`], with a division that keeps the contract of [`Lanewise::quotient`].
#[inline(always)]
pub fn times_logistic_by<V: Lanewise>(
    v: V,
    factor: V::F32,
    x: V::F32,
    quotient: impl Fn(V, V::F32, V::F32) -> V::F32,
) -> V::F32 {
    // Above 20 the denominator rounds to 1.
    let [_, r, biased] = reduce_quickly(v, v.at_most(x, v.splat(20.0)), -1.0);
    // e^-r is (c - r) / (c + r) for c = r coth(r / 2), which takes few terms and no other division.
    let c = polynomial(v, v.mul(r, r), [2.0, 0.16666615, -0.002765778]);
    let (below, power) = (v.add(c, r), v.as_float(v.shl(v.as_int(biased), 23)));
    let logistic = quotient(v, below, v.mul_add(v.sub(c, r), power, below));
    v.mul(factor, v.select(v.lt(x, v.splat(UNDERFLOW)), v.zero(), logistic))
}

/// GELU's approximation `x/2 (1 + tanh(sqrt(2/π) (x + 0.044715 x³)))`, within 3 ULP of `x`.
#[inline(always)]
pub fn gelu_tanh<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    // (1 + tanh z) / 2 is the logistic function of 2z.
    const SLOPE: f32 = 1.595_769_2;
    let z = v.mul(x, polynomial(v, v.mul(x, x), [SLOPE, SLOPE * 0.044715]));
    times_logistic(v, x, z)
}
