//! Recognises `softmax(q kᵀ * scale + mask) v`, so that the scores need never be held whole.

use acl_runtime::ops::{BinaryOp, BinaryOptions, UnaryOp};

use super::editor::Editor;
use super::pattern::{Name, Pattern, unary, x};
use crate::ir::{Node, Op, Value};

/// Adding a score to anything below this leaves it as it is, so a mask may add it instead of
/// putting it in the score's place.
const ABSORBS_SCORES: f32 = -1e30;
/// More masks and scales than any exporter puts between the product and the softmax.
const MAX_DEPTH: usize = 8;

/// The scores as `q kᵀ * scale + mask`.
struct Scores {
    query: Value,
    transposed_key: Value,
    scale: f32,
    mask: Option<Value>,
}

pub(super) fn run(graph: &mut Editor<'_>) {
    // PyTorch turns the NaN of a row that is all masked into zero.
    let nan_to_zero = vec![unary(UnaryOp::IsNan, x()), 0.0.into(), x()];
    let nan_to_zero = Pattern::Node(Op::Select, nan_to_zero);
    graph.rewrite(|graph, node| fuse(graph, node, &nan_to_zero));
}

fn fuse(graph: &mut Editor<'_>, node: &Node, nan_to_zero: &Pattern) -> Option<Value> {
    let (Op::MatMul, weights, value) = (&node.op, node.input(0)?, node.input(1)?) else {
        return None;
    };
    let guarded = nan_to_zero.find(graph, weights).and_then(|found| found.get(Name::X));
    let softmax = match guarded {
        Some(raw) => {
            graph.producer(raw).filter(|_| graph.uses(raw) == 2 && graph.uses(weights) == 1)
        }
        None => graph.sole_producer(weights),
    }?;
    let Op::Softmax { options, .. } = softmax.op else { return None };
    let rank = graph.rank(weights)?;
    let over_keys = options.axis == -1 || options.axis == rank as isize - 1;
    if !over_keys || options.log || options.beta != 1.0 || !graph.is_float(weights) {
        return None;
    }

    let Scores { query, transposed_key, scale, mask } = scores(graph, softmax.input(0)?, 0)?;
    let has_rows = |value| graph.rank(value).is_some_and(|rank| (2..=4).contains(&rank));
    let suitable = [query, transposed_key, value, weights].into_iter().all(has_rows);
    (suitable && scale.is_normal()).then(|| {
        let op = Op::ScaledDotProduct { scale, masked_rows_are_zero: guarded.is_some() };
        graph.add_with_gaps(op, vec![Some(query), Some(transposed_key), Some(value), mask])
    })
}

fn scores(graph: &mut Editor<'_>, value: Value, depth: usize) -> Option<Scores> {
    let node = graph.sole_producer(value).filter(|_| depth < MAX_DEPTH)?;
    if let Some((inner, factor)) = scaled(graph, value) {
        let inner = scores(graph, inner, depth + 1).filter(|inner| inner.mask.is_none())?;
        return Some(Scores { scale: inner.scale * factor, ..inner });
    }
    let (a, b) = (node.input(0)?, node.input(1)?);
    let (inner, mask) = match node.op {
        Op::MatMul => {
            let [(query, first), (transposed_key, second)] =
                [a, b].map(|operand| scaled(graph, operand).unwrap_or((operand, 1.0)));
            return Some(Scores { query, transposed_key, scale: first * second, mask: None });
        }
        Op::Binary(options) if options == BinaryOptions::new(BinaryOp::Add) => {
            let mut orders = [(a, b), (b, a)].into_iter();
            orders.find_map(|(inner, mask)| Some((scores(graph, inner, depth + 1)?, mask)))?
        }
        Op::Select => {
            let absorbs = |value| {
                graph.constant(value).and_then(|c| c.as_f32()).is_some_and(|c| c <= ABSORBS_SCORES)
            };
            let kept = [2, 1].into_iter().find(|kept| node.input(3 - kept).is_some_and(absorbs))?;
            let inner = scores(graph, node.input(kept)?, depth + 1)?;
            let mut inputs = node.inputs.clone();
            inputs[kept] = Some(graph.number_like(0.0, value)?);
            (inner, graph.add_with_gaps(Op::Select, inputs))
        }
        Op::Reshape { .. } => masked_by_window(graph, a, value, depth)?,
        _ => return None,
    };
    let mask = inner.mask.map_or(mask, |earlier| graph.binary(earlier, mask, BinaryOp::Add));
    Some(Scores { mask: Some(mask), ..inner })
}

/// Swin reshapes the scores to add a constant mask, giving `sum`, and reshapes them back.
fn masked_by_window(
    graph: &mut Editor<'_>,
    sum: Value,
    restored: Value,
    depth: usize,
) -> Option<(Scores, Value)> {
    let reshaped =
        Pattern::Node(Op::Reshape { allow_zero: false }, vec![x(), Pattern::Any(Name::B)])
            | Pattern::Node(Op::Reshape { allow_zero: true }, vec![x(), Pattern::Any(Name::B)]);
    let found = (reshaped + Pattern::Any(Name::A)).find(graph, sum)?;
    let (inner, mask) = (found.get(Name::X)?, found.get(Name::A)?);
    let dims = |value| -> Option<Vec<_>> {
        Some(graph.fixed_shape(value)?.iter().map(|&dim| dim as i64).collect())
    };
    let (split, whole) = (dims(sum)?, dims(restored)?);
    if dims(inner)? != whole || graph.uses(sum) != 1 || graph.constant(mask).is_none() {
        return None;
    }
    let inner = scores(graph, inner, depth + 1)?;
    let mask = graph.with_list(Op::Expand, mask, &split)?;
    Some((inner, graph.reshape(mask, &whole)?))
}

/// `value` as another value times a constant.
fn scaled(graph: &Editor<'_>, value: Value) -> Option<(Value, f32)> {
    let by = |pattern: Pattern| {
        let found = pattern.find(graph, value)?;
        Some((found.get(Name::X)?, found.scalar(graph, Name::A)?))
    };
    by(x() * Pattern::Scalar(Name::A))
        .or_else(|| by(x() / Pattern::Scalar(Name::A)).map(|(src, divisor)| (src, divisor.recip())))
}
