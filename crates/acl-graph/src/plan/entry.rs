//! All that a segment's steps depend on.

use acl_core::DataType;

use crate::ir::ValueId;
use crate::slot::Slot;
use crate::trace::Allocation;

/// What there is when a segment starts. Its memory is reused from one run to the next.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Entry {
    pub first_node: usize,
    /// The program's inputs, or what has outlasted a graph break.
    pub values: Vec<ValueId>,
    /// One for each value.
    pub slots: Vec<Slot>,
    /// Those that the slots view, all of which have their addresses.
    pub allocations: Vec<Allocation>,
}

impl Entry {
    /// Gives the value at a position, which may be the next, its slot.
    pub(crate) fn set(&mut self, at: usize, value: ValueId, slot: Slot) {
        if at == self.slots.len() {
            self.values.push(value);
            self.slots.push(slot);
        } else {
            (self.values[at], self.slots[at]) = (value, slot);
        }
    }

    pub(crate) fn truncate(&mut self, count: usize) {
        self.values.truncate(count);
        self.slots.truncate(count);
    }

    /// Whether a segment for one of the two is likely to be reshaped to the other. Sizes of zero
    /// and one leave out copies, and conditions choose branches.
    pub(super) fn resembles(&self, other: &Self) -> bool {
        let are_alike = |(a, b): (&Slot, &Slot)| {
            let classes = |slot: &Slot| {
                let shape = slot.info.shape();
                (0..shape.rank()).map(move |axis| shape[axis].min(2))
            };
            let is_condition = a.info.data_type() == DataType::Bool;
            a.has_type_and_rank_of(b)
                && if is_condition { a.storage == b.storage } else { a.storage.is_like(&b.storage) }
                && classes(a).eq(classes(b))
        };
        (self.first_node, &self.values) == (other.first_node, &other.values)
            && self.allocations.len() == other.allocations.len()
            && self.slots.iter().zip(&other.slots).all(are_alike)
    }

    /// Takes on the tensors of one that it resembles, and tells of each that has changed.
    pub(super) fn follow(&mut self, other: &Self, mut on_change: impl FnMut(usize, &Slot)) {
        for (at, (own, new)) in self.slots.iter_mut().zip(&other.slots).enumerate() {
            if own != new {
                own.clone_from(new);
                on_change(at, new);
            }
        }
        self.allocations.copy_from_slice(&other.allocations);
    }
}
