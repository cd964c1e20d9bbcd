//! The options of attention.

use crate::operator::prelude::*;

/// How the keys and values of earlier steps are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum KvCache {
    /// They are not.
    #[default]
    None,
    /// Two more outputs are this step's keys and values, as `[batch, heads, length, size]`.
    Start,
    /// Two more inputs are the earlier keys and values in that form, and two more outputs are
    /// those with this step's appended.
    Extend,
    /// `k` and `v` are the caller's whole cache, so nothing is copied. One more input, `i64` of
    /// shape `[batch]`, says how many positions are filled, this step's included.
    Lengths,
}

/// The step after which scores are taken, for inspection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ScoreStage {
    /// The scaled products.
    Product,
    /// After the soft cap.
    Capped,
    /// After the masks.
    Masked,
    /// After the softmax.
    Probabilities,
}

options! {
    /// Options of [`Attention`](super::Attention).
    ///
    /// A query's position is its index plus the number of cached keys before this step.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct AttentionOptions {
        /// The factor on the products. The default is one over the root of the head size.
        pub scale: Option<f32> = None,
        /// Whether a query sees no key after its own position.
        pub causal: bool = false,
        /// The most positions before its own that a query sees.
        pub left_window: Option<usize> = None,
        /// The most positions after its own that a query sees.
        pub right_window: Option<usize> = None,
        /// If it is positive, scores become `softcap * tanh(score / softcap)` before any mask.
        pub softcap: f32 = 0.0,
        /// The heads of `q` and those of `k` and `v`, if these and the result are
        /// `[batch, length, heads * size]`.
        pub packed_heads: Option<(usize, usize)> = None,
        /// Whether a query from which every key is masked gives NaN, as a plain softmax does,
        /// rather than zeros.
        pub blind_queries_give_nan: bool = false,
        /// The cache.
        pub cache: KvCache = KvCache::None,
        /// Adds a last output of `[batch, heads, queries, keys]` with the scores at this stage.
        pub scores: Option<ScoreStage> = None,
    }
}
