//! The loop of operators that treat each line along one axis by itself.

use acl_core::internal::PerAxis;
use acl_core::{Result, TensorInfo, TensorView, TensorViewMut};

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
    (src, dst): (Option<&TensorView<'_>>, TensorViewMut<'_>),
    axis: usize,
    cost: usize,
    body: &(dyn Fn(Option<TensorView<'_>>, TensorViewMut<'_>) -> Result<()> + Sync),
) -> Result<()> {
    let order = axis_last(dst.info(), axis);
    let last = order.len() - 1;
    let src = src.map(|src| src.permute(&order)).transpose()?;
    ctx.for_each_tile(dst.permute(&order)?, &[last], cost, &|window, tile| {
        let mut part = src.clone();
        for axis in 0..last {
            part = part.map(|part| part.narrow(axis, window[axis].range())).transpose()?;
        }
        body(part, tile)
    })
}
