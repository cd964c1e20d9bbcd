//! What the normalisations with parameters for each channel share.

use crate::operator::prelude::*;

/// Checks that `src` is a batch, and gives the axis of its channels and their number.
pub(super) fn channels(src: &TensorInfo) -> Result<(usize, usize)> {
    ensure!(src.rank() >= 2, "src is {src}, but must have a batch and channels");
    let axis = if src.layout() == Layout::Nhwc { src.rank() - 1 } else { 1 };
    Ok((axis, src.shape()[axis]))
}

pub(super) fn expect_vector(name: &str, info: &TensorInfo, len: usize) -> Result<()> {
    use DataType::{Bf16, F16, F32, F64};
    validate::data_type(name, info, &[F32, F16, Bf16, F64])?;
    validate::shape(name, info, &[len])
}
