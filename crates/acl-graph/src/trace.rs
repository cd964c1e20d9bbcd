//! Recording the steps of a run, for tensors of known shapes.
//!
//! A step on constants is carried out at once and leaves no trace. So the same walk over the nodes
//! infers shapes, folds constants and works out the chains of arithmetic on shapes.

use std::sync::Arc;

use acl_core::{Result, Tensor, TensorInfo, TensorPack, TensorViewMut};
use acl_runtime::ops::TensorCopy;
use acl_runtime::{Context, Operator};

use crate::ir::Constant;
use crate::slot::{Slot, Storage};

/// Each cached plan keeps the results that were computed while planning, so they must be small.
pub(crate) const FOLD_LIMIT: usize = 64 << 10;

/// What the memory planner may do with a step.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Compute,
    /// Its two inputs may be swapped, to overwrite the second.
    Commutative,
    /// It may be left out if its input and output can share their memory.
    Copy,
    /// Its output has taken the place of its first input.
    InPlace,
}

/// One of the copies that make up a tensor.
pub(crate) struct Piece<'s> {
    pub source: &'s Slot,
    /// The part of the whole that it fills.
    pub target: TensorInfo,
}

#[derive(Debug)]
pub(crate) struct TracedStep {
    pub node: Arc<str>,
    pub operator: Arc<dyn Operator>,
    pub role: Role,
    pub reads: Vec<Slot>,
    pub writes: Vec<Slot>,
}

impl TracedStep {
    pub(crate) fn slots(&self) -> impl Iterator<Item = &Slot> {
        self.reads.iter().chain(&self.writes)
    }

    pub(crate) fn slots_mut(&mut self) -> impl Iterator<Item = &mut Slot> {
        self.reads.iter_mut().chain(&mut self.writes)
    }
}

/// A range of the arena, which one or more tensors view.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Allocation {
    pub bytes: usize,
    /// Where it lies, if an earlier segment has filled it.
    pub address: Option<usize>,
}

pub(crate) struct Trace<'a> {
    pub ctx: &'a Context,
    /// The name of the node that is being lowered.
    pub node: Arc<str>,
    pub steps: Vec<TracedStep>,
    pub allocations: Vec<Allocation>,
    /// The largest result, in bytes, that is computed at once.
    fold_limit: usize,
}

impl<'a> Trace<'a> {
    pub(crate) fn new(ctx: &'a Context, fold_limit: usize) -> Self {
        Self { ctx, node: "".into(), steps: Vec::new(), allocations: Vec::new(), fold_limit }
    }

    pub(crate) fn allocate(&mut self, info: TensorInfo) -> Slot {
        self.allocations.push(Allocation { bytes: info.storage_bytes(), address: None });
        Slot { info, storage: Storage::Arena(self.allocations.len() - 1) }
    }

    /// The outputs of `operator` on `inputs`.
    pub(crate) fn step(
        &mut self,
        operator: impl Operator + 'static,
        inputs: &[&Slot],
    ) -> Result<Vec<Slot>> {
        self.shared_step(Arc::new(operator), Role::Compute, inputs)
    }

    pub(crate) fn shared_step(
        &mut self,
        operator: Arc<dyn Operator>,
        role: Role,
        inputs: &[&Slot],
    ) -> Result<Vec<Slot>> {
        let infos: Vec<_> = inputs.iter().map(|input| input.info.clone()).collect();
        let outputs = operator.output_infos(&infos)?;
        self.step_into(operator, role, inputs, outputs)
    }

    /// Like [`step`](Self::step), with the caller's choice of the outputs' memory order.
    pub(crate) fn step_into(
        &mut self,
        operator: Arc<dyn Operator>,
        role: Role,
        inputs: &[&Slot],
        outputs: Vec<TensorInfo>,
    ) -> Result<Vec<Slot>> {
        let Some(constants) = self.foldable(inputs.iter().copied(), &outputs) else {
            let writes: Vec<_> = outputs.into_iter().map(|info| self.allocate(info)).collect();
            let reads = inputs.iter().copied().cloned().collect();
            let node = self.node.clone();
            self.steps.push(TracedStep { node, operator, role, reads, writes: writes.clone() });
            return Ok(writes);
        };
        let mut results = outputs.into_iter().map(Tensor::zeros).collect::<Result<Vec<_>>>()?;
        let reads: Vec<_> = constants.iter().map(Constant::view).collect();
        let mut writes: Vec<_> = results.iter_mut().map(Tensor::view_mut).collect();
        operator.execute(self.ctx, TensorPack::new(&reads, &mut writes))?;
        Ok(results.into_iter().map(|tensor| Constant::from(tensor).into()).collect())
    }

    /// A new tensor made of copies.
    pub(crate) fn assemble(&mut self, whole: TensorInfo, pieces: &[Piece<'_>]) -> Result<Slot> {
        let sources = pieces.iter().map(|piece| piece.source);
        let Some(constants) = self.foldable(sources, std::slice::from_ref(&whole)) else {
            let whole = self.allocate(whole);
            for piece in pieces.iter().filter(|piece| !piece.target.is_empty()) {
                self.copy(piece.source, whole.viewed(piece.target.clone()))?;
            }
            return Ok(whole);
        };
        let copy = TensorCopy::new(self.ctx, &whole)?;
        let mut tensor = Tensor::zeros(whole)?;
        for (source, piece) in constants.iter().zip(pieces) {
            let target = TensorViewMut::from_bytes(tensor.as_bytes_mut(), piece.target.clone())?;
            copy.run(self.ctx, source.view(), target)?;
        }
        Ok(Constant::from(tensor).into())
    }

    pub(crate) fn copy(&mut self, source: &Slot, target: Slot) -> Result<()> {
        self.steps.push(TracedStep {
            node: self.node.clone(),
            operator: Arc::new(TensorCopy::new(self.ctx, &source.info)?),
            role: Role::Copy,
            reads: vec![source.clone()],
            writes: vec![target],
        });
        Ok(())
    }

    /// The inputs' elements, if they are known and the outputs are small enough.
    fn foldable<'s>(
        &self,
        inputs: impl Iterator<Item = &'s Slot>,
        outputs: &[TensorInfo],
    ) -> Option<Vec<Constant>> {
        let small = outputs.iter().all(|output| output.storage_bytes() <= self.fold_limit);
        // A broadcast constant takes no memory, but summing it could take days.
        let is_modest = |it: &Constant| {
            it.info.element_count() <= self.fold_limit.max(it.storage.as_bytes().len())
        };
        small.then(|| inputs.map(|slot| slot.constant().filter(is_modest)).collect())?
    }
}
