//! One run of a model: feeding it, finding or making each stage, and lending it memory.

use std::sync::atomic::Ordering::Relaxed;

use acl_core::internal::{ALIGNMENT, for_element_type};
use acl_core::{Result, Tensor, TensorInfo, TensorView, TensorViewMut};
use acl_runtime::Context;
use acl_runtime::internal::{ScratchBuffer, Spares};
use acl_runtime::ops::TensorCopy;
use smallvec::SmallVec;

use crate::call::CallMemory;
use crate::ir::{Constant, Program};
use crate::plan::{End, Memory, Stage, StageCache};

/// A compiled program and its plans: a whole model, or the body of an If or a Loop.
#[derive(Debug)]
pub(crate) struct Executable {
    pub program: Program,
    cache: StageCache,
}

/// What a run of an [`Executable`] needs besides buffers. It is kept for the next run.
#[derive(Debug, Default)]
pub(crate) struct Scratch {
    /// For each stage, the tensors of the If or Loop that follows it.
    calls: Vec<CallMemory>,
    /// The allocation of the list of the inputs' bytes, which cannot itself outlive a run.
    input_list: Vec<&'static [u8]>,
    /// For each of the model's inputs, its position among those that the caller gave.
    pub input_order: Vec<usize>,
    key: Vec<u8>,
}

/// What a model shares with the bodies inside it.
#[derive(Clone, Copy)]
pub(crate) struct Resources<'r> {
    pub ctx: &'r Context,
    pub buffers: &'r Spares<ScratchBuffer>,
}

/// Gives the input at a position.
pub(crate) type Feed<'f, 'a> = &'f dyn Fn(usize) -> Result<TensorView<'a>>;

/// Runs the steps of a stage.
pub(crate) fn perform(ctx: &Context, stage: &Stage, memory: &mut Memory<'_>) -> Result<()> {
    stage.steps.iter().try_for_each(|step| step.run(ctx, memory))
}

impl Executable {
    pub(crate) fn new(program: Program, cached_plans: usize) -> Self {
        Self { program, cache: StageCache::new(cached_plans) }
    }

