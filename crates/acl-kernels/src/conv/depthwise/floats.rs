//! Depthwise convolution of `f32` and of half precision.

use super::packing::locate;
use super::slide::{BAND_ROWS, Band, Filter, InputRows, Plane, add_to_windows, form, slide};
use super::tiles::{self, LinesJob};
use crate::block::RowStarts;
use crate::chunks::chunks;
use crate::conv::indirect::Indirect;
use crate::conv::part::CheckedPart;
use crate::cpu::CpuInfo;
use crate::gemm::bounds;
use crate::image::{CHANNELS, Geometry};
use crate::registry::{Family, Kernel, half_family, portable_family};
use crate::vector::{Floats, Span, Vector, for_each_span};

/// A vector is a quarter of a cache line. The lines of this many input columns stay in L1 until the
/// other three vectors have slid over them.
const STRIP: usize = 64;

type LinesFn = unsafe fn(&LinesJob<'_>);

pub(crate) static DEPTHWISE: Family<LinesFn> =
    portable_family!("depthwise_f32", any_groups(job: &LinesJob<'_>));

pub(crate) static DEPTHWISE_HALF: Family<LinesFn> =
    half_family!("depthwise_half", single_channels(job: &LinesJob<'_>));

#[derive(Clone, Copy, Debug)]
pub(in crate::conv) struct Depthwise {
    /// The shape in words, and the kernels of activations.
    words: Indirect,
    lines: Kernel<LinesFn>,
}

impl Depthwise {
    /// In half precision, groups have one channel.
    pub(in crate::conv) fn new(cpu: &CpuInfo, words: Indirect) -> Self {
        let family = if words.gemm.micro.is_half { &DEPTHWISE_HALF } else { &DEPTHWISE };
        Self { words, lines: family.select(cpu) }
    }

    pub(in crate::conv) fn name(&self) -> &'static str {
        self.lines.name()
    }

    /// # Safety
    /// `part` and `packed` were checked for the shape, and the part starts at a block of channels.
    pub(in crate::conv) unsafe fn run(&self, packed: &[f32], mut part: CheckedPart<'_>) {
        let Indirect { shape, gemm } = &self.words;
        let weights = packed[part.first_channel * shape.taps() * shape.group_inputs..].as_ptr();
        let ([batches, depth, height, width, channels], strides) =
            (part.dst.dims, part.dst.strides);
        for [batch, z] in (0..batches).flat_map(|batch| (0..depth).map(move |z| [batch, z])) {
            for ys in chunks(0..height, BAND_ROWS) {
                let dst = part.dst.pixel(batch, [z as isize, ys.start as isize, 0]);
                let (at, lines) = ([batch, z, ys.start], ys.len());
                // SAFETY: a `Kernel` has its features, and the lines are the part's.
                unsafe {
                    self.lines.function()(&LinesJob {
                        shape,
                        part: &part,
                        dst,
                        weights,
                        at,
                        lines,
                    });
                    for line in 0..lines as isize {
                        let pixels =
                            RowStarts { first: dst.offset(line * strides[2]), stride: strides[3] };
                        gemm.activate(part.activation, pixels, [width, channels]);
                    }
                }
            }
        }
    }
}

/// # Safety
/// As for [`Depthwise::run`].
#[inline(always)]
unsafe fn any_groups<V: Vector>(v: V, job: &LinesJob<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        if job.shape.group_inputs > 1 { tiles::of_groups(v, job) } else { single_channels(v, job) }
    }
}

/// # Safety
/// As for [`Depthwise::run`].
#[inline(always)]
unsafe fn single_channels<V: Floats>(v: V, job: &LinesJob<'_>) {
    let slides = V::WORDS > 1 && job.part.addend.is_none();
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match form(job.shape).filter(|_| slides) {
            Some([3, 1]) => bands::<V, 3, 1, 3, BAND_ROWS>(v, job),
            Some([3, _]) => bands::<V, 3, 2, 2, BAND_ROWS>(v, job),
            Some([_, 1]) => bands::<V, 5, 1, 5, 1>(v, job),
            Some(_) => bands::<V, 5, 2, 3, 1>(v, job),
            None => tiles::of_single_channels(v, job),
        }
    }
}

#[inline(always)]
unsafe fn bands<
    V: Floats,
    const SIZE: usize,
    const STRIDE: usize,
    const OPEN: usize,
    const ROWS: usize,
>(
    v: V,
    &LinesJob { shape, part, dst, weights, at: [batch, z, y], lines }: &LinesJob<'_>,
) {
    let plane = |first: *const f32, image: &Geometry, rows: usize| Plane {
        first: first.cast_mut().cast(),
        strides: [2, 3].map(|axis| image.strides[axis].wrapping_mul(size_of::<f32>() as isize)),
        size: [rows, image.dims[3]],
    };
    let z = part.origin[0] + (z * shape.strides[0]) as isize;
    let src = part.src.pixel(batch, [z, 0, 0]).wrapping_add(part.first_channel);
    let whole = Band {
        src: plane(src, &part.src, if part.src.contains(0, z) { part.src.dims[2] } else { 0 }),
        origin: [part.origin[1] + (y * STRIDE) as isize, part.origin[2]],
        dst: plane(dst, &part.dst, lines),
    };
    let (bias, (low, high)) = (part.first_bias(), bounds(part.activation));
    let clamp = [v.splat(low), v.splat(high)];
    for band in whole.pieces(STRIDE, [ROWS, STRIP / STRIDE]) {
        let rows = band.rows::<SIZE, STRIDE>();
        let is_whole = rows.present.count_ones() as usize == (ROWS - 1) * STRIDE + SIZE;
        for_each_span(
            v,
            part.dst.dims[CHANNELS],
            #[inline(always)]
            // SAFETY: the span is within the part's channels, and weights come in whole blocks.
            |span| unsafe {
                let weight = |tap| locate::<SIZE>(weights, span.start(), tap);
                let weights = each!(y in ..SIZE => each!(x in ..SIZE => v.load(weight([y, x]))));
                let bias = if bias.is_null() { v.zero() } else { span.load(bias) };
                let filter = FloatFilter::<V, SIZE, ROWS> { v, span, rows, weights, bias, clamp };
                if is_whole && span.len() == V::WORDS {
                    // These constants leave a copy of the loop with no branch for a row.
                    let rows = InputRows { present: u32::MAX, ..rows };
                    let dst = Plane { size: [ROWS, band.dst.size[1]], ..band.dst };
                    slide::<_, SIZE, STRIDE, OPEN>(
                        &FloatFilter::<V, SIZE, ROWS> { rows, ..filter },
                        &Band { dst, ..band },
                    )
                } else {
                    slide::<_, SIZE, STRIDE, OPEN>(&filter, &band)
                }
            },
        );
    }
}

/// It leaves out the padding, as the tiles do.
struct FloatFilter<V: Floats, const SIZE: usize, const ROWS: usize> {
    v: V,
    span: Span<V>,
    rows: InputRows,
    weights: [[V::Lanes; SIZE]; SIZE],
    bias: V::Lanes,
    clamp: [V::Lanes; 2],
}

impl<V: Floats, const SIZE: usize, const STRIDE: usize, const ROWS: usize> Filter<SIZE, STRIDE>
    for FloatFilter<V, SIZE, ROWS>
{
    type Sums = [V::Lanes; ROWS];

    inlined! {
        fn start(&self) -> Self::Sums {
            [self.bias; ROWS]
        }

        unsafe fn add_column<const OPEN: usize>(&self, offset: Option<isize>, phase: usize, windows: &mut [Self::Sums; OPEN]) {
            let Some(offset) = offset else { return };
            unrolled!(y in ..(ROWS - 1) * STRIDE + SIZE => if self.rows.present >> y & 1 != 0 {
                // SAFETY: the pixel is present.
                let input = unsafe { self.span.load(self.rows.starts.at(y).wrapping_offset(offset).cast()) };
                add_to_windows::<_, SIZE, STRIDE, OPEN, ROWS>(
                    windows,
                    [y, phase],
                    #[inline(always)]
                    |sum, [y, x]| self.v.mul_add(input, self.weights[y][x], sum),
                );
            });
        }

        unsafe fn store(&self, sums: Self::Sums, count: usize, dst: RowStarts<u8>) {
            let [low, high] = self.clamp;
            unrolled!(row in ..ROWS => if row == 0 || row < count {
                // SAFETY: the caller's contract.
                unsafe { self.span.store(dst.at(row).cast(), self.v.clamp(sums[row], low, high)) }
            });
        }
    }
}
