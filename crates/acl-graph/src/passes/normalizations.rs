//! Recognises layer and RMS normalisation over the last axis where exporters have spelt them out.
//!
//! The scale and the bias that follow are left for the epilogue pass.

use acl_runtime::ops::{BinaryOp, LayerNormOptions, ReduceOp, UnaryOp};

use super::editor::Editor;
use super::pattern::{Match, Name, Pattern, binary, unary, x};
use crate::ir::{Op, ValueId};

const AXES: Name = Name::A;
const EPSILON: Name = Name::B;

pub(super) fn run(graph: &mut Editor<'_>) {
    let square = binary(BinaryOp::Pow, x(), 2.0) | (x() * x());
    let deviation = || unary(UnaryOp::Sqrt, mean(square.clone()) + Pattern::Scalar(EPSILON));
    let inverse = unary(UnaryOp::Reciprocal, deviation()) | (Pattern::Number(1.0) / deviation());
    let normalized = (x() / deviation()) | (x() * inverse);
    let centered = x() - mean(x());

    graph.rewrite(|graph, node| {
        let found = normalized.find(graph, node.outputs[0])?;
        let (src, epsilon) = (over_last_axis(graph, found)?, found.scalar(graph, EPSILON)?);
        let (src, options) = match centered.find(graph, src).and_then(|m| over_last_axis(graph, m))
        {
            Some(src) => (src, LayerNormOptions::new(-1)),
            None => (src, LayerNormOptions::rms(-1)),
        };
        let scale = graph.number_like(1.0, src)?;
        Some(graph.add(Op::LayerNorm(options.epsilon(epsilon)), &[src, scale]))
    });
}

fn mean(operand: Pattern) -> Pattern {
    let op = Op::Reduce { op: ReduceOp::Mean, keep_dims: true, empty_means_all: true };
    Pattern::Node(op, vec![operand, Pattern::Any(AXES)])
}

/// The operand of a match, if its mean is taken over the last axis alone.
fn over_last_axis(graph: &Editor<'_>, found: Match) -> Option<ValueId> {
    let src = found.get(Name::X)?;
    let [axis] = graph.integers(found.get(AXES)?)?[..] else { return None };
    (axis == -1 || axis == graph.rank(src)? as i64 - 1).then_some(src)
}
