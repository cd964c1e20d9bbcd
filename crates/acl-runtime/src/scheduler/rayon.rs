//! The scheduler on an application's rayon pool.

use std::sync::Arc;

use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

use super::{Scheduler, fork};

/// Shares a rayon pool with the rest of the application.
///
/// A job costs microseconds more than on a [`ThreadPool`](super::ThreadPool), and least when the
/// caller is already inside the pool. In a forked child, where the pool has no threads, the caller
/// works alone.
#[derive(Clone, Debug)]
pub struct Rayon {
    pool: Option<Arc<rayon::ThreadPool>>,
    generation: usize,
}

impl Default for Rayon {
    fn default() -> Self {
        Self::new()
    }
}

impl Rayon {
    /// Uses the pool that the caller runs in, or else rayon's global one.
    pub fn new() -> Self {
        Self { pool: None, generation: fork::generation() }
    }

    /// Uses `pool`.
    pub fn with_pool(pool: Arc<rayon::ThreadPool>) -> Self {
        Self { pool: Some(pool), ..Self::new() }
    }
}

impl Scheduler for Rayon {
    fn name(&self) -> &str {
        "Rayon"
    }

    fn threads(&self) -> usize {
        self.pool
            .as_ref()
            .map_or_else(rayon::current_num_threads, |pool| pool.current_num_threads())
    }

    fn broadcast(&self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
        let run = || (0..threads).into_par_iter().with_max_len(1).for_each(job);
        match &self.pool {
            _ if self.generation != fork::generation() => (0..threads).for_each(job),
            Some(pool) => pool.install(run),
            None => run(),
        }
    }
}
