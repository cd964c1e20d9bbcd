//! Lowering nodes one after another, up to the next graph break.

use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;

use acl_core::internal::ResultExt;
use acl_core::{Result, Tensor, TensorInfo, ensure};
use acl_runtime::Context;

use super::memory::addressed;
use super::schedule::Schedule;
use super::segment::{Call, End, GraphBreak, Segment};
use super::step::Step;
use super::{arena, copy_elision, in_place};
use crate::ir::{Constant, Control, Op, Program, ValueId, check_parameter_size};
use crate::lower::lower;
use crate::slot::{Slot, Storage, contiguous};
use crate::trace::{FOLD_LIMIT, Trace};

/// The most tensors that the graph breaks of one plan list, all together. Each lists all that
/// outlast it, which is quadratic if there are many of both.
const MAX_KEPT: usize = 1_000_000;

/// The first segment, for contiguous inputs of these shapes.
pub(crate) fn first(ctx: &Context, program: &Program, inputs: &[TensorInfo]) -> Result<Segment> {
    let values = program.inputs.iter().zip(inputs).enumerate();
    let slots = values.map(|(at, ((_, value), info))| {
        (*value, Slot { info: info.clone(), storage: Storage::Input(at) })
    });
    let trace = Trace::new(ctx, FOLD_LIMIT);
    Planner { program, trace, slots: slots.collect(), kept_so_far: 0 }.plan(0)
}

/// The segment after a graph break, given the elements that it awaited.
pub(crate) fn after_elements(
    ctx: &Context,
    program: &Program,
    graph_break: &GraphBreak,
    awaited: Vec<Constant>,
) -> Result<Segment> {
    let values = graph_break.live.iter().map(|(value, _)| *value);
    let known = values.zip(awaited.into_iter().map(Slot::from));
    Planner::resume(ctx, program, graph_break, graph_break.next_node, known)
}

/// The segment after the graph break that ended number `segment`, given the results of its call.
pub(crate) fn after_call(
    ctx: &Context,
    program: &Program,
    graph_break: &GraphBreak,
    segment: usize,
    results: &[Tensor],
) -> Result<Segment> {
    let slots = results.iter().enumerate().map(|(result, tensor)| Slot {
        info: tensor.info().clone(),
        storage: Storage::Call { segment, result },
    });
    let known = program.nodes[graph_break.next_node].outputs.iter().copied().zip(slots);
    Planner::resume(ctx, program, graph_break, graph_break.next_node + 1, known)
}

struct Planner<'a> {
    program: &'a Program,
    trace: Trace<'a>,
    /// Every value so far, but for the program's constants.
    slots: HashMap<ValueId, Slot>,
    kept_so_far: usize,
}

impl Planner<'_> {
    /// Plans from `first_node` on, with what `graph_break` kept and what has become `known` since.
    fn resume(
        ctx: &Context,
        program: &Program,
        graph_break: &GraphBreak,
        first_node: usize,
        known: impl Iterator<Item = (ValueId, Slot)>,
    ) -> Result<Segment> {
        let mut trace = Trace::new(ctx, FOLD_LIMIT);
        let live =
            graph_break.live.iter().filter(|(value, _)| program.lifetimes[value.0] > first_node);
        let mut slots: HashMap<_, _> = live.cloned().chain(known).collect();
        let mut renumbered = HashMap::new();
        for (value, _) in &graph_break.live {
            if let Some(Slot { storage: Storage::Arena(allocation), .. }) = slots.get_mut(value) {
                *allocation = *renumbered.entry(*allocation).or_insert_with(|| {
                    trace.allocations.push(graph_break.allocations[*allocation]);
                    trace.allocations.len() - 1
                });
            }
        }
        Planner { program, trace, slots, kept_so_far: graph_break.kept_so_far }.plan(first_node)
    }

    fn slot(&self, value: ValueId) -> Slot {
        match self.program.constant(value) {
            Some(constant) => constant.clone().into(),
            None => self.slots[&value].clone(),
        }
    }

    fn plan(mut self, first_node: usize) -> Result<Segment> {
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
                return self.break_at(at, awaited);
            }
            let inputs = node.inputs.map(|&input| self.slot(input));
            let outputs = lower(&mut self.trace, node, &inputs)?;
            self.slots.extend(node.outputs.iter().copied().zip(outputs));
        }
        self.deliver()
    }

    fn deliver(mut self) -> Result<Segment> {
        let mut infos = Vec::new();
        for (at, (name, value)) in self.program.outputs.iter().enumerate() {
            let slot = self.slot(*value);
            let info = contiguous(&slot.info)?;
            self.trace.node = name.as_str().into();
            self.trace.copy(&slot, Slot { info: info.clone(), storage: Storage::Output(at) })?;
            infos.push(info);
        }
        finish(self.trace, Vec::new(), |_| Ok(End::Outputs(infos)))
    }

    fn break_at(mut self, next_node: usize, mut values: Vec<ValueId>) -> Result<Segment> {
        let awaited = values.len();
        let mut kept: Vec<_> = values.iter().filter_map(|value| self.slots.remove(value)).collect();
        let live = |(value, _): &(ValueId, Slot)| self.program.lifetimes[value.0] > next_node;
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
        finish(self.trace, kept, |Schedule { allocations, kept, .. }| {
            let live = values.into_iter().zip(kept).collect();
            let mut graph_break =
                GraphBreak { next_node, live, awaited, kept_so_far, allocations, call: None };
            if let Op::Control(control) = &program.nodes[next_node].op {
                graph_break.call = Some(place_call(program, &graph_break, control)?);
            }
            Ok(End::Break(Box::new(graph_break)))
        })
    }
}

/// Lays out the memory of the traced steps.
fn finish(
    trace: Trace<'_>,
    kept: Vec<Slot>,
    end: impl FnOnce(Schedule) -> Result<End>,
) -> Result<Segment> {
    let mut schedule = Schedule { steps: trace.steps, allocations: trace.allocations, kept };
    schedule.remove_dead_steps();
    copy_elision::run(&mut schedule);
    in_place::run(&mut schedule);
    let arena_bytes = arena::place(&mut schedule)?;
    let steps = std::mem::take(&mut schedule.steps).into_iter();
    let steps = steps.map(|step| Step::new(step, &schedule.allocations, trace.ctx.threads()));
    let steps = steps.collect::<Result<Vec<_>>>()?;
    let workspace_bytes = steps.iter().map(|step| step.workspace_bytes).max().unwrap_or(0);
    let last_run_bytes = AtomicUsize::new(0);
    Ok(Segment { steps, arena_bytes, workspace_bytes, end: end(schedule)?, last_run_bytes })
}

/// The call of the node at a graph break, whose inputs are all constant or live.
fn place_call(program: &Program, graph_break: &GraphBreak, control: &Control) -> Result<Call> {
    let node = &program.nodes[graph_break.next_node];
    let live: HashMap<_, _> = graph_break.live.iter().map(|(value, slot)| (value, slot)).collect();
    let slot = |value: &ValueId| match program.constant(*value) {
        Some(constant) => Ok(constant.clone().into()),
        None => addressed(live[value], &graph_break.allocations),
    };
    let captured = control.flow.captured();
    Ok(Call {
        place: node.place(),
        control: control.clone(),
        own: node.inputs.before(captured).try_map(slot)?,
        captured: node.inputs.present_from(captured).map(slot).collect::<Result<_>>()?,
    })
}
