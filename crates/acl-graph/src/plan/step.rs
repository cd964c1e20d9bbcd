//! One call of an operator, with all its tensors placed.

use std::fmt;
use std::sync::Arc;

use acl_core::internal::Regions;
use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_runtime::internal::Prepared;
use acl_runtime::{Alias, Context, Operator};
use smallvec::SmallVec;

use super::memory::{Memory, addressed, outside_arena};
use crate::slot::{Slot, Storage};
use crate::trace::{Allocation, Role, TracedStep};

pub(crate) struct Step {
    pub node: Arc<str>,
    pub operator: Arc<dyn Operator>,
    pub in_place: bool,
    pub reads: Vec<Slot>,
    pub writes: Vec<Slot>,
    pub workspace_bytes: usize,
    /// Those of the reads and writes that lie in the arena.
    regions: Regions,
    /// The operator's plan for these tensors, if it keeps one. Planning them anew on every run costs
    /// a small network a few percent, on the one thread that the others wait for.
    prepared: Option<Prepared>,
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut step = f.debug_struct("Step");
        step.field("node", &self.node).field("operator", &self.operator).finish_non_exhaustive()
    }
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
        let (mut inputs, outputs) = (infos(&reads), infos(&writes));
        let workspace_bytes = operator.workspace_size(&inputs, &outputs, threads)?;
        if in_place {
            inputs[0] = outputs[0].clone();
        }
        let prepared = operator.clone().prepare([&inputs, &outputs], threads);
        Ok(Self { node, operator, in_place, reads, writes, workspace_bytes, regions, prepared })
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
        let result = match (&self.prepared, self.in_place) {
            (Some(run), true) => run(ctx, pack, &[Alias::FIRST]),
            (Some(run), false) => run(ctx, pack, &[]),
            (None, true) => self.operator.execute_in_place(ctx, pack),
            (None, false) => self.operator.execute(ctx, pack),
        };
        result.map_err(|error| error.within(format_args!("node {:?}", self.node)))
    }
}
