//! A block of one head's queries against its keys, with an online softmax.
//!
//! Keys come a block at a time. Each query keeps the largest score so far and the sum of its
//! weights, and what it has accumulated is rescaled when the largest grows. See Milakov and
//! Gimelshein, "Online normalizer calculation for softmax" (2018).

use std::ops::Range;

use acl_core::{Bool, DataType, Result};
use acl_kernels::internal::{
    ACTIVATION, ActivationKernel, Block, BlockMut, Direction, EXP_SUM, Epilogue, ExpSumKernel,
    Fold, Product, REDUCE, ReduceKernel, Rhs,
};
use acl_kernels::{Activation, CpuInfo, GemmKernel};

use super::carry::{Carry, STRETCH};
use super::{AttentionOptions, ScoreStage};
use crate::numeric::convert;

/// The most queries in a block. Packing a block of keys then costs a few percent.
pub(super) const QUERY_BLOCK: usize = 256;

/// The keys in a block: with the queries, 256 KiB of scores.
const KEY_BLOCK: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(super) struct Kernels {
    pub(super) gemm: GemmKernel,
    reduce: ReduceKernel,
    exp_sum: ExpSumKernel,
    activation: ActivationKernel,
}

/// The matrices of one block of queries.
pub(super) struct Head<'a> {
    pub(super) q: Block<'a>,
    pub(super) k: Block<'a>,
    pub(super) v: Block<'a>,
    /// A row for each query. Keys beyond its columns are hidden.
    pub(super) mask: Option<Block<'a>>,
    /// The position of the first query.
    pub(super) position: isize,
    /// The keys that are filled.
    pub(super) length: usize,
}

impl Head<'_> {
    /// The keys that `query` may see, the mask's values aside.
    fn visible(&self, options: &AttentionOptions, query: usize) -> Range<usize> {
        let position = self.position + query as isize;
        let length = self.mask.map_or(self.length, |mask| self.length.min(mask.shape()[1]));
        let clamp = |key: isize| key.clamp(0, length as isize) as usize;
        let right = if options.causal { Some(0) } else { options.right_window };
        let end =
            right.map_or(length, |right| clamp((position + 1).saturating_add_unsigned(right)));
        options.left_window.map_or(0, |left| clamp(position.saturating_sub_unsigned(left)))..end
    }
}

impl Kernels {
    pub(super) fn select(cpu: &CpuInfo) -> Self {
        Self {
            gemm: GemmKernel::select(cpu),
            reduce: REDUCE.select(cpu),
            exp_sum: EXP_SUM.select(cpu),
            activation: ACTIVATION.select(cpu),
        }
    }

    /// The scratch memory of [`attend`](Self::attend), in whole cache lines, for heads of `size` in
    /// `q` and `k`.
    pub(super) fn scratch_len(&self, keys: usize, size: usize, value_size: usize) -> usize {
        let products = self.gemm.scratch_len(size.max(KEY_BLOCK), true, false).next_multiple_of(16);
        let carry = Carry::scratch_len(QUERY_BLOCK, keys, value_size);
        QUERY_BLOCK.saturating_mul(KEY_BLOCK + size).saturating_add(products).saturating_add(carry)
    }

    /// Writes the block's dense rows of the result, and of the scores.
    pub(super) fn attend(
        &self,
        options: &AttentionOptions,
        head: &Head<'_>,
        mut dst: BlockMut<'_>,
        mut record: Option<BlockMut<'_>>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let ([queries, size], value_size) = (head.q.shape(), head.v.shape()[1]);
        let (scores, scratch) = scratch.split_at_mut(QUERY_BLOCK * KEY_BLOCK);
        let (carried, scratch) =
            scratch.split_at_mut(Carry::scratch_len(QUERY_BLOCK, head.k.shape()[0], value_size));
        let (q, scratch) = scratch.split_at_mut(QUERY_BLOCK * size);
        let mut q = BlockMut::strided(q, [queries, size], size);
        let dense = Some(head.q).filter(Block::has_dense_rows);
        if dense.is_none() {
            convert(head.q, &mut q);
        }
        let scale = options.scale.unwrap_or(1.0 / (size as f32).sqrt());
        self.activation.run(&Activation::Linear { scale, offset: 0.0 }, dense, &mut q);
        let head = &Head { q: q.as_block(), ..*head };

        let keys = match record {
            Some(_) => 0..head.k.shape()[0],
            None => head.visible(options, 0).start..head.visible(options, queries - 1).end,
        };
        let (mut largest, mut totals) = ([f32::NEG_INFINITY; QUERY_BLOCK], [0.0f32; QUERY_BLOCK]);
        let (largest, totals) = (&mut largest[..queries], &mut totals[..queries]);
        let carried = &mut carried[..Carry::scratch_len(queries, keys.len(), value_size)];
        let mut carry = (!carried.is_empty()).then(|| Carry::new(carried, value_size));
        for first in keys.clone().step_by(KEY_BLOCK) {
            let starts_stretch = (first - keys.start).is_multiple_of(STRETCH);
            if let Some(carry) = carry.as_mut().filter(|_| starts_stretch && first > keys.start) {
                carry.take(largest, totals, &mut dst);
            }
            let block = first..keys.end.min(first + KEY_BLOCK);
            // Rows start on cache lines.
            let mut scores =
                BlockMut::strided(scores, [queries, block.len()], block.len().next_multiple_of(16));
            let record = record.as_mut().map(|record| record.part(&[0..queries, block.clone()]));
            self.score(options, head, block.clone(), (&mut scores, record), scratch)?;

            let mut before = [0.0; QUERY_BLOCK];
            before[..queries].copy_from_slice(largest);
            self.reduce.run(Fold::Max, Direction::AlongRows, scores.as_block(), None, largest);
            for (query, total) in totals.iter_mut().enumerate() {
                if *total != 0.0 && before[query] != largest[query] {
                    let decay = (before[query] - largest[query]).exp();
                    *total *= decay;
                    dst.row::<f32>(query).iter_mut().for_each(|x| *x *= decay);
                }
            }
            self.exp_sum.run(&mut scores, largest, totals);

            let product = Product {
                lhs: scores.as_block().matrix(),
                rhs: Rhs::Scaled(head.v.part(&[block, 0..value_size]).matrix(), 1.0),
                epilogue: Epilogue { accumulate: !starts_stretch, ..Epilogue::default() },
            };
            self.gemm.run_part(&product, [0, 0], dst.matrix(), scratch)?;
        }
        if let Some(mut carry) = carry {
            carry.take(largest, totals, &mut dst);
            carry.give_back(totals, &mut dst);
        }

        let blind = if options.blind_queries_give_nan && head.length > 0 { f32::NAN } else { 0.0 };
        for (query, (&total, &max)) in totals.iter().zip(&*largest).enumerate() {
            let (row, share) = (dst.row::<f32>(query), 1.0 / total);
            if total == 0.0 {
                row.fill(blind)
            } else {
                row.iter_mut().for_each(|x| *x *= share)
            }
            if let (Some(record), Some(ScoreStage::Probabilities)) = (&mut record, options.scores) {
                let probability = |x: f32| if total == 0.0 { 0.0 } else { (x - max).exp() / total };
                record.elements::<f32>(query).for_each(|x| *x = probability(*x));
            }
        }
        Ok(())
    }

