//! All the heads of one run, shared among threads by blocks of queries.

use std::ops::Range;

use acl_kernels::internal::{Block, BlockMut, Mask};

use super::formula::{Formula, ScoreStep};
use super::head::{Head, QUERY_BLOCK};
use super::one_query::Parts;
use super::scores::Kernels;
use super::sizes::Sizes;
use crate::gemm::gemm_threads;
use crate::operator::prelude::*;
use crate::parallel::parts_for;

/// The scratch memory of a run.
pub(super) struct Room {
    threads: usize,
    scratch: Reservation<f32>,
    /// For the results of the parts, if there is one query.
    one_query: Option<(Parts, Reservation<f32>)>,
}

impl Room {
    pub(super) fn reserve(kernels: &Kernels, sizes: &Sizes, budget: &mut Budget) -> Self {
        let Sizes { batch, heads, queries, keys, size, value_size, .. } = *sizes;
        let weights =
            [heads, keys, size + value_size].into_iter().fold(batch, usize::saturating_mul);
        let threads = gemm_threads(queries, weights, budget.threads());
        let scratch = budget.reserve(kernels.scratch_len(sizes).saturating_mul(threads));
        let one_query = Parts::of(sizes).map(|it| (it, budget.reserve(it.total_len(sizes))));
        Self { threads, scratch, one_query }
    }
}

/// Operands of `[batch, heads, length, size]`. All but the keys and the values are `f32`.
pub(super) struct Heads<'a> {
    pub(super) sizes: Sizes,
    pub(super) formula: Formula<'a>,
    pub(super) q: TensorView<'a>,
    pub(super) k: TensorView<'a>,
    pub(super) v: TensorView<'a>,
    /// The mask of each step of the formula that has one, as `[batch, heads, queries, keys]`. It
    /// hides the keys that it is too short for.
    pub(super) masks: [Option<TensorView<'a>>; ScoreStep::LIMIT],
    /// The keys that are filled, for each of the batch.
    pub(super) lengths: Option<&'a TensorView<'a>>,
}

impl<'a> Heads<'a> {
    /// Some queries of one head.
    pub(super) fn head(
        &'a self,
        batch: usize,
        head: usize,
        queries: Range<usize>,
    ) -> Result<Head<'a>> {
        let own = |view: &TensorView<'a>| {
            let all = Block::at(view, &[batch, head]);
            Ok(all.part(&[queries.clone(), 0..all.shape()[1]]))
        };
        self.block([batch, head, queries.start], &own)
    }

    /// The one query of some heads that share their keys.
    pub(super) fn group(&'a self, batch: usize, heads: Range<usize>) -> Result<Head<'a>> {
        let own = |view: &TensorView<'a>| {
            let all = Block::at(&view.select(2, 0)?, &[batch]);
            Ok(all.part(&[heads.clone(), 0..all.shape()[1]]))
        };
        Ok(Head { is_group: true, ..self.block([batch, heads.start, 0], &own)? })
    }

    /// The block that starts at a query of a head, given how to find its `own` rows of a tensor.
    fn block(
        &'a self,
        [batch, head, first_query]: [usize; 3],
        own: &dyn Fn(&TensorView<'a>) -> Result<Block<'a>>,
    ) -> Result<Head<'a>> {
        let sizes = &self.sizes;
        let length = self.lengths.map_or(Ok(sizes.keys as i64), |lengths| lengths.get(&[batch]))?;
        let (keys, fits) = (sizes.keys, (0..=sizes.keys as i64).contains(&length));
        ensure!(fits, "a cache of {keys} cannot have {length} filled");
        let earlier = match self.lengths {
            Some(_) => length as isize - sizes.queries as isize,
            None => sizes.past as isize,
        };
        let shared = |view: &TensorView<'a>| {
            Block::at(view, &[batch, head / (sizes.heads / sizes.kv_heads)])
        };
        let (mut masks, mut reach) = ([None; ScoreStep::LIMIT], length as usize);
        for ((mask, step), view) in masks.iter_mut().zip(self.formula.steps).zip(&self.masks) {
            if let (Some(rule), Some(view)) = (step.mask, view) {
                *mask = Some(Mask { rule, elements: own(view)? });
                reach = reach.min(view.shape()[3]);
            }
        }
        // A softmax of no scores has no NaN to give.
        let gives_nan = self.formula.options.blind_queries_give_nan && length > 0;
        Ok(Head {
            formula: &self.formula,
            q: own(&self.q)?,
            k: shared(&self.k),
            v: shared(&self.v),
            masks,
            position: earlier + first_query as isize,
            is_group: false,
            length: reach,
            blind_result: if gives_nan { f32::NAN } else { 0.0 },
        })
    }

    /// Writes the result, whose rows are adjacent, and the scores if they are wanted.
    pub(super) fn attend(
        &self,
        run: &mut Run<'_>,
        kernels: &Kernels,
        dst: TensorViewMut<'_>,
        scores: Option<TensorViewMut<'_>>,
        room: &Room,
    ) -> Result<()> {
        let (ctx, scratch) = (run.ctx, run.claim(&room.scratch)?);
        let has_dense_rows = |view: &TensorView<'_>| Staging::ROWS.suits(view.info());
        if let Some((parts, results)) = &room.one_query
            && scores.is_none()
            && has_dense_rows(&self.k)
            && has_dense_rows(&self.v)
        {
            let parts = (*parts, run.claim(results)?);
            return self.attend_once(ctx, kernels, parts, dst, (scratch, room.threads));
        }
        let slots = Slots::new(scratch, scratch.len() / room.threads, room.threads);
        let Sizes { batch, heads, queries, keys, value_size, .. } = self.sizes;
        let options = self.formula.options;
        // Blocks of queries do not depend on the threads. Where keys are hidden by position, a block
        // computes scores that only its last queries see, so it is kept small beside the keys.
        let hides = options.causal || options.left_window.or(options.right_window).is_some();
        let block = if hides && keys < 8 * QUERY_BLOCK { QUERY_BLOCK / 2 } else { QUERY_BLOCK };
        let blocks = queries.div_ceil(block);
        // A part has several heads only if they are small.
        let parts = (batch * heads * queries).saturating_mul(keys) / (1 << 15);
        let grid = |width: usize| -> Result<Grid> {
            let whole = Grid::new(Shape::new([batch, heads, queries, width])?);
            Ok(whole.cut(2, blocks).cut_until(parts.max(parts_for(slots.count())), [0, 1]))
        };
        let scores = scores.map(|scores| Tiles::new(scores, grid(keys)?)).transpose()?;
        let tiles = (Tiles::new(dst, grid(value_size)?)?, scores);
        ctx.for_each_with(slots, tiles, |((cell, mut dst), mut scores), scratch| {
            let mut scores = scores.as_mut().map(|(_, scores)| BlockMut::all(scores));
            let places =
                cell[0].range().flat_map(|batch| cell[1].range().map(move |head| (batch, head)));
            for ((batch, head), dst) in places.zip(BlockMut::all(&mut dst)) {
                let head = self.head(batch, head, cell[2].range())?;
                let scores = scores.as_mut().and_then(Iterator::next);
                kernels.attend(&head, dst, scores, scratch)?;
            }
            Ok(())
        })
    }
}
