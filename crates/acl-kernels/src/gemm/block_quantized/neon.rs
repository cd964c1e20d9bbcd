//! The rows of the table for NEON, whose instructions multiply signed bytes.

use std::arch::aarch64::*;
use std::arch::asm;

use pulp::aarch64::Neon;
use pulp::cast;

use super::quantize::Header;
pub(super) use super::sve::SVE;
use super::tile::{BlockMicrokernel, Dot, block_tiled};
use crate::gemm::microkernel::Word;
use crate::registry::Variant;
use crate::vector::Lanewise;

pub(super) const NEON: Variant<BlockMicrokernel> = block_tiled!(
    "neon", Neon, dots: [LongNibbles, LongBytes], tile: 4 x 1, panel: 4 x 4, rate: 16.0
);

pub(super) const NEON_DOT: Variant<BlockMicrokernel> = block_tiled!(
    "neon-dotprod", Neon + "dotprod", dots: [ByLane<4>, ByLane<8>],
    tile: 4 x 2, panel: 4 x 4, rate: 32.0
);

/// One row would leave half of each `smmla` idle, so it takes `sdot`.
pub(super) const NEON_I8MM: Variant<BlockMicrokernel> = block_tiled!(
    "neon-i8mm", Neon + "dotprod" + "i8mm", dots: [Paired<4>, Paired<8>],
    last: [ByLane<4>, ByLane<8>], group: 2, tile: 4 x 1, panel: 4 x 4, rate: 64.0
);

/// `smull` and `smlal`: for each half of the columns, the sums of pairs of products in 16 bits.
#[inline(always)]
unsafe fn add_long(
    sums: [int16x8_t; 2],
    codes: [int32x4_t; 2],
    unit: *const Word,
) -> [int16x8_t; 2] {
    let [mut low, mut high] = sums;
    // SAFETY: the caller has NEON, and its pointer covers a unit.
    unrolled!(i in ..2 => unsafe {
        let (codes, mut x): (int8x16_t, int8x16_t) = (cast(codes[i]), cast(vld1q_dup_s32(unit.add(i).cast())));
        // If the compiler sees that both halves are the same, it moves the codes to spare `smlal2`.
        asm!("/* {:v} */", inout(vreg) x, options(pure, nomem, nostack, preserves_flags));
        low = vmlal_s8(low, vget_low_s8(codes), vget_low_s8(x));
        high = vmlal_high_s8(high, codes, x);
    });
    [low, high]
}

/// Codes of 4 bits without dot products. Their products are added up in 16 bits for a whole run.
struct LongNibbles;

#[derive(Clone, Copy)]
struct LongSums {
    carried: int32x4_t,
    products: [int16x8_t; 2],
}

impl Dot<Neon> for LongNibbles {
    const BITS: usize = 4;
    type Sums = LongSums;

    inlined! {
        unsafe fn start(v: Neon, headers: *const Header) -> LongSums {
            // SAFETY: the caller's contract.
            let offset = unsafe { Self::offset(headers) };
            LongSums { carried: v.splat_int(offset), products: cast([0i16; 16]) }
        }

        unsafe fn add(_: Neon, sums: LongSums, codes: [int32x4_t; 2], inputs: *const Word) -> LongSums {
            // SAFETY: the caller's contract.
            LongSums { products: unsafe { add_long(sums.products, codes, inputs) }, ..sums }
        }

        unsafe fn carry(_: Neon, LongSums { carried, products: [low, high] }: LongSums) -> LongSums {
            // SAFETY: the token proves that the CPU has NEON.
            let carried = unsafe { vpadalq_s16(carried, vpaddq_s16(low, high)) };
            LongSums { carried, products: cast([0i16; 16]) }
        }

        unsafe fn finish(_: Neon, sums: LongSums, _: usize) -> int32x4_t {
            sums.carried
        }
    }
}

/// Codes of 8 bits without dot products. Each column has two sums.
struct LongBytes;

impl Dot<Neon> for LongBytes {
    const BITS: usize = 8;
    type Sums = [int32x4_t; 2];

