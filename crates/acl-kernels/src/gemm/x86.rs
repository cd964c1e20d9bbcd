//! The rows of the GEMM tables for x86.
//!
//! On AVX2, six rows by two vectors leave four of the 16 registers for operands. On AVX-512, six by
//! four leave eight of the 32.

use std::arch::asm;
use std::arch::x86_64::*;

use acl_core::DataType;
use pulp::x86::{V3, V4};

use super::byte_pairs::{self, BytePairs};
use super::microkernel::{GemmJob, Microkernel, PackLhs, Tile, Word};
use super::tile::{Arithmetic, FmaF32, tiled};
use crate::cpu::Isa;
use crate::registry::{Variant, entry_point};
use crate::vector::Lanewise;

pub(super) const AVX2: Variant<Microkernel> =
    tiled!("avx2", Avx2, FmaF32 of F32, mr: 6, nr: 2 x 8, rate: 16.0);

pub(super) const AVX512: Variant<Microkernel> =
    tiled!("avx512", Avx512, FmaF32 of F32, mr: 6, nr: 4 x 16, rate: 32.0);

/// A row for [`byte_pairs`].
macro_rules! paired {
    ($isa:ident, mr: $mr:literal, nr: $vectors:literal x $lanes:literal, rate: $rate:literal) => {
        Variant {
            name: Isa::$isa.name(),
            requires: Isa::$isa.required(),
            function: Microkernel {
                run: entry_point!(
                    $isa,
                    byte_pairs::panel::<_, $vectors, { $mr * $vectors }>(job: &GemmJob)
                ),
                element: DataType::U8,
                tile: || Tile { mr: $mr, lanes: $lanes, vectors: $vectors },
                kr: 4,
                pack_rhs: None,
                pack_lhs: Some(PackLhs {
                    pack: entry_point!($isa, byte_pairs::pack(job: &GemmJob, packed: &mut [Word])),
                    packed_len: byte_pairs::packed_len,
                }),
                excess: |_| 0,
                requantizes: |stage| stage.is_plain(),
                rate: |_| $rate,
            },
            cost: |_| 1.0 / $rate,
        }
    };
}

pub(super) const AVX2_PAIRS: Variant<Microkernel> = paired!(Avx2, mr: 6, nr: 2 x 8, rate: 32.0);

/// With three instructions for each multiply-add, half the width has loads to spare, and far less
/// code.
pub(super) const AVX512_PAIRS: Variant<Microkernel> =
    paired!(Avx512, mr: 6, nr: 2 x 16, rate: 42.0);

pub(super) const AVX_VNNI: Variant<Microkernel> =
    tiled!("avx-vnni", Avx2 + "avxvnni", DotU8 of U8, mr: 6, nr: 2 x 8, rate: 64.0);

pub(super) const AVX512_VNNI: Variant<Microkernel> =
    tiled!("avx512-vnni", Avx512 + "avx512vnni", DotU8 of U8, mr: 6, nr: 4 x 16, rate: 128.0);

pub(super) const AVX512_BF16: Variant<Microkernel> =
    tiled!("avx512-bf16", Avx512 + "avx512bf16", DotBf16 of Bf16, mr: 6, nr: 4 x 16, rate: 64.0);

/// Pairs of 16-bit elements.
pub(super) struct DotI16;

/// [`DotU8`] in which the sum of each pair saturates at 16 bits.
pub(super) struct SaturatingDotU8;

/// Four unsigned bytes times four signed ones.
struct DotU8;

/// Pairs of bf16.
struct DotBf16;

macro_rules! integer_arithmetic {
    ($(
        $name:ident on $token:ty, rows $rows:literal, unroll $unroll:literal:
        |$a:ident, $b:ident, $sum:ident| $body:expr;
    )+) => {$(
        impl Arithmetic<$token> for $name {
            const REQUANTIZES: bool = true;
            const UNROLL: usize = $unroll;
            const MAX_ROWS: usize = $rows;

            #[inline(always)]
            unsafe fn multiply_add(
                v: $token,
                a: <$token as Lanewise>::F32,
                b: <$token as Lanewise>::F32,
                sum: <$token as Lanewise>::F32,
            ) -> <$token as Lanewise>::F32 {
                let ($a, $b, $sum) = (v.as_int(a), v.as_int(b), v.as_int(sum));
                // SAFETY: the caller's contract.
                v.as_float(unsafe { $body })
            }
        }
    )+};
}

