//! The means of one run: the threads, the workspace, and the operands as they were planned.

use std::array::from_fn;
use std::borrow::Cow;

use acl_core::{Result, TensorPack, TensorView, TensorViewMut};
use arrayvec::ArrayVec;

use super::interface::Alias;
use super::planner::{Detours, Sorted, place_in_pack, sort};
use super::planner::{MAX_OUTPUTS, MAX_STAGED_INPUTS, MakePlan, Outputs, PackInputs, Planner};
use crate::Context;
use crate::engine::InOut;
use crate::staging::transfer;
use crate::workspace::{Budget, Lease, Reserved, TensorReservation, Workspace};

/// What `compute` works with. The plan has counted the operands, so asking for one cannot fail.
pub(crate) struct Run<'a> {
    pub ctx: &'a Context,
    pub workspace: Workspace<'a>,
    /// Without those of `aliases`.
    inputs: &'a [TensorView<'a>],
    aliases: &'a [Alias],
    /// Each can be taken once.
    outputs: [Option<TensorViewMut<'a>>; MAX_OUTPUTS],
}

impl<'a> Run<'a> {
    /// The first inputs and the first outputs.
    pub(crate) fn operands<const I: usize, const O: usize>(
        &mut self,
    ) -> ([&'a TensorView<'a>; I], [TensorViewMut<'a>; O]) {
        (from_fn(|index| self.input(index)), from_fn(|index| self.output(index)))
    }

    /// The inputs as [`Planner::sorted_inputs`](super::Planner::sorted_inputs) sorts them.
    pub(crate) fn sorted_inputs<const REQUIRED: usize, const OPTIONAL: usize>(
        &self,
        present: [bool; OPTIONAL],
    ) -> Sorted<&'a TensorView<'a>, REQUIRED, OPTIONAL> {
        sort(|index| self.input(index), present)
    }

    /// The inputs of an operator that allows no aliases.
    pub(crate) fn all_inputs(&self) -> &'a [TensorView<'a>] {
        self.inputs
    }

    pub(crate) fn input(&self, index: usize) -> &'a TensorView<'a> {
        self.optional_input(index).expect("the plan has this input")
    }

    /// An input, unless there are fewer or an output holds it.
    pub(crate) fn optional_input(&self, index: usize) -> Option<&'a TensorView<'a>> {
        let is_listed = self.aliases.iter().all(|alias| alias.input != index);
        self.inputs.get(place_in_pack(index, self.aliases)).filter(|_| is_listed)
    }

    pub(crate) fn output(&mut self, index: usize) -> TensorViewMut<'a> {
        self.optional_output(index).expect("the plan has this output")
    }

    /// An output, unless there are fewer.
    pub(crate) fn optional_output(&mut self, index: usize) -> Option<TensorViewMut<'a>> {
        self.outputs[index].take()
    }

    /// The input and the output of an alias, whether or not they are in one place.
    pub(crate) fn in_out(&mut self, alias: Alias) -> InOut<'a, 'a> {
        InOut { src: self.optional_input(alias.input), dst: self.output(alias.output) }
    }

    /// The scratch memory that the plan reserved.
    pub(crate) fn claim<R: Reserved<'a>>(&mut self, reserved: &R) -> Result<R::Memory> {
        self.workspace.claim(reserved)
    }

    /// What one of several passes writes: the tensor reserved for it, or for the last the output.
    pub(crate) fn target(&mut self, room: &Option<TensorReservation>) -> Result<TensorViewMut<'a>> {
        room.as_ref().map(|it| self.claim(it)).unwrap_or_else(|| Ok(self.output(0)))
    }
}

type Compute<'a> = &'a dyn Fn(&mut Run<'_>) -> Result<()>;

/// Plans a run and launches it, unless it has nothing to compute.
pub(super) fn execute(
    ctx: &Context,
    pack: TensorPack<'_, '_>,
    aliases: &[Alias],
    plan: MakePlan<'_>,
    compute: Compute<'_>,
) -> Result<()> {
    let (inputs, outputs) = (PackInputs::new(&pack, aliases)?, &*pack.outputs);
    let mut planner = Planner::new(&inputs, Outputs::Given(&outputs, ctx.threads()));
    plan(&mut planner)?;
    planner.finish()?.map_or(Ok(()), |needs| launch(ctx, pack, aliases, &needs, compute))
}

/// Leases the workspace, stages the operands, and calls `compute` once.
pub(super) fn launch(
    ctx: &Context,
    pack: TensorPack<'_, '_>,
    aliases: &[Alias],
    (budget, detours): &(Budget, Detours),
    compute: Compute<'_>,
) -> Result<()> {
    // The workspace is for so many threads, and another thread may resize the pool.
    let ctx = &*match budget.bytes() {
        0 => Cow::Borrowed(ctx),
        _ => ctx.holding(budget.threads()),
    };
    let mut lease = Lease::new(ctx, pack.workspace, budget.bytes())?;
    let mut workspace = lease.workspace();

    let (mut inputs, mut views) = (pack.inputs, ArrayVec::<_, MAX_STAGED_INPUTS>::new());
    if !detours.inputs.is_empty() {
        views.extend(inputs.iter().cloned());
        // An input that an output holds is staged with that.
        let is_listed = |index: usize| aliases.iter().all(|alias| alias.input != index);
        for (index, staged) in detours.inputs.iter().filter(|(index, _)| is_listed(*index)) {
            let place = place_in_pack(*index, aliases);
            views[place] = staged.read(ctx, &inputs[place], &mut workspace)?;
        }
        inputs = &views;
    }

    let mut stand_ins = [const { None }; MAX_OUTPUTS];
    for &(index, ref staged) in &detours.outputs {
        let dst = &pack.outputs[index];
        let stand_in = stand_ins[index].insert(staged.stand_in(dst.info(), &mut workspace)?);
        if aliases.iter().any(|alias| alias.output == index) {
            transfer(ctx, &dst.view(), stand_in.view_mut())?;
        }
    }

    let mut run = Run { ctx, workspace, inputs, aliases, outputs: Default::default() };
    let outputs = pack.outputs.iter_mut().zip(&mut stand_ins);
    for (slot, (dst, stand_in)) in run.outputs.iter_mut().zip(outputs) {
        *slot = Some(stand_in.as_mut().map_or_else(|| dst.view_mut(), TensorViewMut::view_mut));
    }
    compute(&mut run)?;

    for (dst, stand_in) in pack.outputs.iter_mut().zip(&stand_ins) {
        if let Some(stand_in) = stand_in {
            transfer(ctx, &stand_in.view(), dst.view_mut())?;
        }
    }
    Ok(())
}
