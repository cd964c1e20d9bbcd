//! A product on one thread, blocked for the caches.

use std::ops::Range;

use acl_core::Result;
use acl_core::internal::ensure;

use super::blocking::{AdjacentRows, Blocking, MAX_BLOCK_ROWS, RowSource, Step};
use super::carry::Carry;
use super::pack::blocks;
use super::tile::PanelJob;
use super::{BlockMatrix, GemmKernel, Matrix, MatrixMut, Panels};
use crate::Activation;
use crate::block::{BlockMut, RowStarts};

/// The rows that are multiplied before an activation that is no clamp passes over them.
const ACTIVATED_ROWS: usize = 96;

/// Up to this many rows, reading a right-hand side where it lies beats packing it.
const MAX_ROWS_IN_PLACE: usize = 12;

/// The right-hand side of a product.
#[derive(Clone, Copy, Debug)]
pub enum Rhs<'a> {
    /// Packed beforehand.
    Packed(Panels<'a>),
    /// A matrix times a factor, packed piece by piece as it is needed.
    Scaled(Matrix<'a>, f32),
    /// Quantised in blocks, and expanded piece by piece.
    Blocks(&'a BlockMatrix),
}

/// What follows the sum of products: `activation(bias + sum + addend)`.
#[derive(Clone, Copy, Debug, Default)]
pub struct Epilogue<'a> {
    /// Of the result's shape, with adjacent columns. A row stride of zero repeats one row.
    pub bias: Option<Matrix<'a>>,
    /// Like `bias`.
    pub addend: Option<Matrix<'a>>,
    /// Clamps are applied in registers, and the others to each block while it is in cache.
    pub activation: Activation,
    /// Starts from what the result holds instead of from `bias`.
    pub accumulate: bool,
}

/// A whole product, of which threads compute parts.
#[derive(Clone, Copy, Debug)]
pub struct Product<'a> {
    /// The left-hand side.
    pub lhs: Matrix<'a>,
    /// The right-hand side.
    pub rhs: Rhs<'a>,
    /// What follows.
    pub epilogue: Epilogue<'a>,
}

impl<'a> Epilogue<'a> {
    /// The epilogue of a block of the result.
    pub(crate) fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Result<Self> {
        for term in [self.bias, self.addend].iter().flatten() {
            ensure!(
                rows.end <= term.rows && cols.end <= term.cols && term.col_stride == 1,
                "a term of {} by {} does not suit the result",
                term.rows,
                term.cols
            );
        }
        let block = |term: Matrix<'a>| term.block(rows.clone(), cols.clone());
        Ok(Self { bias: self.bias.map(block), addend: self.addend.map(block), ..*self })
    }
}

impl GemmKernel {
    /// The elements of scratch memory that [`run_part`](Self::run_part) needs, given whether the
    /// left-hand side's columns are adjacent, and whether the right-hand side is packed.
    #[doc(hidden)]
    pub fn scratch_len(&self, depth: usize, adjacent_lhs: bool, packed_rhs: bool) -> usize {
        let lhs = if adjacent_lhs { 0 } else { gathered_rows(depth) * depth };
        let rhs = self.depth_block.min(depth) * self.shape.lanes * self.shape.vectors;
        lhs.next_multiple_of(16) + if packed_rhs { 0 } else { rhs }
    }

    /// Computes the part `dst` of a product, whose first element is at `[row, col]` of the whole.
    /// `col` is a multiple of the panel width. The bits do not depend on how parts are cut.
    #[doc(hidden)]
    pub fn run_part(
        &self,
        product: &Product<'_>,
        [row, col]: [usize; 2],
        mut dst: MatrixMut<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let (rows, depth) = (row..row + dst.rows, product.lhs.cols);
        ensure!(rows.end <= product.lhs.rows, "the result has more rows than the left-hand side");
        let epilogue = product.epilogue.block(rows.clone(), col..col + dst.cols)?;
        let lhs = product.lhs.block(rows, 0..depth);
        if let Some(job) = super::gemv::plan(product, [row, col], &dst) {
            return self.matrix_vector(job, &epilogue, dst);
        }
        if let Rhs::Blocks(rhs) = product.rhs
            && rhs.multiplies_directly(product.lhs.rows)
            && !epilogue.accumulate
        {
            rhs.multiply_few(lhs, col, &dst, scratch)?;
            self.apply_epilogue(&epilogue, dst);
            return Ok(());
        }
        if let Some(lhs) = AdjacentRows::new(lhs) {
            return self.multiply_rows(&lhs, product.rhs, col, &epilogue, dst, scratch);
        }
        let reserved = self.scratch_len(depth, false, true);
        ensure!(scratch.len() >= reserved, "the workspace is too small");
        let (gathered, scratch) = scratch.split_at_mut(reserved);
        for rows in blocks(0..lhs.rows, gathered_rows(depth)) {
            self.gather(lhs.block(rows.clone(), 0..depth), 1.0, gathered, depth);
            let lhs =
                AdjacentRows(Matrix::new(&gathered[..rows.len() * depth], rows.len(), depth)?);
            let epilogue = epilogue.block(rows.clone(), 0..dst.cols)?;
            self.multiply_rows(
                &lhs,
                product.rhs,
                col,
                &epilogue,
                dst.block(rows, 0..dst.cols),
                scratch,
            )?;
        }
        Ok(())
    }

