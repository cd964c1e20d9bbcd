//! What planning makes: the steps up to a graph break or to the outputs.

use std::sync::atomic::AtomicUsize;

use acl_core::{Result, TensorInfo};
use acl_runtime::Context;

use super::memory::{Memory, addressed};
use super::step::Step;
use crate::ir::{Control, Inputs, ValueId};
use crate::slot::Slot;
use crate::trace::Allocation;

/// Steps that can run without a look at any computed element.
#[derive(Debug)]
pub(crate) struct Segment {
    pub steps: Vec<Step>,
    pub arena_bytes: usize,
    pub workspace_bytes: usize,
    pub end: End,
    /// Of a first segment, the most that it or a later segment needed in the last run.
    pub last_run_bytes: AtomicUsize,
}

impl Segment {
    pub(crate) fn run(&self, ctx: &Context, memory: &mut Memory<'_>) -> Result<()> {
        self.steps.iter().try_for_each(|step| step.run(ctx, memory))
    }
}

#[derive(Debug)]
pub(crate) enum End {
    /// The steps fill the caller's outputs, which have these infos.
    Outputs(Vec<TensorInfo>),
    Break(Box<GraphBreak>),
}

/// Where planning stopped, and all that it needs to go on.
#[derive(Debug)]
pub(crate) struct GraphBreak {
    pub(super) next_node: usize,
    /// The values that later nodes use. The first `awaited` are those whose elements are needed.
    pub(super) live: Vec<(ValueId, Slot)>,
    pub(super) awaited: usize,
    /// The live values of this break and of all before it.
    pub(super) kept_so_far: usize,
    pub(super) allocations: Vec<Allocation>,
    /// What runs before the next segment, if the next node is an If or a Loop.
    pub call: Option<Call>,
}

impl GraphBreak {
    /// The tensors to read, with their offsets in the arena.
    pub(crate) fn awaited(&self) -> impl Iterator<Item = Result<Slot>> {
        self.live[..self.awaited].iter().map(|(_, slot)| addressed(slot, &self.allocations))
    }
}

/// An If or a Loop, with its inputs placed.
#[derive(Debug)]
pub(crate) struct Call {
    pub place: String,
    pub control: Control,
    /// The flow's own inputs.
    pub own: Inputs<Slot>,
    pub captured: Vec<Slot>,
}
