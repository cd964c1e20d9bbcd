//! Removing steps and blocks by letting tensors share memory.
//!
//! Until [`overwrite_dying_inputs`] has run, each element is written once, so a block can be
//! moved without regard to the order of the steps.

use acl_core::TensorInfo;
use acl_core::internal::Regions;

use super::relocation::Relocation;
use super::trace::{Block, Home, Role, Slot, TracedStep};

/// A block that more steps touch stays where it is. Each of its copies would look at them all, so
/// a wide concatenation would take quadratic time.
const MAX_MOVED_USERS: usize = 256;

/// The steps of one stage, and the tensors that must outlast it.
pub(super) struct Schedule {
    pub steps: Vec<TracedStep>,
    pub blocks: Vec<Block>,
    pub kept: Vec<Slot>,
}

impl Schedule {
    /// For each block, the last step that touches it. Kept tensors are touched after the last.
    pub(super) fn last_uses(&self) -> Vec<Option<usize>> {
        let mut last = vec![None; self.blocks.len()];
        for (at, step) in self.steps.iter().enumerate() {
            step.slots().filter_map(Slot::block).for_each(|block| last[block] = Some(at));
        }
        for block in self.kept.iter().filter_map(Slot::block) {
            last[block] = Some(self.steps.len());
        }
        last
    }

    /// Drops the steps whose results were wanted only for their shapes.
    pub(super) fn remove_dead_steps(&mut self) {
        let mut needed = vec![false; self.blocks.len()];
        self.kept.iter().filter_map(Slot::block).for_each(|block| needed[block] = true);
        self.steps.reverse();
        self.steps.retain(|step| {
            let live = step.writes.iter().any(|slot| slot.block().is_none_or(|at| needed[at]));
            step.reads.iter().filter_map(Slot::block).for_each(|block| needed[block] |= live);
            live
        });
        self.steps.reverse();
    }

    /// Leaves out each copy whose readers can read its source, or whose source can be written
    /// straight to its target. Later copies come first, so nested concatenations end in one block.
    pub(super) fn elide_copies(&mut self) {
        let mut movable: Vec<_> = self.blocks.iter().map(|block| block.address.is_none()).collect();
        self.kept.iter().filter_map(Slot::block).for_each(|block| movable[block] = false);
        let mut users = vec![Vec::new(); self.blocks.len()];
        for (at, step) in self.steps.iter().enumerate() {
            for block in step.slots().filter_map(Slot::block) {
                if users[block].last() != Some(&at) {
                    users[block].push(at);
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
                    let Some(block) = old.block().filter(can_move) else { return false };
                    users[block].retain(|&user| !elided[user]);
                    let others: Vec<_> =
                        users[block].iter().copied().filter(|&at| at != copy).collect();
                    let moved =
                        new.block() != Some(block) && self.relocate(block, old, new, &others);
                    if let Some(heir) = new.block().filter(|_| moved) {
                        users[heir].extend(others);
                    }
                    moved
                });
        }
        let mut elided = elided.into_iter();
        self.steps.retain(|_| elided.next() == Some(false));
    }

    /// Moves `block`, which is `old`, to `new` in all of `users`, or else changes nothing.
    fn relocate(&mut self, block: usize, old: &Slot, new: &Slot, users: &[usize]) -> bool {
        let Some(relocation) = Relocation::new(&old.info, self.blocks[block].bytes, &new.info)
        else {
            return false;
        };
        // The caller's outputs are written by one step, which writes nothing else, and not read.
        let sole_write = matches!(users, &[user] if self.steps[user].writes.len() == 1);
        if matches!(new.home, Home::Output(_)) && !sole_write {
            return false;
        }
        let follow = |slot: &Slot| match slot.block() == Some(block) {
            true => Some(Slot { info: relocation.apply(&slot.info)?, home: new.home.clone() }),
            false => Some(slot.clone()),
        };
        let follow_step = |&user: &usize| {
            let step = &self.steps[user];
            let slots: Vec<_> = step.slots().map(follow).collect::<Option<_>>()?;
            let apart = |a: &Slot, b: &Slot| {
                a.block().is_none() || a.block() != b.block() || Regions::disjoint(&a.info, &b.info)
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
        let mut alias: Vec<_> = (0..self.blocks.len()).collect();
        let rename = |slot: &mut Slot, alias: &[usize]| {
            if let Home::Block(block) = &mut slot.home {
                *block = alias[*block];
            }
        };
        for (at, step) in self.steps.iter_mut().enumerate() {
            step.slots_mut().for_each(|slot| rename(slot, &alias));
            let Some(output) = step.writes.first() else { continue };
            let Some(target) = output.block() else { continue };
            let fills = |info: &TensorInfo, block: usize| {
                info.is_dense()
                    && info.storage_bytes() == self.blocks[block].bytes
                    && info.offset() == 0
            };
            if !step.operator.can_run_in_place() || !fills(&output.info, target) {
                continue;
            }
            let candidates = if step.role == Role::Commutative { 2 } else { 1 };
            let dying =
                step.reads.iter().take(candidates).enumerate().find_map(|(place, input)| {
                    let block = input.block()?;
                    let alone =
                        step.slots().filter(|slot| slot.block() == Some(block)).count() == 1;
                    (alone
                        && last_use[block] == Some(at)
                        && fills(&input.info, block)
                        && same_arrangement(&input.info, &output.info))
                    .then_some((place, block))
                });
            if let Some((place, block)) = dying {
                (alias[target], last_use[block]) = (block, last_use[target]);
                step.reads.swap(0, place);
                step.writes[0].home = Home::Block(block);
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
