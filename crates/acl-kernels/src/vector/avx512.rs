//! Sixteen lanes: AVX-512.

use std::arch::x86_64::*;
use std::ops::Range;

use pulp::x86::V4;

use super::{GROUP, Lanewise, MAX_LANES, Vector};

const NEAREST: i32 = _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC;
const DOWN: i32 = _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC;
const UP: i32 = _MM_FROUND_TO_POS_INF | _MM_FROUND_NO_EXC;

impl Lanewise for V4 {
    type F32 = __m512;
    type I32 = __m512i;
    type Mask = __mmask16;

    inlined! {
        fn splat(self, x: f32) -> __m512 { self.avx512f._mm512_set1_ps(x) }
        fn add(self, a: __m512, b: __m512) -> __m512 { self.avx512f._mm512_add_ps(a, b) }
        fn sub(self, a: __m512, b: __m512) -> __m512 { self.avx512f._mm512_sub_ps(a, b) }
        fn mul(self, a: __m512, b: __m512) -> __m512 { self.avx512f._mm512_mul_ps(a, b) }
        fn div(self, a: __m512, b: __m512) -> __m512 { self.avx512f._mm512_div_ps(a, b) }
        fn mul_add(self, a: __m512, b: __m512, c: __m512) -> __m512 {
            self.avx512f._mm512_fmadd_ps(a, b, c)
        }
        fn sqrt(self, x: __m512) -> __m512 { self.avx512f._mm512_sqrt_ps(x) }
        fn quotient(self, a: __m512, b: __m512) -> __m512 {
            // One Newton step doubles the estimate's 14 bits.
            let inverse = self.avx512f._mm512_rcp14_ps(b);
            let estimate = self.mul(a, inverse);
            self.mul_add(self.avx512f._mm512_fnmadd_ps(b, estimate, a), inverse, estimate)
        }
        fn scale(self, x: __m512, n: __m512) -> __m512 { self.avx512f._mm512_scalef_ps(x, n) }
        fn scale_normal(self, x: __m512, n: __m512) -> __m512 { self.scale(x, n) }
        fn scale_biased(self, x: __m512, n: __m512, _: __m512) -> __m512 { self.scale(x, n) }

        // x86's min and max return their second operand when either is NaN.
        fn at_least(self, x: __m512, low: __m512) -> __m512 { self.avx512f._mm512_max_ps(low, x) }
        fn at_most(self, x: __m512, high: __m512) -> __m512 { self.avx512f._mm512_min_ps(high, x) }
        fn min(self, a: __m512, b: __m512) -> __m512 {
            self.select(self.eq(b, b), self.at_most(a, b), b)
        }
        fn max(self, a: __m512, b: __m512) -> __m512 {
            self.select(self.eq(b, b), self.at_least(a, b), b)
        }

        fn round(self, x: __m512) -> __m512 { self.avx512f._mm512_roundscale_ps::<NEAREST>(x) }
        fn floor(self, x: __m512) -> __m512 { self.avx512f._mm512_roundscale_ps::<DOWN>(x) }
        fn ceil(self, x: __m512) -> __m512 { self.avx512f._mm512_roundscale_ps::<UP>(x) }

        fn eq(self, a: __m512, b: __m512) -> __mmask16 {
            self.avx512f._mm512_cmp_ps_mask::<_CMP_EQ_OQ>(a, b)
        }
        fn lt(self, a: __m512, b: __m512) -> __mmask16 {
            self.avx512f._mm512_cmp_ps_mask::<_CMP_LT_OQ>(a, b)
        }
        fn le(self, a: __m512, b: __m512) -> __mmask16 {
            self.avx512f._mm512_cmp_ps_mask::<_CMP_LE_OQ>(a, b)
        }
        fn both(self, a: __mmask16, b: __mmask16) -> __mmask16 { a & b }
        fn either(self, a: __mmask16, b: __mmask16) -> __mmask16 { a | b }
        fn select(self, mask: __mmask16, yes: __m512, no: __m512) -> __m512 {
            self.avx512f._mm512_mask_blend_ps(mask, no, yes)
        }

        fn to_int(self, x: __m512) -> __m512i { self.avx512f._mm512_cvtps_epi32(x) }
        fn as_int(self, x: __m512) -> __m512i { self.avx512f._mm512_castps_si512(x) }
        fn to_float(self, x: __m512i) -> __m512 { self.avx512f._mm512_cvtepi32_ps(x) }
        fn as_float(self, x: __m512i) -> __m512 { self.avx512f._mm512_castsi512_ps(x) }
        fn splat_int(self, x: i32) -> __m512i { self.avx512f._mm512_set1_epi32(x) }
        fn add_int(self, a: __m512i, b: __m512i) -> __m512i { self.avx512f._mm512_add_epi32(a, b) }
        fn sub_int(self, a: __m512i, b: __m512i) -> __m512i { self.avx512f._mm512_sub_epi32(a, b) }
        fn and(self, a: __m512i, b: __m512i) -> __m512i { self.avx512f._mm512_and_si512(a, b) }
        fn or(self, a: __m512i, b: __m512i) -> __m512i { self.avx512f._mm512_or_si512(a, b) }
        fn xor(self, a: __m512i, b: __m512i) -> __m512i { self.avx512f._mm512_xor_si512(a, b) }
        fn shl(self, x: __m512i, bits: i32) -> __m512i {
            self.avx512f._mm512_sllv_epi32(x, self.splat_int(bits))
        }
        fn shr(self, x: __m512i, bits: i32) -> __m512i {
            self.avx512f._mm512_srav_epi32(x, self.splat_int(bits))
        }
    }
}

