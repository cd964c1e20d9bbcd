//! One call of an operator, with all its tensors placed.

use std::fmt;
use std::sync::Arc;

use acl_core::internal::Regions;
use acl_core::{Result, TensorPack, TensorView, TensorViewMut};
use acl_runtime::internal::{Prepared, prefetch};
use acl_runtime::{Alias, Context, Operator};
use smallvec::SmallVec;

use super::layout::Layout;
use super::memory::Memory;
use crate::ir::{Elements, List};
use crate::slot::{Slot, Storage};
use crate::trace::TracedStep;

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
    prepared: Option<Box<dyn Prepared>>,
}

impl fmt::Debug for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut step = f.debug_struct("Step");
        step.field("node", &self.node).field("operator", &self.operator).finish_non_exhaustive()
    }
}

impl Step {
    /// It must be [placed](Self::place) before it runs.
    pub(super) fn new(TracedStep { node, operator, reads, writes, .. }: &TracedStep) -> Self {
        Self {
            node: node.clone(),
            operator: operator.clone(),
            in_place: false,
            reads: reads.clone(),
            writes: writes.clone(),
            workspace_bytes: 0,
            regions: Regions::default(),
            prepared: operator.clone().prepare(),
        }
    }

    /// Takes the tensors that the step has been traced with, and plans the operator for them.
    pub(super) fn place(
        &mut self,
        traced: &TracedStep,
        overwrites: Option<usize>,
        layout: &Layout,
        threads: usize,
    ) -> Result<()> {
        if !Arc::ptr_eq(&self.operator, &traced.operator) {
            *self = Self::new(traced);
        }
        for (own, slot) in self.reads.iter_mut().chain(&mut self.writes).zip(traced.slots()) {
            *own = layout.addressed(slot)?;
        }
        self.in_place = overwrites.inspect(|&input| self.reads.swap(0, input)).is_some();
        let (reads, writes) = (&self.reads, &self.writes);
        let [passed, written] = [&reads[usize::from(self.in_place)..], writes].map(|slots| {
            slots.iter().filter(|slot| slot.allocation().is_some()).map(|slot| &slot.info)
        });
        self.regions.replace(passed, written)?;

        let [mut inputs, outputs] =
            [reads, writes].map(|slots| List::from_iter(slots.iter().map(|slot| &slot.info)));
        if self.in_place {
            inputs[0] = outputs[0];
        }
        self.workspace_bytes = match &mut self.prepared {
            Some(prepared) => prepared.plan([&inputs, &outputs], threads)?,
            None => {
                let [inputs, outputs] =
                    [inputs, outputs].map(|infos| Vec::from_iter(infos.into_iter().cloned()));
                self.operator.workspace_size(&inputs, &outputs, threads)?
            }
        };
        Ok(())
    }

    /// Asks for what it points to.
    pub(super) fn prefetch_parts(&self) {
        [&self.reads, &self.writes].into_iter().for_each(|slots| prefetch(&slots[..]));
        [self.regions.reads(), self.regions.writes()].into_iter().for_each(prefetch);
        prefetch(&*self.operator);
        self.prepared.as_deref().into_iter().for_each(prefetch);
    }

    /// Asks for the records of its constants, once it has its parts.
    pub(super) fn prefetch_constants(&self) {
        for slot in &self.reads {
            if let Storage::Constant(Elements::Shared(tensor)) = &slot.storage {
                prefetch(&**tensor);
            }
        }
    }

    pub(super) fn is_prepared(&self) -> bool {
        self.prepared.is_some()
    }

    pub(super) fn written_state(&self) -> Option<&Slot> {
        let is_state = |it: &&Slot| matches!(it.storage, Storage::State(_) | Storage::NextState(_));
        self.writes.first().filter(is_state)
    }

    pub(crate) fn run(&self, ctx: &Context, memory: &mut Memory<'_>) -> Result<()> {
        // A step that writes outside the arena writes nothing else.
        let outside = self.writes.first().filter(|slot| slot.allocation().is_none());
        let parts = memory.split(outside.map(|slot| &slot.storage))?;
        let (mut arena_reads, arena_writes) = self.regions.split(parts.arena)?;
        let mut reads = SmallVec::<[_; 8]>::new();
        for slot in &self.reads[usize::from(self.in_place)..] {
            match parts.readable.outside_arena(slot) {
                Some(bytes) => reads.push(TensorView::from_bytes(bytes, slot.info.clone())?),
                None => reads.extend(arena_reads.next()),
            }
        }
        let mut writes: SmallVec<[_; 4]> = arena_writes.collect();
        if let Some(slot) = outside {
            writes.push(TensorViewMut::from_bytes(parts.written, slot.info.clone())?);
        }
        let pack = TensorPack::new(&reads, &mut writes).with_workspace(parts.workspace);
        let result = match (&self.prepared, self.in_place) {
            (Some(prepared), true) => prepared.run(ctx, pack, &[Alias::FIRST]),
            (Some(prepared), false) => prepared.run(ctx, pack, &[]),
            (None, true) => self.operator.execute_in_place(ctx, pack),
            (None, false) => self.operator.execute(ctx, pack),
        };
        result.map_err(|error| error.within(format_args!("node {:?}", self.node)))
    }
}
