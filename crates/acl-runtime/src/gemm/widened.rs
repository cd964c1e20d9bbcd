//! Packs f16 and bf16 weights as they are, for a matmul in `f32`.

use acl_kernels::internal::{WeightBuffer, WidenedGemm};
use bytemuck::cast_slice_mut;

use crate::engine::copy_strided;
use crate::operator::prelude::*;

/// The panels of `weights`, which are `[depth, cols]`.
pub(super) fn pack_widened(
    ctx: &Context,
    gemm: &WidenedGemm,
    weights: &TensorView<'_>,
) -> Result<WeightBuffer> {
    let (depth, element) = (weights.shape()[0], weights.info().data_type());
    let mut words = WeightBuffer::pooled(gemm.storage_len())?;
    for (cols, start, stride) in gemm.panels() {
        let bytes = &mut cast_slice_mut(&mut words)[start * element.size()..];
        let panel = TensorViewMut::from_bytes(bytes, TensorInfo::new([depth, stride], element)?)?;
        copy_strided(ctx, &weights.narrow(1, cols.clone())?, panel.narrow(1, 0..cols.len())?)?;
    }
    Ok(words)
}
