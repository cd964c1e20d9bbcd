//! Guessing a layer's input from its weights.

use acl_core::{Shape, TensorInfo};

use super::sample::{Sample, Source};
use crate::ir::{Op, QuantizedOp};

/// The height and width that are assumed when nothing tells them.
const TYPICAL_EXTENT: usize = 56;

/// That of an input which suits weights of `dims`.
pub(crate) fn typical_shape(op: &Op, dims: &[usize]) -> Vec<usize> {
    let size = |axis: usize| dims.get(axis).copied().unwrap_or(1);
    let (channels, dilations) = match op {
        Op::Conv(options) => {
            (size(1).saturating_mul(options.groups), &options.sliding.dilations[..])
        }
        Op::ConvTranspose(_) => (size(0), &[][..]),
        _ => (size(1), &[][..]),
    };
    let extents = dims.iter().skip(2).enumerate().map(|(axis, taps)| {
        taps.saturating_mul(dilations.get(axis).copied().unwrap_or(1)).max(TYPICAL_EXTENT)
    });
    [1, channels].into_iter().chain(extents).collect()
}

/// `src` with another guess, which a layer with these weights should accept. Its facts stay.
pub(super) fn suited(op: &Op, src: &Sample, weights: &Shape) -> Option<Sample> {
    let old = &src.slot.info;
    let with_depth =
        |depth: usize| [&old.shape()[..old.rank().saturating_sub(1)], &[depth]].concat();
    let dims = match (op, &weights[..]) {
        (Op::OnQuantized { op, .. }, _) => return suited(op, src, weights),
        (Op::MatMul, &[depth, _]) | (Op::FullyConnected(_), &[_, depth]) => with_depth(depth),
        (Op::Quantized(QuantizedOp::BlockMatMul(format, _)), _) => with_depth(format.inputs),
        (Op::Conv(_) | Op::ConvTranspose(_), _) => typical_shape(op, weights),
        _ => return None,
    };
    let dims = match src.sizes.as_deref() {
        Some(sizes) if sizes.len() != dims.len() => return None,
        Some(sizes) => {
            let pairs = sizes.iter().zip(dims);
            pairs.map(|(size, guess)| size.fixed().map_or(guess, |it| it as usize)).collect()
        }
        None => dims,
    };
    let mut info = TensorInfo::new(dims, old.data_type()).ok()?.with_layout(old.layout());
    if let Some(quantization) = old.quantization() {
        info = info.with_quantization(quantization.clone()).ok()?;
    }
    let is_new = info.shape() != old.shape() && src.source != Source::UnknownScales;
    is_new.then(|| Sample { source: src.source, ..Sample::new(info, src.sizes.clone()) })
}
