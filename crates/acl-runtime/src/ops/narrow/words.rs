//! A narrow filter as a product of words: each window is a row.
//!
//! With `a` and `b` as the kernel sees them, and `za` and `zb` their zero points,
//! `Σ(a - za)(b - zb) = Σab - za (Σb - depth zb) - zb Σa`. The sums of `b` are taken when it is
//! packed. Those of `a` are needed only if the weights are not symmetric, and come from one more
//! product, with a column of ones.

use acl_core::internal::{Slots, Tiles};
use acl_core::{DataType, Result, TensorInfo, TensorView, TensorViewMut, Window};
use acl_kernels::ConvMethod;
use acl_kernels::internal::{
    Block, BlockMut, ConvParams, ConvShape, Encoding, PanelLayout, Panels, Sums, WordGemm,
    WordWindows,
};

use super::{Corrections, Job, Method, blank, reach};
use crate::Context;
use crate::ops::{Map, convert_values, cut_product, map_rows, present, product_threads};
use crate::workspace::{Workspace, bytes_for};

/// The rows whose sums are taken at once.
const ROW_SUMS: usize = 384;

/// Packed weights are the panels of each group, those of the column of ones, and the column sums.
#[derive(Clone, Debug)]
pub(super) struct Words {
    gemm: WordGemm,
    /// The input channels of a group.
    inputs: usize,
    /// With each group's inputs padded to what the kernel takes at once.
    padded: ConvShape,
    layout: PanelLayout,
    ones: PanelLayout,
}

impl Words {
    pub(super) fn new(gemm: WordGemm, shape: ConvShape) -> Result<Self> {
        let group_inputs = shape.group_inputs.next_multiple_of(gemm.granule());
        let padded = ConvShape::new(ConvParams { group_inputs, ..*shape })?;
        let [layout, ones] =
            [shape.group_outputs, 1].map(|cols| gemm.layout(shape.taps() * group_inputs, cols));
        Ok(Self { gemm, inputs: shape.group_inputs, padded, layout, ones })
    }

    fn panels_len(&self) -> usize {
        self.layout.storage_len().saturating_mul(self.padded.groups)
    }

    /// What stands for zero in the left-hand side as the kernel sees it.
    fn zero_point(&self, src: &TensorInfo) -> i32 {
        Encoding::of(src).scale_and_zero_point().1 + shift(src.data_type(), self.gemm.elements()[0])
    }

    /// The dimensions of a source that holds every window of `dst`, padding included.
    fn source_dims(&self, dst: &[usize]) -> [usize; 5] {
        let span = |axis: usize| self.padded.span(axis, dst[1 + axis]);
        [dst[0], span(0), span(1), span(2), self.padded.groups * self.padded.group_inputs]
    }

    /// The source itself if the kernel can read it, or else a copy in its type, with the padding.
    fn source<'a, 'w: 'a>(
        &self,
        ctx: &Context,
        job: &Job<'_, 'a>,
        workspace: &mut Workspace<'w>,
    ) -> Result<TensorView<'a>> {
        let (mut src, dims) = (job.operands.src.clone(), self.source_dims(&job.dims));
        let mut before = [0; 3];
        for (axis, before) in before.iter_mut().enumerate() {
            (src, *before) =
                reach(&self.padded, &src, job.operands.origin, axis, 0..job.dims[1 + axis])?;
        }
        let is_whole = *src.shape() == dims;
        if is_whole && WordWindows::can_read(&self.gemm, &self.padded, src.info()) {
            return Ok(src);
        }
        let (element, size) = (self.gemm.elements()[0], src.shape());
        let ConvParams { groups, group_inputs, .. } = *self.padded;
        let mut copy = blank(&dims, element, workspace)?;
        if !is_whole {
            let (zero_point, all) = (self.zero_point(src.info()), copy.view_mut());
            match element.size() {
                1 => all.reinterpret(DataType::U8)?.into_slice()?.fill(zero_point as u8),
                _ => all.reinterpret(DataType::I16)?.into_slice()?.fill(zero_point as i16),
            }
        }
        if element.size() == 1 && (self.inputs, dims[4]) == (3, 4) {
            let bytes: &mut [u8] = copy.view_mut().reinterpret(DataType::U8)?.into_slice()?;
            let words = TensorViewMut::new::<u32>(bytemuck::cast_slice_mut(bytes), &dims[..4])?;
            interleave(ctx, &src, within(words, before, &size)?, element)?;
            return Ok(copy.into_view());
        }
        let inside = within(copy.view_mut(), before, &size)?;
        let grouped = |channels| [size[0], size[1], size[2], size[3], groups, channels];
        let (src, mut inside) =
            (src.reshape(grouped(self.inputs))?, inside.reshape(grouped(group_inputs))?);
        // Rows of so few channels are too short to loop over, so each goes by itself.
        let at_once = if self.inputs < 4 { 1 } else { self.inputs };
        for channels in (0..self.inputs).step_by(at_once).map(|first| first..first + at_once) {
            recode(ctx, &src.narrow(5, channels.clone())?, inside.view_mut().narrow(5, channels)?)?;
        }
        Ok(copy.into_view())
    }
}

