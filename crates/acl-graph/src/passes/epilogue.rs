//! Moves what follows a layer into it: batch normalisation and constant scales and shifts into its
//! weights and bias, then a residual, then an activation.

use acl_runtime::ops::{Activation, BinaryOp};

use super::affine::Affine;
use super::editor::Editor;
use crate::ir::ports::layer::RESIDUAL;
use crate::ir::ports::{SRC, binary};
use crate::ir::{Node, Op, ValueId};

/// An element-wise step after a layer.
#[derive(Clone, Copy)]
enum Tail {
    With(BinaryOp, ValueId),
    Activate(Activation),
}

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        let src = node.input(SRC)?;
        match node.op {
            Op::Activation(function) => absorb(graph, src, Tail::Activate(function)),
            Op::Binary(options) if options.activation == Activation::Identity => {
                let other = node.input(binary::RIGHT)?;
                absorb(graph, src, Tail::With(options.op, other)).or_else(|| {
                    node.op
                        .is_commutative()
                        .then(|| absorb(graph, other, Tail::With(options.op, src)))?
                })
            }
            Op::BatchNorm(_) => {
                Affine::of(graph, &open_layer(graph, src)?)?.with_batch_norm(graph, node)
            }
            _ => None,
        }
    });
}

/// Whether to add `term` as the residual of the layer that makes `output`. In a run in which the
/// sum is larger than that output, the addition becomes a step of its own again.
pub(super) fn suits_as_residual(graph: &Editor<'_>, output: ValueId, term: ValueId) -> bool {
    let shapes = graph.fixed_shape(output).zip(graph.fixed_shape(term));
    graph.type_of(term) == graph.type_of(output)
        && graph.rank(term) == graph.rank(output)
        && shapes.is_none_or(|(own, other)| own == other)
}

/// The result of `tail` on `src`, computed by the layer that makes `src`.
fn absorb(graph: &mut Editor<'_>, src: ValueId, tail: Tail) -> Option<ValueId> {
    let node = graph.sole_producer(src)?;
    let Op::Transpose(Some(order)) = &node.op else {
        return extend(graph, open_layer(graph, src)?, tail);
    };
    let layer = open_layer(graph, node.input(SRC)?)?;
    let tail = match tail {
        Tail::Activate(_) => tail,
        Tail::With(op, other) => {
            let missing = order.len().checked_sub(graph.rank(other)?)? as i64;
            let other = graph.with_list(Op::Unsqueeze, other, &Vec::from_iter(0..missing))?;
            let inverse = (0..order.len()).map(|axis| order.iter().position(|&from| from == axis));
            let inverse = inverse.collect::<Option<_>>()?;
            Tail::With(op, graph.add(Op::Transpose(Some(inverse)), &[other]))
        }
    };
    let result = extend(graph, layer, tail)?;
    Some(graph.add(node.op.clone(), &[result]))
}

/// A copy of the float node that makes `output` for one user, if it applies no activation yet.
fn open_layer(graph: &Editor<'_>, output: ValueId) -> Option<Node> {
    let mut node = Node::clone(&*graph.sole_producer(output).filter(|_| graph.is_float(output))?);
    node.op.activation_mut().is_none_or(|set| *set == Activation::Identity).then_some(node)
}

fn extend(graph: &mut Editor<'_>, mut layer: Node, tail: Tail) -> Option<ValueId> {
    match tail {
        Tail::Activate(function) => *layer.op.activation_mut()? = function,
        Tail::With(op, other) => {
            if let Some(affine) = Affine::of(graph, &layer)
                && let Some(list) = affine.per_channel(graph, other)
            {
                return affine.with(graph, op, list);
            }
            let has_room = (matches!(layer.op, Op::Conv(_)) || layer.op.is_fully_connected())
                && layer.input(RESIDUAL).is_none();
            if op != BinaryOp::Add
                || !has_room
                || !suits_as_residual(graph, layer.outputs[0], other)
            {
                return None;
            }
            layer.inputs.set(RESIDUAL, other);
        }
    }
    Some(graph.add_node(layer))
}
