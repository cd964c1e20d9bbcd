//! One run of a model: feeding it, finding or making each stage, and lending it memory.

use acl_core::internal::{Buffer, for_element_type};
use acl_core::{Result, Tensor, TensorInfo, TensorView};
use acl_runtime::Context;
use acl_runtime::ops::TensorCopy;
use smallvec::SmallVec;

use crate::call::CallMemory;
use crate::ir::{Constant, Program};
use crate::plan::{End, Memory, Stage, StageCache};

/// What a run needs besides the model. It is kept for the next run, and only grows.
#[derive(Debug)]
pub(crate) struct Scratch {
    arena: Buffer,
    workspace: Buffer,
    /// Row-major copies of those inputs that were not.
    staged: Vec<Option<Tensor>>,
    /// For each stage, the tensors of the If or Loop that follows it.
    calls: Vec<CallMemory>,
    /// The allocation of the list of the inputs' bytes, which cannot itself outlive a run.
    input_list: Vec<&'static [u8]>,
    /// For each of the model's inputs, its position among those that the caller gave.
    pub input_order: Vec<usize>,
    key: Vec<u8>,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let (arena, workspace) = (Buffer::zeroed(0)?, Buffer::zeroed(0)?);
        let (staged, calls, input_list, input_order, key) = Default::default();
        Ok(Self { arena, workspace, staged, calls, input_list, input_order, key })
    }
}

/// Gives the input at a position.
pub(crate) type Feed<'f, 'a> = &'f dyn Fn(usize) -> Result<TensorView<'a>>;

pub(crate) struct Run<'r, 'a> {
    pub ctx: &'r Context,
    pub program: &'r Program,
    pub cache: &'r StageCache,
    pub feed: Feed<'r, 'a>,
}

impl Run<'_, '_> {
    /// Has `perform` run the steps of each stage in turn.
    pub(crate) fn stages(
        &self,
        scratch: &mut Scratch,
        outputs: &mut Vec<Tensor>,
        mut perform: impl FnMut(&Context, &Stage, &mut Memory<'_>) -> Result<()>,
    ) -> Result<()> {
        let Self { ctx, program, cache, feed } = *self;
        let Scratch { arena, workspace, staged, calls, input_list, key, .. } = scratch;
        let views = || (0..program.inputs.len()).map(feed);
        staged.resize_with(program.inputs.len(), || None);
        let mut inputs = recycled(std::mem::take(input_list));
        begin_key(key, 0);
        key.extend(ctx.threads().to_ne_bytes());
        for (view, staged) in views().zip(staged) {
            let view = view?;
            append_info(key, view.info());
            inputs.push(row_major(ctx, &view, staged)?);
        }
        let (mut stage, mut serial) = cache.get_or_plan(key, 0, || {
            let infos = views().map(|view| contiguous(view?.info()));
            Stage::first(ctx, program, &infos.collect::<Result<Vec<_>>>()?)
        })?;

        for depth in 0.. {
            grow(arena, stage.arena_bytes, depth > 0)?;
            grow(workspace, stage.workspace_bytes, false)?;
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
                call.run(ctx, &memory, &mut later_calls[0])?;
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
        *input_list = recycled(inputs);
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

fn row_major<'a>(
    ctx: &Context,
    view: &TensorView<'a>,
    staged: &'a mut Option<Tensor>,
) -> Result<&'a [u8]> {
    let info = view.info();
    if info.is_contiguous() {
        return for_element_type!(info.data_type(), T => view.as_slice::<T>().map(bytemuck::cast_slice));
    }
    let wanted = TensorCopy::validate(info)?;
    let reused = staged.take().filter(|tensor| *tensor.info() == wanted);
    let tensor = staged.insert(reused.map_or_else(|| Tensor::zeros(wanted), Ok)?);
    TensorCopy::new(ctx, info)?.run(ctx, view.clone(), tensor.view_mut())?;
    Ok(tensor.as_bytes())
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

fn grow(buffer: &mut Buffer, bytes: usize, keep_contents: bool) -> Result<()> {
    if buffer.len() < bytes {
        let mut grown = Buffer::zeroed(bytes)?;
        if keep_contents {
            grown[..buffer.len()].copy_from_slice(buffer);
        }
        *buffer = grown;
    }
    Ok(())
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
