//! Depthwise filters of 8-bit integers, computed in `f32`.
//!
//! No instruction for dot products suits them, and `f32` holds their few products exactly. The usual
//! layers have a kernel that goes straight from bytes to bytes. For the rest, a band of the source
//! is widened in cache, filtered, and handed to the output stage.

use acl_core::internal::{Grid, Slots, Tiles};
use acl_core::{DataType, Quantization, Result, TensorView, TensorViewMut, Window};
use acl_kernels::internal::{
    Block, BlockMut, ByteDepthwise, ConvKernel, ConvPart, ConvShape, Encoding,
};
use acl_kernels::{Activation, ConvMethod};

use super::{Job, Method, Operands, blank, reach};
use crate::Context;
use crate::numeric::convert;
use crate::ops::{cast, product_threads};
use crate::workspace::{Workspace, bytes_for};

/// More products of 255 and 255 could pass 2^24, where `f32` starts to round.
const MAX_DEPTH: usize = 258;

#[derive(Clone, Debug)]
pub(super) struct Depthwise {
    kernel: ConvKernel,
    direct: Option<ByteDepthwise>,
    /// The elements of cache that one thread's band may fill.
    budget: usize,
}

impl Depthwise {
    pub(super) fn suits(shape: &ConvShape) -> bool {
        shape.groups > 1
            && shape.allows(ConvMethod::Depthwise)
            && shape.taps() * shape.group_inputs <= MAX_DEPTH
    }

    pub(super) fn new(ctx: &Context, shape: ConvShape) -> Result<Self> {
        let kernel = ConvKernel::new(ctx.cpu(), shape, ConvMethod::Depthwise)?;
        let direct = ByteDepthwise::new(ctx.cpu(), shape);
        Ok(Self { kernel, direct, budget: ctx.cpu().caches().l2 / 3 / size_of::<f32>() })
    }

    /// The elements of the source, and of the sums, for a band of so many rows of `dst`.
    fn band_lens(&self, dst: &[usize], rows: usize) -> [usize; 2] {
        let shape = self.kernel.shape();
        let spans = [shape.span(0, 1), shape.span(1, rows), shape.span(2, dst[3])];
        [spans.into_iter().fold(dst[4], usize::saturating_mul), rows * dst[3] * dst[4]]
            .map(|len| len.min(usize::MAX / 4).next_multiple_of(16))
    }

    /// The rows in a band, and the elements that it takes.
    fn band(&self, dst: &[usize]) -> (usize, usize) {
        let len = |rows: usize| self.band_lens(dst, rows).iter().sum();
        let rows = (2..=dst[2]).take_while(|&rows| len(rows) <= self.budget).last().unwrap_or(1);
        (rows, len(rows))
    }

    /// Computes the `tile` at `cell`, if the kernel of bytes can, and says whether it did.
    fn run_directly(
        &self,
        job: &Job<'_, '_>,
        cell: &Window,
        tile: &mut TensorViewMut<'_>,
    ) -> Result<bool> {
        let Operands { src, origin: [front, top, left], .. } = job.operands;
        let (Some(kernel), Some((_, stage)), None, 0, 1, 1) = (
            self.direct,
            job.output.single_stage(),
            &job.addend,
            front,
            src.shape()[1],
            job.dims[1],
        ) else {
            return Ok(false);
        };
        if !ByteDepthwise::accepts(src, stage, &Block::at(&tile.view(), &[0; 3])) {
            return Ok(false);
        }
        let top = top + (cell[2].start() * self.kernel.shape().strides[1]) as isize;
        for (index, batch) in cell[0].range().enumerate() {
            let src = src.select(0, batch)?.select(0, 0)?;
            let dst = tile.view_mut().select(0, index)?.select(0, 0)?;
            kernel.run(job.packed, (&src, [top, *left]), stage, dst)?;
        }
        Ok(true)
    }

