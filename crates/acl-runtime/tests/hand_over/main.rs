//! The thread pool's hand-over, compiled from its own source and checked by loom.
//!
//! Loom tries every interleaving with up to a few preemptions, and the stale values that the
//! orderings allow. It fails on a deadlock, which is what a lost wake-up comes to, and on a race.
#![allow(unsafe_code)]

#[path = "../../src/scheduler/pool/job_slot.rs"]
mod job_slot;
mod sync;

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use loom::cell::Cell;
use loom::thread;

use self::job_slot::JobSlot;
use self::sync::{AtomicBool, Condvar, Mutex};

/// Runs `caller` beside `workers` that serve the job slot, and then retires them as a pool does.
/// `LOOM_MAX_PREEMPTIONS` replaces the bound, which is chosen to take seconds.
fn model(workers: usize, preemptions: usize, caller: fn(&Arc<JobSlot>)) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.check(move || {
        let (slot, retired) = (Arc::new(JobSlot::default()), Arc::new(AtomicBool::new(false)));
        let start = |index| {
            let (slot, retired) = (slot.clone(), retired.clone());
            thread::spawn(move || slot.serve(index, &retired))
        };
        let workers: Vec<_> = (1..=workers).map(start).collect();
        caller(&slot);
        retired.store(true, Relaxed);
        slot.wake_all();
        workers.into_iter().for_each(|worker| worker.join().unwrap());
    });
}

/// The calls of a job with each index, in plain memory as a kernel's output is. An access that
/// the hand-over does not order is a race.
struct Calls([Cell<usize>; 3]);

// SAFETY: loom runs one thread at a time, and reports what would be a race.
unsafe impl Sync for Calls {}

impl Calls {
    fn count(&self, index: usize) {
        self.0[index].set(self.0[index].get() + 1);
    }
}

/// Runs a job that does `work`, and checks who called it. Returns whether it panicked.
fn run_job(slot: &JobSlot, threads: usize, work: impl Fn(usize) + Sync) -> bool {
    let calls = Calls([0; 3].map(Cell::new));
    let body = |index| {
        calls.count(index);
        work(index);
    };
    let outcome = catch_unwind(AssertUnwindSafe(|| slot.run(threads, &body)));
    let counts = calls.0.each_ref().map(|count| count.replace(0));
    assert!(counts[0] == 1 && (1..3).all(|index| counts[index] <= usize::from(index < threads)));
    outcome
        .is_err_and(|payload| if payload.is::<Planted>() { true } else { resume_unwind(payload) })
}

struct Planted;

#[test]
fn a_late_worker_joins_each_job_at_most_once_and_leaves_before_its_caller() {
    model(1, 4, |slot| {
        assert!(!run_job(slot, 2, |_| {}));
        assert!(!run_job(slot, 2, |_| {}));
    });
}

#[test]
fn a_sleeping_worker_is_woken_for_every_job() {
    model(1, 4, |slot| {
        for _ in 0..2 {
            let (has_arrived, arrival) = (Mutex::new(false), Condvar::new());
            let meet = |index| {
                let mut has_arrived = has_arrived.lock().unwrap();
                *has_arrived |= index > 0;
                arrival.notify_all();
                while !*has_arrived {
                    has_arrived = arrival.wait(has_arrived).unwrap();
                }
            };
            assert!(!run_job(slot, 2, meet));
        }
    });
}

#[test]
fn the_caller_waits_for_every_worker_and_surplus_ones_do_nothing() {
    model(2, 2, |slot| assert!(!run_job(slot, 3, |_| {})));
    model(2, 2, |slot| assert!(!run_job(slot, 2, |_| {})));
}

#[test]
fn two_callers_never_see_each_others_job() {
    model(1, 2, |slot| {
        let shared = slot.clone();
        let other = thread::spawn(move || run_job(&shared, 2, |_| {}));
        assert!(!run_job(slot, 2, |_| {}));
        assert!(!other.join().unwrap());
    });
}

#[test]
fn a_job_may_run_a_job() {
    model(1, 4, |slot| assert!(!run_job(slot, 2, |_| assert!(!run_job(slot, 2, |_| {})))));
}

#[test]
fn a_panic_reaches_the_caller_after_the_workers_have_left() {
    model(1, 3, |slot| {
        assert!(run_job(slot, 2, |_| resume_unwind(Box::new(Planted))));
        assert!(!run_job(slot, 2, |_| {}));
    });
}
