//! Running steps in place where an input is not needed afterwards.

use acl_core::TensorInfo;

use super::relocation::{Cause, Move};
use super::schedule::Schedule;
use crate::slot::{Slot, Storage};
use crate::trace::{Allocation, Role, TracedStep};

/// For each step, the input that it overwrites, if any.
pub(super) fn run(schedule: &mut Schedule<'_>) -> Vec<Option<usize>> {
    let mut last_use = schedule.last_uses();
    let Schedule { steps, positions, allocations, kept, moves } = schedule;
    // For each allocation, the one that has taken its place.
    let mut alias: Vec<_> = (0..allocations.len()).collect();
    let mut overwritten = vec![None; steps.len()];
    for (at, step) in steps.iter_mut().enumerate() {
        step.slots_mut().for_each(|slot| rename(slot, &alias));
        let is_dying = |allocation: usize| last_use[allocation] == Some(at);
        if let Some(Overwrite { input, from, to }) = Overwrite::find(step, allocations, is_dying) {
            alias[from] = to;
            last_use[to] = last_use[from];
            step.writes[0].storage = Storage::Arena(to);
            overwritten[at] = Some(input);
            moves.push(Move::new(
                from,
                Storage::Arena(to),
                positions[at],
                Cause::Overwrites(input),
            ));
        }
    }
    kept.iter_mut().for_each(|slot| rename(slot, &alias));
    overwritten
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
        let candidates = if step.role == Role::Commutative { 2 } else { 1 };
        step.reads.iter().take(candidates).enumerate().find_map(|(input, slot)| {
            let (from, to) = (output.allocation()?, slot.allocation()?);
            let is_alone = step.slots().filter(|other| other.allocation() == Some(to)).count() == 1;
            let is_possible = is_alone && is_dying(to) && suits(output, slot, allocations);
            is_possible.then_some(Self { input, from, to })
        })
    }
}

/// Whether each of the two is all of its allocation, and their elements lie alike.
pub(super) fn suits(output: &Slot, input: &Slot, allocations: &[Allocation]) -> bool {
    let fills_allocation = |Slot { info, storage }: &Slot| {
        let bytes = storage.allocation().map(|at| allocations[at].bytes);
        info.is_dense() && info.offset() == 0 && bytes == Some(info.storage_bytes())
    };
    fills_allocation(output) && fills_allocation(input) && lie_alike(&input.info, &output.info)
}

fn rename(slot: &mut Slot, alias: &[usize]) {
    if let Storage::Arena(allocation) = &mut slot.storage {
        *allocation = alias[*allocation];
    }
}

fn lie_alike(a: &TensorInfo, b: &TensorInfo) -> bool {
    (a.shape(), a.data_type(), a.quantization()) == (b.shape(), b.data_type(), b.quantization())
        && (0..a.rank()).all(|axis| a.shape()[axis] == 1 || a.strides()[axis] == b.strides()[axis])
}
