//! The low-latency scheduler: the caller works too, and workers spin briefly before they sleep.

mod job_slot;
mod sync;

use std::fmt;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use acl_core::{Error, ErrorKind, Result, ensure};

use self::job_slot::JobSlot;
use super::fork::PerProcess;
use super::{MAX_THREADS, Scheduler};

/// A pool of `threads - 1` workers beside the caller. When idle, it uses no CPU.
///
/// It serves one job at a time. A caller that finds it busy, or calls from inside a job, does
/// its own work alone rather than wait. In a forked child, the first job starts new workers.
pub struct ThreadPool {
    crew: PerProcess<Crew>,
    threads: AtomicUsize,
    on_start: StartHandler,
}

type StartHandler = Arc<dyn Fn(usize) + Send + Sync>;

/// The workers of one process.
#[derive(Default)]
struct Crew {
    slot: Arc<JobSlot>,
    workers: Mutex<Vec<Worker>>,
    is_started: AtomicBool,
}

struct Worker {
    handle: JoinHandle<()>,
    retired: Arc<AtomicBool>,
}

impl ThreadPool {
    /// Starts the workers. None is pinned to a core.
    pub fn new(threads: usize) -> Result<Self> {
        Self::with_start_handler(threads, |_| {})
    }

    /// Calls `on_start` on each new worker with its index, from 1: the place to pin it to a core
    /// or to set its priority.
    pub fn with_start_handler(
        threads: usize,
        on_start: impl Fn(usize) + Send + Sync + 'static,
    ) -> Result<Self> {
        let pool = Self {
            crew: PerProcess::default(),
            threads: AtomicUsize::new(1),
            on_start: Arc::new(on_start),
        };
        pool.set_threads(threads)?;
        Ok(pool)
    }

    /// Gives the crew as many workers as `threads` says once no other thread can change that.
    fn staff(&self, threads: impl FnOnce() -> usize) -> Result<()> {
        let crew = self.crew.get();
        let mut workers = crew.workers.lock().unwrap_or_else(PoisonError::into_inner);
        let threads = threads();
        crew.is_started.store(true, Relaxed);
        while workers.len() + 1 < threads {
            let worker = crew.spawn(workers.len() + 1, &self.on_start)?;
            workers.push(worker);
        }
        // Surplus workers are not joined, because the caller may be one of them.
        crew.retire(&workers.split_off(threads - 1));
        self.threads.store(threads, Relaxed);
        Ok(())
    }
}

impl Crew {
    fn spawn(&self, index: usize, on_start: &StartHandler) -> Result<Worker> {
        let retired = Arc::new(AtomicBool::new(false));
        let (slot, on_start, stop) = (self.slot.clone(), on_start.clone(), retired.clone());
        let handle = thread::Builder::new().name(format!("acl-{index}")).spawn(move || {
            on_start(index);
            slot.serve(index, &stop);
        });
        let refused = |cause| {
            Error::new(
                ErrorKind::System,
                format_args!("Thread Pool: cannot start a thread: {cause}"),
            )
        };
        Ok(Worker { handle: handle.map_err(refused)?, retired })
    }

    fn retire(&self, workers: &[Worker]) {
        workers.iter().for_each(|worker| worker.retired.store(true, Relaxed));
        self.slot.wake_all();
    }
}

impl Scheduler for ThreadPool {
    fn name(&self) -> &str {
        "Thread Pool"
    }

    fn threads(&self) -> usize {
        self.threads.load(Relaxed)
    }

    fn set_threads(&self, threads: usize) -> Result<()> {
        ensure!(
            (1..=MAX_THREADS).contains(&threads),
            "Thread Pool: the number of threads must be 1 to {MAX_THREADS}, not {threads}"
        );
        self.staff(|| threads)
    }

    fn broadcast(&self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
        let crew = self.crew.get();
        if !crew.is_started.load(Relaxed) {
            // The caller does the work of any that cannot be started.
            let _ = self.staff(|| self.threads());
        }
        if threads > 0 {
            crew.slot.run(threads, job);
        }
    }
}

impl Drop for Crew {
    fn drop(&mut self) {
        let workers =
            std::mem::take(self.workers.get_mut().unwrap_or_else(PoisonError::into_inner));
        self.retire(&workers);
        for worker in workers {
            // Only a start handler can have panicked, and that was reported when it did.
            let _ = worker.handle.join();
        }
    }
}

impl fmt::Debug for ThreadPool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ThreadPool").field("threads", &self.threads()).finish_non_exhaustive()
    }
}
