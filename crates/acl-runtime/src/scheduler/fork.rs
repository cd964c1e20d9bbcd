//! Surviving `fork`. The child has only the thread that called it: the others are gone, and the
//! locks that they held stay locked.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

use once_cell::race::OnceBox;

static FORKS: AtomicUsize = AtomicUsize::new(0);

/// A number that differs from what it was in every ancestor of this process. Unlike the process's
/// id, it takes no system call.
#[inline]
pub(super) fn generation() -> usize {
    #[cfg(unix)]
    watch();
    FORKS.load(Relaxed)
}

#[cfg(unix)]
#[inline]
#[allow(unsafe_code)]
fn watch() {
    use std::sync::atomic::AtomicBool;
    use std::sync::atomic::Ordering::{Acquire, Release};

    extern "C" fn count() {
        FORKS.fetch_add(1, Relaxed);
    }

    // Not a `Once`, which is a lock itself. Threads that race only make a fork count twice.
    static WATCHING: AtomicBool = AtomicBool::new(false);
    if !WATCHING.load(Acquire) {
        // SAFETY: the handler is async-signal-safe.
        unsafe { libc::pthread_atfork(None, None, Some(count)) };
        WATCHING.store(true, Release);
    }
}

/// A value of which each process has its own. An ancestor's is neither used nor dropped.
pub(super) struct PerProcess<T> {
    generation: usize,
    value: Option<T>,
    child: OnceBox<Self>,
}

impl<T: Default> Default for PerProcess<T> {
    fn default() -> Self {
        Self { generation: generation(), value: Some(T::default()), child: OnceBox::new() }
    }
}

impl<T: Default> PerProcess<T> {
    pub(super) fn get(&self) -> &T {
        match &self.value {
            Some(value) if self.generation == generation() => value,
            _ => self.child.get_or_init(Box::default).get(),
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        if self.generation != generation() {
            std::mem::forget(self.value.take());
        }
    }
}

const ABANDONED: usize = usize::MAX;

/// A mutex for what can be made again. A forked child keeps the contents, unless they were locked
/// at the time: then it starts from the default. Poisoning is ignored.
#[derive(Debug, Default)]
pub struct ForkSafeMutex<T: Default> {
    /// The generation of the last process that found it usable, or [`ABANDONED`].
    verdict: AtomicUsize,
    mutex: Mutex<T>,
    replacement: OnceBox<Self>,
}

impl<T: Default> ForkSafeMutex<T> {
    /// An unlocked mutex.
    pub const fn new(value: T) -> Self {
        Self { verdict: AtomicUsize::new(0), mutex: Mutex::new(value), replacement: OnceBox::new() }
    }

    /// Waits for the threads of this process, and for no others.
    pub fn lock(&self) -> MutexGuard<'_, T> {
        let (now, verdict) = (generation(), self.verdict.load(Relaxed));
        if verdict == now {
            return self.mutex.lock().unwrap_or_else(PoisonError::into_inner);
        } else if verdict == ABANDONED {
            return self.replacement.get_or_init(Box::default).lock();
        }
        // The first thread of this process to decide does so for all.
        let found = if self.is_held() { ABANDONED } else { now };
        _ = self.verdict.compare_exchange(verdict, found, Relaxed, Relaxed);
        self.lock()
    }

    fn is_held(&self) -> bool {
        matches!(self.mutex.try_lock(), Err(TryLockError::WouldBlock))
    }
}

impl<T: Default> Drop for ForkSafeMutex<T> {
    fn drop(&mut self) {
        // Only a thread that is gone can hold it now, perhaps halfway through a change.
        if self.is_held() {
            std::mem::forget(std::mem::take(&mut self.mutex));
        }
    }
}
