//! Small depthwise filters from bytes to bytes, with nothing stored in between.
//!
//! The portable kernel widens each input to `f32`, which holds these few products exactly.

use acl_core::internal::ensure;
use acl_core::{Result, TensorInfo, TensorView, TensorViewMut};

#[cfg(target_arch = "aarch64")]
use super::bytes_neon;
use super::packing::{locate, packed_len};
use super::slide::{BAND_ROWS, Band, Filter, InputRows, Plane, add_to_windows, form, slide};
use crate::block::{Block, RowStarts};
use crate::conv::ConvShape;
use crate::cpu::CpuInfo;
use crate::encoding::Encoding;
#[cfg(target_arch = "aarch64")]
use crate::lowp::Rounding;
use crate::lowp::{Codec, Integers, Lanes, OutputStage, Requantization};
use crate::registry::{Family, Kernel, variant};
use crate::vector::{Span, Vector, for_each_span_in};

/// What each sum starts from. Within 2^22 of it, the bits of an `f32` count in ones.
const START: f32 = (3 << 22) as f32;

/// A band of up to [`BAND_ROWS`] rows.
pub struct BytesJob<'a> {
    /// The size of the square kernel, and its stride.
    pub(super) form: [usize; 2],
    pub(super) band: Band,
    pub(super) channels: usize,
    pub(super) weights: ByteWeights<'a>,
    pub(super) codec: Integers<1>,
    pub(super) stage: Requantization<'a>,
    /// The same, if it has that form.
    #[cfg(target_arch = "aarch64")]
    pub(super) rounding: Option<Rounding>,
}

