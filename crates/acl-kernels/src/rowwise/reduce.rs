//! Reductions along rows and across them.

use acl_core::DataType;

use super::fold::Fold;
use super::loops::RowLoops;
use crate::block::{Block, RowStarts};
use crate::chunks::chunks;
use crate::registry::{Family, Kernel, scalable_family};

/// Which elements of a block are combined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// Those of a row, giving one total for each row.
    AlongRows,
    /// Those of a column, giving one total for each column.
    AcrossRows,
}

/// A block with as many totals, and centres if any, as its direction needs.
pub struct Reduction<'a> {
    direction: Direction,
    shape: [usize; 2],
    src: RowStarts,
    /// Whether the elements of `src`, and its stride, are f16 instead.
    is_half: bool,
    centers: Option<&'a [f32]>,
    totals: &'a mut [f32],
}

type ReduceFn = unsafe fn(Fold, Reduction<'_>);

/// A variant of [`REDUCE`].
pub type ReduceKernel = Kernel<ReduceFn>;

/// Every [`Fold`], in both directions.
pub static REDUCE: Family<ReduceFn> = scalable_family!(
    "reduce_f32", [Sve],
    reduce(fold: Fold, args: Reduction<'_>)
);

impl ReduceKernel {
    /// Across rows, so many are folded before they join the totals. They are few enough for the
    /// prefetcher to follow each, and for a wide stride not to overflow a cache set.
    pub const BAND: usize = 16;

    /// Whether [`run`](Self::run) reads f16 too: for the means of a network's channels.
    pub fn reads_halves(fold: Fold, direction: Direction, has_centers: bool) -> bool {
        matches!(fold, Fold::Sum) && direction == Direction::AcrossRows && !has_centers
    }

    /// Folds the dense rows of `src` into what `totals` already hold. If there are `centers`, each
    /// value first has that of its total subtracted.
    pub fn run(
        self,
        fold: Fold,
        direction: Direction,
        src: Block<'_>,
        centers: Option<&[f32]>,
        totals: &mut [f32],
    ) {
        let shape = src.shape();
        let count = shape[usize::from(direction == Direction::AcrossRows)];
        assert!(totals.len() == count && centers.is_none_or(|centers| centers.len() == count));
        let is_half = src.data_type() == DataType::F16;
        let src = if is_half {
            assert!(src.has_dense_rows() && Self::reads_halves(fold, direction, centers.is_some()));
            RowStarts { first: src.row_address(0).cast(), stride: src.strides()[0] }
        } else {
            src.f32_rows(shape, false)
        };
        let args = Reduction { direction, shape, src, is_half, centers, totals };
        // SAFETY: a `Kernel` has its features.
        unsafe { self.function()(fold, args) }
    }
}

#[inline(always)]
fn reduce(v: impl RowLoops, fold: Fold, args: Reduction<'_>) {
    // Each arm compiles to loops that know their fold.
    match fold {
        Fold::Sum if args.is_half => args.sum_halves(v),
        Fold::Sum => args.run(v, Fold::Sum),
        Fold::SumAbs => args.run(v, Fold::SumAbs),
        Fold::SumSquare => args.run(v, Fold::SumSquare),
        Fold::SumExp { beta } => args.run(v, Fold::SumExp { beta }),
        Fold::Product => args.run(v, Fold::Product),
        Fold::Max => args.run(v, Fold::Max),
        Fold::Min => args.run(v, Fold::Min),
    }
}

impl Reduction<'_> {
    #[inline(always)]
    fn run(self, v: impl RowLoops, fold: Fold) {
        match self.direction {
            Direction::AlongRows => self.along_rows(v, fold),
            Direction::AcrossRows => self.across_rows(v, fold),
        }
    }

    #[inline(always)]
    fn along_rows(self, v: impl RowLoops, fold: Fold) {
        for (row, total) in self.totals.iter_mut().enumerate() {
            let center = self.centers.map_or(0.0, |centers| centers[row]);
            // SAFETY: there is one total for each row of the block.
            let partial = unsafe { v.fold_row(fold, self.src.at(row), self.shape[1], center) };
            *total = fold.merge(pulp::Scalar, *total, partial);
        }
    }

    #[inline(always)]
    fn across_rows(self, v: impl RowLoops, fold: Fold) {
        const BAND: usize = ReduceKernel::BAND;
        let [rows, cols] = self.shape;
        for first in (0..rows).step_by(BAND) {
            let band = RowStarts { first: self.src.at(first), ..self.src };
            debug_assert_eq!(self.totals.len(), cols);
            // SAFETY: the band is within the block, which has a column for each total and centre.
            unsafe {
                v.fold_columns(fold, band, BAND.min(rows - first), self.centers, self.totals)
            };
        }
    }

    #[inline(always)]
    fn sum_halves(self, v: impl RowLoops) {
        let src = RowStarts { first: self.src.first.cast(), stride: self.src.stride };
        for band in chunks(0..self.shape[0], ReduceKernel::BAND) {
            // SAFETY: the band is within the block, which has a column for each total.
            unsafe { v.sum_half_columns(src.skip(band.start), band.len(), self.totals) };
        }
    }
}
