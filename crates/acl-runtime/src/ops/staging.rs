//! Detours through the workspace for tensors whose strides or types do not suit a kernel.
//!
//! Operators accept any strides, while kernels want a row, or everything, to be adjacent. Most
//! kernels also want `f32`, and [`InF32`] is the one layer that gives them the narrower types.

use acl_core::{DataType, Result, TensorInfo, TensorView, TensorViewMut};

use super::{convert_values, copy_strided};
use crate::Context;
use crate::numeric::encoded_like;
use crate::workspace::{Workspace, bytes_for, with_temporary};

/// The workspace that [`temporary`] or [`copy`] takes.
pub(crate) fn copy_bytes(info: &TensorInfo) -> usize {
    bytes_for::<u8>(info.element_count() * info.data_type().size())
}

/// A contiguous tensor of the shape, type and quantisation of `info`, with unspecified contents.
pub(crate) fn temporary<'a>(
    info: &TensorInfo,
    workspace: &mut Workspace<'a>,
) -> Result<TensorViewMut<'a>> {
    let info = encoded_like(info.shape(), info)?;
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
    /// Any strides will do.
    Nothing,
}

impl Adjacent {
    fn holds(self, info: &TensorInfo) -> bool {
        match self {
            Self::Rows => {
                info.strides().last().is_none_or(|&stride| stride == 1)
                    || info.shape().last() == Some(&1)
            }
            Self::All => info.is_contiguous(),
            Self::Nothing => true,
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

/// [`Adjacent`] for a kernel in `f32`, which tensors of other real types are converted for.
#[derive(Clone, Copy)]
pub(crate) struct InF32(Adjacent);

impl InF32 {
    pub(crate) const ROWS: Self = Self(Adjacent::Rows);
    pub(crate) const ALL: Self = Self(Adjacent::All);
    pub(crate) const ANY: Self = Self(Adjacent::Nothing);

    fn holds(self, info: &TensorInfo) -> bool {
        info.data_type() == DataType::F32 && self.0.holds(info)
    }

    /// The workspace that [`read`](Self::read) or [`write`](Self::write) takes.
    pub(crate) fn bytes(self, info: &TensorInfo) -> usize {
        if self.holds(info) { 0 } else { bytes_for::<f32>(info.element_count()) }
    }

    /// The sum of [`bytes`](Self::bytes).
    pub(crate) fn total<'i>(self, infos: impl IntoIterator<Item = &'i TensorInfo>) -> usize {
        infos.into_iter().fold(0, |total, info| total.saturating_add(self.bytes(info)))
    }

    /// The view itself if it is suitable, or else a copy of its values.
    pub(crate) fn read<'a>(
        self,
        ctx: &Context,
        view: TensorView<'a>,
        workspace: &mut Workspace<'a>,
    ) -> Result<TensorView<'a>> {
        if view.info().data_type() == DataType::F32 {
            return self.0.read(ctx, view, workspace);
        }
        let mut copy = temporary(&TensorInfo::new(view.shape(), DataType::F32)?, workspace)?;
        convert_values(ctx, &view, copy.view_mut())?;
        Ok(copy.into_view())
    }

    /// Like [`read`](Self::read), for weights: a copy lasts only as long as `body` runs.
    pub(crate) fn with<T>(
        ctx: &Context,
        view: &TensorView<'_>,
        body: impl FnOnce(&TensorView<'_>) -> Result<T>,
    ) -> Result<T> {
        if view.info().data_type() == DataType::F32 {
            return body(view);
        }
        with_temporary(Self::ALL.bytes(view.info()), |mut workspace| {
            body(&Self::ALL.read(ctx, view.clone(), &mut workspace.reborrow())?)
        })
    }

    /// Lets `body` write `dst` if it is suitable, or else a tensor that is then converted to it.
    pub(crate) fn write(
        self,
        ctx: &Context,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'_>,
        body: impl FnOnce(TensorViewMut<'_>, Workspace<'_>) -> Result<()>,
    ) -> Result<()> {
        if dst.info().data_type() == DataType::F32 {
            return self.0.write(ctx, dst, workspace, body);
        }
        let mut staged = temporary(&TensorInfo::new(dst.shape(), DataType::F32)?, &mut workspace)?;
        body(staged.view_mut(), workspace)?;
        convert_values(ctx, &staged.view(), dst)
    }
}
