//! The row of the table for WebAssembly, which multiplies pairs of 16 bits.

use std::arch::wasm32::*;

use super::quantize::Header;
use super::tile::{BlockMicrokernel, Dot, block_tiled};
use crate::gemm::microkernel::Word;
use crate::gemm::wasm::{add_quads, widen_signed};
use crate::registry::Variant;
use crate::vector::Simd128;

pub(super) const SIMD128: Variant<BlockMicrokernel> = block_tiled!(
    "simd128", Simd128, dots: [Widened<4>, Widened<8>], tile: 2 x 2, panel: 2 x 4, rate: 6.0
);

struct Widened<const BITS: usize>;

impl<const BITS: usize> Dot<Simd128> for Widened<BITS> {
    const BITS: usize = BITS;
    type Sums = v128;

    inlined! {
        unsafe fn start(_: Simd128, headers: *const Header) -> v128 {
            // SAFETY: the caller's contract.
            i32x4_splat(unsafe { Self::offset(headers) })
        }

        unsafe fn add(_: Simd128, mut sums: v128, codes: [v128; 2], inputs: *const Word) -> v128 {
            unrolled!(word in ..2 => {
                // SAFETY: the caller's contract.
                let inputs = unsafe { v128_load32_splat(inputs.add(word).cast()) };
                sums = add_quads(sums, widen_signed(codes[word]), widen_signed(inputs));
            });
            sums
        }

        unsafe fn finish(_: Simd128, sums: v128, _: usize) -> v128 {
            sums
        }
    }
}
