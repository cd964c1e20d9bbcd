//! Computes, once, every value that is the same in all runs.

use acl_core::DataType;

use super::editor::Editor;
use super::inference::Size;
use crate::ir::{Op, ValueId};

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        let Some(results) = graph.evaluate(node) else {
            return fixed_sizes(graph, node.outputs[0]);
        };
        for (&output, result) in node.outputs.iter().zip(results) {
            let result = graph.new_value(Some(result));
            graph.replace(output, result);
        }
        None
    });
}

/// A short list as a constant, if it holds only those sizes of tensors that never change.
fn fixed_sizes(graph: &mut Editor<'_>, list: ValueId) -> Option<ValueId> {
    let numbers = graph.elements(list)?.iter().map(Size::fixed).collect::<Option<Vec<_>>>()?;
    let (data_type, is_scalar) = (graph.type_of(list)?, graph.rank(list)? == 0);
    let mut constant = graph.list(&numbers)?;
    if data_type != DataType::I64 {
        constant = graph.add(Op::Cast(data_type), &[constant]);
    }
    if is_scalar { graph.reshape(constant, &[]) } else { Some(constant) }
}
