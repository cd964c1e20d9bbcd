//! What the library does for every scheduler: deal the parts, and bring failures back.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};

use acl_core::internal::{Dealer, Slots, Split};
use acl_core::{Result, ensure};

use super::Scheduler;

/// Calls `body(part, thread, scratch)` once for each part, from at most one thread for each slot.
///
/// After an error or a panic, other parts may still run. The first one reaches the caller.
#[allow(clippy::type_complexity, reason = "a generic body would be compiled in at every call")]
pub(crate) fn dispatch<C: Scheduler + ?Sized, S: Split, T: Send>(
    scheduler: &C,
    slots: Slots<'_, T>,
    split: S,
    body: &(dyn Fn(S::Part, usize, &mut [T]) -> Result<()> + Sync),
) -> Result<()> {
    let threads = slots.count().min(split.parts());
    ensure!(slots.count() > 0, "the workspace is too small");
    let dealer = Dealer::new(split, threads);
    let work = |thread| {
        let Some(scratch) = slots.claim(thread) else { return Ok(()) };
        for part in dealer.deal(thread) {
            body(part, thread, scratch)?;
            if threads > 1 {
                scheduler.part_done();
            }
        }
        Ok(())
    };
    match threads {
        0 => Ok(()),
        1 => work(0),
        _ => run_everywhere(scheduler, threads, &work),
    }
}

fn run_everywhere<C: Scheduler + ?Sized>(
    scheduler: &C,
    threads: usize,
    work: &(dyn Fn(usize) -> Result<()> + Sync),
) -> Result<()> {
    let failure = Mutex::new(None);
    let job = |thread| {
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| work(thread)));
        if !matches!(outcome, Ok(Ok(()))) {
            failure.lock().unwrap_or_else(PoisonError::into_inner).get_or_insert(outcome);
        }
    };
    scheduler.broadcast(threads, &job);
    // Whoever claimed a slot left no part behind. If nobody did, slot zero is still free.
    job(0);
    match failure.into_inner().unwrap_or_else(PoisonError::into_inner) {
        None => Ok(()),
        Some(Ok(result)) => result,
        Some(Err(payload)) => panic::resume_unwind(payload),
    }
}
