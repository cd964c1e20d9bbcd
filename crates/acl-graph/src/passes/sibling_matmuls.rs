//! Joins fully connected layers that read the same tensor, as those of attention's query, key and
//! value do, into one wide layer. Each result is then a view of its columns.

use std::collections::HashMap;

use acl_core::DataType;
use acl_runtime::ops::Activation;

use super::editor::Editor;
use crate::ir::ports::block_matmul::{SCALES, ZERO_POINTS};
use crate::ir::ports::layer::{BIAS, RESIDUAL, WEIGHTS};
use crate::ir::ports::{Port, SRC};
use crate::ir::{BlockFormat, Inputs, Node, Op, QuantizedOp, ValueId};

/// Joining copies the weights, so it is limited to what adds little to the peak of memory.
const MAX_WEIGHT_BYTES: usize = 64 << 20;

/// The inputs that have a row for each column of the result. Dense layers have only the first.
const ROW_PORTS: [Port; 3] = [WEIGHTS, SCALES, ZERO_POINTS];

/// What layers must have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kinship {
    src: ValueId,
    /// With no outputs.
    format: Option<BlockFormat>,
    row_types: [Option<DataType>; 3],
}

#[derive(Clone)]
struct Member {
    kinship: Kinship,
    weight_bytes: usize,
    inputs: Inputs<ValueId>,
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
        let family = families.entry(member.kinship).or_default();
        if family.bytes + member.weight_bytes <= MAX_WEIGHT_BYTES {
            family.bytes += member.weight_bytes;
            family_of.insert(node.outputs[0], (member.kinship, member.columns));
            family.members.push(member);
        }
    }
    graph.rewrite(|graph, node| {
        let (kinship, columns) = family_of.get(&node.outputs[0])?;
        let family = families.get_mut(kinship).filter(|family| family.members.len() > 1)?;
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
    let (weights, output) = (node.input(WEIGHTS)?, node.outputs[0]);
    let info = &graph.constant(weights)?.info;
    let is_own =
        |value| graph.constant(value).is_some() && graph.type_of(value) == graph.type_of(output);
    let (format, columns, element_bytes) = match node.op {
        Op::FullyConnected(Activation::Identity) if is_own(weights) && info.rank() == 2 => {
            (None, info.shape()[0], size_of::<f32>())
        }
        Op::Quantized(QuantizedOp::BlockMatMul(format, Activation::Identity)) => {
            (Some(BlockFormat { outputs: 0, ..format }), format.outputs, 1)
        }
        _ => return None,
    };
    let has_rows = |value| {
        graph.constant(value).is_some_and(|it| it.info.element_count().is_multiple_of(columns))
    };
    let is_bias = |bias| is_own(bias) && graph.fixed_shape(bias).is_some_and(|it| it == [columns]);
    let plain = !node.inputs.has(RESIDUAL)
        && node.input(BIAS).is_none_or(is_bias)
        && ROW_PORTS.iter().filter_map(|&port| node.input(port)).all(has_rows)
        && !graph.is_shared(weights)
        && graph.is_float(output)
        && !info.is_empty();
    let row_types = ROW_PORTS.map(|port| graph.type_of(node.input(port)?));
    plain.then_some(Member {
        kinship: Kinship { src: node.input(SRC)?, format, row_types },
        weight_bytes: info.element_count() * element_bytes,
        inputs: node.inputs.clone(),
        columns: columns as i64,
    })
}

fn join(graph: &mut Editor<'_>, src: ValueId, members: &[Member]) -> Option<ValueId> {
    let mut inputs = Inputs::of([src]);
    for port in ROW_PORTS.into_iter().filter(|&port| members[0].inputs.has(port)) {
        let rows = |it: &Member| graph.reshape(*it.inputs.get(port)?, &[it.columns, -1]);
        let parts: Vec<_> = members.iter().map(rows).collect::<Option<_>>()?;
        inputs.set(port, graph.add(Op::Concat { axis: 0 }, &parts));
    }
    if members.iter().any(|member| member.inputs.has(BIAS)) {
        let zero = graph.number_like(0.0, src)?;
        let bias = |it: &Member| {
            it.inputs
                .get(BIAS)
                .copied()
                .or_else(|| graph.with_list(Op::Expand, zero, &[it.columns]))
        };
        let parts: Vec<_> = members.iter().map(bias).collect::<Option<_>>()?;
        inputs.set(BIAS, graph.add(Op::Concat { axis: 0 }, &parts));
    }
    let outputs = members.iter().map(|member| member.columns as usize).sum();
    let op = match members[0].kinship.format {
        Some(format) => {
            let format = BlockFormat { outputs, ..format };
            Op::Quantized(QuantizedOp::BlockMatMul(format, Activation::Identity))
        }
        None => Op::FullyConnected(Activation::Identity),
    };
    Some(graph.add_with_gaps(op, inputs))
}
