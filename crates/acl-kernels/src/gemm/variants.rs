//! The tables of GEMM microkernels: one for each type of element.

use acl_core::{bf16, f16};
use pulp::Scalar;

#[cfg(target_arch = "aarch64")]
use super::arm as native;
use super::half;
use super::microkernel::Microkernel;
use super::tile::{Arithmetic, FmaF32, tiled};
#[cfg(target_arch = "wasm32")]
use super::wasm as native;
#[cfg(target_arch = "x86_64")]
use super::x86 as native;
use crate::registry::Family;

/// The first row of a table, and then those of this architecture.
macro_rules! table {
    ($name:literal, $scalar:expr; $($arch:literal: $($row:ident)+;)+) => {
        Family::new($name, &const { [$scalar, $($(#[cfg(target_arch = $arch)] native::$row,)+)+] })
    };
}

pub(super) use table;

pub(crate) static GEMM: Family<Microkernel> = table!(
    "gemm_f32", tiled!("scalar", Scalar, FmaF32 of F32, mr: 3, nr: 4 x 1, rate: 2.0);
    "x86_64": AVX2 AVX512;
    "aarch64": NEON IN_ORDER SVE SME2;
    "wasm32": SIMD128;
);

pub(crate) static GEMM_I8: Family<Microkernel> = table!(
    "gemm_i8", tiled!("scalar", Scalar, DotU8 of U8, mr: 2, nr: 4 x 1, rate: 1.0);
    "x86_64": AVX2_PAIRS AVX_VNNI AVX512_PAIRS AVX512_VNNI;
    "aarch64": NEON_I8 NEON_DOT IN_ORDER_DOT NEON_I8MM SVE_DOT SVE_I8MM SME2_I8;
    "wasm32": SIMD128_I8;
);

/// Where the `f32` table has a faster row than this or the next, operators use that instead.
pub(crate) static GEMM_BF16: Family<Microkernel> = table!(
    "gemm_bf16", tiled!("scalar", Scalar, DotBf16 of Bf16, mr: 1, nr: 2 x 1, rate: 1.0);
    "x86_64": AVX512_BF16;
    "aarch64": NEON_BF16 SVE_BF16 SME2_BF16;
);

/// Arm's rows keep their sums in f16 along each pass over the depth.
pub(crate) static GEMM_F16: Family<Microkernel> = table!(
    "gemm_f16", tiled!("scalar", Scalar, DotF16 of F16, mr: 1, nr: 2 x 1, rate: 0.5);
    "aarch64": NEON_F16 SVE_F16;
);

/// Half precision throughout: the bias, the addend and the result are f16 too.
pub(crate) static GEMM_HALF: Family<Microkernel> = table!(
    "gemm_half", half::SCALAR;
    "aarch64": NEON_HALF IN_ORDER_HALF SVE_HALF;
);

/// Four unsigned bytes times four signed ones.
struct DotU8;

impl Arithmetic<Scalar> for DotU8 {
    #[inline(always)]
    unsafe fn multiply_add(_: Scalar, a: f32, b: f32, sum: f32) -> f32 {
        let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
        let dot: i32 = pairs.map(|(a, b)| i32::from(a) * i32::from(b as i8)).sum();
        f32::from_bits(sum.to_bits().wrapping_add_signed(dot))
    }
}

macro_rules! float_pairs {
    ($($name:ident: $type:ty),+) => {$(
        struct $name;

        impl Arithmetic<Scalar> for $name {
            inlined! {
                unsafe fn multiply_add(_: Scalar, a: f32, b: f32, sum: f32) -> f32 {
                    let [a, b] = [a, b].map(|word| bytemuck::cast::<_, [$type; 2]>(word).map(f32::from));
                    sum + a[0] * b[0] + a[1] * b[1]
                }

                fn add(_: Scalar, a: f32, b: f32) -> f32 {
                    a + b
                }
            }
        }
    )+};
}

float_pairs!(DotBf16: bf16, DotF16: f16);
