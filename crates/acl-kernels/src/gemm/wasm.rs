//! The rows of the GEMM tables for WebAssembly.
//!
//! An engine on x86 has 15 registers to give, and V8 makes all the loads of a trip before any of
//! its arithmetic. So loops are not unrolled, and four rows by two vectors fill the registers:
//! eight sums, six operands, and a product, since there is no fused multiply-add.

use std::arch::wasm32::*;

use super::microkernel::Microkernel;
use super::tile::{Arithmetic, tiled};
use crate::registry::Variant;
use crate::vector::{Lanewise, Simd128};

pub(super) const SIMD128: Variant<Microkernel> =
    tiled!("simd128", Simd128, MulAddF32 of F32, mr: 4, nr: 2 x 4, rate: 6.0);

/// Each operand takes two registers once it is widened.
pub(super) const SIMD128_I8: Variant<Microkernel> =
    tiled!("simd128", Simd128, DotU8 of U8, mr: 3, nr: 2 x 4, rate: 8.0);

struct MulAddF32;

impl Arithmetic<Simd128> for MulAddF32 {
    const HAS_EPILOGUE: bool = true;
    const UNROLL: usize = 1;
    const MAX_ROWS: usize = 4;

    inlined! {
        unsafe fn multiply_add(v: Simd128, a: v128, b: v128, sum: v128) -> v128 {
            v.mul_add(a, b, sum)
        }

        fn add(v: Simd128, a: v128, b: v128) -> v128 {
            v.add(a, b)
        }
    }
}

/// Four unsigned bytes times four signed ones.
struct DotU8;

impl Arithmetic<Simd128> for DotU8 {
    const REQUANTIZES: bool = true;
    const UNROLL: usize = 1;
    const MAX_ROWS: usize = 4;

    #[inline(always)]
    unsafe fn multiply_add(_: Simd128, a: v128, b: v128, sum: v128) -> v128 {
        let unsigned = [v128_and(a, u16x8_splat(0xff)), u16x8_shr(a, 8)];
        add_quads(sum, unsigned, widen_signed(b))
    }
}

/// The even bytes in 16 bits each, and the odd ones.
#[inline(always)]
pub(super) fn widen_signed(bytes: v128) -> [v128; 2] {
    [i16x8_shr(i16x8_shl(bytes, 8), 8), i16x8_shr(bytes, 8)]
}

/// Adds four products of widened bytes to each lane.
#[inline(always)]
pub(super) fn add_quads(sums: v128, a: [v128; 2], b: [v128; 2]) -> v128 {
    i32x4_add(sums, i32x4_add(i32x4_dot_i16x8(a[0], b[0]), i32x4_dot_i16x8(a[1], b[1])))
}
