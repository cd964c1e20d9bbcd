//! Detours through the workspace for tensors whose strides do not suit a kernel.
//!
//! Operators accept any strides, while kernels want a row, or everything, to be adjacent.

use acl_core::{Result, TensorInfo, TensorView, TensorViewMut};

use super::copy_strided;
use crate::Context;
use crate::workspace::{Workspace, bytes_for};

/// The workspace that [`temporary`] or [`copy`] takes.
pub(crate) fn copy_bytes(info: &TensorInfo) -> usize {
    bytes_for::<u8>(info.element_count() * info.data_type().size())
}

/// A contiguous tensor of the shape and type of `info`, with unspecified contents.
pub(crate) fn temporary<'a>(
    info: &TensorInfo,
    workspace: &mut Workspace<'a>,
) -> Result<TensorViewMut<'a>> {
    let info = TensorInfo::new(info.shape(), info.data_type())?;
    TensorViewMut::from_bytes(workspace.take(info.storage_bytes())?, info)
}

/// A contiguous copy.
pub(crate) fn copy<'a>(
    ctx: &Context,
    view: &TensorView<'_>,
    workspace: &mut Workspace<'a>,
) -> Result<TensorViewMut<'a>> {
    let mut copy = temporary(view.info(), workspace)?;
    copy_strided(ctx, view, copy.view_mut())?;
    Ok(copy)
}

/// What a kernel needs to be adjacent in memory.
#[derive(Clone, Copy)]
pub(crate) enum Adjacent {
    /// The elements along the last axis.
    Rows,
    /// All elements, in row-major order.
    All,
}

impl Adjacent {
    fn holds(self, info: &TensorInfo) -> bool {
        match self {
            Self::Rows => {
                info.strides().last().is_none_or(|&stride| stride == 1)
                    || info.shape().last() == Some(&1)
            }
            Self::All => info.is_contiguous(),
        }
    }

    /// The workspace that [`read`](Self::read) or [`write`](Self::write) takes.
    pub(crate) fn bytes(self, info: &TensorInfo) -> usize {
        if self.holds(info) { 0 } else { copy_bytes(info) }
    }

    /// The sum of [`bytes`](Self::bytes).
    pub(crate) fn total<'i>(self, infos: impl IntoIterator<Item = &'i TensorInfo>) -> usize {
        infos.into_iter().fold(0, |total, info| total.saturating_add(self.bytes(info)))
    }

    /// The view itself if it is suitable, or else a copy.
    pub(crate) fn read<'a>(
        self,
        ctx: &Context,
        view: TensorView<'a>,
        workspace: &mut Workspace<'a>,
    ) -> Result<TensorView<'a>> {
        if self.holds(view.info()) {
            Ok(view)
        } else {
            Ok(copy(ctx, &view, workspace)?.into_view())
        }
    }

    /// Lets `body` write `dst` if it is suitable, or else a tensor that is then copied to it.
    pub(crate) fn write(
        self,
        ctx: &Context,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'_>,
        body: impl FnOnce(TensorViewMut<'_>, Workspace<'_>) -> Result<()>,
    ) -> Result<()> {
        if self.holds(dst.info()) {
            return body(dst, workspace);
        }
        let mut staged = temporary(dst.info(), &mut workspace)?;
        body(staged.view_mut(), workspace)?;
        copy_strided(ctx, &staged.view(), dst)
    }
}
