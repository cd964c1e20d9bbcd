//! Takes the tiles of a part to their points, through the GEMMs and back.

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use acl_core::Result;
use acl_core::internal::ensure;

use super::batch::Batch;
use super::jobs::Points;
use super::scheme::{Scheme, stripe};
use super::tiling::Tiling;
use super::transforms::{
    INPUT_TRANSFORM, INPUT_TRANSFORM_HALF, InputFn, OUTPUT_TRANSFORM, OUTPUT_TRANSFORM_HALF,
    OutputFn,
};
use super::weights::WeightTransform;
use crate::block::RowStarts;
use crate::chunks::{chunks, even_chunk};
use crate::conv::indirect::Indirect;
use crate::conv::part::CheckedPart;
use crate::conv::shape::{ConvParams, ConvShape};
use crate::cpu::CpuInfo;
use crate::gemm::{GemmJob, GemmKernel, MAX_MC, PanelLayout};
use crate::image::{CHANNELS, Image};
use crate::registry::Kernel;

/// The elements in a cache line.
const LINE: usize = 16;

/// A scheme with its kernels.
#[derive(Clone, Debug)]
pub(in crate::conv) struct Tiled {
    pub(in crate::conv) scheme: Scheme,
    shape: ConvShape,
    gemm: GemmKernel,
    input: Kernel<InputFn>,
    output: Kernel<OutputFn>,
    weights: Arc<WeightTransform>,
}

/// Where a batch's points lie in scratch memory. Each point is a matrix with a row for each
/// tile, and one more cache line keeps the points out of each other's cache sets.
struct Buffers {
    input_row: usize,
    input_stride: usize,
    output_row: usize,
    output_stride: usize,
}

impl Buffers {
    fn new(gemm: &GemmKernel, shape: &ConvShape, tiles: usize) -> Self {
        let (input_row, output_row) =
            (shape.group_inputs.next_multiple_of(LINE), stripe(gemm, shape).next_multiple_of(LINE));
        let stride = |row: usize| (tiles * row) | LINE;
        Self {
            input_row,
            input_stride: stride(input_row),
            output_row,
            output_stride: stride(output_row),
        }
    }

    /// The points of the inputs and of the outputs.
    fn carve(&self, points: usize, scratch: &mut [f32]) -> (Points, Points) {
        let (inputs, outputs) = scratch.split_at_mut(points * self.input_stride);
        (
            Points { first: inputs.as_mut_ptr(), stride: self.input_stride },
            Points { first: outputs.as_mut_ptr(), stride: self.output_stride },
        )
    }
}

/// The points of a batch of tiles.
struct PointBatch<'a> {
    tiles: &'a Batch,
    buffers: &'a Buffers,
    inputs: Points,
    outputs: Points,
}

impl Tiled {
    /// `elements` is the shape before channels are paired.
    pub(in crate::conv) fn new(
        cpu: &CpuInfo,
        words: Indirect,
        elements: ConvShape,
        scheme: Scheme,
    ) -> Self {
        let Indirect { shape, gemm } = words;
        let (input, output) = match gemm.micro.is_half {
            true => (INPUT_TRANSFORM_HALF.select(cpu), OUTPUT_TRANSFORM_HALF.select(cpu)),
            false => (INPUT_TRANSFORM.select(cpu), OUTPUT_TRANSFORM.select(cpu)),
        };
        let elements = Indirect { shape: elements, gemm: GemmKernel::select(cpu) };
        let weights = Arc::new(WeightTransform::new(words, elements, &scheme));
        Self { scheme, shape, gemm, input, output, weights }
    }

    pub(in crate::conv) fn outputs(&self) -> [usize; 2] {
        self.scheme.outputs()
    }

    pub(in crate::conv) fn layout(&self) -> PanelLayout {
        self.weights.layout
    }

    /// Transforms the weights.
    ///
    /// # Safety
    /// `weights` has the convolution's shape, and `packed` has an `f32` for each packed element.
    pub(in crate::conv) unsafe fn pack(&self, weights: &Image<'_>, packed: &mut [f32]) {
        // SAFETY: the caller's promise is passed on.
        unsafe { self.weights.pack(weights, packed) }
    }

