//! One run of a model: feeding it, finding or making each segment, and lending it memory.

use std::sync::atomic::Ordering::Relaxed;

use acl_core::internal::ResultExt;
use acl_core::{Result, Tensor, TensorView};
use acl_runtime::Context;
use acl_runtime::ops::TensorCopy;
use smallvec::SmallVec;

use super::control::{self, LoopMemory};
use super::feed::{Feed, copy_bytes, recycled, row_major};
use super::key::Key;
use super::resources::{Resources, provide};
use crate::ir::{Constant, Flow, Program};
use crate::plan::{Call, End, Memory, Segment, SegmentCache, planner};
use crate::slot::contiguous;

/// A compiled program and its plans: a whole model, or the body of an If or a Loop.
#[derive(Debug)]
pub(crate) struct Executable {
    /// Its bodies are in `bodies`.
    pub program: Program,
    bodies: Vec<Executable>,
    cache: SegmentCache,
}

/// What a run of an [`Executable`] needs besides buffers. It is kept for the next run.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    /// For each segment, the results of the If or Loop that follows it.
    call_results: Vec<Vec<Tensor>>,
    /// For each segment, what else that call needs.
    calls: Vec<CallScratch>,
    /// The memory of the list of the inputs' bytes, which cannot itself outlive a run.
    input_list: Vec<&'static [u8]>,
    /// For each of the model's inputs, its position among those that the caller gave.
    pub input_order: Vec<usize>,
    key: Key,
}

#[derive(Debug, Default)]
struct CallScratch {
    bodies: [Scratch; 2],
    iterations: LoopMemory,
}

impl Executable {
    pub(crate) fn new(mut program: Program, cached_plans: usize) -> Self {
        let bodies = std::mem::take(&mut program.bodies).into_iter();
        let bodies = bodies.map(|body| Self::new(body, cached_plans)).collect();
        Self { program, bodies, cache: SegmentCache::new(cached_plans) }
    }

    /// Has `perform` run the steps of each segment in order. Inputs go by position, and unchecked.
    pub(crate) fn run(
        &self,
        resources: Resources<'_>,
        feed: Feed<'_, '_>,
        Scratch { call_results, calls, input_list, key, .. }: &mut Scratch,
        outputs: &mut Vec<Tensor>,
        mut perform: impl FnMut(&Segment, &Context, &mut Memory<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { program, cache, .. } = self;
        let Resources { ctx, buffers } = resources;
        let views = || (0..program.inputs.len()).map(feed);
        key.begin_first(ctx.threads());
        let mut staging_bytes = 0usize;
        for view in views() {
            let view = view?;
            key.push_info(view.info());
            staging_bytes = staging_bytes.saturating_add(copy_bytes(view.info()));
        }
        let mut staging = buffers.lend(staging_bytes)?;
        let (mut inputs, mut room) = (recycled(std::mem::take(input_list)), &mut *staging);
        for view in views() {
            inputs.push(row_major(ctx, view?, &mut room)?);
        }
        let (first, mut serial) = cache.get_or_plan(key.bytes(), 0, || {
            let infos = views().map(|view| contiguous(view?.info()));
            planner::first(ctx, program, &infos.collect::<Result<Vec<_>>>()?)
        })?;

        // The arena and then the workspace, with room for all segments if they are as last time.
        let mut buffer = buffers.lend(first.last_run_bytes.load(Relaxed))?;
        let (mut segment, mut filled, mut most_bytes) = (first.clone(), 0, 0);
        for depth in 0.. {
            let bytes = segment.arena_bytes.saturating_add(segment.workspace_bytes);
            most_bytes = most_bytes.max(bytes);
            buffers.grow(&mut buffer, most_bytes, filled)?;
            filled = segment.arena_bytes;
            let (arena, workspace) = buffer.split_at_mut(segment.arena_bytes);
            if let End::Outputs(infos) = &segment.end {
                outputs.truncate(infos.len());
                for (at, info) in infos.iter().enumerate() {
                    provide(outputs, at, info)?;
                }
            }
            if calls.len() == depth {
                calls.push(CallScratch::default());
                call_results.push(Vec::new());
            }
            let (earlier, later) = call_results.split_at_mut(depth);
            let mut memory =
                Memory { inputs: &inputs, call_results: earlier, outputs, arena, workspace };
            perform(&segment, ctx, &mut memory)?;
            let End::Break(graph_break) = &segment.end else { break };

            key.begin_after(serial);
            (segment, serial) = if let Some(call) = &graph_break.call {
                let results = &mut later[0];
                self.call(resources, call, &memory, &mut calls[depth], results)
                    .within(&call.place)?;
                results.iter().for_each(|result| key.push_info(result.info()));
                cache.get_or_plan(key.bytes(), depth + 1, || {
                    planner::after_call(ctx, program, graph_break, depth, results)
                })?
            } else {
                let awaited = graph_break.awaited().collect::<Result<SmallVec<[_; 4]>>>()?;
                for slot in &awaited {
                    key.push_elements(&memory.read(slot)?)?;
                }
                cache.get_or_plan(key.bytes(), depth + 1, || {
                    let known = awaited.iter().map(|slot| snapshot(ctx, memory.read(slot)?));
                    let known = known.collect::<Result<_>>()?;
                    planner::after_elements(ctx, program, graph_break, known)
                })?
            };
        }
        first.last_run_bytes.store(most_bytes, Relaxed);
        *input_list = recycled(inputs);
        buffers.give_back(buffer);
        buffers.give_back(staging);
        Ok(())
    }

    /// Runs an If or a Loop of this program.
    fn call(
        &self,
        resources: Resources<'_>,
        call: &Call,
        outer: &Memory<'_>,
        scratch: &mut CallScratch,
        results: &mut Vec<Tensor>,
    ) -> Result<()> {
        let bodies = &self.bodies[call.control.bodies()];
        let mut run_body = |at: usize, feed: Feed<'_, '_>, outputs: &mut Vec<Tensor>| {
            bodies[at].run(resources, feed, &mut scratch.bodies[at], outputs, Segment::run)
        };
        let caller = control::Caller { call, outer, run_body: &mut run_body };
        match &call.control.flow {
            Flow::If => caller.run_if(results),
            Flow::Loop { empty_stacks, .. } => {
                caller.run_loop(resources, empty_stacks, &mut scratch.iterations, results)
            }
        }
    }
}

fn snapshot(ctx: &Context, view: TensorView<'_>) -> Result<Constant> {
    let mut tensor = Tensor::zeros(contiguous(view.info())?)?;
    TensorCopy::new(ctx, view.info())?.run(ctx, view, tensor.view_mut())?;
    Ok(tensor.into())
}
