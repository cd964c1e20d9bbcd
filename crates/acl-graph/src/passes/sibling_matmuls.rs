//! Joins fully connected layers that read the same tensor, as those of attention's query, key and
//! value do, into one wide layer. Each result is then a view of its columns.

use std::collections::HashMap;

use acl_runtime::ops::Activation;

use super::editor::Editor;
use crate::ir::ports::SRC;
use crate::ir::ports::layer::{BIAS, RESIDUAL, WEIGHTS};
use crate::ir::{Node, Op, ValueId};

/// Joining copies the weights, so it is limited to what adds little to the peak of memory.
const MAX_WEIGHT_BYTES: usize = 64 << 20;

#[derive(Clone, Copy)]
struct Member {
    src: ValueId,
    weight_bytes: usize,
    weights: ValueId,
    bias: Option<ValueId>,
    columns: i64,
}

#[derive(Default)]
struct Family {
    members: Vec<Member>,
    bytes: usize,
    joined: Option<ValueId>,
    columns_taken: i64,
}

pub(super) fn run(graph: &mut Editor<'_>) {
    let mut families = HashMap::<_, Family>::new();
    let mut family_of = HashMap::new();
    for node in graph.nodes() {
        let Some(member) = member(graph, node) else { continue };
        let family = families.entry(member.src).or_default();
        if family.bytes + member.weight_bytes <= MAX_WEIGHT_BYTES {
            family.bytes += member.weight_bytes;
            family.members.push(member);
            family_of.insert(node.outputs[0], member);
        }
    }
    graph.rewrite(|graph, node| {
        let Member { src, columns, .. } = family_of.get(&node.outputs[0])?;
        let family = families.get_mut(src).filter(|family| family.members.len() > 1)?;
        let start = family.columns_taken;
        family.columns_taken += columns;
        let (starts, ends) = (graph.list(&[start])?, graph.list(&[start + columns])?);
        let axes = graph.list(&[-1])?;
        if start == 0 {
            family.joined = join(graph, node.input(SRC)?, &family.members);
        }
        Some(graph.add(Op::Slice, &[family.joined?, starts, ends, axes]))
    });
}

/// The node, if it is a layer that can be joined with others.
fn member(graph: &Editor<'_>, node: &Node) -> Option<Member> {
    let (weights, bias) = (node.input(WEIGHTS)?, node.input(BIAS));
    let info = &graph.constant(weights)?.info;
    let is_own = |value| {
        graph.constant(value).is_some() && graph.type_of(value) == graph.type_of(node.outputs[0])
    };
    let plain = node.op == Op::FullyConnected(Activation::Identity)
        && node.input(RESIDUAL).is_none()
        && bias.is_none_or(is_own)
        && is_own(weights)
        && !graph.is_shared(weights)
        && graph.is_float(node.outputs[0])
        && !info.is_empty();
    plain.then_some(Member {
        src: node.input(SRC)?,
        weight_bytes: info.element_count() * size_of::<f32>(),
        weights,
        bias,
        columns: *info.shape().first()? as i64,
    })
}

fn join(graph: &mut Editor<'_>, src: ValueId, members: &[Member]) -> Option<ValueId> {
    let zero = graph.number_like(0.0, src)?;
    let bias = |member: &Member| {
        member.bias.or_else(|| graph.with_list(Op::Expand, zero, &[member.columns]))
    };
    let biases: Vec<_> = members.iter().map(bias).collect::<Option<_>>()?;
    let weights: Vec<_> = members.iter().map(|member| member.weights).collect();
    let [weights, bias] = [weights, biases].map(|parts| graph.add(Op::Concat { axis: 0 }, &parts));
    Some(graph.add(Op::FullyConnected(Activation::Identity), &[src, weights, bias]))
}
