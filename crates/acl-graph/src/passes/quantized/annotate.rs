//! Finding the integers that a float value was dequantised from.

use crate::ir::ports::{SRC, quantize};
use crate::ir::{Node, Op, QuantizedOp, ValueId};
use crate::passes::editor::Editor;

/// The integers that `value` is dequantised from, annotated, if they have up to `bytes` each.
/// Blocks are left alone, since a transposed view would lose their scales.
pub(super) fn annotated(graph: &mut Editor<'_>, value: ValueId, bytes: usize) -> Option<ValueId> {
    let node = graph.producer(value).filter(|_| graph.is_f32(value))?;
    match node.op {
        Op::Quantized(QuantizedOp::Dequantize(granularity, _)) => {
            if granularity.is_per_block() || graph.type_of(node.input(SRC)?)?.size() > bytes {
                return None;
            }
            let annotate = Op::Quantized(QuantizedOp::Annotate(granularity));
            let inputs = node.inputs.map(|&input| graph.folded(input).unwrap_or(input));
            Some(graph.add_with_gaps(annotate, inputs))
        }
        Op::TransposeMatrices | Op::Transpose(_) => {
            let src = node.input(SRC)?;
            let is_dequantized = matches!(graph.producer(src)?.op, Op::Quantized(_));
            let inner = is_dequantized.then(|| annotated(graph, src, bytes))??;
            graph.quantization(inner)?;
            let transposed = graph.add(node.op.clone(), &[inner]);
            graph.quantization(transposed).map(|_| transposed)
        }
        _ => None,
    }
}

/// Whether a `Quantize` or a `Dequantize` has one constant scale of `f32`, and that is positive:
/// with any other, the integers are not in the order of what they stand for.
pub(super) fn is_per_tensor(graph: &Editor<'_>, node: &Node) -> bool {
    node.input(quantize::SCALES)
        .filter(|&scale| graph.is_f32(scale))
        .and_then(|scale| graph.constant(scale)?.as_f32())
        .is_some_and(|scale| scale > 0.0)
}
