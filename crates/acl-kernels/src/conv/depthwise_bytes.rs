//! Small depthwise filters from bytes to bytes, with nothing stored in between.
//!
//! One vector of channels slides along two rows of the output with its weights in registers. Each
//! input is widened to `f32` once, which holds these few products exactly, and is added to every
//! unfinished window that contains it.

use acl_core::internal::ensure;
use acl_core::{Result, TensorView, TensorViewMut};

use super::ConvShape;
use super::depthwise::{CHANNEL_BLOCK, packed_len};
use crate::block::{Block, BlockMut, RowStarts};
use crate::cpu::CpuInfo;
use crate::encoding::Encoding;
use crate::lowp::{Codec, Integers, OutputStage, Requantization};
use crate::registry::{Family, Kernel, portable_family};
use crate::taps::present;
use crate::vector::{Span, Vector, for_each_span};

/// The rows of the output in a band. They share all but a stride of their rows of the input.
const ROWS: usize = 2;

/// What each sum starts from. Within 2^22 of it, the bits of an `f32` count in ones.
const START: f32 = (3 << 22) as f32;

/// Up to [`ROWS`] rows of the output. Strides are in bytes.
pub struct Band<'a> {
    /// The size of the square kernel, and its stride.
    form: [usize; 2],
    weights: *const f32,
    codec: Integers<1>,
    /// Where the first window's first tap is, or would be if it were not padding.
    src: *const u8,
    /// Between rows of the input, and between pixels.
    src_strides: [isize; 2],
    /// A bit for each row of the windows that is not padding.
    rows_present: u32,
    first_column: isize,
    src_width: usize,
    /// It writes the first row.
    stage: Requantization<'a>,
    dst_row_stride: isize,
    /// Rows, pixels in a row, and channels.
    size: [usize; 3],
}

