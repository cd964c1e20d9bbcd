//! Depthwise filters of any shape, a line of the output at a time.
//!
//! A tile is some neighbouring outputs of one vector of channels. Each input is loaded once for
//! all the windows in the tile that contain it. In groups of several channels, the lanes of
//! that input are shuffled once for each channel of the group.

use super::packing::CHANNEL_BLOCK;
use crate::block::RowStarts;
use crate::chunks::even_chunk;
use crate::conv::part::CheckedPart;
use crate::conv::shape::ConvShape;
use crate::gemm::bounds;
use crate::image::{CHANNELS, Image};
use crate::taps::{present, taps_within};
use crate::vector::{Floats, Span, Vector, for_each_span, opaque};

/// The outputs in a tile: as many chains of multiply-adds as two pipes of latency four need.
const TILE: usize = 8;

/// Neighbouring lines of the output.
#[derive(Clone, Copy)]
pub struct LinesJob<'a> {
    pub(super) shape: &'a ConvShape,
    pub(super) part: &'a CheckedPart<'a>,
    /// The first line's first output.
    pub(super) dst: *mut f32,
    /// The packed weights from the part's first channel on.
    pub(super) weights: *const f32,
    /// The batch, depth and row of the first line.
    pub(super) at: [usize; 3],
    pub(super) lines: usize,
}

/// Computes a job whose groups have one channel.
///
/// # Safety
/// The job's part and weights were checked for its shape, and its lines are the part's.
#[inline(always)]
pub(super) unsafe fn of_single_channels<V: Floats>(v: V, job: &LinesJob<'_>) {
    let shape = job.shape;
    // SAFETY: the caller's promise is passed on. `SPAN` is `(TILE - 1) * STRIDE + TAPS`.
    unsafe {
        match (shape.kernel[2], shape.strides[2], shape.dilations[2]) {
            (3, 1, 1) => tiles::<V, Single, 3, 1, 10>(v, job),
            (3, 2, 1) => tiles::<V, Single, 3, 2, 17>(v, job),
            (5, 1, 1) => tiles::<V, Single, 5, 1, 12>(v, job),
            (5, 2, 1) => tiles::<V, Single, 5, 2, 19>(v, job),
            (7, 1, 1) => tiles::<V, Single, 7, 1, 14>(v, job),
            _ => tiles::<V, Single, 1, 1, TILE>(v, job),
        }
    }
}

/// Computes a job whose groups have several channels.
///
/// # Safety
/// As for [`of_single_channels`].
#[inline(always)]
pub(super) unsafe fn of_groups<V: Vector>(v: V, job: &LinesJob<'_>) {
    let shape = job.shape;
    // SAFETY: as above.
    unsafe {
        match (shape.kernel[2], shape.strides[2], shape.dilations[2]) {
            (3, 1, 1) => tiles::<V, Shuffled, 3, 1, 10>(v, job),
            (3, 2, 1) => tiles::<V, Shuffled, 3, 2, 17>(v, job),
            _ => tiles::<V, Shuffled, 1, 1, TILE>(v, job),
        }
    }
}

/// How the lanes of an output find the lanes of the input.
trait Grouping<V: Floats> {
    const HAS_GROUPS: bool;

    /// For each lane of an output, the lane that it reads.
    type Sources: Copy;

    /// Those for channel `input` of each group.
    fn sources(v: V, group: usize, input: usize) -> Self::Sources;
    fn spread(v: V, x: V::Lanes, sources: Self::Sources) -> V::Lanes;
}

struct Single;
struct Shuffled;

impl<V: Floats> Grouping<V> for Single {
    const HAS_GROUPS: bool = false;
    type Sources = ();

    inlined! {
        fn sources(_: V, _: usize, _: usize) {}
        fn spread(_: V, x: V::Lanes, (): ()) -> V::Lanes { x }
    }
}

impl<V: Vector> Grouping<V> for Shuffled {
    const HAS_GROUPS: bool = true;
    type Sources = V::I32;

