//! Recording the steps of a node, for tensors of known shapes.
//!
//! A step on constants is carried out at once and leaves no trace. So the same walk over the nodes
//! infers shapes, folds constants and works out the chains of arithmetic on shapes.
//!
//! For new shapes a node is *replayed*: lowered again onto what it recorded. It keeps its operators
//! and only gives its steps new tensors. If it asks for other steps than before, the replay fails.

mod recording;

use std::any::TypeId;
use std::ops::Range;
use std::sync::Arc;

use acl_core::{Error, Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_runtime::ops::TensorCopy;
use acl_runtime::{Context, Operator};
pub(crate) use recording::{Allocation, Mark, Recording, Role, TracedStep};
use smallvec::SmallVec;

use crate::ir::{Elements, INLINE_BYTES};
use crate::slot::{Slot, Slots, Storage};

/// Each cached plan keeps the results that were computed while planning, so they must be small.
pub(crate) const FOLD_LIMIT: usize = 64 << 10;

/// The error of a replay that needs another plan. It has no words, so that it takes no memory.
pub(crate) fn divergence() -> Error {
    Error::invalid("")
}

/// One of the copies that make up a tensor.
pub(crate) struct Piece<'s> {
    pub source: &'s Slot,
    /// The part of the whole that it fills.
    pub target: TensorInfo,
}

/// What a node may do while it is lowered.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Licence {
    /// The largest result, in bytes, that is computed at once.
    pub fold_limit: usize,
    /// Whether its parameters are the same in all runs.
    pub has_fixed_parameters: bool,
    /// Whether the caches that it reads are states, which it may write in place.
    pub updates_state: bool,
}

struct Replay {
    /// The part of the node's recording that is still to come.
    rest: Range<Mark>,
    keeps_operators: bool,
}

pub(crate) struct Trace<'a> {
    pub ctx: &'a Context,
    /// The name of the node that is being lowered.
    pub node: &'a Arc<str>,
    pub licence: Licence,
    recording: &'a mut Recording,
    replay: Option<Replay>,
}

impl<'a> Trace<'a> {
    /// One that adds to `recording`, or that writes over what the node has `recorded` there.
    pub(crate) fn new(
        ctx: &'a Context,
        node: &'a Arc<str>,
        licence: Licence,
        recording: &'a mut Recording,
        recorded: Option<Range<Mark>>,
    ) -> Self {
        let replay = recorded.map(|rest| Replay { rest, keeps_operators: true });
        Self { ctx, node, licence, recording, replay }
    }

    pub(crate) fn is_replay(&self) -> bool {
        self.replay.is_some()
    }

    pub(crate) fn is_rigid(&self) -> bool {
        self.recording.is_rigid
    }

    /// Checks that a replay has asked for all that was recorded.
    pub(crate) fn finish(self) -> Result<()> {
        let is_whole = self.replay.is_none_or(|Replay { rest, .. }| rest.start == rest.end);
        is_whole.then_some(()).ok_or_else(divergence)
    }

    /// Notes that lowering this node takes memory from the heap, and has it configure anew.
    pub(crate) fn make_rigid(&mut self) {
        self.recording.is_rigid = true;
        self.replay.iter_mut().for_each(|replay| replay.keeps_operators = false);
    }

    /// In a replay, the position of the next item of one of the recording's lists.
    fn next(&mut self, list: fn(&mut Mark) -> &mut usize) -> Result<Option<usize>> {
        let Some(Replay { rest, .. }) = &mut self.replay else { return Ok(None) };
        let (end, at) = (*list(&mut rest.end), list(&mut rest.start));
        (*at < end).then(|| Some(std::mem::replace(at, *at + 1))).ok_or_else(divergence)
    }

    pub(crate) fn allocate(&mut self, info: TensorInfo) -> Result<Slot> {
        let allocation = Allocation { bytes: info.storage_bytes(), address: None };
        let at = self.next(|mark| &mut mark.allocations)?;
        let at = put(&mut self.recording.allocations, at, allocation);
        Ok(Slot { info, storage: Storage::Arena(at) })
    }

