//! The scheduler on an application's rayon pool.

use std::sync::Arc;

use rayon::iter::{IndexedParallelIterator, IntoParallelIterator, ParallelIterator};

use super::Scheduler;

/// Shares a rayon pool with the rest of the application.
///
/// A job costs microseconds more than on a [`ThreadPool`](super::ThreadPool), and least when the
/// caller is already inside the pool.
#[derive(Clone, Debug, Default)]
pub struct Rayon(Option<Arc<rayon::ThreadPool>>);

impl Rayon {
    /// Uses the pool that the caller runs in, or else rayon's global one.
    pub fn new() -> Self {
        Self(None)
    }

    /// Uses `pool`.
    pub fn with_pool(pool: Arc<rayon::ThreadPool>) -> Self {
        Self(Some(pool))
    }
}

impl Scheduler for Rayon {
    fn name(&self) -> &str {
        "Rayon"
    }

    fn threads(&self) -> usize {
        self.0.as_ref().map_or_else(rayon::current_num_threads, |pool| pool.current_num_threads())
    }

    fn broadcast(&self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
        let run = || (0..threads).into_par_iter().with_max_len(1).for_each(job);
        match &self.0 {
            Some(pool) => pool.install(run),
            None => run(),
        }
    }
}
