//! Running an If or a Loop, between two stages of the graph around it.

use acl_core::internal::{PerAxis, ResultExt};
use acl_core::{Bool, Element, Result, Tensor, TensorInfo, TensorView, bail, ensure};
use acl_runtime::internal::ScratchBuffer;
use acl_runtime::ops::TensorCopy;

use crate::execute::{Executable, Resources, Scratch, contiguous, perform, provide};
use crate::ir::{Bodies, Control, Flow};
use crate::plan::Memory;
use crate::plan::trace::Slot;

/// A node of [`Control`], with its inputs placed.
#[derive(Debug)]
pub(crate) struct Call {
    pub place: String,
    pub control: Control,
    /// The flow's own inputs, of which some may be left out.
    pub own: Vec<Option<Slot>>,
    pub captured: Vec<Slot>,
}

/// The tensors of one call. They are kept for the next run, which reuses those that fit.
#[derive(Debug, Default)]
pub(crate) struct CallMemory {
    pub results: Vec<Tensor>,
    /// The outputs of a loop's last turn, and of the one before.
    turns: [Vec<Tensor>; 2],
    stacks: Vec<Stack>,
    /// For each body.
    scratches: [Scratch; 2],
}

/// The values that a loop has scanned so far.
#[derive(Debug, Default)]
struct Stack {
    buffer: ScratchBuffer,
    len: usize,
}

impl Stack {
    fn push(&mut self, resources: Resources<'_>, bytes: &[u8]) -> Result<()> {
        let end = self.len + bytes.len();
        resources.buffers.grow(&mut self.buffer, end.next_power_of_two(), self.len)?;
        self.buffer[self.len..end].copy_from_slice(bytes);
        self.len = end;
        Ok(())
    }
}

impl Call {
    /// Leaves the node's outputs in `own.results`.
    pub(crate) fn run(
        &self,
        resources: Resources<'_>,
        outer: &Memory<'_>,
        own: &mut CallMemory,
    ) -> Result<()> {
        let Bodies::Compiled(bodies) = &*self.control.bodies else {
            unreachable!("compiling a graph compiles its bodies");
        };
        match &self.control.flow {
            Flow::If => self.run_if(resources, bodies, outer, own),
            Flow::Loop { empty_stacks, .. } => {
                self.run_loop(resources, &bodies[0], empty_stacks, outer, own)
            }
        }
        .within(&self.place)
    }

    fn input<'m>(&'m self, outer: &'m Memory<'_>, position: usize) -> Result<TensorView<'m>> {
        let Some(slot) = &self.own[position] else { bail!("input {position} is missing") };
        outer.read(slot)
    }

    fn run_if(
        &self,
        resources: Resources<'_>,
        bodies: &[Executable],
        outer: &Memory<'_>,
        CallMemory { results, scratches, .. }: &mut CallMemory,
    ) -> Result<()> {
        let branch = usize::from(!holds(&self.input(outer, 0)?)?);
        let feed = |at: usize| outer.read(&self.captured[at]);
        bodies[branch].run(resources, &feed, &mut scratches[branch], results, perform)
    }

    fn run_loop(
        &self,
        resources: Resources<'_>,
        body: &Executable,
        empty_stacks: &[TensorInfo],
        outer: &Memory<'_>,
        CallMemory { results, turns: [last, next], stacks, scratches: [scratch, _] }: &mut CallMemory,
    ) -> Result<()> {
        let given = |position: usize| self.own[position].as_ref().map(|slot| outer.read(slot));
        let trips = given(0).map_or(Ok(i64::MAX), |trips| single("the trip count", &trips?))?;
        let mut goes_on = given(1).map_or(Ok(true), |condition| holds(&condition?))?;
        let (carried, mut turns) = (self.own.len() - 2, 0);
        stacks.clear();
        stacks.resize_with(empty_stacks.len(), Stack::default);
        while goes_on && turns < trips {
            let (turn, condition) = ([turns], [Bool::from(true)]);
            let feed = |at: usize| match at {
                0 => TensorView::new(&turn, []),
                1 => TensorView::new(&condition, []),
                _ if at >= self.own.len() => outer.read(&self.captured[at - self.own.len()]),
                _ if turns == 0 => self.input(outer, at),
                _ => Ok(last[at - 1].view()),
            };
            body.run(resources, &feed, scratch, next, perform)
                .within(format_args!("turn {turns}"))?;
            for (at, stack) in (1 + carried..).zip(&mut *stacks) {
                if turns > 0 {
                    let (new, old) = (next[at].info(), last[at].info());
                    ensure!(new == old, "a scanned value is {new} in turn {turns}, but was {old}");
                }
                stack.push(resources, next[at].as_bytes())?;
            }
            (goes_on, turns) = (holds(&next[0].view())?, turns + 1);
            std::mem::swap(last, next);
        }

        let Resources { ctx, buffers } = resources;
        results.truncate(carried + stacks.len());
        for at in 0..carried {
            let value = if turns == 0 { self.input(outer, 2 + at)? } else { last[1 + at].view() };
            let result = provide(results, at, &contiguous(value.info())?)?;
            TensorCopy::new(ctx, value.info())?.run(ctx, value, result.view_mut())?;
        }
        for (at, (stack, empty)) in (carried..).zip(stacks.drain(..).zip(empty_stacks)) {
            let info = if turns == 0 {
                empty.clone()
            } else {
                stacked(last[1 + at].info(), turns as usize)?
            };
            provide(results, at, &info)?.as_bytes_mut().copy_from_slice(&stack.buffer[..stack.len]);
            buffers.give_back(stack.buffer);
        }
        Ok(())
    }
}

fn stacked(item: &TensorInfo, count: usize) -> Result<TensorInfo> {
    let mut dims = PerAxis::from(&*item.insert_axis(0)?.shape());
    dims[0] = count;
    TensorInfo::new(dims, item.data_type())
}

fn single<T: Element>(name: &str, view: &TensorView<'_>) -> Result<T> {
    let (info, data_type) = (view.info(), T::DATA_TYPE);
    ensure!(
        info.element_count() == 1 && info.data_type() == data_type,
        "{name} is {info}, but must be one {data_type}"
    );
    view.reshape([])?.get(&[])
}

fn holds(condition: &TensorView<'_>) -> Result<bool> {
    single::<Bool>("the condition", condition).map(bool::from)
}