    /// The capped and masked scores of the head's queries, which are scaled, against `keys`.
    fn score(
        &self,
        options: &AttentionOptions,
        head: &Head<'_>,
        keys: Range<usize>,
        (scores, mut record): (&mut BlockMut<'_>, Option<BlockMut<'_>>),
        scratch: &mut [f32],
    ) -> Result<()> {
        let mut take = |stage: ScoreStage, scores: &BlockMut<'_>| {
            if let Some(record) = record.as_mut().filter(|_| options.scores == Some(stage)) {
                convert(scores.as_block(), record);
            }
        };
        let [queries, size] = head.q.shape();
        let mask = head.mask.map(|mask| {
            let width = mask.shape()[1];
            mask.part(&[0..queries, keys.start.min(width)..keys.end.min(width)])
        });
        let is_plain = options.softcap <= 0.0 && options.scores.is_none();
        let addend = mask
            .filter(|mask| is_plain && mask.data_type() == DataType::F32 && mask.has_dense_rows());
        let product = Product {
            lhs: head.q.matrix(),
            rhs: Rhs::Scaled(head.k.part(&[keys.clone(), 0..size]).matrix().transposed(), 1.0),
            epilogue: Epilogue { addend: addend.map(Block::matrix), ..Epilogue::default() },
        };
        self.gemm.run_part(&product, [0, 0], scores.matrix(), scratch)?;
        take(ScoreStage::Product, scores);

        if options.softcap > 0.0 {
            let cap = Activation::Tanh {
                output_scale: options.softcap,
                input_scale: 1.0 / options.softcap,
            };
            self.activation.run(&cap, None, scores);
        }
        take(ScoreStage::Capped, scores);

        match mask.filter(|_| addend.is_none()) {
            Some(mask) if mask.data_type() == DataType::F32 => {
                combine(scores, mask, |score, bias: f32| score + bias)
            }
            Some(mask) => {
                combine(
                    scores,
                    mask,
                    |score, keep: Bool| if keep.into() { score } else { f32::NEG_INFINITY },
                )
            }
            None => {}
        }
        // Both ends of what a query sees move on with it.
        if head.visible(options, queries - 1).start > keys.start
            || head.visible(options, 0).end < keys.end
        {
            for query in 0..queries {
                let (row, visible) = (scores.row::<f32>(query), head.visible(options, query));
                let [start, end] = [visible.start, visible.end]
                    .map(|key| key.clamp(keys.start, keys.end) - keys.start);
                row[..start].fill(f32::NEG_INFINITY);
                row[end..].fill(f32::NEG_INFINITY);
            }
        }
        take(ScoreStage::Masked, scores);
        take(ScoreStage::Probabilities, scores);
        Ok(())
    }
}

/// Updates each score from its element of the mask.
fn combine<T: acl_core::Element>(
    scores: &mut BlockMut<'_>,
    mask: Block<'_>,
    update: impl Fn(f32, T) -> f32,
) {
    for query in 0..mask.shape()[0] {
        let row = scores.row::<f32>(query).iter_mut();
        match mask.has_dense_rows() {
            true => {
                row.zip(mask.row(query)).for_each(|(score, &value)| *score = update(*score, value))
            }
            false => row
                .zip(mask.elements(query))
                .for_each(|(score, value)| *score = update(*score, value)),
        }
    }
}
