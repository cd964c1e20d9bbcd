//! Handing out parts and scratch slots, each exactly once, to whichever threads turn up.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use super::{Chunks, Split};

/// Threads beyond this many share lanes.
const MAX_LANES: usize = 64;

/// The parts taken from one lane, on a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
struct Taken(AtomicUsize);

/// Deals the parts of a [`Split`].
///
/// The parts are divided into one lane of neighbours for each thread. A thread empties its own
/// lane and then helps with the others: it mostly meets the rows that it wrote in the previous
/// operator, still in its cache, and slow or absent threads hold nothing up.
pub struct Dealer<S> {
    split: S,
    parts: usize,
    lanes: usize,
    taken: [Taken; MAX_LANES],
}

impl<S: Split> Dealer<S> {
    /// Prepares to deal to about `threads` threads.
    #[inline]
    pub fn new(split: S, threads: usize) -> Self {
        let (parts, lanes) = (split.parts(), threads.clamp(1, MAX_LANES));
        Self { split, parts, lanes, taken: std::array::from_fn(|_| Taken::default()) }
    }

    /// Claims parts for `thread` until none are left anywhere.
    pub fn deal(&self, thread: usize) -> impl Iterator<Item = S::Part> {
        let (each, extra) = (self.parts / self.lanes, self.parts % self.lanes);
        let lanes = (0..self.lanes).map(move |step| (thread % self.lanes + step) % self.lanes);
        lanes.flat_map(move |lane| {
            let (first, len) = (lane * each + lane.min(extra), each + usize::from(lane < extra));
            std::iter::from_fn(move || {
                let next = |taken| (taken < len).then_some(taken + 1);
                let taken = self.taken[lane].0.fetch_update(Relaxed, Relaxed, next).ok()?;
                // SAFETY: lanes are disjoint ranges of parts, and the counter yields each place
                // in its lane once.
                Some(unsafe { self.split.part(first + taken) })
            })
        })
    }
}

/// Equal slots of scratch memory, each of which can be claimed once.
pub struct Slots<'a, T> {
    memory: Chunks<'a, T>,
    count: usize,
    claimed: [AtomicU64; 16],
}

impl<'a, T: Send> Slots<'a, T> {
    /// The most slots, and so the most threads in one job.
    pub const MAX: usize = 16 * 64;

    /// Up to `count` slots of `len` items, and as many as `memory` holds.
    #[inline]
    pub fn new(memory: &'a mut [T], len: usize, count: usize) -> Self {
        let count = memory.len().checked_div(len).unwrap_or(count).min(count).min(Self::MAX);
        let memory = Chunks::new(&mut memory[..count * len], len);
        Self { memory, count, claimed: Default::default() }
    }

    /// The number of slots.
    pub fn count(&self) -> usize {
        self.count
    }

    /// Slot `index`, unless it does not exist or was claimed before.
    pub fn claim(&self, index: usize) -> Option<&'a mut [T]> {
        let bit = 1 << (index % 64);
        if index >= self.count || self.claimed[index / 64].fetch_or(bit, Relaxed) & bit != 0 {
            return None;
        }
        if self.memory.parts() == 0 {
            return Some(&mut []);
        }
        // SAFETY: there are `count` chunks, and this call was the one to set the chunk's bit.
        Some(unsafe { self.memory.part(index) }.1)
    }
}
