//! Under fast-math, keeps a convolutional network in f16 on a CPU that computes faster in it.
//!
//! Each convolution of `f32` becomes one of f16, and so do the nodes that only lead from one to
//! another. What follows the last, such as the decoding of boxes, stays in `f32`.

use std::collections::{HashMap, HashSet};

use acl_core::DataType::{F16, F32};
use acl_runtime::internal::has_half_precision;
use acl_runtime::ops::{Activation, BinaryOp, BinaryOptions, PoolKind, ReduceOp};

use crate::ir::ports::layer::{BIAS, RESIDUAL, WEIGHTS};
use crate::ir::ports::{Port, SRC, binary};
use crate::ir::{BareLayer, Inputs, Node, Op, ValueId};
use crate::passes::editor::Editor;

/// A layer stays in `f32` unless its weights and its bias leave sums some room in f16...
const LARGEST: f32 = 4096.0;
/// ...and its largest weight has all its bits there.
const LEAST: f32 = 1e-4;

pub(super) fn run(graph: &mut Editor<'_>) {
    if !has_half_precision(graph.ctx) {
        return;
    }
    let (between, mut halves) = (between_layers(graph), Halves::default());
    graph.rewrite(|graph, node| {
        let is_narrow = |port| node.input(port).is_some_and(|it| halves.made.contains_key(&it));
        let is_between = node.outputs.iter().any(|output| between.contains(output));
        let ports = if is_layer(graph, node) {
            let bare = node.op.without_activation()?;
            let has_wide_residual = node.inputs.has(RESIDUAL) && !is_narrow(RESIDUAL);
            if !keeps_size(bare.activation) || has_wide_residual && !is_between {
                return Some(halves.narrow_before_epilogue(graph, node, bare));
            }
            vec![SRC, WEIGHTS, RESIDUAL]
        } else if matches!(node.op, Op::Shape { .. }) && is_narrow(SRC) {
            return Some(graph.add(node.op.clone(), &[halves.made[&node.input(SRC)?]]));
        } else {
            let ports = carried_ports(node).filter(|_| is_between)?;
            ports.iter().all(|&port| is_narrow(port)).then_some(ports)?
        };
        halves.narrow(graph, node, &ports);
        None
    });
}

/// Values of f16, by the values of `f32` that they stand for.
#[derive(Default)]
struct Halves {
    /// The results of nodes that now compute in f16.
    made: HashMap<ValueId, ValueId>,
    /// Copies of other values.
    cast: HashMap<ValueId, ValueId>,
}

impl Halves {
    /// Replaces `node` by one that takes f16 at `ports`. Its results are widened for whatever
    /// still needs that.
    fn narrow(&mut self, graph: &mut Editor<'_>, node: &Node, ports: &[Port]) {
        let inputs = self.narrowed(graph, node, ports);
        let results = graph.add_like(Node { inputs, ..node.clone() });
        let widened = Vec::from_iter(results.iter().map(|&it| graph.add(Op::Cast(F32), &[it])));
        for ((&old, wide), half) in node.outputs.iter().zip(widened).zip(results) {
            self.made.insert(wide, half);
            graph.replace(old, wide);
        }
    }

    /// The result of a layer that computes in f16, and whose residual and activation follow in `f32`.
    fn narrow_before_epilogue(
        &mut self,
        graph: &mut Editor<'_>,
        node: &Node,
        BareLayer { layer, activation }: BareLayer<Op>,
    ) -> ValueId {
        let inputs = self.narrowed(graph, node, &[SRC, WEIGHTS]).with(RESIDUAL, None);
        let sums = graph.add_with_gaps(layer, inputs);
        let sums = graph.add(Op::Cast(F32), &[sums]);
        let add = Op::Binary(BinaryOptions::new(BinaryOp::Add).activation(activation));
        match node.input(RESIDUAL) {
            Some(residual) => graph.add(add, &[sums, residual]),
            None => graph.add(Op::Activation(activation), &[sums]),
        }
    }

    /// The inputs of `node`, with f16 at `ports`.
    fn narrowed(&mut self, graph: &mut Editor<'_>, node: &Node, ports: &[Port]) -> Inputs<ValueId> {
        let mut inputs = node.inputs.clone();
        for &port in ports {
            inputs.set(port, node.input(port).map(|value| self.of(graph, value)));
        }
        inputs
    }

    fn of(&mut self, graph: &mut Editor<'_>, value: ValueId) -> ValueId {
        match self.made.get(&value) {
            Some(&half) => half,
            None => *self.cast.entry(value).or_insert_with(|| graph.add(Op::Cast(F16), &[value])),
        }
    }
}

/// The values that reach a layer through nodes that could carry them in f16.
fn between_layers(graph: &Editor<'_>) -> HashSet<ValueId> {
    let mut between = HashSet::new();
    for node in Vec::from_iter(graph.nodes()).into_iter().rev() {
        let is_between = node.outputs.iter().any(|output| between.contains(output));
        let ports = match node.op {
            Op::Conv(_) => Some(vec![SRC, RESIDUAL]),
            _ => carried_ports(node).filter(|_| is_between),
        };
        between.extend(ports.into_iter().flatten().filter_map(|port| node.input(port)));
    }
    between
}

/// Whether it is a convolution of `f32` whose constants suit f16.
fn is_layer(graph: &Editor<'_>, node: &Node) -> bool {
    let largest = |port| {
        let values = graph.constant(node.input(port)?)?.view().to_vec::<f32>().ok()?;
        Some(values.iter().fold(0.0, |largest: f32, x| largest.max(x.abs())))
    };
    matches!(node.op, Op::Conv(_))
        && graph.is_f32(node.outputs[0])
        && largest(WEIGHTS).is_some_and(|it| (LEAST..=LARGEST).contains(&it))
        && (!node.inputs.has(BIAS) || largest(BIAS).is_some_and(|it| it <= LARGEST))
}

/// Whether its results are never far larger than its input.
fn keeps_size(function: Activation) -> bool {
    !matches!(function, Activation::Square | Activation::Linear { .. })
}

/// The inputs of floats, if the node's results are about as large as those.
fn carried_ports(node: &Node) -> Option<Vec<Port>> {
    let is_carrier = match &node.op {
        Op::Concat { .. } => return Some((0..node.inputs.count()).map(|n| SRC.nth(n)).collect()),
        Op::Binary(options) => {
            let ports = vec![binary::LEFT, binary::RIGHT];
            let is_square = node.input(binary::LEFT) == node.input(binary::RIGHT);
            let suits = options.op == BinaryOp::Add || options.op == BinaryOp::Mul && !is_square;
            return (suits && keeps_size(options.activation)).then_some(ports);
        }
        Op::Activation(function) => keeps_size(*function),
        Op::Pool(options) => {
            matches!(options.kind, PoolKind::Max | PoolKind::Average) && !options.indices
        }
        Op::Reduce { op, .. } => matches!(op, ReduceOp::Mean | ReduceOp::Max),
        Op::Pad(_) => node.inputs.present().count() == 2,
        Op::Reshape { .. } | Op::Transpose(_) | Op::Squeeze | Op::Unsqueeze => true,
        Op::Slice | Op::Split { .. } | Op::DepthToSpace { .. } | Op::SpaceToDepth { .. } => true,
        Op::Resize(_) | Op::DynamicResize { .. } => true,
        _ => false,
    };
    is_carrier.then(|| vec![SRC])
}
