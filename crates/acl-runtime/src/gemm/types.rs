//! The element types that matmul and convolution accept.

use acl_core::DataType::{Bf16, F16, F32, I8, I32, U8};
use acl_core::Granularity;

use crate::operator::prelude::*;

/// What is multiplied.
pub(crate) struct Factors<'a> {
    /// What errors call the source and the weights.
    pub names: [&'a str; 2],
    pub src: &'a TensorInfo,
    pub weights: &'a TensorInfo,
    /// The weights' axis of outputs.
    pub output_axis: usize,
    /// The number of products in a sum.
    pub depth: usize,
}

impl Factors<'_> {
    /// Checks their types and that of the bias, and returns the usual type of the result.
    pub(crate) fn check(self, bias: Option<&TensorInfo>) -> Result<DataType> {
        let Self { names: [src_name, weights_name], src, weights, output_axis, depth } = self;
        validate::data_type(src_name, src, &[F32, F16, Bf16, U8, I8])?;
        if src.data_type().is_float() {
            validate::data_type(weights_name, weights, &FLOATS)?;
            bias.map_or(Ok(()), |bias| validate::data_type("bias", bias, &FLOATS))?;
            return Ok(src.data_type());
        }
        validate::data_type(weights_name, weights, &[I8, U8])?;
        bias.map_or(Ok(()), |bias| validate::data_type("bias", bias, &[I32, F32, F16, Bf16]))?;
        ensure!(is_per_tensor(src), "{src_name} must have one scale for the whole tensor");
        // Plain weights beside a scaled input have most likely lost their scales in a view.
        let is_scaled = src.quantization().is_some_and(|it| it.scales() != [1.0]);
        let lacks_scales = is_scaled && weights.quantization().is_none();
        ensure!(!lacks_scales, "{src_name} has a scale, so {weights_name} must be quantised too");
        let per_output = Some(Granularity::PerChannel { axis: output_axis });
        ensure!(
            is_per_tensor(weights)
                || weights.quantization().map(Quantization::granularity) == per_output,
            "{weights_name} must have one scale, or one for each index along axis {output_axis}"
        );
        ensure!(
            !can_exceed(i32::MAX as u64, src, weights, depth),
            "a sum of {depth} products of {src_name} and {weights_name} could overflow i32"
        );
        Ok(I32)
    }
}

/// Whether `depth` products of 8-bit factors can add up to a magnitude above `limit`.
pub(super) fn can_exceed(limit: u64, src: &TensorInfo, weights: &TensorInfo, depth: usize) -> bool {
    let largest = |info: &TensorInfo| {
        let least = if info.data_type() == U8 { 0 } else { -128 };
        let zero_points = info.quantization().map_or(&[0][..], Quantization::zero_points);
        zero_points.iter().map(|zero| (zero - least).max(least + 255 - zero)).max().unwrap_or(0)
            as u64
    };
    let exceeds = |product: u64| product.saturating_mul(depth as u64) > limit;
    // The first test usually settles it, without a pass over the zero points.
    exceeds(255 * 255) && exceeds(largest(src) * largest(weights))
}

fn is_per_tensor(info: &TensorInfo) -> bool {
    info.quantization().is_none_or(|it| it.as_per_tensor().is_some())
}

/// Checks that a term or a result is of floats, or is quantised per tensor to 8 or 16 bits.
fn check_term(name: &str, info: &TensorInfo) -> Result<()> {
    if info.quantization().is_some() && info.data_type().size() <= 2 {
        ensure!(is_per_tensor(info), "{name} must have one scale for the whole tensor");
        return Ok(());
    }
    validate::data_type(name, info, &FLOATS)
}

/// Checks the type of a residual, and that it broadcasts to `dst`.
pub(crate) fn check_residual(name: &str, residual: &TensorInfo, dst: &TensorInfo) -> Result<()> {
    check_term(name, residual)?;
    residual.broadcast_to(dst.shape()).map(drop).map_err(|error| error.within(name))
}

/// Checks `dst` against the usual result. `is_bare` says that there is no float bias, residual
/// or factor.
pub(super) fn check_result(
    dst: &TensorInfo,
    usual: &TensorInfo,
    activation: Activation,
    is_bare: bool,
) -> Result<()> {
    validate::matches("dst", dst, &usual.dense_like(usual.shape(), dst.data_type())?)?;
    if (dst.data_type(), usual.data_type()) == (I32, I32) {
        let is_sum = is_bare && activation == Activation::Identity;
        ensure!(is_sum, "dst is i32, which takes no activation, residual, factor or float bias");
        return Ok(());
    }
    let is_real = dst.data_type().is_float() || dst.quantization().is_some();
    ensure!(is_real, "dst is {dst}, but must be {usual}, floats, or have a scale and a zero point");
    ensure!(
        dst.data_type().is_float() || activation.as_clamp().is_some(),
        "dst is quantised, so the activation must be a clamp, not {activation:?}"
    );
    check_term("dst", dst)
}
