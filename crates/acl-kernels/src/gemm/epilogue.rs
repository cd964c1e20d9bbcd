//! What follows the sums of an `f32` GEMM.

use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use acl_core::Result;
use acl_core::internal::ensure;
use pulp::Scalar;

use super::kernel::GemmKernel;
use super::microkernel::Word;
use crate::block::RowStarts;
use crate::elementwise::Activation;
use crate::matrix::{Matrix, MatrixMut};
use crate::vector::Lanewise;

pub(super) const UNCLAMPED: (f32, f32) = (f32::NEG_INFINITY, f32::INFINITY);

/// `activation(bias + sum + addend)`. A microkernel applies it to its tile, in registers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Epilogue<'a> {
    /// One value for each column.
    pub bias: Option<&'a [f32]>,
    /// Of the result's shape, with adjacent columns.
    pub addend: Option<Matrix<'a>>,
    /// One that is no clamp is applied afterwards, to each block while it is in cache.
    pub activation: Activation,
    /// Starts from what the result holds instead of from `bias`.
    pub accumulate: bool,
}

impl Epilogue<'_> {
    /// The epilogue of some of the rows and columns.
    #[inline]
    pub(crate) fn part(&self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        let covers = |addend: Matrix<'_>| {
            rows.end <= addend.rows && cols.end <= addend.cols && addend.col_stride == 1
        };
        ensure!(
            self.bias.is_none_or(|bias| cols.end <= bias.len()) && self.addend.is_none_or(covers),
            "the bias or the addend does not suit the result"
        );
        Ok(Self {
            bias: self.bias.map(|bias| &bias[cols.clone()]),
            addend: self.addend.map(|addend| addend.block(rows, cols)),
            ..*self
        })
    }

    /// A job's start and addend in the first pass over the sums `c`, which begin at this corner.
    #[inline]
    pub(super) fn first_terms(
        &self,
        [row, col]: [usize; 2],
        c: RowStarts<Word>,
    ) -> [RowStarts<Word>; 2] {
        const NULL: RowStarts<Word> = RowStarts::NULL;
        let bias = self.bias.map_or(NULL, |it| RowStarts::new(it[col..].as_ptr(), 0));
        let addend = self.addend.map_or(NULL, |it| RowStarts::new(it.at(row, col), it.row_stride));
        if self.accumulate { [addend, c] } else { [bias, addend] }
    }

    /// Finishes the plain sums that a GEMV or a block-quantised GEMM has left in `dst`.
    pub(super) fn apply(&self, kernel: &GemmKernel, dst: MatrixMut<'_>) -> Result<()> {
        let Self { bias, addend, activation, .. } = self.part(0..dst.rows, 0..dst.cols)?;
        let (low, high) = bounds(activation);
        let is_clamped = (low, high) != UNCLAMPED;
        let has_terms = (bias.is_some() || addend.is_some() || is_clamped) && dst.cols > 0;
        for row in 0..if has_terms { dst.rows } else { 0 } {
            // SAFETY: the row is within `dst`, and so within the addend, whose columns are adjacent.
            let (sums, addend) = unsafe {
                let addend = addend.map(|it| from_raw_parts(it.at(row, 0), dst.cols));
                (from_raw_parts_mut(dst.at(row, 0), dst.cols), addend)
            };
            for terms in [bias, addend].into_iter().flatten() {
                sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
            }
            if is_clamped {
                sums.iter_mut().for_each(|sum| *sum = Scalar.clamp(*sum, low, high));
            }
        }
        let rows = RowStarts::new(dst.first, dst.row_stride);
        // SAFETY: the rows are those of `dst`.
        unsafe { kernel.activate(activation, rows, [dst.rows, dst.cols]) };
        Ok(())
    }
}

/// The clamp that a kernel applies for `activation`: none, unless it is one.
pub(crate) fn bounds(activation: Activation) -> (f32, f32) {
    activation.as_clamp().unwrap_or(UNCLAMPED)
}