    /// The sums of some outputs of one image.
    fn filter<'s>(
        &self,
        job: &Job<'_, '_>,
        batch: usize,
        outputs: [std::ops::Range<usize>; 3],
        (wide, sums): (&mut [f32], &'s mut [f32]),
    ) -> Result<TensorViewMut<'s>> {
        let (mut src, mut origin) = (job.operands.src.narrow(0, batch..batch + 1)?, [0; 3]);
        for (axis, outputs) in outputs.iter().enumerate() {
            let (part, before) =
                reach(self.kernel.shape(), &src, job.operands.origin, axis, outputs.clone())?;
            (src, origin[axis]) = (part, -(before as isize));
        }
        let steps = Some((1.0, Encoding::of(src.info()).scale_and_zero_point().1));
        let mut wide = TensorViewMut::new(&mut wide[..src.info().element_count()], src.shape())?;
        for (from, mut to) in Block::all(&src).zip(BlockMut::all(&mut wide)) {
            convert(from.with_affine(steps), &mut to);
        }
        let dims = [1, 1, outputs[1].len(), job.dims[3], job.dims[4]];
        let mut sums = TensorViewMut::new(&mut sums[..dims.iter().product()], dims)?;
        let part = ConvPart {
            src: wide.view(),
            dst: sums.view_mut(),
            origin,
            first_channel: 0,
            bias: None,
            addend: None,
            activation: Activation::Identity,
        };
        self.kernel.run(job.packed, part, &mut [])?;
        Ok(sums)
    }
}

impl Method for Depthwise {
    fn kind(&self) -> ConvMethod {
        ConvMethod::Depthwise
    }

    fn kernel(&self) -> String {
        format!("i8 {}", self.kernel.variant())
    }

    fn packed_len(&self) -> usize {
        self.kernel.packed_len()
    }

    /// Packs the weights less their zero points.
    fn pack(
        &self,
        ctx: &Context,
        weights: &TensorView<'_>,
        packed: &mut [f32],
        mut scratch: Workspace<'_>,
    ) -> Result<()> {
        let mut wide = blank(&weights.shape(), DataType::F32, &mut scratch)?;
        cast(ctx, weights, wide.view_mut())?;
        let zero_points = weights.info().quantization().map_or(&[0][..], Quantization::zero_points);
        let values = wide.view_mut().into_slice::<f32>()?;
        for (values, &zero_point) in
            values.chunks_mut(values.len() / zero_points.len()).zip(zero_points)
        {
            values.iter_mut().for_each(|value| *value -= zero_point as f32);
        }
        self.kernel.pack(&wide.view(), packed)
    }

    fn workspace_size(&self, dst: &[usize], threads: usize) -> usize {
        bytes_for::<f32>(self.band(dst).1.saturating_mul(threads))
    }

    fn run(
        &self,
        ctx: &Context,
        job: &Job<'_, '_>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'_>,
    ) -> Result<()> {
        let ((rows, slot_len), dims) = (self.band(&job.dims), job.dims);
        let scratch = workspace.take(slot_len.saturating_mul(job.threads))?;
        let weights = dims[4] * (self.kernel.shape().taps() + 32);
        let threads = product_threads(dims.element_count() / dims[4], weights, job.threads);
        // Rows that neighbours share are widened by both, so there is one part for each thread.
        let grid = Grid::new(dims).cut_until(threads, [0, 1, 2]);
        ctx.for_each_with(
            Slots::new(scratch, slot_len, threads),
            Tiles::new(dst, grid)?,
            |(cell, mut tile), slot| {
                if self.run_directly(job, &cell, &mut tile)? {
                    return Ok(());
                }
                let (mut lines, slot) =
                    (BlockMut::all(&mut tile), slot.split_at_mut(self.band_lens(&dims, rows)[0]));
                let addend = job.addend.as_ref().and_then(|addend| Block::all(addend).next());
                for (batch, z) in
                    cell[0].range().flat_map(|batch| cell[1].range().map(move |z| (batch, z)))
                {
                    for top in cell[2].range().step_by(rows) {
                        let ys = top..cell[2].end().min(top + rows);
                        let mut sums = self.filter(
                            job,
                            batch,
                            [z..z + 1, ys.clone(), 0..dims[3]],
                            (slot.0, slot.1),
                        )?;
                        for ((y, sums), dst) in ys.zip(BlockMut::all(&mut sums)).zip(&mut lines) {
                            let first = ((batch * dims[1] + z) * dims[2] + y) * dims[3];
                            let addend = addend
                                .map(|addend| addend.part(&[first..first + dims[3], 0..dims[4]]));
                            job.output.write(sums, 0..dims[4], (&[], addend), dst);
                        }
                    }
                }
                Ok(())
            },
        )
    }
}
