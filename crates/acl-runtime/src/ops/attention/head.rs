//! A block of one head's queries against its keys, with an online softmax.
//!
//! Keys come a block at a time. Each query keeps the largest score so far and the sum of its
//! weights, and what it has accumulated is rescaled when the largest grows. See Milakov and
//! Gimelshein, "Online normalizer calculation for softmax" (2018).

use std::ops::Range;

use acl_core::{Bool, DataType, Result, TensorView, TensorViewMut};
use acl_kernels::internal::{
    ACTIVATION, ActivationKernel, Block, BlockMut, CopyKernel, Direction, EXP_SUM, Epilogue,
    ExpSumKernel, Fold, Product, REDUCE, ReduceKernel, Rhs,
};
use acl_kernels::{Activation, CpuInfo, GemmKernel, Matrix, MatrixMut};

use super::{AttentionOptions, ScoreStage};

/// The most queries in a block. Packing a block of keys then costs a few percent.
pub(super) const QUERY_BLOCK: usize = 128;

/// The keys in a block: with the queries, 128 KiB of scores.
const KEY_BLOCK: usize = 256;

#[derive(Clone, Copy, Debug)]
pub(super) struct Kernels {
    pub(super) gemm: GemmKernel,
    copy: CopyKernel,
    reduce: ReduceKernel,
    exp_sum: ExpSumKernel,
    activation: ActivationKernel,
}

/// The matrices of one block of queries.
pub(super) struct Head<'a> {
    pub(super) q: TensorView<'a>,
    pub(super) k: TensorView<'a>,
    pub(super) v: TensorView<'a>,
    /// A row for each query. Keys beyond its columns are hidden.
    pub(super) mask: Option<TensorView<'a>>,
    /// The position of the first query.
    pub(super) position: isize,
    /// The keys that are filled.
    pub(super) length: usize,
}

