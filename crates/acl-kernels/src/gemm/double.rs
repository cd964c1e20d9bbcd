//! A GEMM of `f64` on one thread, in Goto's blocks.

use acl_core::Result;
use acl_core::internal::ensure;

use super::double_tile::{DoubleJob, DoubleMicrokernel, GEMM_F64};
use super::kernel::GemmKernel;
use super::slices::{check_sizes, with_scratch};
use crate::block::RowStarts;
use crate::chunks::{chunks, even_chunk};
use crate::matrix::{Matrix, MatrixMut};

/// The depth of a pass, and the columns of a stripe of the right-hand side.
const KC: usize = 256;
const NC: usize = 1024;

/// A right-hand side that spans so many elements stays in L1 as it lies.
const SMALL: usize = 4096;

/// With so many columns, the left-hand side is worth copying out of a stride that suits no cache.
const WIDE: usize = 256;

/// Which sides are copied, and how a result is cut.
struct Blocks {
    mc: usize,
    kc: usize,
    nc: usize,
    packs_lhs: bool,
    /// Otherwise only a last panel is, that ends within a vector.
    packs_rhs: bool,
}

impl GemmKernel {
    /// [`multiply`](Self::multiply) for `f64`.
    ///
    /// ```
    /// use acl_kernels::{GemmKernel, Matrix, MatrixMut};
    ///
    /// let (a, mut c) = (Matrix::new(&[1.0, 1e-12], 1, 2)?, [0.0]);
    /// GemmKernel::default().multiply_f64(a, Matrix::new(&[1.0; 2], 2, 1)?, MatrixMut::new(&mut c, 1, 1)?)?;
    /// assert_eq!(c, [1.000000000001]);
    /// # Ok::<(), acl_core::Error>(())
    /// ```
    pub fn multiply_f64(
        &self,
        a: Matrix<'_, f64>,
        b: Matrix<'_, f64>,
        c: MatrixMut<'_, f64>,
    ) -> Result<()> {
        check_sizes([a.rows, a.cols], [b.rows, b.cols], [c.rows, c.cols])?;
        let micro = self.double_microkernel();
        let blocks = self.blocks(a, b);
        let len = blocks.scratch_lens(micro, b).iter().sum();
        with_scratch(len, |scratch| blocks.multiply(micro, [a, b], c, scratch))
    }

    /// The most scratch memory that [`run_f64`](Self::run_f64) needs, for so many rows, depth and columns.
    #[doc(hidden)]
    pub fn scratch_len_f64(&self, [rows, depth, cols]: [usize; 3]) -> usize {
        let cols = cols.min(NC).next_multiple_of(self.double_microkernel().tile.nr());
        ((rows.min(self.double_mc()) + cols) * depth.min(KC) + 8).next_multiple_of(8)
    }

    /// [`multiply_f64`](Self::multiply_f64) in lent memory. The bits of an element depend only on
    /// its row and its column.
    #[doc(hidden)]
    pub fn run_f64(
        &self,
        sides @ [a, b]: [Matrix<'_, f64>; 2],
        c: MatrixMut<'_, f64>,
        scratch: &mut [f64],
    ) -> Result<()> {
        check_sizes([a.rows, a.cols], [b.rows, b.cols], [c.rows, c.cols])?;
        self.blocks(a, b).multiply(self.double_microkernel(), sides, c, scratch)
    }

    /// It is not a field, so that programs without `f64` leave out its code.
    #[inline]
    fn double_microkernel(&self) -> &'static DoubleMicrokernel {
        GEMM_F64.widest(self.features).function()
    }

    /// A block of the left-hand side takes a quarter of L2.
    #[inline]
    fn double_mc(&self) -> usize {
        (self.micro.l2_words / (8 * KC) / 6).clamp(4, 32) * 6
    }

    #[inline]
    fn blocks(&self, a: Matrix<'_, f64>, b: Matrix<'_, f64>) -> Blocks {
        let is_small = b.rows.saturating_mul(b.row_stride.unsigned_abs()) <= SMALL;
        Blocks {
            mc: a.rows.clamp(1, self.double_mc()),
            kc: even_chunk(a.cols, KC),
            nc: b.cols.clamp(1, NC),
            packs_lhs: b.cols >= WIDE,
            packs_rhs: b.col_stride != 1 || !is_small && a.rows > 6,
        }
    }
}

impl Blocks {
    /// For the right-hand side, and for the left.
    #[inline]
    fn scratch_lens(&self, micro: &DoubleMicrokernel, b: Matrix<'_, f64>) -> [usize; 2] {
        let cols = match self.packs_rhs {
            true => self.nc.next_multiple_of(micro.tile.nr()),
            false if b.cols & (micro.tile.lanes - 1) == 0 => 0,
            false => micro.tile.nr(),
        };
        [cols * self.kc, if self.packs_lhs { self.mc * self.kc } else { 0 }]
    }

    #[inline]
    fn multiply(
        &self,
        micro: &DoubleMicrokernel,
        [a, b]: [Matrix<'_, f64>; 2],
        c: MatrixMut<'_, f64>,
        scratch: &mut [f64],
    ) -> Result<()> {
        let (nr, lanes, [rhs_len, lhs_len]) =
            (micro.tile.nr(), micro.tile.lanes, self.scratch_lens(micro, b));
        ensure!(scratch.len() >= rhs_len + lhs_len, "the workspace is too small");
        let (packed_rhs, packed_lhs) = scratch.split_at_mut(rhs_len);
        let is_packed = |cols: usize| self.packs_rhs || cols & (lanes - 1) != 0;
        for stripe in chunks(0..c.cols, self.nc) {
            // An empty depth still has a pass, to write zeros.
            for ks in chunks(0..a.cols.max(1), self.kc).map(|ks| ks.start..ks.end.min(a.cols)) {
                let place = |col: usize| if self.packs_rhs { (col - stripe.start) * ks.len() } else { 0 };
                for panel in chunks(stripe.clone(), nr).filter(|panel| is_packed(panel.len())) {
                    let to = &mut packed_rhs[place(panel.start)..];
                    b.block(ks.clone(), panel).copy_to(to, nr);
                }
                for rows in chunks(0..c.rows, self.mc) {
                    let block = a.block(rows.clone(), ks.clone());
                    let (mut a, mut a_strides) = (block.first, [block.row_stride, block.col_stride]);
                    if self.packs_lhs {
                        block.copy_to(packed_lhs, ks.len());
                        (a, a_strides) = (packed_lhs.as_ptr(), [ks.len() as isize, 1]);
                    }
                    for panel in chunks(stripe.clone(), nr) {
                        let b = match is_packed(panel.len()) {
                            true => RowStarts::new(packed_rhs[place(panel.start)..].as_ptr(), nr as isize),
                            false => RowStarts::new(b.at(ks.start, panel.start), b.row_stride),
                        };
                        let c = RowStarts { first: c.at(rows.start, panel.start), stride: c.row_stride };
                        let (size, accumulates) = ([rows.len(), ks.len(), panel.len()], ks.start > 0);
                        // SAFETY: a `Kernel` has its features, the blocks are within the matrices, and
                        // a panel that is read in place has whole vectors.
                        unsafe { (micro.run)(&DoubleJob { size, a, a_strides, b, c, accumulates }) };
                    }
                }
            }
        }
        Ok(())
    }
}
