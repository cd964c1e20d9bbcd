//! Running a Loop, between two segments of the graph around it.
//!
//! The carried values are states of the body. So one that does not change is not copied, and one
//! that the body appends to grows in place.

use acl_core::internal::{PerAxis, ResultExt};
use acl_core::{Bool, Result, Tensor, TensorInfo, TensorView, ensure};
use acl_runtime::internal::ScratchBuffer;
use acl_runtime::ops::TensorCopy;

use super::executable::{Executable, Job, Resources, Scratch};
use super::outputs::provide;
use super::states::States;
use crate::ir::ports::while_loop::{CARRIED, CONDITION, TRIP_COUNT};
use crate::ir::{Flow, Inputs, List};
use crate::plan::{Binding, Memory, StatePair, holds, single};
use crate::report::Reporter;
use crate::slot::{Slot, contiguous};

/// The body of a Loop. Besides the carried values, it takes the number of the iteration, a condition
/// and the captured values. It gives a condition and the scanned values.
#[derive(Debug)]
pub(super) struct Body {
    executable: Executable,
    binding: Binding,
    /// Otherwise it passes on the condition that it is given, which holds, and gives none.
    has_condition: bool,
    empty_stacks: Vec<TensorInfo>,
}

/// A Loop that is about to run.
pub(super) struct LoopCall<'c, 'm> {
    pub resources: Resources<'c>,
    pub inputs: &'c Inputs<Slot>,
    /// The memory of the graph around it.
    pub outer: &'c Memory<'m>,
}

/// The plans and the tensors of a loop. They are kept for the next run, which reuses those that fit.
#[derive(Debug, Default)]
pub(super) struct LoopScratch {
    body: Scratch,
    carried: States,
    /// The condition and the scanned values of the last iteration.
    outputs: Vec<Tensor>,
    stacks: Vec<Stack>,
}

/// The values that a loop has scanned so far.
#[derive(Debug, Default)]
struct Stack {
    buffer: ScratchBuffer,
    len: usize,
    item: Option<TensorInfo>,
}

impl Stack {
    fn push(&mut self, resources: Resources<'_>, item: &Tensor) -> Result<()> {
        let (new, old) = (item.info(), self.item.get_or_insert_with(|| item.info().clone()));
        ensure!(new == old, "a scanned value is {new}, but was {old}");
        let end = self.len + item.as_bytes().len();
        resources.buffers.grow(&mut self.buffer, end.next_power_of_two(), self.len)?;
        self.buffer[self.len..end].copy_from_slice(item.as_bytes());
        self.len = end;
        Ok(())
    }
}

impl Body {
    pub(super) fn new(flow: &Flow, executable: Executable) -> Self {
        let Flow::Loop { carried, empty_stacks } = flow else { unreachable!("Ifs are inlined") };
        let pairs =
            Vec::from_iter((0..*carried).map(|at| StatePair { input: 2 + at, output: 1 + at }));
        let program = &executable.program;
        let has_condition = program.outputs[0].1 != program.inputs[1].1;
        let requests = &Binding::default_requests(program, &pairs)[usize::from(!has_condition)..];
        let binding = Binding::new(program, &pairs, requests);
        Self { executable, binding, has_condition, empty_stacks: empty_stacks.clone() }
    }

    /// Fills `results` with the last carried values, and then the stacks.
    pub(super) fn run(
        &self,
        call: LoopCall<'_, '_>,
        scratch: &mut LoopScratch,
        mut reporter: Option<&mut Reporter>,
        results: &mut Vec<Tensor>,
    ) -> Result<()> {
        let (Resources { ctx, buffers, .. }, rules) = (call.resources, &self.binding.states);
        if scratch.carried.infos.len() != rules.len() {
            scratch.carried = States::new(rules.len(), false);
        }
        for (at, rule) in rules.iter().enumerate() {
            let first = call.outer.read(call.inputs.required(CARRIED.nth(at))?)?;
            scratch.carried.assign(ctx, at, first, rule.growth_axis)?;
        }
        scratch.stacks.clear();
        scratch.stacks.resize_with(self.empty_stacks.len(), Stack::default);
        reporter.iter_mut().for_each(|reporter| reporter.loops += 1);
        let iterations = self.iterate(&call, scratch, reporter.as_deref_mut())?;
        reporter.iter_mut().for_each(|reporter| reporter.loops -= 1);

        results.truncate(rules.len() + scratch.stacks.len());
        for at in 0..rules.len() {
            let value = scratch.carried.view(at);
            let result = provide(results, at, &contiguous(value.info())?)?;
            TensorCopy::new(ctx, value.info())?.run(ctx, value, result.view_mut())?;
        }
        scratch.carried.trim();
        for (at, stack) in scratch.stacks.drain(..).enumerate() {
            let info = match &stack.item {
                Some(item) => stacked(item, iterations)?,
                None => self.empty_stacks[at].clone(),
            };
            let result = provide(results, rules.len() + at, &info)?;
            result.as_bytes_mut().copy_from_slice(&stack.buffer[..stack.len]);
            buffers.give_back(stack.buffer);
        }
        Ok(())
    }

    /// Runs the iterations, and counts them.
    fn iterate(
        &self,
        &LoopCall { resources, inputs, outer }: &LoopCall<'_, '_>,
        LoopScratch { body, carried, outputs, stacks }: &mut LoopScratch,
        mut reporter: Option<&mut Reporter>,
    ) -> Result<usize> {
        let given = |port| inputs.get(port).map(|slot| outer.read(slot)).transpose();
        let trips = given(TRIP_COUNT)?.map_or(Ok(i64::MAX), |it| single("the trip count", &it))?;
        let mut goes_on = given(CONDITION)?.map_or(Ok(true), |it| holds(&it))?;
        // Constants that the body has taken over leave gaps.
        let first_captured = CARRIED.nth(self.binding.states.len());
        let captured: List<_> = inputs.present_from(first_captured).collect();

        let mut iterations = 0;
        while goes_on && iterations < trips {
            let (number, condition) = ([iterations], [Bool::from(true)]);
            let feed = |position: usize| match position {
                0 => TensorView::new(&number, []),
                1 => TensorView::new(&condition, []),
                _ => outer.read(captured[position - 2]),
            };
            let (binding, reporter) = (&self.binding, reporter.as_deref_mut());
            let job = Job { binding, feed: &feed, states: carried, outputs, reporter };
            let result = self.executable.run(resources, body, job).and_then(|()| {
                let (condition, scanned) = outputs.split_at(usize::from(self.has_condition));
                let mut scanned = scanned.iter().zip(&mut *stacks);
                scanned.try_for_each(|(item, stack)| stack.push(resources, item))?;
                condition.first().map_or(Ok(true), |it| holds(&it.view()))
            });
            goes_on = result.within(format_args!("iteration {iterations}"))?;
            iterations += 1;
        }
        Ok(iterations as usize)
    }
}

fn stacked(item: &TensorInfo, count: usize) -> Result<TensorInfo> {
    let mut dims = PerAxis::from(&*item.insert_axis(0)?.shape());
    dims[0] = count;
    TensorInfo::new(dims, item.data_type())
}
