//! The losses of classifiers, spelt out in simpler nodes.

use acl_core::{DataType, Result};
use acl_graph::Value;
use acl_graph::internal::Op;
use acl_graph::internal::ports::{Port, SRC};
use acl_graph::ops::{BinaryOp, Indexing, ReduceOp, SoftmaxOptions, UnaryOp};

use super::table::{Table, expanded};
use crate::node::{Node, Translation};

const TARGETS: Port = Port::new(1, "target");
const CLASS_WEIGHTS: Port = Port::new(2, "weight");

const REDUCTIONS: &[(&str, Option<ReduceOp>)] =
    &[("mean", Some(ReduceOp::Mean)), ("sum", Some(ReduceOp::Sum)), ("none", None)];

pub(super) const OPERATORS: Table = &[
    expanded("NegativeLogLikelihoodLoss", |node| Ok(vec![node.in_f32(loss)?])),
    expanded("SoftmaxCrossEntropyLoss", cross_entropy),
];

fn cross_entropy(node: &mut Node<'_, '_>) -> Translation {
    let scores = node.input(SRC)?;
    let logs = node.graph.softmax(scores, &SoftmaxOptions::new(1).log(true));
    node.inputs.set(SRC, logs);
    Ok(vec![node.in_f32(loss)?, logs])
}

/// From the logarithms of the classes' probabilities, along axis 1 of the first input.
fn loss(node: &mut Node<'_, '_>) -> Result<Value> {
    let logs = node.input(SRC)?;
    let targets = node.add(Op::Cast(DataType::I64), &[node.input(TARGETS)?]);
    let ignored = node.attribute::<i64>("ignore_index")?.map(|index| node.graph.scalar(index));
    let ignored = ignored.map(|index| node.graph.binary(targets, index, BinaryOp::Equal));
    let unless_ignored = |node: &mut Node<'_, '_>, value: Value| {
        let Some(ignored) = ignored else { return value };
        let zero = node.number_like(0.0, value);
        node.add(Op::Select, &[ignored, zero, value])
    };
    let (targets, class_axis) = (unless_ignored(node, targets), node.graph.list(&[1i64]));
    let indices = node.add(Op::Unsqueeze, &[targets, class_axis]);
    let picked = node.add(Op::Gather(Indexing::Elements { axis: 1 }), &[logs, indices]);
    let picked = node.add(Op::Squeeze, &[picked, class_axis]);
    let weights = match node.optional_input(CLASS_WEIGHTS) {
        Some(weights) => node.add(Op::Gather(Indexing::Slices { axis: 0 }), &[weights, targets]),
        None => {
            let ones = [node.number_like(1.0, logs), node.shape_of(targets)];
            node.add(Op::Expand, &ones)
        }
    };
    let losses = node.graph.unary(picked, UnaryOp::Neg);
    let losses = node.graph.binary(losses, weights, BinaryOp::Mul);
    let losses = unless_ignored(node, losses);

    let Some(op) = node.choice("reduction", REDUCTIONS)? else { return Ok(losses) };
    let reduce = Op::Reduce { op, keep_dims: false, empty_means_all: true };
    let total = node.add(reduce.clone(), &[losses]);
    if op == ReduceOp::Sum {
        return Ok(total);
    }
    // A ratio of means, because the sums could overflow.
    let weights = unless_ignored(node, weights);
    let weight = node.add(reduce, &[weights]);
    Ok(node.graph.binary(total, weight, BinaryOp::Div))
}
