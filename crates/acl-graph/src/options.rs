//! The choices that a user makes when compiling.

use std::collections::HashMap;

/// How a [`Graph`](crate::Graph) is compiled.
#[derive(Clone, Debug)]
#[must_use]
pub struct CompileOptions {
    pub(crate) optimize: bool,
    pub(crate) dims: HashMap<String, usize>,
    pub(crate) cached_plans: usize,
    pub(crate) seed: Option<u64>,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self { optimize: true, dims: HashMap::new(), cached_plans: 32, seed: None }
    }
}

impl CompileOptions {
    /// Whether to fold constants and fuse nodes, as is the default.
    pub fn optimize(self, optimize: bool) -> Self {
        Self { optimize, ..self }
    }

    /// The size that a symbolic dimension is expected to have. Operators choose their methods by
    /// it, and runs may still have any other. One named like `a + b` follows from `a` and `b`.
    pub fn dim(mut self, name: impl Into<String>, size: usize) -> Self {
        self.dims.insert(name.into(), size);
        self
    }

    /// How many plans are kept, for shapes that need other steps or operators. The default is 32.
    pub fn cached_plans(self, cached_plans: usize) -> Self {
        Self { cached_plans, ..self }
    }

    /// The seed of the [random nodes](crate::Graph::random) that have none of their own. Each run
    /// still draws new numbers, but models that are compiled alike draw the same, run for run.
    pub fn seed(self, seed: impl Into<Option<u64>>) -> Self {
        Self { seed: seed.into(), ..self }
    }
}
