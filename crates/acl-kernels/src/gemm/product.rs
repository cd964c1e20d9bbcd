//! A product on one thread, blocked for the caches.

use std::mem::MaybeUninit;
use std::ops::Range;

use acl_core::Result;
use acl_core::internal::ensure;

use super::pack::{blocks, even_block};
use super::tile::PanelJob;
use super::{GemmKernel, Matrix, MatrixMut, PanelLayout, Panels};
use crate::Activation;

/// The most rows and segments in a block, which bound the table of pointers on the stack.
pub(crate) const MAX_BLOCK_ROWS: usize = 256;
const MAX_BLOCK_SEGMENTS: usize = 16;

/// The most elements that are read through one pointer of that table.
pub(crate) const MAX_DEPTH_BLOCK: usize = 512;

/// Up to this many rows, reading a right-hand side where it lies beats packing it.
const MAX_ROWS_IN_PLACE: usize = 12;

/// The right-hand side of a product.
#[derive(Clone, Copy, Debug)]
pub enum Rhs<'a> {
    /// Packed beforehand.
    Packed(Panels<'a>),
    /// A matrix times a factor, packed piece by piece as it is needed.
    Scaled(Matrix<'a>, f32),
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

/// The rows of a left-hand side, each made of [`segments`](Self::segments) runs of
/// [`depth`](Self::depth) adjacent elements.
///
/// # Safety
/// `locate` fills its whole table. While `self` is borrowed, each pointer covers the rest of its
/// run, or at least [`MAX_DEPTH_BLOCK`] elements.
pub(crate) unsafe trait RowSource {
    fn segments(&self) -> usize;

    fn depth(&self) -> usize;

    /// Points `table[segment * rows.len() + row]`, counted from the starts of the two ranges, to
    /// element `k` of that run.
    fn locate(&self, rows: Range<usize>, segments: Range<usize>, k: usize, table: &mut Table);
}

pub(crate) type Table = [MaybeUninit<*const f32>];

/// A matrix whose columns are adjacent.
pub(crate) struct AdjacentRows<'a>(Matrix<'a>);

impl<'a> AdjacentRows<'a> {
    pub(crate) fn new(matrix: Matrix<'a>) -> Option<Self> {
        (matrix.col_stride == 1).then_some(Self(matrix))
    }
}

// SAFETY: `locate` checks the rows, and each has `cols` adjacent elements.
unsafe impl RowSource for AdjacentRows<'_> {
    fn segments(&self) -> usize {
        1
    }

    fn depth(&self) -> usize {
        self.0.cols
    }

    fn locate(&self, rows: Range<usize>, _: Range<usize>, k: usize, table: &mut Table) {
        assert!(rows.end <= self.0.rows && table.len() == rows.len());
        for (pointer, row) in table.iter_mut().zip(rows) {
            pointer.write(self.0.at(row, k));
        }
    }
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
        dst: MatrixMut<'_>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let (rows, depth) = (row..row + dst.rows, product.lhs.cols);
        ensure!(rows.end <= product.lhs.rows, "the result has more rows than the left-hand side");
        let epilogue = product.epilogue.block(rows.clone(), col..col + dst.cols)?;
        let lhs = product.lhs.block(rows, 0..depth);
        if let Some(job) = super::gemv::plan(product, [row, col], &dst) {
            return self.matrix_vector(job, &epilogue, dst);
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
            // SAFETY: these rows of `dst` have no other use while the block lives.
            let dst = unsafe {
                MatrixMut::from_raw(dst.at(rows.start, 0), [rows.len(), dst.cols], dst.row_stride)
            };
            self.multiply_rows(&lhs, product.rhs, col, &epilogue, dst, scratch)?;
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
        let (segments, depth) = (lhs.segments(), lhs.depth());
        let layout = match rhs {
            Rhs::Packed(panels) => panels.layout,
            Rhs::Scaled(matrix, _) => self.layout(matrix.rows, matrix.cols),
        };
        let cols = first_col..first_col + dst.cols;
        ensure!(
            layout == self.layout(segments * depth, layout.cols),
            "the right-hand side has {} rows, but must have {} and be packed by this kernel",
            layout.depth,
            segments * depth
        );
        ensure!(
            cols.end <= layout.cols && first_col.is_multiple_of(layout.width) && segments > 0,
            "columns {cols:?} are no panels of the right-hand side"
        );
        let epilogue = epilogue.block(0..dst.rows, 0..dst.cols)?;
        let (low, high) = bounds(epilogue.activation);

        let blocking = Blocking::new(self, segments, depth, &layout, [dst.rows, dst.cols]);
        let mut table = [MaybeUninit::uninit(); MAX_BLOCK_ROWS * MAX_BLOCK_SEGMENTS];
        for rows in blocks(0..dst.rows, blocking.rows) {
            for stripe in blocks(cols.clone(), blocking.cols) {
                for (taps, ks) in blocking.depth_blocks() {
                    let table = &mut table[..taps.len() * rows.len()];
                    lhs.locate(rows.clone(), taps.clone(), ks.start, table);
                    let first_k = taps.start * depth + ks.start;
                    let all_ks = first_k..first_k + taps.len() * ks.len();
                    let is_last = all_ks.end == layout.depth;

                    for panel in blocks(stripe.clone(), layout.width) {
                        let col = panel.start - first_col;
                        let c = dst.at(rows.start, col);
                        let term = |term: Option<Matrix<'_>>| {
                            term.map_or(ABSENT, |term| (term.at(rows.start, col), term.row_stride))
                        };
                        let (start, start_stride) = if first_k > 0 || epilogue.accumulate {
                            (c.cast_const(), dst.row_stride)
                        } else {
                            term(epilogue.bias)
                        };
                        let (addend, addend_stride) = term(epilogue.addend.filter(|_| is_last));
                        let (low, high) = if is_last { (low, high) } else { UNCLAMPED };
                        let (b, b_stride) =
                            self.fetch(rhs, all_ks.clone(), panel.clone(), rows.len(), scratch);
                        let (upcoming, upcoming_len) = match rhs {
                            Rhs::Packed(panels) => upcoming(panels, &all_ks, &panel, &stripe),
                            Rhs::Scaled(..) => (b, 0),
                        };
                        let job = PanelJob {
                            rows: rows.len(),
                            cols: panel.len(),
                            a: table.as_ptr().cast(),
                            segments: taps.len(),
                            depth: ks.len(),
                            b,
                            b_stride,
                            c,
                            c_stride: dst.row_stride,
                            start,
                            start_stride,
                            addend,
                            addend_stride,
                            upcoming,
                            upcoming_len,
                            low,
                            high,
                        };
                        // SAFETY: `locate` and `fetch` cover the operands, and the block lies
                        // within `dst` and within the terms, which were checked against it.
                        unsafe {
                            self.run_panel(&job);
                            if is_last {
                                let block = [rows.len(), panel.len()];
                                self.activate(epilogue.activation, c, block, dst.row_stride);
                            }
                        }
                    }
                }
            }
        }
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
            Rhs::Packed(Panels { data, layout }) => {
                let (start, stride) = layout.locate(ks.start, panel.start);
                (data[start..][..ks.len() * stride].as_ptr(), stride as isize)
            }
            Rhs::Scaled(matrix, scale) => {
                let stride = panel.len().next_multiple_of(self.shape.lanes);
                let block = matrix.block(ks, panel);
                let usable = block.col_stride == 1 && block.cols == stride && scale == 1.0;
                if usable && (lhs_rows <= MAX_ROWS_IN_PLACE || block.row_stride == stride as isize)
                {
                    return (block.first, block.row_stride);
                }
                self.gather(block, scale, scratch, stride);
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

/// The weights that the job after this one reads. After a matrix's last job, that is whatever
/// follows it in memory: often the next matrix of a batch.
#[inline]
fn upcoming(
    Panels { data, layout }: Panels<'_>,
    ks: &Range<usize>,
    panel: &Range<usize>,
    stripe: &Range<usize>,
) -> (*const f32, usize) {
    let (k, col) = match (panel.end < stripe.end, ks.end < layout.depth) {
        (true, _) => (ks.start, panel.end),
        (false, true) => (ks.end, stripe.start),
        (false, false) => (0, stripe.end),
    };
    let (start, stride) =
        if col < layout.cols { layout.locate(k, col) } else { (data.len(), layout.width) };
    (data.as_ptr().wrapping_add(start), ks.len() * stride)
}

/// The sizes of a product's blocks.
///
/// A block of the left-hand side stays in L2 while panels stream past it. When the depth takes
/// several passes, the stripe of the result that they add to stays there too.
struct Blocking {
    rows: usize,
    cols: usize,
    segments: usize,
    segments_block: usize,
    depth: usize,
    depth_block: usize,
}

impl Blocking {
    fn new(
        kernel: &GemmKernel,
        segments: usize,
        depth: usize,
        layout: &PanelLayout,
        [rows, cols]: [usize; 2],
    ) -> Self {
        let depth_block = even_block(depth, kernel.depth_block);
        let fitting = (kernel.depth_block / depth.max(1)).min(MAX_BLOCK_SEGMENTS);
        let segments_block = even_block(segments, fitting);
        let budget = kernel.l2_elements / 3;
        let rows =
            even_block(rows, (budget / (depth_block * segments_block)).clamp(24, MAX_BLOCK_ROWS));
        let cols = if depth_block * segments_block >= layout.depth {
            cols.max(1)
        } else {
            even_block(cols.div_ceil(layout.width), budget / (rows * layout.width)) * layout.width
        };
        Self { rows, cols, segments, segments_block, depth, depth_block }
    }

    /// Several whole segments, or a piece of one. An empty depth still has a block, to apply
    /// the epilogue.
    fn depth_blocks(&self) -> impl Iterator<Item = (Range<usize>, Range<usize>)> {
        let pieces = blocks(0..self.depth.max(1), self.depth_block);
        let pieces = pieces.map(|ks| ks.start..ks.end.min(self.depth));
        let segments = if self.depth == 0 { 1 } else { self.segments };
        blocks(0..segments, self.segments_block)
            .flat_map(move |taps| pieces.clone().map(move |ks| (taps.clone(), ks)))
    }
}
