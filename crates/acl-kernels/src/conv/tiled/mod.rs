//! Convolution in a transformed domain, where it needs fewer multiplications.
//!
//! Each tile of the input becomes some points. At each point, the tiles times the transformed
//! weights are one matrix product over the channels, and the points of the results turn back
//! into outputs. Tiles go through all three steps in blocks that stay in L2.

mod fft;
mod transforms;
mod winograd;

use std::mem::MaybeUninit;

use acl_core::Result;
use acl_core::internal::ensure;

pub(crate) use self::transforms::{INPUT_TRANSFORM, OUTPUT_TRANSFORM};
use self::transforms::{InputFn, InputJob, OutputFn, OutputJob, Pixels, Points};
use super::part::CheckedPart;
use super::{ConvKernel, ConvMethod, ConvShape};
use crate::cpu::CpuInfo;
use crate::gemm::{GemmKernel, MAX_BLOCK_ROWS, PanelJob, PanelLayout, blocks, bounds, even_block};
use crate::image::{CHANNELS, Geometry, Image};
use crate::registry::Kernel;
use crate::taps::present;

/// The elements in a cache line.
const LINE: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Transform {
    /// Winograd's, of this many points and outputs along both axes.
    Square {
        points: usize,
        outputs: usize,
    },
    /// Winograd's, of eight points along the width.
    Line {
        outputs: usize,
    },
    Fourier,
}

/// A transform and the kernel that it serves.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scheme {
    transform: Transform,
    /// Whether height and width trade places, to make a vertical kernel horizontal.
    swapped: bool,
    /// After that swap.
    kernel: [usize; 2],
}

impl Scheme {
    /// The scheme of `method`, if that is a transform method and can compute `shape`.
    pub(super) fn of(shape: &ConvShape, method: ConvMethod) -> Option<Self> {
        let [1, height, width] = shape.kernel else { return None };
        if shape.groups > 1
            || shape.group_inputs == 0
            || shape.strides != [1; 3]
            || shape.dilations != [1; 3]
        {
            return None;
        }
        let swapped = width == 1;
        let kernel = if swapped { [width, height] } else { [height, width] };
        let transform = match (method, kernel) {
            (ConvMethod::Winograd { tile: outputs }, [rows, cols]) => match (rows, cols, outputs) {
                (3, 3, 2 | 4) | (5, 5, 2) => {
                    Transform::Square { points: outputs + cols - 1, outputs }
                }
                (1, 3, 6) | (1, 5, 4) | (1, 7, 2) => Transform::Line { outputs },
                _ => return None,
            },
            (ConvMethod::Fft, [..fft::SIDE, ..fft::SIDE]) => Transform::Fourier,
            _ => return None,
        };
        Some(Self { transform, swapped, kernel })
    }

    /// The rows and columns of a tile of the input, after the swap.
    fn inputs(&self) -> [usize; 2] {
        match self.transform {
            Transform::Square { points, .. } => [points; 2],
            Transform::Line { .. } => [1, 8],
            Transform::Fourier => [fft::SIDE; 2],
        }
    }

    /// The rows and columns of a tile of the output, after the swap.
    fn tile(&self) -> [usize; 2] {
        [0, 1].map(|axis| self.inputs()[axis] + 1 - self.kernel[axis])
    }

    /// The height and width of a tile of the output.
    pub(super) fn outputs(&self) -> [usize; 2] {
        let [rows, cols] = self.tile();
        if self.swapped { [cols, rows] } else { [rows, cols] }
    }

    /// The multiplications for one tile, one input channel and one output channel.
    pub(super) fn points(&self) -> usize {
        match self.transform {
            Transform::Fourier => fft::POINTS,
            _ => self.inputs().iter().product(),
        }
    }

    /// Roughly the cycles that transforming one vector takes, for each point.
    pub(super) fn cycles_per_point(&self) -> f32 {
        if self.transform == Transform::Fourier { 14.0 } else { 5.0 }
    }

    /// The tiles whose points, in and out, fit in L2 beside the weights that stream through.
    /// Fewer than a few rows of the product kernel would leave it waiting for those weights.
    pub(super) fn block(&self, gemm: &GemmKernel, shape: &ConvShape) -> usize {
        let per_tile =
            self.points() * (shape.group_inputs + gemm.layout(0, shape.group_outputs).width());
        (gemm.l2_elements * 5 / 8 / per_tile).clamp(18, MAX_BLOCK_ROWS)
    }

    /// What the tap at `[y, x]` contributes to the transformed kernel at `point`.
    fn coefficient(&self, point: usize, tap: [usize; 2]) -> f64 {
        if self.transform == Transform::Fourier {
            return fft::kernel_coefficient(point, tap);
        }
        let (sides, down) = (self.inputs(), self.inputs()[0]);
        let along = |axis: usize, point| {
            winograd::kernel_coefficient(sides[axis], point, self.kernel[axis], tap[axis])
        };
        along(0, point % down) * along(1, point / down)
    }
}

