//! The strided-copy engine. An operator describes its move as two views, and this does the rest.

use std::ops::Range;

use acl_core::{DataType, Result, TensorInfo, TensorView, TensorViewMut};
use acl_kernels::internal::CopyKernel;

use crate::Context;

/// Copies `src`, broadcast to the shape of `dst`, on the context's threads.
pub(crate) fn copy_strided(
    ctx: &Context,
    src: &TensorView<'_>,
    dst: TensorViewMut<'_>,
) -> Result<()> {
    let kernel = CopyKernel::select(ctx.cpu());
    ctx.for_each_elementwise(dst, [src], 1, &|dst, [src]| kernel.run(&src, dst))
}

/// A scalar zero, or false.
pub(super) fn zero(data_type: DataType) -> Result<TensorView<'static>> {
    TensorView::from_bytes(bytemuck::bytes_of(&0u64), TensorInfo::new([], data_type)?)
}

/// Zeroes `dst` outside `kept` along `axis`, and gives the rest.
pub(super) fn clear_around<'a>(
    ctx: &Context,
    dst: TensorViewMut<'a>,
    axis: usize,
    kept: Range<usize>,
) -> Result<TensorViewMut<'a>> {
    let zero = zero(dst.info().data_type())?;
    let (head, rest) = dst.split_at(axis, kept.start)?;
    let (middle, tail) = rest.split_at(axis, kept.len())?;
    copy_strided(ctx, &zero, head)?;
    copy_strided(ctx, &zero, tail)?;
    Ok(middle)
}
