//! Recognises `softmax(masked(q kᵀ * scale)) v`, so that the scores need never be held whole.
//!
//! Factors and masks on the scores stay as they are, and in their order. Merging two of them, or
//! adding what the graph selects, would change the result where a score is huge, infinite or NaN.

use std::ops::RangeInclusive;

use acl_core::DataType;
use acl_runtime::internal::{MaskRule, ScaledDotProductOptions, ScoreStep};
use acl_runtime::ops::{BinaryOp, BinaryOptions, UnaryOp};

use super::editor::Editor;
use super::pattern::{Name, Pattern, unary, x};
use crate::ir::ports::{SRC, binary, mat_mul, select, slice};
use crate::ir::{Node, Op, ValueId};

/// The factors that may move from `k` to `q`. They overflow neither, and two of them together make
/// nothing subnormal that was not tiny before.
const MOVABLE_FACTORS: RangeInclusive<f32> = 1.0 / 256.0..=1.0;
/// The most nodes between the matmul and the softmax: a cast, and a factor and a mask for each step.
const MAX_DEPTH: usize = 1 + 2 * ScoreStep::LIMIT;

/// The scores as `query * query_scale * transposed_key`, followed by steps.
struct Scores {
    query: ValueId,
    transposed_key: ValueId,
    query_scale: f32,
    steps: Vec<ScoreStep>,
    /// One for each step that has a mask.
    masks: Vec<ValueId>,
}

impl Scores {
    fn times(mut self, factor: f32) -> Self {
        self.steps.push(ScoreStep { factor, mask: None });
        self
    }

    fn masked(mut self, rule: MaskRule, mask: ValueId) -> Self {
        match self.steps.last_mut() {
            Some(step) if step.mask.is_none() => step.mask = Some(rule),
            _ => self.steps.push(ScoreStep { factor: 1.0, mask: Some(rule) }),
        }
        self.masks.push(mask);
        self
    }
}

pub(super) fn run(graph: &mut Editor<'_>) {
    // PyTorch turns the NaN of a row that is all masked into zero.
    let nan_to_zero = vec![unary(UnaryOp::IsNan, x()), 0.0.into(), x()];
    let nan_to_zero = Pattern::Node(Op::Select, nan_to_zero);
    graph.rewrite(|graph, node| fuse(graph, node, &nan_to_zero));
}

fn fuse(graph: &mut Editor<'_>, node: &Node, nan_to_zero: &Pattern) -> Option<ValueId> {
    let Op::MatMul = node.op else { return None };
    let (weights, value) = (node.input(mat_mul::LEFT)?, node.input(mat_mul::RIGHT)?);
    let (result_type, value) = (graph.type_of(weights)?, widened(graph, value).unwrap_or(value));
    // A softmax in f32 may be rounded for values of 16 bits.
    let cast = graph.sole_producer(weights).filter(|it| matches!(it.op, Op::Cast(_)));
    let weights = cast.and_then(|it| it.input(SRC)).unwrap_or(weights);
    let guarded = nan_to_zero.find(graph, weights).and_then(|found| found.get(Name::X));
    let softmax = match guarded {
        Some(raw) => {
            graph.producer(raw).filter(|_| graph.uses(raw) == 2 && graph.uses(weights) == 1)
        }
        None => graph.sole_producer(weights),
    }?;
    let Op::Softmax { options, .. } = softmax.op else { return None };
    let over_keys = options.axis == -1 || options.axis == graph.rank(weights)? as isize - 1;
    if !over_keys || options.log || options.beta != 1.0 {
        return None;
    }

    let Scores { query, transposed_key, query_scale, steps, masks } =
        scores(graph, softmax.input(SRC)?, 0)?;
    let is_matrices = |value| {
        graph.is_float(value) && graph.rank(value).is_some_and(|rank| (2..=4).contains(&rank))
    };
    let suitable = [query, transposed_key, value, weights].into_iter().all(is_matrices)
        && (graph.type_of(query) == Some(result_type) || result_type == DataType::F32)
        && graph.type_of(weights).is_some_and(|it| it == result_type || it == DataType::F32)
        && steps.len() <= ScoreStep::LIMIT;
    suitable.then(|| {
        let nan_weights_are_zero = guarded.is_some();
        let (transposed_key, value, group) =
            shared_heads(graph, transposed_key, value).unwrap_or((transposed_key, value, 1));
        let options = ScaledDotProductOptions { query_scale, steps, nan_weights_are_zero, group };
        // The result has the type of `q`.
        let is_narrow = graph.type_of(query) != Some(result_type);
        let query = if is_narrow { graph.add(Op::Cast(result_type), &[query]) } else { query };
        let mut inputs = vec![query, transposed_key, value];
        inputs.extend(masks.into_iter().map(|it| selected_before_slicing(graph, it).unwrap_or(it)));
        graph.add(Op::ScaledDotProduct(options), &inputs)
    })
}