    /// `dst = epilogue(lhs * rhs[.., first_col..])`, with the epilogue's terms aligned to `dst`.
    pub(crate) fn multiply_rows(
        &self,
        lhs: &dyn RowSource,
        rhs: Rhs<'_>,
        first_col: usize,
        epilogue: &Epilogue<'_>,
        dst: MatrixMut<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let layout = match rhs {
            Rhs::Packed(panels) => panels.layout,
            Rhs::Scaled(matrix, _) => self.layout(matrix.rows, matrix.cols),
            Rhs::Blocks(matrix) => matrix.expanded,
        };
        let cols = first_col..first_col + dst.cols;
        // A block that is activated afterwards should still be in L1, if weights are cheap to reread.
        let is_small = layout.storage_len() <= self.l2_elements / 4;
        let rows = if is_small && epilogue.activation.as_clamp().is_none() {
            ACTIVATED_ROWS
        } else {
            usize::MAX
        };
        let blocking = Blocking::new(self, lhs, layout, [0..dst.rows, cols], [rows, usize::MAX])?;
        let epilogue = epilogue.block(0..dst.rows, 0..dst.cols)?;
        let (low, high) = bounds(epilogue.activation);

        let mut run = |step: &Step, carry: Option<&mut Carry>| {
            let (row, col) = (step.rows.start, step.panel.start - first_col);
            let c = dst.at(row, col);
            let term = |term: Option<Matrix<'_>>| {
                term.map_or(ABSENT, |term| (term.at(row, col), term.row_stride))
            };
            let (earlier, sums) =
                ((c.cast_const(), dst.row_stride), RowStarts { first: c, stride: dst.row_stride });
            // SAFETY: the block lies within `dst`.
            let prepare = |carry: &mut Carry| unsafe { carry.prepare(step, sums) };
            let [(start, start_stride), (addend, addend_stride)] = match step.is_first {
                true if epilogue.accumulate => [term(epilogue.addend), earlier],
                true => [term(epilogue.bias), term(epilogue.addend)],
                false if carry.is_none_or(prepare) => [ABSENT, earlier],
                false => [ABSENT; 2],
            };
            let (low, high) = if step.is_last { (low, high) } else { UNCLAMPED };
            let b = self.fetch(rhs, step.ks.clone(), step.panel.clone(), step.rows.len(), scratch);
            let mut job = step.job(b, (c, dst.row_stride));
            if let Rhs::Packed(panels) = rhs {
                (job.upcoming, job.upcoming_len) = step.upcoming(panels);
            }
            let job = PanelJob { start, start_stride, addend, addend_stride, low, high, ..job };
            // SAFETY: the step and `fetch` cover the operands, and the block lies within `dst`
            // and within the terms, which were checked against it.
            unsafe {
                self.run_panel(&job);
                if step.is_last {
                    self.activate(epilogue.activation, c, [job.rows, job.cols], dst.row_stride);
                }
            }
        };
        Carry::with(blocking.is_deep, |mut carry| {
            blocking.for_each(|step| run(step, carry.as_deref_mut()))
        });
        Ok(())
    }

    /// Rows `ks` of a panel, each readable as whole vectors, and their stride.
    #[inline]
    fn fetch(
        &self,
        rhs: Rhs<'_>,
        ks: Range<usize>,
        panel: Range<usize>,
        lhs_rows: usize,
        scratch: &mut [f32],
    ) -> (*const f32, isize) {
        match rhs {
            Rhs::Packed(panels) => panels.rows(ks, panel.start),
            Rhs::Blocks(matrix) => matrix.expand(ks, panel.start, scratch),
            Rhs::Scaled(matrix, scale) => {
                let stride = panel.len().next_multiple_of(self.shape.lanes);
                let block = matrix.block(ks, panel);
                let has_whole_vectors = block.col_stride == 1 && block.cols == stride;
                let is_cheap = lhs_rows <= MAX_ROWS_IN_PLACE || block.row_stride == stride as isize;
                if has_whole_vectors && scale == 1.0 && is_cheap {
                    return (block.first, block.row_stride);
                } else if has_whole_vectors {
                    let mut to = BlockMut::strided(scratch, [block.rows, stride], stride);
                    self.activation.run(
                        &Activation::Linear { scale, offset: -0.0 },
                        Some(block.into()),
                        &mut to,
                    );
                } else {
                    self.gather(block, scale, scratch, stride);
                }
                (scratch.as_ptr(), stride as isize)
            }
        }
    }
}

const UNCLAMPED: (f32, f32) = (f32::NEG_INFINITY, f32::INFINITY);

/// The clamp that a kernel applies for `activation`: none, unless it is one.
pub(crate) fn bounds(activation: Activation) -> (f32, f32) {
    activation.as_clamp().unwrap_or(UNCLAMPED)
}

const ABSENT: (*const f32, isize) = (std::ptr::null(), 0);

/// The rows of a left-hand side with strided columns that are made adjacent at once.
fn gathered_rows(depth: usize) -> usize {
    ((64 << 10) / depth.max(1)).clamp(16, MAX_BLOCK_ROWS)
}
