//! Convolution in a transformed domain, where it needs fewer multiplications.
//!
//! Each tile of the input becomes some points. At each point, the tiles times the transformed
//! weights are one matrix product over the channels, and the points of the results turn back
//! into outputs. Tiles go through all three steps in blocks that stay in L2.
//!
//! A tile with [outliers] is computed from the definition instead.

mod fft;
mod outliers;
mod scheme;
mod tiling;
mod transforms;
mod weights;
mod winograd;

use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::Arc;

use acl_core::Result;
use acl_core::internal::ensure;

pub(super) use self::scheme::Scheme;
use self::tiling::Tiling;
pub(crate) use self::transforms::{INPUT_TRANSFORM, OUTPUT_TRANSFORM};
use self::transforms::{InputFn, OutputFn, Points};
use self::weights::WeightTransform;
use super::part::CheckedPart;
use super::{ConvKernel, ConvParams, ConvShape};
use crate::cpu::CpuInfo;
use crate::gemm::{MAX_BLOCK_ROWS, PanelJob, PanelLayout, blocks, even_block};
use crate::image::CHANNELS;
use crate::registry::Kernel;

/// The elements in a cache line.
const LINE: usize = 16;

/// A scheme with its kernels.
#[derive(Clone, Debug)]
pub(super) struct Tiled {
    pub(super) scheme: Scheme,
    pub(super) input: Kernel<InputFn>,
    pub(super) output: Kernel<OutputFn>,
    weights: Arc<WeightTransform>,
}

/// Where a block's points lie in scratch memory. Each point is a matrix with a row for each
/// tile, and one more cache line keeps the points out of each other's cache sets.
struct Buffers {
    input_row: usize,
    input_stride: usize,
    output_row: usize,
    output_stride: usize,
}

impl Buffers {
    fn new(layout: &PanelLayout, channels: usize, tiles: usize) -> Self {
        let (input_row, output_row) =
            (channels.next_multiple_of(LINE), layout.width().next_multiple_of(LINE));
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

/// The points of a block of tiles.
struct PointBlock<'a> {
    tiles: usize,
    buffers: &'a Buffers,
    inputs: Points,
    outputs: Points,
}

impl Tiled {
    pub(super) fn new(cpu: &CpuInfo, scheme: Scheme) -> Self {
        Self {
            scheme,
            input: INPUT_TRANSFORM.select(cpu),
            output: OUTPUT_TRANSFORM.select(cpu),
            weights: Arc::new(WeightTransform::new(&scheme)),
        }
    }

    pub(super) fn outputs(&self) -> [usize; 2] {
        self.scheme.outputs()
    }

    /// The transformed weights: a row for each point and input channel, in that order, so that
    /// a panel is read from end to end.
    pub(super) fn layout(&self, kernel: &ConvKernel) -> PanelLayout {
        let depth = self.scheme.points().saturating_mul(kernel.shape.group_inputs);
        kernel.gemm.layout(depth, kernel.shape.group_outputs)
    }

    pub(super) fn scratch_len(&self, kernel: &ConvKernel) -> usize {
        let tiles = self.scheme.block(&kernel.gemm, &kernel.shape);
        let (layout, channels) = (self.layout(kernel), kernel.shape.group_inputs);
        let buffers = Buffers::new(&layout, channels, tiles);
        let points = self.scheme.points() * (buffers.input_stride + buffers.output_stride);
        points.max(kernel.shape.taps() * channels * layout.width())
    }

