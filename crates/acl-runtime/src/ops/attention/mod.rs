//! Attention and its positional embedding.

pub(crate) mod cache_update;
mod carry;
pub(crate) mod formula;
mod head;
mod heads;
mod one_query;
mod online_softmax;
mod operator;
mod options;
mod rotary;
pub(crate) mod scaled_dot_product;
mod scores;
pub(crate) mod sizes;

pub use operator::Attention;
pub use options::{AttentionOptions, KvCache, ScoreStage};
pub use rotary::{RotaryEmbedding, RotaryEmbeddingOptions};
