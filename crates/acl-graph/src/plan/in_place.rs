//! Running steps in place where an input is not needed afterwards.

use acl_core::TensorInfo;

use super::schedule::Schedule;
use crate::slot::{Slot, Storage};
use crate::trace::{Allocation, Role, TracedStep};

pub(super) fn run(schedule: &mut Schedule) {
    let mut last_use = schedule.last_uses();
    let Schedule { steps, allocations, kept } = schedule;
    // For each allocation, the one that has taken its place.
    let mut alias: Vec<_> = (0..allocations.len()).collect();
    for (at, step) in steps.iter_mut().enumerate() {
        step.slots_mut().for_each(|slot| rename(slot, &alias));
        let is_dying = |allocation: usize| last_use[allocation] == Some(at);
        if let Some(Overwrite { input, from, to }) = Overwrite::find(step, allocations, is_dying) {
            alias[from] = to;
            last_use[to] = last_use[from];
            step.reads.swap(0, input);
            step.writes[0].storage = Storage::Arena(to);
            step.role = Role::InPlace;
        }
    }
    kept.iter_mut().for_each(|slot| rename(slot, &alias));
}

/// A step's first output can move `from` its own allocation `to` that of one `input`.
struct Overwrite {
    input: usize,
    from: usize,
    to: usize,
}

impl Overwrite {
    fn find(
        step: &TracedStep,
        allocations: &[Allocation],
        is_dying: impl Fn(usize) -> bool,
    ) -> Option<Self> {
        let output = step.writes.first().filter(|_| step.operator.can_run_in_place())?;
        let from = filled_allocation(output, allocations)?;
        let candidates = if step.role == Role::Commutative { 2 } else { 1 };
        step.reads.iter().take(candidates).enumerate().find_map(|(input, slot)| {
            let to = filled_allocation(slot, allocations)?;
            let is_alone = step.slots().filter(|other| other.allocation() == Some(to)).count() == 1;
            let suits = is_alone && is_dying(to) && same_arrangement(&slot.info, &output.info);
            suits.then_some(Self { input, from, to })
        })
    }
}

fn rename(slot: &mut Slot, alias: &[usize]) {
    if let Storage::Arena(allocation) = &mut slot.storage {
        *allocation = alias[*allocation];
    }
}

/// The slot's allocation, if it is all of that.
fn filled_allocation(slot: &Slot, allocations: &[Allocation]) -> Option<usize> {
    let info = &slot.info;
    slot.allocation().filter(|&at| {
        info.is_dense() && info.offset() == 0 && info.storage_bytes() == allocations[at].bytes
    })
}

fn same_arrangement(a: &TensorInfo, b: &TensorInfo) -> bool {
    (a.shape(), a.data_type(), a.quantization()) == (b.shape(), b.data_type(), b.quantization())
        && (0..a.rank()).all(|axis| a.shape()[axis] == 1 || a.strides()[axis] == b.strides()[axis])
}
