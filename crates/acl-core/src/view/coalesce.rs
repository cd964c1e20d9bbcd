//! Rewriting the operands of an element-wise job so that their rows are as long as can be.

use crate::per_axis::PerAxis;
use crate::{Result, Shape, TensorInfo, TensorView, TensorViewMut};

/// Broadcasts `sources` to the shape of `dst`, then gives all of them one new shape in which
/// corresponding elements still correspond.
///
/// The axes are put in the memory order of `dst`, those of size one are dropped, and neighbours
/// are merged where every operand allows it. The result has a rank of at least one.
pub fn coalesce<'d, 's, const N: usize>(
    dst: TensorViewMut<'d>,
    sources: [&TensorView<'s>; N],
) -> Result<(TensorViewMut<'d>, [TensorView<'s>; N])> {
    let shape = dst.shape();
    let mut sources = sources.map(TensorView::clone);
    for source in &mut sources {
        *source = source.broadcast_to(shape)?;
    }

    // Each new axis is the innermost of the old axes merged into it, and their joint size.
    let mut merged: PerAxis<(usize, usize)> = PerAxis::default();
    for &axis in dst.info().memory_order().iter().filter(|&&axis| shape[axis] != 1) {
        let continues = |outer: usize| {
            let mut infos = sources.iter().map(TensorView::info).chain([dst.info()]);
            infos.all(|info| info.strides[outer] == info.strides[axis] * shape[axis] as isize)
        };
        match merged.last_mut() {
            Some(last) if continues(last.0) => *last = (axis, last.1 * shape[axis]),
            _ => merged.push((axis, shape[axis])),
        }
    }

    let merge = |info: &TensorInfo| with_axes(info, &merged);
    let dst_info = merge(dst.info());
    Ok((dst.rearranged(dst_info), sources.map(|source| source.rearranged(merge(source.info())))))
}

/// Gives `info` new axes, each with the stride of an old axis and an extent.
fn with_axes(info: &TensorInfo, axes: &[(usize, usize)]) -> TensorInfo {
    let mut shape = Shape(axes.iter().map(|&(_, extent)| extent).collect());
    let mut strides: PerAxis<_> = axes.iter().map(|&(axis, _)| info.strides[axis]).collect();
    if axes.is_empty() {
        shape.0.push(1);
        strides.push(1);
    }
    TensorInfo { shape, strides, ..info.plain() }
}
