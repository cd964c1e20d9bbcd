//! Convolution with vectors across the channels, for groups too narrow for a matrix product.
//!
//! A tile is some neighbouring outputs of one vector of channels. Each input is loaded once for
//! all the windows in the tile that contain it. In groups of several channels, the lanes of
//! that input are shuffled once for each channel of the group.

use super::part::RawPart;
use super::{ConvKernel, ConvShape};
use crate::cpu::CpuInfo;
use crate::gemm::{blocks, bounds, even_block};
use crate::image::{CHANNELS, Image, present};
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{MAX_LANES, Span, Vector, for_each_span};

/// Weights are packed as `[channel / CHANNEL_BLOCK][input in group][tap][channel % CHANNEL_BLOCK]`.
pub(super) const CHANNEL_BLOCK: usize = MAX_LANES;

/// The outputs in a tile: as many chains of multiply-adds as two pipes of latency four need.
const TILE: usize = 8;

/// One line of the output.
pub struct LineJob<'a> {
    shape: &'a ConvShape,
    part: &'a RawPart,
    /// The packed weights from the part's first channel on.
    weights: *const f32,
    /// Batch, depth and height.
    line: [usize; 3],
}

type LineFn = unsafe fn(&LineJob<'_>);

pub(crate) static DEPTHWISE: Family<LineFn> =
    portable_family!("depthwise_f32", line(job: &LineJob<'_>));

#[derive(Clone, Copy, Debug)]
pub(super) struct Depthwise(pub(super) Kernel<LineFn>);

impl Depthwise {
    pub(super) fn new(cpu: &CpuInfo) -> Self {
        Self(DEPTHWISE.select(cpu))
    }

    pub(super) fn name(self) -> &'static str {
        self.0.name()
    }

    /// # Safety
    /// `part` is still borrowed, starts at a block of channels, and `packed` is the kernel's.
    pub(super) unsafe fn run(self, kernel: &ConvKernel, packed: &[f32], part: &RawPart) {
        let shape = &kernel.shape;
        let weights = packed[part.first_channel * shape.taps() * shape.group_inputs..].as_ptr();
        let [batches, depth, height, width, channels] = part.dst.dims;
        for (batch, z) in (0..batches).flat_map(|batch| (0..depth).map(move |z| (batch, z))) {
            for y in 0..height {
                let first = part.dst.pixel(batch, [z as isize, y as isize, 0]);
                // SAFETY: a `Kernel` has its features, and the line is one of the part's.
                unsafe {
                    self.0.function()(&LineJob { shape, part, weights, line: [batch, z, y] });
                    kernel.gemm.activate(
                        part.activation,
                        first,
                        [width, channels],
                        part.dst.strides[3],
                    );
                }
            }
        }
    }
}

pub(super) fn packed_len(shape: &ConvShape) -> usize {
    shape
        .outputs()
        .next_multiple_of(CHANNEL_BLOCK)
        .saturating_mul(shape.taps() * shape.group_inputs)
}

/// # Safety
/// `weights` has the convolution's shape and may be read.
pub(super) unsafe fn pack(shape: &ConvShape, weights: &Image, packed: &mut [f32]) {
    let (taps, inputs) = (shape.taps(), shape.group_inputs);
    for (index, lanes) in packed.chunks_exact_mut(CHANNEL_BLOCK).enumerate() {
        let (block, input, tap) = (index / (taps * inputs), index / taps % inputs, index % taps);
        let tap = shape.tap(tap).map(|i| i as isize);
        for (channel, lane) in (block * CHANNEL_BLOCK..).zip(lanes) {
            let weight = weights
                .pixel(channel, tap)
                .wrapping_offset(input as isize * weights.strides[CHANNELS]);
            // SAFETY: the weight exists if the channel does.
            *lane = if channel < shape.outputs() { unsafe { *weight } } else { 0.0 };
        }
    }
}

/// # Safety
/// As for [`Depthwise::run`].
#[inline(always)]
unsafe fn line<V: Vector>(v: V, job: &LineJob<'_>) {
    let shape = job.shape;
    let grouped = shape.group_inputs > 1;
    // SAFETY: the caller's promise is passed on. `SPAN` is `(TILE - 1) * STRIDE + TAPS`.
    unsafe {
        match (grouped, shape.kernel[2], shape.strides[2], shape.dilations[2]) {
            (false, 3, 1, 1) => tiles::<V, 3, 1, 10, false>(v, job),
            (false, 3, 2, 1) => tiles::<V, 3, 2, 17, false>(v, job),
            (false, 5, 1, 1) => tiles::<V, 5, 1, 12, false>(v, job),
            (false, 5, 2, 1) => tiles::<V, 5, 2, 19, false>(v, job),
            (false, 7, 1, 1) => tiles::<V, 7, 1, 14, false>(v, job),
            (false, ..) => tiles::<V, 1, 1, TILE, false>(v, job),
            (true, 3, 1, 1) => tiles::<V, 3, 1, 10, true>(v, job),
            (true, ..) => tiles::<V, 1, 1, TILE, true>(v, job),
        }
    }
}

/// Up to `TAPS` neighbouring taps, and the inputs that a tile multiplies them with.
#[derive(Clone, Copy)]
struct Run {
    src: *const f32,
    /// The position of the first tap in a block of packed weights.
    weights: usize,
    /// A bit for each of the tile's inputs that is not padding.
    present: u32,
}

/// The runs that are listed at once. A larger kernel adds to its outputs in several passes.
const MAX_RUNS: usize = 32;

/// The rest of what a tile needs.
struct Tile<'a> {
    runs: &'a [Run],
    /// The distance between the inputs of a run.
    pitch: isize,
    dst: *mut f32,
    addend: Option<(*const f32, isize)>,
    outputs: usize,
    is_first: bool,
}

/// With `TAPS` of one, any kernel is taken one tap at a time, whatever its stride and dilation.
#[inline(always)]
unsafe fn tiles<
    V: Vector,
    const TAPS: usize,
    const STRIDE: usize,
    const SPAN: usize,
    const GROUPED: bool,
>(
    v: V,
    job: &LineJob<'_>,
) {
    let &LineJob { shape, part, line: [batch, z, y], .. } = job;
    let [.., width, channels] = part.dst.dims;
    let spacing = shape.strides[2] / STRIDE;
    let pitch = part.src.strides[3].wrapping_mul(spacing as isize);
    let start = |axis: usize, output: usize, tap: usize| {
        part.origin[axis] + (output * shape.strides[axis] + tap * shape.dilations[axis]) as isize
    };
    let mut runs = [Run { src: std::ptr::null(), weights: 0, present: 0 }; MAX_RUNS];
    for xs in blocks(0..width, even_block(width, TILE)) {
        let here = [z as isize, y as isize, xs.start as isize];
        let inputs = (xs.len() - 1) * STRIDE + TAPS;
        let (mut tap, mut index, mut is_first) = ([0; 3], 0, true);
        while tap[0] < shape.kernel[0] {
            let mut count = 0;
            while tap[0] < shape.kernel[0] && count < MAX_RUNS {
                let at = [start(0, z, tap[0]), start(1, y, tap[1]), start(2, xs.start, tap[2])];
                if part.src.contains(0, at[0]) && part.src.contains(1, at[1]) {
                    let src = part.src.pixel(batch, at).wrapping_add(part.first_channel);
                    let present = present(at[2], spacing, inputs, part.src.dims[3]);
                    runs[count] = Run { src, weights: index * CHANNEL_BLOCK, present };
                    count += 1;
                }
                (tap[2], index) = (tap[2] + TAPS, index + TAPS);
                for axis in [2, 1] {
                    if tap[axis] == shape.kernel[axis] {
                        (tap[axis], tap[axis - 1]) = (0, tap[axis - 1] + 1);
                    }
                }
            }
            let is_last = tap[0] == shape.kernel[0];
            let addend = part.addend.as_ref().filter(|_| is_last);
            let tile = Tile {
                runs: &runs[..count],
                pitch,
                dst: part.dst.pixel(batch, here),
                addend: addend
                    .map(|addend| (addend.pixel(batch, here).cast_const(), addend.strides[3])),
                outputs: xs.len(),
                is_first,
            };
            let clamp =
                if is_last { bounds(part.activation) } else { bounds(crate::Activation::Identity) };
            for_each_span(
                v,
                channels,
                #[inline(always)]
                // SAFETY: the tile's pixels exist where `present` says so, and the span is within
                // the part's channels.
                |span| unsafe {
                    accumulate::<V, TAPS, STRIDE, SPAN, GROUPED>(v, job, &tile, clamp, span)
                },
            );
            is_first = false;
        }
    }
}

#[inline(always)]
unsafe fn accumulate<
    V: Vector,
    const TAPS: usize,
    const STRIDE: usize,
    const SPAN: usize,
    const GROUPED: bool,
>(
    v: V,
    job: &LineJob<'_>,
    tile: &Tile<'_>,
    (low, high): (f32, f32),
    span: Span<V>,
) {
    let (shape, part) = (job.shape, job.part);
    let (group, channel) = (if GROUPED { shape.group_inputs } else { 1 }, span.start());
    let (taps, within) = (shape.taps(), channel % CHANNEL_BLOCK);
    let dst = |output: usize| tile.dst.wrapping_offset(output as isize * part.dst.strides[3]);
    // SAFETY: the caller vouches for the pixels. Packed weights come in whole blocks, and a group
    // wider than a vector lies wholly within the source's channels.
    unsafe {
        let bias = if part.bias.is_null() { v.zero() } else { span.load(part.bias) };
        let mut sums = [bias; TILE];
        if !tile.is_first {
            unrolled!(output in ..TILE => if output < tile.outputs {
                sums[output] = span.load(dst(output));
            });
        }
        for input in 0..group {
            let weights = job
                .weights
                .add(((channel - within) * group + input * CHANNEL_BLOCK) * taps + within);
            let lanes = v.and(v.to_int(v.lane_numbers()), v.splat_int(-(group as i32)));
            let lanes = v.add_int(lanes, v.splat_int((input % V::LANES) as i32));
            let shift = (input - input % V::LANES) as isize - (channel & (group - 1)) as isize;
            for run in tile.runs {
                let mut factors = [v.zero(); TAPS];
                unrolled!(tap in ..TAPS => factors[tap] = v.load(weights.add(run.weights + tap * CHANNEL_BLOCK)));
                let mut src = run.src.wrapping_offset(shift);
                unrolled!(column in ..SPAN => {
                    if run.present >> column & 1 != 0 {
                        let x = if GROUPED { v.shuffle(span.load(src), lanes) } else { span.load(src) };
                        for (tap, &factor) in factors.iter().enumerate() {
                            let start = column.wrapping_sub(tap);
                            if start.is_multiple_of(STRIDE) && start / STRIDE < TILE {
                                sums[start / STRIDE] = v.mul_add(x, factor, sums[start / STRIDE]);
                            }
                        }
                    }
                    src = src.wrapping_offset(tile.pitch);
                });
            }
        }
        unrolled!(output in ..TILE => if output < tile.outputs {
            let mut sum = sums[output];
            if let Some((addend, stride)) = tile.addend {
                sum = v.add(sum, span.load(addend.offset(output as isize * stride)));
            }
            span.store(dst(output), v.clamp(sum, v.splat(low), v.splat(high)));
        });
    }
}
