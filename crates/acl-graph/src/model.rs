//! A compiled graph and its results.

use std::collections::HashMap;
use std::ops::Index;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use acl_core::{Result, Tensor, TensorView, bail, ensure};
use acl_runtime::Context;

use crate::execute::{Feed, Run, Scratch};
use crate::ir::Program;
use crate::plan::{End, Memory, Stage, StageCache};
use crate::signature::joined;
use crate::{Input, Plan};

/// A graph that is ready to run, from any number of threads at once.
///
/// Its weights are packed once. The first run of each set of input shapes plans the steps and
/// their memory, and later ones reuse that plan.
#[derive(Debug)]
pub struct Model {
    ctx: Context,
    program: Program,
    input_positions: HashMap<String, usize>,
    output_names: Arc<[String]>,
    cache: StageCache,
    /// One for each run that has been under way at the same time as the others.
    spare: Mutex<Vec<Scratch>>,
}

impl Model {
    pub(crate) fn new(ctx: &Context, program: Program, cached_plans: usize) -> Self {
        let names = program.inputs.iter().map(|(input, _)| input.name.clone());
        Self {
            ctx: ctx.clone(),
            input_positions: names.zip(0..).collect(),
            output_names: program.outputs.iter().map(|(name, _)| name.clone()).collect(),
            program,
            cache: StageCache::new(cached_plans),
            spare: Mutex::default(),
        }
    }

    /// What each run must be given.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &Input> {
        self.program.inputs.iter().map(|(input, _)| input)
    }

    /// The names of the outputs, in their order.
    pub fn output_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.output_names.iter().map(String::as_str)
    }

    /// Computes the outputs. Inputs are given by name, in any order. Contiguous ones are read
    /// where they lie, and others are copied first.
    pub fn run(&self, inputs: &[(&str, TensorView<'_>)]) -> Result<Outputs> {
        let mut outputs = Outputs::default();
        self.run_into(inputs, &mut outputs)?;
        Ok(outputs)
    }

    /// Like [`run`](Self::run), but reuses those of the tensors in `outputs` that have the right
    /// shape. So a run of the same shapes as the last allocates nothing.
    pub fn run_into(&self, inputs: &[(&str, TensorView<'_>)], outputs: &mut Outputs) -> Result<()> {
        outputs.names = self.output_names.clone();
        let result = self.stages(inputs, &mut outputs.tensors, perform);
        result.inspect_err(|_| outputs.tensors.clear())
    }

    /// The steps of a run on these inputs. None is run, unless shapes depend on what it computes.
    pub fn plan(&self, inputs: &[(&str, TensorView<'_>)]) -> Result<Plan> {
        let mut plan = Plan::default();
        self.stages(inputs, &mut Vec::new(), |ctx, stage, memory| {
            plan.extend(stage);
            match stage.end {
                End::Outputs(_) => Ok(()),
                End::Pause(_) => perform(ctx, stage, memory),
            }
        })?;
        Ok(plan)
    }

    /// Runs the model, and returns its plan with the time of each step.
    pub fn profile(&self, inputs: &[(&str, TensorView<'_>)]) -> Result<Plan> {
        let (mut plan, mut times, mut origin) = (Plan::default(), Vec::new(), None);
        self.stages(inputs, &mut Vec::new(), |ctx, stage, memory| {
            plan.extend(stage);
            times.reserve(stage.steps.len());
            let origin = origin.get_or_insert_with(Instant::now);
            stage.steps.iter().try_for_each(|step| {
                let start = origin.elapsed();
                step.run(ctx, memory)?;
                times.push(start..origin.elapsed());
                Ok(())
            })
        })?;
        plan.steps.iter_mut().zip(times).for_each(|(step, time)| step.time = Some(time));
        Ok(plan)
    }

    /// Runs the body of an If or a Loop, whose inputs go by position and unchecked.
    pub(crate) fn run_as_body(&self, feed: Feed<'_, '_>, outputs: &mut Vec<Tensor>) -> Result<()> {
        self.with_scratch(|ctx, scratch| self.fed(ctx, feed).stages(scratch, outputs, perform))
    }

    fn stages(
        &self,
        inputs: &[(&str, TensorView<'_>)],
        outputs: &mut Vec<Tensor>,
        perform: impl FnMut(&Context, &Stage, &mut Memory<'_>) -> Result<()>,
    ) -> Result<()> {
        self.with_scratch(|ctx, scratch| {
            let mut order = std::mem::take(&mut scratch.input_order);
            let result = self.match_inputs(inputs, &mut order).and_then(|()| {
                let feed = |at: usize| Ok(inputs[order[at]].1.clone());
                self.fed(ctx, &feed).stages(scratch, outputs, perform)
            });
            scratch.input_order = order;
            result
        })
    }

    /// Checks what is given, and finds in it each of the model's inputs in turn.
    fn match_inputs(&self, given: &[(&str, TensorView<'_>)], order: &mut Vec<usize>) -> Result<()> {
        let wants = || format!("the model wants {}", joined(self.inputs()));
        order.clear();
        order.resize(self.inputs().len(), given.len());
        for (at, (name, _)) in given.iter().enumerate() {
            let Some(&position) = self.input_positions.get(*name) else {
                bail!("there is no input {name:?}; {}", wants())
            };
            order[position] = at;
        }
        for (input, &at) in self.inputs().zip(&*order) {
            ensure!(at < given.len(), "input {:?} is missing; {}", input.name(), wants());
            input.check(given[at].1.info())?;
        }
        ensure!(given.len() == order.len(), "an input is given twice; {}", wants());
        Ok(())
    }

    fn fed<'r, 'a>(&'r self, ctx: &'r Context, feed: Feed<'r, 'a>) -> Run<'r, 'a> {
        Run { ctx, program: &self.program, cache: &self.cache, feed }
    }

    fn with_scratch(&self, run: impl FnOnce(&Context, &mut Scratch) -> Result<()>) -> Result<()> {
        let spare = || self.spare.lock().unwrap_or_else(PoisonError::into_inner);
        let reused = spare().pop();
        let mut scratch = reused.map_or_else(Scratch::new, Ok)?;
        let result = run(&acl_runtime::internal::hold_threads(&self.ctx), &mut scratch);
        spare().push(scratch);
        result
    }
}

fn perform(ctx: &Context, stage: &Stage, memory: &mut Memory<'_>) -> Result<()> {
    stage.steps.iter().try_for_each(|step| step.run(ctx, memory))
}

/// The results of a run: contiguous tensors, found by name or indexed by position.
#[derive(Debug, Default)]
pub struct Outputs {
    names: Arc<[String]>,
    tensors: Vec<Tensor>,
}

impl Outputs {
    /// The output of that name.
    pub fn get(&self, name: &str) -> Option<&Tensor> {
        self.iter().find(|(other, _)| *other == name).map(|(_, tensor)| tensor)
    }

    /// The names and tensors, in the model's order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Tensor)> {
        self.names.iter().map(String::as_str).zip(&self.tensors)
    }

    /// The tensors, in the model's order.
    pub fn into_tensors(self) -> Vec<Tensor> {
        self.tensors
    }
}

impl Index<usize> for Outputs {
    type Output = Tensor;

    fn index(&self, position: usize) -> &Tensor {
        &self.tensors[position]
    }
}
