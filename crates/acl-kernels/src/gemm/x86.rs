//! The rows of the product families for x86.
//!
//! On AVX2, six rows by two vectors leave four of the 16 registers for operands. On AVX-512, six by
//! four leave eight of the 32.

use std::arch::x86_64::*;

use pulp::x86::{V3, V4};

use super::tile::{Arithmetic, Floats, PanelJob};
use super::variants::{Order, PanelKernel, PanelShape, tiled};
use crate::registry::Variant;
use crate::vector::Lanewise;
use crate::{Feature, Features, Isa};

const V3_WITH: Features = Isa::Avx2.required();
const V4_WITH: Features = Isa::Avx512.required();

pub(super) const AVX2: Variant<PanelKernel> =
    tiled!("avx2", V3_WITH, Avx2, Floats of F32, [8 lanes, 2 vectors, 12 sums], rate: 16.0);

pub(super) const AVX512: Variant<PanelKernel> =
    tiled!("avx512", V4_WITH, Avx512, Floats of F32, [16 lanes, 4 vectors, 24 sums], rate: 32.0);

pub(super) const AVX2_I16: Variant<PanelKernel> =
    tiled!("avx2", V3_WITH, Avx2, Shorts of I16, [8 lanes, 2 vectors, 12 sums], rate: 24.0);

/// With two instructions for each product, a narrow tile has loads to spare, and far less code.
pub(super) const AVX512_I16: Variant<PanelKernel> =
    tiled!("avx512", V4_WITH, Avx512, Shorts of I16, [16 lanes, 2 vectors, 16 sums], rate: 32.0);

pub(super) const AVX_VNNI: Variant<PanelKernel> = tiled!(
    "avx-vnni", V3_WITH.with(Feature::AvxVnni), AvxVnni, Vnni of U8,
    [8 lanes, 2 vectors, 12 sums], rate: 64.0
);

pub(super) const AVX512_VNNI: Variant<PanelKernel> = tiled!(
    "avx512-vnni", V4_WITH.with(Feature::Avx512Vnni), Avx512Vnni, Vnni of U8,
    [16 lanes, 4 vectors, 24 sums], rate: 128.0
);

pub(super) const AVX512_BF16: Variant<PanelKernel> = tiled!(
    "avx512-bf16", V4_WITH.with(Feature::Avx512Bf16), Avx512Bf16, Brains of Bf16,
    [16 lanes, 4 vectors, 24 sums], rate: 64.0
);

/// Bytes widened to 16 bits. The instruction that takes them as they are saturates each pair's sum.
struct Shorts;

/// Four unsigned bytes times four signed ones.
struct Vnni;

/// Pairs of bf16.
struct Brains;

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
    Shorts on V3: |a, b, sum| _mm256_add_epi32(sum, _mm256_madd_epi16(a, b));
    Shorts on V4: |a, b, sum| _mm512_add_epi32(sum, _mm512_madd_epi16(a, b));
    Vnni on V3: |a, b, sum| _mm256_dpbusd_avx_epi32(sum, a, b);
    Vnni on V4: |a, b, sum| _mm512_dpbusd_epi32(sum, a, b);
}

impl Arithmetic<V4> for Brains {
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