type BandFn = unsafe fn(&Band<'_>);

pub(crate) static DEPTHWISE_BYTES: Family<BandFn> =
    portable_family!("depthwise_i8", band(job: &Band<'_>));

/// What a [`ByteDepthwise`] reads.
#[derive(Clone, Debug)]
pub struct ByteImage<'a> {
    /// `[height, width, channels]`. Whatever lies outside is the zero point.
    pub pixels: TensorView<'a>,
    /// Where the first window starts.
    pub origin: [isize; 2],
}

/// Filters one image on the calling thread.
#[derive(Clone, Copy, Debug)]
pub struct ByteDepthwise {
    kernel: Kernel<BandFn>,
    shape: ConvShape,
}

impl ByteDepthwise {
    /// The best variant, for 3x3 or 5x5 filters of single channels with a stride of one or two.
    pub fn new(cpu: &CpuInfo, shape: ConvShape) -> Option<Self> {
        let (size, stride) = (shape.kernel[2], shape.strides[2]);
        let suits = matches!((size, stride), (3 | 5, 1 | 2))
            && (shape.kernel, shape.strides[1]) == ([1, size, size], stride)
            && shape.dilations[1..] == [1, 1]
            && (shape.group_inputs, shape.group_outputs) == (1, 1);
        suits.then(|| Self { kernel: DEPTHWISE_BYTES.select(cpu), shape })
    }

    /// Whether [`run`](Self::run) takes a source whose last axis is the channels, and this stage
    /// for such rows of the result.
    pub fn accepts(src: &TensorView<'_>, stage: &OutputStage<'_>, dst: &Block<'_>) -> bool {
        Encoding::of(src.info()).is_bytes()
            && src.info().strides().last() == Some(&1)
            && stage.is_requantization(dst)
    }

    /// Writes `dst`, which is `[height, width, channels]`. `weights` are whole numbers up to 255
    /// in magnitude, as `f32`, and packed as those are.
    pub fn run(
        &self,
        weights: &[f32],
        ByteImage { pixels: src, origin }: &ByteImage<'_>,
        stage: &OutputStage<'_>,
        mut dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let channels = self.shape.groups;
        let is_image = |view: &TensorView<'_>| view.shape().get(2..) == Some(&[channels]);
        ensure!(
            is_image(src) && is_image(&dst.view()) && weights.len() >= packed_len(&self.shape),
            "{} and {} are not images for {:?}",
            src.info(),
            dst.info(),
            self.shape
        );
        (0..2).try_for_each(|i| self.shape.check_windows(1 + i, origin[i], dst.shape()[i]))?;
        let form @ [size, stride] = [self.shape.kernel[2], self.shape.strides[2]];
        let (src_strides, height) = ([0, 1].map(|axis| src.info().strides()[axis]), dst.shape()[0]);
        let (dst_row_stride, width) = (dst.info().strides()[0], dst.shape()[1]);
        for (y, line) in BlockMut::all(&mut dst).enumerate().step_by(ROWS) {
            let line = line.as_block();
            let stage =
                Requantization::new(stage, &line).filter(|_| Self::accepts(src, stage, &line));
            let stage = stage.expect("the caller has asked whether they are accepted");
            let (top, rows) = (origin[0] + (y * stride) as isize, ROWS.min(height - y));
            let corner = top.wrapping_mul(src_strides[0]);
            let corner = corner.wrapping_add(origin[1].wrapping_mul(src_strides[1]));
            let job = Band {
                form,
                weights: weights.as_ptr(),
                codec: Integers::new(Encoding::of(src.info())),
                src: src.as_ptr().wrapping_offset(corner),
                src_strides,
                rows_present: present(top, 1, (rows - 1) * stride + size, src.shape()[0]),
                first_column: origin[1],
                src_width: src.shape()[1],
                stage,
                dst_row_stride,
                size: [rows, width, channels],
            };
            // SAFETY: a `Kernel` has its features, the band is within `dst`, which is borrowed
            // exclusively, and the pixels that count as present are those of `src`.
            unsafe { self.kernel.function()(&job) };
        }
        Ok(())
    }
}

/// # Safety
/// The band describes memory that may be read and written, and its form is one of these.
#[inline(always)]
unsafe fn band<V: Vector>(v: V, job: &Band<'_>) {
    for_each_span(
        v,
        job.size[2],
        #[inline(always)]
        // SAFETY: the span is within the channels. `OPEN` is `SIZE` over `STRIDE`, rounded up.
        |span| unsafe {
            match job.form {
                [3, 1] => slide::<V, 3, 1, 3>(v, job, span),
                [3, _] => slide::<V, 3, 2, 2>(v, job, span),
                [_, 1] => slide::<V, 5, 1, 5>(v, job, span),
                _ => slide::<V, 5, 2, 3>(v, job, span),
            }
        },
    );
}

/// Each step takes `STRIDE` more columns of the input. They begin one of the `OPEN` windows of
/// each row, and finish another.
#[inline(always)]
unsafe fn slide<V: Vector, const SIZE: usize, const STRIDE: usize, const OPEN: usize>(
    v: V,
    job: &Band<'_>,
    span: Span<V>,
) {
    let &Band { codec, src_strides: [down, across], size: [rows, width, _], .. } = job;
    let (mut src, mut column) = (job.src, job.first_column);
    let (mut dst, pixel_stride) = (job.stage.dst.first, job.stage.dst.stride);
    let row_stride = job.dst_row_stride;
    let (rows_present, src_width) = (job.rows_present, job.src_width);
    let within = span.start() % CHANNEL_BLOCK;
    // SAFETY: packed weights come in whole blocks, and only pixels that are present are read.
    unsafe {
        let packed = job.weights.add((span.start() - within) * SIZE * SIZE + within);
        let mut weights = [[v.zero(); SIZE]; SIZE];
        for (tap, weight) in weights.as_flattened_mut().iter_mut().enumerate() {
            *weight = v.load(packed.add(tap * CHANNEL_BLOCK));
        }
        let stage = job.stage.of_span(v, span, START.to_bits() as i32);

        // The youngest window comes first.
        let mut sums = [[v.splat(START); ROWS]; OPEN];
        for step in 0..width + OPEN - 1 {
            unrolled!(phase in ..STRIDE => {
                if (column as usize) < src_width {
                    unrolled!(y in ..(ROWS - 1) * STRIDE + SIZE => if rows_present >> y & 1 != 0 {
                        let value = codec.load(v, span, src.wrapping_offset(y as isize * down));
                        for (age, sums) in sums.iter_mut().enumerate() {
                            for (row, sum) in sums.iter_mut().enumerate() {
                                let (y, x) = (y.wrapping_sub(row * STRIDE), age * STRIDE + phase);
                                if y < SIZE && x < SIZE {
                                    *sum = v.mul_add(value, weights[y][x], *sum);
                                }
                            }
                        }
                    });
                }
                (src, column) = (src.wrapping_offset(across), column + 1);
            });
            if step >= OPEN - 1 {
                let [upper, lower] = sums[OPEN - 1];
                let to = RowStarts { first: dst, stride: row_stride };
                stage.store([v.as_int(upper), v.as_int(lower)], rows, to);
                dst = dst.wrapping_offset(pixel_stride);
            }
            for age in (1..OPEN).rev() {
                sums[age] = sums[age - 1];
            }
            sums[0] = [v.splat(START); ROWS];
        }
    }
}