    /// See [`WeightTransform::recover_panel`].
    pub(in crate::conv) fn recover_panel<'p>(
        &self,
        packed: &[f32],
        first: usize,
        plain: &'p mut [f32],
    ) -> &'p [f32] {
        self.weights.recover_panel(packed, first, plain)
    }

    pub(in crate::conv) fn scratch_len(&self) -> usize {
        let tiles = self.scheme.batch(&self.gemm, &self.shape);
        let (layout, channels) = (self.layout(), self.shape.group_inputs);
        let buffers = Buffers::new(&self.gemm, &self.shape, tiles);
        let points = self.scheme.points() * (buffers.input_stride + buffers.output_stride);
        points.max(self.shape.taps() * channels * layout.width() * layout.entry)
    }

    /// # Safety
    /// `part` was checked for the shape and starts at a panel, and `packed` has the layout.
    pub(in crate::conv) unsafe fn run(
        &self,
        packed: &[f32],
        part: CheckedPart<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        ensure!(scratch.len() >= self.scratch_len(), "the workspace is too small");
        let (first_channel, channels) = (part.first_channel, part.dst.dims[CHANNELS]);
        let (mut tiling, layout) = (Tiling::new(self.scheme, part), self.layout());
        let batch = even_chunk(tiling.count(), self.scheme.batch(&self.gemm, &self.shape));
        let buffers = Buffers::new(&self.gemm, &self.shape, batch);
        let mut tiles = Batch::new(self.scheme);

        for numbers in chunks(0..tiling.count(), batch) {
            tiles.fill(&tiling, numbers);
            let (inputs, outputs) = buffers.carve(self.scheme.points(), scratch);
            let mut has_outliers = [false; MAX_MC];
            for (row, &tile) in tiles.places().iter().enumerate() {
                let job = tiling.input_job(tile, inputs.shifted(row * buffers.input_row));
                // SAFETY: the job marks the pixels that exist, and scratch has room for the batch.
                has_outliers[row] = unsafe { self.input.function()(&job) };
            }
            let rows = tiles.places().iter().copied().enumerate();
            let ordinary = rows.clone().filter(|&(row, _)| !has_outliers[row]);
            let outlying = rows.filter(|&(row, _)| has_outliers[row]);
            let outlying_count = outlying.clone().count();

            let stripes = chunks(0..channels, stripe(&self.gemm, &self.shape));
            for cols in stripes.filter(|_| outlying_count < tiles.places().len()) {
                for panel in chunks(cols.clone(), layout.width()) {
                    let outputs = outputs.shifted(panel.start - cols.start);
                    let batch = PointBatch { tiles: &tiles, buffers: &buffers, inputs, outputs };
                    let panel = first_channel + panel.start..first_channel + panel.end;
                    // SAFETY: the batch's inputs were just written, and the panel is the kernel's.
                    unsafe { self.multiply(packed, panel, batch) };
                }
                let mut tiling = tiling.channels(&self.shape, cols);
                for (row, tile) in ordinary.clone() {
                    let job = tiling.output_job(tile, outputs.shifted(row * buffers.output_row));
                    // SAFETY: the job is cut to the outputs that exist.
                    unsafe {
                        self.output.function()(&job);
                        for y in 0..job.size[0] as isize {
                            let line = job.dst.first.offset(y * job.dst.strides[0]);
                            let line = RowStarts { first: line, stride: job.dst.strides[1] };
                            let size = [job.size[1], job.channels];
                            self.gemm.activate(tiling.activation(), line, size);
                        }
                    }
                }
            }
            for cols in chunks(0..channels, layout.width()).filter(|_| outlying_count > 0) {
                let weights = self.recover_panel(packed, first_channel + cols.start, scratch);
                let plain = self.plain_kernel(cols.len())?;
                let mut tiling = tiling.channels(&self.shape, cols);
                for (_, tile) in outlying.clone() {
                    tiling.with_tile(&self.shape, tile, |part| {
                        let bias = part.bias.map(|bias| &bias[part.first_channel..]);
                        let part = CheckedPart { first_channel: 0, bias, ..part };
                        // SAFETY: `plain` has the part's channels and windows, and `weights` are its.
                        unsafe { plain.run(weights, part, false) }
                    })?;
                }
            }
        }
        Ok(())
    }

    /// Multiplies the points of a batch's inputs by one panel of weights, for output channels `cols`.
    ///
    /// # Safety
    /// The batch's inputs may be read and its outputs written, and `cols` lie in one panel.
    unsafe fn multiply(
        &self,
        packed: &[f32],
        cols: Range<usize>,
        PointBatch { tiles, buffers, inputs, outputs }: PointBatch<'_>,
    ) {
        let (start, stride) = self.layout().locate(0, cols.start);
        let channels = self.shape.group_inputs;
        let panel = &packed[start..][..self.scheme.points() * channels * stride];
        let mut table = [MaybeUninit::<*mut f32>::uninit(); MAX_MC];
        for (point, weights) in panel.chunks_exact(channels * stride).enumerate() {
            let rows = tiles.rows_for(point);
            if rows.is_empty() {
                continue;
            }
            for (row, pointer) in rows.clone().zip(&mut table) {
                pointer.write(inputs.shifted(row * buffers.input_row).at(point));
            }
            let b = RowStarts::new(weights.as_ptr(), stride as isize);
            let c = RowStarts::new(outputs.at(point), buffers.output_row as isize).skip(rows.start);
            let job = GemmJob {
                upcoming: weights.as_ptr_range().end.cast(),
                upcoming_len: weights.len(),
                ..GemmJob::plain([rows.len(), channels, cols.len()], table.as_ptr().cast(), b, c)
            };
            // SAFETY: the operands are one point of the two buffers and of the panel.
            unsafe { self.gemm.micro.run(&job) };
        }
    }

    /// The indirect method for one panel of `outputs` channels, on a part that has been tiled.
    fn plain_kernel(&self, outputs: usize) -> Result<Indirect> {
        let [rows, cols] = self.scheme.kernel;
        let shape = ConvParams { kernel: [1, rows, cols], group_outputs: outputs, ..*self.shape };
        Ok(Indirect { shape: ConvShape::new(shape)?, gemm: self.gemm })
    }
}
