//! The steps of a segment while it is decided which of them run, and where their tensors lie.

use super::relocation::Move;
use crate::slot::Slot;
use crate::trace::{Allocation, Recording, TracedStep};

/// A copy of a recording's steps, which follows the moves that are decided on.
pub(super) struct Schedule<'r> {
    pub steps: Vec<TracedStep>,
    /// For each step, its position in the recording.
    pub positions: Vec<usize>,
    pub allocations: &'r [Allocation],
    /// The tensors that must outlast the segment.
    pub kept: Vec<Slot>,
    pub moves: Vec<Move>,
}

impl<'r> Schedule<'r> {
    /// Leaves out the steps whose results were wanted only for their shapes.
    pub(super) fn new(recording: &'r Recording, kept: Vec<Slot>) -> Self {
        let (allocations, moves) = (&recording.allocations[..], Vec::new());
        let mut schedule = Self { steps: vec![], positions: vec![], allocations, kept, moves };
        let mut needed = schedule.kept_allocations();
        for (at, step) in recording.steps.iter().enumerate().rev() {
            if step.writes.iter().any(|slot| slot.allocation().is_none_or(|it| needed[it])) {
                step.reads.iter().filter_map(Slot::allocation).for_each(|it| needed[it] = true);
                schedule.positions.push(at);
            }
        }
        schedule.positions.reverse();
        schedule.steps.extend(schedule.positions.iter().map(|&at| recording.steps[at].clone()));
        schedule
    }

    /// Drops the steps that are marked.
    pub(super) fn remove(&mut self, is_dropped: &[bool]) {
        let (mut for_steps, mut for_positions) = (is_dropped.iter(), is_dropped.iter());
        self.steps.retain(|_| for_steps.next() == Some(&false));
        self.positions.retain(|_| for_positions.next() == Some(&false));
    }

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
}
