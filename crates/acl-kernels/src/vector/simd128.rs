//! Four lanes: WebAssembly's SIMD128.
//!
//! It has no fused multiply-add and no f16. Relaxed SIMD would add the first, but with results that
//! differ from one engine to the next.

use std::arch::wasm32::*;
use std::ops::Range;

use super::{GROUP, Lanewise, MAX_LANES, Vector};

/// It proves nothing, because an engine without the instructions refuses the whole module.
#[derive(Clone, Copy)]
pub(crate) struct Simd128;

/// What turns the exponent field of an f16 into that of an `f32`, where the latter has it.
const EXPONENT_GAP: i32 = (127 - 15) << 23;
/// The bits of significand that an `f32` has beyond an f16's.
const EXTRA_BITS: u32 = 13;
const F16_INFINITY: i32 = 0x7c00;
const F16_MIN_NORMAL: f32 = 1.0 / (1 << 14) as f32;
/// The distance between subnormal numbers.
const F16_STEP: f32 = 1.0 / (1 << 24) as f32;

impl Lanewise for Simd128 {
    type F32 = v128;
    type I32 = v128;
    type Mask = v128;

    inlined! {
        fn splat(self, x: f32) -> v128 { f32x4_splat(x) }
        fn add(self, a: v128, b: v128) -> v128 { f32x4_add(a, b) }
        fn sub(self, a: v128, b: v128) -> v128 { f32x4_sub(a, b) }
        fn mul(self, a: v128, b: v128) -> v128 { f32x4_mul(a, b) }
        fn div(self, a: v128, b: v128) -> v128 { f32x4_div(a, b) }
        fn mul_add(self, a: v128, b: v128, c: v128) -> v128 { f32x4_add(f32x4_mul(a, b), c) }
        fn exact_mul_add(self, a: v128, b: v128, c: v128) -> v128 {
            let low = exact_low_half(a, b, c);
            let high = exact_low_half(high_half(a), high_half(b), high_half(c));
            i64x2_shuffle::<0, 2>(low, high)
        }
        fn sqrt(self, x: v128) -> v128 { f32x4_sqrt(x) }
        fn abs(self, x: v128) -> v128 { f32x4_abs(x) }
        fn neg(self, x: v128) -> v128 { f32x4_neg(x) }
        fn min(self, a: v128, b: v128) -> v128 { f32x4_min(a, b) }
        fn max(self, a: v128, b: v128) -> v128 { f32x4_max(a, b) }
        // On x86 these two are one instruction each, and the two above are several.
        fn at_least(self, x: v128, low: v128) -> v128 { f32x4_pmax(x, low) }
        fn at_most(self, x: v128, high: v128) -> v128 { f32x4_pmin(x, high) }
        fn round(self, x: v128) -> v128 { f32x4_nearest(x) }
        fn floor(self, x: v128) -> v128 { f32x4_floor(x) }
        fn ceil(self, x: v128) -> v128 { f32x4_ceil(x) }

        fn eq(self, a: v128, b: v128) -> v128 { f32x4_eq(a, b) }
        fn lt(self, a: v128, b: v128) -> v128 { f32x4_lt(a, b) }
        fn le(self, a: v128, b: v128) -> v128 { f32x4_le(a, b) }
        fn both(self, a: v128, b: v128) -> v128 { v128_and(a, b) }
        fn either(self, a: v128, b: v128) -> v128 { v128_or(a, b) }
        fn select(self, mask: v128, yes: v128, no: v128) -> v128 { v128_bitselect(yes, no, mask) }

        fn to_int(self, x: v128) -> v128 { i32x4_trunc_sat_f32x4(f32x4_nearest(x)) }
        fn to_float(self, x: v128) -> v128 { f32x4_convert_i32x4(x) }
        fn as_int(self, x: v128) -> v128 { x }
        fn as_float(self, x: v128) -> v128 { x }
        fn splat_int(self, x: i32) -> v128 { i32x4_splat(x) }
        fn add_int(self, a: v128, b: v128) -> v128 { i32x4_add(a, b) }
        fn sub_int(self, a: v128, b: v128) -> v128 { i32x4_sub(a, b) }
        fn and(self, a: v128, b: v128) -> v128 { v128_and(a, b) }
        fn or(self, a: v128, b: v128) -> v128 { v128_or(a, b) }
        fn xor(self, a: v128, b: v128) -> v128 { v128_xor(a, b) }
        fn shl(self, x: v128, bits: i32) -> v128 { i32x4_shl(x, bits as u32) }
        fn shr(self, x: v128, bits: i32) -> v128 { i32x4_shr(x, bits as u32) }
    }
}

