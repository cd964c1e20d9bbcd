//! Stopping a session's run from another thread.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// A handle on a [`Session`](super::Session) that any thread may hold.
#[derive(Clone, Debug)]
pub struct Canceller(pub(super) Arc<AtomicBool>);

impl Canceller {
    /// Stops the run that is under way before its next step, or else the session's next run. That
    /// run fails with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled), and later ones go ahead.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}
