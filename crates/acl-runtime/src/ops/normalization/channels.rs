//! What the normalisations with parameters for each channel share.

use acl_core::{DataType, Layout, Result, TensorInfo, TensorView, TensorViewMut, ensure, validate};

use crate::Context;
use crate::ops::convert_values;
use crate::ops::elementwise::expect_float;
use crate::workspace::Workspace;

/// Checks that `src` is a batch of floats, and gives the axis of its channels and their number.
pub(super) fn channels(src: &TensorInfo) -> Result<(usize, usize)> {
    expect_float("src", src)?;
    ensure!(src.rank() >= 2, "src is {src}, but must have a batch and channels");
    let axis = if src.layout() == Layout::Nhwc { src.rank() - 1 } else { 1 };
    Ok((axis, src.shape()[axis]))
}

pub(super) fn expect_vector(name: &str, info: &TensorInfo, len: usize) -> Result<()> {
    validate::data_type(
        name,
        info,
        &[DataType::F32, DataType::F16, DataType::Bf16, DataType::F64],
    )?;
    validate::shape(name, info, &[len])
}

/// A parameter's elements as f32, copied to the workspace unless they already lie that way.
pub(super) fn as_floats<'a>(
    ctx: &Context,
    parameter: &TensorView<'a>,
    workspace: &mut Workspace<'a>,
) -> Result<&'a [f32]> {
    if is_plain(parameter.info()) {
        return parameter.as_slice();
    }
    let copy = workspace.take(parameter.info().element_count())?;
    convert_values(ctx, parameter, TensorViewMut::new(copy, parameter.shape())?)?;
    Ok(copy)
}

/// Whether a tensor is a slice of f32.
pub(super) fn is_plain(info: &TensorInfo) -> bool {
    info.data_type() == DataType::F32 && info.is_contiguous()
}
