//! The rows of the GEMM tables for x86.
//!
//! On AVX2, six rows by two vectors leave four of the 16 registers for operands. On AVX-512, six by
//! four leave eight of the 32.

use std::arch::asm;
use std::arch::x86_64::*;

use pulp::x86::{V3, V4};

use super::microkernel::Microkernel;
use super::tile::{Arithmetic, FmaF32, tiled};
use crate::registry::Variant;
use crate::vector::Lanewise;

pub(super) const AVX2: Variant<Microkernel> =
    tiled!("avx2", Avx2, FmaF32 of F32, mr: 6, nr: 2 x 8, rate: 16.0);

pub(super) const AVX512: Variant<Microkernel> =
    tiled!("avx512", Avx512, FmaF32 of F32, mr: 6, nr: 4 x 16, rate: 32.0);

pub(super) const AVX2_I16: Variant<Microkernel> =
    tiled!("avx2", Avx2, DotI16 of I16, mr: 6, nr: 2 x 8, rate: 24.0);

/// With two instructions for each multiply-add, half the width has loads to spare, and far less code.
pub(super) const AVX512_I16: Variant<Microkernel> =
    tiled!("avx512", Avx512, DotI16 of I16, mr: 8, nr: 2 x 16, rate: 32.0);

pub(super) const AVX_VNNI: Variant<Microkernel> =
    tiled!("avx-vnni", Avx2 + "avxvnni", DotU8 of U8, mr: 6, nr: 2 x 8, rate: 64.0);

pub(super) const AVX512_VNNI: Variant<Microkernel> =
    tiled!("avx512-vnni", Avx512 + "avx512vnni", DotU8 of U8, mr: 6, nr: 4 x 16, rate: 128.0);

pub(super) const AVX512_BF16: Variant<Microkernel> =
    tiled!("avx512-bf16", Avx512 + "avx512bf16", DotBf16 of Bf16, mr: 6, nr: 4 x 16, rate: 64.0);

/// Bytes widened to 16 bits. The instruction that takes them as they are saturates each pair's sum.
struct DotI16;

/// Four unsigned bytes times four signed ones.
struct DotU8;

/// Pairs of bf16.
struct DotBf16;

macro_rules! integer_arithmetic {
    ($($name:ident on $token:ty: |$a:ident, $b:ident, $sum:ident| $body:expr;)+) => {$(
        impl Arithmetic<$token> for $name {
            const REQUANTIZES: bool = true;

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
    DotI16 on V3: |a, b, sum| add_pair_products(sum, a, b);
    DotI16 on V4: |a, b, sum| _mm512_add_epi32(sum, _mm512_madd_epi16(a, b));
    DotU8 on V3: |a, b, sum| _mm256_dpbusd_avx_epi32(sum, a, b);
    DotU8 on V4: |a, b, sum| _mm512_dpbusd_epi32(sum, a, b);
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

impl Arithmetic<V4> for DotBf16 {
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
