//! The kernel of pooling: windows of one shape, with vectors across the channels.

use std::ops::Range;

use super::{PoolKernel, PoolKind};
use crate::chunks::{chunks, even_chunk};
use crate::math::{self, MAX_CHAIN};
use crate::registry::{Family, half_family, portable_family};
use crate::vector::{self, Vector, for_each_span};

/// Neighbouring output pixels whose windows have the same shape.
#[derive(Clone, Copy)]
pub struct PixelJob {
    pub(super) kind: PoolKind,
    /// The first tap that is not padding.
    pub(super) src: *const f32,
    pub(super) taps: [usize; 3],
    pub(super) strides: [isize; 3],
    pub(super) divisor: f32,
    /// Whether a sum is stored as it is, for more to be added.
    pub(super) is_partial: bool,
    pub(super) dst: *mut f32,
    pub(super) channels: usize,
    pub(super) pixels: usize,
    /// From one pixel to the next, in `src` and in `dst`.
    pub(super) steps: [isize; 2],
}

pub(crate) static POOL: Family<unsafe fn(&PixelJob)> =
    portable_family!("pool_f32", pixel(job: &PixelJob));

pub(crate) static MAX_POOL_HALF: Family<unsafe fn(&PixelJob)> =
    half_family!("max_pool_half", largest_halves(job: &PixelJob));

/// [`pixel`] for the maximum, where each channel of the job is a pair of f16.
#[inline(always)]
unsafe fn largest_halves<V: vector::Halves>(v: V, job: &PixelJob) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        fold(
            v,
            job,
            f32::NEG_INFINITY,
            #[inline(always)]
            |max, x| v.max(max, x),
            #[inline(always)]
            |max| max,
        )
    }
}

/// # Safety
/// The job's channels may be read at each tap, and written at `dst`.
#[inline(always)]
unsafe fn pixel<V: Vector>(v: V, job: &PixelJob) {
    let (divisor, is_partial) = (v.splat(job.divisor), job.is_partial);
    macro_rules! fold {
        ($start:expr, |$sum:ident, $x:ident| $step:expr, $finish:expr) => {
            // SAFETY: the caller's promise is passed on.
            unsafe {
                fold(
                    v,
                    job,
                    $start,
                    #[inline(always)]
                    |$sum, $x| $step,
                    #[inline(always)]
                    |$sum| if is_partial { $sum } else { $finish },
                )
            }
        };
    }
    match job.kind {
        PoolKind::Max => fold!(f32::NEG_INFINITY, |max, x| v.max(max, x), max),
        PoolKind::Average => fold!(0.0, |sum, x| v.add(sum, x), v.div(sum, divisor)),
        PoolKind::L2 => fold!(0.0, |sum, x| v.mul_add(x, x, sum), v.sqrt(v.div(sum, divisor))),
        PoolKind::Norm { p: 1 } => fold!(0.0, |sum, x| v.add(sum, v.abs(x)), sum),
        PoolKind::Norm { p: 2 } => fold!(0.0, |sum, x| v.mul_add(x, x, sum), v.sqrt(sum)),
        PoolKind::Norm { p } => fold!(
            0.0,
            |sum, x| v.add(sum, power(v, v.abs(x), p)),
            math::pow(v, sum, v.splat(1.0 / p as f32))
        ),
    }
}

/// By repeated squaring.
#[inline(always)]
fn power<V: Vector>(v: V, x: V::F32, exponent: u32) -> V::F32 {
    let mut power = x;
    for bit in (0..exponent.max(1).ilog2()).rev() {
        power = v.mul(power, power);
        if exponent >> bit & 1 == 1 {
            power = v.mul(power, x);
        }
    }
    power
}

