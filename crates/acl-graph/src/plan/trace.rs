//! Recording the steps of a run, for tensors of known shapes.
//!
//! A step on constants is carried out at once and leaves no trace. So the same walk over the nodes
//! infers shapes, folds constants and works out the chains of arithmetic on shapes.

use std::sync::Arc;

use acl_core::{Result, Tensor, TensorInfo, TensorPack};
use acl_runtime::ops::TensorCopy;
use acl_runtime::{Context, Operator};

use crate::ir::Constant;

/// The memory that holds a tensor.
#[derive(Clone, Debug)]
pub(crate) enum Home {
    Constant(Arc<Tensor>),
    /// One of the caller's inputs.
    Input(usize),
    /// One of the caller's outputs.
    Output(usize),
    /// A result of the If or Loop that followed a stage.
    Call {
        stage: usize,
        result: usize,
    },
    /// A block of the arena, which has no address until all steps are known.
    Block(usize),
}

/// A tensor while planning: a view of some memory.
#[derive(Clone, Debug)]
pub(crate) struct Slot {
    pub info: TensorInfo,
    pub home: Home,
}

impl Slot {
    /// Another view of the same memory.
    pub(crate) fn viewed(&self, info: TensorInfo) -> Self {
        Self { info, home: self.home.clone() }
    }

    pub(crate) fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        Ok(self.viewed(self.info.broadcast_to(shape)?))
    }

    pub(crate) fn constant(&self) -> Option<Constant> {
        let Home::Constant(storage) = &self.home else { return None };
        Some(Constant { storage: storage.clone(), info: self.info.clone() })
    }

    pub(crate) fn block(&self) -> Option<usize> {
        if let Home::Block(block) = self.home { Some(block) } else { None }
    }
}

impl From<Constant> for Slot {
    fn from(constant: Constant) -> Self {
        Self { info: constant.info, home: Home::Constant(constant.storage) }
    }
}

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

#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub bytes: usize,
    /// Where it lies, if an earlier stage has filled it.
    pub address: Option<usize>,
}

pub(crate) struct Trace<'a> {
    pub ctx: &'a Context,
    /// The name of the node that is being lowered.
    pub node: Arc<str>,
    pub steps: Vec<TracedStep>,
    pub blocks: Vec<Block>,
    /// The largest result, in bytes, that is computed at once.
    fold_limit: usize,
}

impl<'a> Trace<'a> {
    pub(crate) fn new(ctx: &'a Context, fold_limit: usize) -> Self {
        Self { ctx, node: "".into(), steps: Vec::new(), blocks: Vec::new(), fold_limit }
    }

    pub(crate) fn allocate(&mut self, info: TensorInfo) -> Slot {
        self.blocks.push(Block { bytes: info.storage_bytes(), address: None });
        Slot { info, home: Home::Block(self.blocks.len() - 1) }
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

    /// A new tensor made of copies: each pair is a source and the part of `whole` that it fills.
    pub(crate) fn assemble(
        &mut self,
        whole: TensorInfo,
        parts: &[(&Slot, TensorInfo)],
    ) -> Result<Slot> {
        let sources = parts.iter().map(|(source, _)| *source);
        let Some(constants) = self.foldable(sources, std::slice::from_ref(&whole)) else {
            let whole = self.allocate(whole);
            for (source, part) in parts.iter().filter(|(_, part)| !part.is_empty()) {
                self.copy(source, whole.viewed(part.clone()))?;
            }
            return Ok(whole);
        };
        let copy = TensorCopy::new(self.ctx, &whole)?;
        let mut tensor = Tensor::zeros(whole)?;
        for (source, (_, part)) in constants.iter().zip(parts) {
            let part = acl_core::TensorViewMut::from_bytes(tensor.as_bytes_mut(), part.clone())?;
            copy.run(self.ctx, source.view(), part)?;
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