pub(super) type BytesFn = unsafe fn(&BytesJob<'_>);

pub(crate) static DEPTHWISE_BYTES: Family<BytesFn> = Family::new(
    "depthwise_i8",
    &[
        variant!(Scalar, 1.0, every_channel(job: &BytesJob<'_>)),
        #[cfg(target_arch = "x86_64")]
        variant!(Avx2, 1.0 / 8.0, every_channel(job: &BytesJob<'_>)),
        #[cfg(target_arch = "x86_64")]
        variant!(Avx512, 1.0 / 16.0, every_channel(job: &BytesJob<'_>)),
        #[cfg(target_arch = "aarch64")]
        bytes_neon::WIDENING,
        #[cfg(target_arch = "aarch64")]
        bytes_neon::DOT,
        #[cfg(target_arch = "wasm32")]
        variant!(Simd128, 1.0 / 4.0, every_channel(job: &BytesJob<'_>)),
    ],
);

/// The weights of a [`ByteDepthwise`], less their zero points.
#[derive(Clone, Copy, Debug)]
pub struct ByteWeights<'a> {
    /// Whole numbers up to 255 in magnitude, as `f32`, and packed as those are.
    pub packed: &'a [f32],
    /// Whether all are within the range of `i8`.
    pub are_signed_bytes: bool,
}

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
    kernel: Kernel<BytesFn>,
    shape: ConvShape,
    form: [usize; 2],
}

impl ByteDepthwise {
    /// The best variant, for 3x3 or 5x5 filters of single channels with a stride of one or two.
    pub fn new(cpu: &CpuInfo, shape: ConvShape) -> Option<Self> {
        Some(Self { kernel: DEPTHWISE_BYTES.select(cpu), shape, form: form(&shape)? })
    }

    /// The variant's name.
    pub fn name(&self) -> &'static str {
        self.kernel.name()
    }

    /// Whether [`run`](Self::run) takes a source whose last axis is the channels, and this stage
    /// for such rows of the result.
    pub fn accepts(src: &TensorView<'_>, stage: &OutputStage<'_>, dst: &Block<'_>) -> bool {
        Encoding::of(src.info()).is_bytes()
            && src.info().strides().last() == Some(&1)
            && stage.is_requantization(dst)
    }

    /// Writes `dst`, which is `[height, width, channels]`.
    pub fn run(
        &self,
        weights: ByteWeights<'_>,
        ByteImage { pixels: src, origin }: &ByteImage<'_>,
        stage: &OutputStage<'_>,
        mut dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let channels = self.shape.groups;
        let is_image = |view: &TensorView<'_>| view.shape().get(2..) == Some(&[channels]);
        ensure!(
            is_image(src)
                && is_image(&dst.view())
                && weights.packed.len() >= packed_len(&self.shape),
            "{} and {} are not images for {:?}",
            src.info(),
            dst.info(),
            self.shape
        );
        (0..2).try_for_each(|i| self.shape.check_windows(1 + i, origin[i], dst.shape()[i]))?;
        if dst.info().is_empty() {
            return Ok(());
        }
        let plane = |first: *const u8, info: &TensorInfo| Plane {
            first: first.cast_mut(),
            strides: [0, 1].map(|axis| info.strides()[axis]),
            size: [0, 1].map(|axis| info.shape()[axis]),
        };
        let whole = Band {
            src: plane(src.as_ptr(), src.info()),
            origin: *origin,
            dst: plane(dst.as_mut_ptr(), dst.info()),
        };
        let line = Block::at(&dst.view(), &[0]);
        let fused = Requantization::new(stage, &line).filter(|_| Self::accepts(src, stage, &line));
        let fused = fused.expect("the caller has asked whether they are accepted");
        let job = BytesJob {
            form: self.form,
            band: whole,
            channels,
            weights,
            codec: Integers::new(Encoding::of(src.info())),
            stage: fused,
            #[cfg(target_arch = "aarch64")]
            rounding: stage.is_plain().then(|| fused.rounding()),
        };
        for band in whole.pieces(self.form[1], [BAND_ROWS, usize::MAX]) {
            // SAFETY: a `Kernel` has its features, the planes are the two views, and `dst` is
            // borrowed exclusively.
            unsafe { self.kernel.function()(&BytesJob { band, ..job }) };
        }
        Ok(())
    }
}

/// # Safety
/// The job describes memory that may be read and written.
#[inline(always)]
unsafe fn every_channel<V: Vector>(v: V, job: &BytesJob<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe { in_floats(v, job, 0) }
}

/// Computes the channels from `first` on, which is a multiple of the lanes.
///
/// # Safety
/// The job describes memory that may be read and written.
#[inline(always)]
pub(super) unsafe fn in_floats<V: Vector>(v: V, job: &BytesJob<'_>, first: usize) {
    for_each_span_in(
        v,
        first..job.channels,
        #[inline(always)]
        // SAFETY: the span is within the channels.
        |span| unsafe {
            match job.form {
                [3, 1] => filter_span::<V, 3, 1, 3>(v, job, span),
                [3, _] => filter_span::<V, 3, 2, 2>(v, job, span),
                [_, 1] => filter_span::<V, 5, 1, 5>(v, job, span),
                _ => filter_span::<V, 5, 2, 3>(v, job, span),
            }
        },
    );
}

#[inline(always)]
unsafe fn filter_span<V: Vector, const SIZE: usize, const STRIDE: usize, const OPEN: usize>(
    v: V,
    job: &BytesJob<'_>,
    span: Span<V>,
) {
    let weight = |tap| locate::<SIZE>(job.weights.packed.as_ptr(), span.start(), tap);
    // SAFETY: the span is within the channels, and packed weights come in whole blocks.
    unsafe {
        let filter = WidenedFilter {
            v,
            span,
            rows: job.band.rows::<SIZE, STRIDE>(),
            codec: job.codec,
            weights: each!(y in ..SIZE => each!(x in ..SIZE => v.load(weight([y, x])))),
            stage: job.stage.of_span(v, span, START.to_bits() as i32),
        };
        slide::<_, SIZE, STRIDE, OPEN>(&filter, &job.band)
    }
}

struct WidenedFilter<V: Vector, const SIZE: usize> {
    v: V,
    span: Span<V>,
    rows: InputRows,
    codec: Integers<1>,
    weights: [[V::F32; SIZE]; SIZE],
    stage: Lanes<V>,
}

impl<V: Vector, const SIZE: usize, const STRIDE: usize> Filter<SIZE, STRIDE>
    for WidenedFilter<V, SIZE>
{
    type Sums = [V::F32; BAND_ROWS];
    const IS_UNROLLED: bool = false;

    inlined! {
        fn start(&self) -> Self::Sums {
            [self.v.splat(START); BAND_ROWS]
        }

        unsafe fn add_column<const OPEN: usize>(&self, offset: Option<isize>, phase: usize, windows: &mut [Self::Sums; OPEN]) {
            let (&Self { v, span, rows, codec, .. }, Some(offset)) = (self, offset) else { return };
            unrolled!(y in ..(BAND_ROWS - 1) * STRIDE + SIZE => if rows.present >> y & 1 != 0 {
                // SAFETY: the pixel is present.
                let input = unsafe { codec.load(v, span, rows.starts.at(y).wrapping_offset(offset)) };
                add_to_windows::<_, SIZE, STRIDE, OPEN, BAND_ROWS>(
                    windows,
                    [y, phase],
                    #[inline(always)]
                    |sum, [y, x]| v.mul_add(input, self.weights[y][x], sum),
                );
            });
        }

        unsafe fn store(&self, sums: Self::Sums, count: usize, dst: RowStarts<u8>) {
            // SAFETY: the caller's contract.
            unsafe { self.stage.store(each!(row in sums => self.v.as_int(sums[row])), count, dst) }
        }
    }
}
