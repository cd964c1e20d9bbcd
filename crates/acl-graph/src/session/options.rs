//! The choices that a user makes when starting a session.

use std::collections::HashMap;

/// What a [`Session`](super::Session) keeps from one run for the next. The default is no state.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct SessionOptions {
    pub(super) kv_cache: bool,
    pub(super) states: Vec<[String; 2]>,
    pub(super) dims: HashMap<String, usize>,
}

impl SessionOptions {
    /// Whether to keep a decoder's keys and values. Each input such as `past_key_values.0.key` is
    /// then a [state](Self::state), with the output that is named like it (`present.0.key`) or that
    /// a cache operator makes of it.
    pub fn kv_cache(self, kv_cache: bool) -> Self {
        Self { kv_cache, ..self }
    }

    /// Makes `input` in each run what `output` was in the last. Neither passes through the caller.
    /// It starts as zeros, of which there are none along the axis that the model appends to.
    pub fn state(mut self, input: impl Into<String>, output: impl Into<String>) -> Self {
        self.states.push([input.into(), output.into()]);
        self
    }

    /// The size of a symbolic dimension that states start with, such as the length of a static
    /// cache. Without one, it is what the first run's inputs give that name, or else zero.
    pub fn dim(mut self, name: impl Into<String>, size: usize) -> Self {
        self.dims.insert(name.into(), size);
        self
    }
}
