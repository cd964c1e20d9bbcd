//! One run of a model: feeding it, finding or making each stage, and lending it memory.

use acl_core::internal::{Buffer, for_element_type};
use acl_core::{Result, Tensor, TensorInfo, TensorView, bail, ensure};
use acl_runtime::Context;
use acl_runtime::ops::TensorCopy;
use smallvec::SmallVec;

use crate::ir::{Constant, Program};
use crate::plan::{End, Memory, Stage, StageCache};
use crate::signature::joined;

/// What a run needs besides the model. It is kept for the next run, and only grows.
#[derive(Debug)]
pub(crate) struct Scratch {
    arena: Buffer,
    workspace: Buffer,
    /// Row-major copies of those inputs that were not.
    staged: Vec<Option<Tensor>>,
    /// For each of the model's inputs, its place in the caller's list.
    feeds: Vec<usize>,
    /// The allocation of the list of the inputs' bytes, which cannot itself outlive a run.
    input_list: Vec<&'static [u8]>,
    key: Vec<u8>,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let (arena, workspace) = (Buffer::zeroed(0)?, Buffer::zeroed(0)?);
        let (staged, feeds, input_list, key) = Default::default();
        Ok(Self { arena, workspace, staged, feeds, input_list, key })
    }
}

pub(crate) struct Run<'a> {
    pub ctx: &'a Context,
    pub program: &'a Program,
    pub cache: &'a StageCache,
    pub inputs: &'a [(&'a str, TensorView<'a>)],
}

impl Run<'_> {
    /// Has `perform` run the steps of each stage in turn.
    pub(crate) fn stages(
        &self,
        scratch: &mut Scratch,
        outputs: &mut Vec<Tensor>,
        mut perform: impl FnMut(&Stage, &mut Memory<'_>) -> Result<()>,
    ) -> Result<()> {
        let Scratch { arena, workspace, staged, feeds, input_list, key } = scratch;
        self.match_inputs(feeds)?;
        let views = || feeds.iter().map(|&place| &self.inputs[place].1);
        staged.resize_with(feeds.len(), || None);
        let mut inputs = recycled(std::mem::take(input_list));
        for (view, staged) in views().zip(staged) {
            inputs.push(row_major(self.ctx, view, staged)?);
        }

        begin_key(key, 0);
        key.extend(self.ctx.threads().to_ne_bytes());
        for shape in views().map(TensorView::shape) {
            key.push(shape.rank() as u8);
            key.extend(bytemuck::cast_slice(&shape));
        }
        let (mut stage, mut serial) = self.cache.get_or_plan(key, 0, || {
            let infos = views().map(|view| contiguous(view.info()));
            Stage::first(self.ctx, self.program, &infos.collect::<Result<Vec<_>>>()?)
        })?;

        for depth in 1.. {
            grow(arena, stage.arena_bytes, depth > 1)?;
            grow(workspace, stage.workspace_bytes, false)?;
            if let End::Outputs(infos) = &stage.end {
                provide(outputs, infos)?;
            }
            let mut memory = Memory { inputs: &inputs, outputs, arena, workspace };
            perform(&stage, &mut memory)?;
            let End::Pause(pause) = &stage.end else { break };

            begin_key(key, serial);
            let awaited = pause.awaited().collect::<Result<SmallVec<[_; 4]>>>()?;
            for slot in &awaited {
                append_elements(key, &memory.read(slot)?)?;
            }
            (stage, serial) = self.cache.get_or_plan(key, depth, || {
                let known = awaited.iter().map(|slot| snapshot(self.ctx, memory.read(slot)?));
                Stage::after(self.ctx, self.program, pause, known.collect::<Result<_>>()?)
            })?;
        }
        *input_list = recycled(inputs);
        Ok(())
    }

    fn match_inputs(&self, feeds: &mut Vec<usize>) -> Result<()> {
        let wanted = || self.program.inputs.iter().map(|(input, _)| input);
        let wants = || format!("the model wants {}", joined(wanted()));
        for (name, _) in self.inputs {
            let known = wanted().any(|input| input.name() == *name);
            ensure!(known, "there is no input {name:?}; {}", wants());
        }
        feeds.clear();
        for input in wanted() {
            let Some(place) = self.inputs.iter().position(|(name, _)| *name == input.name()) else {
                bail!("input {:?} is missing; {}", input.name(), wants());
            };
            input.check(self.inputs[place].1.info())?;
            feeds.push(place);
        }
        ensure!(self.inputs.len() == feeds.len(), "an input is given twice; {}", wants());
        Ok(())
    }
}

/// An empty list in the same allocation, which `collect` reuses, for slices of another lifetime.
fn recycled<'b>(mut list: Vec<&[u8]>) -> Vec<&'b [u8]> {
    list.clear();
    list.into_iter().map(|_| &[][..]).collect()
}

fn contiguous(info: &TensorInfo) -> Result<TensorInfo> {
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

/// Makes `outputs` match `infos`, keeping the tensors that already do.
fn provide(outputs: &mut Vec<Tensor>, infos: &[TensorInfo]) -> Result<()> {
    outputs.truncate(infos.len());
    for (at, info) in infos.iter().enumerate() {
        match outputs.get_mut(at) {
            Some(tensor) if tensor.info() == info => {}
            Some(tensor) => *tensor = Tensor::zeros(info.clone())?,
            None => outputs.push(Tensor::zeros(info.clone())?),
        }
    }
    Ok(())
}
