//! Eight lanes of half precision: NEON with FP16.

use std::arch::aarch64::*;

use super::floats::HALF_SQUARE_DIVISOR;
use super::{Floats, Halves};

/// Proof that the CPU has NEON and its arithmetic in half precision.
#[derive(Clone, Copy)]
pub(crate) struct NeonHalf(());

impl NeonHalf {
    /// # Safety
    /// The CPU has the instructions.
    #[inline(always)]
    pub(crate) unsafe fn new_unchecked() -> Self {
        Self(())
    }
}

type Lanes = float16x8_t;

/// Methods whose only precondition is the instructions.
macro_rules! proven {
    ($(fn $name:ident($($argument:ident: $type:ty),*) -> $result:ty = $body:expr;)+) => {$(
        #[inline(always)]
        fn $name(self $(, $argument: $type)*) -> $result {
            // SAFETY: the token proves that the CPU has them.
            unsafe { $body }
        }
    )+};
}

impl Floats for NeonHalf {
    type Lanes = Lanes;
    type Total = float32x4_t;
    const WORDS: usize = 4;
    const SQUARE_DIVISOR: f32 = HALF_SQUARE_DIVISOR;

    proven! {
        fn splat(x: f32) -> Lanes = vcvt_high_f16_f32(vcvt_f16_f32(vdupq_n_f32(x)), vdupq_n_f32(x));
        fn add(a: Lanes, b: Lanes) -> Lanes = vaddq_f16(a, b);
        fn sub(a: Lanes, b: Lanes) -> Lanes = vsubq_f16(a, b);
        fn mul(a: Lanes, b: Lanes) -> Lanes = vmulq_f16(a, b);
        fn mul_add(a: Lanes, b: Lanes, c: Lanes) -> Lanes = vfmaq_f16(c, a, b);
        fn clamp(x: Lanes, low: Lanes, high: Lanes) -> Lanes = vminq_f16(vmaxq_f16(x, low), high);

        fn empty_total() -> float32x4_t = vdupq_n_f32(0.0);
        fn add_to_total(total: float32x4_t, x: Lanes) -> float32x4_t =
            vaddq_f32(total, vaddq_f32(vcvt_f32_f16(vget_low_f16(x)), vcvt_high_f32_f16(x)));
        fn sum_total(total: float32x4_t) -> f32 = vaddvq_f32(total);
    }

    inlined! {
        unsafe fn load_words(self, from: *const f32, count: usize) -> Lanes {
            let mut lanes = self.zero();
            // SAFETY: the caller's contract, and a vector has room for the words.
            unsafe { from.cast::<u16>().copy_to_nonoverlapping((&raw mut lanes).cast(), 2 * count) };
            lanes
        }
        unsafe fn store_words(self, to: *mut f32, count: usize, x: Lanes) {
            // SAFETY: as above.
            unsafe { to.cast::<u16>().copy_from_nonoverlapping((&raw const x).cast(), 2 * count) }
        }
    }
}

impl Halves for NeonHalf {
    proven! {
        fn div(a: Lanes, b: Lanes) -> Lanes = vdivq_f16(a, b);
        fn max(a: Lanes, b: Lanes) -> Lanes = vmaxq_f16(a, b);
        fn splat_pair(x: Lanes) -> [Lanes; 2] = [vdupq_laneq_f16::<0>(x), vdupq_laneq_f16::<1>(x)];
        fn low_bits_as_exponent(x: Lanes) -> Lanes =
            vreinterpretq_f16_u16(vshlq_n_u16::<10>(vreinterpretq_u16_f16(x)));
    }
}
