//! Sorting nodes so that each comes after those that it reads. Not every exporter does.

use std::collections::HashMap;

use acl_core::{Result, ensure};

use crate::proto::Node;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Open,
    Placed,
}

/// An order that is already valid stays as it is.
pub(crate) fn sorted(nodes: &[Node]) -> Result<Vec<&Node>> {
    let mut producers = HashMap::new();
    for (at, node) in nodes.iter().enumerate() {
        for name in node.output.iter().filter(|name| !name.is_empty()) {
            ensure!(producers.insert(name, at).is_none(), "two nodes make {name:?}");
        }
    }
    let (mut order, mut states) = (Vec::new(), vec![State::Unseen; nodes.len()]);
    let mut path = Vec::new();
    for root in 0..nodes.len() {
        if states[root] == State::Unseen {
            path.push((root, nodes[root].input.iter()));
        }
        while let Some((at, inputs)) = path.last_mut() {
            states[*at] = State::Open;
            let Some(name) = inputs.next() else {
                states[*at] = State::Placed;
                order.push(&nodes[*at]);
                path.pop();
                continue;
            };
            if let Some(&producer) = producers.get(name) {
                ensure!(states[producer] != State::Open, "the graph has a cycle through {name:?}");
                if states[producer] == State::Unseen {
                    path.push((producer, nodes[producer].input.iter()));
                }
            }
        }
    }
    Ok(order)
}
