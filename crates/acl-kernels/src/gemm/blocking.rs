//! The order in which a product visits its operands, so that they stay in cache.

use std::mem::MaybeUninit;
use std::ops::Range;

use acl_core::Result;
use acl_core::internal::ensure;

use super::pack::{blocks, even_block};
use super::tile::{PanelJob, UNROLL};
use super::{GemmKernel, Matrix, PanelLayout, Panels, carry};
use crate::internal::MAX_CHAIN;

/// The most rows and segments in a block, which bound the table of pointers on the stack.
pub(crate) const MAX_BLOCK_ROWS: usize = 256;
const MAX_BLOCK_SEGMENTS: usize = 16;

/// The most elements that are read through one pointer of that table.
pub(crate) const MAX_DEPTH_BLOCK: usize = 512;

/// A product of more passes along the depth is deep, and needs a [`Carry`](carry::Carry).
const MAX_PASSES: usize = 128;

/// The columns in a stripe of a deep product, unless one panel has more.
const DEEP_COLS: usize = 64;

/// The rows of a left-hand side, each made of [`segments`](Self::segments) runs of
/// [`depth`](Self::depth) adjacent elements.
///
/// # Safety
/// `locate` fills its whole table. While `self` is borrowed, each pointer covers the rest of its
/// run, or at least [`MAX_DEPTH_BLOCK`] elements.
pub(crate) unsafe trait RowSource {
    fn segments(&self) -> usize;

    fn depth(&self) -> usize;

    /// A bit for each segment to leave out, because it is zero in every row. If there are any,
    /// there are at most 64 segments, and one is kept.
    fn skipped(&self) -> u64 {
        0
    }

    /// Points `table[segment * rows.len() + row]`, counted from the starts of the two ranges, to
    /// element `k` of that run.
    fn locate(&self, rows: Range<usize>, segments: Range<usize>, k: usize, table: &mut Table);
}

pub(crate) type Table = [MaybeUninit<*const f32>];

/// A matrix whose columns are adjacent.
pub(crate) struct AdjacentRows<'a>(pub(super) Matrix<'a>);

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

/// A part of a product, and the sizes of its blocks.
///
/// A block of the left-hand side stays in L2 while panels stream past it. When the depth takes
/// several passes, the stripe of the result that they add to stays there too. Each pass
/// sums from zero and is added at its end, which rounds far less than one long chain does.
pub(super) struct Blocking<'a> {
    lhs: &'a dyn RowSource,
    layout: PanelLayout,
    part: [Range<usize>; 2],
    rows: usize,
    cols: usize,
    segments: usize,
    depth: usize,
    skipped: u64,
    pub(super) is_deep: bool,
}

/// One call of the tile kernel.
pub(super) struct Step {
    pub(super) rows: Range<usize>,
    pub(super) panel: Range<usize>,
    /// The panels that take their turns before the next pass along the depth.
    pub(super) stripe: Range<usize>,
    /// The rows of the right-hand side.
    pub(super) ks: Range<usize>,
    /// The passes before this one.
    pub(super) pass: usize,
    /// Whether this pass starts the sums.
    pub(super) is_first: bool,
    /// Whether this pass completes the sums.
    pub(super) is_last: bool,
    table: *const *const f32,
    segments: usize,
    depth: usize,
}

