//! Runs each branch of a graph to its end before the next begins, where that saves memory.
//!
//! Some tools sort nodes breadth first, so that the tensors of all parallel branches are alive at
//! once.

use std::collections::HashMap;

use super::guessing::GUESSING;
use crate::ir::{Node, ValueId};
use crate::passes::editor::Editor;

/// The order stays as it is unless the peak falls below this share.
const WORTHWHILE: f64 = 0.85;

pub(super) fn run(graph: &mut Editor<'_>) {
    let nodes = Vec::from_iter(graph.nodes());
    let (given, order) = (Vec::from_iter(0..nodes.len()), depth_first(graph, &nodes));
    let [before, after] =
        [&given, &order].map(|it| peak_bytes(graph, it.iter().map(|&at| nodes[at])));
    if order.len() == nodes.len() && after < WORTHWHILE * before {
        graph.reorder(&order);
    }
}

/// The positions of the nodes, each after those that it reads. Of those, the one with the longest
/// path behind it goes first, since its result has the least to wait for afterwards.
fn depth_first(graph: &Editor<'_>, nodes: &[&Node]) -> Vec<usize> {
    let (mut makers, mut depths) = (HashMap::<ValueId, usize>::new(), Vec::new());
    for (at, node) in nodes.iter().enumerate() {
        let deepest = node.operands().filter_map(|it| Some(depths[*makers.get(&it)?])).max();
        depths.push(deepest.map_or(0, |depth: usize| depth + 1));
        makers.extend(node.outputs.iter().map(|&output| (output, at)));
    }
    let results = graph.program.outputs.iter().rev().filter_map(|(_, value)| makers.get(value));
    let mut pending = Vec::from_iter(results.map(|&at| (at, false)));
    let (mut order, mut is_seen) = (Vec::new(), vec![false; nodes.len()]);
    while let Some((at, is_ready)) = pending.pop() {
        if is_ready {
            order.push(at);
        } else if !std::mem::replace(&mut is_seen[at], true) {
            pending.push((at, true));
            let first = pending.len();
            pending.extend(nodes[at].operands().filter_map(|it| Some((*makers.get(&it)?, false))));
            pending[first..].sort_by_key(|&(maker, _)| depths[maker]);
        }
    }
    order
}

/// The most that the nodes' results take at once, for the guessed sizes.
fn peak_bytes<'n>(graph: &Editor<'_>, nodes: impl Iterator<Item = &'n Node>) -> f64 {
    let bytes = |value| graph.guess(value, GUESSING).map_or(0.0, |it| it.storage_bytes() as f64);
    let (mut uses_left, mut live, mut peak) = (HashMap::new(), 0.0, 0.0f64);
    for node in nodes {
        for &output in node.outputs.iter().filter(|&&it| graph.uses(it) > 0) {
            uses_left.insert(output, graph.uses(output));
            live += bytes(output);
        }
        peak = peak.max(live);
        for input in node.operands() {
            let Some(left) = uses_left.get_mut(&input) else { continue };
            *left -= 1;
            live -= if *left == 0 { bytes(input) } else { 0.0 };
        }
    }
    peak
}
