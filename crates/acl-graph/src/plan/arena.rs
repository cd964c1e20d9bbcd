//! Giving allocations their addresses, so that those not needed at the same time share memory.

use acl_core::internal::ALIGNMENT;
use acl_core::{Error, ErrorKind, Result};

use super::schedule::Schedule;
use crate::slot::Slot;
use crate::trace::Allocation;

/// Far above any memory, and low enough that the position of a byte is a valid tensor offset.
/// With 32 bits that would be a small arena. There it bounds the position of an `f32`, and a tensor
/// of narrower elements that lies too high is refused when it gets its address.
const MAX_BYTES: usize = isize::MAX as usize / if usize::BITS < 64 { 4 } else { 32 };

/// An allocation that has grown gets room to grow further while it is between these. A decoder's masks
/// then seldom move the other tensors.
const ELASTIC_BYTES: std::ops::RangeInclusive<usize> = 1 << 10..=256 << 10;

/// More gaps than this would make placing quadratic, so the smallest is given up.
const MAX_GAPS: usize = 128;

#[derive(Clone, Debug)]
pub(super) struct Arena {
    /// The allocations that earlier segments have filled, and that this one needs.
    filled: Vec<usize>,
    /// The run, as the allocator sees it.
    events: Vec<Event>,
    /// For each allocation. Those that nothing uses have none.
    places: Vec<Option<Place>>,
    heap: Heap,
}

#[derive(Clone, Copy, Debug)]
enum Event {
    Allocate(usize),
    Free(usize),
}

#[derive(Clone, Copy, Debug, Default)]
struct Place {
    address: usize,
    room: usize,
    /// The size that the room was made for, once it has been.
    made_for: Option<usize>,
}

impl Place {
    fn suits(&self, &Allocation { bytes, address }: &Allocation) -> bool {
        match address {
            Some(address) => (address, Some(bytes)) == (self.address, self.made_for),
            None => {
                let is_wasteful = self.room > *ELASTIC_BYTES.end() && bytes < self.room / 2;
                self.made_for.is_some() && bytes <= self.room && !is_wasteful
            }
        }
    }

    fn resize(&mut self, &Allocation { bytes, address }: &Allocation) {
        let is_elastic = address.is_none() && bytes <= *ELASTIC_BYTES.end();
        self.room = match self.made_for.replace(bytes) {
            Some(before) if is_elastic && before == bytes => self.room,
            Some(before) if is_elastic && before < bytes => {
                bytes.next_power_of_two().max(*ELASTIC_BYTES.start())
            }
            _ => bytes.next_multiple_of(ALIGNMENT),
        };
    }
}

impl Arena {
    pub(super) fn new(schedule: &Schedule<'_>) -> Self {
        let mut last_use = schedule.last_uses();
        let places = Vec::from_iter(last_use.iter().map(|last| last.map(|_| Place::default())));
        let mut exists = Vec::from_iter(schedule.allocations.iter().map(|it| it.address.is_some()));
        let filled = (0..places.len()).filter(|&at| exists[at] && places[at].is_some()).collect();
        let mut events = Vec::new();
        for (at, step) in schedule.steps.iter().enumerate() {
            let touched = || step.slots().filter_map(Slot::allocation);
            let new = touched().filter(|&it| !std::mem::replace(&mut exists[it], true));
            events.extend(new.map(Event::Allocate));
            let dying = touched().filter(|&it| last_use[it].take_if(|last| *last == at).is_some());
            events.extend(dying.map(Event::Free));
        }
        let heap = Heap { end: 0, gaps: Vec::with_capacity(MAX_GAPS.min(places.len()) + 1) };
        Self { filled, events, places, heap }
    }

    pub(super) fn bytes(&self) -> usize {
        self.heap.end
    }

    pub(super) fn address(&self, allocation: usize) -> usize {
        self.places[allocation].map_or(0, |place| place.address)
    }

    /// Unless each allocation still suits its place, it plays the run through with a best-fit
    /// allocator, and marks those that move.
    pub(super) fn update(&mut self, allocations: &[Allocation], moved: &mut [bool]) -> Result<()> {
        let Self { filled, events, places, heap } = self;
        if places.iter().zip(allocations).all(|(place, it)| place.is_none_or(|own| own.suits(it))) {
            return Ok(());
        }
        heap.clear();
        filled.sort_unstable_by_key(|&it| allocations[it].address);
        for event in filled.iter().map(|&it| Event::Allocate(it)).chain(events.iter().copied()) {
            let (Event::Allocate(at) | Event::Free(at)) = event;
            let place = places[at].as_mut().expect("it is used");
            if let Event::Free(_) = event {
                heap.free(place.address, place.room);
                continue;
            }
            place.resize(&allocations[at]);
            let address = match allocations[at].address {
                Some(address) => heap.reserve(address, place.room),
                None => heap.allocate(place.room),
            };
            moved[at] |= address != std::mem::replace(&mut place.address, address);
        }
        if heap.end > MAX_BYTES {
            places.iter_mut().flatten().for_each(|place| place.made_for = None);
            let message = format!("out of memory: a run needs over {} bytes", heap.end);
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        Ok(())
    }
}

/// The gaps below `end`, in the order of their addresses. Sizes are whole cache lines.
#[derive(Clone, Debug)]
struct Heap {
    end: usize,
    gaps: Vec<Gap>,
}

#[derive(Clone, Copy, Debug)]
struct Gap {
    start: usize,
    end: usize,
}

impl Gap {
    fn size(self) -> usize {
        self.end - self.start
    }
}

impl Heap {
    fn clear(&mut self) {
        self.end = 0;
        self.gaps.clear();
    }

    /// Marks a range as taken. Ranges must come in ascending order.
    fn reserve(&mut self, address: usize, bytes: usize) -> usize {
        if bytes > 0 {
            self.free(self.end, address - self.end);
            self.end = address + bytes;
        }
        address
    }

    fn allocate(&mut self, bytes: usize) -> usize {
        if bytes == 0 {
            return 0;
        }
        let fitting = self.gaps.iter().enumerate().filter(|(_, gap)| gap.size() >= bytes);
        if let Some((at, &Gap { start, end })) = fitting.min_by_key(|(_, gap)| gap.size()) {
            self.gaps[at].start += bytes;
            if start + bytes == end {
                self.gaps.remove(at);
            }
            return start;
        }
        let last = self.gaps.pop_if(|gap| gap.end == self.end);
        let start = last.map_or(self.end, |gap| gap.start);
        self.end = start.saturating_add(bytes);
        start
    }

    fn free(&mut self, start: usize, bytes: usize) {
        if bytes == 0 {
            return;
        }
        let (gaps, mut new) = (&mut self.gaps, Gap { start, end: start.saturating_add(bytes) });
        let at = gaps.partition_point(|gap| gap.start < start);
        if gaps.get(at).is_some_and(|next| next.start == new.end) {
            new.end = gaps.remove(at).end;
        }
        match gaps[..at].last_mut().filter(|previous| previous.end == start) {
            Some(previous) => previous.end = new.end,
            None => gaps.insert(at, new),
        }
        if gaps.len() > MAX_GAPS {
            gaps.remove((0..gaps.len()).min_by_key(|&at| gaps[at].size()).unwrap_or(0));
        }
    }
}
