//! A GEMM of `f32` on one thread, whose right-hand side may be packed, in place or compressed.

use std::mem::MaybeUninit;
use std::ops::Range;

use acl_core::Result;
use acl_core::internal::ensure;

use super::blocking::{Blocking, Call, Limits, MAX_MC};
use super::carry::Carry;
use super::compressed::Compression;
use super::epilogue::{Epilogue, UNCLAMPED, bounds};
use super::gemv::GemvJob;
use super::kernel::GemmKernel;
use super::microkernel::{GemmJob, Word};
use super::pack::rescale;
use super::panels::{PanelLayout, Panels};
use super::rows::{AdjacentRows, RowSource};
use crate::block::{BlockMut, RowStarts};
use crate::chunks::chunks;
use crate::elementwise::Activation;
use crate::matrix::{Matrix, MatrixMut};

/// The rows and the columns that are multiplied before an activation that is no clamp passes over
/// them. They are still in L1, and the rows are long enough to repay their loop.
const ACTIVATED_ROWS: usize = 96;
const ACTIVATED_COLS: usize = 64;

/// Up to this many rows, reading a right-hand side where it lies beats packing it.
const MAX_ROWS_IN_PLACE: usize = 12;

/// So does one that spans at most this many elements, and so stays in L1.
const MAX_SPAN_IN_PLACE: usize = 8192;

/// The most rows and depth of a small product. No pass is shallower.
const SMALL: usize = 64;

/// The right-hand side of a GEMM.
#[derive(Clone, Copy, Debug)]
pub enum Rhs<'a> {
    /// Packed beforehand.
    Packed(Panels<'a>),
    /// A matrix times a factor, packed piece by piece as it is needed.
    Scaled(Matrix<'a>, f32),
    /// Words in this form, expanded piece by piece.
    Compressed(&'a dyn Compression, &'a [Word]),
}

/// A whole GEMM, of which threads compute parts.
#[derive(Clone, Copy, Debug)]
pub struct GemmArgs<'a> {
    /// The left-hand side.
    pub lhs: Matrix<'a>,
    /// The right-hand side.
    pub rhs: Rhs<'a>,
    /// What follows.
    pub epilogue: Epilogue<'a>,
}

impl GemmKernel {
    /// The elements of scratch memory that [`run_part`](Self::run_part) needs, given whether the
    /// left-hand side's columns are adjacent, and whether the right-hand side is packed.
    #[doc(hidden)]
    pub fn scratch_len(&self, depth: usize, adjacent_lhs: bool, packed_rhs: bool) -> usize {
        let lhs = if adjacent_lhs { 0 } else { gathered_rows(depth) * depth };
        let rhs = self.micro.kc.min(depth) * self.micro.tile.nr();
        lhs.next_multiple_of(16) + if packed_rhs { 0 } else { rhs }
    }

    /// Computes the part `dst` of a result, whose first element is at `[row, col]` of the whole.
    /// `col` is a multiple of the panel width. The bits do not depend on how parts are cut.
    #[doc(hidden)]
    pub fn run_part(
        &self,
        args: &GemmArgs<'_>,
        [row, col]: [usize; 2],
        mut dst: MatrixMut<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let (rows, depth) = (row..row + dst.rows, args.lhs.cols);
        ensure!(rows.end <= args.lhs.rows, "the result has more rows than the left-hand side");
        let epilogue = args.epilogue.part(rows.clone(), col..col + dst.cols)?;
        let lhs = args.lhs.block(rows, 0..depth);
        if !epilogue.accumulate {
            if let Rhs::Scaled(rhs, 1.0) = args.rhs
                && let Some(job) = GemvJob::new(args.lhs, rhs, [row, col], &dst)
            {
                // SAFETY: a `Kernel` has its features, and the job is of the operands and `dst`.
                unsafe { self.gemv.function()(job) };
                return epilogue.apply(self, dst);
            }
            if let Rhs::Compressed(form, words) = args.rhs
                && form.suits_gemv(args.lhs.rows)
            {
                form.multiply_few(words, lhs, col, &dst, scratch)?;
                return epilogue.apply(self, dst);
            }
        }
        if lhs.col_stride == 1 && (1..=SMALL).contains(&lhs.rows) && depth <= SMALL {
            return self.multiply_small(lhs, args.rhs, col, &epilogue, dst, scratch);
        }
        if let Some(lhs) = AdjacentRows::new(lhs.into()) {
            return self.multiply_rows(&lhs, args.rhs, col, &epilogue, dst, scratch);
        }
        let reserved = self.scratch_len(depth, false, true);
        ensure!(scratch.len() >= reserved, "the workspace is too small");
        let (gathered, scratch) = scratch.split_at_mut(reserved);
        for rows in chunks(0..lhs.rows, gathered_rows(depth)) {
            self.gather(lhs.block(rows.clone(), 0..depth), gathered, depth);
            let lhs = BlockMut::strided(gathered, [rows.len(), depth], depth).into_block();
            let lhs = AdjacentRows::new(lhs).expect("the gathered rows are dense");
            let epilogue = epilogue.part(rows.clone(), 0..dst.cols)?;
            let dst = dst.block(rows, 0..dst.cols);
            self.multiply_rows(&lhs, args.rhs, col, &epilogue, dst, scratch)?;
        }
        Ok(())
    }

