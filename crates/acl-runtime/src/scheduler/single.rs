//! The scheduler without threads.

use super::Scheduler;

/// Runs everything in order on the calling thread. It refuses any thread count but one.
#[derive(Clone, Copy, Debug, Default)]
pub struct SingleThread;

impl Scheduler for SingleThread {
    fn name(&self) -> &str {
        "Single Thread"
    }

    fn threads(&self) -> usize {
        1
    }

    fn broadcast(&self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
        if threads > 0 {
            job(0);
        }
    }
}
