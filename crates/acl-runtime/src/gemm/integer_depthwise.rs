//! Depthwise convolution of 8-bit integers.
//!
//! The usual layers have a kernel that goes straight from bytes to bytes. For the rest, a band of
//! the source is widened in cache to `f32`, which holds the few products exactly. It is filtered
//! there, and handed to the output stage.

use acl_kernels::ConvMethod;
use acl_kernels::internal::{
    Block, BlockMut, ByteDepthwise, ByteImage, ByteWeights, ConvKernel, ConvPart, ConvShape,
    Encoding, OutputKernel, OutputStage, Word,
};
use bytemuck::{cast_slice, cast_slice_mut};

use super::driver::{Cut, Work};
use super::method::{Job, Method, Needs, Operands, PackJob, Packing};
use super::output_stage::{has_uneven_rows, output_stage, terms_len};
use super::recode::reach;
use crate::engine::cast;
use crate::numeric::convert;
use crate::operator::prelude::*;

/// More products of 255 and 255 could pass 2^24, where `f32` starts to round.
const MAX_DEPTH: usize = 258;

#[derive(Debug)]
pub(super) struct IntegerDepthwise {
    /// Its weights are those given less their zero points, which both kernels read.
    floats: ConvKernel,
    bytes: Option<ByteDepthwise>,
    output: OutputKernel,
    /// The elements of cache that one thread's band may fill.
    budget: usize,
}

/// The size of the bands of one run.
struct BandSize {
    rows: usize,
    /// The elements of its widened source, and of its sums.
    src_len: usize,
    sums_len: usize,
}

/// What the parts of one run share.
struct Whole<'a> {
    operands: &'a Operands<TensorView<'a>>,
    packed: &'a [f32],
    stage: OutputStage<'a>,
    /// Those of the result.
    dims: Shape,
}

impl IntegerDepthwise {
    pub(super) fn suits(shape: &ConvShape) -> bool {
        shape.groups > 1
            && shape.allows(ConvMethod::Depthwise)
            && shape.taps() * shape.group_inputs <= MAX_DEPTH
    }

    pub(super) fn new(ctx: &Context, shape: ConvShape) -> Result<Self> {
        Ok(Self {
            floats: ConvKernel::new(ctx.cpu(), shape, ConvMethod::Depthwise)?,
            bytes: ByteDepthwise::new(ctx.cpu(), shape),
            output: OutputKernel::select(ctx.cpu()),
            budget: ctx.cpu().caches().l2 / 3 / size_of::<f32>(),
        })
    }

    /// The tallest band of `dst` within the budget.
    fn band(&self, dst: &[usize]) -> BandSize {
        let shape = self.floats.shape();
        let of_rows = |rows: usize| {
            let spans = [shape.span(0, 1), shape.span(1, rows), shape.span(2, dst[3])];
            let lens =
                [spans.into_iter().fold(dst[4], usize::saturating_mul), rows * dst[3] * dst[4]];
            let [src_len, sums_len] = lens.map(|len| len.min(usize::MAX / 4).next_multiple_of(16));
            BandSize { rows, src_len, sums_len }
        };
        let fits = |band: &BandSize| band.src_len + band.sums_len <= self.budget;
        (2..=dst[2]).map(of_rows).take_while(fits).last().unwrap_or_else(|| of_rows(1))
    }

    /// Computes the part of the result that lies at `cell`, a band at a time.
    fn run_widened(
        &self,
        Whole { operands, packed, stage, dims }: &Whole<'_>,
        cell: &Window,
        mut part: TensorViewMut<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let [depth, height, width, channels] = [1, 2, 3, 4].map(|axis| dims[axis]);
        let steps = Some((1.0, Encoding::of(operands.src.info()).scale_and_zero_point().1));
        let (band, mut lines) = (self.band(dims), BlockMut::all(&mut part));
        let (wide, sums) = scratch.split_at_mut(band.src_len);
        for first in Window::new(&cell[..3])?.with_step(2, band.rows)?.indices() {
            let [batch, z, top] = [first[0], first[1], first[2]];
            let ys = top..cell[2].end().min(top + band.rows);
            let (src, before) =
                reach(self.floats.shape(), operands, [z..z + 1, ys.clone(), 0..width])?;
            let src = src.narrow(0, batch..batch + 1)?;
            let mut wide =
                TensorViewMut::new(&mut wide[..src.info().element_count()], src.shape())?;
            for (from, mut to) in Block::all(&src).zip(BlockMut::all(&mut wide)) {
                convert(from.with_affine(steps), &mut to);
            }

            let size = [1, 1, ys.len(), width, channels];
            let mut sums = TensorViewMut::new(&mut sums[..size.iter().product()], size)?;
            let plain = ConvPart {
                src: wide.view(),
                dst: sums.view_mut(),
                origin: before.map(|padding| -(padding as isize)),
                first_channel: 0,
                bias: None,
                addend: None,
                activation: Activation::Identity,
            };
            self.floats.run(packed, plain, &mut [])?;

            for ((y, mut sums), mut line) in ys.zip(BlockMut::all(&mut sums)).zip(&mut lines) {
                let pixel = ((batch * depth + z) * height + y) * width;
                let stage = stage.part(&[pixel..pixel + width, 0..channels]);
                self.output.run(&stage, &mut sums, &[], &mut line);
            }
        }
        Ok(())
    }
}

