//! Depthwise filters of bytes that stay in integers, on eight channels at a time.

use std::arch::aarch64::*;
use std::arch::asm;

use pulp::aarch64::Neon;

use super::bytes::{BytesFn, BytesJob, in_floats};
use super::packing::locate;
use super::slide::{BAND_ROWS, Band, Filter, add_to_windows, slide};
use crate::block::RowStarts;
use crate::lowp::Rounding;
use crate::math::ROUNDER;
use crate::registry::{Variant, entry_point, variant};
use crate::{Feature, Isa};

const CHANNELS: usize = 8;

/// The rows of the input that the windows of a band can span.
const MAX_ROWS: usize = 5;

pub(super) const WIDENING: Variant<BytesFn> =
    variant!(Neon, 1.0 / 4.0, by_smlal(job: &BytesJob<'_>));

pub(super) const DOT: Variant<BytesFn> = Variant {
    name: "neon-dotprod",
    requires: Isa::Neon.required().with(Feature::Dotprod),
    function: entry_point!(Neon + "dotprod", by_sdot(job: &BytesJob<'_>)),
    cost: |_| 1.0 / 8.0,
};

/// Runs `$filter` on every eight channels, in bands of as many rows as each form lists.
macro_rules! run {
    ($filter:ident, $job:ident, $rounding:ident, [$a:expr, $b:expr, $c:expr, $d:expr]) => {
        match $job.form {
            [3, 1] => run!(@ $filter<3, 1, 3, $a>, $job, $rounding),
            [3, _] => run!(@ $filter<3, 2, 2, $b>, $job, $rounding),
            [_, 1] => run!(@ $filter<5, 1, 5, $c>, $job, $rounding),
            _ => run!(@ $filter<5, 2, 3, $d>, $job, $rounding),
        }
    };
    (@ $filter:ident<$size:literal, $stride:literal, $open:literal, $rows:tt>, $job:ident, $rounding:ident) => {
        for band in $job.band.pieces($stride, [$rows, usize::MAX]) {
            let padding = [$job.codec.zero_point as u8; CHANNELS];
            let mut inputs = Inputs::new::<$size, $stride>(&band, &padding);
            for channel in (0..$job.channels / CHANNELS).map(|index| index * CHANNELS) {
                let outputs = Outputs::new(&$rounding, channel);
                let filter = $filter::<$size, { $rows }>::new($job, inputs, outputs);
                slide::<_, $size, $stride, $open>(&filter, &band);
                inputs.advance();
            }
        }
    };
}

/// # Safety
/// The job describes memory that may be read and written.
#[inline(always)]
unsafe fn by_smlal(_: Neon, job: &BytesJob<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        let Some(rounding) = job.rounding else { return by_fmla(job, 0) };
        run!(Widening, job, rounding, [BAND_ROWS, BAND_ROWS, 1, 1]);
        by_fmla(job, job.channels - job.channels % CHANNELS)
    }
}

/// # Safety
/// The job describes memory that may be read and written, and the CPU has dot products.
#[inline(always)]
unsafe fn by_sdot(_: Neon, job: &BytesJob<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        let rounding = job.rounding.filter(|_| job.weights.are_signed_bytes);
        let Some(rounding) = rounding else { return (WIDENING.function)(job) };
        run!(Dots, job, rounding, [BAND_ROWS, 1, 1, 1]);
        by_fmla(job, job.channels - job.channels % CHANNELS)
    }
}

/// The last few channels, or all of a layer whose sums may saturate.
#[inline(never)]
unsafe fn by_fmla(job: &BytesJob<'_>, first: usize) {
    // SAFETY: every variant here has NEON, and the caller vouches for the job.
    unsafe { in_floats(Neon::new_unchecked(), job, first) }
}

/// The rows of a band's input. One in the padding is a pixel of zero points, read again and again,
/// so that the loop has no branch for it.
#[derive(Clone, Copy)]
struct Inputs {
    starts: [*const u8; MAX_ROWS],
    /// All ones for a row that is present, and otherwise zero.
    masks: [isize; MAX_ROWS],
}

impl Inputs {
    inlined! {
        fn new<const SIZE: usize, const STRIDE: usize>(band: &Band, padding: &[u8; CHANNELS]) -> Self {
            let rows = band.rows::<SIZE, STRIDE>();
            let masks = each!(y in ..MAX_ROWS => -((rows.present >> y & 1) as isize));
            let start = |y: usize| if masks[y] == 0 { padding.as_ptr() } else { rows.starts.at(y) };
            Self { starts: each!(y in masks => start(y)), masks }
        }

        /// Moves on to the next channels.
        fn advance(&mut self) {
            self.starts = each!(y in self.starts => self.starts[y].wrapping_offset(CHANNELS as isize & self.masks[y]));
        }

        unsafe fn load(&self, y: usize, offset: isize) -> uint8x8_t {
            // SAFETY: the caller vouches for the column.
            unsafe { vld1_u8(self.starts[y].wrapping_offset(offset & self.masks[y])) }
        }
    }
}

/// Eight sums.
type Sums = [int32x4_t; 2];

/// A [`Rounding`] of eight channels.
#[derive(Clone, Copy)]
struct Outputs {
    channel: usize,
    offsets: Sums,
    multipliers: [float32x4_t; 2],
    /// That of the first channel of all, or null.
    bias: *const f32,
    /// The rounder, the two bounds and the zero point.
    words: [int32x4_t; 4],
}

impl Outputs {
    inlined! {
        unsafe fn new(rounding: &Rounding, channel: usize) -> Self {
            // SAFETY: the caller vouches for the channels.
            unsafe {
                Self {
                    channel,
                    offsets: each!(half in ..2 => vld1q_s32(rounding.offsets.add(channel + 4 * half))),
                    multipliers: each!(half in ..2 => vld1q_f32(rounding.multipliers.add(channel + 4 * half))),
                    bias: rounding.bias,
                    words: each!(i in ..4 => vdupq_n_s32(rounding.words[i] as i32)),
                }
            }
        }

        unsafe fn store<const ROWS: usize>(&self, sums: [Sums; ROWS], count: usize, dst: RowStarts<u8>) {
            let [rounder, low, high, zero_point] = self.words;
            // SAFETY: the caller vouches for `count` rows.
            unsafe {
                let mut steps = each!(row in sums => each!(half in ..2 => {
                    vmulq_f32(vcvtq_f32_s32(sums[row][half]), self.multipliers[half])
                }));
                if !self.bias.is_null() {
                    let bias = each!(half in ..2 => vld1q_f32(self.bias.add(self.channel + 4 * half)));
                    steps = each!(row in sums => each!(half in ..2 => vaddq_f32(steps[row][half], bias[half])));
                }
                let shorts = each!(row in sums => {
                    let [a, b] = each!(half in ..2 => {
                        let rounded = vaddq_f32(steps[row][half], vreinterpretq_f32_s32(rounder));
                        let bits = vreinterpretq_s32_f32(rounded);
                        vreinterpretq_u16_s32(vminq_s32(vmaxq_s32(bits, low), high))
                    });
                    vreinterpretq_u8_u16(vuzp1q_u16(a, b))
                });
                let bytes = vaddq_u8(vuzp1q_u8(shorts[0], shorts[ROWS - 1]), vreinterpretq_u8_s32(zero_point));
                // Without a second row, its results go to the first and are overwritten.
                if ROWS > 1 {
                    vst1_u8(dst.at(count - 1).add(self.channel), vget_high_u8(bytes));
                }
                vst1_u8(dst.first.add(self.channel), vget_low_u8(bytes));
            }
        }
    }
}

/// The weights of eight channels at one tap, in the low 22 bits of each lane.
#[inline(always)]
unsafe fn weights<const SIZE: usize>(job: &BytesJob<'_>, channel: usize, tap: [usize; 2]) -> Sums {
    let first = locate::<SIZE>(job.weights.packed.as_ptr(), channel, tap);
    // SAFETY: packed weights come in whole blocks.
    unsafe {
        each!(half in ..2 => vreinterpretq_s32_f32(vaddq_f32(vld1q_f32(first.add(4 * half)), vdupq_n_f32(ROUNDER))))
    }
}

/// Inputs less their zero point, times weights, both of 16 bits.
struct Widening<const SIZE: usize, const ROWS: usize> {
    inputs: Inputs,
    outputs: Outputs,
    weights: [[int16x8_t; SIZE]; SIZE],
    /// What makes an input unsigned, and the zero point after that.
    flip: uint8x8_t,
    zero_point: uint8x8_t,
}

impl<const SIZE: usize, const ROWS: usize> Widening<SIZE, ROWS> {
    #[inline(always)]
    unsafe fn new(job: &BytesJob<'_>, inputs: Inputs, outputs: Outputs) -> Self {
        // SAFETY: the caller vouches for the channels.
        unsafe {
            let weights = each!(y in ..SIZE => each!(x in ..SIZE => {
                let [a, b] = weights::<SIZE>(job, outputs.channel, [y, x]);
                vmovn_high_s32(vmovn_s32(a), b)
            }));
            let flip = vdup_n_u8(job.codec.sign as u8);
            let zero_point = vdup_n_u8((job.codec.zero_point + job.codec.sign) as u8);
            Self { inputs, outputs, weights, flip, zero_point }
        }
    }
}

impl<const SIZE: usize, const STRIDE: usize, const ROWS: usize> Filter<SIZE, STRIDE>
    for Widening<SIZE, ROWS>
{
    type Sums = [Sums; ROWS];

    inlined! {
        fn start(&self) -> Self::Sums {
            [self.outputs.offsets; ROWS]
        }

        unsafe fn add_column<const OPEN: usize>(&self, offset: Option<isize>, phase: usize, windows: &mut [Self::Sums; OPEN]) {
            let Some(offset) = offset else { return };
            // SAFETY: the caller's contract.
            unrolled!(y in ..(ROWS - 1) * STRIDE + SIZE => unsafe {
                let unsigned = veor_u8(self.inputs.load(y, offset), self.flip);
                let input = vreinterpretq_s16_u16(vsubl_u8(unsigned, self.zero_point));
                add_to_windows::<_, SIZE, STRIDE, OPEN, ROWS>(
                    windows,
                    [y, phase],
                    #[inline(always)]
                    |[low, high], [y, x]| {
                        let weights = self.weights[y][x];
                        let low = vmlal_s16(low, vget_low_s16(input), vget_low_s16(weights));
                        [low, vmlal_high_s16(high, input, weights)]
                    },
                );
            });
        }

        unsafe fn store(&self, sums: Self::Sums, count: usize, dst: RowStarts<u8>) {
            // SAFETY: the caller's contract.
            unsafe { self.outputs.store(sums, count, dst) }
        }
    }
}

/// Four rows of a column make one word for each channel, and so one dot product. With a stride of
/// one, those hold two windows of three rows. A fifth row has a word of its own.
struct Dots<const SIZE: usize, const ROWS: usize> {
    inputs: Inputs,
    /// Its offsets take away the zero point.
    outputs: Outputs,
    /// For each column of the window, those of the first four rows and of the fifth.
    weights: [[Sums; 2]; SIZE],
    /// What makes an input signed, and the zero point after that.
    flip: uint8x16_t,
    zero_point: int32x4_t,
}

/// # Safety
/// The CPU has dot products.
#[inline(always)]
unsafe fn dot(mut sum: int32x4_t, a: int32x4_t, b: int32x4_t) -> int32x4_t {
    // SAFETY: the caller's contract. Stable Rust has no intrinsic for it.
    unsafe {
        asm!(
            "sdot {:v}.4s, {:v}.16b, {:v}.16b",
            inout(vreg) sum, in(vreg) a, in(vreg) b,
            options(pure, nomem, nostack, preserves_flags),
        );
    }
    sum
}

impl<const SIZE: usize, const ROWS: usize> Dots<SIZE, ROWS> {
    const WORDS: usize = SIZE.div_ceil(4);

    #[inline(always)]
    unsafe fn new(job: &BytesJob<'_>, inputs: Inputs, mut outputs: Outputs) -> Self {
        let shift = 128 - job.codec.sign;
        // SAFETY: the caller vouches for the channels and the instruction.
        unsafe {
            let weights = each!(x in ..SIZE => each!(word in ..2 => each!(half in ..2 => {
                let rows = (4 * word..SIZE.min(4 * word + 4)).rev();
                let mut bytes = vdupq_n_s32(0);
                for y in rows {
                    bytes = vsliq_n_s32::<8>(weights::<SIZE>(job, outputs.channel, [y, x])[half], bytes);
                }
                bytes
            })));
            let zero_point = vreinterpretq_s32_s8(vdupq_n_s8((job.codec.zero_point - shift) as i8));
            outputs.offsets = each!(half in ..2 => {
                let mut excess = vdupq_n_s32(0);
                unrolled!(x in ..SIZE => unrolled!(word in ..Self::WORDS => {
                    excess = dot(excess, zero_point, weights[x][word][half]);
                }));
                vsubq_s32(outputs.offsets[half], excess)
            });
            Self { inputs, outputs, weights, flip: vdupq_n_u8(shift as u8), zero_point }
        }
    }

    /// The words of a column from row `top` on, of which `count` rows matter.
    #[inline(always)]
    unsafe fn words(&self, offset: isize, top: usize, count: usize) -> Sums {
        // SAFETY: the caller vouches for the column.
        unsafe {
            let [upper, lower] = each!(pair in ..2 => {
                let [a, b] = each!(y in ..2 => self.inputs.load(top + (2 * pair + y).min(count - 1), offset));
                let bytes = vzip1q_u8(vcombine_u8(a, vdup_n_u8(0)), vcombine_u8(b, vdup_n_u8(0)));
                vreinterpretq_u16_u8(veorq_u8(bytes, self.flip))
            });
            [
                vreinterpretq_s32_u16(vzip1q_u16(upper, lower)),
                vreinterpretq_s32_u16(vzip2q_u16(upper, lower)),
            ]
        }
    }
}

impl<const SIZE: usize, const STRIDE: usize, const ROWS: usize> Filter<SIZE, STRIDE>
    for Dots<SIZE, ROWS>
{
    type Sums = [Sums; ROWS];

    inlined! {
        fn start(&self) -> Self::Sums {
            [self.outputs.offsets; ROWS]
        }

        unsafe fn add_column<const OPEN: usize>(&self, offset: Option<isize>, phase: usize, windows: &mut [Self::Sums; OPEN]) {
            // SAFETY: the caller's contract.
            unrolled!(word in ..Self::WORDS => unsafe {
                let input = match offset {
                    Some(offset) => self.words(offset, 4 * word, (SIZE + ROWS - 1 - 4 * word).min(4)),
                    None => [self.zero_point; 2],
                };
                for (age, window) in windows.iter_mut().enumerate() {
                    let Some(weights) = self.weights.get(age * STRIDE + phase) else { continue };
                    *window = each!(row in *window => each!(half in ..2 => {
                        // The lower window is one byte further down.
                        let weights = weights[word][half];
                        dot(window[row][half], input[half], if row == 0 { weights } else { vshlq_n_s32::<8>(weights) })
                    }));
                }
            });
        }

        unsafe fn store(&self, sums: Self::Sums, count: usize, dst: RowStarts<u8>) {
            // SAFETY: the caller's contract.
            unsafe { self.outputs.store(sums, count, dst) }
        }
    }
}