impl Vector for V4 {
    const LANES: usize = 16;
    const PACKS_BYTES: bool = true;

    inlined! {
        fn clamp_int(self, x: __m512i, low: __m512i, high: __m512i) -> __m512i {
            self.avx512f._mm512_min_epi32(self.avx512f._mm512_max_epi32(x, low), high)
        }
        unsafe fn load(self, from: *const f32) -> __m512 {
            // SAFETY: the caller's contract.
            unsafe { _mm512_loadu_ps(from) }
        }
        unsafe fn store(self, to: *mut f32, x: __m512) {
            // SAFETY: the caller's contract.
            unsafe { _mm512_storeu_ps(to, x) }
        }
        unsafe fn load_partial(self, from: *const f32, count: usize) -> __m512 {
            // SAFETY: the caller vouches for `count` elements, and masked lanes are not touched.
            unsafe { _mm512_maskz_loadu_ps(self.first(count), from) }
        }
        unsafe fn store_partial(self, to: *mut f32, count: usize, x: __m512) {
            // SAFETY: the caller vouches for `count` elements, and masked lanes are not touched.
            unsafe { _mm512_mask_storeu_ps(to, self.first(count), x) }
        }

        unsafe fn load_u8(self, from: *const u8) -> __m512i {
            // SAFETY: the caller's contract.
            unsafe { _mm512_cvtepu8_epi32(_mm_loadu_si128(from.cast())) }
        }
        unsafe fn store_u8(self, to: *mut u8, x: __m512i) {
            // SAFETY: the caller's contract.
            unsafe { _mm_storeu_si128(to.cast(), _mm512_cvtepi32_epi8(x)) }
        }
        unsafe fn load_u8_partial(self, from: *const u8, count: usize) -> __m512i {
            // SAFETY: as for `load_partial`.
            unsafe { _mm512_cvtepu8_epi32(_mm_maskz_loadu_epi8(self.first(count), from.cast())) }
        }
        unsafe fn store_u8_partial(self, to: *mut u8, count: usize, x: __m512i) {
            // SAFETY: as for `store_partial`.
            unsafe { _mm_mask_storeu_epi8(to.cast(), self.first(count), _mm512_cvtepi32_epi8(x)) }
        }
        fn pack_bytes(self, x: [__m512; GROUP], offset: i32, flip: i32) -> __m512i {
            let (f, bw) = (self.avx512f, self.avx512bw);
            let [low, high] = each!(i in ..2 => {
                let pair = bw._mm512_packs_epi32(self.to_int(x[2 * i]), self.to_int(x[2 * i + 1]));
                bw._mm512_add_epi16(pair, f._mm512_set1_epi16(offset as i16))
            });
            let bytes = self.xor(bw._mm512_packus_epi16(low, high), f._mm512_set1_epi8(flip as i8));
            let order = f._mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
            f._mm512_permutexvar_epi32(order, bytes)
        }
        unsafe fn store_packed(self, to: *mut u8, bytes: __m512i, vectors: Range<usize>) {
            let (halves, quarters): ([__m256i; 2], [__m128i; 4]) = (pulp::cast(bytes), pulp::cast(bytes));
            // SAFETY: the caller's contract.
            unsafe {
                match (vectors.start, vectors.len()) {
                    (0, 4) => _mm512_storeu_si512(to.cast(), bytes),
                    (first @ (0 | 2), 2) => _mm256_storeu_si256(to.cast(), halves[first / 2]),
                    (first, count) => for i in 0..count {
                        _mm_storeu_si128(to.cast::<__m128i>().add(i), quarters[first + i]);
                    },
                }
            }
        }
        unsafe fn load_u16(self, from: *const u16) -> __m512i {
            // SAFETY: the caller's contract.
            unsafe { _mm512_cvtepu16_epi32(_mm256_loadu_si256(from.cast())) }
        }
        unsafe fn store_u16(self, to: *mut u16, x: __m512i) {
            // SAFETY: the caller's contract.
            unsafe { _mm256_storeu_si256(to.cast(), _mm512_cvtepi32_epi16(x)) }
        }
        unsafe fn load_f16(self, from: *const u16) -> __m512 {
            // SAFETY: the caller's contract.
            unsafe { _mm512_cvtph_ps(_mm256_loadu_si256(from.cast())) }
        }
        unsafe fn store_f16(self, to: *mut u16, x: __m512) {
            // SAFETY: the caller's contract.
            unsafe { _mm256_storeu_si256(to.cast(), _mm512_cvtps_ph::<NEAREST>(x)) }
        }

        fn mul_int(self, a: __m512i, b: __m512i) -> __m512i { self.avx512f._mm512_mullo_epi32(a, b) }
        fn first(self, count: usize) -> __mmask16 { !(u32::MAX << count) as __mmask16 }
        fn any(self, mask: __mmask16) -> bool { mask != 0 }
        fn shuffle(self, x: __m512, lanes: __m512i) -> __m512 {
            self.avx512f._mm512_permutexvar_ps(lanes, x)
        }
        fn sum_lanes(self, x: __m512) -> f32 { self.avx512f._mm512_reduce_add_ps(x) }
        fn max_lanes(self, x: __m512) -> f32 {
            if self.any(!self.eq(x, x)) { f32::NAN } else { self.avx512f._mm512_reduce_max_ps(x) }
        }
        fn transpose(self, rows: &mut [__m512; MAX_LANES]) {
            // Transpose the 4x4 blocks in place, then the 4x4 grid of blocks.
            let f = self.avx512f;
            for quad in rows.as_chunks_mut().0 {
                let [a, b, c, d] = *quad;
                let low = [f._mm512_unpacklo_ps(a, b), f._mm512_unpacklo_ps(c, d)];
                let high = [f._mm512_unpackhi_ps(a, b), f._mm512_unpackhi_ps(c, d)];
                *quad = [
                    f._mm512_shuffle_ps::<0x44>(low[0], low[1]),
                    f._mm512_shuffle_ps::<0xee>(low[0], low[1]),
                    f._mm512_shuffle_ps::<0x44>(high[0], high[1]),
                    f._mm512_shuffle_ps::<0xee>(high[0], high[1]),
                ];
            }
            for i in 0..4 {
                let top_even = f._mm512_shuffle_f32x4::<0x88>(rows[i], rows[i + 4]);
                let top_odd = f._mm512_shuffle_f32x4::<0xdd>(rows[i], rows[i + 4]);
                let bottom_even = f._mm512_shuffle_f32x4::<0x88>(rows[i + 8], rows[i + 12]);
                let bottom_odd = f._mm512_shuffle_f32x4::<0xdd>(rows[i + 8], rows[i + 12]);
                rows[i] = f._mm512_shuffle_f32x4::<0x88>(top_even, bottom_even);
                rows[i + 4] = f._mm512_shuffle_f32x4::<0x88>(top_odd, bottom_odd);
                rows[i + 8] = f._mm512_shuffle_f32x4::<0xdd>(top_even, bottom_even);
                rows[i + 12] = f._mm512_shuffle_f32x4::<0xdd>(top_odd, bottom_odd);
            }
        }

        fn prefetch_l1(self, address: *const f32) {
            self.sse._mm_prefetch::<_MM_HINT_T0>(address.cast())
        }
        fn prefetch_l2(self, address: *const f32) {
            self.sse._mm_prefetch::<_MM_HINT_T1>(address.cast())
        }
    }
}
