//! Eight lanes: AVX2 with FMA.

use std::arch::x86_64::*;
use std::ops::Range;

use pulp::x86::V3;

use super::{GROUP, Lanewise, MAX_LANES, Vector};

impl Lanewise for V3 {
    type F32 = __m256;
    type I32 = __m256i;
    type Mask = __m256;

    inlined! {
        fn splat(self, x: f32) -> __m256 { self.avx._mm256_set1_ps(x) }
        fn add(self, a: __m256, b: __m256) -> __m256 { self.avx._mm256_add_ps(a, b) }
        fn sub(self, a: __m256, b: __m256) -> __m256 { self.avx._mm256_sub_ps(a, b) }
        fn mul(self, a: __m256, b: __m256) -> __m256 { self.avx._mm256_mul_ps(a, b) }
        fn div(self, a: __m256, b: __m256) -> __m256 { self.avx._mm256_div_ps(a, b) }
        fn mul_add(self, a: __m256, b: __m256, c: __m256) -> __m256 {
            self.fma._mm256_fmadd_ps(a, b, c)
        }
        fn sqrt(self, x: __m256) -> __m256 { self.avx._mm256_sqrt_ps(x) }

        // x86's min and max return their second operand when either is NaN. All ones is a NaN.
        fn at_least(self, x: __m256, low: __m256) -> __m256 { self.avx._mm256_max_ps(low, x) }
        fn at_most(self, x: __m256, high: __m256) -> __m256 { self.avx._mm256_min_ps(high, x) }
        fn min(self, a: __m256, b: __m256) -> __m256 {
            self.either(self.at_most(a, b), is_nan(self, b))
        }
        fn max(self, a: __m256, b: __m256) -> __m256 {
            self.either(self.at_least(a, b), is_nan(self, b))
        }

        fn round(self, x: __m256) -> __m256 {
            self.avx._mm256_round_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(x)
        }
        fn floor(self, x: __m256) -> __m256 { self.avx._mm256_floor_ps(x) }
        fn ceil(self, x: __m256) -> __m256 { self.avx._mm256_ceil_ps(x) }

        fn eq(self, a: __m256, b: __m256) -> __m256 { self.avx._mm256_cmp_ps::<_CMP_EQ_OQ>(a, b) }
        fn lt(self, a: __m256, b: __m256) -> __m256 { self.avx._mm256_cmp_ps::<_CMP_LT_OQ>(a, b) }
        fn le(self, a: __m256, b: __m256) -> __m256 { self.avx._mm256_cmp_ps::<_CMP_LE_OQ>(a, b) }
        fn both(self, a: __m256, b: __m256) -> __m256 { self.avx._mm256_and_ps(a, b) }
        fn either(self, a: __m256, b: __m256) -> __m256 { self.avx._mm256_or_ps(a, b) }
        fn select(self, mask: __m256, yes: __m256, no: __m256) -> __m256 {
            self.avx._mm256_blendv_ps(no, yes, mask)
        }

        fn to_int(self, x: __m256) -> __m256i { self.avx._mm256_cvtps_epi32(x) }
        fn as_int(self, x: __m256) -> __m256i { self.avx._mm256_castps_si256(x) }
        fn to_float(self, x: __m256i) -> __m256 { self.avx._mm256_cvtepi32_ps(x) }
        fn as_float(self, x: __m256i) -> __m256 { self.avx._mm256_castsi256_ps(x) }
        fn splat_int(self, x: i32) -> __m256i { self.avx._mm256_set1_epi32(x) }
        fn add_int(self, a: __m256i, b: __m256i) -> __m256i { self.avx2._mm256_add_epi32(a, b) }
        fn sub_int(self, a: __m256i, b: __m256i) -> __m256i { self.avx2._mm256_sub_epi32(a, b) }
        fn and(self, a: __m256i, b: __m256i) -> __m256i { self.avx2._mm256_and_si256(a, b) }
        fn or(self, a: __m256i, b: __m256i) -> __m256i { self.avx2._mm256_or_si256(a, b) }
        fn xor(self, a: __m256i, b: __m256i) -> __m256i { self.avx2._mm256_xor_si256(a, b) }
        fn shl(self, x: __m256i, bits: i32) -> __m256i {
            self.avx2._mm256_sllv_epi32(x, self.splat_int(bits))
        }
        fn shr(self, x: __m256i, bits: i32) -> __m256i {
            self.avx2._mm256_srav_epi32(x, self.splat_int(bits))
        }
    }
}

#[inline(always)]
fn is_nan(v: V3, x: __m256) -> __m256 {
    v.avx._mm256_cmp_ps::<_CMP_UNORD_Q>(x, x)
}

impl Vector for V3 {
    const LANES: usize = 8;
    const PACKS_BYTES: bool = true;

