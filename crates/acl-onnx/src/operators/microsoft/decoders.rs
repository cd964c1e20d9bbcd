//! ONNX Runtime's operators for language models, in terms of the nodes that standard files have.

use acl_core::{DataType, Error, Result, ensure};
use acl_graph::internal::ports::{SRC, attention, cache_update};
use acl_graph::internal::{CacheUpdateMode, Inputs, Op, RotaryTables, add_node};
use acl_graph::ops::{
    AttentionOptions, BinaryOp, KvCache, LayerNormOptions, ReduceOp, RotaryEmbeddingOptions,
};

use crate::node::{Node, Translation};
use crate::operators::attention::rotation;
use crate::operators::table::{Table, expanded};

/// Of `[batch, heads, length, size]`.
const HEAD_AXIS: i64 = 1;
pub(super) const LENGTH_AXIS: isize = 2;

pub(super) const OPERATORS: Table = &[
    expanded("GroupQueryAttention", grouped_attention),
    expanded("RotaryEmbedding", rotary_embedding),
    expanded("SkipLayerNormalization", |node| skip_norm(node, LayerNormOptions::new(-1))),
    expanded("SkipSimplifiedLayerNormalization", |node| skip_norm(node, LayerNormOptions::rms(-1))),
];

/// An input that the operator has, but not acl.
pub(super) fn refuse_inputs(node: &Node<'_, '_>, first: usize, names: &[&str]) -> Result<()> {
    match (first..node.inputs.count()).find(|&at| node.inputs.has(SRC.nth(at))) {
        Some(at) => Err(Error::unsupported(format_args!(
            "with {}",
            names.get(at - first).map_or_else(|| format!("input {at}"), ToString::to_string)
        ))),
        None => Ok(()),
    }
}

/// Zero stands for the default.
pub(super) fn scale(node: &mut Node<'_, '_>) -> Result<Option<f32>> {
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

fn rotary_embedding(node: &mut Node<'_, '_>) -> Translation {
    if node.flag("is_packed_batching", false)? || node.float("scale", 1.0)? != 1.0 {
        return Err(Error::unsupported("with packed batches or a scale"));
    }
    let options = rotation(node)?;
    let [src, positions, cosines, sines] = node.required_inputs()?;

    // A single position is that of the first token.
    let (shape, length) = (node.shape_of(positions), node.size_along(src, -2));
    let count = node.total(ReduceOp::Prod, shape);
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
    let has_statistics = node.outputs.iter().skip(1).take(2).any(|name| !name.is_empty());
    if has_statistics && !options.centered {
        return Err(Error::unsupported("with statistics"));
    }
    let options = options.statistics(has_statistics);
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
    let count = if has_statistics { 3 } else { 1 };
    let mut outputs = add_node(node.graph, Op::LayerNorm(options), inputs, count);
    outputs.resize(4, sum);
    for at in [0, 3] {
        outputs[at] = node.add(Op::CastLike, &[outputs[at], src]);
    }
    Ok(outputs)
}
