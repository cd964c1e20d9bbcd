//! Attention for one query of each head, as when a decoder makes a token.
//!
//! The heads that share keys are the rows of one block, so the cache is read once. Threads take
//! such a group and a block of keys each, and their partial softmaxes are merged in order. This is
//! the scheme of Flash-Decoding (Dao and others, 2023). The blocks do not depend on the threads.

use std::ops::Range;

use acl_kernels::internal::{BlockMut, CacheKernel};

use super::head::{Head, QUERY_BLOCK};
use super::heads::Heads;
use super::online_softmax::KEY_BLOCK;
use super::scores::{Kernels, Scores};
use super::sizes::Sizes;
use crate::operator::prelude::*;

/// Longer heads would need their sums in pieces, as a GEMM has them.
const MAX_SIZE: usize = 1024;

/// How the work is cut, and where the parts leave their results.
#[derive(Clone, Copy)]
pub(super) struct Parts {
    /// The heads of `q` for each of `k` and `v`.
    group: usize,
    blocks: usize,
    /// The `f32` of one part, in whole cache lines: the largest score of each head, the total of its
    /// weights, and its weighted sums.
    len: usize,
}

impl Parts {
    /// For these sizes, if they suit.
    pub(super) fn of(sizes: &Sizes) -> Option<Self> {
        let group = sizes.heads.checked_div(sizes.kv_heads)?;
        let suits = sizes.queries == 1
            && sizes.keys > 0
            && group <= QUERY_BLOCK
            && sizes.size.max(sizes.value_size) <= MAX_SIZE;
        let (blocks, len) = (sizes.keys.div_ceil(KEY_BLOCK), || group * (2 + sizes.value_size));
        suits.then(|| Self { group, blocks, len: len().next_multiple_of(16) })
    }

    pub(super) fn total_len(&self, sizes: &Sizes) -> usize {
        [sizes.batch, self.blocks, sizes.kv_heads].into_iter().fold(self.len, usize::saturating_mul)
    }
}

impl Heads<'_> {
    /// Like [`attend`](Self::attend) with no scores, for keys and values whose rows are dense.
    pub(super) fn attend_once(
        &self,
        ctx: &Context,
        kernels: &Kernels,
        (parts, results): (Parts, &mut [f32]),
        mut dst: TensorViewMut<'_>,
        (scratch, threads): (&mut [f32], usize),
    ) -> Result<()> {
        let (Sizes { heads, kv_heads, .. }, Parts { group, blocks, len }) = (self.sizes, parts);
        // Heads are innermost, since a cache that grows has those of one position side by side.
        let slots = Slots::new(scratch, scratch.len() / threads, threads);
        ctx.for_each_with(slots, Chunks::new(results, len), |(part, result), scratch| {
            let (sequence, first_head) = (part / (blocks * kv_heads), part % kv_heads * group);
            let head = self.group(sequence, first_head..first_head + group)?;
            let (first_key, visible) = (part / kv_heads % blocks * KEY_BLOCK, head.visible(0));
            let keys = visible.start.max(first_key)..visible.end.min(first_key + KEY_BLOCK);
            kernels.attend_to_block(&head, keys, result, scratch)
        })?;

        for (at, mut dst) in BlockMut::all(&mut dst).enumerate() {
            let (sequence, head) = (at / heads, at % heads);
            let first = sequence * blocks * kv_heads + head / group;
            let own = results.chunks(len).skip(first).step_by(kv_heads).take(blocks);
            // What is not finite takes care, which the general way has.
            if !merge(own, head % group, group, dst.row(0)) {
                kernels.attend(&self.head(sequence, head, 0..1)?, dst, None, scratch)?;
            }
        }
        Ok(())
    }
}

impl Kernels {
    /// Fills one of the [`Parts`].
    fn attend_to_block(
        &self,
        head: &Head<'_>,
        keys: Range<usize>,
        result: &mut [f32],
        scratch: &mut [f32],
    ) -> Result<()> {
        let (group, value_size) = (head.q.shape()[0], head.v.shape()[1]);
        result.fill(0.0);
        let (largest, rest) = result.split_at_mut(group);
        let (totals, sums) = rest.split_at_mut(group);
        if keys.is_empty() {
            largest.fill(f32::NEG_INFINITY);
            return Ok(());
        }
        if keys.start == head.visible(0).start {
            [head.k, head.v]
                .into_iter()
                .for_each(|it| CacheKernel::prefetch_start(it, keys.clone()));
        }
        let (q, scratch) =
            scratch.split_at_mut(head.q.shape().iter().product::<usize>().next_multiple_of(16));
        let head = &Head { q: self.scaled_queries(head, q), ..*head };
        let values = BlockMut::strided(scratch, [group, keys.len()], KEY_BLOCK);
        let mut scores =
            Scores { keys: keys.clone(), values, largest, record: None, scratch: &mut [] };
        self.score(head, &mut scores)?;
        self.exp_sum.run(&mut scores.values, scores.largest, totals);
        let sums = &mut BlockMut::strided(sums, [group, value_size], value_size);
        self.cache.sums(scores.values.as_block(), head.v, keys, sums);
        Ok(())
    }
}

/// Writes the result of one `head` of a `group` from its parts, and tells whether that is finite.
fn merge<'p>(
    parts: impl Iterator<Item = &'p [f32]> + Clone,
    head: usize,
    group: usize,
    dst: &mut [f32],
) -> bool {
    const COLUMNS: usize = 64;
    let largest = parts.clone().fold(f32::NEG_INFINITY, |largest, part| largest.max(part[head]));
    let (first_sum, mut is_finite) = (2 * group + head * dst.len(), true);
    for (dst, first) in dst.chunks_mut(COLUMNS).zip((first_sum..).step_by(COLUMNS)) {
        let (mut total, mut sums) = (0.0, [0.0; COLUMNS]);
        for part in parts.clone() {
            let decay = f64::from((part[head] - largest).exp());
            total += decay * f64::from(part[group + head]);
            let terms = sums.iter_mut().zip(&part[first..first + dst.len()]);
            terms.for_each(|(sum, &term)| *sum += decay * f64::from(term));
        }
        let share = total.recip();
        for (to, sum) in dst.iter_mut().zip(sums) {
            *to = (sum * share) as f32;
            is_finite &= to.is_finite();
        }
    }
    is_finite
}