    #[inline]
    fn layout_of(&self, rhs: Rhs<'_>) -> PanelLayout {
        match rhs {
            Rhs::Packed(panels) => panels.layout,
            Rhs::Scaled(matrix, _) => self.layout(matrix.rows, matrix.cols),
            Rhs::Compressed(form, _) => form.expanded(),
        }
    }

    /// [`multiply_rows`](Self::multiply_rows) for what is one block and one pass on any CPU.
    /// Working that out would take longer than the arithmetic.
    #[inline]
    fn multiply_small(
        &self,
        lhs: Matrix<'_>,
        rhs: Rhs<'_>,
        first_col: usize,
        epilogue: &Epilogue<'_>,
        dst: MatrixMut<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let (layout, cols) = (self.layout_of(rhs), first_col..first_col + dst.cols);
        let is_own = matches!(rhs, Rhs::Scaled(..)) || layout == self.layout(lhs.cols, layout.cols);
        ensure!(is_own && layout.depth == lhs.cols, "the right-hand side does not suit the kernel");
        layout.check_panels(&cols)?;
        let mut table = [MaybeUninit::uninit(); SMALL];
        for (row, pointer) in table[..lhs.rows].iter_mut().enumerate() {
            pointer.write(lhs.at(row, 0).cast::<Word>());
        }
        let (low, high) = bounds(epilogue.activation);
        for panel in chunks(cols, layout.width) {
            let (size, col) = ([lhs.rows, lhs.cols, panel.len()], panel.start - first_col);
            let c = RowStarts::new(dst.at(0, col), dst.row_stride);
            let [start, addend] = epilogue.first_terms([0, col], c);
            let b = self.fetch(rhs, 0..lhs.cols, panel, lhs.rows, scratch);
            let job = GemmJob::plain(size, table.as_ptr().cast(), b, c);
            // SAFETY: the table and `fetch` cover the operands, and the panel lies within `dst`
            // and within the terms, which were checked against it.
            unsafe { self.micro.run(&GemmJob { start, addend, low, high, ..job }) };
        }
        let rows = RowStarts { first: dst.first, stride: dst.row_stride };
        // SAFETY: the rows are those of `dst`.
        unsafe { self.activate(epilogue.activation, rows, [dst.rows, dst.cols]) };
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
        let layout = self.layout_of(rhs);
        // A block that is activated afterwards should still be in L1, if weights are cheap to reread.
        let is_small = layout.storage_len() <= self.micro.l2_words / 4;
        let is_activated = epilogue.activation.as_clamp().is_none();
        let rows = if is_small && is_activated { ACTIVATED_ROWS } else { usize::MAX };
        let limits = Limits { rows, panels: usize::MAX };
        let part = [0..dst.rows, first_col..first_col + dst.cols];
        let blocking = Blocking::new(&self.micro, lhs, layout, part, limits)?;
        let epilogue = epilogue.part(0..dst.rows, 0..dst.cols)?;
        let clamp = bounds(epilogue.activation);

        // The columns of the stripe that are complete, but not yet activated.
        let mut waiting = 0;
        let mut run = |call: &Call, carry: Option<&mut Carry>| {
            const NULL: RowStarts<Word> = RowStarts::NULL;
            let (row, col) = (call.rows.start, call.panel.start - first_col);
            let sums = RowStarts { first: dst.at(row, col), stride: dst.row_stride };
            let c = RowStarts::new(sums.first, sums.stride);
            // SAFETY: the block lies within `dst`.
            let prepare = |carry: &mut Carry| unsafe { carry.prepare(call, sums) };
            let [start, addend] = match call.is_first {
                true => epilogue.first_terms([row, col], c),
                false if carry.is_none_or(prepare) => [NULL, c],
                false => [NULL; 2],
            };
            let (low, high) = if call.is_last { clamp } else { UNCLAMPED };
            let b = self.fetch(rhs, call.ks.clone(), call.panel.clone(), call.rows.len(), scratch);
            let mut job = GemmJob { start, addend, low, high, ..call.job(b, c) };
            (job.upcoming, job.upcoming_len) = match rhs {
                Rhs::Packed(panels) => call.upcoming(panels),
                Rhs::Compressed(form, words) => call.upcoming_compressed(form, words),
                Rhs::Scaled(..) => (job.upcoming, 0),
            };
            // SAFETY: the call and `fetch` cover the operands, and the block lies within `dst`
            // and within the terms, which were checked against it.
            unsafe { self.micro.run(&job) };
            if is_activated && call.is_last {
                waiting += job.cols;
                if waiting >= ACTIVATED_COLS || call.panel.end == call.stripe.end {
                    let cols = std::mem::take(&mut waiting);
                    let first = dst.at(row, col + job.cols - cols);
                    // SAFETY: they are those of this call and the ones before it.
                    unsafe {
                        self.activate(
                            epilogue.activation,
                            RowStarts { first, ..sums },
                            [job.rows, cols],
                        )
                    };
                }
            }
        };
        Carry::with(blocking.is_deep, |mut carry| {
            blocking.for_each(|call| run(call, carry.as_deref_mut()))
        });
        Ok(())
    }

