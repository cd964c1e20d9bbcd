//! Right-hand sides that stay in fewer than 32 bits while the sums are in `f32`.
//!
//! A few rows are multiplied straight from the stored words, at the speed of memory. For more, each
//! piece of a panel is expanded to `f32` for the microkernel.

use std::fmt;
use std::ops::Range;

use acl_core::Result;
use acl_core::internal::ensure;

use super::microkernel::Word;
use super::panels::PanelLayout;
use crate::chunks::chunks;
use crate::copy::copy_run;
use crate::matrix::{Matrix, MatrixMut};
use crate::vector::Vector;

/// Kernels that read the stored words add a whole column to one `f32` total, a few dozen products
/// at a time. Beyond this depth, which is far beyond any layer's, that would round too often.
pub(super) const MAX_DIRECT_DEPTH: usize = 1 << 16;

/// The bytes between the weights that are read and those that are prefetched.
pub(super) const AHEAD: usize = 4096;

/// Asks for the weights that will be read a little after these. Panels follow each other in
/// memory, so it looks past the end of one, and past that of a page.
#[inline(always)]
pub(super) fn prefetch_ahead<V: Vector, T>(v: V, weights: *const T) {
    v.prefetch_l1(weights.wrapping_byte_add(AHEAD).cast());
}

/// How one packed matrix is stored, with the kernels that read it. `col` is always the first
/// column of a panel.
pub trait Compression: fmt::Debug + Send + Sync {
    /// The form of the weights, and the variant that reads them.
    fn describe(&self) -> String;

    /// The layout of the same matrix in `f32`.
    fn expanded(&self) -> PanelLayout;

    /// About the word at which row `k` of a panel starts, for prefetching.
    fn position(&self, k: usize, col: usize) -> usize;

    /// Writes rows `ks` of a panel to `to`, as the expanded layout has them.
    fn expand(&self, packed: &[Word], ks: Range<usize>, col: usize, to: &mut [f32]);

    /// The most rows for which decoding the weights again is faster than expanding them.
    fn max_gemv_rows(&self) -> usize;

    /// The elements of a row as [`gemv`](Self::gemv) takes it: at least the depth.
    fn row_len(&self) -> usize;

    /// Completes a row whose inputs are followed by zeros.
    fn prepare_row(&self, _row: &mut [f32]) {}

    /// Multiplies a prepared row by a panel. `totals` are its whole vectors, and start as zeros.
    fn gemv(&self, packed: &[Word], col: usize, row: &[f32], totals: &mut [f32]);
}

impl dyn Compression + '_ {
    /// The scratch memory for a few rows.
    pub fn scratch_len(&self) -> usize {
        self.expanded().width + self.max_gemv_rows() * self.row_len()
    }

    /// Whether [`multiply_few`](Self::multiply_few) suits so many rows.
    pub(super) fn suits_gemv(&self, rows: usize) -> bool {
        rows <= self.max_gemv_rows() && self.expanded().depth <= MAX_DIRECT_DEPTH
    }

    /// `dst = lhs * packed[.., first_col..]`. Each panel meets all the rows while it is in cache.
    pub(super) fn multiply_few(
        &self,
        packed: &[Word],
        lhs: Matrix<'_>,
        first_col: usize,
        dst: &MatrixMut<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let (layout, len, cols) =
            (self.expanded(), self.row_len(), first_col..first_col + dst.cols);
        layout.check_panels(&cols)?;
        ensure!(lhs.cols == layout.depth, "the right-hand side does not suit the kernel");
        ensure!(scratch.len() >= self.scratch_len(), "the workspace is too small");
        let (totals, rows) = scratch.split_at_mut(layout.width);
        lhs.copy_to(rows, len);
        (0..dst.rows).for_each(|row| self.prepare_row(&mut rows[row * len..][..len]));
        for cols in chunks(cols, layout.width) {
            let totals = &mut totals[..layout.locate(0, cols.start).1];
            for row in 0..dst.rows {
                totals.fill(0.0);
                self.gemv(packed, cols.start, &rows[row * len..][..len], totals);
                // SAFETY: these columns of `dst` exist, and a panel's totals cover them.
                unsafe {
                    copy_run(totals.as_ptr(), dst.at(row, cols.start - first_col), cols.len())
                };
            }
        }
        Ok(())
    }
}
