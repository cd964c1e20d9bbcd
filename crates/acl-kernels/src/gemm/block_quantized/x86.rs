//! The rows of the table for x86, whose instructions multiply unsigned bytes by signed ones.
//!
//! On AVX-512, six rows by two vectors of integer sums and of totals leave eight registers for
//! operands. On AVX2, four by two have their totals on the stack.

use std::arch::asm;
use std::arch::x86_64::*;

use pulp::x86::{V3, V4};

use super::layout::SIGN_BITS;
use super::quantize::Header;
use super::tile::{BlockMicrokernel, Dot, block_tiled};
use crate::gemm::microkernel::Word;
use crate::registry::Variant;
use crate::vector::Vector;

pub(super) const AVX2: Variant<BlockMicrokernel> = block_tiled!(
    "avx2", Avx2, dots: [NibblePairs, BytePairs], tile: 4 x 2, panel: 4 x 8, rate: 40.0
);

pub(super) const AVX_VNNI: Variant<BlockMicrokernel> = block_tiled!(
    "avx-vnni", Avx2 + "avxvnni", dots: [Vnni<4>, Vnni<8>], tile: 4 x 2, panel: 4 x 8, rate: 50.0
);

pub(super) const AVX512: Variant<BlockMicrokernel> = block_tiled!(
    "avx512", Avx512, dots: [NibblePairs, BytePairs], tile: 6 x 2, panel: 2 x 16, rate: 55.0
);

pub(super) const AVX512_VNNI: Variant<BlockMicrokernel> = block_tiled!(
    "avx512-vnni", Avx512 + "avx512vnni", dots: [Vnni<4>, Vnni<8>],
    tile: 6 x 2, panel: 2 x 16, rate: 100.0
);

/// The instructions on bytes, for each length of vector.
trait Bytes: Vector {
    /// Adds the sum of four products to each lane.
    ///
    /// # Safety
    /// The CPU has VNNI for these vectors.
    unsafe fn add_quads(self, sums: Self::I32, unsigned: Self::I32, signed: Self::I32)
    -> Self::I32;
    /// Adds the sum of two products to each half of a lane.
    fn add_pairs(self, sums: Self::I32, unsigned: Self::I32, signed: Self::I32) -> Self::I32;
    /// The sum of two products of signed bytes in each half of a lane. `b` has no -128.
    fn signed_pairs(self, a: Self::I32, b: Self::I32) -> Self::I32;
    /// Adds both halves of each lane of `pairs`.
    fn add_halves(self, sums: Self::I32, pairs: Self::I32) -> Self::I32;
}

