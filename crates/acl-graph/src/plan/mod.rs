//! Turning a program and the shapes of its inputs into steps on one arena.
//!
//! Planning walks the nodes until one needs the elements of a tensor that only the run can give,
//! such as a computed shape. The steps so far make a [`Stage`]. Once they have run, planning
//! resumes with those elements as constants. Most networks have a single stage.
//!
//! An If or a Loop ends a stage too. It runs as a [`Call`], and planning resumes with the shapes of
//! its results.

mod arena;
mod cache;
mod relocation;
mod sharing;
mod step;
pub(crate) mod trace;

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;

use acl_core::internal::ResultExt;
use acl_core::{Result, Tensor, TensorInfo, ensure};
use acl_runtime::Context;
pub(crate) use cache::StageCache;
use sharing::Schedule;
pub(crate) use step::{Memory, Step};
use trace::{Block, Home, Slot, Trace};

use crate::call::Call;
use crate::ir::{Constant, Control, Op, Program, Value, check_parameter_size};
use crate::lower::lower;

/// Each cached plan keeps the results that were computed while planning, so they must be small.
pub(crate) const FOLD_LIMIT: usize = 64 << 10;

/// The most tensors that the pauses of one plan list, all together. Each lists all that outlast it,
/// which is quadratic if there are many of both.
const MAX_KEPT: usize = 1_000_000;

/// Steps that can run without a look at any computed element.
#[derive(Debug)]
pub(crate) struct Stage {
    pub steps: Vec<Step>,
    pub arena_bytes: usize,
    pub workspace_bytes: usize,
    pub end: End,
    /// Of a first stage, the most that it or a later stage needed in the last run.
    pub last_run_bytes: AtomicUsize,
}

#[derive(Debug)]
pub(crate) enum End {
    /// The steps fill the caller's outputs, which have these infos.
    Outputs(Vec<TensorInfo>),
    Pause(Box<Pause>),
}

/// Where planning stopped, and all that it needs to go on.
#[derive(Debug)]
pub(crate) struct Pause {
    next_node: usize,
    /// The values that later nodes use. The first `awaited` are those whose elements are needed.
    live: Vec<(Value, Slot)>,
    awaited: usize,
    /// The live values of this pause and of all before it.
    kept_so_far: usize,
    blocks: Vec<Block>,
    /// What runs before the next stage, if the next node is an If or a Loop.
    pub call: Option<Call>,
}

impl Pause {
    /// The tensors to read, with their offsets in the arena.
    pub(crate) fn awaited(&self) -> impl Iterator<Item = Result<Slot>> {
        self.live[..self.awaited].iter().map(|(_, slot)| step::addressed(slot, &self.blocks))
    }

    /// The call of the next node, whose inputs are all constant or live.
    fn place_call(&self, program: &Program, control: &Control) -> Result<Call> {
        let node = &program.nodes[self.next_node];
        let live: HashMap<_, _> = self.live.iter().map(|(value, slot)| (value, slot)).collect();
        let slot = |value: &Value| match program.constant(*value) {
            Some(constant) => Ok(constant.clone().into()),
            None => step::addressed(live[value], &self.blocks),
        };
        let (own, captured) = node.inputs.split_at(control.flow.own_inputs()[0]);
        Ok(Call {
            place: node.place(),
            control: control.clone(),
            own: own
                .iter()
                .map(|input| input.as_ref().map(slot).transpose())
                .collect::<Result<_>>()?,
            captured: captured.iter().flatten().map(slot).collect::<Result<_>>()?,
        })
    }
}

impl Stage {
    /// The first stage, for contiguous inputs of these shapes.
    pub(crate) fn first(ctx: &Context, program: &Program, inputs: &[TensorInfo]) -> Result<Self> {
        let values = program.inputs.iter().zip(inputs).enumerate();
        let slots = values.map(|(at, ((_, value), info))| {
            (*value, Slot { info: info.clone(), home: Home::Input(at) })
        });
        let trace = Trace::new(ctx, FOLD_LIMIT);
        Planner { program, trace, slots: slots.collect(), kept_so_far: 0 }.plan(0)
    }

    /// The stage after `pause`, given the elements that it awaited.
    pub(crate) fn after(
        ctx: &Context,
        program: &Program,
        pause: &Pause,
        awaited: Vec<Constant>,
    ) -> Result<Self> {
        let known = pause.live.iter().zip(awaited).map(|(live, known)| (live.0, known.into()));
        Planner::resume(ctx, program, pause, pause.next_node, known)
    }

    /// The stage after `pause`, which ended stage number `stage`, given the results of its call.
    pub(crate) fn after_call(
        ctx: &Context,
        program: &Program,
        (pause, stage): (&Pause, usize),
        results: &[Tensor],
    ) -> Result<Self> {
        let slots = results.iter().enumerate().map(|(result, tensor)| Slot {
            info: tensor.info().clone(),
            home: Home::Call { stage, result },
        });
        let known = program.nodes[pause.next_node].outputs.iter().copied().zip(slots);
        Planner::resume(ctx, program, pause, pause.next_node + 1, known)
    }
}

