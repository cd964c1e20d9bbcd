//! Recognises keys and values whose heads are repeated for a group of queries' heads each.
//!
//! Exporters add an axis, expand it and reshape it away. Fused attention then needs no copy.

use super::editor::Editor;
use super::inference::Size;
use crate::ir::ports::{SRC, reshape};
use crate::ir::{Node, Op, ValueId};

pub(super) fn run(graph: &mut Editor<'_>) {
    let mut has_found = false;
    graph.rewrite(|graph, node| recognise(graph, node).inspect(|_| has_found = true));
    // A size in a reshape's list is not certain if it may be zero, but now they all are.
    if has_found {
        graph.infer_all();
    }
}

fn recognise(graph: &mut Editor<'_>, node: &Node) -> Option<ValueId> {
    let Op::Reshape { .. } = node.op else { return None };
    let expanded = node.input(SRC)?;
    let widened = graph.producer(expanded).filter(|it| it.op == Op::Expand)?.input(SRC)?;
    let src = graph.producer(widened).filter(|it| it.op == Op::Unsqueeze)?.input(SRC)?;
    let [batch, heads, length, size] = &graph.sizes(src)?[..] else { return None };
    let times = graph.sizes(expanded)?.get(2)?.clone();
    let grouped = |times: Size| [batch.clone(), heads.clone(), times, length.clone(), size.clone()];
    let result = [batch.clone(), heads.times(&times)?, length.clone(), size.clone()];

    let (listed, made) =
        (graph.elements(node.input(reshape::SHAPE)?)?, graph.sizes(node.outputs[0])?);
    let is_repetition = *graph.sizes(widened)? == grouped(1i64.into())
        && *graph.sizes(expanded)? == grouped(times.clone())
        && listed.len() == 4
        && (0..4).all(|axis| listed[axis] == result[axis] || made[axis] == result[axis]);
    let times = usize::try_from(times.fixed()?).ok().filter(|&times| times > 1)?;
    is_repetition.then(|| graph.add(Op::RepeatHeads(times), &[src]))
}
