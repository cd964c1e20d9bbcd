//! Arcsine, arccosine and arctangent, each an odd polynomial after a reflection of large arguments.

use std::f32::consts::{FRAC_PI_2, PI};

use super::polynomial;
use crate::vector::Lanewise;

/// `(asin s - s) / s³` in `s²`, for `|s| <= 0.5`.
const ARCSINE_TAIL: [f32; 5] = [0.16666752, 0.074953094, 0.045469154, 0.024184743, 0.042158388];

/// `(atan t - t) / t³` in `t²`, for `|t| <= 1`.
const ARCTANGENT_TAIL: [f32; 8] = [
    -0.33333153,
    0.19993769,
    -0.14211024,
    0.10665893,
    -0.075519934,
    0.043209426,
    -0.01636652,
    0.0029203598,
];

/// Where `|x| <= 0.5`, `asin |x|`, and elsewhere `acos |x|`. The mask marks the former.
#[inline(always)]
fn smaller_arc<V: Lanewise>(v: V, x: V::F32) -> (V::F32, V::Mask) {
    // acos a = 2 asin(sqrt((1 - a) / 2)), and the root of a negative number makes the NaN.
    let (a, half) = (v.abs(x), v.splat(0.5));
    let is_small = v.le(a, half);
    let square = v.select(is_small, v.mul(a, a), v.mul_add(a, v.splat(-0.5), half));
    let s = v.select(is_small, a, v.sqrt(square));
    let arc = v.mul_add(v.mul(s, square), polynomial(v, square, ARCSINE_TAIL), s);
    (v.select(is_small, arc, v.add(arc, arc)), is_small)
}

/// The arcsine within 3 ULP.
#[inline(always)]
pub fn asin<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let (arc, is_small) = smaller_arc(v, x);
    v.flip_sign(v.select(is_small, arc, v.sub(v.splat(FRAC_PI_2), arc)), x)
}

/// The arccosine within 2 ULP.
#[inline(always)]
pub fn acos<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    let (arc, is_small) = smaller_arc(v, x);
    let near_ends = v.select(v.lt(x, v.zero()), v.sub(v.splat(PI), arc), arc);
    v.select(is_small, v.sub(v.splat(FRAC_PI_2), v.flip_sign(arc, x)), near_ends)
}

/// The arctangent within 3 ULP.
#[inline(always)]
pub fn atan<V: Lanewise>(v: V, x: V::F32) -> V::F32 {
    // atan a = π/2 - atan(1 / a)
    let (a, one) = (v.abs(x), v.splat(1.0));
    let t = v.div(v.at_most(a, one), v.at_least(a, one));
    let square = v.mul(t, t);
    let arc = v.mul_add(v.mul(t, square), polynomial(v, square, ARCTANGENT_TAIL), t);
    v.flip_sign(v.select(v.lt(one, a), v.sub(v.splat(FRAC_PI_2), arc), arc), x)
}
