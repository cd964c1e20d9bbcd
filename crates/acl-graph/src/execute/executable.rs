//! One run of a program: feeding it, finding or making each segment, and lending it memory.

use acl_core::internal::ResultExt;
use acl_core::{Error, ErrorKind, Result, Tensor, ensure};
use acl_runtime::Context;
use acl_runtime::internal::{ScratchBuffer, Spares};

use super::feed::{Feed, copy_bytes, recycled, row_major, snapshot};
use super::loops::{Body, LoopCall, LoopScratch};
use super::states::States;
use crate::ir::{Op, Program};
use crate::plan::{
    Binding, Destination, Entry, GraphBreak, Memory, Planning, Segment, SegmentCache, Step,
};
use crate::report::Reporter;
use crate::slot::{Slot, Storage, contiguous};

/// The most tensors that the graph breaks of one run list, all together. Each lists all that
/// outlast it, which is quadratic if there are many of both.
const MAX_KEPT: usize = 1_000_000;

/// While a state grows, scratch memory is taken in multiples of this, so seldom.
const GROWTH_STEP: usize = 1 << 20;

/// A compiled program: a whole model, or the body of a Loop.
#[derive(Debug)]
pub(crate) struct Executable {
    /// Its bodies are in `bodies`.
    pub program: Program,
    bodies: Vec<Body>,
    cached_plans: usize,
}

/// What a run shares with the bodies inside it.
#[derive(Clone, Copy)]
pub(crate) struct Resources<'r> {
    pub ctx: &'r Context,
    pub buffers: &'r Spares<ScratchBuffer>,
    /// The run stops once this says so.
    pub cancellation: Option<&'r dyn Fn() -> bool>,
}

/// The tensors of one run.
pub(crate) struct Job<'j, 'a> {
    pub binding: &'j Binding,
    /// The inputs that are no states, by position, and unchecked.
    pub feed: Feed<'j, 'a>,
    pub states: &'j mut States,
    pub outputs: &'j mut dyn Destination,
    pub reporter: Option<&'j mut Reporter>,
}

/// The plans of one binding of an [`Executable`], and what else its runs keep besides buffers.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    /// Those that the plans are for.
    threads: usize,
    /// One for each segment of a run.
    stages: Vec<Stage>,
    /// For each segment, the results of the Loop that follows it.
    call_results: Vec<Vec<Tensor>>,
    /// One for each body.
    loops: Vec<LoopScratch>,
    /// The memory of the list of the inputs' bytes, which cannot itself outlive a run.
    input_list: Vec<&'static [u8]>,
}

#[derive(Debug, Default)]
struct Stage {
    entry: Entry,
    segments: SegmentCache,
}

impl Resources<'_> {
    pub(super) fn check_cancellation(&self) -> Result<()> {
        match self.cancellation.is_some_and(|is_cancelled| is_cancelled()) {
            true => Err(Error::new(ErrorKind::Cancelled, "the run was cancelled")),
            false => Ok(()),
        }
    }
}

impl Executable {
    pub(crate) fn new(mut program: Program, cached_plans: usize) -> Self {
        let mut written = std::mem::take(&mut program.bodies);
        let mut bodies = Vec::new();
        for node in &mut program.nodes {
            if let Op::Control(control) = &mut node.op {
                let body = std::mem::take(&mut written[control.first_body]);
                control.first_body = bodies.len();
                bodies.push(Body::new(&control.flow, Self::new(body, cached_plans)));
            }
        }
        Self { program, bodies, cached_plans }
    }

    /// `scratch` must have served no other binding.
    pub(crate) fn run(
        &self,
        resources: Resources<'_>,
        scratch: &mut Scratch,
        mut job: Job<'_, '_>,
    ) -> Result<()> {
        let (Resources { ctx, buffers, .. }, binding) = (resources, job.binding);
        resources.check_cancellation()?;
        if std::mem::replace(&mut scratch.threads, ctx.threads()) != ctx.threads() {
            scratch.stages.clear();
        }
        scratch.stages.resize_with(scratch.stages.len().max(1), Stage::default);
        scratch.loops.resize_with(self.bodies.len(), LoopScratch::default);

        let mut staging = buffers.lend(self.enter(&job, &mut scratch.stages[0].entry)?)?;
        let (mut inputs, mut room) =
            (recycled(std::mem::take(&mut scratch.input_list)), &mut *staging);
        for at in 0..binding.sources.len() - binding.states.len() {
            inputs.push(row_major(ctx, (job.feed)(at)?, &mut room)?);
        }
        let mut buffer = ScratchBuffer::default();
        let result = self.run_segments(resources, scratch, &mut job, &inputs, &mut buffer);
        scratch.input_list = recycled(inputs);
        buffers.give_back(buffer);
        buffers.give_back(staging);
        result
    }

