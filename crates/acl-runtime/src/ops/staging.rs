//! Detours through the workspace for tensors whose last axis is not adjacent in memory.
//!
//! Kernels vectorise along that axis, while operators accept any strides.

use acl_core::{Result, TensorInfo, TensorView, TensorViewMut};

use super::copy_strided;
use crate::Context;
use crate::workspace::{Workspace, bytes_for};

fn is_adjacent(info: &TensorInfo) -> bool {
    info.strides().last().is_none_or(|&stride| stride == 1) || info.shape().last() == Some(&1)
}

/// The workspace that [`copy`] takes.
pub(crate) fn copy_bytes(info: &TensorInfo) -> usize {
    bytes_for::<f32>(info.element_count())
}

/// A contiguous copy of an `f32` view.
pub(crate) fn copy<'a>(
    ctx: &Context,
    view: &TensorView<'_>,
    workspace: &mut Workspace<'a>,
) -> Result<TensorViewMut<'a>> {
    let mut copy =
        TensorViewMut::new(workspace.take::<f32>(view.info().element_count())?, view.shape())?;
    copy_strided(ctx, view, copy.view_mut())?;
    Ok(copy)
}

/// The workspace that [`read`] or [`write`] takes.
pub(crate) fn bytes(info: &TensorInfo) -> usize {
    if is_adjacent(info) { 0 } else { copy_bytes(info) }
}

/// The elements of an `f32` view with their last axis adjacent: itself, or else a copy.
pub(crate) fn read<'a>(
    ctx: &Context,
    view: TensorView<'a>,
    workspace: &mut Workspace<'a>,
) -> Result<TensorView<'a>> {
    if is_adjacent(view.info()) { Ok(view) } else { Ok(copy(ctx, &view, workspace)?.into_view()) }
}

/// Lets `body` write an `f32` view whose last axis is adjacent: `dst`, or one that is then
/// copied to it.
pub(crate) fn write(
    ctx: &Context,
    dst: TensorViewMut<'_>,
    mut workspace: Workspace<'_>,
    body: impl FnOnce(TensorViewMut<'_>, Workspace<'_>) -> Result<()>,
) -> Result<()> {
    if is_adjacent(dst.info()) {
        return body(dst, workspace);
    }
    let mut staged =
        TensorViewMut::new(workspace.take::<f32>(dst.info().element_count())?, dst.shape())?;
    body(staged.view_mut(), workspace)?;
    copy_strided(ctx, &staged.view(), dst)
}
