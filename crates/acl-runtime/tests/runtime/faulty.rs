//! Custom schedulers that break their contract, and a list of schedulers of every kind.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use acl_runtime::scheduler::{Rayon, Scheduler, SingleThread, ThreadPool};

/// Calls the job with these indices, whatever it is asked for.
struct Scripted(&'static [usize]);

impl Scheduler for Scripted {
    fn threads(&self) -> usize {
        4
    }

    fn broadcast(&self, _: usize, job: &(dyn Fn(usize) + Sync)) {
        std::thread::scope(|scope| {
            for &index in self.0 {
                scope.spawn(move || job(index));
            }
        });
    }
}

/// Gives another number of threads each time it is asked, as a pool might that is being resized.
/// It makes its calls itself, last first.
#[derive(Default)]
pub struct Fickle(AtomicUsize);

impl Fickle {
    pub const NAME: &str = "Fickle";
}

impl Scheduler for Fickle {
    fn name(&self) -> &str {
        Self::NAME
    }

    fn threads(&self) -> usize {
        [1, 8, 0, 2, 5, 3, 4][self.0.fetch_add(1, Ordering::Relaxed) % 7]
    }

    fn broadcast(&self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
        (0..threads).rev().for_each(job);
    }
}

/// Ours, with fewer threads than cores and more, and then custom ones that drop or repeat calls.
pub fn schedulers() -> Vec<Arc<dyn Scheduler>> {
    let rayon_pool = Arc::new(rayon::ThreadPoolBuilder::new().num_threads(3).build().unwrap());
    vec![
        Arc::new(SingleThread),
        Arc::new(ThreadPool::new(3).unwrap()),
        Arc::new(ThreadPool::new(16).unwrap()),
        Arc::new(Rayon::new()),
        Arc::new(Rayon::with_pool(rayon_pool)),
        Arc::new(Scripted(&[0, 1, 2, 3])),
        Arc::new(Scripted(&[])),
        Arc::new(Scripted(&[2, 2, 2, 99])),
        Arc::new(Scripted(&[0, 3, 0, 3])),
        Arc::new(Fickle::default()),
    ]
}
