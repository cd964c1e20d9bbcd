//! Convolution in half precision, as that of `f32` on half as many channels.
//!
//! Each pair of f16 channels is a word. Images, windows, panels and tiles only move words, so they
//! serve both types, and only the kernels that do arithmetic differ.

use acl_core::f16;
use half::slice::HalfFloatSliceExt;

use super::method::ConvMethod;
use super::shape::{ConvParams, ConvShape};

/// The shape in words, if a group's outputs and its inputs make pairs. The direct method pads the
/// inputs to that.
pub(super) fn in_words(shape: &ConvShape) -> Option<ConvShape> {
    let ConvParams { groups, group_inputs, group_outputs, .. } = **shape;
    let params = if (group_inputs, group_outputs) == (1, 1) {
        (groups > 2 && groups % 2 == 0).then_some(ConvParams { groups: groups / 2, ..**shape })
    } else {
        let [group_inputs, group_outputs] = [group_inputs.div_ceil(2), group_outputs / 2];
        let params = ConvParams { group_inputs, group_outputs, ..**shape };
        // Small groups are for the depthwise method, which shuffles only lanes of `f32`.
        let is_gemm = groups == 1 || group_inputs.max(group_outputs) > 8;
        (is_gemm && shape.group_outputs.is_multiple_of(2)).then_some(params)
    };
    ConvShape::new(params?).ok()
}

/// Whether `method` can compute `shape` in half precision. The FFT's sums would leave its range.
pub(super) fn allows(shape: &ConvShape, method: ConvMethod) -> bool {
    let is_single = (shape.group_inputs, shape.group_outputs) == (1, 1);
    shape.allows(method)
        && match method {
            ConvMethod::Depthwise => is_single,
            ConvMethod::Direct => !is_single,
            ConvMethod::Fft => false,
            _ => shape.group_inputs.is_multiple_of(2),
        }
}

/// Rounds `values` to the pairs at the front of `words`, and returns those.
pub(super) fn round_to_pairs<'w>(values: &[f32], words: &'w mut [f32]) -> &'w [f32] {
    let words = &mut words[..values.len() / 2];
    bytemuck::cast_slice_mut::<_, f16>(words).convert_from_f32_slice(values);
    words
}