/// A scheme with its kernels.
#[derive(Clone, Debug)]
pub(super) struct Tiled {
    scheme: Scheme,
    pub(super) input: Kernel<InputFn>,
    pub(super) output: Kernel<OutputFn>,
    /// The weight transform: a row for each point and a column for each tap.
    coefficients: Vec<f32>,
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
}

impl Tiled {
    pub(super) fn new(cpu: &CpuInfo, scheme: Scheme) -> Self {
        let [rows, cols] = scheme.kernel;
        let coefficients = (0..scheme.points() * rows * cols)
            .map(|i| scheme.coefficient(i / (rows * cols), [i / cols % rows, i % cols]) as f32)
            .collect();
        Self {
            scheme,
            input: INPUT_TRANSFORM.select(cpu),
            output: OUTPUT_TRANSFORM.select(cpu),
            coefficients,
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
        let buffers = Buffers::new(&self.layout(kernel), kernel.shape.group_inputs, tiles);
        self.scheme.points() * (buffers.input_stride + buffers.output_stride)
    }

    /// Transforms the weights, as a product of `coefficients` with a few kernels at a time.
    ///
    /// # Safety
    /// `weights` has the convolution's shape, and `packed` has its packed size.
    pub(super) unsafe fn pack(&self, kernel: &ConvKernel, weights: &Image<'_>, packed: &mut [f32]) {
        // A whole number of vectors on any machine.
        const KERNELS: usize = 64;
        let (shape, layout) = (&kernel.shape, self.layout(kernel));
        let (taps, points) = (shape.taps(), self.scheme.points());
        let (mut rows, mut offsets) = ([std::ptr::null(); fft::POINTS], [0; fft::SIDE * fft::SIDE]);
        for (row, coefficients) in rows.iter_mut().zip(self.coefficients.chunks(taps)) {
            *row = coefficients.as_ptr();
        }
        for (tap, offset) in offsets[..taps].iter_mut().enumerate() {
            let [_, y, x] = shape.tap(tap);
            *offset = y as isize * weights.strides[2] + x as isize * weights.strides[3];
        }
        let mut kernels = [[0.0f32; KERNELS]; fft::SIDE * fft::SIDE];
        for panel in blocks(0..shape.group_outputs, layout.width()) {
            for outputs in blocks(panel.clone(), KERNELS) {
                for input in 0..shape.group_inputs {
                    for (col, output) in outputs.clone().enumerate() {
                        let first = weights
                            .pixel(output, [0; 3])
                            .wrapping_offset(input as isize * weights.strides[CHANNELS]);
                        for (row, &offset) in kernels.iter_mut().zip(&offsets[..taps]) {
                            // SAFETY: the output, the input and the tap exist.
                            row[col] = unsafe { *first.offset(offset) };
                        }
                    }
                    let (start, stride) = layout.locate(input, panel.start);
                    let to = packed[start + outputs.start - panel.start..].as_mut_ptr();
                    let b = (kernels.as_ptr().cast(), KERNELS as isize);
                    let c = (to, (shape.group_inputs * stride) as isize);
                    // SAFETY: `rows` covers the coefficients, and each point's row is in the panel.
                    unsafe {
                        kernel.gemm.run_panel(&PanelJob::plain(
                            [points, taps, outputs.len()],
                            rows.as_ptr(),
                            b,
                            c,
                        ))
                    };
                }
            }
        }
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
        let CheckedPart { first_channel, activation, .. } = part;
        let mut tiling = Tiling::new(&self.scheme, part);
        let (layout, channels, points) =
            (self.layout(kernel), kernel.shape.group_inputs, self.scheme.points());
        let block = even_block(tiling.count(), self.scheme.block(&kernel.gemm, &kernel.shape));
        let buffers = Buffers::new(&layout, channels, block);
        let (inputs, outputs) = scratch.split_at_mut(points * buffers.input_stride);
        let inputs = Points { first: inputs.as_mut_ptr(), stride: buffers.input_stride };
        let outputs = Points { first: outputs.as_mut_ptr(), stride: buffers.output_stride };
        let row_of = |points: Points, offset: usize| Points {
            first: points.first.wrapping_add(offset),
            ..points
        };
        let mut table = [MaybeUninit::<*const f32>::uninit(); MAX_BLOCK_ROWS];

        for tiles in blocks(0..tiling.count(), block) {
            for (row, tile) in tiles.clone().enumerate() {
                let job = tiling.input_job(tile, row_of(inputs, row * buffers.input_row));
                // SAFETY: the job marks the pixels that exist, and scratch has room for the block.
                unsafe { self.input.function()(&job) };
            }
            for cols in blocks(0..tiling.part.dst.dims[CHANNELS], layout.width()) {
                let (start, stride) = layout.locate(0, first_channel + cols.start);
                let panel = &packed[start..][..points * channels * stride];
                for (point, weights) in panel.chunks_exact(channels * stride).enumerate() {
                    for (row, pointer) in table[..tiles.len()].iter_mut().enumerate() {
                        pointer.write(
                            row_of(inputs, point * inputs.stride + row * buffers.input_row).first,
                        );
                    }
                    let (b, c) = (weights.as_ptr(), row_of(outputs, point * outputs.stride).first);
                    let size = [tiles.len(), channels, cols.len()];
                    let job = PanelJob::plain(
                        size,
                        table.as_ptr().cast(),
                        (b, stride as isize),
                        (c, buffers.output_row as isize),
                    );
                    let job = PanelJob {
                        upcoming: weights.as_ptr_range().end,
                        upcoming_len: weights.len(),
                        ..job
                    };
                    // SAFETY: the operands are one point of the two buffers and of the panel.
                    unsafe { kernel.gemm.run_panel(&job) };
                }
                let mut tiling =
                    Tiling { part: tiling.part.narrow(&kernel.shape, CHANNELS, cols), ..tiling };
                for (row, tile) in tiles.clone().enumerate() {
                    let job = tiling.output_job(tile, row_of(outputs, row * buffers.output_row));
                    // SAFETY: the job is cut to the outputs that exist.
                    unsafe {
                        self.output.function()(&job);
                        for y in 0..job.size[0] as isize {
                            let line = job.dst.first.offset(y * job.dst.strides[0]);
                            kernel.gemm.activate(
                                activation,
                                line,
                                [job.size[1], job.channels],
                                job.dst.strides[1],
                            );
                        }
                    }
                }
            }
        }
        Ok(())
    }
}

/// The tiles of a part, numbered row-major.
struct Tiling<'a> {
    transform: Transform,
    /// With height and width swapped, if the scheme does that.
    part: CheckedPart<'a>,
    inputs: [usize; 2],
    outputs: [usize; 2],
    counts: [usize; 2],
}

