//! Computes, once, every value that is the same in all runs.

use super::editor::Editor;

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        for (&output, result) in node.outputs.iter().zip(graph.evaluate(node)?) {
            let result = graph.new_value(Some(result));
            graph.replace(output, result);
        }
        None
    });
}
