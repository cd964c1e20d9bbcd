//! The loops behind the row-wise kernels.

use super::fold::{CHAINS, Fold, scaled_exp};
use crate::block::RowStarts;
use crate::lowp::{Codec, F16Codec};
use crate::math::MAX_CHAIN;
use crate::vector::{MAX_LANES, Vector, for_each_group, for_each_span};

/// The most values that one running total takes before it joins a higher one, which keeps the
/// rounding error of a long sum near that of a short one.
pub(crate) const RUN: usize = 128;

/// The same for [`RowLoops::exp_sum_piece`], which has one running total.
pub(crate) const EXP_RUN: usize = MAX_CHAIN;

/// The most elements that a row's loops sum in `f32`: no more than 64 runs, even without vectors.
const PIECE: usize = 16 * 1024;

/// An instruction set's ways to combine elements. A `fold` should be a constant.
pub(crate) trait RowLoops: Copy {
    /// Folds `x - center` over a piece of a row.
    ///
    /// # Safety
    /// `len` elements must be readable at `row`.
    unsafe fn fold_piece(self, fold: Fold, row: *const f32, len: usize, center: f32) -> f32;

    /// Folds `x - center` over each column of a few rows, and merges the results into `totals`.
    ///
    /// # Safety
    /// There must be at least one row. Each row, and the centres, must be as long as `totals`.
    unsafe fn fold_columns(
        self,
        fold: Fold,
        src: RowStarts,
        rows: usize,
        centers: Option<&[f32]>,
        totals: &mut [f32],
    );

    /// [`fold_columns`](Self::fold_columns) for sums of f16, with no centres.
    ///
    /// # Safety
    /// Each row must be as long as `totals`.
    unsafe fn sum_half_columns(self, src: RowStarts<u16>, rows: usize, totals: &mut [f32]);

    /// Writes `e^(scale * (x - max))` for each `x` and returns their sum. Subtracting before scaling
    /// keeps the largest exponent exactly zero, however large a mask has made `max`.
    ///
    /// # Safety
    /// `len` elements must be readable at `src` and writable at `dst`, which may be the same.
    unsafe fn exp_sum_piece(
        self,
        src: *const f32,
        dst: *mut f32,
        len: usize,
        max: f32,
        scale: f32,
    ) -> f32;

    /// [`fold_piece`](Self::fold_piece) for a row of any length.
    ///
    /// # Safety
    /// As for a piece.
    #[inline(always)]
    unsafe fn fold_row(self, fold: Fold, row: *const f32, len: usize, center: f32) -> f32 {
        sum_pieces(
            len,
            if fold.is_sum() { PIECE } else { usize::MAX },
            #[inline(always)]
            // SAFETY: the piece is within the row.
            |start, len| unsafe { self.fold_piece(fold, row.add(start), len, center) },
        )
    }

    /// [`exp_sum_piece`](Self::exp_sum_piece) for a row of any length.
    ///
    /// # Safety
    /// As for a piece.
    #[inline(always)]
    unsafe fn exp_sum(
        self,
        src: *const f32,
        dst: *mut f32,
        len: usize,
        max: f32,
        scale: f32,
    ) -> f32 {
        sum_pieces(
            len,
            PIECE,
            #[inline(always)]
            // SAFETY: the piece is within the rows.
            |start, len| unsafe {
                self.exp_sum_piece(src.add(start), dst.add(start), len, max, scale)
            },
        )
    }
}

/// Adds up in `f64` what `sum` gives for the start and the length of each piece of `0..len`.
#[inline(always)]
fn sum_pieces(len: usize, piece: usize, mut sum: impl FnMut(usize, usize) -> f32) -> f32 {
    let (mut total, mut start) = (0.0, 0);
    loop {
        let partial = sum(start, piece.min(len - start));
        if len <= piece {
            return partial;
        }
        (total, start) = (total + f64::from(partial), start + piece);
        if start >= len {
            return total as f32;
        }
    }
}

