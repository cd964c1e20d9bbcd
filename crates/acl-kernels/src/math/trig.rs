//! Sine, cosine and tangent, by subtracting the nearest zero of the function.

use std::f32::consts::{FRAC_1_PI, PI};

use super::{ROUNDER, polynomial};
use crate::vector::Lanewise;

/// The largest magnitude at which these functions keep their bounds. Kernels send the rare
/// larger arguments to the standard library.
pub const TRIG_LIMIT: f32 = 262_144.0;

/// π to 72 bits.
const PI_PARTS: [f32; 3] = [PI, -8.742278e-8, -3.430249e-15];

/// `(sin r - r) / r³` in `r²`, for `|r| <= 1.59`.
const SINE_TAIL: [f32; 4] = [-0.16666658, 0.00833303, -0.00019806842, 2.5994661e-6];

/// `sin(x - turns * π)`, negated where the low bit of `parity` is set.
#[inline(always)]
fn sine_about<V: Lanewise>(v: V, x: V::F32, turns: V::F32, parity: V::F32) -> V::F32 {
    let mut r = x;
    for part in PI_PARTS {
        r = v.exact_mul_add(turns, v.splat(-part), r);
    }
    let square = v.mul(r, r);
    let sine = v.mul_add(v.mul(r, square), polynomial(v, square, SINE_TAIL), r);
    v.as_float(v.xor(v.as_int(sine), v.shl(v.as_int(parity), 31)))
}

/// The sine within 3 ULP, up to [`TRIG_LIMIT`].
#[inline(always)]
pub fn sin<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let a = v.abs(x);
    let rounded = v.exact_mul_add(a, v.splat(FRAC_1_PI), v.splat(ROUNDER));
    v.flip_sign(sine_about(v, a, v.sub(rounded, v.splat(ROUNDER)), rounded), x)
}

/// The cosine within 3 ULP, up to [`TRIG_LIMIT`].
#[inline(always)]
pub fn cos<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    // cos x = (-1)^n sin(x - (n - 1/2) π)
    let (a, half) = (v.abs(x), v.splat(0.5));
    let rounded = v.add(v.exact_mul_add(a, v.splat(FRAC_1_PI), half), v.splat(ROUNDER));
    sine_about(v, a, v.sub(v.sub(rounded, v.splat(ROUNDER)), half), rounded)
}

/// The tangent within 5 ULP, up to [`TRIG_LIMIT`].
#[inline(always)]
pub fn tan<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    v.div(sin(v, x), cos(v, x))
}
