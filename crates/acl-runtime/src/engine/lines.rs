//! The loop of operators that treat each line along one axis by itself.

use acl_core::internal::PerAxis;
use acl_core::{Result, TensorInfo, TensorView, TensorViewMut};
use acl_kernels::internal::{Block, BlockMut};

use super::map::InOut;
use crate::Context;

/// The axes of `info` with `axis` last, and before it the others from outermost to innermost in
/// memory. Those of size one come first, where they break up no block.
fn axis_last(info: &TensorInfo, axis: usize) -> PerAxis<usize> {
    let (order, shape) = (info.memory_order(), info.shape());
    let others = order.iter().copied().filter(|&other| other != axis);
    let units = others.clone().filter(|&other| shape[other] == 1);
    units.chain(others.filter(|&other| shape[other] != 1)).chain([axis]).collect()
}

/// Calls `body`, from as many threads as pays, with tiles of `src` and `dst` whose last axis is the
/// whole of `axis`. The two may differ in size along `axis` alone. `cost` is the work for an
/// element of `dst`.
pub(crate) fn for_each_line_tile(
    ctx: &Context,
    src: &TensorView<'_>,
    dst: TensorViewMut<'_>,
    axis: usize,
    cost: usize,
    body: &(dyn Fn(TensorView<'_>, TensorViewMut<'_>) -> Result<()> + Sync),
) -> Result<()> {
    let order = axis_last(dst.info(), axis);
    let (src, last) = (src.permute(&order)?, order.len() - 1);
    ctx.for_each_tile(dst.permute(&order)?, &[last], cost, &|window, tile| {
        let part = (0..last).try_fold(src.clone(), |part, at| part.narrow(at, window[at].range()));
        body(part?, tile)
    })
}

/// Likewise for a kernel on blocks whose rows are the lines. It is given no source in place.
pub(crate) fn for_each_block_of_lines(
    ctx: &Context,
    InOut { src, dst }: InOut<'_, '_>,
    axis: usize,
    cost: usize,
    kernel: &(dyn Fn(Option<Block<'_>>, &mut BlockMut<'_>) + Sync),
) -> Result<()> {
    let order = axis_last(dst.info(), axis);
    let src = src.map(|src| src.permute(&order)).transpose()?;
    ctx.for_each_tile(dst.permute(&order)?, &[order.len() - 1], cost, &|window, mut tile| {
        let src = src.as_ref().map(|src| src.window(window)).transpose()?;
        let mut src = src.as_ref().map(Block::all);
        for mut rows in BlockMut::all(&mut tile) {
            kernel(src.as_mut().and_then(Iterator::next), &mut rows);
        }
        Ok(())
    })
}
