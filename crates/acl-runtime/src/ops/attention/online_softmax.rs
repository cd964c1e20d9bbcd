//! A block of one head's queries against its keys, with an online softmax.
//!
//! Keys come a block at a time. Each query keeps the largest score so far and the sum of its
//! weights, and what it has accumulated is rescaled when the largest grows. See Milakov and
//! Gimelshein, "Online normalizer calculation for softmax" (2018).
//!
//! Weights that are divided by their total only at the end can overflow a sum that a plain softmax
//! keeps finite. So a query whose result is not finite is redone alone, with its final weights.

use acl_kernels::internal::{Block, BlockMut, Direction, Epilogue, Fold, GemmArgs, Rhs};

use super::ScoreStage;
use super::carry::{Carry, STRETCH};
use super::formula::Formula;
use super::head::{Head, QUERY_BLOCK};
use super::scores::{Kernels, Scores, widened};
use super::sizes::Sizes;
use crate::numeric::{convert, tiles};
use crate::operator::prelude::*;

/// The keys in a block: with the queries, 256 KiB of scores.
pub(super) const KEY_BLOCK: usize = 256;

/// A score this far below the largest has a weight of zero: `e^-104` is less than half of any `f32`.
const WEIGHTLESS: f32 = -104.0;

/// For each query, its largest score and the total of `e^(score - largest)`.
struct SoftmaxState {
    largest: [f32; QUERY_BLOCK],
    totals: [f32; QUERY_BLOCK],
}

impl SoftmaxState {
    fn of_no_keys() -> Self {
        Self { largest: [f32::NEG_INFINITY; QUERY_BLOCK], totals: [0.0; QUERY_BLOCK] }
    }

    /// Takes in a block's largest scores, and rescales the totals and the `sums` to suit.
    fn raise(&mut self, block_largest: &[f32], sums: &mut BlockMut<'_>) {
        for (query, (&new, old)) in block_largest.iter().zip(&mut self.largest).enumerate() {
            if new > *old || new.is_nan() {
                if self.totals[query] != 0.0 {
                    let decay = (*old - new).exp();
                    self.totals[query] *= decay;
                    sums.row::<f32>(query).iter_mut().for_each(|x| *x *= decay);
                }
                *old = new;
            }
        }
    }
}

