//! Writes `concat(a, b, c)` as `concat(concat(a, b), c)` where the inner one exists anyway.
//!
//! A tensor can lie inside only one other. Nested, all of a DenseNet block's features share one.

use std::collections::HashMap;

use super::editor::Editor;
use crate::ir::{Op, ValueId};

pub(super) fn run(graph: &mut Editor<'_>) {
    let mut latest = HashMap::<_, (Vec<ValueId>, ValueId)>::new();
    graph.rewrite(|graph, node| {
        let Op::Concat { axis } = node.op else { return None };
        let parts: Vec<_> = node.operands().collect();
        let key = (axis, *parts.first()?);
        let nested = latest.get(&key).and_then(|(start, inner)| {
            let rest = parts.strip_prefix(&start[..])?;
            Some(graph.add(node.op.clone(), &[&[*inner], rest].concat()))
        });
        latest.insert(key, (parts, nested.unwrap_or(node.outputs[0])));
        nested
    });
}