    inlined! {
        fn sources(v: V, group: usize, input: usize) -> V::I32 {
            let firsts = v.and(v.to_int(v.lane_numbers()), v.splat_int(-(group as i32)));
            v.add_int(firsts, v.splat_int((input % V::LANES) as i32))
        }
        fn spread(v: V, x: V::F32, sources: V::I32) -> V::F32 { v.shuffle(x, sources) }
    }
}

/// What the tiles of one line share. Pointers are to the part's first channel.
#[derive(Clone, Copy)]
struct Line {
    /// Column zero of the first row of the input that is not padding, and that row's weights.
    src: *const f32,
    weights: *const f32,
    /// The planes and the rows of the kernel that are not padding.
    counts: [usize; 2],
    /// From one of those to the next, and from one column to the next, in the input.
    steps: [isize; 3],
    /// The taps in a plane of the kernel, in a row, and in all.
    taps: [usize; 3],
    group: usize,
    /// The distance between the columns of a tile, in columns and for each tap.
    spacing: usize,
    dilation: usize,
    src_width: usize,
    /// Null for none.
    bias: *const f32,
    /// The line's pixels. Those of the addend are null for none.
    addend: RowStarts,
    dst: RowStarts,
    clamp: (f32, f32),
}

impl Line {
    #[inline(always)]
    fn new(job: &LinesJob<'_>, line: usize, spacing: usize) -> Self {
        let &LinesJob { shape, part, dst, weights, at: [batch, z, top], .. } = job;
        let (y, dst) = (top + line, dst.wrapping_offset(line as isize * part.dst.strides[2]));
        let (mut at, mut inside) = ([0; 3], [0..0, 0..0]);
        for (axis, output) in [z, y].into_iter().enumerate() {
            let (start, dilation) = (
                part.origin[axis] + (output * shape.strides[axis]) as isize,
                shape.dilations[axis],
            );
            inside[axis] = taps_within(
                start,
                dilation,
                shape.kernel[axis],
                0..part.src.dims[1 + axis] as isize,
            );
            at[axis] = start + (inside[axis].start * dilation) as isize;
        }
        let taps = [shape.kernel[1] * shape.kernel[2], shape.kernel[2], shape.taps()];
        let skipped = (inside[0].start * taps[0] + inside[1].start * taps[1]) * CHANNEL_BLOCK;
        let row = |image: &Image<'_>| {
            RowStarts::new(image.pixel(batch, [z as isize, y as isize, 0]), image.strides[3])
        };
        let step =
            |axis: usize| part.src.strides[1 + axis].wrapping_mul(shape.dilations[axis] as isize);
        Self {
            src: part.src.pixel(batch, at).wrapping_add(part.first_channel),
            weights: weights.wrapping_add(skipped),
            counts: [inside[0].len(), inside[1].len()],
            steps: [step(0), step(1), part.src.strides[3]],
            taps,
            group: shape.group_inputs,
            spacing,
            dilation: shape.dilations[2],
            src_width: part.src.dims[3],
            bias: part.first_bias(),
            addend: part.addend.as_ref().map_or(RowStarts::NULL, row),
            dst: RowStarts { first: dst, stride: part.dst.strides[3] },
            clamp: bounds(part.activation),
        }
    }
}

/// Some neighbouring outputs of a line.
#[derive(Clone, Copy)]
struct Tile {
    first: usize,
    outputs: usize,
    /// The first column of the input.
    column: isize,
    /// A bit for each of the columns of the first taps that is not padding.
    present: u32,
}

/// With `TAPS` of one, any kernel is taken one tap at a time, whatever its stride and dilation.
#[inline(always)]
unsafe fn tiles<
    V: Floats,
    G: Grouping<V>,
    const TAPS: usize,
    const STRIDE: usize,
    const SPAN: usize,
