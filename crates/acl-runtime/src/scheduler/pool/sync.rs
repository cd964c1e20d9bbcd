//! All that the job slot takes from the system. Its model check supplies loom's instead.

pub(super) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};
pub(super) use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

/// Longer than the gaps between the operators of a network, and short enough to go unnoticed
/// between two runs.
const SPIN_TIME: Duration = Duration::from_micros(500);

/// Whether `ready` came true while it was worth staying awake for.
pub(super) fn spin_until(ready: impl Fn() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..256 {
            if ready() {
                return true;
            }
            std::hint::spin_loop();
        }
        if start.get_or_insert_with(Instant::now).elapsed() > SPIN_TIME {
            return false;
        }
        // With more threads than cores, the awaited thread may need this core.
        std::thread::yield_now();
    }
}
