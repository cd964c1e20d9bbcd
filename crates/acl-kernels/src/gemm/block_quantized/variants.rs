//! The table of microkernels for quantised rows times block-quantised panels.

use pulp::Scalar;

#[cfg(target_arch = "aarch64")]
use super::neon as native;
use super::quantize::Header;
use super::tile::{BlockMicrokernel, Dot, block_tiled};
#[cfg(target_arch = "wasm32")]
use super::wasm as native;
#[cfg(target_arch = "x86_64")]
use super::x86 as native;
use crate::gemm::microkernel::Word;
use crate::gemm::variants::table;
use crate::registry::Family;

pub(crate) static BLOCK_GEMM: Family<BlockMicrokernel> = table!(
    "block_gemm_i8",
    block_tiled!("scalar", Scalar, dots: [Plain<4>, Plain<8>], tile: 2 x 1, panel: 2 x 1, rate: 1.0);
    "x86_64": AVX2 AVX_VNNI AVX512 AVX512_VNNI;
    "aarch64": NEON NEON_DOT NEON_I8MM SVE;
    "wasm32": SIMD128;
);

/// A byte at a time.
struct Plain<const BITS: usize>;

impl<const BITS: usize> Dot<Scalar> for Plain<BITS> {
    const BITS: usize = BITS;
    type Sums = i32;

    inlined! {
        unsafe fn start(_: Scalar, headers: *const Header) -> i32 {
            // SAFETY: the caller's contract.
            unsafe { Self::offset(headers) }
        }

        unsafe fn add(_: Scalar, sum: i32, codes: [i32; 2], inputs: *const Word) -> i32 {
            // SAFETY: the caller's contract.
            let inputs = unsafe { inputs.cast::<[i8; 8]>().read() };
            let pairs = bytemuck::cast::<_, [i8; 8]>(codes).into_iter().zip(inputs);
            sum.wrapping_add(pairs.map(|(code, x)| i32::from(code) * i32::from(x)).sum())
        }

        unsafe fn finish(_: Scalar, sum: i32, _: usize) -> i32 {
            sum
        }
    }
}
