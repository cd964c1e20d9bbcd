//! Keeps one of each set of equal small constants, and of equal nodes.

use std::collections::HashMap;
use std::mem::discriminant;

use super::editor::Editor;
use crate::ir::{Node, ValueId};

/// Shapes, axes and scalars. Weights are seldom equal, and reading them takes time.
const MAX_CONSTANT_BYTES: usize = 64;
/// The most recent nodes of one kind and with the same inputs that a node is compared with.
const MAX_CANDIDATES: usize = 16;

pub(super) fn run(graph: &mut Editor<'_>) {
    let mut constants = HashMap::new();
    for value in (0..graph.program.value_count()).map(ValueId) {
        let Some(constant) = graph.constant(value) else { continue };
        let bytes = constant.storage.as_bytes();
        if bytes.len() <= MAX_CONSTANT_BYTES {
            let first = *constants.entry((constant.info.clone(), bytes.to_vec())).or_insert(value);
            if first != value {
                graph.replace(value, first);
            }
        }
    }

    let mut seen = HashMap::<_, Vec<Node>>::new();
    graph.rewrite(|graph, node| {
        let similar = seen.entry((discriminant(&node.op), node.inputs.clone())).or_default();
        let equal =
            |other: &&Node| other.op == node.op && other.outputs.len() == node.outputs.len();
        match similar.iter().rev().take(MAX_CANDIDATES).find(equal) {
            Some(first) => {
                node.outputs.iter().zip(&first.outputs).for_each(|(&a, &b)| graph.replace(a, b));
            }
            None => similar.push(node.clone()),
        }
        None
    });
}
