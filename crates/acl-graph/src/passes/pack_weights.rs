//! Configures each layer that has constant weights, once for all plans and threads.
//!
//! The editor drops the original weights as soon as their last layer is packed.

use acl_core::internal::ResultExt;
use acl_core::{Result, TensorInfo};
use acl_runtime::ops::Weights;

use super::editor::Editor;
use crate::ir::{BIAS, Configured, Node, Op, RESIDUAL, Value, WEIGHTS};
use crate::lower::layers::{Operands, configure, feature_axes};

/// The height and width that are assumed when shape inference gives none.
const TYPICAL_EXTENT: usize = 56;

pub(super) fn run(graph: &mut Editor<'_>) -> Result<()> {
    let mut outcome = Ok(());
    graph.rewrite(|graph, node| {
        outcome.as_ref().ok()?;
        pack(graph, node).within(node.place()).unwrap_or_else(|error| {
            outcome = Err(error);
            None
        })
    });
    outcome
}

fn pack(graph: &mut Editor<'_>, node: &Node) -> Result<Option<Value>> {
    let constant = |position| node.input(position).and_then(|value| graph.constant(value));
    let (Op::FullyConnected(_) | Op::Conv(_) | Op::ConvTranspose(_), Some(src), Some(weights), [_]) =
        (&node.op, node.input(0), constant(WEIGHTS), &node.outputs[..])
    else {
        return Ok(None);
    };
    let bias = constant(BIAS).map(|bias| Weights::Constant(bias.view()));
    if bias.is_none() && node.input(BIAS).is_some() {
        return Ok(None);
    }
    // Only a sample that the layer is known to accept will do: its sizes may be guesses.
    let src_info = match graph.info(node.outputs[0]).and(graph.info(src)).or(graph.fixed_info(src))
    {
        Some(info) => info.clone(),
        None => typical_src(&node.op, &weights.info)?,
    };
    let residual = node.input(RESIDUAL);
    let operands = Operands {
        src: &src_info,
        weights: weights.view().into(),
        bias,
        residual: residual.is_some(),
    };
    let layer = Configured(configure(graph.ctx, &node.op, operands)?);
    let op = Op::Packed { layer, feature_axes: feature_axes(&weights.info) };
    Ok(Some(graph.add_with_gaps(op, vec![Some(src), None, None, residual])))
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
