//! Removes nodes that do nothing, which would hide patterns from later passes.

use super::editor::Editor;
use super::pattern::{Name, Pattern, x};
use crate::ir::Op;

pub(super) fn run(graph: &mut Editor<'_>) {
    let scaled = (x() * Pattern::Scalar(Name::A)) | (x() / Pattern::Scalar(Name::A));
    graph.rewrite(|graph, node| {
        let src = node.input(0)?;
        match node.op {
            Op::Identity => Some(src),
            Op::Cast(to) => (graph.type_of(src)? == to).then_some(src),
            Op::CastLike => match graph.type_of(node.input(1)?)? {
                to if graph.type_of(src) == Some(to) => Some(src),
                to => Some(graph.add(Op::Cast(to), &[src])),
            },
            Op::Concat { .. } if node.inputs.len() == 1 => {
                graph.rank(node.outputs[0]).and(graph.rank(src)).and(Some(src))
            }
            _ => {
                let found = scaled.find(graph, node.outputs[0])?;
                let src = found.get(Name::X).filter(|&src| graph.is_f32(src));
                src.filter(|_| found.scalar(graph, Name::A) == Some(1.0))
            }
        }
    });
}