impl Vector for Simd128 {
    const LANES: usize = 4;
    const PACKS_BYTES: bool = true;

    inlined! {
        fn clamp_int(self, x: v128, low: v128, high: v128) -> v128 { i32x4_min(i32x4_max(x, low), high) }
        unsafe fn load(self, from: *const f32) -> v128 {
            // SAFETY: the caller's contract.
            unsafe { v128_load(from.cast()) }
        }
        unsafe fn store(self, to: *mut f32, x: v128) {
            // SAFETY: the caller's contract.
            unsafe { v128_store(to.cast(), x) }
        }
        unsafe fn load_partial(self, from: *const f32, count: usize) -> v128 {
            // SAFETY: each arm reads `count` elements, which the caller vouches for.
            unsafe {
                match count {
                    0 => self.zero(),
                    1 => v128_load32_zero(from.cast()),
                    2 => v128_load64_zero(from.cast()),
                    3 => v128_load32_lane::<2>(v128_load64_zero(from.cast()), from.add(2).cast()),
                    _ => self.load(from),
                }
            }
        }
        unsafe fn store_partial(self, to: *mut f32, count: usize, x: v128) {
            // SAFETY: each arm writes `count` elements, which the caller vouches for.
            unsafe {
                match count {
                    0 => {}
                    1 => v128_store32_lane::<0>(x, to.cast()),
                    2 => v128_store64_lane::<0>(x, to.cast()),
                    3 => {
                        v128_store64_lane::<0>(x, to.cast());
                        v128_store32_lane::<2>(x, to.add(2).cast());
                    }
                    _ => self.store(to, x),
                }
            }
        }

        unsafe fn load_u8(self, from: *const u8) -> v128 {
            // SAFETY: the caller's contract.
            u32x4_extend_low_u16x8(u16x8_extend_low_u8x16(unsafe { v128_load32_zero(from.cast()) }))
        }
        unsafe fn store_u8(self, to: *mut u8, x: v128) {
            let bytes = i8x16_shuffle::<0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12, 0, 4, 8, 12>(x, x);
            // SAFETY: the caller's contract.
            unsafe { v128_store32_lane::<0>(bytes, to.cast()) }
        }
        fn pack_bytes(self, x: [v128; GROUP], offset: i32, flip: i32) -> v128 {
            // The addition rounds and leaves the integer in the low bits, far sooner than `to_int`.
            const ROUNDER: f32 = (3 << 22) as f32;
            let excess = i32x4_splat(ROUNDER.to_bits() as i32 - offset);
            let [a, b, c, d] = each!(i in ..GROUP => i32x4_sub(f32x4_add(x[i], f32x4_splat(ROUNDER)), excess));
            let bytes = u8x16_narrow_i16x8(i16x8_narrow_i32x4(a, b), i16x8_narrow_i32x4(c, d));
            v128_xor(bytes, i8x16_splat(flip as i8))
        }
        unsafe fn store_packed(self, to: *mut u8, bytes: v128, vectors: Range<usize>) {
            let words = [
                u32x4_extract_lane::<0>(bytes),
                u32x4_extract_lane::<1>(bytes),
                u32x4_extract_lane::<2>(bytes),
                u32x4_extract_lane::<3>(bytes),
            ];
            for (at, vector) in vectors.enumerate() {
                // SAFETY: the caller's contract.
                unsafe { to.cast::<u32>().add(at).write_unaligned(words[vector]) }
            }
        }
        unsafe fn load_u16(self, from: *const u16) -> v128 {
            // SAFETY: the caller's contract.
            unsafe { u32x4_load_extend_u16x4(from) }
        }
        unsafe fn store_u16(self, to: *mut u16, x: v128) {
            // SAFETY: the caller's contract.
            unsafe { v128_store64_lane::<0>(i16x8_shuffle::<0, 2, 4, 6, 0, 2, 4, 6>(x, x), to.cast()) }
        }
        unsafe fn load_f16(self, from: *const u16) -> v128 {
            // SAFETY: the caller's contract.
            widen_f16(unsafe { self.load_u16(from) })
        }
        unsafe fn store_f16(self, to: *mut u16, x: v128) {
            // SAFETY: the caller's contract.
            unsafe { self.store_u16(to, round_to_f16(x)) }
        }

        fn mul_int(self, a: v128, b: v128) -> v128 { i32x4_mul(a, b) }
        fn first(self, count: usize) -> v128 { i32x4_lt(i32x4(0, 1, 2, 3), i32x4_splat(count as i32)) }
        fn any(self, mask: v128) -> bool { v128_any_true(mask) }
        fn shuffle(self, x: v128, lanes: v128) -> v128 {
            // Lane `n` is bytes `4n` to `4n + 3`.
            let first_bytes = i32x4_mul(lanes, i32x4_splat(0x0404_0404));
            i8x16_swizzle(x, i32x4_add(first_bytes, i32x4_splat(0x0302_0100)))
        }
        fn sum_lanes(self, x: v128) -> f32 {
            let pairs = f32x4_add(x, high_half(x));
            f32x4_extract_lane::<0>(pairs) + f32x4_extract_lane::<1>(pairs)
        }
        fn max_lanes(self, x: v128) -> f32 {
            let pairs = f32x4_max(x, high_half(x));
            f32x4_extract_lane::<0>(f32x4_max(pairs, i32x4_shuffle::<1, 1, 1, 1>(pairs, pairs)))
        }
        fn transpose(self, rows: &mut [v128; MAX_LANES]) {
            // Two perfect shuffles.
            for _ in 0..2 {
                let [a, b, c, d, ..] = *rows;
                rows[0] = i32x4_shuffle::<0, 4, 1, 5>(a, c);
                rows[1] = i32x4_shuffle::<2, 6, 3, 7>(a, c);
                rows[2] = i32x4_shuffle::<0, 4, 1, 5>(b, d);
                rows[3] = i32x4_shuffle::<2, 6, 3, 7>(b, d);
            }
        }
    }
}