    /// The operator that `configure` makes, which must depend only on the node's options, and on the
    /// types and ranks of its inputs.
    pub(crate) fn operator<O: Operator + 'static>(
        &mut self,
        configure: impl FnOnce() -> Result<O>,
    ) -> Result<Arc<dyn Operator>> {
        let (at, kind) = (self.next(|mark| &mut mark.operators)?, TypeId::of::<O>());
        let may_keep = self.replay.as_ref().is_some_and(|replay| replay.keeps_operators);
        match at.map(|at| &self.recording.operators[at]) {
            Some((recorded, _)) if *recorded != kind => return Err(divergence()),
            Some((_, operator)) if may_keep => return Ok(operator.clone()),
            _ => {}
        }
        let operator: Arc<dyn Operator> = Arc::new(configure()?);
        put(&mut self.recording.operators, at, (kind, operator.clone()));
        Ok(operator)
    }

    /// The outputs on `inputs` of an [`operator`](Self::operator) that serves any sizes.
    pub(crate) fn step<O: Operator + 'static>(
        &mut self,
        configure: impl FnOnce() -> Result<O>,
        inputs: &[&Slot],
    ) -> Result<Slots> {
        let operator = self.operator(configure)?;
        self.shared_step(operator, Role::Compute, inputs)
    }

    /// Like [`step`](Self::step), for an operator that is configured with the node's parameters.
    pub(crate) fn parametric_step<O: Operator + 'static>(
        &mut self,
        configure: impl FnOnce() -> Result<O>,
        inputs: &[&Slot],
    ) -> Result<Slots> {
        if !self.licence.has_fixed_parameters {
            self.make_rigid();
        }
        self.step(configure, inputs)
    }

    /// Like [`step`](Self::step), for an operator that is configured for these sizes.
    pub(crate) fn sized_step(
        &mut self,
        operator: impl Operator + 'static,
        inputs: &[&Slot],
    ) -> Result<Slots> {
        self.make_rigid();
        self.shared_step(Arc::new(operator), Role::Compute, inputs)
    }

    pub(crate) fn shared_step(
        &mut self,
        operator: Arc<dyn Operator>,
        role: Role,
        inputs: &[&Slot],
    ) -> Result<Slots> {
        let infos: SmallVec<[_; 8]> = inputs.iter().map(|input| &input.info).collect();
        let mut outputs = SmallVec::<[_; 4]>::new();
        operator.describe_outputs(&infos, &mut |output| outputs.push(output))?;
        self.step_into(operator, role, inputs, &outputs)
    }

    /// Like [`shared_step`](Self::shared_step), with the caller's choice of the outputs' infos.
    pub(crate) fn step_into(
        &mut self,
        operator: Arc<dyn Operator>,
        role: Role,
        inputs: &[&Slot],
        outputs: &[TensorInfo],
    ) -> Result<Slots> {
        let mut results = Slots::new();
        if !self.can_fold(inputs.iter().copied(), outputs) {
            for info in outputs {
                results.push(self.allocate(info.clone())?);
            }
            return self.record(operator, role, inputs, &results).map(|()| results);
        }
        for info in outputs {
            results.push(self.blank(info)?);
        }
        let reads = inputs.iter().map(|input| elements_of(input));
        let reads = reads.collect::<Result<SmallVec<[_; 4]>>>()?;
        let writes = results.iter_mut().map(|slot| room_in(&mut slot.storage, &slot.info));
        let mut writes = writes.collect::<Result<SmallVec<[_; 2]>>>()?;
        operator.execute(self.ctx, TensorPack::new(&reads, &mut writes))?;
        drop(writes);
        Ok(results)
    }

    /// A new tensor made of copies.
    pub(crate) fn assemble(&mut self, whole: TensorInfo, pieces: &[Piece<'_>]) -> Result<Slot> {
        let sources = pieces.iter().map(|piece| piece.source);
        if !self.can_fold(sources, std::slice::from_ref(&whole)) {
            let whole = self.allocate(whole)?;
            return self.fill(&whole, pieces).map(|()| whole);
        }
        let (copy, mut result) = (TensorCopy::new(self.ctx, &whole)?, self.blank(&whole)?);
        for Piece { source, target } in pieces {
            copy.run(self.ctx, elements_of(source)?, room_in(&mut result.storage, target)?)?;
        }
        Ok(result)
    }

    /// Copies pieces into the memory of `whole`.
    pub(crate) fn fill(&mut self, whole: &Slot, pieces: &[Piece<'_>]) -> Result<()> {
        let mut pieces = pieces.iter().filter(|piece| !piece.target.is_empty());
        pieces.try_for_each(|piece| self.copy(piece.source, whole.viewed(piece.target.clone())))
    }

    pub(crate) fn copy(&mut self, source: &Slot, target: Slot) -> Result<()> {
        let ctx = self.ctx;
        let operator = self.operator(|| TensorCopy::new(ctx, &source.info))?;
        self.record(operator, Role::Copy, &[source], &[target])
    }

    /// A step whose outputs have their memory already.
    pub(crate) fn record(
        &mut self,
        operator: Arc<dyn Operator>,
        role: Role,
        reads: &[&Slot],
        writes: &[Slot],
    ) -> Result<()> {
        let Some(at) = self.next(|mark| &mut mark.steps)? else {
            let (reads, writes) = (reads.iter().copied().cloned().collect(), writes.to_vec());
            let step = TracedStep { node: self.node.clone(), operator, role, reads, writes };
            self.recording.steps.push(step);
            self.recording.is_retraced.push(true);
            return Ok(());
        };
        let (step, slots) = (&mut self.recording.steps[at], reads.iter().copied().chain(writes));
        let is_alike = (step.role, step.reads.len()) == (role, reads.len())
            && step.writes.len() == writes.len()
            && step.slots().zip(slots.clone()).all(|(old, new)| {
                old.storage.is_like(&new.storage) && old.has_type_and_rank_of(new)
            });
        if !is_alike {
            return Err(divergence());
        }
        step.slots_mut().zip(slots).for_each(|(old, new)| old.clone_from(new));
        (step.operator, self.recording.is_retraced[at]) = (operator, true);
        Ok(())
    }

    /// Whether the inputs' elements are known, and the outputs are small enough.
    fn can_fold<'s>(
        &self,
        mut inputs: impl Iterator<Item = &'s Slot>,
        outputs: &[TensorInfo],
    ) -> bool {
        let limit = self.licence.fold_limit;
        // A broadcast constant takes no memory, but summing it could take days.
        let is_modest = |Slot { info, storage }: &Slot| {
            matches!(storage, Storage::Constant(elements)
                if info.element_count() <= limit.max(elements.as_bytes().len()))
        };
        inputs.all(is_modest) && outputs.iter().all(|output| output.storage_bytes() <= limit)
    }

    /// A constant that is yet to be filled.
    fn blank(&mut self, info: &TensorInfo) -> Result<Slot> {
        self.recording.is_rigid |= info.storage_bytes() > INLINE_BYTES;
        Ok(Slot { info: info.clone(), storage: Storage::Constant(Elements::zeros(info)?) })
    }
}

/// Replaces the item `at` a position, or else adds one. It returns the position.
fn put<T>(list: &mut Vec<T>, at: Option<usize>, item: T) -> usize {
    match at {
        Some(at) => list[at] = item,
        None => list.push(item),
    }
    at.unwrap_or(list.len() - 1)
}

fn elements_of(constant: &Slot) -> Result<TensorView<'_>> {
    let Storage::Constant(elements) = &constant.storage else { unreachable!("it can be folded") };
    TensorView::from_bytes(elements.as_bytes(), constant.info.clone())
}

fn room_in<'s>(blank: &'s mut Storage, info: &TensorInfo) -> Result<TensorViewMut<'s>> {
    let Storage::Constant(elements) = blank else { unreachable!("a blank is a constant") };
    TensorViewMut::from_bytes(elements.as_bytes_mut(), info.clone())
}