    inlined! {
        fn clamp_int(self, x: __m256i, low: __m256i, high: __m256i) -> __m256i {
            self.avx2._mm256_min_epi32(self.avx2._mm256_max_epi32(x, low), high)
        }
        unsafe fn load(self, from: *const f32) -> __m256 {
            // SAFETY: the caller's contract.
            unsafe { _mm256_loadu_ps(from) }
        }
        unsafe fn store(self, to: *mut f32, x: __m256) {
            // SAFETY: the caller's contract.
            unsafe { _mm256_storeu_ps(to, x) }
        }
        unsafe fn load_partial(self, from: *const f32, count: usize) -> __m256 {
            // SAFETY: the caller vouches for `count` elements, and masked lanes are not touched.
            unsafe { _mm256_maskload_ps(from, self.as_int(self.first(count))) }
        }
        unsafe fn store_partial(self, to: *mut f32, count: usize, x: __m256) {
            // SAFETY: the caller vouches for `count` elements, and masked lanes are not touched.
            unsafe { _mm256_maskstore_ps(to, self.as_int(self.first(count)), x) }
        }

        unsafe fn load_u8(self, from: *const u8) -> __m256i {
            // SAFETY: the caller's contract.
            unsafe { _mm256_cvtepu8_epi32(_mm_loadl_epi64(from.cast())) }
        }
        unsafe fn store_u8(self, to: *mut u8, x: __m256i) {
            // SAFETY: the caller's contract.
            unsafe {
                let x = _mm256_shuffle_epi8(x, _mm256_set1_epi32(0x0c08_0400));
                let (low, high) = (_mm256_castsi256_si128(x), _mm256_extracti128_si256::<1>(x));
                _mm_storel_epi64(to.cast(), _mm_unpacklo_epi32(low, high))
            }
        }
        fn pack_bytes(self, x: [__m256; GROUP], offset: i32, flip: i32) -> __m256i {
            let (avx, avx2) = (self.avx, self.avx2);
            let [low, high] = each!(i in ..2 => {
                let pair = avx2._mm256_packs_epi32(self.to_int(x[2 * i]), self.to_int(x[2 * i + 1]));
                avx2._mm256_add_epi16(pair, avx._mm256_set1_epi16(offset as i16))
            });
            let bytes = self.xor(avx2._mm256_packus_epi16(low, high), avx._mm256_set1_epi8(flip as i8));
            avx2._mm256_permutevar8x32_epi32(bytes, avx._mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7))
        }
        unsafe fn store_packed(self, to: *mut u8, bytes: __m256i, vectors: Range<usize>) {
            let (halves, quarters): ([__m128i; 2], [f64; 4]) = (pulp::cast(bytes), pulp::cast(bytes));
            // SAFETY: the caller's contract.
            unsafe {
                match (vectors.start, vectors.len()) {
                    (first @ (0 | 2), 2) => _mm_storeu_si128(to.cast(), halves[first / 2]),
                    (first, count) => for i in 0..count {
                        to.cast::<f64>().add(i).write_unaligned(quarters[first + i]);
                    },
                }
            }
        }
        unsafe fn load_u16(self, from: *const u16) -> __m256i {
            // SAFETY: the caller's contract.
            unsafe { _mm256_cvtepu16_epi32(_mm_loadu_si128(from.cast())) }
        }
        unsafe fn store_u16(self, to: *mut u16, x: __m256i) {
            // SAFETY: the caller's contract.
            unsafe {
                let x = _mm256_shuffle_epi8(x, _mm256_set1_epi64x(0x0d0c_0908_0504_0100));
                _mm_storeu_si128(to.cast(), _mm256_castsi256_si128(_mm256_permute4x64_epi64::<8>(x)))
            }
        }
        unsafe fn load_f16(self, from: *const u16) -> __m256 {
            // SAFETY: the caller's contract.
            unsafe { _mm256_cvtph_ps(_mm_loadu_si128(from.cast())) }
        }
        unsafe fn store_f16(self, to: *mut u16, x: __m256) {
            // SAFETY: the caller's contract.
            unsafe { _mm_storeu_si128(to.cast(), _mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(x)) }
        }

        fn mul_int(self, a: __m256i, b: __m256i) -> __m256i { self.avx2._mm256_mullo_epi32(a, b) }
        fn first(self, count: usize) -> __m256 {
            let lanes = self.avx._mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
            self.as_float(self.avx2._mm256_cmpgt_epi32(self.splat_int(count as i32), lanes))
        }
        fn any(self, mask: __m256) -> bool { self.avx._mm256_movemask_ps(mask) != 0 }
        fn shuffle(self, x: __m256, lanes: __m256i) -> __m256 {
            self.avx2._mm256_permutevar8x32_ps(x, lanes)
        }
        fn sum_lanes(self, x: __m256) -> f32 {
            let x = self.add(x, self.avx._mm256_permute2f128_ps::<1>(x, x));
            let x = self.add(x, self.avx._mm256_permute_ps::<0b01_00_11_10>(x));
            self.avx._mm256_cvtss_f32(self.add(x, self.avx._mm256_movehdup_ps(x)))
        }
        fn max_lanes(self, x: __m256) -> f32 {
            let m = self.at_least(x, self.avx._mm256_permute2f128_ps::<1>(x, x));
            let m = self.at_least(m, self.avx._mm256_permute_ps::<0b01_00_11_10>(m));
            let m = self.at_least(m, self.avx._mm256_movehdup_ps(m));
            if self.any(is_nan(self, x)) { f32::NAN } else { self.avx._mm256_cvtss_f32(m) }
        }
        fn transpose(self, rows: &mut [__m256; MAX_LANES]) {
            // Transpose the 4x4 blocks in place, then swap the two off the diagonal.
            for quad in rows[..8].as_chunks_mut().0 {
                let [a, b, c, d] = *quad;
                let low = [self.avx._mm256_unpacklo_ps(a, b), self.avx._mm256_unpacklo_ps(c, d)];
                let high = [self.avx._mm256_unpackhi_ps(a, b), self.avx._mm256_unpackhi_ps(c, d)];
                *quad = [
                    self.avx._mm256_shuffle_ps::<0x44>(low[0], low[1]),
                    self.avx._mm256_shuffle_ps::<0xee>(low[0], low[1]),
                    self.avx._mm256_shuffle_ps::<0x44>(high[0], high[1]),
                    self.avx._mm256_shuffle_ps::<0xee>(high[0], high[1]),
                ];
            }
            for i in 0..4 {
                let (top, bottom) = (rows[i], rows[i + 4]);
                rows[i] = self.avx._mm256_permute2f128_ps::<0x20>(top, bottom);
                rows[i + 4] = self.avx._mm256_permute2f128_ps::<0x31>(top, bottom);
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
