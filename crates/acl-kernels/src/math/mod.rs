//! Elementary functions as straight-line code over [`Lanewise`].
//!
//! Each states its largest error in units in the last place (ULP) of the exact result, with or
//! without FMA. NaN gives NaN. Coefficients are weighted minimax fits on the stated interval,
//! lowest power first, each rounded to f32 before the next was fitted.

mod erf;
mod exp;
mod hyperbolic;
mod inverse_trig;
mod log;
mod trig;

pub use erf::{erf, gelu};
#[cfg(target_arch = "aarch64")]
pub use exp::times_logistic_by;
pub use exp::{
    exp, exp_nonpositive, expm1, expm1_nonpositive, gelu_tanh, mish, tanh, times_logistic,
};
pub use hyperbolic::{acosh, asinh, atanh, cosh, sinh};
pub use inverse_trig::{acos, asin, atan};
pub use log::{log, pow, softplus};
pub use trig::{TRIG_LIMIT, cos, sin, tan};

use crate::vector::Lanewise;

/// The most terms that one `f32` total should take. Rounding errors may all lean the same way,
/// and then come to 5e-6 of such a sum. Longer sums are made of short ones, or kept in `f64`.
pub const MAX_CHAIN: usize = 256;

/// Adding 1.5 * 2^23 rounds a smaller number to an integer, which appears in the low bits.
pub const ROUNDER: f32 = 12_582_912.0;

/// ln 2 in two parts. The first has so few bits that its product with an exponent is exact.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = (std::f64::consts::LN_2 - LN_2_HIGH as f64) as f32;

/// Horner's rule.
#[inline(always)]
fn polynomial<V: Lanewise, const N: usize>(v: V, x: V::F32, coefficients: [f32; N]) -> V::F32 {
    let mut sum = v.splat(coefficients[N - 1]);
    for i in (0..N - 1).rev() {
        sum = v.mul_add(sum, x, v.splat(coefficients[i]));
    }
    sum
}

/// `1 / sqrt(x)` within 1.5 ULP.
#[inline(always)]
pub fn rsqrt<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    v.div(v.splat(1.0), v.sqrt(x))
}

/// -1 or 1 by the sign of `x`; zeros and NaN stay.
#[inline(always)]
pub fn sign<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    v.select(v.lt(v.zero(), v.abs(x)), v.flip_sign(v.splat(1.0), x), x)
}

/// `x`, or `slope * x` below zero.
#[inline(always)]
pub fn leaky_relu<V: Lanewise>(v: V, x: V::F32, slope: V::F32) -> V::F32 {
    v.select(v.lt(x, v.zero()), v.mul(x, slope), x)
}

/// `x / (1 + |x|)` within 1.5 ULP.
#[inline(always)]
pub fn softsign<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    // Far sooner than this the result rounds to ±1, which infinities would otherwise miss.
    let x = v.clamp(x, v.splat(-1e9), v.splat(1e9));
    v.div(x, v.add(v.abs(x), v.splat(1.0)))
}
