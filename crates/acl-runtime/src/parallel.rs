//! The parallel loops that operators are written with.
//!
//! Work is counted in units of about one f32 read and written. How a job is cut may depend on
//! the number of threads, so the arithmetic within an element must not depend on the cut.

use acl_core::internal::{Grid, Slots, Split, Tiles, coalesce};
use acl_core::{Result, TensorView, TensorViewMut, Window};

use crate::Context;
use crate::scheduler::dispatch;

/// The least work that pays for another thread: a few microseconds.
const MIN_WORK: usize = 16 * 1024;

/// Several parts for each thread let fast threads make up for slow ones.
const PARTS_PER_THREAD: usize = 4;

/// How many parts to cut a job into for `threads`.
pub(crate) fn parts_for(threads: usize) -> usize {
    if threads > 1 { threads * PARTS_PER_THREAD } else { 1 }
}

/// How many of `threads` a job of this much work deserves.
pub(crate) fn threads_for(work: usize, threads: usize) -> usize {
    (work / MIN_WORK).clamp(1, threads.max(1))
}

impl Context {
    /// Calls `body` once for each part, from as many threads as `work`, the total, deserves.
    pub(crate) fn for_each<S: Split>(
        &self,
        work: usize,
        split: S,
        body: impl Fn(S::Part) -> Result<()> + Sync,
    ) -> Result<()> {
        let slots = Slots::<u8>::new(&mut [], 0, threads_for(work, self.threads()));
        self.for_each_with(slots, split, |part, _| body(part))
    }

    /// Calls `body` once for each part, from one thread for each slot, with that slot's memory.
    pub(crate) fn for_each_with<S: Split, T: Send>(
        &self,
        slots: Slots<'_, T>,
        split: S,
        body: impl Fn(S::Part, &mut [T]) -> Result<()> + Sync,
    ) -> Result<()> {
        dispatch(&**self.scheduler(), slots, split, &|part, _, scratch| body(part, scratch))
    }

    /// Cuts `dst` into tiles, outermost in memory first and never along the axes in `whole`,
    /// and calls `body` with each tile and where it lies. `cost` is the work for an element.
    pub(crate) fn for_each_tile(
        &self,
        dst: TensorViewMut<'_>,
        whole: &[usize],
        cost: usize,
        body: &(dyn Fn(&Window, TensorViewMut<'_>) -> Result<()> + Sync),
    ) -> Result<()> {
        let work = dst.info().element_count().saturating_mul(cost);
        let parts = parts_for(threads_for(work, self.threads()));
        let order = dst.info().memory_order();
        let mut window = Window::from(dst.shape());
        if let Some(&innermost) = order.last() {
            // Threads should not share a cache line, nor cut a vector in two.
            window = window.with_step(innermost, 64)?;
        }
        let axes = order.iter().copied().filter(|axis| !whole.contains(axis));
        let tiles = Tiles::new(dst, Grid::new(window).cut_until(parts, axes))?;
        self.for_each(work, tiles, |(window, tile)| body(&window, tile))
    }

    /// The loop of element-wise operators. It broadcasts `sources` to `dst`, makes their rows as
    /// long as it can (see [`coalesce`]), and calls `body` with corresponding tiles of them.
    pub(crate) fn for_each_elementwise<const N: usize>(
        &self,
        dst: TensorViewMut<'_>,
        sources: [&TensorView<'_>; N],
        cost: usize,
        body: &(dyn Fn(TensorViewMut<'_>, [TensorView<'_>; N]) -> Result<()> + Sync),
    ) -> Result<()> {
        let (dst, sources) = coalesce(dst, sources)?;
        self.for_each_tile(dst, &[], cost, &|window, tile| {
            let mut parts = sources.clone();
            for part in &mut parts {
                *part = part.window(window)?;
            }
            body(tile, parts)
        })
    }
}