integer_arithmetic! {
    DotI16 on V3, rows 6, unroll 2: |a, b, sum| add_pair_products(sum, a, b);
    DotI16 on V4, rows 6, unroll 1: |a, b, sum| _mm512_add_epi32(sum, _mm512_madd_epi16(a, b));
    SaturatingDotU8 on V3, rows 6, unroll 4: |a, b, sum| add_saturated_pairs(sum, a, b);
    SaturatingDotU8 on V4, rows 6, unroll 1: |a, b, sum| {
        _mm512_add_epi32(sum, _mm512_madd_epi16(_mm512_maddubs_epi16(a, b), _mm512_set1_epi16(1)))
    };
    DotU8 on V3, rows 6, unroll 2: |a, b, sum| _mm256_dpbusd_avx_epi32(sum, a, b);
    DotU8 on V4, rows 6, unroll 4: |a, b, sum| _mm512_dpbusd_epi32(sum, a, b);
}

/// `sum + madd(a, b)`, which the compiler cannot take apart. Left alone, it adds the products of an
/// unrolled loop in trees, for which there are too few registers.
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn add_pair_products(mut sum: __m256i, a: __m256i, b: __m256i) -> __m256i {
    // SAFETY: the instructions are AVX2's, and touch only their registers.
    unsafe {
        asm!(
            "vpmaddwd {products}, {a}, {b}",
            "vpaddd {sum}, {sum}, {products}",
            sum = inout(ymm_reg) sum,
            a = in(ymm_reg) a,
            b = in(ymm_reg) b,
            products = out(ymm_reg) _,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}

/// `sum + madd(maddubs(a, b), 1)`. The tile leaves no register for the ones.
#[target_feature(enable = "avx2")]
#[inline]
unsafe fn add_saturated_pairs(mut sum: __m256i, a: __m256i, b: __m256i) -> __m256i {
    // SAFETY: any bits are a vector.
    static ONES: __m256i = unsafe { std::mem::transmute([1i16; 16]) };
    // SAFETY: the instructions are AVX2's, and read only their registers and a constant.
    unsafe {
        asm!(
            "vpmaddubsw {products}, {a}, {b}",
            "vpmaddwd {products}, {products}, [{ones}]",
            "vpaddd {sum}, {sum}, {products}",
            sum = inout(ymm_reg) sum,
            a = in(ymm_reg) a,
            b = in(ymm_reg) b,
            ones = in(reg) &ONES,
            products = out(ymm_reg) _,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    sum
}

impl BytePairs for V3 {
    type Saturating = SaturatingDotU8;
    type Widened = DotI16;

    inlined! {
        fn pair_sums(self, unsigned: __m256i, signed: __m256i) -> __m256i {
            self.avx2._mm256_maddubs_epi16(unsigned, signed)
        }

        fn exceeding(self, sums: __m256i, bound: i16) -> u32 {
            let (avx, avx2) = (self.avx, self.avx2);
            let excess = avx2._mm256_subs_epu16(avx2._mm256_abs_epi16(sums), avx._mm256_set1_epi16(bound));
            let within = avx2._mm256_cmpeq_epi32(excess, self.splat_int(0));
            avx._mm256_movemask_ps(self.as_float(within)) as u32 ^ 0xff
        }
    }
}

impl BytePairs for V4 {
    type Saturating = SaturatingDotU8;
    type Widened = DotI16;

    inlined! {
        fn pair_sums(self, unsigned: __m512i, signed: __m512i) -> __m512i {
            self.avx512bw._mm512_maddubs_epi16(unsigned, signed)
        }

        fn exceeding(self, sums: __m512i, bound: i16) -> u32 {
            let (f, bw) = (self.avx512f, self.avx512bw);
            let excess = bw._mm512_subs_epu16(bw._mm512_abs_epi16(sums), f._mm512_set1_epi16(bound));
            f._mm512_test_epi32_mask(excess, excess).into()
        }
    }
}

impl Arithmetic<V4> for DotBf16 {
    const UNROLL: usize = 1;
    const MAX_ROWS: usize = 6;

    inlined! {
        unsafe fn multiply_add(_: V4, a: __m512, b: __m512, sum: __m512) -> __m512 {
            use std::mem::transmute;
            // SAFETY: the caller's contract, and any bits are pairs of bf16.
            unsafe { _mm512_dpbf16_ps(sum, transmute::<__m512, __m512bh>(a), transmute::<__m512, __m512bh>(b)) }
        }

        fn add(v: V4, a: __m512, b: __m512) -> __m512 {
            v.add(a, b)
        }
    }
}
