//! Running an If or a Loop, between two segments of the graph around it.

use acl_core::internal::{PerAxis, ResultExt};
use acl_core::{Bool, Element, Result, Tensor, TensorInfo, TensorView, ensure};
use acl_runtime::internal::ScratchBuffer;
use acl_runtime::ops::TensorCopy;

use super::feed::Feed;
use super::resources::{Resources, provide};
use crate::ir::ports::{if_else, while_loop};
use crate::plan::{Call, Memory};
use crate::slot::contiguous;

/// Runs the body at a position among those of the node, and fills a list with its outputs.
type RunBody<'r> = &'r mut dyn FnMut(usize, Feed<'_, '_>, &mut Vec<Tensor>) -> Result<()>;

/// An If or a Loop that is about to run.
pub(super) struct Caller<'c, 'm> {
    pub call: &'c Call,
    /// The memory of the graph around it.
    pub outer: &'c Memory<'m>,
    pub run_body: RunBody<'c>,
}

/// The tensors of a loop. They are kept for the next run, which reuses those that fit.
#[derive(Debug, Default)]
pub(super) struct LoopMemory {
    /// The body's outputs in the last iteration.
    last: Vec<Tensor>,
    /// Room for those of the next.
    next: Vec<Tensor>,
    stacks: Vec<Stack>,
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

impl Caller<'_, '_> {
    pub(super) fn run_if(self, results: &mut Vec<Tensor>) -> Result<()> {
        let Self { call, outer, run_body } = self;
        let condition = outer.read(call.own.required(if_else::CONDITION)?)?;
        let feed = |at: usize| outer.read(&call.captured[at]);
        run_body(usize::from(!holds(&condition)?), &feed, results)
    }

    pub(super) fn run_loop(
        self,
        resources: Resources<'_>,
        empty_stacks: &[TensorInfo],
        LoopMemory { last, next, stacks }: &mut LoopMemory,
        results: &mut Vec<Tensor>,
    ) -> Result<()> {
        let Self { call, outer, run_body } = self;
        let given = |port| call.own.get(port).map(|slot| outer.read(slot)).transpose();
        let trips = match given(while_loop::TRIP_COUNT)? {
            Some(trips) => single("the trip count", &trips)?,
            None => i64::MAX,
        };
        let mut goes_on = given(while_loop::CONDITION)?.map_or(Ok(true), |it| holds(&it))?;
        let initial = |at: usize| outer.read(call.own.required(while_loop::CARRIED.nth(at))?);
        let carried = call.own.count() - while_loop::CARRIED.position();
        stacks.clear();
        stacks.resize_with(empty_stacks.len(), Stack::default);

        let mut iterations = 0;
        while goes_on && iterations < trips {
            let (number, condition) = ([iterations], [Bool::from(true)]);
            let feed = |position: usize| match BodyInput::at(position, carried) {
                BodyInput::Iteration => TensorView::new(&number, []),
                BodyInput::Condition => TensorView::new(&condition, []),
                BodyInput::Carried(at) if iterations == 0 => initial(at),
                BodyInput::Carried(at) => Ok(BodyOutputs::of(last, carried).carried[at].view()),
                BodyInput::Captured(at) => outer.read(&call.captured[at]),
            };
            run_body(0, &feed, next).within(format_args!("iteration {iterations}"))?;
            let outputs = BodyOutputs::of(next, carried);
            for (at, (item, stack)) in outputs.scanned.iter().zip(&mut *stacks).enumerate() {
                if iterations > 0 {
                    let (new, old) =
                        (item.info(), BodyOutputs::of(last, carried).scanned[at].info());
                    ensure!(
                        new == old,
                        "a scanned value is {new} in iteration {iterations}, but was {old}"
                    );
                }
                stack.push(resources, item.as_bytes())?;
            }
            goes_on = holds(&outputs.condition.view())?;
            iterations += 1;
            std::mem::swap(last, next);
        }

        let Resources { ctx, buffers } = resources;
        let last = (iterations > 0).then(|| BodyOutputs::of(last, carried));
        results.truncate(carried + stacks.len());
        for at in 0..carried {
            let value = last.map_or_else(|| initial(at), |last| Ok(last.carried[at].view()))?;
            let result = provide(results, at, &contiguous(value.info())?)?;
            TensorCopy::new(ctx, value.info())?.run(ctx, value, result.view_mut())?;
        }
        for (at, stack) in stacks.drain(..).enumerate() {
            let info = match last {
                Some(last) => stacked(last.scanned[at].info(), iterations as usize)?,
                None => empty_stacks[at].clone(),
            };
            let result = provide(results, carried + at, &info)?;
            result.as_bytes_mut().copy_from_slice(&stack.buffer[..stack.len]);
            buffers.give_back(stack.buffer);
        }
        Ok(())
    }
}

/// An input of a loop's body.
enum BodyInput {
    Iteration,
    Condition,
    Carried(usize),
    Captured(usize),
}

impl BodyInput {
    fn at(position: usize, carried: usize) -> Self {
        match position {
            0 => Self::Iteration,
            1 => Self::Condition,
            _ if position - 2 < carried => Self::Carried(position - 2),
            _ => Self::Captured(position - 2 - carried),
        }
    }
}

/// The outputs of a loop's body.
#[derive(Clone, Copy)]
struct BodyOutputs<'t> {
    condition: &'t Tensor,
    carried: &'t [Tensor],
    scanned: &'t [Tensor],
}

impl<'t> BodyOutputs<'t> {
    fn of(outputs: &'t [Tensor], carried: usize) -> Self {
        let (carried, scanned) = outputs[1..].split_at(carried);
        Self { condition: &outputs[0], carried, scanned }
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