#[inline(always)]
unsafe fn fold<V: vector::Floats>(
    v: V,
    job: &PixelJob,
    start: f32,
    step: impl Fn(V::Lanes, V::Lanes) -> V::Lanes,
    finish: impl Fn(V::Lanes) -> V::Lanes,
) {
    // Several vectors at once hide the latency of `step`, and share the loops over the taps.
    const GROUP: usize = 4;
    let PixelJob { mut src, taps, strides, mut dst, channels, pixels, steps, .. } = *job;
    macro_rules! each_tap {
        ($tap:ident => $body:expr) => {
            for z in 0..taps[0] as isize {
                for y in 0..taps[1] as isize {
                    for x in 0..taps[2] as isize {
                        let $tap =
                            src.wrapping_offset(z * strides[0] + y * strides[1] + x * strides[2]);
                        $body;
                    }
                }
            }
        };
    }
    let grouped = channels - channels % (GROUP * V::WORDS);
    for _ in 0..pixels {
        for first in (0..grouped).step_by(GROUP * V::WORDS) {
            let mut sums = [v.splat(start); GROUP];
            // SAFETY: the group is within the channels.
            unsafe {
                each_tap!(tap => unrolled!(i in ..GROUP => sums[i] = step(sums[i], v.load(tap.add(first + i * V::WORDS)))));
                unrolled!(i in ..GROUP => v.store(dst.add(first + i * V::WORDS), finish(sums[i])));
            }
        }
        for_each_span(
            v,
            channels - grouped,
            #[inline(always)]
            // SAFETY: the span is within the remaining channels.
            |span| unsafe {
                let mut sum = v.splat(start);
                each_tap!(tap => sum = step(sum, span.load(tap.add(grouped))));
                span.store(dst.add(grouped), finish(sum));
            },
        );
        (src, dst) = (src.wrapping_offset(steps[0]), dst.wrapping_offset(steps[1]));
    }
}

impl PoolKernel {
    /// # Safety
    /// The job's channels may be read at each tap, and written at `dst`.
    #[inline]
    pub(super) unsafe fn run_pixels(self, mut job: PixelJob) {
        // Pixels with no gaps between them are as many channels of one.
        if job.steps == [job.channels as isize; 2] {
            (job.channels, job.pixels) = (job.channels * job.pixels, 1);
        }
        // SAFETY: a `Kernel` has its features, and the caller vouches for the job.
        unsafe {
            match job.kind != PoolKind::Max && job.taps.iter().product::<usize>() > MAX_CHAIN {
                true => self.run_in_pieces(&job),
                false => self.0.function()(&job),
            }
        }
    }

    /// Sums large windows a box of taps at a time, and adds up the boxes in `f64`.
    ///
    /// # Safety
    /// As for the kernel.
    #[inline(never)]
    unsafe fn run_in_pieces(self, job: &PixelJob) {
        const BLOCK: usize = 256;
        let width = even_chunk(job.taps[2], MAX_CHAIN);
        let height = even_chunk(job.taps[1], MAX_CHAIN / width);
        let piece = [even_chunk(job.taps[0], MAX_CHAIN / (width * height)), height, width];
        let cuts = |axis: usize| chunks(0..job.taps[axis], piece[axis]);
        for pixel in 0..job.pixels as isize {
            for channels in chunks(0..job.channels, BLOCK) {
                let src =
                    job.src.wrapping_offset(pixel * job.steps[0]).wrapping_add(channels.start);
                let (mut totals, mut sums) = ([0.0; BLOCK], [0.0; BLOCK]);
                let totals = &mut totals[..channels.len()];
                for (z, y) in cuts(0).flat_map(|z| cuts(1).map(move |y| (z.clone(), y))) {
                    for x in cuts(2) {
                        let taps = [&z, &y, &x];
                        let corner = (0..3).map(|i| taps[i].start as isize * job.strides[i]).sum();
                        let piece = PixelJob {
                            src: src.wrapping_offset(corner),
                            taps: taps.map(Range::len),
                            is_partial: true,
                            dst: sums.as_mut_ptr(),
                            channels: channels.len(),
                            pixels: 1,
                            ..*job
                        };
                        // SAFETY: these are some of the job's taps and channels.
                        unsafe { self.0.function()(&piece) };
                        totals
                            .iter_mut()
                            .zip(&sums)
                            .for_each(|(total, &sum)| *total += f64::from(sum));
                    }
                }
                for (channel, &total) in channels.zip(&*totals) {
                    let result = job.kind.finish(total, job.divisor.into());
                    // SAFETY: the pixel and the channel are the job's.
                    unsafe { *job.dst.offset(pixel * job.steps[1]).add(channel) = result as f32 };
                }
            }
        }
    }
}
