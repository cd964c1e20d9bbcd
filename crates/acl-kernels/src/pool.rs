//! Pooling with vectors across the channels.

use std::ops::{Deref, Range};

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorView, TensorViewMut};

use crate::chunks::{chunks, even_chunk};
use crate::cpu::CpuInfo;
use crate::image::{CHANNELS, Image, ImageMut};
use crate::math;
use crate::math::MAX_CHAIN;
use crate::registry::{Family, Kernel, half_family, portable_family};
use crate::taps::{self, taps_within};
use crate::vector::{self, Vector, for_each_span};

/// What is made of the elements in a window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum PoolKind {
    /// The largest, or NaN if any is. Padding is ignored.
    #[default]
    Max,
    /// The mean.
    Average,
    /// The square root of the mean of the squares.
    L2,
    /// The `p`th root of the sum of the `p`th powers of the magnitudes: ONNX's LpPool.
    Norm {
        /// The order, at least one.
        p: u32,
    },
}

impl PoolKind {
    /// The result for a window whose terms add up to `total`.
    fn finish(self, total: f64, divisor: f64) -> f64 {
        match self {
            Self::Max | Self::Norm { p: 1 } => total,
            Self::Average => total / divisor,
            Self::L2 => (total / divisor).sqrt(),
            Self::Norm { p } => total.powf(1.0 / f64::from(p)),
        }
    }
}

/// How windows move along one axis.
#[derive(Clone, Debug)]
pub struct PoolAxisParams {
    /// The taps in a window.
    pub taps: usize,
    /// The distance between windows.
    pub stride: usize,
    /// The distance between taps.
    pub dilation: usize,
    /// Where the first window starts.
    pub origin: isize,
    /// The positions that count towards the divisor of a mean.
    pub counted: Range<isize>,
}

/// [`PoolAxisParams`] with no zero in their windows, and whose positions do not overflow.
///
/// They can be read through it, but not changed:
///
/// ```compile_fail,E0594
/// fn shift(axis: &mut acl_kernels::internal::PoolAxis) {
///     axis.origin = isize::MIN;
/// }
/// ```
#[derive(Clone, Debug)]
pub struct PoolAxis(PoolAxisParams);

impl Deref for PoolAxis {
    type Target = PoolAxisParams;

    #[inline(always)]
    fn deref(&self) -> &PoolAxisParams {
        &self.0
    }
}

impl PoolAxis {
    /// Checks the windows.
    pub fn new(params: PoolAxisParams) -> Result<Self> {
        let positions = [params.origin, params.counted.start, params.counted.end];
        ensure!(
            taps::is_sliding(params.stride, params.taps, params.dilation)
                && positions.iter().all(|&position| taps::is_addressable(position, 0)),
            "{params:?} has a zero or reaches too far"
        );
        Ok(Self(params))
    }

    /// Whether the positions in the first `outputs` windows can be computed with.
    fn reaches(&self, outputs: usize) -> bool {
        taps::is_addressable(
            self.origin,
            taps::span(outputs, self.stride, self.taps, self.dilation),
        )
    }

    /// The first position of window `output` that is in `range`, and how many of them are.
    #[inline]
    pub fn within(&self, output: usize, range: Range<isize>) -> (isize, usize) {
        let start = self.origin + (output * self.stride) as isize;
        let taps = taps_within(start, self.dilation, self.taps, range);
        (start + (taps.start * self.dilation) as isize, taps.len())
    }
}

/// Neighbouring output pixels whose windows have the same shape.
#[derive(Clone, Copy)]
pub struct PixelJob {
    kind: PoolKind,
    /// The first tap that is not padding.
    src: *const f32,
    taps: [usize; 3],
    strides: [isize; 3],
    divisor: f32,
    /// Whether a sum is stored as it is, for more to be added.
    is_partial: bool,
    dst: *mut f32,
    channels: usize,
    pixels: usize,
    /// From one pixel to the next, in `src` and in `dst`.
    steps: [isize; 2],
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

/// What one window covers along one axis.
struct Reach {
    /// The position of its first tap within the image, and the number of those.
    start: isize,
    taps: usize,
    /// The taps that a mean divides by.
    counted: f32,
}

/// Pools `f32` images, or takes the maxima of f16.
#[derive(Clone, Copy, Debug)]
pub struct PoolKernel(Kernel<unsafe fn(&PixelJob)>, DataType);

impl PoolKernel {
    /// The best variant for `cpu`.
    pub fn select(cpu: &CpuInfo) -> Self {
        Self(POOL.select(cpu), DataType::F32)
    }

    /// The same for maxima of f16, whose channels must make [pairs](crate::image::has_paired_channels).
    pub fn select_half(cpu: &CpuInfo) -> Self {
        Self(MAX_POOL_HALF.select(cpu), DataType::F16)
    }

    /// The variant's name.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// Computes `dst`, which starts at output `first` of the whole. Both views are
    /// `[batch, depth, height, width, channels]` with the same batch and adjacent channels.
    pub fn run(
        self,
        kind: PoolKind,
        axes: &[PoolAxis; 3],
        src: &TensorView<'_>,
        first: [usize; 3],
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let element = self.1;
        ensure!(element == DataType::F32 || kind == PoolKind::Max, "{kind:?} needs f32");
        let (src, mut dst) = (Image::of("src", src, element)?, ImageMut::of("dst", dst, element)?);
        let [batches, depth, height, width, channels] = dst.dims;
        ensure!(
            (src.dims[0], src.dims[CHANNELS]) == (batches, channels)
                && src.strides[CHANNELS] == 1
                && (0..3).all(|i| axes[i].reaches(first[i].saturating_add(dst.dims[1 + i]))),
            "{:?} cannot be pooled to {:?} from {first:?} on",
            *src,
            *dst
        );
        let strides = [0, 1, 2].map(|i| src.strides[1 + i].wrapping_mul(axes[i].dilation as isize));
        let window = |axis: usize, output: usize| {
            let (start, taps) =
                axes[axis].within(first[axis] + output, 0..src.dims[1 + axis] as isize);
            let (_, counted) = axes[axis].within(first[axis] + output, axes[axis].counted.clone());
            Reach { start, taps, counted: counted as f32 }
        };
        for line in 0..batches * depth * height {
            let (batch, z, y) = (line / height / depth, line / height % depth, line % height);
            let (front, top) = (window(0, z), window(1, y));
            let mut x = 0;
            while x < width {
                let (left, PoolAxisParams { taps, stride, dilation, .. }) =
                    (window(2, x), &*axes[2]);
                // Whole windows go on until they reach the right edge.
                let room = || src.dims[3] - 1 - (left.start as usize + (taps - 1) * dilation);
                let pixels =
                    if left.taps == *taps { (room() / stride + 1).min(width - x) } else { 1 };
                let job = PixelJob {
                    kind,
                    src: src.pixel(batch, [front.start, top.start, left.start]),
                    taps: [front.taps, top.taps, left.taps],
                    strides,
                    divisor: (front.counted * top.counted * left.counted).max(1.0),
                    is_partial: false,
                    dst: dst.pixel(batch, [z, y, x].map(|i| i as isize)),
                    channels,
                    pixels,
                    steps: [src.strides[3].wrapping_mul(*stride as isize), dst.strides[3]],
                };
                x += pixels;
                // SAFETY: the taps were cut to `src`, and the pixel is one of `dst`.
                unsafe {
                    match kind != PoolKind::Max && job.taps.iter().product::<usize>() > MAX_CHAIN {
                        true => self.run_in_pieces(&job),
                        false => self.0.function()(&job),
                    }
                }
            }
        }
        Ok(())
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