/// `kᵀ` and `v` before their heads are repeated, and how often that is.
fn shared_heads(
    graph: &mut Editor<'_>,
    transposed_key: ValueId,
    value: ValueId,
) -> Option<(ValueId, ValueId, usize)> {
    let transposition = graph.producer(transposed_key)?;
    let (keys, values) = (graph.producer(transposition.input(SRC)?)?, graph.producer(value)?);
    let Op::RepeatHeads(group) = keys.op else { return None };
    let swaps_matrices = [Op::Transpose(Some(vec![0, 1, 3, 2])), Op::TransposeMatrices];
    if values.op != keys.op || !swaps_matrices.contains(&transposition.op) {
        return None;
    }
    Some((graph.add(Op::TransposeMatrices, &[keys.input(SRC)?]), values.input(SRC)?, group))
}

/// Each layer of a decoder cuts one mask to its own keys, and then turns that into numbers. The
/// other way round, the layers have the numbers in common.
fn selected_before_slicing(graph: &mut Editor<'_>, mask: ValueId) -> Option<ValueId> {
    let selection = graph.producer(mask).filter(|node| node.op == Op::Select)?;
    let cut =
        graph.producer(selection.input(select::CONDITION)?).filter(|it| it.op == Op::Slice)?;
    let whole = cut.input(SRC).filter(|&it| graph.constant(it).is_none())?;
    let is_number = |port| {
        let info = selection.input(port).and_then(|it| graph.constant(it)).map(|it| &it.info);
        info.is_some_and(|it| it.element_count() == 1 && Some(it.rank()) <= graph.rank(whole))
    };
    let is_prefix = graph.integers(cut.input(slice::STARTS)?)? == [0];
    (is_prefix && is_number(select::IF_TRUE) && is_number(select::IF_FALSE)).then(|| {
        let inputs = selection.inputs.clone().with(select::CONDITION, whole);
        let numbers = graph.add_with_gaps(Op::Select, inputs);
        graph.add_with_gaps(Op::Slice, cut.inputs.clone().with(SRC, numbers))
    })
}

fn scores(graph: &mut Editor<'_>, value: ValueId, depth: usize) -> Option<Scores> {
    let node = graph.sole_producer(value).filter(|_| depth <= MAX_DEPTH)?;
    if let Some((inner, factor)) = scaled(graph, value) {
        return Some(scores(graph, inner, depth + 1)?.times(factor));
    }
    match node.op {
        Op::MatMul => {
            let factors = [node.input(mat_mul::LEFT)?, node.input(mat_mul::RIGHT)?];
            let [(query, first), (transposed_key, second)] = factors.map(|operand| {
                let is_movable = |(_, factor): &(_, f32)| MOVABLE_FACTORS.contains(&factor.abs());
                scaled(graph, operand).filter(is_movable).unwrap_or((operand, 1.0))
            });
            let query_scale = first * second;
            Some(Scores { query, transposed_key, query_scale, steps: vec![], masks: vec![] })
        }
        Op::Binary(options) if options == BinaryOptions::new(BinaryOp::Add) => {
            let (a, b) = (node.input(binary::LEFT)?, node.input(binary::RIGHT)?);
            [(a, b), (b, a)].into_iter().find_map(|(inner, mask)| {
                Some(scores(graph, inner, depth + 1)?.masked(MaskRule::Add, mask))
            })
        }
        Op::Select => {
            let condition = node.input(select::CONDITION)?;
            let (if_true, if_false) = (node.input(select::IF_TRUE)?, node.input(select::IF_FALSE)?);
            let ways = [(true, if_true, if_false), (false, if_false, if_true)];
            ways.into_iter().find_map(|(when, fill, inner)| {
                // A fill of a higher rank would add axes to the result.
                let fill = Some(fill).filter(|&fill| graph.rank(fill) <= graph.rank(inner))?;
                let rule = MaskRule::Fill { when, value: graph.constant(fill)?.as_f32()? };
                Some(scores(graph, inner, depth + 1)?.masked(rule, condition))
            })
        }
        Op::Cast(_) => scores(graph, widened(graph, value)?, depth + 1),
        Op::Reshape { .. } => masked_by_window(graph, node.input(SRC)?, value, depth),
        _ => None,
    }
}

/// Swin reshapes the scores to add a constant mask, giving `sum`, and reshapes them back.
fn masked_by_window(
    graph: &mut Editor<'_>,
    sum: ValueId,
    restored: ValueId,
    depth: usize,
) -> Option<Scores> {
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
    Some(inner.masked(MaskRule::Add, graph.reshape(mask, &whole)?))
}

/// The floats of 16 bits that `value` is in `f32`.
fn widened(graph: &Editor<'_>, value: ValueId) -> Option<ValueId> {
    let src = graph.producer(value).filter(|it| it.op == Op::Cast(DataType::F32))?.input(SRC)?;
    matches!(graph.type_of(src)?, DataType::F16 | DataType::Bf16).then_some(src)
}

/// `value` as another value times a constant.
fn scaled(graph: &Editor<'_>, value: ValueId) -> Option<(ValueId, f32)> {
    let by = |pattern: Pattern| {
        let found = pattern.find(graph, value)?;
        Some((found.get(Name::X)?, found.scalar(graph, Name::A)?))
    };
    by(x() * Pattern::Scalar(Name::A)).or_else(|| {
        let (src, divisor) = by(x() / Pattern::Scalar(Name::A))?;
        Some((src, divisor.recip())).filter(|(_, factor)| factor.is_normal())
    })
}
