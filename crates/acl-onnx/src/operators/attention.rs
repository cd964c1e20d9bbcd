//! Attention, its static caches, and rotary embeddings.

use acl_core::{Error, Result, bail};
use acl_graph::internal::ports::attention::{LENGTHS, PAST_KEY, PAST_VALUE};
use acl_graph::internal::ports::cache_update;
use acl_graph::internal::{CacheUpdateMode, Op, RotaryTables, add_node};
use acl_graph::ops::{AttentionOptions, KvCache, RotaryEmbeddingOptions, ScoreStage};

use super::table::{Table, direct, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[
    expanded("Attention", attention),
    direct("RotaryEmbedding", |node| {
        Ok(Op::RotaryEmbedding(rotation(node)?, RotaryTables::OfPairs))
    }),
    direct("TensorScatter", tensor_scatter),
];

pub(super) fn rotation(node: &mut Node<'_, '_>) -> Result<RotaryEmbeddingOptions> {
    Ok(RotaryEmbeddingOptions::default()
        .interleaved(node.flag("interleaved", false)?)
        .rotated(positive(node, "rotary_embedding_dim")?)
        .packed_heads(positive(node, "num_heads")?))
}

/// A count for which zero means that it is not given.
pub(super) fn positive(node: &mut Node<'_, '_>, name: &str) -> Result<Option<usize>> {
    Ok(Some(node.size(name, Some(0))?).filter(|&count| count > 0))
}

fn tensor_scatter(node: &mut Node<'_, '_>) -> Result<Op> {
    let modes = [("linear", CacheUpdateMode::Linear), ("circular", CacheUpdateMode::Circular)];
    let (axis, mode) = (node.int("axis", -2)?, node.choice("mode", &modes)?);
    node.inputs = node.inputs.before(cache_update::LENGTH);
    if !node.inputs.has(cache_update::STARTS) {
        let batch = node.size_along(node.input(cache_update::CACHE)?, 0);
        let zero = node.graph.scalar(0i64);
        let starts = node.add(Op::Expand, &[zero, batch]);
        node.inputs.set(cache_update::STARTS, starts);
    }
    Ok(Op::CacheUpdate { axis, mode })
}

fn attention(node: &mut Node<'_, '_>) -> Translation {
    let wanted = |at: usize| node.outputs.get(at).is_some_and(|name| !name.is_empty());
    let (wants_cache, wants_scores) = (wanted(1) || wanted(2), wanted(3));
    let cache = match [PAST_KEY, PAST_VALUE, LENGTHS].map(|port| node.inputs.has(port)) {
        [false, false, false] if wants_cache => KvCache::Start,
        [false, false, false] => KvCache::None,
        [true, true, false] => KvCache::Extend,
        [false, false, true] if !wants_cache => KvCache::Lengths,
        _ => {
            return Err(Error::unsupported(
                "with this mixture of inputs and outputs for its cache",
            ));
        }
    };
    let stage = match node.int("qk_matmul_output_mode", 0)? {
        0 => ScoreStage::Product,
        1 => ScoreStage::Capped,
        2 => ScoreStage::Masked,
        3 => ScoreStage::Probabilities,
        mode => bail!("qk_matmul_output_mode cannot be {mode}"),
    };
    // The softmax is always taken in f32.
    node.ignore::<i64>("softmax_precision")?;
    let options = AttentionOptions::default()
        .scale(node.attribute::<f32>("scale")?)
        .causal(node.flag("is_causal", false)?)
        .left_window(usize::try_from(node.int("left_window_size", -1)?).ok())
        .right_window(usize::try_from(node.int("right_window_size", -1)?).ok())
        .softcap(node.float("softcap", 0.0)?)
        .packed_heads(positive(node, "q_num_heads")?.zip(positive(node, "kv_num_heads")?))
        .cache(cache)
        .scores(wants_scores.then_some(stage));

    let has_cache = matches!(cache, KvCache::Start | KvCache::Extend);
    let count = 1 + 2 * usize::from(has_cache) + usize::from(wants_scores);
    let mut outputs = add_node(node.graph, Op::Attention(options), node.inputs.clone(), count);
    if !has_cache {
        // Fillers for the two outputs that have no name.
        outputs.splice(1..1, [outputs[0]; 2]);
    }
    Ok(outputs)
}