/// What the values are multiplied by.
enum Weighting<'a> {
    /// `e^(score - largest)` for the largest score so far. The softmax is found on the way.
    Online(&'a mut SoftmaxState),
    /// The probabilities of a softmax that is known.
    Final(&'a SoftmaxState),
}

impl Kernels {
    /// The scratch memory of [`attend`](Self::attend), in whole cache lines.
    pub(super) fn scratch_len(&self, sizes: &Sizes) -> usize {
        let Sizes { keys, size, value_size, widens_cache, .. } = *sizes;
        let for_gemm = self.gemm.scratch_len(size.max(KEY_BLOCK), true, false).next_multiple_of(16);
        let carry = Carry::scratch_len(QUERY_BLOCK, keys, value_size);
        let blocks = QUERY_BLOCK.saturating_mul(KEY_BLOCK + size);
        let widened = if widens_cache { KEY_BLOCK.saturating_mul(size.max(value_size)) } else { 0 };
        [for_gemm, carry, widened].into_iter().fold(blocks, usize::saturating_add)
    }

    /// The head's queries times their factor, as dense rows in `room`.
    pub(super) fn scaled_queries<'r>(&self, head: &Head<'_>, room: &'r mut [f32]) -> Block<'r> {
        let mut q = BlockMut::strided(room, head.q.shape(), head.q.shape()[1]);
        let dense = Some(head.q).filter(Block::has_dense_rows);
        if dense.is_none() {
            convert(head.q, &mut q);
        }
        self.scale(head.formula.query_scale, dense, &mut q);
        q.into_block()
    }

    /// Writes the block's dense rows of the result, and of the scores.
    pub(super) fn attend(
        &self,
        head: &Head<'_>,
        mut dst: BlockMut<'_>,
        mut record: Option<BlockMut<'_>>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let ([queries, size], value_size) = (head.q.shape(), head.v.shape()[1]);
        let (q, scratch) = scratch.split_at_mut(QUERY_BLOCK * size);
        let (head, formula) = (&Head { q: self.scaled_queries(head, q), ..*head }, head.formula);

        let mut softmax = SoftmaxState::of_no_keys();
        let weighting = Weighting::Online(&mut softmax);
        self.sum_values(head, weighting, &mut dst, record.as_mut(), scratch)?;
        let totals = &softmax.totals[..queries];
        for (query, (&total, &max)) in totals.iter().zip(&softmax.largest).enumerate() {
            let (row, share) = (dst.row::<f32>(query), 1.0 / total);
            if total != 0.0 {
                row.iter_mut().for_each(|x| *x *= share);
            } else if !formula.nan_weights_are_zero {
                row.fill(head.blind_result);
            }
            let is_wanted = formula.options.scores == Some(ScoreStage::Probabilities);
            if let Some(record) = record.as_mut().filter(|_| is_wanted) {
                let probability = |x: f32| if total == 0.0 { 0.0 } else { (x - max).exp() / total };
                record.elements::<f32>(query).for_each(|x| *x = probability(*x));
            }
        }

        if self.is_surely_finite(dst.as_block()) {
            return Ok(());
        }
        for (query, &total) in totals.iter().enumerate() {
            let has_weights = total > 0.0 || (total.is_nan() && formula.nan_weights_are_zero);
            if has_weights && !dst.row::<f32>(query).iter().all(|x| x.is_finite()) {
                let head = &head.only(query);
                let row = &mut dst.part(&[query..query + 1, 0..value_size]);
                // A GEMM of one row rounds in its own way, so the largest score is found anew.
                let mut softmax = SoftmaxState::of_no_keys();
                let online = Weighting::Online(&mut softmax);
                self.sum_values(head, online, row, None, scratch)?;
                self.sum_values(head, Weighting::Final(&softmax), row, None, scratch)?;
            }
        }
        Ok(())
    }

    /// Writes each query's weighted sum of the values.
    fn sum_values(
        &self,
        head: &Head<'_>,
        weighting: Weighting<'_>,
        sums: &mut BlockMut<'_>,
        mut record: Option<&mut BlockMut<'_>>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let (queries, value_size) = (head.q.shape()[0], head.v.shape()[1]);
        let keys = match record {
            Some(_) => 0..head.k.shape()[0],
            None => head.visible(0).start..head.visible(queries - 1).end,
        };
        let (running, known) = match weighting {
            Weighting::Online(softmax) => (softmax, None),
            Weighting::Final(softmax) => (&mut SoftmaxState::of_no_keys(), Some(softmax)),
        };
        let (score_rows, scratch) = scratch.split_at_mut(QUERY_BLOCK * KEY_BLOCK);
        let (carried, scratch) =
            scratch.split_at_mut(Carry::scratch_len(QUERY_BLOCK, keys.len(), value_size));
        let carried = &mut carried[..Carry::scratch_len(queries, keys.len(), value_size)];
        let mut carry = (!carried.is_empty()).then(|| Carry::new(carried, value_size));
        let block_largest = &mut [0.0; QUERY_BLOCK][..queries];

        if keys.is_empty() {
            clear(sums);
        }
        for first in keys.clone().step_by(KEY_BLOCK) {
            let starts_stretch = (first - keys.start).is_multiple_of(STRETCH);
            if let Some(carry) = carry.as_mut().filter(|_| starts_stretch && first > keys.start) {
                carry.take(&running.largest, &mut running.totals, sums);
            }
            let block = first..keys.end.min(first + KEY_BLOCK);
            // Rows start on cache lines.
            let stride = block.len().next_multiple_of(16);
            let mut scores = Scores {
                keys: block.clone(),
                values: BlockMut::strided(score_rows, [queries, block.len()], stride),
                largest: block_largest,
                record: record.as_mut().map(|record| record.part(&[0..queries, block.clone()])),
                scratch,
            };
            self.score(head, &mut scores)?;

            let (values, scratch) = widened(head.v.part(&[block, 0..value_size]), scores.scratch);
            // A weight of zero still makes NaN of a value that is not finite.
            if is_weightless(scores.largest, &running.largest) && self.is_surely_finite(values) {
                if starts_stretch {
                    clear(sums);
                }
                continue;
            }
            match known {
                Some(softmax) => self.normalize(head.formula, softmax, &mut scores.values),
                None => {
                    running.raise(scores.largest, sums);
                    self.exp_sum.run(&mut scores.values, &running.largest, &mut running.totals);
                }
            }
            let args = GemmArgs {
                lhs: scores.values.as_block().matrix(),
                rhs: Rhs::Scaled(values.matrix(), 1.0),
                epilogue: Epilogue { accumulate: !starts_stretch, ..Epilogue::default() },
            };
            self.gemm.run_part(&args, [0, 0], sums.matrix(), scratch)?;
        }
        if let Some(mut carry) = carry {
            carry.take(&running.largest, &mut running.totals, sums);
            carry.give_back(&mut running.totals, sums);
        }
        Ok(())
    }

    /// Replaces `scores` by their probabilities.
    fn normalize(&self, formula: &Formula<'_>, softmax: &SoftmaxState, scores: &mut BlockMut<'_>) {
        self.exp_sum.run(scores, &softmax.largest, &mut [0.0; QUERY_BLOCK]);
        for (query, &total) in softmax.totals[..scores.as_block().shape()[0]].iter().enumerate() {
            let (row, share) = (scores.row::<f32>(query), 1.0 / total);
            if formula.nan_weights_are_zero && !share.is_finite() {
                row.fill(0.0);
            } else {
                row.iter_mut().for_each(|x| *x *= share);
            }
        }
    }

    /// Whether the sum of each column is finite, which shows that its elements are.
    fn is_surely_finite(&self, block: Block<'_>) -> bool {
        const COLUMNS: usize = 64;
        let shape @ [rows, _] = block.shape();
        if !block.has_dense_rows() {
            return (0..rows).all(|row| block.elements(row).all(f32::is_finite));
        }
        tiles(shape, [rows.max(1), COLUMNS]).all(|tile| {
            let sums = &mut [0.0; COLUMNS][..tile[1].len()];
            self.reduce.run(Fold::Sum, Direction::AcrossRows, block.part(&tile), None, sums);
            sums.iter().fold(true, |all, sum| all & sum.is_finite())
        })
    }
}

/// Whether scores up to `block_largest` have no weight for queries that have seen `largest`.
fn is_weightless(block_largest: &[f32], largest: &[f32]) -> bool {
    let mut pairs = block_largest.iter().zip(largest);
    pairs.all(|(&new, &old)| new == f32::NEG_INFINITY || new - old < WEIGHTLESS)
}

fn clear(sums: &mut BlockMut<'_>) {
    (0..sums.as_block().shape()[0]).for_each(|query| sums.row(query).fill(0.0f32));
}
