//! One call of an operator, with all its tensors placed.

use std::sync::Arc;

use acl_core::internal::Regions;
use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_runtime::{Context, Operator};
use smallvec::SmallVec;

use super::memory::{Memory, addressed, outside_arena};
use crate::slot::{Slot, Storage};
use crate::trace::{Allocation, Role, TracedStep};

#[derive(Debug)]
pub(crate) struct Step {
    pub node: Arc<str>,
    pub operator: Arc<dyn Operator>,
    pub in_place: bool,
    pub reads: Vec<Slot>,
    pub writes: Vec<Slot>,
    pub workspace_bytes: usize,
    /// Those of the reads and writes that lie in the arena.
    regions: Regions,
}

impl Step {
    pub(super) fn new(
        step: TracedStep,
        allocations: &[Allocation],
        threads: usize,
    ) -> Result<Self> {
        let place = |slots: &[Slot]| -> Result<Vec<_>> {
            slots.iter().map(|slot| addressed(slot, allocations)).collect()
        };
        let infos = |slots: &[Slot]| Vec::from_iter(slots.iter().map(|slot| slot.info.clone()));
        let in_arena = |slots: &[Slot]| -> Vec<TensorInfo> {
            let chosen = slots.iter().filter(|slot| slot.allocation().is_some());
            chosen.map(|slot| slot.info.clone()).collect()
        };
        let (reads, writes) = (place(&step.reads)?, place(&step.writes)?);
        let in_place = step.role == Role::InPlace;
        let passed = &reads[usize::from(in_place)..];
        let regions = Regions::new(in_arena(passed), in_arena(&writes))?;
        let TracedStep { node, operator, .. } = step;
        let workspace_bytes = operator.workspace_size(&infos(&reads), &infos(&writes), threads)?;
        Ok(Self { node, operator, in_place, reads, writes, workspace_bytes, regions })
    }

    pub(crate) fn run(&self, ctx: &Context, memory: &mut Memory<'_>) -> Result<()> {
        let (mut arena_reads, arena_writes) = self.regions.split(memory.arena)?;
        let mut reads = SmallVec::<[_; 8]>::new();
        for slot in &self.reads[usize::from(self.in_place)..] {
            match outside_arena(slot, memory.inputs, memory.call_results) {
                Some(bytes) => reads.push(TensorView::from_bytes(bytes, slot.info.clone())?),
                None => reads.extend(arena_reads.next()),
            }
        }
        let mut writes: SmallVec<[_; 4]> = arena_writes.collect();
        if let [Slot { info, storage: Storage::Output(output) }] = &self.writes[..] {
            let bytes = memory.outputs[*output].as_bytes_mut();
            writes.push(TensorViewMut::from_bytes(bytes, info.clone())?);
        }
        let pack = TensorPack::new(&reads, &mut writes).with_workspace(memory.workspace);
        let result = match self.in_place {
            true => self.operator.execute_in_place(ctx, pack),
            false => self.operator.execute(ctx, pack),
        };
        result.map_err(|error| error.within(format_args!("node {:?}", self.node)))
    }
}