impl Method for Words {
    fn kind(&self) -> ConvMethod {
        if self.padded.taps() == 1 { ConvMethod::Gemm } else { ConvMethod::Indirect }
    }

    fn kernel(&self) -> String {
        self.gemm.to_string()
    }

    fn packed_len(&self) -> usize {
        self.panels_len().saturating_add(self.ones.storage_len() + self.padded.outputs())
    }

    fn pack(
        &self,
        ctx: &Context,
        weights: &TensorView<'_>,
        packed: &mut [f32],
        mut scratch: Workspace<'_>,
    ) -> Result<()> {
        let ConvParams { kernel: [depth, height, width], group_inputs, group_outputs, .. } =
            *self.padded;
        let (outputs, element) = (self.padded.outputs(), self.gemm.elements()[1]);
        let words = self.padded.taps() * group_inputs / self.gemm.per_word();
        let columns = scratch.take::<f32>((outputs + 1) * words)?;
        columns.fill(0.0);
        let info = TensorInfo::new([outputs + 1, depth, height, width, group_inputs], element)?;
        let all = TensorViewMut::from_bytes(bytemuck::cast_slice_mut(columns), info)?;
        let (real, ones) = all.narrow(4, 0..self.inputs)?.split_at(0, outputs)?;
        recode(ctx, weights, real)?;
        if element.is_integer() {
            recode(ctx, &TensorView::new(&[1i8], [])?, ones)?;
        }

        let (panels, rest) = packed.split_at_mut(self.panels_len());
        let (ones, sums) = rest.split_at_mut(self.ones.storage_len());
        let (len, group_words) = (self.layout.storage_len(), group_outputs * words);
        for group in 0..self.padded.groups {
            let columns = &columns[group * group_words..][..group_words];
            self.gemm.pack(columns, self.layout, &mut panels[group * len..][..len])?;
        }
        self.gemm.pack(&columns[outputs * words..], self.ones, ones)?;
        for (output, sum) in bytemuck::cast_slice_mut::<_, i32>(sums).iter_mut().enumerate() {
            let column = &columns[output * words..][..words];
            *sum = match element {
                DataType::I8 => total::<i8>(column),
                DataType::I16 => total::<i16>(column),
                _ => 0,
            };
        }
        Ok(())
    }

    fn corrections<'a>(
        &self,
        packed: &'a [f32],
        src: &TensorInfo,
        weights: &TensorInfo,
    ) -> Corrections<'a> {
        let [lhs, rhs] = self.gemm.elements();
        if lhs.is_float() {
            return Corrections { sums: Sums::Floats, ..Corrections::NONE };
        }
        let sums = bytemuck::cast_slice(&packed[self.panels_len() + self.ones.storage_len()..]);
        Corrections {
            sums: Sums::Integers,
            lhs_zero_point: self.zero_point(src),
            columns: Some((shift(weights.data_type(), rhs), sums)),
        }
    }

    fn workspace_size(&self, dst: &[usize], threads: usize) -> usize {
        bytes_for::<u16>(self.source_dims(dst).into_iter().fold(1, usize::saturating_mul))
            + bytes_for::<f32>(self.gemm.scratch_len().saturating_mul(threads))
    }

    fn run(
        &self,
        ctx: &Context,
        job: &Job<'_, '_>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'_>,
    ) -> Result<()> {
        let src = self.source(ctx, job, &mut workspace)?;
        let ConvParams { groups, group_outputs, .. } = *self.padded;
        let pixels = job.dims[..4].iter().product();
        let dst = dst.reshape([pixels, groups, group_outputs])?.permute(&[1, 0, 2])?;

        let scratch = workspace.take(self.gemm.scratch_len().saturating_mul(job.threads))?;
        let threads =
            product_threads(pixels, self.panels_len() + 16 * self.padded.outputs(), job.threads);
        let window = Window::from(dst.shape()).with_step(2, self.layout.width())?;
        let grid =
            cut_product(window, threads, self.layout.storage_len() <= ctx.cpu().caches().l2 / 8);
        let slots = Slots::new(scratch, self.gemm.scratch_len(), threads);
        ctx.for_each_with(slots, Tiles::new(dst, grid)?, |(cell, mut tile), scratch| {
            let addend = job.addend.as_ref().and_then(|addend| Block::all(addend).next());
            for (group, mut dst) in cell[0].range().zip(BlockMut::all(&mut tile)) {
                let outputs = [1, 2, 3].map(|axis| job.dims[axis]);
                let windows = WordWindows::new(&self.gemm, &self.padded, &src, outputs, group)?;
                let weights = Panels::nth(job.packed, self.layout, group);
                if let (Some((finish, stage)), None) = (job.output.single_stage(), addend) {
                    let (corner, first) =
                        ([1, 2].map(|axis| cell[axis].start()), group * group_outputs);
                    let stage = stage.part(&[0..0, first + corner[1]..first + cell[2].end()]);
                    self.gemm.multiply_and_finish(
                        (&windows, weights),
                        corner,
                        scratch,
                        (finish, &stage),
                        &mut dst,
                    )?;
                    continue;
                }
                let chunk = if job.output.needs_row_sums() { ROW_SUMS } else { usize::MAX };
                for first in cell[1].range().step_by(chunk) {
                    let (rows, mut row_sums) =
                        (first..cell[1].end().min(first.saturating_add(chunk)), [0; ROW_SUMS]);
                    if job.output.needs_row_sums() {
                        let ones = Panels::nth(&job.packed[self.panels_len()..], self.ones, 0);
                        self.gemm.multiply(
                            &windows,
                            ones,
                            [rows.clone(), 0..1],
                            scratch,
                            &mut |[rows, _], mut sums| {
                                for (at, row) in rows.enumerate() {
                                    row_sums[row - first] = sums.row::<f32>(at)[0].to_bits() as i32;
                                }
                            },
                        )?;
                    }
                    self.gemm.multiply(
                        &windows,
                        weights,
                        [rows, cell[2].range()],
                        scratch,
                        &mut |[rows, cols], sums| {
                            let from = |range: &std::ops::Range<usize>, start| {
                                range.start - start..range.end - start
                            };
                            let dst = dst.part(&[
                                from(&rows, cell[1].start()),
                                from(&cols, cell[2].start()),
                            ]);
                            let cols = group * group_outputs + cols.start
                                ..group * group_outputs + cols.end;
                            let row_sums = row_sums.get(from(&rows, first)).unwrap_or_default();
                            let addend = addend.map(|addend| addend.part(&[rows, cols.clone()]));
                            job.output.write(sums, cols, (row_sums, addend), dst);
                        },
                    )?;
                }
            }
            Ok(())
        })
    }
}

