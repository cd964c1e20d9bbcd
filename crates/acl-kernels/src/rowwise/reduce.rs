//! Reductions along rows and across them.

use crate::block::{Block, RowStarts};
use crate::math;
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{Lanewise, MAX_LANES, Vector, for_each_span};

/// A way to combine many values into one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    /// The sum.
    Sum,
    /// The sum of magnitudes.
    SumAbs,
    /// The sum of squares.
    SumSquare,
    /// The sum of `e^(beta * x)`, for products that are not positive.
    SumExp {
        /// The factor on each value.
        beta: f32,
    },
    /// The product.
    Product,
    /// The largest, or NaN if any is.
    Max,
    /// The smallest, or NaN if any is.
    Min,
}

impl Fold {
    /// The result for no values.
    #[inline(always)]
    pub fn identity(self) -> f32 {
        match self {
            Self::Product => 1.0,
            Self::Max => f32::NEG_INFINITY,
            Self::Min => f32::INFINITY,
            _ => 0.0,
        }
    }

    /// The fold that combines partial results of this one.
    #[inline(always)]
    #[must_use]
    pub fn of_partials(self) -> Self {
        match self {
            Self::Product | Self::Max | Self::Min => self,
            _ => Self::Sum,
        }
    }

    #[inline(always)]
    fn step<V: Lanewise>(self, v: V, total: V::F32, x: V::F32) -> V::F32 {
        match self {
            Self::Sum => v.add(total, x),
            Self::SumAbs => v.add(total, v.abs(x)),
            Self::SumSquare => v.mul_add(x, x, total),
            Self::SumExp { beta } => {
                v.add(total, math::exp_nonpositive(v, v.mul(x, v.splat(beta))))
            }
            Self::Product => v.mul(total, x),
            Self::Max => v.max(total, x),
            Self::Min => v.min(total, x),
        }
    }

    #[inline(always)]
    fn merge<V: Lanewise>(self, v: V, a: V::F32, b: V::F32) -> V::F32 {
        self.of_partials().step(v, a, b)
    }

    #[inline(always)]
    fn merge_lanes<V: Vector>(self, v: V, x: V::F32) -> f32 {
        match self {
            Self::Max => v.max_lanes(x),
            Self::Min => -v.max_lanes(v.neg(x)),
            Self::Product => {
                let mut lanes = [1.0; MAX_LANES];
                // SAFETY: `lanes` holds a vector.
                unsafe { v.store(lanes.as_mut_ptr(), x) };
                lanes[..V::LANES].iter().product()
            }
            _ => v.sum_lanes(x),
        }
    }
}

/// Independent running totals, enough to hide the latency of an addition.
const CHAINS: usize = 4;

/// The most values that one running total takes before it joins a higher one, which keeps the
/// rounding error of a long sum near that of a short one.
const RUN: usize = 128;

/// Folds `x - center` over a row. `fold` should be a constant.
///
/// # Safety
/// `len` elements must be readable at `row`.
#[inline(always)]
pub(crate) unsafe fn fold_row<V: Vector>(
    v: V,
    fold: Fold,
    row: *const f32,
    len: usize,
    center: f32,
) -> f32 {
    let (identity, center) = (v.splat(fold.identity()), v.splat(center));
    let (groups, group_len) = (len / (CHAINS * V::LANES), CHAINS * V::LANES);
    let mut total = identity;
    for run in 0..groups.div_ceil(RUN) {
        let mut chains = [identity; CHAINS];
        for group in run * RUN..groups.min((run + 1) * RUN) {
            for (i, chain) in chains.iter_mut().enumerate() {
                // SAFETY: the group is within the row.
                let x = unsafe { v.load(row.add(group * group_len + i * V::LANES)) };
                *chain = fold.step(v, *chain, v.sub(x, center));
            }
        }
        let [a, b, c, d] = chains;
        total = fold.merge(v, total, fold.merge(v, fold.merge(v, a, b), fold.merge(v, c, d)));
    }
    for_each_span(
        v,
        len % group_len,
        #[inline(always)]
        |span| {
            // SAFETY: the span is within what the groups left of the row.
            let x = unsafe { span.load(row.add(groups * group_len)) };
            total = span.blend(fold.step(v, total, v.sub(x, center)), total);
        },
    );
    fold.merge_lanes(v, total)
}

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
    centers: Option<&'a [f32]>,
    totals: &'a mut [f32],
}

type ReduceFn = unsafe fn(Fold, Reduction<'_>);

/// A variant of [`REDUCE`].
pub type ReduceKernel = Kernel<ReduceFn>;

/// Every [`Fold`], in both directions.
pub static REDUCE: Family<ReduceFn> =
    portable_family!("reduce_f32", reduce(fold: Fold, args: Reduction<'_>));

impl ReduceKernel {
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
        let args = Reduction { direction, shape, src: src.f32_rows(shape, false), centers, totals };
        // SAFETY: a `Kernel` has its features.
        unsafe { self.function()(fold, args) }
    }
}

#[inline(always)]
fn reduce<V: Vector>(v: V, fold: Fold, args: Reduction<'_>) {
    // Each arm compiles to loops that know their fold.
    match fold {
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
    fn run<V: Vector>(self, v: V, fold: Fold) {
        match self.direction {
            Direction::AlongRows => self.along_rows(v, fold),
            Direction::AcrossRows => self.across_rows(v, fold),
        }
    }

    #[inline(always)]
    fn along_rows<V: Vector>(self, v: V, fold: Fold) {
        for (row, total) in self.totals.iter_mut().enumerate() {
            let center = self.centers.map_or(0.0, |centers| centers[row]);
            // SAFETY: there is one total for each row of the block.
            let partial = unsafe { fold_row(v, fold, self.src.at(row), self.shape[1], center) };
            *total = fold.merge(pulp::Scalar, *total, partial);
        }
    }

    #[inline(always)]
    fn across_rows<V: Vector>(self, v: V, fold: Fold) {
        // Few enough rows at a time for the prefetcher to follow each, and for a wide stride not
        // to overflow a cache set.
        const BAND: usize = 16;
        let [rows, cols] = self.shape;
        let totals = self.totals.as_mut_ptr();
        for band in 0..rows.div_ceil(BAND) {
            for_each_span(
                v,
                cols,
                #[inline(always)]
                |span| {
                    // SAFETY: the span is within each row, the centres and the totals.
                    unsafe {
                        let center = span.load_or_zero(self.centers);
                        let mut partial = v.splat(fold.identity());
                        for row in band * BAND..rows.min((band + 1) * BAND) {
                            partial =
                                fold.step(v, partial, v.sub(span.load(self.src.at(row)), center));
                        }
                        span.store(totals, fold.merge(v, span.load(totals), partial));
                    }
                },
            );
        }
    }
}
