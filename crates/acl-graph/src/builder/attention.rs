//! Attention, and the rotation of its queries and keys.

use acl_core::Error;
use acl_runtime::internal::CacheUpdateMode;
use acl_runtime::ops::{AttentionOptions, KvCache, RotaryEmbeddingOptions};

use super::graph::{Graph, Value, add_node};
use crate::ir::ports::attention::{LENGTHS, MASK, PAST_KEY, PAST_VALUE};
use crate::ir::{Inputs, Op, RotaryTables};

/// What [`Graph::attention_with`] reads.
#[derive(Clone, Debug)]
#[must_use]
pub struct AttentionInputs(Inputs<Value>);

impl AttentionInputs {
    /// The queries, keys and values, as `[batch, heads, length, size]` unless the options say that
    /// heads are packed.
    pub fn new(q: Value, k: Value, v: Value) -> Self {
        Self(Inputs::of([q, k, v]))
    }

    /// Floats to add to the scores, or `Bool` that is true for the keys that are seen.
    pub fn mask(self, mask: impl Into<Option<Value>>) -> Self {
        Self(self.0.with(MASK, mask))
    }

    /// The earlier keys and values, for [`KvCache::Extend`].
    pub fn past(self, keys: Value, values: Value) -> Self {
        Self(self.0.with(PAST_KEY, keys).with(PAST_VALUE, values))
    }

    /// How many positions of the keys and values are filled, for [`KvCache::Lengths`].
    pub fn lengths(self, lengths: Value) -> Self {
        Self(self.0.with(LENGTHS, lengths))
    }
}

/// What [`Graph::attention_with`] gives.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct AttentionOutputs {
    /// The weighted sums of the values.
    pub result: Value,
    /// All keys and all values so far, with [`KvCache::Start`] or [`KvCache::Extend`].
    pub present: Option<[Value; 2]>,
    /// The scores, if the options ask for them.
    pub scores: Option<Value>,
}

/// Attention.
impl Graph {
    /// See [`Attention`](acl_runtime::ops::Attention). For a cache or the scores, use
    /// [`attention_with`](Self::attention_with).
    ///
    /// ```
    /// use acl_graph::ops::AttentionOptions;
    /// use acl_graph::{Context, DataType, Graph, Tensor, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::F32, [1, 1, 2, 1]);
    /// let zeros = graph.constant(Tensor::from_slice(&[0.0f32; 2], [1, 1, 2, 1])?);
    /// // All scores are equal, so each position takes the mean of those up to its own.
    /// let causal = AttentionOptions::default().causal(true);
    /// let means = graph.attention(zeros, zeros, x, None, &causal);
    /// graph.output("means", means);
    ///
    /// let x = TensorView::new(&[2.0f32, 4.0], [1, 1, 2, 1])?;
    /// let outputs = graph.compile(&Context::default())?.run(&[("x", x)])?;
    /// assert_eq!(outputs[0].as_slice::<f32>()?, [2.0, 3.0]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn attention(
        &mut self,
        q: Value,
        k: Value,
        v: Value,
        mask: Option<Value>,
        options: &AttentionOptions,
    ) -> Value {
        self.attention_with(AttentionInputs::new(q, k, v).mask(mask), options).result
    }

    /// Attention with all its inputs and outputs. The inputs must be those of the options' cache.
    ///
    /// ```
    /// use acl_graph::ops::{AttentionOptions, KvCache};
    /// use acl_graph::{AttentionInputs, Context, DataType, Graph, Tensor, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::F32, [1, 1, 1, 1]);
    /// let zero = graph.constant(Tensor::from_slice(&[0.0f32], [1, 1, 1, 1])?);
    /// let past_values = graph.constant(Tensor::from_slice(&[2.0f32], [1, 1, 1, 1])?);
    /// let inputs = AttentionInputs::new(zero, zero, x).past(zero, past_values);
    /// let options = AttentionOptions::default().cache(KvCache::Extend);
    /// let step = graph.attention_with(inputs, &options);
    /// let [_keys, values] = step.present.unwrap();
    /// graph.output("mean", step.result);
    /// graph.output("values", values);
    ///
    /// let x = TensorView::new(&[4.0f32], [1, 1, 1, 1])?;
    /// let outputs = graph.compile(&Context::default())?.run(&[("x", x)])?;
    /// assert_eq!(outputs[0].as_slice::<f32>()?, [3.0]);
    /// assert_eq!(outputs[1].as_slice::<f32>()?, [2.0, 4.0]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn attention_with(
        &mut self,
        inputs: AttentionInputs,
        options: &AttentionOptions,
    ) -> AttentionOutputs {
        let (AttentionInputs(inputs), cache) = (inputs, options.cache);
        let needs = [
            (KvCache::Extend, PAST_KEY, "past keys and values"),
            (KvCache::Lengths, LENGTHS, "lengths"),
        ];
        for (owner, port, what) in needs {
            match (cache == owner, inputs.has(port)) {
                (true, false) => {
                    self.refuse(Error::invalid(format_args!("KvCache::{owner:?} needs {what}")))
                }
                (false, true) => {
                    self.refuse(Error::invalid(format_args!("{what} need KvCache::{owner:?}")))
                }
                _ => {}
            }
        }
        let has_present = matches!(cache, KvCache::Start | KvCache::Extend);
        let count = 1 + 2 * usize::from(has_present) + usize::from(options.scores.is_some());
        let outputs = add_node(self, Op::Attention(*options), inputs, count);
        AttentionOutputs {
            result: outputs[0],
            present: has_present.then(|| [outputs[1], outputs[2]]),
            scores: options.scores.map(|_| outputs[count - 1]),
        }
    }

    /// See [`RotaryEmbedding`](acl_runtime::ops::RotaryEmbedding). With `positions`, the cosines
    /// and sines are tables that those index.
    pub fn rotary_embedding(
        &mut self,
        src: Value,
        cosines: Value,
        sines: Value,
        positions: Option<Value>,
        options: &RotaryEmbeddingOptions,
    ) -> Value {
        self.add(
            Op::RotaryEmbedding(*options, RotaryTables::OfPairs),
            [src, cosines, sines].into_iter().chain(positions),
        )
    }

    /// A static `cache` with `update` written along `axis`, from each sequence's own start on. The
    /// first axis is the batch, and `starts` is `i64` of `[batch]`. A
    /// [session's state](crate::SessionOptions::state) is written in place.
    pub fn scatter_cache(
        &mut self,
        cache: Value,
        update: Value,
        starts: Value,
        axis: isize,
    ) -> Value {
        self.add(Op::CacheUpdate { axis, mode: CacheUpdateMode::Linear }, [cache, update, starts])
    }
}
