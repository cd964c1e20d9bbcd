//! Where planning stopped, and all that it needs to go on.

use acl_core::Result;

use super::entry::Entry;
use super::layout::Layout;
use super::walk::Walk;
use crate::ir::{Inputs, ValueId};
use crate::slot::{Slot, Storage};
use crate::trace::Allocation;

#[derive(Clone, Debug)]
pub(crate) struct GraphBreak {
    pub next_node: usize,
    /// The values whose elements the next node awaits. If there are none, it is a Loop.
    pub awaited: Vec<ValueId>,
    /// Those values, or the inputs of the Loop, with their offsets in the arena.
    pub reads: Inputs<Slot>,
    /// What later nodes use. The next segment's entry starts with it.
    live: Entry,
    /// The walk's tensor for each of the reads, and for each live value.
    read_tensors: Inputs<usize>,
    live_tensors: Vec<usize>,
    /// The segment's own number for each of the live allocations, in ascending order.
    live_allocations: Vec<usize>,
}

impl GraphBreak {
    /// It has no slots until it is [updated](Self::update).
    pub(super) fn new(
        next_node: usize,
        live: Vec<(ValueId, usize)>,
        awaited: Vec<ValueId>,
        read_tensors: Inputs<usize>,
    ) -> Self {
        let (values, live_tensors) = live.into_iter().unzip();
        let (live, reads) = (Entry { values, ..Entry::default() }, Inputs::default());
        Self {
            next_node,
            awaited,
            reads,
            live,
            read_tensors,
            live_tensors,
            live_allocations: vec![],
        }
    }

    /// The walk's tensors that must outlast the segment.
    pub(super) fn kept(&self) -> impl Iterator<Item = usize> {
        self.live_tensors.iter().chain(self.read_tensors.present()).copied()
    }

    pub(super) fn update(&mut self, walk: &Walk, layout: &Layout) -> Result<()> {
        self.reads.assign(std::iter::empty());
        for tensor in self.read_tensors.iter() {
            self.reads.push(tensor.map(|&it| layout.addressed(&walk.tensors[it])).transpose()?);
        }
        let Self { live: Entry { slots, allocations, .. }, live_allocations: own, .. } = self;
        slots.clear();
        for &tensor in &self.live_tensors {
            slots.push(layout.moved(&walk.tensors[tensor])?);
        }
        own.clear();
        own.extend(slots.iter().filter_map(Slot::allocation));
        own.sort_unstable();
        own.dedup();
        for slot in slots {
            if let Storage::Arena(allocation) = &mut slot.storage {
                *allocation = own.partition_point(|it| it < allocation);
            }
        }
        allocations.clear();
        allocations.extend(own.iter().map(|&at| Allocation {
            bytes: walk.recording.allocations[at].bytes,
            address: Some(layout.arena.address(at)),
        }));
        Ok(())
    }

    /// Writes the live values to the front of the next segment's entry, and counts them.
    pub(crate) fn hand_over(&self, entry: &mut Entry) -> usize {
        let Entry { values, slots, allocations, .. } = &self.live;
        entry.first_node = self.next_node + usize::from(self.awaited.is_empty());
        entry.allocations.clone_from(allocations);
        for (at, (&value, slot)) in values.iter().zip(slots).enumerate() {
            entry.set(at, value, slot.clone());
        }
        values.len()
    }
}
