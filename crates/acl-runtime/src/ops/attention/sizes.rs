//! The dimensions of attention, and the shapes that follow from them.

use super::options::AttentionOptions;
use crate::operator::prelude::*;

/// A tensor's `[batch, length, heads, size]`. It is `[batch, length, heads * size]` if `heads`
/// counts them, and otherwise `[batch, heads, length, size]`.
pub(super) fn by_token(name: &str, info: &TensorInfo, heads: Option<usize>) -> Result<[usize; 4]> {
    let shape = info.shape();
    let Some(heads) = heads else {
        return validate::rank(name, info, 4).map(|()| SWAP_HEADS.map(|axis| shape[axis]));
    };
    let splits = info.rank() == 3 && heads > 0 && shape[2].is_multiple_of(heads);
    ensure!(splits, "{name} is {info}, but must be [batch, length, {heads} heads * size]");
    Ok([shape[0], shape[1], heads, shape[2] / heads])
}

/// Between `[batch, length, heads, size]` and `[batch, heads, length, size]`.
pub const SWAP_HEADS: [usize; 4] = [0, 2, 1, 3];

/// The dimensions of one run.
#[derive(Clone, Copy)]
pub(super) struct Sizes {
    pub(super) batch: usize,
    pub(super) heads: usize,
    pub(super) kv_heads: usize,
    pub(super) queries: usize,
    /// Those of earlier steps that are inputs of their own.
    pub(super) past: usize,
    /// Those and this step's.
    pub(super) keys: usize,
    pub(super) size: usize,
    pub(super) value_size: usize,
    /// That of `q`, the cache and the outputs.
    pub(super) data_type: DataType,
    /// Whether the keys or the values are widened to `f32`, a block at a time.
    pub(super) widens_cache: bool,
}

impl Sizes {
    pub(super) fn new([q, k, v]: [&TensorInfo; 3], options: &AttentionOptions) -> Result<Self> {
        let dims = |name, info: &TensorInfo, heads: Option<usize>| -> Result<[usize; 4]> {
            validate::data_type(name, info, &FLOATS)?;
            validate::data_type(name, info, &[q.data_type()])?;
            by_token(name, info, heads).map(|dims| SWAP_HEADS.map(|axis| dims[axis]))
        };
        let (q_heads, kv_heads) = options.packed_heads.unzip();
        let [batch, heads, queries, size] = dims("q", q, q_heads)?;
        let (k_dims @ [_, kv_heads, keys, _], v_dims) =
            (dims("k", k, kv_heads)?, dims("v", v, kv_heads)?);
        let suits_q = k_dims == [batch, kv_heads, keys, size];
        ensure!(suits_q, "k is {k}, but must have the batch and head size of q, {q}");
        let suits_k = v_dims[..3] == k_dims[..3];
        ensure!(suits_k, "v is {v}, but must have the batch, heads and length of k, {k}");
        let has_groups = heads.is_multiple_of(kv_heads);
        ensure!(has_groups, "{heads} heads of q cannot share {kv_heads} of k and v");
        let (value_size, data_type) = (v_dims[3], q.data_type());
        let (past, widens_cache) = (0, data_type != DataType::F32);
        Ok(Self {
            batch,
            heads,
            kv_heads,
            queries,
            past,
            keys,
            size,
            value_size,
            data_type,
            widens_cache,
        })
    }

    /// The shapes of a cache of keys and of values.
    pub(super) fn cache(&self, length: usize) -> [[usize; 4]; 2] {
        [self.size, self.value_size].map(|size| [self.batch, self.kv_heads, length, size])
    }

    /// What `mask` is stretched to.
    pub(super) fn mask(&self, mask: &TensorInfo) -> [usize; 4] {
        let width = mask.shape().last().copied().filter(|&width| width != 1);
        let keys = width.map_or(self.keys, |width| width.min(self.keys));
        [self.batch, self.heads, self.queries, keys]
    }

    pub(super) fn result(&self, options: &AttentionOptions) -> Result<TensorInfo> {
        let Self { batch, heads, queries, value_size, data_type, .. } = *self;
        let info = TensorInfo::new([batch, heads, queries, value_size], data_type)?;
        match options.packed_heads {
            Some(_) => TensorInfo::new([batch, queries, heads * value_size], data_type),
            None => Ok(info),
        }
    }

    /// The operations in both products, without those that a `causal` mask hides.
    pub(super) fn flops(&self, causal: bool) -> u64 {
        let Self { batch, heads, queries, keys, size, value_size, .. } = *self;
        let hidden = if causal { queries.min(keys).saturating_sub(1) } else { 0 };
        let factors = [batch, heads, queries, 2 * keys - hidden, size + value_size];
        factors.into_iter().fold(1u64, |product, factor| product.saturating_mul(factor as u64))
    }
}