impl<'a> Blocking<'a> {
    /// For the rows and columns of `part`, in blocks of at most so many rows and panels.
    pub(super) fn new(
        kernel: &GemmKernel,
        lhs: &'a dyn RowSource,
        layout: PanelLayout,
        part: [Range<usize>; 2],
        [most_rows, most_panels]: [usize; 2],
    ) -> Result<Self> {
        let (segments, depth, [rows, cols]) = (lhs.segments(), lhs.depth(), &part);
        ensure!(
            layout == kernel.layout(segments * depth, layout.cols),
            "the right-hand side has {} rows, but must have {} and be packed by this kernel",
            layout.depth,
            segments * depth
        );
        ensure!(
            cols.end <= layout.cols && cols.start.is_multiple_of(layout.width) && segments > 0,
            "columns {cols:?} are no panels of the right-hand side"
        );
        let skipped = lhs.skipped();
        // The segments in a pass, and the steps in each.
        let pass_of = |most_steps: usize| {
            let fitting = (most_steps / depth.max(1)).min(MAX_BLOCK_SEGMENTS);
            let segments = if skipped == 0 { even_block(segments, fitting) } else { 1 };
            (segments, even_block(depth, most_steps).next_multiple_of(UNROLL))
        };
        let mut pass = pass_of(kernel.depth_block);
        let is_deep = layout.depth > MAX_PASSES * pass.0 * pass.1;
        let (mut most_rows, mut most_panels) = (most_rows, most_panels);
        if is_deep {
            pass = pass_of(kernel.depth_block.min(MAX_CHAIN));
            most_panels = most_panels.min(DEEP_COLS.div_ceil(layout.width));
            most_rows = most_rows.min(carry::CAPACITY / (most_panels * layout.width));
        }
        let (segments, depth) = pass;
        let budget = kernel.l2_elements / 3;
        let fitting = (budget / (depth * segments)).clamp(24, MAX_BLOCK_ROWS).min(most_rows);
        let rows = even_block(rows.len(), fitting);
        let fitting = match depth * segments >= layout.depth {
            true => usize::MAX,
            false => budget / (rows * layout.width),
        };
        let panels = even_block(cols.len().div_ceil(layout.width), fitting.min(most_panels));
        Ok(Self {
            lhs,
            layout,
            part,
            rows,
            cols: panels * layout.width,
            segments,
            depth,
            skipped,
            is_deep,
        })
    }

    #[inline]
    pub(super) fn for_each(&self, mut visit: impl FnMut(&Step)) {
        let (segments, depth) = (self.lhs.segments(), self.lhs.depth());
        // A pass takes several whole segments, or a piece of one. An empty depth still has a
        // pass, to apply the epilogue.
        let pieces = blocks(0..depth.max(1), self.depth).map(|ks| ks.start..ks.end.min(depth));
        let is_kept = |&segment: &usize| self.skipped.unbounded_shr(segment as u32) & 1 == 0;
        let start = self.skipped.trailing_ones() as usize;
        let end = (0..segments).rfind(is_kept).map_or(segments, |last| last + 1);
        let passes = blocks(start..if depth == 0 { 1 } else { end }, self.segments)
            .filter(|taps| is_kept(&taps.start))
            .flat_map(|taps| pieces.clone().map(move |piece| (taps.clone(), piece)));

        let mut table = [MaybeUninit::uninit(); MAX_BLOCK_ROWS * MAX_BLOCK_SEGMENTS];
        for rows in blocks(self.part[0].clone(), self.rows) {
            for stripe in blocks(self.part[1].clone(), self.cols) {
                for (pass, (taps, piece)) in passes.clone().enumerate() {
                    let table = &mut table[..taps.len() * rows.len()];
                    self.lhs.locate(rows.clone(), taps.clone(), piece.start, table);
                    let first = taps.start * depth + piece.start;
                    let ks = first..first + taps.len() * piece.len();
                    for panel in blocks(stripe.clone(), self.layout.width) {
                        visit(&Step {
                            rows: rows.clone(),
                            panel,
                            stripe: stripe.clone(),
                            ks: ks.clone(),
                            pass,
                            is_first: ks.start == start * depth,
                            is_last: ks.end == end * depth,
                            table: table.as_ptr().cast(),
                            segments: taps.len(),
                            depth: piece.len(),
                        });
                    }
                }
            }
        }
    }
}

impl Step {
    /// The plain product of the step's rows with `b`, whose table lives as long as the step.
    #[inline]
    pub(super) fn job(&self, b: (*const f32, isize), c: (*mut f32, isize)) -> PanelJob {
        let size = [self.rows.len(), self.depth, self.panel.len()];
        PanelJob { segments: self.segments, ..PanelJob::plain(size, self.table, b, c) }
    }

    /// The weights that the next step reads. After a matrix's last step, that is whatever follows
    /// it in memory: often the next matrix of a batch.
    #[inline]
    pub(super) fn upcoming(&self, Panels { data, layout }: Panels<'_>) -> (*const f32, usize) {
        let (k, col) = match (self.panel.end < self.stripe.end, self.is_last) {
            (true, _) => (self.ks.start, self.panel.end),
            (false, false) => (self.ks.end, self.stripe.start),
            (false, true) => (0, self.stripe.end),
        };
        let (start, stride) =
            if col < layout.cols { layout.locate(k, col) } else { (data.len(), layout.width) };
        (data.as_ptr().wrapping_add(start), self.ks.len() * stride)
    }
}