/// `sums + $multiply(a, b)`, which the compiler cannot take apart. Left alone, it adds the products
/// of a block in trees, for which there are too few registers.
macro_rules! chained {
    ($($name:ident: $vector:ty, $feature:literal, $class:ident, $multiply:literal, $add:literal;)+) => {$(
        #[target_feature(enable = $feature)]
        #[inline]
        fn $name(mut sums: $vector, a: $vector, b: $vector) -> $vector {
            // LLVM gives a discarded output of 512 bits the wrong register, unless it has a type.
            let _products: $vector;
            // SAFETY: the function has the instructions, which touch only their registers.
            unsafe {
                asm!(
                    concat!($multiply, " {products}, {a}, {b}"),
                    concat!($add, " {sums}, {sums}, {products}"),
                    sums = inout($class) sums,
                    a = in($class) a,
                    b = in($class) b,
                    products = out($class) _products,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            sums
        }
    )+};
}

chained! {
    add_pairs_256: __m256i, "avx2", ymm_reg, "vpmaddubsw", "vpaddw";
    add_pairs_512: __m512i, "avx512bw", zmm_reg, "vpmaddubsw", "vpaddw";
    add_halves_256: __m256i, "avx2", ymm_reg, "vpmaddwd", "vpaddd";
    add_halves_512: __m512i, "avx512bw", zmm_reg, "vpmaddwd", "vpaddd";
}

impl Bytes for V3 {
    inlined! {
        unsafe fn add_quads(self, sums: __m256i, unsigned: __m256i, signed: __m256i) -> __m256i {
            // SAFETY: the caller's contract.
            unsafe { _mm256_dpbusd_avx_epi32(sums, unsigned, signed) }
        }

        fn add_pairs(self, sums: __m256i, unsigned: __m256i, signed: __m256i) -> __m256i {
            // SAFETY: the token proves the feature.
            unsafe { add_pairs_256(sums, unsigned, signed) }
        }

        fn signed_pairs(self, a: __m256i, b: __m256i) -> __m256i {
            let avx2 = self.avx2;
            avx2._mm256_maddubs_epi16(avx2._mm256_abs_epi8(a), avx2._mm256_sign_epi8(b, a))
        }

        fn add_halves(self, sums: __m256i, pairs: __m256i) -> __m256i {
            // SAFETY: the token proves the feature.
            unsafe { add_halves_256(sums, pairs, _mm256_set1_epi16(1)) }
        }
    }
}

impl Bytes for V4 {
    inlined! {
        unsafe fn add_quads(self, sums: __m512i, unsigned: __m512i, signed: __m512i) -> __m512i {
            // SAFETY: the caller's contract.
            unsafe { _mm512_dpbusd_epi32(sums, unsigned, signed) }
        }

        fn add_pairs(self, sums: __m512i, unsigned: __m512i, signed: __m512i) -> __m512i {
            // SAFETY: the token proves the feature.
            unsafe { add_pairs_512(sums, unsigned, signed) }
        }

        fn signed_pairs(self, a: __m512i, b: __m512i) -> __m512i {
            // SAFETY: the token proves the features.
            unsafe {
                let b = _mm512_mask_sub_epi8(b, _mm512_movepi8_mask(a), _mm512_setzero_si512(), b);
                _mm512_maddubs_epi16(_mm512_abs_epi8(a), b)
            }
        }

        fn add_halves(self, sums: __m512i, pairs: __m512i) -> __m512i {
            // SAFETY: the token proves the feature.
            unsafe { add_halves_512(sums, pairs, _mm512_set1_epi16(1)) }
        }
    }
}

/// Each word of a unit, in every lane.
#[inline(always)]
unsafe fn broadcast<V: Vector>(v: V, unit: *const Word) -> [V::I32; 2] {
    // SAFETY: the caller's pointer covers a unit.
    each!(i in ..2 => v.splat_int(unsafe { unit.add(i).cast::<i32>().read() }))
}

/// `vpdpbusd`.
struct Vnni<const BITS: usize>;

impl<V: Bytes, const BITS: usize> Dot<V> for Vnni<BITS> {
    const BITS: usize = BITS;
    const IS_UNSIGNED: bool = true;
    type Sums = V::I32;

    inlined! {
        unsafe fn start(v: V, headers: *const Header) -> V::I32 {
            // SAFETY: the caller's contract.
            let offset = unsafe { <Self as Dot<V>>::offset(headers) };
            v.splat_int(offset)
        }

        unsafe fn add(v: V, sums: V::I32, codes: [V::I32; 2], inputs: *const Word) -> V::I32 {
            let flip = v.splat_int(if BITS == 8 { SIGN_BITS as i32 } else { 0 });
            // SAFETY: the caller's contract.
            unsafe {
                let x = broadcast(v, inputs);
                let sums = v.add_quads(sums, v.xor(codes[0], flip), x[0]);
                v.add_quads(sums, v.xor(codes[1], flip), x[1])
            }
        }

        unsafe fn finish(_: V, sums: V::I32, _: usize) -> V::I32 {
            sums
        }
    }
}

/// `vpmaddubsw` on codes of 4 bits, whose products are added up in 16 bits for a whole run.
struct NibblePairs;

#[derive(Clone, Copy)]
struct PairSums<T> {
    carried: T,
    pairs: T,
}

impl<V: Bytes> Dot<V> for NibblePairs {
    const BITS: usize = 4;
    type Sums = PairSums<V::I32>;

    inlined! {
        unsafe fn start(v: V, headers: *const Header) -> Self::Sums {
            // SAFETY: the caller's contract.
            let offset = unsafe { <Self as Dot<V>>::offset(headers) };
            PairSums { carried: v.splat_int(offset), pairs: v.splat_int(0) }
        }

        unsafe fn add(v: V, sums: Self::Sums, codes: [V::I32; 2], inputs: *const Word) -> Self::Sums {
            // SAFETY: the caller's contract.
            let x = unsafe { broadcast(v, inputs) };
            let pairs = v.add_pairs(v.add_pairs(sums.pairs, codes[0], x[0]), codes[1], x[1]);
            PairSums { pairs, ..sums }
        }

        unsafe fn carry(v: V, sums: Self::Sums) -> Self::Sums {
            PairSums { carried: v.add_halves(sums.carried, sums.pairs), pairs: v.splat_int(0) }
        }

        unsafe fn finish(_: V, sums: Self::Sums, _: usize) -> V::I32 {
            sums.carried
        }
    }
}

/// `vpmaddubsw` on codes of 8 bits. Their signs move to the inputs, so that no pair saturates.
struct BytePairs;

impl<V: Bytes> Dot<V> for BytePairs {
    const BITS: usize = 8;
    type Sums = V::I32;

    inlined! {
        unsafe fn start(v: V, headers: *const Header) -> V::I32 {
            // SAFETY: the caller's contract.
            let offset = unsafe { <Self as Dot<V>>::offset(headers) };
            v.splat_int(offset)
        }

        unsafe fn add(v: V, sums: V::I32, codes: [V::I32; 2], inputs: *const Word) -> V::I32 {
            // SAFETY: the caller's contract.
            let x = unsafe { broadcast(v, inputs) };
            let sums = v.add_halves(sums, v.signed_pairs(codes[0], x[0]));
            v.add_halves(sums, v.signed_pairs(codes[1], x[1]))
        }

        unsafe fn finish(_: V, sums: V::I32, _: usize) -> V::I32 {
            sums
        }
    }
}