>(
    v: V,
    job: &LinesJob<'_>,
) {
    let (stride, width) = (job.shape.strides[2], job.part.dst.dims[3]);
    let (tile_width, spacing) = (even_chunk(width, TILE), if TAPS > 1 { 1 } else { stride });
    for line in 0..job.lines {
        let line = Line::new(job, line, spacing);
        let mut first = 0;
        while first < width {
            let (outputs, column) =
                (tile_width.min(width - first), job.part.origin[2] + (first * stride) as isize);
            let present = present(column, spacing, (outputs - 1) * STRIDE + TAPS, line.src_width);
            let tile = Tile { first, outputs, column, present };
            for_each_span(
                v,
                job.part.dst.dims[CHANNELS],
                #[inline(always)]
                // SAFETY: the tile is one of the line's, and the span is within the part's channels.
                |span| unsafe { accumulate::<V, G, TAPS, STRIDE, SPAN>(v, &line, tile, span) },
            );
            first += outputs;
        }
    }
}

#[inline(always)]
unsafe fn accumulate<
    V: Floats,
    G: Grouping<V>,
    const TAPS: usize,
    const STRIDE: usize,
    const SPAN: usize,
>(
    v: V,
    line: &Line,
    tile: Tile,
    span: Span<V>,
) {
    let (group, channel) = (if G::HAS_GROUPS { line.group } else { 1 }, span.start());
    let (within, pitch) =
        (channel % CHANNEL_BLOCK, line.steps[2].wrapping_mul(line.spacing as isize));
    // SAFETY: only pixels that are present are read. Packed weights come in whole blocks, and a
    // group wider than a vector lies wholly within the source's channels.
    unsafe {
        let mut sums = [if line.bias.is_null() { v.zero() } else { span.load(line.bias) }; TILE];
        for input in 0..group {
            let weights = line.weights.wrapping_add(
                ((channel - within) * group + input * CHANNEL_BLOCK) * line.taps[2] + within,
            );
            let sources = G::sources(v, group, input);
            let shift = (input - input % V::WORDS) as isize - (channel & (group - 1)) as isize;
            for x in 0..if TAPS > 1 { 1 } else { line.taps[1] } {
                let column = tile.column + (x * line.dilation) as isize;
                let present = if x == 0 {
                    tile.present
                } else {
                    present(column, line.spacing, tile.outputs, line.src_width)
                };
                let corner = line.src.wrapping_offset(column.wrapping_mul(line.steps[2]) + shift);
                for z in 0..line.counts[0] {
                    let mut row = corner.wrapping_offset(z as isize * line.steps[0]);
                    let mut weights = weights.wrapping_add((z * line.taps[0] + x) * CHANNEL_BLOCK);
                    for _ in 0..line.counts[1] {
                        let (mut factors, mut src) = ([v.zero(); TAPS], row);
                        let (present, pitch) = (opaque(present as isize), opaque(pitch));
                        unrolled!(tap in ..TAPS => factors[tap] = v.load(weights.add(tap * CHANNEL_BLOCK)));
                        unrolled!(column in ..SPAN => {
                            if present >> column & 1 != 0 {
                                let x = G::spread(v, span.load(src), sources);
                                for (tap, &factor) in factors.iter().enumerate() {
                                    let start = column.wrapping_sub(tap);
                                    if start.is_multiple_of(STRIDE) && start / STRIDE < TILE {
                                        sums[start / STRIDE] = v.mul_add(x, factor, sums[start / STRIDE]);
                                    }
                                }
                            }
                            src = src.wrapping_offset(pitch);
                        });
                        row = row.wrapping_offset(line.steps[1]);
                        weights = weights.wrapping_add(line.taps[1] * CHANNEL_BLOCK);
                    }
                }
            }
        }
        let RowStarts { first: addend, stride: addend_stride } = line.addend;
        if !addend.is_null() {
            let addend_stride = opaque(addend_stride);
            unrolled!(output in ..TILE => if output < tile.outputs {
                sums[output] = v.add(sums[output], span.load(addend.offset((tile.first + output) as isize * addend_stride)));
            });
        }
        let (low, high) = (v.splat(line.clamp.0), v.splat(line.clamp.1));
        let (outputs, stride) = (opaque(tile.outputs as isize) as usize, opaque(line.dst.stride));
        let mut dst = line.dst.first.offset(tile.first as isize * stride);
        unrolled!(output in ..TILE => if output < outputs {
            span.store(dst, v.clamp(sums[output], low, high));
            dst = dst.wrapping_offset(stride);
        });
    }
}
