//! The segments that were planned most recently.

use std::collections::HashMap;
use std::sync::{Arc, MutexGuard};

use acl_core::Result;
use acl_runtime::internal::ForkSafeMutex;

use super::segment::Segment;

/// Segments by key. A key begins with the serial number of the segment before, which no other has.
#[derive(Debug)]
pub(crate) struct SegmentCache {
    plans: usize,
    entries: ForkSafeMutex<Entries>,
}

#[derive(Debug, Default)]
struct Entries {
    by_key: HashMap<Box<[u8]>, Entry>,
    clock: u64,
    /// The most segments that one plan has had.
    longest_plan: usize,
}

#[derive(Debug)]
struct Entry {
    segment: Arc<Segment>,
    serial: u64,
    last_used: u64,
}

impl SegmentCache {
    /// Room for the segments of this many plans.
    pub(crate) fn new(plans: usize) -> Self {
        Self { plans, entries: ForkSafeMutex::default() }
    }

    /// The segment and its serial number, which is not zero. `depth` segments come before it.
    /// Other threads are not held up while `plan` runs.
    pub(crate) fn get_or_plan(
        &self,
        key: &[u8],
        depth: usize,
        plan: impl FnOnce() -> Result<Segment>,
    ) -> Result<(Arc<Segment>, u64)> {
        let mut entries = self.tick();
        let now = entries.clock;
        if let Some(entry) = entries.by_key.get_mut(key) {
            entry.last_used = now;
            return Ok((entry.segment.clone(), entry.serial));
        }
        drop(entries);

        let segment = Arc::new(plan()?);
        let mut entries = self.tick();
        let now = entries.clock;
        entries.longest_plan = entries.longest_plan.max(depth + 1);
        let entry = Entry { segment: segment.clone(), serial: now, last_used: now };
        entries.by_key.insert(key.into(), entry);
        if entries.by_key.len() > self.plans.saturating_mul(entries.longest_plan) {
            // Room for a whole plan is made at once, so that the search is not repeated for each
            // segment.
            let mut times: Vec<_> = entries.by_key.values().map(|entry| entry.last_used).collect();
            let evicted = entries.longest_plan.min(times.len());
            let newest_evicted = *times.select_nth_unstable(evicted - 1).1;
            entries.by_key.retain(|_, entry| entry.last_used > newest_evicted);
        }
        Ok((segment, now))
    }

    fn tick(&self) -> MutexGuard<'_, Entries> {
        let mut entries = self.entries.lock();
        entries.clock += 1;
        entries
    }
}
