//! What a run is given, and what planning takes from it, as bytes in row-major order.

use acl_core::internal::{ALIGNMENT, for_element_type};
use acl_core::{Result, TensorInfo, TensorView, TensorViewMut};
use acl_runtime::Context;
use acl_runtime::ops::TensorCopy;

use crate::ir::Elements;
use crate::slot::{Slot, Storage, contiguous};

/// Gives the input at a position.
pub(crate) type Feed<'f, 'a> = &'f dyn Fn(usize) -> Result<TensorView<'a>>;

/// An empty list in the same allocation, which `collect` reuses, for slices of another lifetime.
pub(super) fn recycled<'b>(mut list: Vec<&[u8]>) -> Vec<&'b [u8]> {
    list.clear();
    list.into_iter().map(|_| &[][..]).collect()
}

/// The room for a row-major copy of an input that needs one.
pub(super) fn copy_bytes(info: &TensorInfo) -> usize {
    let bytes = info.element_count().saturating_mul(info.data_type().size());
    if info.is_contiguous() {
        0
    } else {
        bytes.min(isize::MAX as usize).next_multiple_of(ALIGNMENT)
    }
}

/// The bytes of an input, which are copied to the front of `room` unless it is contiguous.
pub(super) fn row_major<'a>(
    ctx: &Context,
    view: TensorView<'a>,
    room: &mut &'a mut [u8],
) -> Result<&'a [u8]> {
    let info = view.info();
    if info.is_contiguous() {
        return bytes_of(&view);
    }
    let (copy, rest) = std::mem::take(room).split_at_mut(copy_bytes(info));
    *room = rest;
    let dst = TensorViewMut::from_bytes(copy, TensorCopy::validate(info)?)?;
    TensorCopy::new(ctx, info)?.run(ctx, view, dst)?;
    Ok(copy)
}

/// A constant with the elements of `view`. The `last` one serves again if it has them.
pub(super) fn snapshot(ctx: &Context, view: TensorView<'_>, last: Option<&Slot>) -> Result<Slot> {
    let info = contiguous(view.info())?;
    if let Some(last @ Slot { storage: Storage::Constant(elements), .. }) = last
        && last.info == info
        && view.info().is_contiguous()
        && bytes_of(&view)? == elements.as_bytes()
    {
        return Ok(last.clone());
    }
    let mut elements = Elements::zeros(&info)?;
    let dst = TensorViewMut::from_bytes(elements.as_bytes_mut(), info.clone())?;
    TensorCopy::new(ctx, view.info())?.run(ctx, view, dst)?;
    Ok(Slot { info, storage: Storage::Constant(elements) })
}

fn bytes_of<'a>(view: &TensorView<'a>) -> Result<&'a [u8]> {
    for_element_type!(view.info().data_type(), T => view.as_slice::<T>().map(bytemuck::cast_slice))
}
