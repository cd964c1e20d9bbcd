//! Configures each layer that has constant weights, once for all plans and threads.
//!
//! The editor drops the original weights as soon as their last layer is packed.

use std::cmp::Reverse;
use std::sync::Arc;

use acl_core::internal::ResultExt;
use acl_core::{Result, TensorInfo};
use acl_runtime::ops::{Recurrent, RecurrentOptions, Weights};

use super::editor::Editor;
use crate::ir::{
    BIAS, BLOCK_WEIGHTS, BlockFormat, Configured, Node, Op, QuantizedOp, RESIDUAL, WEIGHTS,
};
use crate::lower::layers::{Operands, configure, feature_axes};
use crate::lower::recurrent::{self, RECURRENT_WEIGHTS};

/// The height and width that are assumed when shape inference gives none.
const TYPICAL_EXTENT: usize = 56;

pub(super) fn run(graph: &mut Editor<'_>) -> Result<()> {
    let mut layers: Vec<_> = graph.nodes().filter(|node| is_layer(&node.op)).cloned().collect();
    // Weights are held twice while they are packed, and some grow. So the largest go first.
    layers.sort_by_key(|node| {
        let weights = node.input(WEIGHTS).and_then(|weights| graph.constant(weights));
        Reverse(weights.map(|weights| weights.info.element_count()))
    });
    for node in layers {
        let (op, dropped) = match &node.op {
            Op::Recurrent(options) => {
                (packed_recurrent(graph, &node, options), &RECURRENT_WEIGHTS[..])
            }
            Op::Quantized(QuantizedOp::BlockProduct(format)) => {
                (packed_blocks(graph, &node, *format), &BLOCK_WEIGHTS[..])
            }
            op => (packed(graph, &node, op), &[WEIGHTS, BIAS][..]),
        };
        if let Some(op) = op.within(node.place())? {
            graph.substitute(node.outputs[0], op, dropped);
        }
    }
    Ok(())
}

fn is_layer(op: &Op) -> bool {
    match op {
        Op::FullyConnected(_) | Op::Conv(_) | Op::ConvTranspose(_) | Op::Recurrent(_) => true,
        Op::Quantized(QuantizedOp::Apply { op, .. }) => is_layer(op),
        _ => matches!(op, Op::Quantized(QuantizedOp::BlockProduct(_))),
    }
}

fn packed(graph: &Editor<'_>, node: &Node, op: &Op) -> Result<Option<Op>> {
    if let Op::Quantized(QuantizedOp::Apply { op, to }) = op {
        return Ok(packed(graph, node, op)?.map(|op| QuantizedOp::apply(op, *to)));
    }
    let constant = |position| node.input(position).and_then(|value| graph.constant(value));
    let (Some(src), Some(weights)) = (node.input(0), constant(WEIGHTS)) else { return Ok(None) };
    let bias = constant(BIAS).map(|bias| Weights::Constant(bias.view()));
    if bias.is_none() && node.input(BIAS).is_some() {
        return Ok(None);
    }
    // Only a sample that the layer is known to accept will do: its sizes may be guesses.
    let src_info = match graph.info(node.outputs[0]).and(graph.info(src)).or(graph.fixed_info(src))
    {
        Some(info) => info.clone(),
        None => typical_src(op, &weights.info)?,
    };
    let residual = node.input(RESIDUAL).is_some();
    let operands = Operands { src: &src_info, weights: weights.view().into(), bias, residual };
    let layer = Configured(configure(graph.ctx, op, operands)?);
    Ok(Some(Op::Packed { layer, feature_axes: feature_axes(&weights.info) }))
}

fn packed_blocks(graph: &Editor<'_>, node: &Node, format: BlockFormat) -> Result<Option<Op>> {
    let constant = |position| Some(graph.constant(node.input(position)?)?.view());
    let varies = BLOCK_WEIGHTS.iter().any(|&at| node.input(at).is_some() && constant(at).is_none());
    let ([Some(codes), bias, Some(scales), zero_points], false) =
        (BLOCK_WEIGHTS.map(constant), varies)
    else {
        return Ok(None);
    };
    let src = TensorInfo::new([1, format.inputs], scales.info().data_type())?;
    let layer = format.layer(graph.ctx, &src, [codes, scales], [bias, zero_points])?;
    Ok(Some(Op::Packed { layer: Configured(Arc::new(layer)), feature_axes: 1 }))
}

fn packed_recurrent(
    graph: &Editor<'_>,
    node: &Node,
    options: &RecurrentOptions,
) -> Result<Option<Op>> {
    let constant = |position| node.input(position).and_then(|value| graph.constant(value));
    let varies = |&at: &usize| node.input(at).is_some() && constant(at).is_none();
    let Some(input) = constant(WEIGHTS).filter(|_| !RECURRENT_WEIGHTS.iter().any(varies)) else {
        return Ok(None);
    };
    let features = input.info.shape().last().copied().unwrap_or(1);
    let src = TensorInfo::new([1, 1, features], input.info.data_type())?;
    let weights =
        recurrent::weights(RECURRENT_WEIGHTS.map(|at| Some(constant(at)?.view().into())))?;
    Ok(Some(Op::Custom(Configured(Arc::new(Recurrent::new(graph.ctx, &src, &weights, options)?)))))
}

fn typical_src(op: &Op, weights: &TensorInfo) -> Result<TensorInfo> {
    let dims = weights.shape();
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
    TensorInfo::new(Vec::from_iter([1, channels].into_iter().chain(extents)), weights.data_type())
}