impl<'a> Tiling<'a> {
    fn new(scheme: &Scheme, mut part: CheckedPart<'a>) -> Self {
        if scheme.swapped {
            part.addend.iter_mut().chain([&mut part.src]).for_each(Image::swap_height_and_width);
            part.dst.swap_height_and_width();
            part.origin.swap(1, 2);
        }
        let outputs = scheme.tile();
        let counts = [0, 1].map(|axis| part.dst.dims[2 + axis].div_ceil(outputs[axis]));
        Self { transform: scheme.transform, part, inputs: scheme.inputs(), outputs, counts }
    }

    fn count(&self) -> usize {
        self.part.dst.dims[0] * self.part.dst.dims[1] * self.counts[0] * self.counts[1]
    }

    /// The batch and the first output of a tile.
    fn locate(&self, tile: usize) -> (usize, [isize; 3]) {
        let (line, x) = (tile / self.counts[1], tile % self.counts[1]);
        let (plane, y) = (line / self.counts[0], line % self.counts[0]);
        let depth = self.part.dst.dims[1];
        (
            plane / depth,
            [plane % depth, y * self.outputs[0], x * self.outputs[1]].map(|i| i as isize),
        )
    }

    fn input_job(&self, tile: usize, points: Points) -> InputJob {
        let (src, (batch, first)) = (&self.part.src, self.locate(tile));
        let at = [0, 1, 2].map(|axis| self.part.origin[axis] + first[axis]);
        let present = [0, 1].map(|axis| {
            let count = if src.contains(0, at[0]) { self.inputs[axis] } else { 0 };
            present(at[1 + axis], 1, count, src.dims[2 + axis])
        });
        InputJob {
            transform: self.transform,
            channels: src.dims[CHANNELS],
            src: pixels(src.pixel(batch, at), src),
            present,
            points,
        }
    }

    fn output_job(&mut self, tile: usize, points: Points) -> OutputJob {
        let ((batch, at), part) = (self.locate(tile), &mut self.part);
        OutputJob {
            transform: self.transform,
            channels: part.dst.dims[CHANNELS],
            points,
            dst: pixels(part.dst.pixel(batch, at), &part.dst),
            size: [0, 1].map(|axis| {
                self.outputs[axis].min(part.dst.dims[2 + axis] - at[1 + axis] as usize)
            }),
            bias: part.first_bias(),
            addend: part.addend.as_ref().map(|addend| pixels(addend.pixel(batch, at), addend)),
            clamp: bounds(part.activation),
        }
    }
}

fn pixels<P>(first: P, image: &Geometry) -> Pixels<P> {
    Pixels { first, strides: [image.strides[2], image.strides[3]] }
}
