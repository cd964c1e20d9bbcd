//! Stopping a session's run from another thread, or on a condition.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A handle on a [`Session`](super::Session) that any thread may hold.
#[derive(Clone, Debug)]
pub struct Canceller(Arc<AtomicBool>);

impl Canceller {
    /// Stops the run that is under way before its next step, or else the session's next run. That
    /// run fails with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled), and later ones go ahead.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// All that may stop a session's run.
#[derive(Default)]
pub(super) struct Cancellation {
    requested: Arc<AtomicBool>,
    pub condition: Option<Box<dyn Fn() -> bool + Send + Sync>>,
}

impl Cancellation {
    pub(super) fn canceller(&self) -> Canceller {
        Canceller(self.requested.clone())
    }

    /// Whether to stop. It uses up a canceller's request.
    pub(super) fn is_due(&self) -> bool {
        let flag = &self.requested;
        (flag.load(Ordering::Relaxed) && flag.swap(false, Ordering::Relaxed))
            || self.condition.as_ref().is_some_and(|condition| condition())
    }
}

impl fmt::Debug for Cancellation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Cancellation").field("requested", &self.requested).finish_non_exhaustive()
    }
}
