//! Leaving out each copy whose readers can read its source, or whose source can be written straight
//! to its target.
//!
//! It comes before any step is run in place. Until then each element is written once, so an
//! allocation can be moved without regard to the order of the steps.

use acl_core::internal::Regions;

use super::relocation::{Cause, Move, Relocation};
use super::schedule::Schedule;
use crate::slot::{Slot, Storage};
use crate::trace::{Role, TracedStep};

/// An allocation that more steps touch stays where it is. Each of its copies would look at them
/// all, so a wide concatenation would take quadratic time.
const MAX_MOVED_USERS: usize = 256;

/// Later copies come first, so nested concatenations end in one allocation.
pub(super) fn run(schedule: &mut Schedule<'_>) {
    let mut elision = Elision::new(schedule);
    for copy in (0..elision.schedule.steps.len()).rev() {
        let step = &elision.schedule.steps[copy];
        if step.role == Role::Copy {
            let (source, target) = (step.reads[0].clone(), step.writes[0].clone());
            elision.is_elided[copy] =
                elision.try_move(copy, Cause::ReadsFromSource, &target, &source)
                    || elision.try_move(copy, Cause::WritesToTarget, &source, &target);
        }
    }
    let is_elided = elision.is_elided;
    schedule.remove(&is_elided);
}

struct Elision<'s, 'r> {
    schedule: &'s mut Schedule<'r>,
    /// For each allocation, whether it belongs to this segment alone.
    is_movable: Vec<bool>,
    /// For each allocation, the steps that touch it.
    users: Vec<Vec<usize>>,
    /// For each step.
    is_elided: Vec<bool>,
}

impl<'s, 'r> Elision<'s, 'r> {
    fn new(schedule: &'s mut Schedule<'r>) -> Self {
        let allocations = schedule.allocations.iter().zip(schedule.kept_allocations());
        let is_movable =
            allocations.map(|(it, is_kept)| it.address.is_none() && !is_kept).collect();
        let mut users = vec![Vec::new(); schedule.allocations.len()];
        for (at, step) in schedule.steps.iter().enumerate() {
            for allocation in step.slots().filter_map(Slot::allocation) {
                if users[allocation].last() != Some(&at) {
                    users[allocation].push(at);
                }
            }
        }
        Self { is_elided: vec![false; schedule.steps.len()], schedule, is_movable, users }
    }

    /// Moves the allocation of `old`, which is one side of step `copy`, to its other side `new`.
    fn try_move(&mut self, copy: usize, cause: Cause, old: &Slot, new: &Slot) -> bool {
        let Some(allocation) = old.allocation() else { return false };
        let users = &mut self.users[allocation];
        if !self.is_movable[allocation] || users.len() > MAX_MOVED_USERS {
            return false;
        }
        users.retain(|&user| !self.is_elided[user]);
        let others: Vec<_> = users.iter().copied().filter(|&user| user != copy).collect();
        let Some(moved) = self.moved_slots(old, new, &others) else { return false };
        for (&user, slots) in others.iter().zip(moved) {
            self.schedule.steps[user].slots_mut().zip(slots).for_each(|(slot, new)| *slot = new);
        }
        if let Some(heir) = new.allocation() {
            self.users[heir].extend(others);
        }
        let step = self.schedule.positions[copy];
        self.schedule.moves.push(Move::new(allocation, new.storage.clone(), step, cause));
        true
    }

    /// The slots of each of `users` once the allocation of `old` lies at `new`, if all can follow.
    fn moved_slots(&self, old: &Slot, new: &Slot, users: &[usize]) -> Option<Vec<Vec<Slot>>> {
        let Schedule { steps, allocations, .. } = &*self.schedule;
        let allocation = old.allocation().filter(|&it| new.allocation() != Some(it))?;
        let relocation = Relocation::new(&old.info, allocations[allocation].bytes, &new.info)?;
        if new.allocation().is_none() && !may_leave_arena(steps, users, allocation, &new.storage) {
            return None;
        }
        let follow = |slot: &Slot| {
            if slot.allocation() != Some(allocation) {
                return Some(slot.clone());
            }
            Some(Slot { info: relocation.apply(&slot.info)?, storage: new.storage.clone() })
        };
        let follow_step = |step: &TracedStep| {
            let slots: Vec<_> = step.slots().map(follow).collect::<Option<_>>()?;
            writes_are_apart(&slots, step.reads.len()).then_some(slots)
        };
        users.iter().map(|&user| follow_step(&steps[user])).collect()
    }
}

/// Outside the arena, a step that writes some memory writes nothing else, and does not read it. Nor
/// does any other step read what it writes there.
fn may_leave_arena(steps: &[TracedStep], users: &[usize], allocation: usize, to: &Storage) -> bool {
    let writes =
        |user: usize, storage: &Storage| steps[user].writes.iter().any(|it| it.storage == *storage);
    if !users.iter().any(|&user| writes(user, &Storage::Arena(allocation))) {
        return !users.iter().any(|&user| writes(user, to));
    }
    matches!(users, &[user] if steps[user].writes.len() == 1
        && steps[user].reads.iter().all(|slot| slot.storage != *to))
}

/// Whether no slot after the first so many `reads` overlaps any other.
fn writes_are_apart(slots: &[Slot], reads: usize) -> bool {
    let are_apart = |a: &Slot, b: &Slot| {
        let is_shared = a.allocation().is_some() && a.allocation() == b.allocation();
        !is_shared || Regions::disjoint(&a.info, &b.info)
    };
    (reads..slots.len()).all(|at| slots[..at].iter().all(|other| are_apart(&slots[at], other)))
}
