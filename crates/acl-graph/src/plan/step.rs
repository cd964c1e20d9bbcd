//! One call of an operator, with all its tensors placed.

use std::sync::Arc;

use acl_core::internal::Regions;
use acl_core::{Result, Tensor, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_runtime::{Context, Operator};
use smallvec::SmallVec;

use super::trace::{Block, Home, Role, Slot, TracedStep};
use crate::call::CallMemory;

/// The memory of a run.
pub(crate) struct Memory<'a> {
    /// The bytes of each input, in row-major order.
    pub inputs: &'a [&'a [u8]],
    /// For each stage, those of the call that follows it.
    pub calls: &'a [CallMemory],
    pub outputs: &'a mut [Tensor],
    pub arena: &'a mut [u8],
    pub workspace: &'a mut [u8],
}

impl Memory<'_> {
    /// The elements of a slot whose offset counts from the start of the arena, if it is there.
    pub(crate) fn read<'s>(&'s self, slot: &'s Slot) -> Result<TensorView<'s>> {
        let bytes = outside_arena(slot, self.inputs, self.calls).unwrap_or(self.arena);
        TensorView::from_bytes(bytes, slot.info.clone())
    }
}

fn outside_arena<'a>(
    slot: &'a Slot,
    inputs: &[&'a [u8]],
    calls: &'a [CallMemory],
) -> Option<&'a [u8]> {
    match &slot.home {
        Home::Constant(storage) => Some(storage.as_bytes()),
        Home::Input(input) => Some(inputs[*input]),
        Home::Call { stage, result } => Some(calls[*stage].results[*result].as_bytes()),
        Home::Output(_) | Home::Block(_) => None,
    }
}

/// The slot with its offset counted from the start of the arena instead of its block.
pub(super) fn addressed(slot: &Slot, blocks: &[Block]) -> Result<Slot> {
    let address = slot.block().and_then(|block| blocks[block].address).unwrap_or(0);
    let offset = slot.info.offset() + address / slot.info.data_type().size();
    Ok(slot.viewed(slot.info.clone().with_strides(slot.info.strides(), offset)?))
}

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
    pub(super) fn new(step: TracedStep, blocks: &[Block], threads: usize) -> Result<Self> {
        let place = |slots: &[Slot]| -> Result<Vec<_>> {
            slots.iter().map(|slot| addressed(slot, blocks)).collect()
        };
        let infos = |slots: &[Slot], all: bool| -> Vec<TensorInfo> {
            let chosen = slots.iter().filter(|slot| all || slot.block().is_some());
            chosen.map(|slot| slot.info.clone()).collect()
        };
        let (reads, writes) = (place(&step.reads)?, place(&step.writes)?);
        let in_place = step.role == Role::InPlace;
        let passed = &reads[usize::from(in_place)..];
        let regions = Regions::new(infos(passed, false), infos(&writes, false))?;
        let TracedStep { node, operator, .. } = step;
        let workspace_bytes =
            operator.workspace_size(&infos(&reads, true), &infos(&writes, true), threads)?;
        Ok(Self { node, operator, in_place, reads, writes, workspace_bytes, regions })
    }

    pub(crate) fn run(&self, ctx: &Context, memory: &mut Memory<'_>) -> Result<()> {
        let (mut arena_reads, arena_writes) = self.regions.split(memory.arena)?;
        let mut reads = SmallVec::<[_; 8]>::new();
        for slot in &self.reads[usize::from(self.in_place)..] {
            match outside_arena(slot, memory.inputs, memory.calls) {
                Some(bytes) => reads.push(TensorView::from_bytes(bytes, slot.info.clone())?),
                None => reads.extend(arena_reads.next()),
            }
        }
        let mut writes: SmallVec<[_; 4]> = arena_writes.collect();
        if let [Slot { info, home: Home::Output(output) }] = &self.writes[..] {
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
