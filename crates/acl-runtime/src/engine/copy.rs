//! The strided-copy engine. An operator describes its move as two views, and this does the rest.

use std::ops::Range;

use acl_core::{Quantization, Result, TensorInfo, TensorView, TensorViewMut};
use acl_kernels::internal::{CopyKernel, Encoding};

use super::convert::convert_values;
use crate::Context;
use crate::numeric::is_quantized;
use crate::parallel::threads_for;

/// Copies `src`, broadcast to the shape of `dst`, on the context's threads. If both are quantised,
/// but differently, it requantises.
pub(crate) fn copy_strided(
    ctx: &Context,
    src: &TensorView<'_>,
    dst: TensorViewMut<'_>,
) -> Result<()> {
    let (from, to) = (Encoding::of(src.info()), Encoding::of(dst.info()));
    if from.affine.and(to.affine).is_some() && from != to {
        return convert_values(ctx, src, dst);
    }
    let kernel = CopyKernel::select(ctx.cpu());
    // Cutting a small copy for threads takes longer than the copy.
    if !dst.info().is_empty() && threads_for(dst.info().element_count(), ctx.threads()) == 1 {
        return kernel.run(src, dst);
    }
    ctx.for_each_elementwise(dst, [src], 1, &|dst, [src]| kernel.run(&src, dst))
}

/// A scalar that is copied to `dst` as zero, false, or the zero point.
pub(crate) fn zero(dst: &TensorInfo) -> Result<TensorView<'static>> {
    let zero =
        TensorView::from_bytes(bytemuck::bytes_of(&0u64), TensorInfo::new([], dst.data_type())?)?;
    if is_quantized(dst) {
        return zero.with_quantization(Quantization::per_tensor(1.0, 0)?);
    }
    Ok(zero)
}

/// Zeroes `dst` outside `kept` along `axis`, and gives the rest.
pub(crate) fn clear_around<'a>(
    ctx: &Context,
    dst: TensorViewMut<'a>,
    axis: usize,
    kept: Range<usize>,
) -> Result<TensorViewMut<'a>> {
    let zero = zero(dst.info())?;
    let (head, rest) = dst.split_at(axis, kept.start)?;
    let (middle, tail) = rest.split_at(axis, kept.len())?;
    copy_strided(ctx, &zero, head)?;
    copy_strided(ctx, &zero, tail)?;
    Ok(middle)
}