    /// Rows `ks` of a panel, each readable as whole vectors.
    #[inline]
    fn fetch(
        &self,
        rhs: Rhs<'_>,
        ks: Range<usize>,
        panel: Range<usize>,
        lhs_rows: usize,
        scratch: &mut [f32],
    ) -> RowStarts<Word> {
        let (matrix, scale) = match rhs {
            Rhs::Packed(panels) => return panels.rows(ks, panel.start),
            Rhs::Compressed(form, words) => {
                let stride = form.expanded().locate(0, panel.start).1;
                assert!(stride >= self.micro.tile.padded(panel.len()));
                let rows = &mut scratch[..ks.len() * stride];
                form.expand(words, ks, panel.start, rows);
                return RowStarts::new(rows.as_ptr(), stride as isize);
            }
            Rhs::Scaled(matrix, scale) => (matrix, scale),
        };
        let stride = self.micro.tile.padded(panel.len());
        let block = matrix.block(ks, panel);
        let has_whole_vectors = block.col_stride == 1 && block.cols == stride;
        let is_cheap = lhs_rows <= MAX_ROWS_IN_PLACE
            || block.row_stride == stride as isize
            || block.rows * block.row_stride.unsigned_abs() <= MAX_SPAN_IN_PLACE;
        if has_whole_vectors && scale == 1.0 && is_cheap {
            return RowStarts::new(block.first, block.row_stride);
        } else if has_whole_vectors {
            let scaling = Activation::Linear { scale, offset: -0.0 };
            let mut to = BlockMut::strided(scratch, [block.rows, stride], stride);
            self.activation.run(&scaling, Some(block.into()), &mut to);
        } else {
            self.gather(block, scratch, stride);
            rescale(&mut scratch[..block.rows * stride], scale);
        }
        RowStarts::new(scratch.as_ptr(), stride as isize)
    }
}

/// The rows of a left-hand side with strided columns that are made adjacent at once.
fn gathered_rows(depth: usize) -> usize {
    ((64 << 10) / depth.max(1)).clamp(16, MAX_MC)
}