    /// Fills the entry of the first segment, and gives the bytes for copies of strided inputs.
    fn enter(&self, job: &Job<'_, '_>, entry: &mut Entry) -> Result<usize> {
        let mut staging_bytes = 0usize;
        let values = self.program.inputs.iter().map(|(_, value)| *value);
        for (at, (value, storage)) in values.zip(&job.binding.sources).enumerate() {
            let info = match *storage {
                Storage::State(state) => job.states.infos[state].clone(),
                Storage::Input(input) => {
                    let view = (job.feed)(input)?;
                    staging_bytes = staging_bytes.saturating_add(copy_bytes(view.info()));
                    contiguous(view.info())?
                }
                _ => unreachable!("an input is given or a state"),
            };
            entry.set(at, value, Slot { info, storage: storage.clone() });
        }
        Ok(staging_bytes)
    }

    /// `buffer` holds the arena and then the workspace.
    fn run_segments(
        &self,
        resources: Resources<'_>,
        Scratch { stages, call_results, loops, .. }: &mut Scratch,
        Job { binding, states, outputs, reporter, .. }: &mut Job<'_, '_>,
        inputs: &[&[u8]],
        buffer: &mut ScratchBuffer,
    ) -> Result<()> {
        let planning = Planning { ctx: resources.ctx, program: &self.program, binding };
        let grows = binding.states.iter().any(|state| state.growth_axis.is_some());
        let (mut most_bytes, mut filled, mut kept) = (0, 0, 0);
        for depth in 0.. {
            stages.resize_with(stages.len().max(depth + 2), Stage::default);
            call_results.resize_with(call_results.len().max(depth + 1), Vec::new);
            let [stage, next] = &mut stages[depth..depth + 2] else {
                unreachable!("there are two")
            };
            let segment = stage.segments.get(planning, &stage.entry, self.cached_plans)?;

            let bytes = segment.arena_bytes().saturating_add(segment.workspace_bytes);
            most_bytes = most_bytes.max(bytes);
            // There is room for all segments at once if they are as last time.
            let bytes = bytes.max(segment.last_run_bytes);
            let rounded = bytes.checked_next_multiple_of(GROWTH_STEP).filter(|_| grows);
            resources.buffers.grow(buffer, rounded.unwrap_or(bytes), filled)?;
            filled = segment.arena_bytes();
            states.prepare_for(segment)?;
            if segment.graph_break.is_none() {
                let given = segment.results().filter(|it| matches!(it.storage, Storage::Output(_)));
                outputs.provide(&mut given.map(|slot| &slot.info))?;
            }
            let (arena, workspace) = buffer.split_at_mut(filled);
            let (earlier, later) = call_results.split_at_mut(depth);
            let mut memory = Memory {
                inputs,
                call_results: earlier,
                states: &mut states.buffers,
                next_states: &mut states.next,
                outputs: *outputs,
                arena,
                workspace,
            };
            perform(resources, segment, &mut memory, reporter.as_deref_mut())?;
            let Some(graph_break) = &segment.graph_break else {
                states.advance(segment);
                break;
            };

            let (node, entry) = (&self.program.nodes[graph_break.next_node], &mut next.entry);
            let mut count = graph_break.hand_over(entry);
            kept += count;
            ensure!(
                kept <= MAX_KEPT,
                "{}: tensors outlast a branch, a loop or a computed shape over {MAX_KEPT} times",
                node.place()
            );
            if let Op::Control(control) = &node.op {
                let (at, results) = (control.first_body, &mut later[0]);
                let call = LoopCall { resources, inputs: &graph_break.reads, outer: &memory };
                let result =
                    self.bodies[at].run(call, &mut loops[at], reporter.as_deref_mut(), results);
                result.within(format_args!("node {:?}", node.name))?;
                for (result, (&value, tensor)) in node.outputs.iter().zip(&*results).enumerate() {
                    let storage = Storage::Call { segment: depth, result };
                    entry.set(count + result, value, Slot { info: tensor.info().clone(), storage });
                }
                count += node.outputs.len();
            }
            take_awaited(resources.ctx, graph_break, &memory, entry, count)?;
        }
        stages[0].segments.last_used().into_iter().for_each(|it| it.last_run_bytes = most_bytes);
        Ok(())
    }
}

fn perform(
    resources: Resources<'_>,
    segment: &Segment,
    memory: &mut Memory<'_>,
    reporter: Option<&mut Reporter>,
) -> Result<()> {
    let mut run =
        |step: &Step| resources.check_cancellation().and_then(|()| step.run(resources.ctx, memory));
    match reporter {
        Some(reporter) => reporter.observe(segment, &mut run),
        None => segment.steps_to_run().try_for_each(run),
    }
}

/// Ends `entry`, after its first `count` values, with the elements that a graph break awaits.
fn take_awaited(
    ctx: &Context,
    GraphBreak { awaited, reads, .. }: &GraphBreak,
    memory: &Memory<'_>,
    entry: &mut Entry,
    count: usize,
) -> Result<()> {
    for ((&value, slot), at) in awaited.iter().zip(reads.present()).zip(count..) {
        let known = snapshot(ctx, memory.read(slot)?, entry.slots.get(at))?;
        entry.set(at, value, known);
    }
    entry.truncate(count + awaited.len());
    Ok(())
}