struct Planner<'a> {
    program: &'a Program,
    trace: Trace<'a>,
    /// Every value so far, but for the program's constants.
    slots: HashMap<Value, Slot>,
    kept_so_far: usize,
}

impl Planner<'_> {
    /// Plans from `first_node` on, with what `pause` kept and what has become `known` since.
    fn resume(
        ctx: &Context,
        program: &Program,
        pause: &Pause,
        first_node: usize,
        known: impl Iterator<Item = (Value, Slot)>,
    ) -> Result<Stage> {
        let mut trace = Trace::new(ctx, FOLD_LIMIT);
        let live = pause.live.iter().filter(|(value, _)| program.lifetimes[value.0] > first_node);
        let mut slots: HashMap<_, _> = live.cloned().chain(known).collect();
        let mut renumbered = HashMap::new();
        for (value, _) in &pause.live {
            if let Some(Slot { home: Home::Block(block), .. }) = slots.get_mut(value) {
                *block = *renumbered.entry(*block).or_insert_with(|| {
                    trace.blocks.push(pause.blocks[*block]);
                    trace.blocks.len() - 1
                });
            }
        }
        Planner { program, trace, slots, kept_so_far: pause.kept_so_far }.plan(first_node)
    }

    fn slot(&self, value: Value) -> Slot {
        match self.program.constant(value) {
            Some(constant) => constant.clone().into(),
            None => self.slots[&value].clone(),
        }
    }

    fn plan(mut self, first_node: usize) -> Result<Stage> {
        for (at, node) in self.program.nodes.iter().enumerate().skip(first_node) {
            let mut awaited = Vec::new();
            for value in node.parameters() {
                let slot = self.slot(value);
                if slot.constant().is_none() && !awaited.contains(&value) {
                    check_parameter_size(&slot.info).within(node.place())?;
                    awaited.push(value);
                }
            }
            if !awaited.is_empty() || matches!(node.op, Op::Control(_)) {
                return self.pause(at, awaited);
            }
            let inputs: Vec<_> =
                node.inputs.iter().map(|input| Some(self.slot((*input)?))).collect();
            let outputs = lower(&mut self.trace, node, &inputs)?;
            self.slots.extend(node.outputs.iter().copied().zip(outputs));
        }
        self.deliver()
    }

    fn deliver(mut self) -> Result<Stage> {
        let mut infos = Vec::new();
        for (at, (name, value)) in self.program.outputs.iter().enumerate() {
            let slot = self.slot(*value);
            let info = TensorInfo::new(slot.info.shape(), slot.info.data_type())?;
            self.trace.node = name.as_str().into();
            self.trace.copy(&slot, Slot { info: info.clone(), home: Home::Output(at) })?;
            infos.push(info);
        }
        finish(self.trace, Vec::new(), |_| Ok(End::Outputs(infos)))
    }

    fn pause(mut self, next_node: usize, mut values: Vec<Value>) -> Result<Stage> {
        let awaited = values.len();
        let mut kept: Vec<_> = values.iter().filter_map(|value| self.slots.remove(value)).collect();
        let live = |(value, _): &(Value, Slot)| self.program.lifetimes[value.0] > next_node;
        for (value, slot) in self.slots.into_iter().filter(live) {
            values.push(value);
            kept.push(slot);
        }
        let (program, kept_so_far) = (self.program, self.kept_so_far + kept.len());
        ensure!(
            kept_so_far <= MAX_KEPT,
            "{}: tensors outlast a branch, a loop or a computed shape over {MAX_KEPT} times",
            program.nodes[next_node].place()
        );
        finish(self.trace, kept, |Schedule { blocks, kept, .. }| {
            let live = values.into_iter().zip(kept).collect();
            let mut pause = Pause { next_node, live, awaited, kept_so_far, blocks, call: None };
            if let Op::Control(control) = &program.nodes[next_node].op {
                pause.call = Some(pause.place_call(program, control)?);
            }
            Ok(End::Pause(Box::new(pause)))
        })
    }
}

/// Lays out the memory of the traced steps.
fn finish(
    trace: Trace<'_>,
    kept: Vec<Slot>,
    end: impl FnOnce(Schedule) -> Result<End>,
) -> Result<Stage> {
    let mut schedule = Schedule { steps: trace.steps, blocks: trace.blocks, kept };
    schedule.remove_dead_steps();
    schedule.elide_copies();
    schedule.overwrite_dying_inputs();
    let arena_bytes = arena::place(&mut schedule)?;
    let steps = std::mem::take(&mut schedule.steps).into_iter();
    let steps = steps.map(|step| Step::new(step, &schedule.blocks, trace.ctx.threads()));
    let steps = steps.collect::<Result<Vec<_>>>()?;
    let workspace_bytes = steps.iter().map(|step| step.workspace_bytes).max().unwrap_or(0);
    let last_run_bytes = AtomicUsize::new(0);
    Ok(Stage { steps, arena_bytes, workspace_bytes, end: end(schedule)?, last_run_bytes })
}
