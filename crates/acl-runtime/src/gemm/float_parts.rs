//! Shares out a batch of matmuls whose sources and results are `f32`.

use acl_kernels::internal::{Block, BlockMut, Epilogue, Word};
use acl_kernels::{Matrix, MatrixMut};

use super::driver::{Cut, Work};
use super::method::Job;
use crate::operator::prelude::*;

/// A part of one matrix of the batch. The operands are those of the whole matrix.
pub(super) struct FloatPart<'a> {
    pub lhs: Matrix<'a>,
    /// Absent if they are constant.
    pub weights: Option<Matrix<'a>>,
    pub epilogue: Epilogue<'a>,
    /// The row and the column at which `dst` starts.
    pub corner: [usize; 2],
    pub dst: MatrixMut<'a>,
}

/// Computes a part with one thread's scratch memory.
type PartFn<'a> = dyn Fn(FloatPart<'_>, &mut [Word]) -> Result<()> + Sync + 'a;

/// Calls `body` for parts that cover `dst`, and start at multiples of `width` columns. Unless
/// `shares_rows`, few of them have the same rows, which suits a body that prepares its rows.
pub(super) fn for_each_part<'j>(
    Job { operands, driver, .. }: Job<'j>,
    dst: TensorViewMut<'_>,
    width: usize,
    shares_rows: bool,
    body: &PartFn<'_>,
) -> Result<()> {
    let (shape, last) = (dst.shape(), dst.info().rank() - 1);
    let (depth, cols) = (operands.src.shape()[last], shape[last]);
    let weights = depth.saturating_mul(cols);
    let bias = operands.bias.as_ref().map(TensorView::as_slice).transpose()?;
    let work = Work {
        steps: &[width],
        rows: shape.element_count() / cols,
        weights,
        cut: Cut::Gemm { reread: if last == 1 && shares_rows { weights } else { 0 }, growth: 1.0 },
    };
    driver.run(work, dst, &|cell, mut part, scratch| {
        let corner = [cell[last - 1].start(), cell[last].start()];
        // The matrices of an operand in the part's batches.
        let matrices = |view: &TensorView<'j>| -> Result<_> {
            let own =
                (0..last - 1).try_fold(view.clone(), |it, at| it.narrow(at, cell[at].range()));
            Ok(Block::all_or_empty(&own?).map(Block::matrix))
        };
        let mut weights = operands.weights.as_ref().map(matrices).transpose()?;
        let mut addends = operands.addend.as_ref().map(matrices).transpose()?;
        for (lhs, mut dst) in matrices(&operands.src)?.zip(BlockMut::all(&mut part)) {
            let weights = weights.as_mut().and_then(Iterator::next);
            let addend = addends.as_mut().and_then(Iterator::next);
            let activation = operands.activation;
            let epilogue = Epilogue { bias, addend, activation, accumulate: false };
            body(FloatPart { lhs, weights, epilogue, corner, dst: dst.matrix() }, scratch)?;
        }
        Ok(())
    })
}

/// Whether the rows lie in runs so short, as after a partition into windows, that a copy costs less
/// than streaming packed weights for each run.
pub(super) fn has_short_runs(info: &TensorInfo) -> bool {
    const ENOUGH_ROWS: usize = 48;
    let (shape, mut run) = (info.shape(), None);
    let axes = shape.iter().zip(info.strides()).rev().skip(1).filter(|(dim, _)| **dim > 1);
    for (&dim, &stride) in axes {
        run = match run {
            None => Some((dim, stride)),
            Some((rows, step)) if stride == step * rows as isize => Some((rows * dim, step)),
            Some((rows, _)) => return rows < ENOUGH_ROWS,
        };
    }
    false
}
