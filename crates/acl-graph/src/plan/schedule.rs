//! Removing steps and allocations by letting tensors share memory.
//!
//! Until [`overwrite_dying_inputs`] has run, each element is written once, so an allocation can be
//! moved without regard to the order of the steps.

use acl_core::TensorInfo;
use acl_core::internal::Regions;

use super::relocation::Relocation;
use crate::slot::{Slot, Storage};
use crate::trace::{Allocation, Role, TracedStep};

/// An allocation that more steps touch stays where it is. Each of its copies would look at them all, so
/// a wide concatenation would take quadratic time.
const MAX_MOVED_USERS: usize = 256;

/// The steps of one segment, and the tensors that must outlast it.
pub(super) struct Schedule {
    pub steps: Vec<TracedStep>,
    pub allocations: Vec<Allocation>,
    pub kept: Vec<Slot>,
}

impl Schedule {
    /// For each allocation, the last step that touches it. Kept tensors are touched after the last.
    pub(super) fn last_uses(&self) -> Vec<Option<usize>> {
        let mut last = vec![None; self.allocations.len()];
        for (at, step) in self.steps.iter().enumerate() {
            step.slots()
                .filter_map(Slot::allocation)
                .for_each(|allocation| last[allocation] = Some(at));
        }
        for allocation in self.kept.iter().filter_map(Slot::allocation) {
            last[allocation] = Some(self.steps.len());
        }
        last
    }

    /// Drops the steps whose results were wanted only for their shapes.
    pub(super) fn remove_dead_steps(&mut self) {
        let mut needed = vec![false; self.allocations.len()];
        self.kept
            .iter()
            .filter_map(Slot::allocation)
            .for_each(|allocation| needed[allocation] = true);
        self.steps.reverse();
        self.steps.retain(|step| {
            let live = step.writes.iter().any(|slot| slot.allocation().is_none_or(|at| needed[at]));
            step.reads
                .iter()
                .filter_map(Slot::allocation)
                .for_each(|allocation| needed[allocation] |= live);
            live
        });
        self.steps.reverse();
    }

    /// Leaves out each copy whose readers can read its source, or whose source can be written
    /// straight to its target. Later copies come first, so nested concatenations end in one allocation.
    pub(super) fn elide_copies(&mut self) {
        let mut movable: Vec<_> =
            self.allocations.iter().map(|allocation| allocation.address.is_none()).collect();
        self.kept
            .iter()
            .filter_map(Slot::allocation)
            .for_each(|allocation| movable[allocation] = false);
        let mut users = vec![Vec::new(); self.allocations.len()];
        for (at, step) in self.steps.iter().enumerate() {
            for allocation in step.slots().filter_map(Slot::allocation) {
                if users[allocation].last() != Some(&at) {
                    users[allocation].push(at);
                }
            }
        }
        let mut elided = vec![false; self.steps.len()];
        for copy in (0..self.steps.len()).rev() {
            let step = &self.steps[copy];
            if step.role != Role::Copy {
                continue;
            }
            let (source, target) = (step.reads[0].clone(), step.writes[0].clone());
            elided[copy] =
                [(&target, &source), (&source, &target)].into_iter().any(|(old, new)| {
                    let can_move = |&at: &usize| movable[at] && users[at].len() <= MAX_MOVED_USERS;
                    let Some(allocation) = old.allocation().filter(can_move) else { return false };
                    users[allocation].retain(|&user| !elided[user]);
                    let others: Vec<_> =
                        users[allocation].iter().copied().filter(|&at| at != copy).collect();
                    let moved = new.allocation() != Some(allocation)
                        && self.relocate(allocation, old, new, &others);
                    if let Some(heir) = new.allocation().filter(|_| moved) {
                        users[heir].extend(others);
                    }
                    moved
                });
        }
        let mut elided = elided.into_iter();
        self.steps.retain(|_| elided.next() == Some(false));
    }

