//! A GEMM of `f64` or of 32-bit integers on one thread, in Goto's blocks.

use acl_core::internal::ensure;
use acl_core::{Element, Result};

use super::kernel::GemmKernel;
use super::slices::{check_sizes, is_small};
use super::strided::{GEMM_F64, GEMM_I32, Strided};
use crate::chunks::{chunks, even_chunk};
use crate::math::MAX_CHAIN;
use crate::matrix::{Matrix, MatrixMut};
use crate::registry::Kernel;

/// The depth of a pass, and the columns of a stripe of the right-hand side.
const KC: usize = MAX_CHAIN;
const NC: usize = 512;

/// With so many columns, the left-hand side is worth copying out of a stride that suits no cache.
const WIDE: usize = 256;

/// Multiplies matrices whose sums have the type of their elements, with no epilogue.
#[derive(Clone, Copy, Debug)]
pub struct PlainGemm<T: 'static> {
    kernel: Kernel<Strided<T>>,
    l2_words: usize,
}

/// These are no fields, so that programs without them leave out their code.
#[doc(hidden)]
impl GemmKernel {
    #[inline]
    pub fn of_f64(&self) -> PlainGemm<f64> {
        PlainGemm { kernel: GEMM_F64.widest(self.features), l2_words: self.micro.l2_words }
    }

    /// Its sums wrap.
    pub fn of_i32(&self) -> PlainGemm<i32> {
        PlainGemm { kernel: GEMM_I32.widest(self.features), l2_words: self.micro.l2_words }
    }
}

impl<T: Element> PlainGemm<T> {
    /// The most scratch memory that [`run`](Self::run) needs, for so many rows, depth and columns.
    /// It is whole cache lines.
    pub fn scratch_len(&self, size: [usize; 3]) -> usize {
        self.scratch_lens(size).iter().sum()
    }

    /// For a stripe of the right-hand side, and for a block of the left.
    fn scratch_lens(&self, [rows, depth, cols]: [usize; 3]) -> [usize; 2] {
        let rows = if cols >= WIDE { rows.min(self.mc()) } else { 0 };
        let cols = cols.min(NC).next_multiple_of(self.kernel.nr());
        [cols, rows].map(|count| (count * depth.min(KC)).next_multiple_of(16))
    }

    /// A block of the left-hand side takes a quarter of L2, in whole tiles.
    fn mc(&self) -> usize {
        (self.l2_words / (KC * size_of::<T>()) / 6).clamp(4, 32) * 6
    }

    /// `c = a * b`. The bits of an element depend only on its row and its column.
    #[inline]
    pub fn run(
        &self,
        sides @ [a, b]: [Matrix<'_, T>; 2],
        c: MatrixMut<'_, T>,
        scratch: &mut [T],
    ) -> Result<()> {
        check_sizes([a.rows, a.cols], [b.rows, b.cols], [c.rows, c.cols])?;
        if !is_small(b) {
            return self.run_blocks(sides, c, scratch);
        }
        self.kernel.run(sides, c, false);
        Ok(())
    }

    fn run_blocks(
        &self,
        [a, b]: [Matrix<'_, T>; 2],
        mut c: MatrixMut<'_, T>,
        scratch: &mut [T],
    ) -> Result<()> {
        let [rhs_len, lhs_len] = self.scratch_lens([a.rows, a.cols, b.cols]);
        ensure!(scratch.len() >= rhs_len + lhs_len, "the workspace is too small");
        let (packed_rhs, packed_lhs) = scratch.split_at_mut(rhs_len);
        // One tile of rows reads each weight only once.
        let (nr, packs_rhs) = (self.kernel.nr(), b.col_stride != 1 || a.rows > 6);
        for stripe in chunks(0..c.cols, NC) {
            // An empty depth still has a pass, to write zeros.
            for ks in chunks(0..a.cols.max(1), even_chunk(a.cols, KC)) {
                let ks = ks.start..ks.end.min(a.cols);
                let place = |col: usize| {
                    let start = (col - stripe.start) * ks.len();
                    start..start + nr * ks.len()
                };
                for panel in chunks(stripe.clone(), nr).filter(|_| packs_rhs) {
                    let to = &mut packed_rhs[place(panel.start)];
                    b.block(ks.clone(), panel).copy_to(to, nr);
                }
                for rows in chunks(0..c.rows, self.mc()) {
                    let mut lhs = a.block(rows.clone(), ks.clone());
                    if lhs_len > 0 {
                        let to = &mut packed_lhs[..rows.len() * ks.len()];
                        lhs.copy_to(to, ks.len());
                        lhs = Matrix::new(to, rows.len(), ks.len())?;
                    }
                    for panel in chunks(stripe.clone(), nr) {
                        let mut rhs = b.block(ks.clone(), panel.clone());
                        if packs_rhs {
                            let padded =
                                Matrix::new(&packed_rhs[place(panel.start)], ks.len(), nr)?;
                            rhs = padded.block(0..ks.len(), 0..panel.len());
                        }
                        self.kernel.run([lhs, rhs], c.block(rows.clone(), panel), ks.start > 0);
                    }
                }
            }
        }
        Ok(())
    }
}
