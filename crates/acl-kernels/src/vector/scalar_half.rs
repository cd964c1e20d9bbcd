//! Two lanes of half precision in plain Rust, for any CPU.

use acl_core::f16;

use super::floats::HALF_SQUARE_DIVISOR;
use super::{Floats, Halves};

/// The token of the variants that emulate half precision. They are far slower than `f32`.
#[derive(Clone, Copy)]
pub(crate) struct ScalarHalf;

type Pair = [f16; 2];

/// `f64` has the bits to round each result as one operation would.
#[inline(never)]
fn each<const N: usize>(operands: [Pair; N], f: fn([f64; N]) -> f64) -> Pair {
    [0, 1].map(|lane| f16::from_f64(f(operands.map(|pair| pair[lane].to_f64()))))
}

impl Floats for ScalarHalf {
    type Lanes = Pair;
    type Total = f32;
    const WORDS: usize = 1;
    const SQUARE_DIVISOR: f32 = HALF_SQUARE_DIVISOR;

    inlined! {
        fn splat(self, x: f32) -> Pair { [f16::from_f32_const(x); 2] }
        fn add(self, a: Pair, b: Pair) -> Pair { each([a, b], |[a, b]| a + b) }
        fn sub(self, a: Pair, b: Pair) -> Pair { each([a, b], |[a, b]| a - b) }
        fn mul(self, a: Pair, b: Pair) -> Pair { each([a, b], |[a, b]| a * b) }
        fn mul_add(self, a: Pair, b: Pair, c: Pair) -> Pair { each([a, b, c], |[a, b, c]| a * b + c) }
        fn clamp(self, x: Pair, low: Pair, high: Pair) -> Pair {
            each([x, low, high], |[x, low, high]| if x.is_nan() { x } else { x.max(low).min(high) })
        }

        fn empty_total(self) -> f32 { 0.0 }
        fn add_to_total(self, total: f32, [a, b]: Pair) -> f32 { total + a.to_f32() + b.to_f32() }
        fn sum_total(self, total: f32) -> f32 { total }

        unsafe fn load_words(self, from: *const f32, _: usize) -> Pair {
            // SAFETY: the caller's contract.
            unsafe { *from.cast() }
        }
        unsafe fn store_words(self, to: *mut f32, _: usize, x: Pair) {
            // SAFETY: the caller's contract.
            unsafe { *to.cast() = x }
        }
    }
}

impl Halves for ScalarHalf {
    inlined! {
        fn div(self, a: Pair, b: Pair) -> Pair { each([a, b], |[a, b]| a / b) }
        fn max(self, a: Pair, b: Pair) -> Pair { each([a, b], |[a, b]| if a.is_nan() || a > b { a } else { b }) }
        fn splat_pair(self, x: Pair) -> [Pair; 2] { x.map(|lane| [lane; 2]) }
        fn low_bits_as_exponent(self, x: Pair) -> Pair { x.map(|x| f16::from_bits(x.to_bits() << 10)) }
    }
}