    /// Moves `allocation`, which is `old`, to `new` in all of `users`, or else changes nothing.
    fn relocate(&mut self, allocation: usize, old: &Slot, new: &Slot, users: &[usize]) -> bool {
        let Some(relocation) =
            Relocation::new(&old.info, self.allocations[allocation].bytes, &new.info)
        else {
            return false;
        };
        // The caller's outputs are written by one step, which writes nothing else, and not read.
        let sole_write = matches!(users, &[user] if self.steps[user].writes.len() == 1);
        if matches!(new.storage, Storage::Output(_)) && !sole_write {
            return false;
        }
        let follow = |slot: &Slot| match slot.allocation() == Some(allocation) {
            true => {
                Some(Slot { info: relocation.apply(&slot.info)?, storage: new.storage.clone() })
            }
            false => Some(slot.clone()),
        };
        let follow_step = |&user: &usize| {
            let step = &self.steps[user];
            let slots: Vec<_> = step.slots().map(follow).collect::<Option<_>>()?;
            let apart = |a: &Slot, b: &Slot| {
                a.allocation().is_none()
                    || a.allocation() != b.allocation()
                    || Regions::disjoint(&a.info, &b.info)
            };
            let mut writes = step.reads.len()..slots.len();
            let sound = writes.all(|at| slots[..at].iter().all(|other| apart(&slots[at], other)));
            sound.then_some(slots)
        };
        let Some(moved) = users.iter().map(follow_step).collect::<Option<Vec<_>>>() else {
            return false;
        };
        for (&user, slots) in users.iter().zip(moved) {
            self.steps[user].slots_mut().zip(slots).for_each(|(slot, moved)| *slot = moved);
        }
        true
    }

    /// Runs steps in place where the input is not needed afterwards.
    pub(super) fn overwrite_dying_inputs(&mut self) {
        let mut last_use = self.last_uses();
        let mut alias: Vec<_> = (0..self.allocations.len()).collect();
        let rename = |slot: &mut Slot, alias: &[usize]| {
            if let Storage::Arena(allocation) = &mut slot.storage {
                *allocation = alias[*allocation];
            }
        };
        for (at, step) in self.steps.iter_mut().enumerate() {
            step.slots_mut().for_each(|slot| rename(slot, &alias));
            let Some(output) = step.writes.first() else { continue };
            let Some(target) = output.allocation() else { continue };
            let fills = |info: &TensorInfo, allocation: usize| {
                info.is_dense()
                    && info.storage_bytes() == self.allocations[allocation].bytes
                    && info.offset() == 0
            };
            if !step.operator.can_run_in_place() || !fills(&output.info, target) {
                continue;
            }
            let candidates = if step.role == Role::Commutative { 2 } else { 1 };
            let dying =
                step.reads.iter().take(candidates).enumerate().find_map(|(place, input)| {
                    let allocation = input.allocation()?;
                    let alone =
                        step.slots().filter(|slot| slot.allocation() == Some(allocation)).count()
                            == 1;
                    (alone
                        && last_use[allocation] == Some(at)
                        && fills(&input.info, allocation)
                        && same_arrangement(&input.info, &output.info))
                    .then_some((place, allocation))
                });
            if let Some((place, allocation)) = dying {
                (alias[target], last_use[allocation]) = (allocation, last_use[target]);
                step.reads.swap(0, place);
                step.writes[0].storage = Storage::Arena(allocation);
                step.role = Role::InPlace;
            }
        }
        self.kept.iter_mut().for_each(|slot| rename(slot, &alias));
    }
}

fn same_arrangement(a: &TensorInfo, b: &TensorInfo) -> bool {
    (a.shape(), a.data_type(), a.quantization()) == (b.shape(), b.data_type(), b.quantization())
        && (0..a.rank()).all(|axis| a.shape()[axis] == 1 || a.strides()[axis] == b.strides()[axis])
}
