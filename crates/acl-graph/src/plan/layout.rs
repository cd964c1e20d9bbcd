//! Where the tensors of a segment lie: the copies that are left out, the steps that run in place,
//! and the addresses in the arena.
//!
//! These are decided once. For new shapes each decision is checked, and worked out again.

use acl_core::Result;
use acl_core::internal::PerAxis;

use super::arena::Arena;
use super::relocation::{Cause, Move, Relocation};
use super::schedule::Schedule;
use super::{copy_elision, in_place};
use crate::slot::Slot;
use crate::trace::{Recording, divergence};

#[derive(Clone, Debug)]
pub(super) struct Layout {
    /// The traced steps that run, in order.
    pub runs: Vec<Scheduled>,
    pub arena: Arena,
    /// In the order in which they were decided, so one may carry on what an earlier one has moved.
    moves: Vec<Move>,
    /// For each allocation, the move that has given it up, if any.
    move_of: Vec<Option<usize>>,
    /// For each allocation, whether it has had a new address or relocation since the steps got theirs.
    is_displaced: Vec<bool>,
    /// Pairs of a traced step and an allocation that it touches.
    touches: Vec<(usize, usize)>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Scheduled {
    /// Its position in the recording.
    pub step: usize,
    /// The input whose place its first output takes.
    pub overwrites: Option<usize>,
}

impl Layout {
    /// It has no addresses until it is [updated](Self::update).
    pub(super) fn new(recording: &Recording, kept: Vec<Slot>) -> Self {
        let mut schedule = Schedule::new(recording, kept);
        copy_elision::run(&mut schedule);
        let overwritten = in_place::run(&mut schedule);
        let runs = schedule.positions.iter().zip(overwritten);
        let runs = Vec::from_iter(runs.map(|(&step, overwrites)| Scheduled { step, overwrites }));

        let mut move_of = vec![None; recording.allocations.len()];
        schedule.moves.iter().zip(0..).for_each(|(it, at)| move_of[it.allocation] = Some(at));
        let touches = runs.iter().flat_map(|&Scheduled { step, .. }| {
            recording.steps[step].slots().filter_map(move |slot| Some((step, slot.allocation()?)))
        });
        Self {
            touches: touches.collect(),
            is_displaced: vec![true; move_of.len()],
            arena: Arena::new(&schedule),
            moves: schedule.moves,
            runs,
            move_of,
        }
    }

    /// Follows the recording's new shapes, and marks as retraced each step that this concerns.
    pub(super) fn update(&mut self, recording: &mut Recording) -> Result<()> {
        for at in 0..self.moves.len() {
            let Move { step, allocation, .. } = self.moves[at];
            let mut touched = recording.steps[step].slots().filter_map(Slot::allocation);
            if recording.is_retraced[step] || touched.any(|it| self.has_moved(it)) {
                let (relocation, target) = self.check(at, recording).ok_or_else(divergence)?;
                let own = &mut self.moves[at];
                self.is_displaced[allocation] |=
                    own.relocation != relocation || own.target != target.storage;
                (own.relocation, own.target) = (relocation, target.storage);
            }
        }
        self.arena.update(&recording.allocations, &mut self.is_displaced)?;
        for &(step, allocation) in &self.touches {
            recording.is_retraced[step] |= self.has_moved(allocation);
        }
        self.is_displaced.fill(false);
        Ok(())
    }

    /// Whether the allocation, or one that it has been moved to, is displaced.
    fn has_moved(&self, allocation: usize) -> bool {
        let heir = |&it: &usize| self.moves[self.move_of[it]?].target.allocation();
        std::iter::successors(Some(allocation), heir).any(|it| self.is_displaced[it])
    }

    /// If move number `at` can still be made: its relocation, and the tensor that it moves to.
    fn check(&self, at: usize, recording: &Recording) -> Option<(Option<Relocation>, Slot)> {
        let Move { step, allocation, cause, .. } = self.moves[at];
        let (step, allocations) = (&recording.steps[step], &recording.allocations);
        let (old, new) = match cause {
            Cause::WritesToTarget => (&step.reads[0], &step.writes[0]),
            Cause::ReadsFromSource => (&step.writes[0], &step.reads[0]),
            Cause::Overwrites(input) => (&step.writes[0], &step.reads[input]),
        };
        let (old, new) = (self.moved_before(at, old)?, self.moved_before(at, new)?);
        match cause {
            Cause::Overwrites(_) => in_place::suits(&old, &new, allocations).then_some((None, new)),
            _ => {
                let relocation =
                    Relocation::new(&old.info, allocations[allocation].bytes, &new.info);
                Some((Some(relocation?), new))
            }
        }
    }

    /// A traced tensor after the first so many moves.
    fn moved_before(&self, count: usize, slot: &Slot) -> Option<Slot> {
        let mut slot = slot.clone();
        while let Some(at) =
            slot.allocation().and_then(|it| self.move_of[it]).filter(|&at| at < count)
        {
            let Move { relocation, target, .. } = &self.moves[at];
            if let Some(relocation) = relocation {
                slot.info = relocation.apply(&slot.info)?;
            }
            slot.storage.clone_from(target);
        }
        Some(slot)
    }

    /// A traced tensor in the memory that it has been moved to.
    pub(super) fn moved(&self, slot: &Slot) -> Result<Slot> {
        self.moved_before(usize::MAX, slot).ok_or_else(divergence)
    }

    /// The same, with its offset counted from the start of the arena if it is there.
    pub(super) fn addressed(&self, slot: &Slot) -> Result<Slot> {
        let Slot { mut info, storage } = self.moved(slot)?;
        if let Some(allocation) = storage.allocation() {
            let offset = info.offset() + self.arena.address(allocation) / info.data_type().size();
            let strides = PerAxis::from(info.strides());
            info = info.with_strides(&strides, offset)?;
        }
        Ok(Slot { info, storage })
    }
}
