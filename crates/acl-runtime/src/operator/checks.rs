//! Checks on operands that take quantisation into account.

use acl_core::{DataType, Result, TensorInfo, ensure, validate};

use crate::numeric::is_quantized;

/// The float types that are computed in `f32`.
pub(crate) const FLOATS: [DataType; 3] = [DataType::F32, DataType::F16, DataType::Bf16];

/// An output has exactly the type and the shape of `expected`, dynamic axes included.
pub(crate) fn expect_like(name: &str, info: &TensorInfo, expected: &TensorInfo) -> Result<()> {
    validate::matches(name, info, expected)?;
    validate::shape(name, info, &expected.shape())
}

/// An output has the type and the shape of `expected`, and is quantised if that is.
pub(crate) fn expect_output(name: &str, info: &TensorInfo, expected: &TensorInfo) -> Result<()> {
    expect_like(name, info, expected)?;
    let has_scale = is_quantized(info) || !is_quantized(expected);
    ensure!(has_scale, "{name} must have a scale and a zero point, as the input has");
    Ok(())
}

/// The elements are floats or quantised numbers that are computed in f32.
pub(crate) fn expect_float(name: &str, info: &TensorInfo) -> Result<()> {
    if is_quantized(info) {
        return Ok(());
    }
    validate::data_type(name, info, &FLOATS)
}

/// The same, or else f64.
pub(crate) fn expect_real(name: &str, info: &TensorInfo) -> Result<()> {
    use DataType::{Bf16, F16, F32, F64};
    if is_quantized(info) {
        return Ok(());
    }
    validate::data_type(name, info, &[F32, F16, Bf16, F64])
}