    /// Has `perform` run the steps of each stage in turn. Inputs go by position, and unchecked.
    pub(crate) fn run(
        &self,
        resources: Resources<'_>,
        feed: Feed<'_, '_>,
        Scratch { calls, input_list, key, .. }: &mut Scratch,
        outputs: &mut Vec<Tensor>,
        mut perform: impl FnMut(&Context, &Stage, &mut Memory<'_>) -> Result<()>,
    ) -> Result<()> {
        let (Self { program, cache }, Resources { ctx, buffers }) = (self, resources);
        let views = || (0..program.inputs.len()).map(feed);
        begin_key(key, 0);
        key.extend(ctx.threads().to_ne_bytes());
        let mut staging_bytes = 0usize;
        for view in views() {
            let view = view?;
            append_info(key, view.info());
            staging_bytes = staging_bytes.saturating_add(copy_bytes(view.info()));
        }
        let mut staging = buffers.lend(staging_bytes)?;
        let (mut inputs, mut room) = (recycled(std::mem::take(input_list)), &mut *staging);
        for view in views() {
            inputs.push(row_major(ctx, view?, &mut room)?);
        }
        let (first, mut serial) = cache.get_or_plan(key, 0, || {
            let infos = views().map(|view| contiguous(view?.info()));
            Stage::first(ctx, program, &infos.collect::<Result<Vec<_>>>()?)
        })?;

        // The arena and then the workspace, with room for all stages if they are as last time.
        let mut buffer = buffers.lend(first.last_run_bytes.load(Relaxed))?;
        let (mut stage, mut filled, mut most_bytes) = (first.clone(), 0, 0);
        for depth in 0.. {
            most_bytes = most_bytes.max(stage.arena_bytes.saturating_add(stage.workspace_bytes));
            buffers.grow(&mut buffer, most_bytes, filled)?;
            filled = stage.arena_bytes;
            let (arena, workspace) = buffer.split_at_mut(stage.arena_bytes);
            if let End::Outputs(infos) = &stage.end {
                outputs.truncate(infos.len());
                for (at, info) in infos.iter().enumerate() {
                    provide(outputs, at, info)?;
                }
            }
            calls.resize_with(calls.len().max(depth + 1), CallMemory::default);
            let (calls, later_calls) = calls.split_at_mut(depth);
            let mut memory = Memory { inputs: &inputs, calls, outputs, arena, workspace };
            perform(ctx, &stage, &mut memory)?;
            let End::Pause(pause) = &stage.end else { break };

            begin_key(key, serial);
            (stage, serial) = if let Some(call) = &pause.call {
                call.run(resources, &memory, &mut later_calls[0])?;
                let results = &later_calls[0].results;
                results.iter().for_each(|result| append_info(key, result.info()));
                cache.get_or_plan(key, depth + 1, || {
                    Stage::after_call(ctx, program, (pause, depth), results)
                })?
            } else {
                let awaited = pause.awaited().collect::<Result<SmallVec<[_; 4]>>>()?;
                for slot in &awaited {
                    append_elements(key, &memory.read(slot)?)?;
                }
                cache.get_or_plan(key, depth + 1, || {
                    let known = awaited.iter().map(|slot| snapshot(ctx, memory.read(slot)?));
                    Stage::after(ctx, program, pause, known.collect::<Result<_>>()?)
                })?
            };
        }
        first.last_run_bytes.store(most_bytes, Relaxed);
        *input_list = recycled(inputs);
        buffers.give_back(buffer);
        buffers.give_back(staging);
        Ok(())
    }
}

/// An empty list in the same allocation, which `collect` reuses, for slices of another lifetime.
fn recycled<'b>(mut list: Vec<&[u8]>) -> Vec<&'b [u8]> {
    list.clear();
    list.into_iter().map(|_| &[][..]).collect()
}

pub(crate) fn contiguous(info: &TensorInfo) -> Result<TensorInfo> {
    TensorInfo::new(info.shape(), info.data_type())
}

/// The room for a row-major copy of an input that needs one.
fn copy_bytes(info: &TensorInfo) -> usize {
    let bytes = info.element_count().saturating_mul(info.data_type().size());
    if info.is_contiguous() {
        0
    } else {
        bytes.min(isize::MAX as usize).next_multiple_of(ALIGNMENT)
    }
}

/// The bytes of an input, which are copied to the front of `room` unless it is contiguous.
fn row_major<'a>(ctx: &Context, view: TensorView<'a>, room: &mut &'a mut [u8]) -> Result<&'a [u8]> {
    let info = view.info();
    if info.is_contiguous() {
        return for_element_type!(info.data_type(), T => view.as_slice::<T>().map(bytemuck::cast_slice));
    }
    let (copy, rest) = std::mem::take(room).split_at_mut(copy_bytes(info));
    *room = rest;
    let dst = TensorViewMut::from_bytes(copy, TensorCopy::validate(info)?)?;
    TensorCopy::new(ctx, info)?.run(ctx, view, dst)?;
    Ok(copy)
}

fn begin_key(key: &mut Vec<u8>, previous_stage: u64) {
    key.clear();
    key.extend(previous_stage.to_ne_bytes());
}

fn append_info(key: &mut Vec<u8>, info: &TensorInfo) {
    key.extend([info.data_type() as u8, info.rank() as u8]);
    key.extend(bytemuck::cast_slice(&info.shape()));
}

fn append_elements(key: &mut Vec<u8>, view: &TensorView<'_>) -> Result<()> {
    for_element_type!(view.info().data_type(), T => for row in view.rows::<T>()? {
        row.iter().for_each(|element| key.extend(bytemuck::bytes_of(&element)));
    });
    Ok(())
}

fn snapshot(ctx: &Context, view: TensorView<'_>) -> Result<Constant> {
    let mut tensor = Tensor::zeros(contiguous(view.info())?)?;
    TensorCopy::new(ctx, view.info())?.run(ctx, view, tensor.view_mut())?;
    Ok(tensor.into())
}

/// Makes the tensor at `position`, which may be the next, match `info`. One that does is kept.
pub(crate) fn provide<'t>(
    tensors: &'t mut Vec<Tensor>,
    position: usize,
    info: &TensorInfo,
) -> Result<&'t mut Tensor> {
    match tensors.get_mut(position) {
        Some(tensor) if tensor.info() == info => {}
        Some(tensor) => *tensor = Tensor::zeros(info.clone())?,
        None => tensors.push(Tensor::zeros(info.clone())?),
    }
    Ok(&mut tensors[position])
}