/// The upper two lanes, as the lower two.
#[inline(always)]
fn high_half(x: v128) -> v128 {
    i64x2_shuffle::<1, 1>(x, x)
}

/// `a * b + c` of the lower two lanes, in `f64`, which holds the product exactly.
#[inline(always)]
fn exact_low_half(a: v128, b: v128, c: v128) -> v128 {
    let product = f64x2_mul(f64x2_promote_low_f32x4(a), f64x2_promote_low_f32x4(b));
    f32x4_demote_f64x2_zero(f64x2_add(product, f64x2_promote_low_f32x4(c)))
}

/// The f16 in the low half of each lane, as an `f32`.
#[inline(always)]
fn widen_f16(bits: v128) -> v128 {
    let magnitude = v128_and(bits, i32x4_splat(0x7fff));
    let sign = i32x4_shl(v128_xor(bits, magnitude), 16);
    let normal = i32x4_add(i32x4_shl(magnitude, EXTRA_BITS), i32x4_splat(EXPONENT_GAP));
    let subnormal = f32x4_mul(f32x4_convert_i32x4(magnitude), f32x4_splat(F16_STEP));
    let finite = v128_bitselect(subnormal, normal, f32x4_lt(normal, f32x4_splat(F16_MIN_NORMAL)));
    let is_special = i32x4_ge(magnitude, i32x4_splat(F16_INFINITY));
    v128_or(v128_or(finite, sign), v128_and(is_special, f32x4_splat(f32::INFINITY)))
}

/// The nearest f16, ties to even, in the low half of each lane.
#[inline(always)]
fn round_to_f16(x: v128) -> v128 {
    let magnitude = f32x4_abs(x);
    let sign = u32x4_shr(v128_xor(x, magnitude), 16);
    // Just under half a step, and one more for an odd result, carries exactly when it should.
    let is_odd = v128_and(u32x4_shr(magnitude, EXTRA_BITS), i32x4_splat(1));
    let nudge = i32x4_add(is_odd, i32x4_splat((1 << (EXTRA_BITS - 1)) - 1 - EXPONENT_GAP));
    let normal = i32x4_shr(i32x4_add(magnitude, nudge), EXTRA_BITS);
    let normal = i32x4_min(normal, i32x4_splat(F16_INFINITY));
    // Above one half, an `f32` moves in the steps of subnormal f16, so the addition rounds.
    let half = f32x4_splat(0.5);
    let subnormal = i32x4_sub(f32x4_add(magnitude, half), half);
    let is_subnormal = f32x4_lt(magnitude, f32x4_splat(F16_MIN_NORMAL));
    // A NaN has become an infinity, which one bit turns back.
    let quiet = v128_and(f32x4_ne(x, x), i32x4_splat(0x0200));
    v128_or(v128_bitselect(subnormal, normal, is_subnormal), v128_or(sign, quiet))
}
