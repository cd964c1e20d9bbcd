//! Finding the inputs and outputs that are a decoder's KV cache.

use std::collections::HashMap;

use crate::ir::{Op, Program, Usage};
use crate::plan::{StatePair, Update};

/// How exporters begin the name of a cache's input, and that of its output.
const PREFIXES: [[&str; 2]; 2] = [["past_key_values", "present"], ["past", "present"]];

/// In the order of the inputs.
pub(crate) fn find(program: &Program) -> Vec<StatePair> {
    let usage = Usage::of(program);
    let (mut by_name, mut by_cache) = (HashMap::new(), HashMap::new());
    for (output, (name, value)) in program.outputs.iter().enumerate() {
        by_name.insert(name.as_str(), output);
        for (at, made) in usage.origins(program, *value) {
            // A concatenation may be anything.
            let node = Some(&program.nodes[at]).filter(|it| !matches!(it.op, Op::Concat { .. }));
            let cache = node.and_then(|node| node.input(Update::of(node, made)?.cache));
            by_cache.extend(cache.map(|cache| (usage.alias(program, cache), output)));
        }
    }
    let pairs = program.inputs.iter().enumerate().filter_map(|(input, (described, value))| {
        let named = PREFIXES.iter().find_map(|[past, present]| {
            by_name.get(&*format!("{present}{}", described.name().strip_prefix(past)?))
        });
        Some(StatePair { input, output: *named.or(by_cache.get(value))? })
    });
    pairs.collect()
}
