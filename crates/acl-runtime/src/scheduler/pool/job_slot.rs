//! The hand-over of a borrowed job from a caller to the workers.
//!
//! The caller opens a job, works on it, closes it, and waits only for workers that got in. One
//! that is slow to wake therefore delays nobody.
#![allow(unsafe_code)]

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};
use std::sync::PoisonError;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use super::sync::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Condvar, Mutex, spin_until};

// The state is one word: the job's number, whether it is open, and the workers inside it.
const INSIDE: u64 = (1 << 20) - 1;
const OPEN: u64 = 1 << 20;
const NEXT_JOB: u64 = 1 << 21;

struct Job<'a> {
    threads: usize,
    body: &'a (dyn Fn(usize) + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

impl Job<'_> {
    fn call(&self, index: usize) {
        if index < self.threads
            && let Err(payload) = panic::catch_unwind(AssertUnwindSafe(|| (self.body)(index)))
        {
            // A second payload is leaked, because dropping it might panic again.
            let mut first = self.panic.lock().unwrap_or_else(PoisonError::into_inner);
            std::mem::forget(first.replace(payload));
        }
    }
}

/// Where a job is posted.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct JobSlot {
    state: AtomicU64,
    /// The caller's `Job`, or null if the job slot is free.
    job: AtomicPtr<()>,
    posted: Signal,
    emptied: Signal,
}

impl JobSlot {
    /// Calls `body` with index zero, and lets workers below `threads` call it with theirs.
    pub(super) fn run(&self, threads: usize, body: &(dyn Fn(usize) + Sync)) {
        let job = Job { threads, body, panic: Mutex::new(None) };
        let (free, posted) = (std::ptr::null_mut(), (&raw const job).cast_mut().cast());
        if threads == 1 || self.job.compare_exchange(free, posted, Acquire, Relaxed).is_err() {
            return body(0);
        }
        self.state.fetch_add(NEXT_JOB | OPEN, SeqCst);
        self.posted.notify();
        job.call(0);
        self.state.fetch_and(!OPEN, SeqCst);
        self.emptied.wait_until(|| self.state.load(SeqCst) & INSIDE == 0);
        self.job.store(free, Release);
        if let Some(payload) = job.panic.into_inner().unwrap_or_else(PoisonError::into_inner) {
            panic::resume_unwind(payload);
        }
    }

    /// The life of worker `index`: joins each open job once, until it is retired.
    pub(super) fn serve(&self, index: usize, retired: &AtomicBool) {
        let mut served = 0;
        loop {
            self.posted.wait_until(|| {
                let state = self.state.load(SeqCst);
                (state & OPEN != 0 && state / NEXT_JOB != served) || retired.load(Relaxed)
            });
            if retired.load(Relaxed) {
                return;
            }
            let state = self.state.fetch_add(1, SeqCst);
            served = state / NEXT_JOB;
            if state & OPEN != 0 {
                // SAFETY: the job was posted before it was opened, and its caller cannot leave
                // `run`, even by a panic, while this worker is counted as inside.
                unsafe { &*self.job.load(Relaxed).cast::<Job<'_>>() }.call(index);
            }
            if self.state.fetch_sub(1, SeqCst) & (OPEN | INSIDE) == 1 {
                self.emptied.notify();
            }
        }
    }

    /// Makes sleeping workers look at their `retired` flags.
    pub(super) fn wake_all(&self) {
        self.posted.wake();
    }
}

/// Waiting that spins at first, and costs the notifier nothing while nobody sleeps.
#[derive(Default)]
struct Signal {
    sleepers: AtomicUsize,
    lock: Mutex<()>,
    condvar: Condvar,
}

impl Signal {
    /// `ready` must read with `SeqCst` what the notifier wrote with `SeqCst`. Then either it
    /// sees the change, or the notifier sees the sleeper.
    fn wait_until(&self, ready: impl Fn() -> bool) {
        if spin_until(&ready) {
            return;
        }
        let mut guard = self.lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.sleepers.fetch_add(1, SeqCst);
        while !ready() {
            guard = self.condvar.wait(guard).unwrap_or_else(PoisonError::into_inner);
        }
        self.sleepers.fetch_sub(1, SeqCst);
        drop(guard);
    }

    fn notify(&self) {
        if self.sleepers.load(SeqCst) > 0 {
            self.wake();
        }
    }

    fn wake(&self) {
        drop(self.lock.lock());
        self.condvar.notify_all();
    }
}
