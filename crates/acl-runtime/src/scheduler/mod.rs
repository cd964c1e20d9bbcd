//! Schedulers: where the threads come from.
//!
//! | Scheduler | For |
//! |---|---|
//! | [`SingleThread`] | the calling thread only |
//! | [`ThreadPool`] | the lowest latency; the default |
//! | [`Rayon`] | sharing the application's own pool |
//! | your own [`Scheduler`] | anything else |
//!
//! A scheduler supplies threads and nothing more. The library splits the work and hands out each
//! part exactly once, so results are the same on all of them, faulty ones included.

mod dispatch;
pub(crate) mod fork;
mod kernel;
mod pool;
mod rayon;
mod single;

use std::fmt;
use std::sync::Arc;

use acl_core::internal::Slots;
use acl_core::{Result, ensure};

pub(crate) use self::dispatch::dispatch;
use self::fork::ForkSafeMutex;
pub use self::kernel::{Hints, Kernel, SchedulerExt, ThreadInfo, Workload};
pub use self::pool::ThreadPool;
pub use self::rayon::Rayon;
pub use self::single::SingleThread;
use crate::Context;

/// The most threads that one job uses.
pub const MAX_THREADS: usize = Slots::<u8>::MAX;

/// A source of threads.
///
/// ```
/// use acl_runtime::scheduler::Scheduler;
///
/// struct Scoped(usize);
///
/// impl Scheduler for Scoped {
///     fn threads(&self) -> usize {
///         self.0
///     }
///
///     fn broadcast(&self, threads: usize, job: &(dyn Fn(usize) + Sync)) {
///         std::thread::scope(|scope| {
///             for index in 0..threads {
///                 scope.spawn(move || job(index));
///             }
///         });
///     }
/// }
///
/// assert_eq!(Scoped(4).name(), "Custom");
/// ```
pub trait Scheduler: Send + Sync {
    /// A name to print.
    fn name(&self) -> &str {
        "Custom"
    }

    /// How many threads can work on one job, the caller included.
    fn threads(&self) -> usize;

    /// Changes the number of threads. Unless overridden, it refuses any but the present one.
    fn set_threads(&self, threads: usize) -> Result<()> {
        let (name, fixed) = (self.name(), self.threads());
        let is_same = threads == fixed;
        ensure!(is_same, "{name}: the number of threads is {fixed}, and cannot be {threads}");
        Ok(())
    }

    /// Calls `job` from up to `threads` threads, each with its own index below `threads`, and
    /// returns when those calls have.
    ///
    /// Any one call does all the work that the others leave, so a busy scheduler may make fewer.
    /// The library's jobs do not panic.
    fn broadcast(&self, threads: usize, job: &(dyn Fn(usize) + Sync));

    /// Is told of each part that a broadcast job finishes, so that it can time them.
    #[doc(hidden)]
    fn part_done(&self) {}
}

impl fmt::Display for dyn Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for dyn Scheduler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({} threads)", self.name(), self.threads())
    }
}

static DEFAULT: ForkSafeMutex<Option<Arc<dyn Scheduler>>> = ForkSafeMutex::new(None);

/// The process-wide scheduler. Until it is replaced, it is a [`ThreadPool`] of
/// [`available_threads`], started at first use, or [`SingleThread`] if no thread can be started.
pub fn default() -> Arc<dyn Scheduler> {
    Arc::clone(DEFAULT.lock().get_or_insert_with(|| match ThreadPool::new(available_threads()) {
        Ok(pool) => Arc::new(pool),
        Err(_) => Arc::new(SingleThread),
    }))
}

/// Replaces the process-wide scheduler. Contexts that exist keep the one they have.
pub fn set_default(scheduler: Arc<dyn Scheduler>) {
    // Dropping a pool joins its threads, which should not happen under the lock.
    let old = DEFAULT.lock().replace(scheduler);
    drop(old);
}

/// The scheduler of `context`, or without one the process-wide [`default`].
pub fn for_context(context: Option<&Context>) -> Arc<dyn Scheduler> {
    context.map_or_else(default, |context| Arc::clone(context.scheduler()))
}

/// The threads that this process may run at once, given its affinity and container quota.
pub fn available_threads() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS)
}

/// The stages in which Arm Compute Library reduces `length` elements along an axis, for code
/// that sizes its buffers by that count. acl's own reductions need no such buffers.
///
/// ```
/// use acl_runtime::scheduler::reduction_stages;
///
/// assert_eq!(reduction_stages(1_000_000, false), 1);
/// assert_eq!(reduction_stages(16_256, true), 2);
/// assert_eq!(reduction_stages(16_257, true), 3);
/// ```
pub const fn reduction_stages(length: usize, innermost_axis: bool) -> usize {
    if innermost_axis { length.div_ceil(128) / 128 + 2 } else { 1 }
}
