//! ONNX Runtime's operators for language models, in terms of the nodes that standard files have.

use acl_core::{DataType, Error, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::ports::{SRC, attention, cache_update, quantize};
use acl_graph::internal::{CacheUpdateMode, Inputs, Op, QuantizedOp, RotaryTables, add_node};
use acl_graph::ops::{
    AttentionOptions, BinaryOp, Indexing, KvCache, LayerNormOptions, ReduceOp,
    RotaryEmbeddingOptions,
};

use crate::node::{Node, Translation};
use crate::operators::attention::rotation;
use crate::operators::table::{Table, expanded};

/// Of `[batch, heads, length, size]`.
const HEAD_AXIS: i64 = 1;
const LENGTH_AXIS: isize = 2;

pub(super) const OPERATORS: Table = &[
    expanded("GatherBlockQuantized", gather_blocks),
    expanded("GroupQueryAttention", grouped_attention),
    expanded("MultiHeadAttention", multi_head_attention),
    expanded("RotaryEmbedding", rotary_embedding),
    expanded("SkipLayerNormalization", |node| skip_norm(node, LayerNormOptions::new(-1))),
    expanded("SkipSimplifiedLayerNormalization", |node| skip_norm(node, LayerNormOptions::rms(-1))),
];

/// An input that the operator has, but not acl.
fn refuse_inputs(node: &Node<'_, '_>, first: usize, names: &[&str]) -> Result<()> {
    match (first..node.inputs.count()).find(|&at| node.inputs.has(SRC.nth(at))) {
        Some(at) => Err(Error::unsupported(format_args!(
            "with {}",
            names.get(at - first).map_or_else(|| format!("input {at}"), ToString::to_string)
        ))),
        None => Ok(()),
    }
}

/// Zero stands for the default.
fn scale(node: &mut Node<'_, '_>) -> Result<Option<f32>> {
    Ok(node.attribute("scale")?.filter(|&scale: &f32| scale != 0.0))
}

/// Each sequence has a length of its own, and padding follows its tokens.
fn grouped_attention(node: &mut Node<'_, '_>) -> Translation {
    let (heads, kv_heads) = (node.size("num_heads", None)?, node.size("kv_num_heads", None)?);
    ensure!(heads.max(kv_heads) <= 1 << 20, "it cannot have {heads} and {kv_heads} heads");
    refuse_inputs(node, 11, &["head_sink", "a quantised cache", "a quantised cache"])?;
    for name in ["smooth_softmax", "qk_output"] {
        if node.int(name, 0)? > 0 {
            return Err(Error::unsupported(format_args!("with {name}")));
        }
    }
    let [_, key, value, past_key, past_value, _, _, cosines, sines, positions, bias] =
        node.leading_inputs();
    let (query, last_keys, total) =
        (node.input(SRC)?, node.input(SRC.nth(5))?, node.input(SRC.nth(6))?);

    // The first step starts at zero, however much of it is padding.
    let (length, last_keys) =
        (node.size_along(query, 1), node.add(Op::Cast(DataType::I64), &[last_keys]));
    let last_keys = node.reshaped(last_keys, &[-1]);
    let ends = node.with_integer(BinaryOp::Add, last_keys, 1);
    let ends = node.graph.binary(ends, length, BinaryOp::Max);
    let starts = node.graph.binary(ends, length, BinaryOp::Sub);

    let interleaved = node.flag("rotary_interleaved", false)?;
    let rotation = match (node.flag("do_rotary", false)?, cosines.zip(sines)) {
        (false, _) => None,
        (true, None) => return Err(Error::invalid("do_rotary needs cosines and sines")),
        (true, Some((cosines, sines))) => {
            let (starts, offsets) = (node.reshaped(starts, &[-1, 1]), node.count_to(length));
            let counted = node.graph.binary(starts, offsets, BinaryOp::Add);
            Some([cosines, sines, positions.unwrap_or(counted)])
        }
    };
    let rotated = |node: &mut Node<'_, '_>, src| {
        let options = RotaryEmbeddingOptions::default().interleaved(interleaved);
        let op = Op::RotaryEmbedding(options, RotaryTables::TellingSize);
        rotation.map_or(src, |[cosines, sines, positions]| {
            node.add(op, &[src, cosines, sines, positions])
        })
    };
    let [q, k, v] = match key.zip(value) {
        Some((key, value)) => {
            let [q, k, v] = [(query, heads), (key, kv_heads), (value, kv_heads)]
                .map(|(src, count)| node.by_head(src, count, None));
            [rotated(node, q), rotated(node, k), v]
        }
        None => {
            let (turned, all) = (heads + kv_heads, heads + 2 * kv_heads);
            let packed = node.by_head(query, all, None);
            let both = node.part(packed, HEAD_AXIS, [0, turned]);
            let both = rotated(node, both);
            [(both, [0, heads]), (both, [heads, turned]), (packed, [turned, all])]
                .map(|(src, range)| node.part(src, HEAD_AXIS, range))
        }
    };
    let [keys, values] = [(past_key, k), (past_value, v)].map(|(past, new)| {
        let past = past.unwrap_or_else(|| node.part(new, LENGTH_AXIS as i64, [0, 0]));
        let inputs = Inputs::of([past, new, starts]).with(cache_update::LENGTH, total);
        let op = Op::CacheUpdate { axis: LENGTH_AXIS, mode: CacheUpdateMode::Truncate };
        add_node(node.graph, op, inputs, 1)[0]
    });

    // The window counts the query's own position.
    let window = usize::try_from(node.int("local_window_size", -1)?).ok();
    ensure!(window != Some(0), "local_window_size cannot be 0");
    let options = AttentionOptions::default()
        .scale(scale(node)?)
        .softcap(node.float("softcap", 0.0)?)
        .causal(true)
        .left_window(window.map(|keys| keys - 1))
        .cache(KvCache::Lengths);
    let inputs =
        Inputs::of([q, keys, values]).with(attention::MASK, bias).with(attention::LENGTHS, ends);
    let result = add_node(node.graph, Op::Attention(options), inputs, 1)[0];
    Ok(vec![node.by_token(result), keys, values])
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
    let [q, k, v] = [0, 1, 2].map(|at| node.by_head([query, key, value][at], heads, biases[at]));

    let [queries, new] = [q, k].map(|it| node.size_along(it, LENGTH_AXIS));
    let past = past_key.map(|it| node.size_along(it, LENGTH_AXIS));
    let keys = past.map_or(new, |past| node.graph.binary(past, new, BinaryOp::Add));
    let filter = node.float("mask_filter_value", -10000.0)?;
    let terms = [
        padding.map(|mask| (unpadded(node, mask, [queries, keys]), filter)),
        node.flag("unidirectional", false)?
            .then(|| (earlier(node, past, [queries, keys]), f32::NEG_INFINITY)),
    ];
    let mut mask = addend.map(|it| node.add(Op::Widen, &[it]));
    for (is_seen, hidden) in terms.into_iter().flatten() {
        let [seen, hidden] = [0.0, hidden].map(|number| node.graph.scalar(number));
        let term = node.add(Op::Select, &[is_seen, seen, hidden]);
        mask = Some(mask.map_or(term, |sum| node.graph.binary(term, sum, BinaryOp::Add)));
    }

    let has_past = past_key.is_some() || past_value.is_some();
    let cache = if has_past { KvCache::Extend } else { KvCache::None };
    let options = AttentionOptions::default().scale(scale(node)?).cache(cache);
    let inputs = Inputs::from_iter([Some(q), Some(k), Some(v), mask, past_key, past_value]);
    let mut outputs =
        add_node(node.graph, Op::Attention(options), inputs, if has_past { 3 } else { 1 });
    outputs[0] = node.by_token(outputs[0]);
    outputs.extend(if has_past { vec![] } else { vec![k, v] });
    Ok(outputs)
}

/// The keys that a mask keeps. It is `[batch, keys]`, `[batch, queries, keys]` or a list of lengths.
fn unpadded(node: &mut Node<'_, '_>, mask: Value, [queries, keys]: [Value; 2]) -> Value {
    let (dims, one) = (node.shape_of(mask), node.graph.list(&[1i64]));
    let rank = node.shape_of(dims);
    let [is_list, has_rows] = [1, 3].map(|it| node.with_integer(BinaryOp::Equal, rank, it));
    let rows = node.add(Op::Select, &[has_rows, queries, one]);
    let columns = node.add(Op::Select, &[is_list, one, keys]);
    let batch = node.size_along(mask, 0);
    let shape = node.add(Op::Concat { axis: 0 }, &[batch, one, rows, columns]);
    let mask = node.add(Op::Reshape { allow_zero: true }, &[mask, shape]);
    let mask = node.add(Op::Cast(DataType::I64), &[mask]);
    // A length must be above the key's position, and a flag above zero.
    let (positions, zero) = (node.count_to(keys), node.graph.scalar(0i64));
    let bounds = node.add(Op::Select, &[is_list, positions, zero]);
    node.graph.binary(mask, bounds, BinaryOp::Greater)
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

fn rotary_embedding(node: &mut Node<'_, '_>) -> Translation {
    if node.flag("is_packed_batching", false)? || node.float("scale", 1.0)? != 1.0 {
        return Err(Error::unsupported("with packed batches or a scale"));
    }
    let options = rotation(node)?;
    let [src, positions, cosines, sines] = node.required_inputs()?;

    // A single position is that of the first token.
    let all = Op::Reduce { op: ReduceOp::Prod, keep_dims: false, empty_means_all: true };
    let (shape, length) = (node.shape_of(positions), node.size_along(src, -2));
    let count = node.add(all, &[shape]);
    let is_single = node.with_integer(BinaryOp::Equal, count, 1);
    let one = node.graph.list(&[1i64]);
    let length = node.add(Op::Select, &[is_single, length, one]);
    let offsets = node.count_to(length);
    let positions = node.graph.binary(positions, offsets, BinaryOp::Add);
    let op = Op::RotaryEmbedding(options, RotaryTables::TellingSize);
    Ok(vec![node.add(op, &[src, cosines, sines, positions])])
}

/// The outputs are the normalised sum, two statistics that only training uses, and the sum.
fn skip_norm(node: &mut Node<'_, '_>, options: LayerNormOptions) -> Translation {
    if node.outputs.iter().skip(1).take(2).any(|name| !name.is_empty()) {
        return Err(Error::unsupported("with statistics"));
    }
    let options = options.epsilon(node.float("epsilon", 1e-12)?);
    let [src, skip, scale] = node.required_inputs()?;
    let [shift, bias] = match node.leading_inputs() {
        [_, _, _, bias, _] if !options.centered => [None, bias],
        [_, _, _, shift, bias] => [shift, bias],
    };
    // The sum of floats of 16 bits is normalised before it is rounded.
    let terms = [Some(src), bias, Some(skip)].map(|it| Some(node.add(Op::Widen, &[it?])));
    let terms = terms.into_iter().flatten();
    let sum = terms.reduce(|a, b| node.graph.binary(a, b, BinaryOp::Add)).expect("there are two");
    let inputs = Inputs::from_iter([Some(sum), Some(scale), shift]);
    let result = add_node(node.graph, Op::LayerNorm(options), inputs, 1)[0];
    let [result, sum] = [result, sum].map(|it| node.add(Op::CastLike, &[it, src]));
    Ok(vec![result, sum, sum, sum])
}

/// An embedding whose table stays in 4 or 8 bits.
fn gather_blocks(node: &mut Node<'_, '_>) -> Translation {
    let (bits, block_size) = (node.size("bits", Some(4))?, node.size("block_size", Some(128))?);
    ensure!(block_size > 0, "block_size cannot be 0");
    let axes = [node.int("gather_axis", 0)?, node.int("quantize_axis", 1)?];
    let [codes, indices, scales] = node.required_inputs()?;
    let rank = node.constant(scales).map_or(2, |scales| scales.view().info().rank()) as isize;
    if !matches!(bits, 4 | 8) || rank < 2 || axes.map(|it| it.rem_euclid(rank)) != [0, rank - 1] {
        return Err(Error::unsupported("other than of rows of 4 or 8 bits"));
    }
    let zero_points = node.optional_input(SRC.nth(3));
    let mut rows = |table| node.add(Op::Gather(Indexing::Slices { axis: 0 }), &[table, indices]);
    let inputs =
        Inputs::of([rows(codes), rows(scales)]).with(quantize::ZERO_POINTS, zero_points.map(rows));
    Ok(add_node(
        node.graph,
        Op::Quantized(QuantizedOp::DequantizeBlocks { bits, block_size }),
        inputs,
        1,
    ))
}
