//! Picking and moving elements while they are still integers.

use acl_runtime::ops::{Pads, PoolKind, PoolOptions};

use super::annotate::is_per_tensor;
use crate::ir::ports::SRC;
use crate::ir::{Node, Op, QuantizedOp, ValueId};
use crate::passes::editor::Editor;

/// A node that only picks or moves elements, done before their `Dequantize` instead of after.
pub(super) fn before_dequantize(graph: &mut Editor<'_>, node: &Node) -> Option<ValueId> {
    if !only_picks(&node.op) || node.outputs.len() != 1 {
        return None;
    }
    let dequantize = graph.producer(node.input(SRC)?)?;
    let Op::Quantized(QuantizedOp::Dequantize(granularity, _)) = dequantize.op else { return None };
    let takes_type =
        !matches!(node.op, Op::Pool(_)) || graph.type_of(dequantize.input(SRC)?)?.size() == 1;
    if !takes_type || granularity.is_per_block() || !is_per_tensor(graph, &dequantize) {
        return None;
    }
    let inputs = node.inputs.clone().with(SRC, dequantize.input(SRC));
    let picked = graph.add_with_gaps(node.op.clone(), inputs);
    // Constant weights must not become floats yet, since a layer may take their integers.
    let inputs = dequantize.inputs.clone().with(SRC, picked);
    graph.add_like(Node { inputs, ..Node::clone(&dequantize) }).pop()
}

fn only_picks(op: &Op) -> bool {
    match op {
        Op::Pool(options) => options.kind == PoolKind::Max && !may_see_only_padding(options),
        Op::Reshape { .. }
        | Op::Flatten { .. }
        | Op::Squeeze
        | Op::Unsqueeze
        | Op::Transpose(_)
        | Op::TransposeMatrices
        | Op::Slice
        | Op::DepthToSpace { .. }
        | Op::SpaceToDepth { .. }
        | Op::Gather(_) => true,
        _ => false,
    }
}

/// Whether a window can miss the input. Its maximum is then minus infinity, which no integer means.
pub(super) fn may_see_only_padding(PoolOptions { kernel, sliding, .. }: &PoolOptions) -> bool {
    let is_dilated = sliding.dilations.iter().any(|&dilation| dilation > 1);
    match &sliding.pads {
        Pads::Valid => false,
        Pads::Explicit(pads) => {
            let mut sides = pads.iter().zip(kernel.iter().cycle());
            sides.any(|(&pad, &taps)| pad >= taps || pad > 0 && is_dilated)
        }
        _ => is_dilated,
    }
}
