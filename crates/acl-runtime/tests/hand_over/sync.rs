//! Loom's counterparts of what the job slot takes from the system.

use std::ops::Deref;
use std::sync::atomic::Ordering::SeqCst;

use loom::sync::atomic;
pub use loom::sync::atomic::{AtomicBool, AtomicPtr};
pub use loom::sync::{Condvar, Mutex};

pub type AtomicU64 = Counter<atomic::AtomicU64>;
pub type AtomicUsize = Counter<atomic::AtomicUsize>;

/// Loom orders a `SeqCst` load only against values that were stored with `SeqCst`, so it would let
/// one see an initial value that no machine can. These start with such a store.
pub struct Counter<A>(A);

macro_rules! counters {
    ($($atomic:ident),+) => {$(
        impl Default for Counter<atomic::$atomic> {
            fn default() -> Self {
                let counter = atomic::$atomic::new(0);
                counter.store(0, SeqCst);
                Self(counter)
            }
        }
    )+};
}

counters!(AtomicU64, AtomicUsize);

impl<A> Deref for Counter<A> {
    type Target = A;

    fn deref(&self) -> &A {
        &self.0
    }
}

/// One look stands for any number: loom tries it both before and after the change.
pub fn spin_until(ready: impl Fn() -> bool) -> bool {
    ready()
}