impl<V: Vector> RowLoops for V {
    #[inline(always)]
    unsafe fn fold_piece(self, fold: Fold, row: *const f32, len: usize, center: f32) -> f32 {
        let (v, beta) = (self, self.splat(fold.beta()));
        let (identity, center) = (v.splat(fold.identity()), v.splat(center));
        let (groups, group_len) = (len / (CHAINS * V::LANES), CHAINS * V::LANES);
        let mut total = identity;
        for run in 0..groups.div_ceil(RUN) {
            let mut chains = [identity; CHAINS];
            for group in run * RUN..groups.min((run + 1) * RUN) {
                for (i, chain) in chains.iter_mut().enumerate() {
                    // SAFETY: the group is within the row.
                    let x = unsafe { v.load(row.add(group * group_len + i * V::LANES)) };
                    *chain = fold.step(v, *chain, v.sub(x, center), beta);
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
                total = span.blend(fold.step(v, total, v.sub(x, center), beta), total);
            },
        );
        merge_lanes(v, fold, total)
    }

    #[inline(always)]
    unsafe fn fold_columns(
        self,
        fold: Fold,
        src: RowStarts,
        rows: usize,
        centers: Option<&[f32]>,
        totals: &mut [f32],
    ) {
        let (v, beta) = (self, self.splat(fold.beta()));
        let (cols, totals) = (totals.len(), totals.as_mut_ptr());
        // SAFETY: the spans are within each row, the centres and the totals.
        for_each_group!(v: V, cols, |spans| unsafe {
            let centers = each!(i in spans => spans[i].load_or_zero(centers));
            let mut partial = each!(_i in spans => v.splat(fold.identity()));
            for row in 0..rows {
                // The hardware loses track of so many short rows. These are the next band's.
                for line in 0..(spans.len() * V::LANES).div_ceil(MAX_LANES) {
                    v.prefetch_l2(src.at(row + rows).wrapping_add(spans[0].start() + line * MAX_LANES));
                }
                partial = each!(i in spans => {
                    fold.step(v, partial[i], v.sub(spans[i].load(src.at(row)), centers[i]), beta)
                });
            }
            each!(i in spans => spans[i].store(totals, fold.merge(v, spans[i].load(totals), partial[i])))
        });
    }

    #[inline(always)]
    unsafe fn sum_half_columns(self, src: RowStarts<u16>, rows: usize, totals: &mut [f32]) {
        let (v, cols, totals) = (self, totals.len(), totals.as_mut_ptr());
        // SAFETY: the spans are within each row and the totals.
        for_each_group!(v: V, cols, |spans| unsafe {
            let mut sums = each!(_i in spans => v.zero());
            for row in 0..rows {
                let values = F16Codec.load_group(v, spans, src.at(row).cast());
                sums = each!(i in spans => v.add(sums[i], values[i]));
            }
            each!(i in spans => spans[i].store(totals, v.add(spans[i].load(totals), sums[i])))
        });
    }

    #[inline(always)]
    unsafe fn exp_sum_piece(
        self,
        src: *const f32,
        dst: *mut f32,
        len: usize,
        max: f32,
        scale: f32,
    ) -> f32 {
        let (v, run) = (self, EXP_RUN * V::LANES);
        let mut total = v.zero();
        for start in (0..len).step_by(run) {
            let mut sum = v.zero();
            for_each_span(
                v,
                run.min(len - start),
                #[inline(always)]
                |span| {
                    // SAFETY: the span is within both rows.
                    unsafe {
                        let shifted = v.sub(span.load(src.add(start)), v.splat(max));
                        let e = scaled_exp(v, shifted, v.splat(scale));
                        span.store(dst.add(start), e);
                        sum = span.blend(v.add(sum, e), sum);
                    }
                },
            );
            total = v.add(total, sum);
        }
        v.sum_lanes(total)
    }
}

#[inline(always)]
fn merge_lanes<V: Vector>(v: V, fold: Fold, x: V::F32) -> f32 {
    match fold {
        Fold::Max => v.max_lanes(x),
        Fold::Min => -v.max_lanes(v.neg(x)),
        Fold::Product => {
            let mut lanes = [1.0; MAX_LANES];
            // SAFETY: `lanes` holds a vector.
            unsafe { v.store(lanes.as_mut_ptr(), x) };
            lanes[..V::LANES].iter().product()
        }
        _ => v.sum_lanes(x),
    }
}
