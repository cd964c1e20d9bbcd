//! Removes nodes that do nothing, which would hide patterns from later passes.

use acl_core::DataType;

use super::editor::Editor;
use super::pattern::{Name, Pattern, x};
use crate::ir::ports::reshape::SHAPE;
use crate::ir::ports::{SRC, cast_like};
use crate::ir::{Node, Op, ValueId, widened};
use crate::slot::resolved;

pub(super) fn run(graph: &mut Editor<'_>) {
    let scaled = (x() * Pattern::Scalar(Name::A)) | (x() / Pattern::Scalar(Name::A));
    graph.rewrite(|graph, node| {
        let src = node.input(SRC)?;
        match node.op {
            Op::Identity => Some(src),
            Op::Cast(to) => (graph.type_of(src)? == to).then_some(src),
            Op::CastLike => Some(cast(graph, src, graph.type_of(node.input(cast_like::LIKE)?)?)),
            Op::Widen => Some(cast(graph, src, widened(graph.type_of(src)?))),
            Op::Concat { .. } if node.inputs.count() == 1 => {
                graph.rank(node.outputs[0]).and(graph.rank(src)).and(Some(src))
            }
            Op::Reshape { .. } => unflattened_softmax(graph, node),
            _ => {
                let found = scaled.find(graph, node.outputs[0])?;
                let src = found.get(Name::X).filter(|&src| graph.is_f32(src));
                src.filter(|_| found.scalar(graph, Name::A) == Some(1.0))
            }
        }
    });
}

/// ONNX's converter spells the softmax of old opsets out, as one of rows that are reshaped back.
fn unflattened_softmax(graph: &mut Editor<'_>, reshape: &Node) -> Option<ValueId> {
    let softmax = graph.sole_producer(reshape.input(SRC)?)?;
    let (rows, shape) =
        (graph.producer(softmax.input(SRC)?)?, graph.producer(reshape.input(SHAPE)?)?);
    let (&Op::Softmax { mut options, .. }, &Op::Flatten { axis }) = (&softmax.op, &rows.op) else {
        return None;
    };
    let src = rows.input(SRC).filter(|&src| shape.input(SRC) == Some(src))?;
    let is_restored = shape.op == Op::Shape { start: 0, end: isize::MAX };
    resolved(axis, graph.rank(src)?).filter(|_| is_restored && matches!(options.axis, 1 | -1))?;
    options.axis = axis;
    Some(graph.add(Op::Softmax { options, flatten: true }, &[src]))
}

fn cast(graph: &mut Editor<'_>, src: ValueId, to: DataType) -> ValueId {
    if graph.type_of(src) == Some(to) { src } else { graph.add(Op::Cast(to), &[src]) }
}
