//! Attention with a mask of padding, as ONNX Runtime's transformer optimiser writes it.

use acl_core::{DataType, Error, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::{Inputs, Op, add_node};
use acl_graph::ops::{AttentionOptions, BinaryOp, KvCache, ReduceOp};

use super::decoders::{LENGTH_AXIS, refuse_inputs, scale};
use super::dynamic::linear;
use crate::node::{Node, Translation};
use crate::operators::table::{Table, expanded};

pub(super) const OPERATORS: Table = &[
    expanded("Attention", self_attention),
    expanded("MultiHeadAttention", multi_head_attention),
    expanded("QAttention", quantized_self_attention),
];

/// What attention takes beside its queries, keys and values.
struct Context {
    padding: Option<Value>,
    /// It is added to the scores.
    addend: Option<Value>,
    past: [Option<Value>; 2],
    /// Whether there are as many new keys as queries in every run.
    is_self_attention: bool,
}

fn self_attention(node: &mut Node<'_, '_>) -> Translation {
    refuse_inputs(node, 6, &["a cache of fixed length"])?;
    let [src, weights] = node.required_inputs()?;
    let [_, _, bias, padding, past, addend] = node.leading_inputs();
    let product = node.graph.mat_mul(src, weights);
    let projections = node.plus(product, bias);
    from_projections(node, projections, [padding, past, addend])
}

fn quantized_self_attention(node: &mut Node<'_, '_>) -> Translation {
    let [src, weights, bias, src_scale, scales] = node.required_inputs()?.map(Some);
    let [_, _, _, _, _, padding, src_zero, zeros, past] = node.leading_inputs();
    let projections = linear(node, [src, src_scale, src_zero], [weights, scales, zeros], bias);
    from_projections(node, projections, [padding, past, None])
}

/// The queries, keys and values lie side by side, and the cache is the keys above the values.
fn from_projections(
    node: &mut Node<'_, '_>,
    projections: Value,
    [padding, past, addend]: [Option<Value>; 3],
) -> Translation {
    for name in ["do_rotary", "past_present_share_buffer"] {
        if node.flag(name, false)? {
            return Err(Error::unsupported(format_args!("with {name}")));
        }
    }
    node.ignore::<i64>("rotary_embedding_dim")?;
    let heads = node.size("num_heads", None)?;
    let widths: &[i64] = node.attribute("qkv_hidden_sizes")?.unwrap_or_default();
    ensure!(matches!(widths.len(), 0 | 3), "qkv_hidden_sizes cannot be {widths:?}");
    let widths = (!widths.is_empty()).then(|| node.graph.list(widths));
    let operands = Inputs::from_iter([Some(projections), widths]);
    let parts = add_node(node.graph, Op::Split { axis: -1 }, operands, 3);
    let projections = [0, 1, 2].map(|at| node.by_head(parts[at], heads, None));
    let past = [0i64, 1].map(|half| {
        let (past, half) = (past?, node.graph.scalar(half));
        Some(node.item(past, half))
    });
    let context = Context { padding, addend, past, is_self_attention: true };
    let [result, keys, values] = attend(node, projections, &context)?;
    let halves = [keys, values].map(|half| node.graph.unsqueeze(half, &[0]));
    Ok(vec![result, node.add(Op::Concat { axis: 0 }, &halves)])
}

fn multi_head_attention(node: &mut Node<'_, '_>) -> Translation {
    let heads = node.size("num_heads", None)?;
    refuse_inputs(node, 8, &["a cache of fixed length", "cache_indirection"])?;
    let [query, key, value, bias, padding, addend, past_key, past_value] = node.leading_inputs();
    let (Some(query), Some(key), Some(value)) = (query, key, value) else {
        return Err(Error::unsupported("with packed keys or values"));
    };
    let biases = bias.map_or([None; 3], |bias| {
        let (zero, width) = (node.graph.list(&[0i64]), node.size_along(query, 2));
        let (twice, all) =
            (node.graph.binary(width, width, BinaryOp::Add), node.graph.list(&[i64::MAX]));
        [[zero, width], [width, twice], [twice, all]]
            .map(|[start, end]| Some(node.add(Op::Slice, &[bias, start, end])))
    });
    let projections = [0, 1, 2].map(|at| node.by_head([query, key, value][at], heads, biases[at]));
    let context =
        Context { padding, addend, past: [past_key, past_value], is_self_attention: false };
    Ok(attend(node, projections, &context)?.into())
}

/// The result by token, and all the keys and the values.
fn attend(node: &mut Node<'_, '_>, [q, k, v]: [Value; 3], context: &Context) -> Result<[Value; 3]> {
    let &Context { padding, addend, past: [past_key, past_value], is_self_attention } = context;
    let [queries, new] = [q, k].map(|it| node.size_along(it, LENGTH_AXIS));
    let past = past_key.map(|it| node.size_along(it, LENGTH_AXIS));
    let keys = node.plus(new, past);
    let (filter, is_causal) =
        (node.float("mask_filter_value", -10000.0)?, node.flag("unidirectional", false)?);
    let terms = [
        padding.map(|mask| (unpadded(node, mask, q, keys), filter)),
        (is_causal && !is_self_attention)
            .then(|| (earlier(node, past, [queries, keys]), f32::NEG_INFINITY)),
    ];
    let mut mask = addend.map(|it| node.add(Op::Widen, &[it]));
    for (is_seen, hidden) in terms.into_iter().flatten() {
        let [seen, hidden] = [0.0, hidden].map(|number| node.graph.scalar(number));
        let term = node.add(Op::Select, &[is_seen, seen, hidden]);
        mask = Some(node.plus(term, mask));
    }

    let has_past = past_key.is_some() || past_value.is_some();
    let options = AttentionOptions::default()
        .scale(scale(node)?)
        .causal(is_causal && is_self_attention)
        .cache(if has_past { KvCache::Extend } else { KvCache::None });
    let inputs = Inputs::from_iter([Some(q), Some(k), Some(v), mask, past_key, past_value]);
    let outputs =
        add_node(node.graph, Op::Attention(options), inputs, if has_past { 3 } else { 1 });
    let result = node.by_token(outputs[0]);
    Ok(if has_past { [result, outputs[1], outputs[2]] } else { [result, k, v] })
}

/// The keys that a mask keeps. It has flags of `[batch, keys]` or `[batch, queries, keys]`, or it
/// lists where each sequence ends, and then perhaps where each starts.
fn unpadded(node: &mut Node<'_, '_>, mask: Value, q: Value, keys: Value) -> Value {
    let (dims, one) = (node.shape_of(mask), node.graph.list(&[1i64]));
    let rank = node.shape_of(dims);
    let [is_list, has_rows] = [1, 3].map(|it| node.with_integer(BinaryOp::Equal, rank, it));
    let [batch, queries] = [0, LENGTH_AXIS].map(|axis| node.size_along(q, axis));
    let (first, last) = (node.size_along(mask, 0), node.size_along(mask, -1));
    let divisor = node.graph.binary(batch, one, BinaryOp::Max);
    let lists = node.graph.binary(first, divisor, BinaryOp::Div);
    let lists = node.graph.binary(lists, one, BinaryOp::Max);
    let [lists, batch, rows, columns] = [
        [is_list, lists, one],
        [is_list, batch, first],
        [has_rows, queries, one],
        [is_list, one, last],
    ]
    .map(|operands| node.add(Op::Select, &operands));
    let mask = node.add(Op::Cast(DataType::I64), &[mask]);
    let mask = node.with_sizes(mask, &[lists, batch, one, rows, columns]);
    // The sum of no lists is zero.
    let [ends, starts] = [[0, 1], [1, 2]].map(|range| {
        let operands = [node.part(mask, 0, range), node.graph.list(&[0i64])];
        node.add(
            Op::Reduce { op: ReduceOp::Sum, keep_dims: false, empty_means_all: false },
            &operands,
        )
    });
    // An end must be above the key's position, and a flag above zero.
    let (positions, zero) = (node.count_to(keys), node.graph.scalar(0i64));
    let bounds = node.add(Op::Select, &[is_list, positions, zero]);
    let is_before_end = node.graph.binary(ends, bounds, BinaryOp::Greater);
    let has_started = node.graph.binary(starts, positions, BinaryOp::LessOrEqual);
    node.graph.binary(is_before_end, has_started, BinaryOp::And)
}

/// The keys that each query sees if attention is unidirectional. The last query sees all, which
/// differs from a causal mask where there are more new keys than queries.
fn earlier(node: &mut Node<'_, '_>, past: Option<Value>, [queries, keys]: [Value; 2]) -> Value {
    let (rows, columns) = (node.count_to(queries), node.count_to(keys));
    let counts = node.with_integer(BinaryOp::Add, rows, 1);
    let is_last = node.graph.binary(counts, queries, BinaryOp::Equal);
    let ends = past.map_or(counts, |past| node.graph.binary(counts, past, BinaryOp::Add));
    let ends = node.add(Op::Select, &[is_last, keys, ends]);
    let ends = node.reshaped(ends, &[0, 1]);
    node.graph.binary(ends, columns, BinaryOp::Greater)
}
