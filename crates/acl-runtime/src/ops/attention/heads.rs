//! All the heads of one run, shared among threads by blocks of queries.

use std::ops::Range;

use acl_core::internal::{Grid, Slots, Tiles, ensure};
use acl_core::{Result, Shape, TensorView, TensorViewMut};

use super::Attention;
use super::head::{Head, QUERY_BLOCK};
use super::operator::Sizes;
use crate::Context;
use crate::ops::product_threads;
use crate::workspace::Workspace;

/// Operands of `[batch, heads, length, size]`, in `f32`.
pub(super) struct Heads<'a> {
    pub(super) sizes: Sizes,
    pub(super) q: TensorView<'a>,
    pub(super) k: TensorView<'a>,
    pub(super) v: TensorView<'a>,
    pub(super) mask: Option<TensorView<'a>>,
    /// The keys that are filled, for each of the batch.
    pub(super) lengths: Option<&'a TensorView<'a>>,
}

impl<'a> Heads<'a> {
    fn head(&self, batch: usize, head: usize, queries: Range<usize>) -> Result<Head<'a>> {
        let sizes = &self.sizes;
        let length = self.lengths.map_or(Ok(sizes.keys as i64), |lengths| lengths.get(&[batch]))?;
        ensure!(
            (0..=sizes.keys as i64).contains(&length),
            "a cache of {} cannot have {length} filled",
            sizes.keys
        );
        let earlier = match self.lengths {
            Some(_) => length as isize - sizes.queries as isize,
            None => sizes.past as isize,
        };
        let own = |view: &TensorView<'a>| {
            view.select(0, batch)?.select(0, head)?.narrow(0, queries.clone())
        };
        let shared = |view: &TensorView<'a>| {
            view.select(0, batch)?.select(0, head / (sizes.heads / sizes.kv_heads))
        };
        Ok(Head {
            q: own(&self.q)?,
            k: shared(&self.k)?,
            v: shared(&self.v)?,
            mask: self.mask.as_ref().map(own).transpose()?,
            position: earlier + queries.start as isize,
            length: length as usize,
        })
    }

    /// Writes the result, whose rows are adjacent, and the scores if they are wanted.
    pub(super) fn attend(
        &self,
        ctx: &Context,
        Attention { kernels, options, .. }: &Attention,
        (dst, scores): (TensorViewMut<'_>, Option<TensorViewMut<'_>>),
        mut workspace: Workspace<'_>,
        threads: usize,
    ) -> Result<()> {
        let Sizes { batch, heads, queries, keys, size, value_size, .. } = self.sizes;
        // Each part is one block of queries, so blocks do not depend on the threads.
        let grid = |width: usize| -> Result<Grid> {
            let whole = Grid::new(Shape::new([batch, heads, queries, width])?);
            Ok(whole.cut(0, batch).cut(1, heads).cut(2, queries.div_ceil(QUERY_BLOCK)))
        };
        let tiles = (
            Tiles::new(dst, grid(value_size)?)?,
            scores.map(|scores| Tiles::new(scores, grid(keys)?)).transpose()?,
        );
        let weights = (batch * heads).saturating_mul(keys).saturating_mul(size + value_size);
        let scratch_len = kernels.scratch_len(size);
        let scratch = workspace.take(scratch_len.saturating_mul(threads))?;
        let slots = Slots::new(scratch, scratch_len, product_threads(queries, weights, threads));
        ctx.for_each_with(slots, tiles, |((cell, dst), scores), scratch| {
            let head = self.head(cell[0].start(), cell[1].start(), cell[2].range())?;
            let scores = scores.map(|(_, scores)| scores.select(0, 0)?.select(0, 0)).transpose()?;
            kernels.attend(options, &head, dst.select(0, 0)?.select(0, 0)?, scores, scratch)
        })
    }
}
