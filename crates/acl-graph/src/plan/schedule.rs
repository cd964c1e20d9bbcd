//! The steps of a segment while its memory is laid out.

use crate::slot::Slot;
use crate::trace::{Allocation, TracedStep};

/// The steps of one segment, and the tensors that must outlast it.
pub(super) struct Schedule {
    pub steps: Vec<TracedStep>,
    pub allocations: Vec<Allocation>,
    pub kept: Vec<Slot>,
}

impl Schedule {
    /// For each allocation, whether a tensor in it outlasts the segment.
    pub(super) fn kept_allocations(&self) -> Vec<bool> {
        let mut is_kept = vec![false; self.allocations.len()];
        self.kept.iter().filter_map(Slot::allocation).for_each(|at| is_kept[at] = true);
        is_kept
    }

    /// For each allocation, the last step that touches it. Kept tensors are touched after the last.
    pub(super) fn last_uses(&self) -> Vec<Option<usize>> {
        let mut last = vec![None; self.allocations.len()];
        for (at, step) in self.steps.iter().enumerate() {
            for allocation in step.slots().filter_map(Slot::allocation) {
                last[allocation] = Some(at);
            }
        }
        for allocation in self.kept.iter().filter_map(Slot::allocation) {
            last[allocation] = Some(self.steps.len());
        }
        last
    }

    /// Drops the steps whose results were wanted only for their shapes.
    pub(super) fn remove_dead_steps(&mut self) {
        let mut needed = self.kept_allocations();
        self.steps.reverse();
        self.steps.retain(|step| {
            let live = step.writes.iter().any(|slot| slot.allocation().is_none_or(|at| needed[at]));
            step.reads.iter().filter_map(Slot::allocation).for_each(|at| needed[at] |= live);
            live
        });
        self.steps.reverse();
    }
}
