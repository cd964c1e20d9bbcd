//! Sorting nodes so that each comes after those that it reads. Not every exporter does.

use std::collections::{HashMap, HashSet};

use acl_core::{Result, ensure};

use crate::proto::{Graph, Node};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unseen,
    Open,
    Placed,
}

/// The names that a node reads: its inputs, and what its bodies capture.
fn reads(node: &Node) -> impl Iterator<Item = &str> {
    let bodies = node.attribute.iter().filter_map(|attribute| attribute.g.as_deref());
    node.input.iter().map(String::as_str).chain(bodies.flat_map(captured))
}

/// The names that a body takes from the graphs around it.
pub(crate) fn captured(body: &Graph) -> Vec<&str> {
    let made = body.node.iter().flat_map(|node| &node.output);
    let given = body.input.iter().map(|input| &input.name);
    let constant = body.initializer.iter().map(|tensor| &tensor.name);
    let mut seen: HashSet<_> = made.chain(given).chain(constant).map(String::as_str).collect();
    let outputs = body.output.iter().map(|output| &*output.name);
    body.node.iter().flat_map(reads).chain(outputs).filter(|name| seen.insert(name)).collect()
}

/// An order that is already valid stays as it is.
pub(crate) fn sorted(nodes: &[Node]) -> Result<Vec<&Node>> {
    let mut producers = HashMap::new();
    for (at, node) in nodes.iter().enumerate() {
        for name in node.output.iter().filter(|name| !name.is_empty()) {
            ensure!(producers.insert(name.as_str(), at).is_none(), "two nodes make {name:?}");
        }
    }
    let (mut order, mut states) = (Vec::new(), vec![State::Unseen; nodes.len()]);
    let mut path = Vec::new();
    for root in 0..nodes.len() {
        if states[root] == State::Unseen {
            path.push((root, reads(&nodes[root])));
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
                    path.push((producer, reads(&nodes[producer])));
                }
            }
        }
    }
    Ok(order)
}