impl Method for IntegerDepthwise {
    fn kind(&self) -> ConvMethod {
        ConvMethod::Depthwise
    }

    fn describe(&self) -> String {
        format!(
            "{} i8 {}",
            self.kind(),
            self.bytes.map_or(self.floats.variant(), |bytes| bytes.name())
        )
    }

    fn packing(&self, weights: &[usize]) -> Packing {
        let (packed_len, scratch_len) = (self.floats.packed_len(), weights.iter().product());
        Packing { weights: Staging::ANY, packed_len, scratch_len }
    }

    fn pack(&self, PackJob { ctx, weights, packed, scratch }: PackJob<'_>) -> Result<()> {
        let values: &mut [f32] = cast_slice_mut(&mut scratch[..weights.info().element_count()]);
        cast(ctx, weights, TensorViewMut::new(values, weights.shape())?)?;
        let zero_points = weights.info().quantization().map_or(&[0][..], Quantization::zero_points);
        let per_zero_point = values.len() / zero_points.len();
        for (values, &zero_point) in values.chunks_mut(per_zero_point).zip(zero_points) {
            values.iter_mut().for_each(|value| *value -= zero_point as f32);
        }
        self.floats.pack(&TensorView::new(values, weights.shape())?, cast_slice_mut(packed))
    }

    fn needs(&self, _: &TensorInfo, _: Option<&[Word]>, dst: &[usize]) -> Needs {
        let band = self.band(dst);
        let (shared_len, scratch_len) = (terms_len(dst[4]), band.src_len + band.sums_len);
        Needs { is_scattered: has_uneven_rows, shared_len, scratch_len, ..Needs::NONE }
    }

    fn compute(&self, job: Job<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        let Job { operands, packed, weights, shared, driver, .. } = job;
        let (shape, dims, packed) = (self.floats.shape(), dst.shape(), cast_slice(packed));
        let (src, [front, top, left]) = (&operands.src, operands.origin);
        let stage = output_stage(operands, weights, 1.0, None, dst.info(), shared)?;
        let rows = dims.element_count() / dims[4];
        let are_signed_bytes = is_centred(weights);
        let weights = dims[4] * (shape.taps() + 32);
        let work = Work { steps: &[], rows, weights, cut: Cut::Bands };

        let is_flat = dims[1] == 1 && src.shape()[1] == 1 && front == 0;
        let is_requantized = ByteDepthwise::accepts(src, &stage, &Block::at(&dst.view(), &[0; 3]));
        if let Some(kernel) = self.bytes.filter(|_| is_flat && is_requantized) {
            return driver.run(work, dst, &|cell, mut part, _| {
                let origin = [top + (cell[2].start() * shape.strides[1]) as isize, left];
                for (index, batch) in cell[0].range().enumerate() {
                    let image = ByteImage { pixels: src.select(0, batch)?.select(0, 0)?, origin };
                    let dst = part.view_mut().select(0, index)?.select(0, 0)?;
                    kernel.run(ByteWeights { packed, are_signed_bytes }, &image, &stage, dst)?;
                }
                Ok(())
            });
        }

        let whole = Whole { operands, packed, stage, dims };
        driver.run(work, dst, &|cell, part, scratch| {
            self.run_widened(&whole, cell, part, cast_slice_mut(scratch))
        })
    }
}

/// Whether every zero point is in the middle of its type.
fn is_centred(weights: &TensorInfo) -> bool {
    let middle = if weights.data_type() == DataType::U8 { 128 } else { 0 };
    let zero_points = weights.quantization().map_or(&[0][..], Quantization::zero_points);
    zero_points.iter().fold(true, |all, &zero_point| all & (zero_point == middle))
}
