//! The leading axes of a matmul.

use super::method::Operands;
use crate::operator::prelude::*;

/// Stretches all axes but the last two to those of `result`.
pub(crate) fn broadcast_batch<'a>(view: &TensorView<'a>, result: &Shape) -> Result<TensorView<'a>> {
    let (shape, batch) = (view.shape(), &result[..result.rank() - 2]);
    let matrix = &shape[shape.rank() - 2..];
    view.broadcast_to(batch.iter().chain(matrix).copied().collect::<PerAxis<_>>())
}

/// Stretches the operands to the batch of `dst`. Then it makes more rows of each innermost batch
/// axis that shares its weights, as far as the strides allow.
pub(super) fn merge_batches<'d>(
    operands: &mut Operands<TensorView<'_>>,
    mut dst: TensorViewMut<'d>,
) -> Result<TensorViewMut<'d>> {
    let Operands { src, weights, addend, .. } = operands;
    for view in weights.iter_mut().chain([&mut *src]) {
        *view = broadcast_batch(view, &dst.shape())?;
    }
    while let Some(axis) = dst.info().rank().checked_sub(3) {
        let is_shared =
            |it: &TensorView<'_>| it.info().strides()[axis] == 0 || it.shape()[axis] == 1;
        let can_merge = weights.iter().all(is_shared)
            && addend.iter().all(|addend| merged(addend.info(), axis).is_some());
        let shapes = merged(src.info(), axis).zip(merged(dst.info(), axis));
        let Some((src_shape, dst_shape)) = shapes.filter(|_| can_merge) else { break };
        *src = src.reshape(src_shape)?;
        *weights = weights.as_ref().map(|view| view.select(axis, 0)).transpose()?;
        *addend = addend.as_ref().map(|view| view.reshape(dst_shape)).transpose()?;
        dst = dst.reshape(dst_shape)?;
    }
    Ok(dst)
}

/// The shape in which `axis` and the next are one, if the strides allow it.
fn merged(info: &TensorInfo, axis: usize) -> Option<Shape> {
    let mut dims = PerAxis::from(&*info.shape());
    let batch = dims.remove(axis);
    dims[axis] *= batch;
    Some(info.try_reshape(Shape::new(dims).ok()?)?.shape())
}