impl Head<'_> {
    /// The keys that `query` may see, the mask's values aside.
    fn visible(&self, options: &AttentionOptions, query: usize) -> Range<usize> {
        let position = self.position + query as isize;
        let length =
            self.mask.as_ref().map_or(self.length, |mask| self.length.min(mask.shape()[1]));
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
            copy: CopyKernel::select(cpu),
            reduce: REDUCE.select(cpu),
            exp_sum: EXP_SUM.select(cpu),
            activation: ACTIVATION.select(cpu),
        }
    }

    /// The scratch memory of [`attend`](Self::attend), for heads of `size` in `q` and `k`.
    pub(super) fn scratch_len(&self, size: usize) -> usize {
        let products = self.gemm.scratch_len(size.max(KEY_BLOCK), true, false);
        QUERY_BLOCK.saturating_mul(KEY_BLOCK + size).saturating_add(products)
    }

    /// Writes the block's rows of the result, whose columns are adjacent, and of the scores.
    pub(super) fn attend(
        &self,
        options: &AttentionOptions,
        head: &Head<'_>,
        mut dst: TensorViewMut<'_>,
        mut record: Option<TensorViewMut<'_>>,
        scratch: &mut [f32],
    ) -> Result<()> {
        let (queries, size) = (head.q.shape()[0], head.q.shape()[1]);
        let (scores, scratch) = scratch.split_at_mut(QUERY_BLOCK * KEY_BLOCK);
        let (q, scratch) = scratch.split_at_mut(QUERY_BLOCK * size);
        let q = &mut q[..queries * size];
        self.copy.run(&head.q, TensorViewMut::new(q, [queries, size])?)?;
        let scale = options.scale.unwrap_or(1.0 / (size as f32).sqrt());
        self.scale(q, scale);

        let keys = match record {
            Some(_) => 0..head.k.shape()[0],
            None => head.visible(options, 0).start..head.visible(options, queries - 1).end,
        };
        let mut largest = [f32::NEG_INFINITY; QUERY_BLOCK];
        let mut totals = [0.0f32; QUERY_BLOCK];
        for first in keys.clone().step_by(KEY_BLOCK) {
            let block = first..keys.end.min(first + KEY_BLOCK);
            // Rows start on cache lines.
            let stride = block.len().next_multiple_of(16);
            let mut scores =
                TensorViewMut::new(&mut scores[..queries * stride], [queries, stride])?
                    .narrow(1, 0..block.len())?;
            let mut record = record
                .as_mut()
                .map(|record| record.view_mut().narrow(1, block.clone()))
                .transpose()?;
            self.score(options, head, q, block.clone(), (scores.view_mut(), &mut record), scratch)?;

            let before = largest;
            for rows in Block::all(&scores.view()) {
                self.reduce.run(
                    Fold::Max,
                    Direction::AlongRows,
                    rows,
                    None,
                    &mut largest[..queries],
                );
            }
            for (query, mut row) in scores.rows_mut::<f32>()?.enumerate() {
                // A row that has seen nothing yet gets weights of zero rather than NaN.
                let max = if largest[query] == f32::NEG_INFINITY { 0.0 } else { largest[query] };
                let sum = self.exp_sum.run(row.as_mut_slice().unwrap_or_default(), max, 1.0);
                if totals[query] != 0.0 && before[query] != max {
                    let decay = (before[query] - max).exp();
                    totals[query] *= decay;
                    self.scale(dst.view_mut().select(0, query)?.into_slice()?, decay);
                }
                totals[query] += sum;
            }

            let product = Product {
                lhs: Matrix::from_view(&scores.view())?,
                rhs: Rhs::Scaled(Matrix::from_view(&head.v.narrow(0, block)?)?, 1.0),
                epilogue: Epilogue { accumulate: first > keys.start, ..Epilogue::default() },
            };
            self.gemm.run_part(&product, [0, 0], MatrixMut::from_view(dst.view_mut())?, scratch)?;
        }

        let blind = if options.blind_queries_give_nan && head.length > 0 { f32::NAN } else { 0.0 };
        for (mut row, &total) in dst.rows_mut::<f32>()?.zip(&totals) {
            let row = row.as_mut_slice().unwrap_or_default();
            if total == 0.0 { row.fill(blind) } else { self.scale(row, 1.0 / total) }
        }
        if let (Some(record), Some(ScoreStage::Probabilities)) = (&mut record, options.scores) {
            for ((mut row, total), max) in record.rows_mut::<f32>()?.zip(totals).zip(largest) {
                row.iter_mut()
                    .for_each(|x| *x = if total == 0.0 { 0.0 } else { (*x - max).exp() / total });
            }
        }
        Ok(())
    }

    /// The capped and masked scores of the scaled queries `q` against `keys`.
    fn score(
        &self,
        options: &AttentionOptions,
        head: &Head<'_>,
        q: &[f32],
        keys: Range<usize>,
        (mut scores, record): (TensorViewMut<'_>, &mut Option<TensorViewMut<'_>>),
        scratch: &mut [f32],
    ) -> Result<()> {
        let mut take = |stage: ScoreStage, scores: &TensorViewMut<'_>| match record {
            Some(record) if options.scores == Some(stage) => {
                self.copy.run(&scores.view(), record.view_mut())
            }
            _ => Ok(()),
        };
        let cut =
            |mask: &TensorView<'_>| keys.start.min(mask.shape()[1])..keys.end.min(mask.shape()[1]);
        let mask = head.mask.as_ref().map(|mask| mask.narrow(1, cut(mask))).transpose()?;
        let is_addend = |mask: &&TensorView<'_>| {
            let plain = options.softcap <= 0.0 && options.scores.is_none();
            plain && mask.info().data_type() == DataType::F32 && mask.info().strides()[1] == 1
        };
        let addend = mask.as_ref().filter(is_addend).map(Matrix::from_view).transpose()?;
        let product = Product {
            lhs: Matrix::new(q, head.q.shape()[0], head.q.shape()[1])?,
            rhs: Rhs::Scaled(
                Matrix::from_view(&head.k.narrow(0, keys.clone())?)?.transposed(),
                1.0,
            ),
            epilogue: Epilogue { addend, ..Epilogue::default() },
        };
        self.gemm.run_part(&product, [0, 0], MatrixMut::from_view(scores.view_mut())?, scratch)?;
        take(ScoreStage::Product, &scores)?;

        if options.softcap > 0.0 {
            let cap = Activation::Tanh {
                output_scale: options.softcap,
                input_scale: 1.0 / options.softcap,
            };
            BlockMut::all(&mut scores)
                .for_each(|mut rows| self.activation.run(&cap, None, &mut rows));
        }
        take(ScoreStage::Capped, &scores)?;

        match mask.as_ref().filter(|_| addend.is_none()) {
            Some(mask) if mask.info().data_type() == DataType::F32 => {
                combine(&mut scores, mask, |score, bias: f32| score + bias)?
            }
            Some(mask) => {
                combine(
                    &mut scores,
                    mask,
                    |score, keep: Bool| if keep.into() { score } else { f32::NEG_INFINITY },
                )?
            }
            None => {}
        }
        for (query, mut row) in scores.rows_mut::<f32>()?.enumerate() {
            let (row, visible) =
                (row.as_mut_slice().unwrap_or_default(), head.visible(options, query));
            let [start, end] = [visible.start, visible.end]
                .map(|key| key.clamp(keys.start, keys.end) - keys.start);
            row[..start].fill(f32::NEG_INFINITY);
            row[end..].fill(f32::NEG_INFINITY);
        }
        take(ScoreStage::Masked, &scores)?;
        take(ScoreStage::Probabilities, &scores)
    }

    fn scale(&self, values: &mut [f32], scale: f32) {
        self.activation.run(
            &Activation::Linear { scale, offset: 0.0 },
            None,
            &mut BlockMut::row_of(values),
        );
    }
}

/// Updates each score, whose rows are adjacent, from its element of the mask.
fn combine<T: acl_core::Element>(
    scores: &mut TensorViewMut<'_>,
    mask: &TensorView<'_>,
    update: impl Fn(f32, T) -> f32,
) -> Result<()> {
    for (mut row, mask) in scores.rows_mut::<f32>()?.zip(mask.rows::<T>()?) {
        let row = row.as_mut_slice().unwrap_or_default().iter_mut();
        match mask.as_slice() {
            Some(mask) => row.zip(mask).for_each(|(score, &value)| *score = update(*score, value)),
            None => row.zip(mask.iter()).for_each(|(score, value)| *score = update(*score, value)),
        }
    }
    Ok(())
}