    inlined! {
        unsafe fn start(_: Neon, _: *const Header) -> Self::Sums {
            cast([0; 8])
        }

        unsafe fn add(_: Neon, sums: Self::Sums, codes: [int32x4_t; 2], inputs: *const Word) -> Self::Sums {
            // SAFETY: the caller's contract.
            unsafe {
                let products = add_long(cast([0i16; 16]), codes, inputs);
                each!(half in ..2 => vpadalq_s16(sums[half], products[half]))
            }
        }

        unsafe fn finish(_: Neon, [low, high]: Self::Sums, _: usize) -> int32x4_t {
            // SAFETY: the token proves that the CPU has NEON.
            unsafe { vpaddq_s32(low, high) }
        }
    }
}

/// `sdot` by lane.
struct ByLane<const BITS: usize>;

impl<const BITS: usize> Dot<Neon> for ByLane<BITS> {
    const BITS: usize = BITS;
    type Sums = int32x4_t;

    inlined! {
        unsafe fn start(v: Neon, headers: *const Header) -> int32x4_t {
            // SAFETY: the caller's contract.
            let offset = unsafe { Self::offset(headers) };
            v.splat_int(offset)
        }

        unsafe fn add(_: Neon, sums: int32x4_t, codes: [int32x4_t; 2], inputs: *const Word) -> int32x4_t {
            // SAFETY: the caller's contract.
            unsafe {
                let x = vld1_s8(inputs.cast());
                sdot::<1>(sdot::<0>(sums, codes[0], x), codes[1], x)
            }
        }

        unsafe fn finish(_: Neon, sums: int32x4_t, _: usize) -> int32x4_t {
            sums
        }
    }
}

/// `smmla`, which multiplies two rows by two columns. Each half of the columns has a vector, with
/// two sums of the first row and then two of the second.
struct Paired<const BITS: usize>;

impl<const BITS: usize> Dot<Neon> for Paired<BITS> {
    const BITS: usize = BITS;
    const ROWS: usize = 2;
    type Sums = [int32x4_t; 2];

    inlined! {
        unsafe fn start(_: Neon, headers: *const Header) -> Self::Sums {
            const { assert!(std::mem::offset_of!(Header, offset) == 4) };
            // SAFETY: the caller's contract.
            let offsets = unsafe {
                let words = vld1q_s32(headers.cast());
                vtrn2q_s32(words, words)
            };
            if Self::IS_UNSIGNED { [offsets; 2] } else { cast([0; 8]) }
        }

        unsafe fn add(_: Neon, sums: Self::Sums, [a, b]: [int32x4_t; 2], inputs: *const Word) -> Self::Sums {
            // SAFETY: the caller's contract.
            unsafe {
                let x = vld1q_s8(inputs.cast());
                [smmla(sums[0], x, vzip1q_s32(a, b)), smmla(sums[1], x, vzip2q_s32(a, b))]
            }
        }

        unsafe fn finish(_: Neon, sums: Self::Sums, row: usize) -> int32x4_t {
            let [low, high] = cast(sums);
            // SAFETY: the token proves that the CPU has NEON.
            cast(unsafe { if row == 0 { vzip1q_s64(low, high) } else { vzip2q_s64(low, high) } })
        }
    }
}

#[target_feature(enable = "dotprod")]
#[inline]
fn sdot<const WORD: usize>(mut sums: int32x4_t, codes: int32x4_t, x: int8x8_t) -> int32x4_t {
    // SAFETY: the function has the instruction, which touches only its registers.
    unsafe {
        asm!(
            "sdot {sums:v}.4s, {codes:v}.16b, {x:v}.4b[{word}]",
            sums = inout(vreg) sums,
            codes = in(vreg) codes,
            x = in(vreg) x,
            word = const WORD,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}

#[target_feature(enable = "i8mm")]
#[inline]
fn smmla(mut sums: int32x4_t, rows: int8x16_t, columns: int32x4_t) -> int32x4_t {
    // SAFETY: the function has the instruction, which touches only its registers.
    unsafe {
        asm!(
            "smmla {sums:v}.4s, {rows:v}.16b, {columns:v}.16b",
            sums = inout(vreg) sums,
            rows = in(vreg) rows,
            columns = in(vreg) columns,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sums
}
