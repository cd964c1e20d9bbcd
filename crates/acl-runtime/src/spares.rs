//! Memory that is kept from one run for the next, and let go once runs have done without it.
//!
//! Age is counted in runs rather than in time, so no thread is needed to watch it, and a steady
//! load never allocates however slowly it comes.

use std::ops::{Deref, DerefMut};
use std::sync::MutexGuard;

use acl_core::Result;
use acl_core::internal::{Buffer, return_pages};

use crate::scheduler::fork::ForkSafeMutex;

/// A buffer up to this size is kept for good, and suits any smaller request.
const SMALL: usize = 1 << 20;
/// A request that fills less than one part in this many of a buffer is no reason to keep it.
const SLACK: usize = 4;

/// Items that no run is using, in the order in which they came back.
#[derive(Debug)]
pub struct Spares<T> {
    /// The runs that an item outlasts without being needed.
    patience: u64,
    shelf: ForkSafeMutex<Shelf<T>>,
}

#[derive(Debug)]
struct Shelf<T> {
    /// Each with the count of runs after which it is dropped.
    items: Vec<(T, u64)>,
    runs: u64,
}

impl<T> Default for Shelf<T> {
    fn default() -> Self {
        Self { items: Vec::new(), runs: 0 }
    }
}

impl<T> Spares<T> {
    /// None yet. Each will outlast `patience` runs that do not need it.
    pub fn new(patience: u64) -> Self {
        Self { patience, shelf: ForkSafeMutex::default() }
    }

    /// The item that came back last, so that those which only a burst needed grow old.
    pub fn take(&self) -> Option<T> {
        self.shelf().items.pop().map(|(item, _)| item)
    }

    /// Keeps an item that a run has needed.
    pub fn keep(&self, item: T) {
        let mut shelf = self.shelf();
        let expiry = shelf.runs + self.patience;
        shelf.items.push((item, expiry));
    }

    /// Counts a run, and drops what has gone unneeded for too long.
    pub fn end_run(&self) {
        let Shelf { items, runs } = &mut *self.shelf();
        items.retain(|(_, expiry)| expiry > runs);
        *runs += 1;
    }

    fn shelf(&self) -> MutexGuard<'_, Shelf<T>> {
        self.shelf.lock()
    }
}

/// Scratch memory of unspecified contents. The default has none.
#[derive(Debug, Default)]
pub struct ScratchBuffer {
    buffer: Option<Buffer>,
    /// Set while it serves a request that is too small to renew it.
    old_expiry: Option<u64>,
}

impl Spares<ScratchBuffer> {
    /// At least `bytes`, to be [given back](Self::give_back).
    pub fn lend(&self, bytes: usize) -> Result<ScratchBuffer> {
        if bytes == 0 {
            return Ok(ScratchBuffer::default());
        }
        let mut shelf = self.shelf();
        let sizes = || shelf.items.iter().map(|(buffer, _)| buffer.len()).enumerate().rev();
        let roomy = bytes.saturating_mul(SLACK).max(SMALL);
        let suitable = sizes().find(|(_, size)| (bytes..=roomy).contains(size));
        let oversized = || sizes().filter(|&(_, size)| size > roomy).min_by_key(|&(_, size)| size);
        if let Some((at, size)) = suitable.or_else(oversized) {
            let (mut buffer, expiry) = shelf.items.remove(at);
            buffer.old_expiry = (size > roomy).then_some(expiry);
            return Ok(buffer);
        }
        // The new buffer suits the requests of one that is nearly as large, and takes its place.
        let outgrown = sizes().find(|&(_, size)| size >= bytes / SLACK).map(|(at, _)| at);
        let outgrown = outgrown.map(|at| shelf.items.remove(at));
        drop((shelf, outgrown));
        Ok(ScratchBuffer { buffer: Some(Buffer::zeroed(bytes)?), old_expiry: None })
    }

    /// Exchanges `buffer` for a larger one if it has fewer than `bytes`. The first `kept` move.
    pub fn grow(&self, buffer: &mut ScratchBuffer, bytes: usize, kept: usize) -> Result<()> {
        if buffer.len() < bytes {
            let mut larger = self.lend(bytes)?;
            larger[..kept].copy_from_slice(&buffer[..kept]);
            self.give_back(std::mem::replace(buffer, larger));
        }
        Ok(())
    }

    /// Keeps a buffer that was lent.
    pub fn give_back(&self, buffer: ScratchBuffer) {
        match (buffer.len(), buffer.old_expiry) {
            (0, _) => {}
            (..=SMALL, _) => self.shelf().items.push((buffer, u64::MAX)),
            (_, Some(expiry)) => self.shelf().items.push((buffer, expiry)),
            (_, None) => self.keep(buffer),
        }
    }
}

impl Deref for ScratchBuffer {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        self.buffer.as_deref().unwrap_or_default()
    }
}

impl DerefMut for ScratchBuffer {
    fn deref_mut(&mut self) -> &mut [u8] {
        self.buffer.as_deref_mut().unwrap_or_default()
    }
}

impl Drop for ScratchBuffer {
    fn drop(&mut self) {
        return_pages(self);
    }
}