    /// # Safety
    /// `part` was checked for `kernel`, starts at a panel, and `packed` is the kernel's.
    pub(super) unsafe fn run(
        &self,
        kernel: &ConvKernel,
        packed: &[f32],
        part: CheckedPart<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        ensure!(scratch.len() >= self.scratch_len(kernel), "the workspace is too small");
        let (first_channel, channels) = (part.first_channel, part.dst.dims[CHANNELS]);
        let (mut tiling, layout) = (Tiling::new(self.scheme, part), self.layout(kernel));
        let block = even_block(tiling.count(), self.scheme.block(&kernel.gemm, &kernel.shape));
        let buffers = Buffers::new(&layout, kernel.shape.group_inputs, block);
        let panels = || blocks(0..channels, layout.width());

        for tiles in blocks(0..tiling.count(), block) {
            let (inputs, outputs) = buffers.carve(self.scheme.points(), scratch);
            let mut has_outliers = [false; MAX_BLOCK_ROWS];
            for (row, tile) in tiles.clone().enumerate() {
                let job = tiling.input_job(tile, inputs.shifted(row * buffers.input_row));
                // SAFETY: the job marks the pixels that exist, and scratch has room for the block.
                has_outliers[row] = unsafe { self.input.function()(&job) };
            }
            let outlying = tiles.clone().filter(|tile| has_outliers[tile - tiles.start]);
            let outlying_count = outlying.clone().count();

            for cols in panels().filter(|_| outlying_count < tiles.len()) {
                let panel = first_channel + cols.start..first_channel + cols.end;
                let block = PointBlock { tiles: tiles.len(), buffers: &buffers, inputs, outputs };
                // SAFETY: the block's inputs were just written, and the panel is the kernel's.
                unsafe { self.multiply(kernel, packed, panel, block) };
                let mut tiling = tiling.channels(&kernel.shape, cols);
                for (row, tile) in tiles.clone().enumerate().filter(|&(row, _)| !has_outliers[row])
                {
                    let job = tiling.output_job(tile, outputs.shifted(row * buffers.output_row));
                    // SAFETY: the job is cut to the outputs that exist.
                    unsafe {
                        self.output.function()(&job);
                        for y in 0..job.size[0] as isize {
                            let line = job.dst.first.offset(y * job.dst.strides[0]);
                            let (size, stride) = ([job.size[1], job.channels], job.dst.strides[1]);
                            kernel.gemm.activate(tiling.activation(), line, size, stride);
                        }
                    }
                }
            }
            for cols in panels().filter(|_| outlying_count > 0) {
                let weights =
                    self.recover_panel(kernel, packed, first_channel + cols.start, scratch);
                let plain = self.plain_kernel(kernel, cols.len())?;
                let mut tiling = tiling.channels(&kernel.shape, cols);
                for tile in outlying.clone() {
                    tiling.with_tile(&kernel.shape, tile, |part| {
                        let bias = part.bias.map(|bias| &bias[part.first_channel..]);
                        let part = CheckedPart { first_channel: 0, bias, ..part };
                        // SAFETY: `plain` has the part's channels and windows, and `weights` are its.
                        unsafe { plain.run_indirect(weights, part, false) }
                    })?;
                }
            }
        }
        Ok(())
    }

    /// Multiplies the points of a block's inputs by one panel of weights, for output channels `cols`.
    ///
    /// # Safety
    /// The block's inputs may be read and its outputs written, and `cols` lie in one panel.
    unsafe fn multiply(
        &self,
        kernel: &ConvKernel,
        packed: &[f32],
        cols: Range<usize>,
        PointBlock { tiles, buffers, inputs, outputs }: PointBlock<'_>,
    ) {
        let (start, stride) = self.layout(kernel).locate(0, cols.start);
        let channels = kernel.shape.group_inputs;
        let panel = &packed[start..][..self.scheme.points() * channels * stride];
        let mut table = [MaybeUninit::<*const f32>::uninit(); MAX_BLOCK_ROWS];
        for (point, weights) in panel.chunks_exact(channels * stride).enumerate() {
            for (row, pointer) in table[..tiles].iter_mut().enumerate() {
                pointer.write(inputs.shifted(row * buffers.input_row).at(point));
            }
            let (b, c) = (
                (weights.as_ptr(), stride as isize),
                (outputs.at(point), buffers.output_row as isize),
            );
            let job = PanelJob {
                upcoming: weights.as_ptr_range().end,
                upcoming_len: weights.len(),
                ..PanelJob::plain([tiles, channels, cols.len()], table.as_ptr().cast(), b, c)
            };
            // SAFETY: the operands are one point of the two buffers and of the panel.
            unsafe { kernel.gemm.run_panel(&job) };
        }
    }

    /// The indirect method for one panel of `outputs` channels, on a part that has been tiled.
    fn plain_kernel(&self, kernel: &ConvKernel, outputs: usize) -> Result<ConvKernel> {
        let [rows, cols] = self.scheme.kernel;
        let shape = ConvParams { kernel: [1, rows, cols], group_outputs: outputs, ..*kernel.shape };
        Ok(ConvKernel::indirect(kernel.gemm, ConvShape::new(shape)?))
    }
}
