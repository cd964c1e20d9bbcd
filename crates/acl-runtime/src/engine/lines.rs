//! The loop of operators that treat each line along one axis by itself.

use acl_core::internal::PerAxis;
use acl_core::{Result, TensorInfo, TensorView, TensorViewMut};
use acl_kernels::internal::{Block, BlockMut};

use super::SHORT_ROW;
use super::axis_set::AxisSet;
use super::map::InOut;
use crate::Context;
use crate::staging::Staging;

/// The axes of `info` with `axis` last, and before it the others from outermost to innermost in
/// memory. Those of size one come first, where they break up no block.
fn axis_last(info: &TensorInfo, axis: usize) -> PerAxis<usize> {
    let (order, shape) = (info.memory_order(), info.shape());
    let others = order.iter().copied().filter(|&other| other != axis);
    let units = others.clone().filter(|&other| shape[other] == 1);
    units.chain(others.filter(|&other| shape[other] != 1)).chain([axis]).collect()
}

/// The staging for an operator that reduces `axes` and then broadcasts the totals along them. If the
/// innermost run of either kind of axes is short, a long axis takes its place: a reduced one if
/// there is any.
pub(crate) fn long_rows(info: &TensorInfo, axes: AxisSet) -> Staging {
    let (order, shape) = (info.memory_order(), info.shape());
    let inner_first = order.iter().rev().copied().filter(|&axis| shape[axis] > 1);
    let Some(innermost) = inner_first.clone().next() else { return Staging::ANY };
    let is_alike = |&axis: &usize| axes.contains(axis) == axes.contains(innermost);
    let run: usize = inner_first.clone().take_while(is_alike).map(|axis| shape[axis]).product();
    let long = inner_first.filter(|&axis| shape[axis] >= SHORT_ROW);
    let Some(axis) = long.min_by_key(|&axis| !axes.contains(axis)).filter(|_| run < SHORT_ROW)
    else {
        return Staging::ANY;
    };
    let others = order.iter().copied().filter(|&other| other != axis);
    Staging::CONTIGUOUS.in_order(&others.chain([axis]).collect::<PerAxis<_>>())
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
    let mut order = axis_last(dst.info(), axis);
    let (last, len) = (order.len() - 1, |axis: usize| src.shape()[axis]);
    // A block of so few lines is not worth starting.
    if last >= 2 && len(order[last - 1]) < 8 && len(order[last - 2]) >= SHORT_ROW {
        order.swap(last - 2, last - 1);
    }
    let src = src.permute(&order)?;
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
