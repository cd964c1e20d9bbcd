//! Attention and its positional embedding.

mod carry;
pub(crate) mod formula;
mod head;
mod heads;
mod online_softmax;
mod operator;
mod options;
mod rotary;
pub(crate) mod scaled_dot_product;
mod scores;
mod sizes;

pub use operator::Attention;
pub use options::{AttentionOptions, KvCache, ScoreStage};
pub use rotary::{RotaryEmbedding, RotaryEmbeddingOptions};

use acl_core::internal::ensure;
use acl_core::{Result, TensorInfo};

/// The shape `[batch, length, heads, size]` of a `[batch, length, heads * size]` tensor.
fn split_heads(name: &str, info: &TensorInfo, heads: usize) -> Result<[usize; 4]> {
    let shape = info.shape();
    ensure!(
        info.rank() == 3 && heads > 0 && shape[2].is_multiple_of(heads),
        "{name} is {info}, but must be [batch, length, {heads} heads * size]"
    );
    Ok([shape[0], shape[1], heads, shape[2] / heads])
}

/// Between `[batch, length, heads, size]` and `[batch, heads, length, size]`.
const SWAP_HEADS: [usize; 4] = [0, 2, 1, 3];
