//! One line of the output, as jobs whose windows have one shape.

use std::mem::MaybeUninit;
use std::ops::Range;

use super::pixels::PixelJob;
use super::{PoolAxis, PoolKernel, PoolKind};
use crate::chunks::chunks;
use crate::image::Geometry;
use crate::math::MAX_CHAIN;
use crate::vector::MAX_LANES;

/// The words that lie on the stack between two passes, and the most channels among them.
const BUFFER: usize = 8192;
const CHANNEL_BLOCK: usize = 64;

#[repr(align(64))]
struct Buffer<const LEN: usize>([MaybeUninit<f32>; LEN]);

/// Whether windows are large enough to pool their columns first, which neighbours then share. It
/// depends on nothing that threads cut.
pub(super) fn is_separable(
    kind: PoolKind,
    [depth, height, width]: &[PoolAxis; 3],
    src: &Geometry,
) -> bool {
    /// What a second pass costs, in taps.
    const PASS: usize = 4;
    let column = depth.taps.saturating_mul(height.taps);
    // Columns of few channels fill vectors, where windows that are far apart do not.
    let is_narrow = src.strides[3].unsigned_abs() < MAX_LANES;
    let row = if is_narrow { width.taps } else { width.taps / width.stride };
    matches!(kind, PoolKind::Max | PoolKind::Average)
        && (width.origin < 0 || width.span(2) <= src.dims[3])
        && column <= MAX_CHAIN
        && width.span(1) <= BUFFER / CHANNEL_BLOCK
        && 2 * column * row > 3 * (column + row + PASS)
}

pub(super) struct Line<'a> {
    pub(super) axis: &'a PoolAxis,
    pub(super) src_width: usize,
    pub(super) outputs: Range<usize>,
    /// The job of a window that has only column zero of the input, for the first of the outputs.
    /// Its steps are those of one column.
    pub(super) first_column: PixelJob,
}

impl Line<'_> {
    /// # Safety
    /// The taps of every column that a window has may be read, and the outputs written.
    pub(super) unsafe fn run(&self, kernel: PoolKernel) {
        let (axis, column) = (self.axis, self.first_column);
        let mut x = self.outputs.start;
        while x < self.outputs.end {
            let left = axis.reach(x, self.src_width);
            // Whole windows go on until they reach the right edge.
            let room = || self.src_width - left.start as usize - axis.span(1);
            let pixels = if left.taps == axis.taps { room() / axis.stride + 1 } else { 1 };
            let job = PixelJob {
                src: column.src.wrapping_offset(left.start.wrapping_mul(column.steps[0])),
                taps: [column.taps[0], column.taps[1], left.taps],
                divisor: (column.divisor * left.counted).max(1.0),
                dst: column
                    .dst
                    .wrapping_offset((x - self.outputs.start) as isize * column.steps[1]),
                pixels: pixels.min(self.outputs.end - x),
                steps: [column.steps[0].wrapping_mul(axis.stride as isize), column.steps[1]],
                ..column
            };
            let has_dense_src = column.steps[0] == job.channels as isize;
            let is_narrow = axis.stride > 1 && job.steps[0] < MAX_LANES as isize;
            // SAFETY: the windows were cut to the image, and the pixels are among the outputs.
            unsafe {
                match has_dense_src && is_narrow && job.pixels > 2 {
                    true => run_every_position(kernel, job, axis.stride),
                    false => kernel.run_pixels(job),
                }
            }
            x += job.pixels;
        }
    }

    /// Pools the columns of some outputs' windows into a buffer, and then along that.
    ///
    /// # Safety
    /// As for [`run`](Self::run), and the windows [are separable](is_separable).
    pub(super) unsafe fn run_in_two_passes(&self, kernel: PoolKernel) {
        let (axis, column) = (self.axis, self.first_column);
        let mut buffer = Buffer([MaybeUninit::uninit(); BUFFER]);
        let pooled = buffer.0.as_mut_ptr().cast::<f32>();
        for channels in chunks(0..column.channels, CHANNEL_BLOCK) {
            let pitch = channels.len() as isize;
            let fitting = (BUFFER / channels.len() - axis.span(1)) / axis.stride + 1;
            for outputs in chunks(self.outputs.clone(), fitting) {
                let start = axis.origin + (outputs.start * axis.stride) as isize;
                let [first, end] = [start, start + axis.span(outputs.len()) as isize]
                    .map(|at| at.clamp(0, self.src_width as isize));
                let columns = PixelJob {
                    src: column
                        .src
                        .wrapping_offset(first * column.steps[0])
                        .wrapping_add(channels.start),
                    is_partial: true,
                    dst: pooled,
                    channels: channels.len(),
                    pixels: (end - first) as usize,
                    steps: [column.steps[0], pitch],
                    ..column
                };
                let done = (outputs.start - self.outputs.start) as isize * column.steps[1];
                let first_column = PixelJob {
                    src: pooled.wrapping_offset(-first * pitch),
                    taps: [1; 3],
                    strides: [0, 0, pitch * axis.dilation as isize],
                    dst: column.dst.wrapping_offset(done).wrapping_add(channels.start),
                    channels: channels.len(),
                    steps: [pitch, column.steps[1]],
                    ..column
                };
                // SAFETY: the buffer holds every column of the image that these windows have.
                unsafe {
                    kernel.run_pixels(columns);
                    Line { outputs, first_column, ..*self }.run(kernel);
                }
            }
        }
    }
}

/// For so few channels that one vector spans a stride. It computes the windows between the job's
/// too, with vectors along the width, and leaves them out.
///
/// # Safety
/// As for the kernel, and the source has no gaps between its pixels.
unsafe fn run_every_position(kernel: PoolKernel, job: PixelJob, stride: usize) {
    const LEN: usize = 1024;
    let (mut buffer, channels) = (Buffer([MaybeUninit::uninit(); LEN]), job.channels);
    let all = buffer.0.as_mut_ptr().cast::<f32>();
    for pixels in chunks(0..job.pixels, LEN / (stride * channels)) {
        let positions = PixelJob {
            src: job.src.wrapping_offset(pixels.start as isize * job.steps[0]),
            dst: all,
            pixels: (pixels.len() - 1) * stride + 1,
            steps: [channels as isize; 2],
            ..job
        };
        // SAFETY: the positions lie between the job's, and fit the buffer. A word may be two f16.
        unsafe {
            kernel.run_pixels(positions);
            for channel in 0..channels {
                let dst = job.dst.offset(pixels.start as isize * job.steps[1]).add(channel);
                for pixel in 0..pixels.len() {
                    let result = *all.add(pixel * stride * channels + channel);
                    dst.offset(pixel as isize * job.steps[1]).write_unaligned(result);
                }
            }
        }
    }
}
