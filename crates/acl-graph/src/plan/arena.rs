//! Giving allocations their addresses, so that those not needed at the same time share memory.

use std::collections::{BTreeMap, BTreeSet};

use acl_core::internal::ALIGNMENT;
use acl_core::{Error, ErrorKind, Result};

use super::schedule::Schedule;
use crate::slot::Slot;

/// Far above any memory, and low enough that the position of a byte is a valid tensor offset.
const MAX_BYTES: usize = isize::MAX as usize / 32;

/// Fills in the address of each allocation that is used, and returns the size of the arena.
///
/// It plays the run through with a best-fit allocator, which takes `n log n` for `n` allocations.
pub(super) fn place(schedule: &mut Schedule) -> Result<usize> {
    let mut last_use = schedule.last_uses();
    let Schedule { steps, allocations, .. } = schedule;
    let mut heap = Heap::default();
    let filled =
        allocations.iter().filter_map(|allocation| Some((allocation.address?, allocation.bytes)));
    for (address, bytes) in filled.collect::<BTreeSet<_>>() {
        heap.reserve(address, bytes);
    }
    for (at, step) in steps.iter().enumerate() {
        for allocation in step.slots().filter_map(Slot::allocation) {
            if allocations[allocation].address.is_none() {
                allocations[allocation].address =
                    Some(heap.allocate(allocations[allocation].bytes)?);
            }
        }
        for allocation in step.slots().filter_map(Slot::allocation) {
            if last_use[allocation].take_if(|last| *last == at).is_some() {
                heap.free(
                    allocations[allocation].address.unwrap_or(0),
                    allocations[allocation].bytes,
                );
            }
        }
    }
    Ok(heap.end)
}

/// The gaps below `end`, indexed both ways. Sizes are rounded up to whole cache lines.
#[derive(Default)]
struct Heap {
    end: usize,
    size_at: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
}

impl Heap {
    /// Marks a range as taken. Ranges must come in ascending order.
    fn reserve(&mut self, address: usize, bytes: usize) {
        if bytes > 0 {
            self.add_gap(self.end, address - self.end);
            self.end = address + bytes.next_multiple_of(ALIGNMENT);
        }
    }

    fn allocate(&mut self, bytes: usize) -> Result<usize> {
        let bytes = bytes.next_multiple_of(ALIGNMENT);
        if bytes == 0 {
            return Ok(0);
        }
        if let Some(&(size, address)) = self.by_size.range((bytes, 0)..).next() {
            self.take_gap(address);
            self.add_gap(address + bytes, size - bytes);
            return Ok(address);
        }
        let address = self.take_gap_ending_at(self.end);
        self.end = address + bytes;
        if self.end > MAX_BYTES {
            let message = format!("out of memory: a run needs over {} bytes", self.end);
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        Ok(address)
    }

    fn free(&mut self, address: usize, bytes: usize) {
        if bytes > 0 {
            let end = address + bytes.next_multiple_of(ALIGNMENT);
            let (start, end) = (self.take_gap_ending_at(address), end + self.take_gap(end));
            self.add_gap(start, end - start);
        }
    }

    fn add_gap(&mut self, address: usize, size: usize) {
        if size > 0 {
            self.size_at.insert(address, size);
            self.by_size.insert((size, address));
        }
    }

    /// Removes the gap at `address` and returns its size, which is zero if there is none.
    fn take_gap(&mut self, address: usize) -> usize {
        let size = self.size_at.remove(&address).unwrap_or(0);
        self.by_size.remove(&(size, address));
        size
    }

    /// Removes the gap that ends at `end` and returns its start, which is `end` if there is none.
    fn take_gap_ending_at(&mut self, end: usize) -> usize {
        match self.size_at.range(..end).next_back() {
            Some((&address, &size)) if address + size == end => end - self.take_gap(address),
            _ => end,
        }
    }
}
