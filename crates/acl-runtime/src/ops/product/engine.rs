//! Batched `f32` products on the context's threads.

use acl_core::internal::{PerAxis, Slots, Tiles};
use acl_core::{Result, Shape, TensorInfo, TensorView, TensorViewMut, Window};
use acl_kernels::internal::{Epilogue, Product, Rhs};
use acl_kernels::{Activation, GemmKernel, Matrix, MatrixMut, PackedMatrix};

use super::{cut_product, product_threads};
use crate::Context;
use crate::ops::Adjacent;
use crate::workspace::{Workspace, bytes_for};

/// The right-hand side of a [`Multiplication`].
#[allow(clippy::large_enum_variant, reason = "a run must not allocate")]
pub(super) enum Right<'a> {
    /// One matrix for the whole batch.
    Packed(&'a PackedMatrix),
    /// `[.., depth, cols]`, and a factor.
    Scaled(TensorView<'a>, f32),
}

/// `activation(bias + lhs * rhs + addend)`. Leading axes, and all axes of the two terms,
/// broadcast to the result.
pub(super) struct Multiplication<'a> {
    pub(super) lhs: TensorView<'a>,
    pub(super) rhs: Right<'a>,
    pub(super) bias: Option<TensorView<'a>>,
    pub(super) addend: Option<TensorView<'a>>,
    pub(super) activation: Activation,
}

/// The workspace of [`Multiplication::run`].
pub(super) fn workspace_size(
    kernel: &GemmKernel,
    lhs: &TensorInfo,
    packed: bool,
    terms: [Option<&TensorInfo>; 2],
    dst: &TensorInfo,
    threads: usize,
) -> Result<usize> {
    let scratch = bytes_for::<f32>(scratch_len(kernel, lhs, packed).saturating_mul(threads));
    let staged = |info: &TensorInfo| requirement(info, packed).bytes(info);
    let lhs = if is_scattered(lhs, packed) { staged(lhs) } else { 0 };
    terms.into_iter().flatten().try_fold(scratch + lhs + staged(dst), |bytes, term| {
        Ok(bytes + staged(&term.broadcast_to(dst.shape())?))
    })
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

/// What the result, or a term of its shape, must have adjacent.
fn requirement(info: &TensorInfo, packed: bool) -> Adjacent {
    if is_scattered(info, packed) { Adjacent::All } else { Adjacent::Rows }
}

/// Two for each multiply-add.
pub(super) fn flops(dst: Result<TensorInfo>, depth: usize) -> u64 {
    dst.map_or(0, |dst| (2 * dst.element_count() as u64).saturating_mul(depth as u64))
}

fn scratch_len(kernel: &GemmKernel, lhs: &TensorInfo, packed: bool) -> usize {
    let (depth, stride) = (lhs.shape()[lhs.rank() - 1], lhs.strides()[lhs.rank() - 1]);
    kernel.scratch_len(depth, stride == 1 || depth <= 1, packed)
}

impl<'a> Multiplication<'a> {
    /// `lhs` and `dst` have a rank of at least two.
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
        let packed = matches!(self.rhs, Right::Packed(_));
        let scratch_len = scratch_len(kernel, self.lhs.info(), packed);
        let scratch = workspace.take::<f32>(scratch_len.saturating_mul(threads))?;
        for term in [&mut self.bias, &mut self.addend].into_iter().flatten() {
            let whole = term.broadcast_to(shape)?;
            *term = requirement(whole.info(), packed).read(ctx, whole, &mut workspace)?;
        }
        if is_scattered(self.lhs.info(), packed) {
            self.lhs = Adjacent::All.read(ctx, self.lhs, &mut workspace)?;
        }
        self.lhs = broadcast_batch(&self.lhs, &shape)?;
        if let Right::Scaled(rhs, _) = &mut self.rhs {
            *rhs = broadcast_batch(rhs, &shape)?;
        }

        requirement(dst.info(), packed).write(ctx, dst, workspace, |dst, _| {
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

    /// Makes more rows of each innermost batch axis that shares its right-hand side, as far as
    /// the strides allow.
    fn merge_batches<'d>(&mut self, mut dst: TensorViewMut<'d>) -> Result<TensorViewMut<'d>> {
        while let Some(axis) = dst.info().rank().checked_sub(3) {
            let merged = |info: &TensorInfo| {
                let mut dims = PerAxis::from(&*info.shape());
                let batch = dims.remove(axis);
                dims[axis] *= batch;
                info.try_reshape(Shape::new(dims).ok()?).map(|info| info.shape())
            };
            let shared = match &self.rhs {
                Right::Packed(_) => true,
                Right::Scaled(rhs, _) => rhs.info().strides()[axis] == 0 || rhs.shape()[axis] == 1,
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
        let matrix = |view: &TensorView<'a>| {
            Matrix::from_view(
                &batch.iter().try_fold(view.clone(), |view, &index| view.select(0, index))?,
            )
        };
        let rhs = match &self.rhs {
            Right::Packed(packed) => Rhs::Packed(packed.panels()),
            Right::Scaled(view, scale) => Rhs::Scaled(matrix(view)?, *scale),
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