/// What [`recode`] adds to bytes: they are signed for every kernel but that of unsigned ones.
fn shift(from: DataType, to: DataType) -> i32 {
    match (from, to) {
        (DataType::U8, DataType::I8 | DataType::I16) => -128,
        (DataType::I8, DataType::U8) => 128,
        _ => 0,
    }
}

/// Writes a factor in the type that the kernel takes it in.
fn recode(ctx: &Context, src: &TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
    let (from, to) = (src.info().data_type(), dst.info().data_type());
    if to.is_float() {
        return convert_values(ctx, src, dst);
    }
    let (src, flip) = (src.reinterpret(DataType::U8)?, shift(from, to) as u8);
    if to == DataType::I16 {
        let widen = |x: u8| i16::from((x ^ flip) as i8);
        return Map::plain([DataType::U8], to)
            .run(ctx, [Some(&src)], dst, &|src, dst| map_rows(src, dst, widen));
    }
    let (map, dst) = (Map::plain([DataType::U8], DataType::U8), dst.reinterpret(DataType::U8)?);
    map.run(ctx, [Some(&src)], dst, &|src, dst| map_rows(src, dst, |x: u8| x ^ flip))
}

/// The pixels of `padded` that come from an image of `size`.
fn within<'a>(
    padded: TensorViewMut<'a>,
    before: [usize; 3],
    size: &[usize],
) -> Result<TensorViewMut<'a>> {
    (0..3).try_fold(padded, |view, i| view.narrow(1 + i, before[i]..before[i] + size[1 + i]))
}

/// [`recode`] to bytes for the three colours of an image, which make one word of each pixel.
fn interleave(
    ctx: &Context,
    src: &TensorView<'_>,
    dst: TensorViewMut<'_>,
    to: DataType,
) -> Result<()> {
    let (bytes, flip) = (src.reinterpret(DataType::U8)?, shift(src.info().data_type(), to) as u8);
    let colours = [bytes.select(4, 0)?, bytes.select(4, 1)?, bytes.select(4, 2)?];
    let map = Map::plain([DataType::U8; 3], DataType::U32);
    map.run(ctx, colours.each_ref().map(Some), dst, &|colours, dst| {
        let colours = present(colours);
        for row in 0..colours[0].shape()[0] {
            let [r, g, b] = colours.map(|colour| colour.row::<u8>(row));
            for (word, ((&r, &g), &b)) in dst.row(row).iter_mut().zip(r.iter().zip(g).zip(b)) {
                let [r, g, b] = [r, g, b].map(|byte| u32::from(byte ^ flip));
                *word = u32::from_le(r | g << 8 | b << 16);
            }
        }
    })
}

/// The sum of the elements in some words.
fn total<T: bytemuck::Pod + Into<i32>>(words: &[f32]) -> i32 {
    bytemuck::cast_slice::<_, T>(words).iter().fold(0, |sum, &x| sum.wrapping_add(x.into()))
}
