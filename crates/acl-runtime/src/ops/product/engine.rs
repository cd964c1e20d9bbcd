//! Batched `f32` products on the context's threads.

use acl_core::internal::{PerAxis, Slots, Tiles};
use acl_core::{DataType, Result, Shape, TensorInfo, TensorView, TensorViewMut, Window};
use acl_kernels::internal::{BlockMatrix, Epilogue, Product, Rhs};
use acl_kernels::{Activation, GemmKernel, Matrix, MatrixMut, PackedMatrix};

use super::{cut_product, product_threads};
use crate::Context;
use crate::ops::InF32;
use crate::workspace::{Workspace, bytes_for};

/// The right-hand side of a [`Multiplication`].
#[allow(clippy::large_enum_variant, reason = "a run must not allocate")]
pub(super) enum Right<'a> {
    /// One matrix for the whole batch.
    Packed(&'a PackedMatrix),
    /// `[.., depth, cols]`, and a factor.
    Scaled(TensorView<'a>, f32),
    Blocks(&'a BlockMatrix),
    /// One matrix for the whole batch, which a narrow filter holds.
    Elsewhere,
}

/// `activation(bias + lhs * rhs + addend)`. Leading axes, and all axes of the two terms,
/// broadcast to the result.
pub(super) struct Multiplication<'a, R = Right<'a>> {
    pub(super) lhs: TensorView<'a>,
    pub(super) rhs: R,
    pub(super) bias: Option<TensorView<'a>>,
    pub(super) addend: Option<TensorView<'a>>,
    pub(super) activation: Activation,
}

/// The workspace of [`Multiplication::run`]. `packed` is the scratch memory that the right-hand
/// side needs, if it is packed.
pub(super) fn workspace_size(
    kernel: &GemmKernel,
    lhs: &TensorInfo,
    packed: Option<usize>,
    terms: [Option<&TensorInfo>; 2],
    dst: &TensorInfo,
    threads: usize,
) -> Result<usize> {
    let scratch = bytes_for::<f32>(scratch_len(kernel, lhs, packed).saturating_mul(threads));
    let staged = |info: &TensorInfo, usual| staging(info, packed.is_some(), usual).bytes(info);
    let own = scratch + staged(lhs, InF32::ANY) + staged(dst, InF32::ROWS);
    terms.into_iter().flatten().try_fold(own, |bytes, term| {
        let converted = InF32::ANY.bytes(term);
        let term =
            if converted > 0 { &TensorInfo::new(term.shape(), DataType::F32)? } else { term };
        Ok(bytes + converted + staged(&term.broadcast_to(dst.shape())?, InF32::ROWS))
    })
}

/// The scratch memory for expanding pieces of `rhs`, or for multiplying a few rows with it.
pub(super) fn block_scratch_len(kernel: &GemmKernel, rhs: &BlockMatrix, lhs: &TensorInfo) -> usize {
    kernel.scratch_len(lhs.shape()[lhs.rank() - 1], true, false).max(rhs.scratch_len())
}

/// Whether the rows that share packed weights lie in runs so short, as after a partition into
/// windows, that a copy costs less than streaming the weights for each run.
fn is_scattered(info: &TensorInfo, packed: bool) -> bool {
    const ENOUGH_ROWS: usize = 48;
    let (shape, mut run) = (info.shape(), None);
    let axes =
        shape.iter().zip(info.strides()).rev().skip(1).filter(|(dim, _)| packed && **dim > 1);
    for (&dim, &stride) in axes {
        run = match run {
            None => Some((dim, stride)),
            Some((rows, step)) if stride == step * rows as isize => Some((rows * dim, step)),
            Some((rows, _)) => return rows < ENOUGH_ROWS,
        };
    }
    false
}

fn staging(info: &TensorInfo, packed: bool, usual: InF32) -> InF32 {
    if is_scattered(info, packed) { InF32::ALL } else { usual }
}

/// Two for each multiply-add.
pub(super) fn flops(dst: Result<TensorInfo>, depth: usize) -> u64 {
    dst.map_or(0, |dst| (2 * dst.element_count() as u64).saturating_mul(depth as u64))
}

fn scratch_len(kernel: &GemmKernel, lhs: &TensorInfo, packed: Option<usize>) -> usize {
    let (depth, stride) = (lhs.shape()[lhs.rank() - 1], lhs.strides()[lhs.rank() - 1]);
    kernel.scratch_len(depth, stride == 1 || depth <= 1, packed.is_some()) + packed.unwrap_or(0)
}

impl<'a, R> Multiplication<'a, R> {
    pub(super) fn with_rhs(self, rhs: Right<'a>) -> Multiplication<'a> {
        let Self { lhs, bias, addend, activation, .. } = self;
        Multiplication { lhs, rhs, bias, addend, activation }
    }
}

impl<'a> Multiplication<'a> {
    /// `lhs` and `dst` have a rank of at least two. All but `rhs` may be of any real type.
    pub(super) fn run(
        mut self,
        ctx: &Context,
        kernel: &GemmKernel,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'a>,
        threads: usize,
    ) -> Result<()> {
        if dst.info().is_empty() {
            return Ok(());
        }
        let shape = dst.shape();
        let packed = match self.rhs {
            Right::Scaled(..) => None,
            Right::Blocks(rhs) => Some(block_scratch_len(kernel, rhs, self.lhs.info())),
            _ => Some(0),
        };
        let scratch_len = scratch_len(kernel, self.lhs.info(), packed);
        let scratch = workspace.take::<f32>(scratch_len.saturating_mul(threads))?;
        let staging = |info: &TensorInfo, usual| staging(info, packed.is_some(), usual);
        for term in [&mut self.bias, &mut self.addend].into_iter().flatten() {
            let whole = InF32::ANY.read(ctx, term.clone(), &mut workspace)?.broadcast_to(shape)?;
            *term = staging(whole.info(), InF32::ROWS).read(ctx, whole, &mut workspace)?;
        }
        self.lhs = staging(self.lhs.info(), InF32::ANY).read(ctx, self.lhs, &mut workspace)?;
        self.broadcast_to(&shape)?;

        staging(dst.info(), InF32::ROWS).write(ctx, dst, workspace, |dst, _| {
            let dst = self.merge_batches(dst)?;
            let (shape, last) = (dst.shape(), dst.info().rank() - 1);
            let (depth, cols) = (self.lhs.shape()[last], shape[last]);
            let weights = depth.saturating_mul(cols);
            let threads = product_threads(shape.element_count() / cols, weights, threads);
            let window = Window::from(shape).with_step(last, kernel.layout(depth, cols).width())?;
            let small_weights = last > 1 || weights <= ctx.cpu().caches().l2 / 8;
            let tiles = Tiles::new(dst, cut_product(window, threads, small_weights))?;
            ctx.for_each_with(
                Slots::new(scratch, scratch_len, threads),
                tiles,
                |(cell, mut tile), scratch| {
                    let corner = [cell[last - 1].start(), cell[last].start()];
                    Window::new(&cell[..last - 1])?.indices().try_for_each(|batch| {
                        let mut part = tile.view_mut();
                        for (index, dim) in batch.iter().zip(cell.iter()) {
                            part = part.select(0, index - dim.start())?;
                        }
                        kernel.run_part(
                            &self.product(&batch)?,
                            corner,
                            MatrixMut::from_view(part)?,
                            scratch,
                        )
                    })
                },
            )
        })
    }

    /// Stretches the terms to the result, and the factors to its batch.
    pub(super) fn broadcast_to(&mut self, result: &Shape) -> Result<()> {
        for term in [&mut self.bias, &mut self.addend].into_iter().flatten() {
            *term = term.broadcast_to(result)?;
        }
        self.lhs = broadcast_batch(&self.lhs, result)?;
        if let Right::Scaled(rhs, _) = &mut self.rhs {
            *rhs = broadcast_batch(rhs, result)?;
        }
        Ok(())
    }

    /// Makes more rows of each innermost batch axis that shares its right-hand side, as far as
    /// the strides allow.
    pub(super) fn merge_batches<'d>(
        &mut self,
        mut dst: TensorViewMut<'d>,
    ) -> Result<TensorViewMut<'d>> {
        while let Some(axis) = dst.info().rank().checked_sub(3) {
            let merged = |info: &TensorInfo| {
                let mut dims = PerAxis::from(&*info.shape());
                let batch = dims.remove(axis);
                dims[axis] *= batch;
                info.try_reshape(Shape::new(dims).ok()?).map(|info| info.shape())
            };
            let shared = match &self.rhs {
                Right::Scaled(rhs, _) => rhs.info().strides()[axis] == 0 || rhs.shape()[axis] == 1,
                _ => true,
            };
            let operands = [Some(&mut self.lhs), self.bias.as_mut(), self.addend.as_mut()];
            let mergeable = operands.iter().flatten().all(|view| merged(view.info()).is_some());
            let Some(shape) = merged(dst.info()).filter(|_| shared && mergeable) else { break };
            for view in operands.into_iter().flatten() {
                *view = view.reshape(merged(view.info()).unwrap_or_default())?;
            }
            if let Right::Scaled(rhs, _) = &mut self.rhs {
                *rhs = rhs.select(axis, 0)?;
            }
            dst = dst.reshape(shape)?;
        }
        Ok(dst)
    }

    /// One product of the batch.
    fn product(&self, batch: &[usize]) -> Result<Product<'a>> {
        let matrix = |view: &TensorView<'a>| Matrix::from_view(&matrix_at(view, batch)?);
        let rhs = match &self.rhs {
            Right::Packed(packed) => Rhs::Packed(packed.panels()),
            Right::Scaled(view, scale) => Rhs::Scaled(matrix(view)?, *scale),
            Right::Blocks(blocks) => Rhs::Blocks(blocks),
            Right::Elsewhere => unreachable!("narrow filters run their own products"),
        };
        let epilogue = Epilogue {
            bias: self.bias.as_ref().map(matrix).transpose()?,
            addend: self.addend.as_ref().map(matrix).transpose()?,
            activation: self.activation,
            accumulate: false,
        };
        Ok(Product { lhs: matrix(&self.lhs)?, rhs, epilogue })
    }
}

/// Stretches all axes but the last two to those of `result`.
pub(super) fn broadcast_batch<'a>(view: &TensorView<'a>, result: &Shape) -> Result<TensorView<'a>> {
    let (shape, batch) = (view.shape(), &result[..result.rank() - 2]);
    view.broadcast_to(
        batch.iter().chain(&shape[shape.rank() - 2..]).copied().collect::<PerAxis<_>>(),
    )
}

/// The last two axes, at this index of the others.
pub(super) fn matrix_at<'a>(view: &TensorView<'a>, batch: &[usize]) -> Result<TensorView<'a>> {
    batch.iter().try_fold(view.clone(), |view, &index| view.select(0, index))
}
