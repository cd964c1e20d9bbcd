//! A compiled graph and its results.

use std::collections::HashMap;
use std::ops::Index;
use std::sync::Arc;
use std::time::Instant;

use acl_core::{Result, Tensor, TensorView, bail, ensure};
use acl_runtime::Context;
use acl_runtime::internal::{ScratchBuffer, Spares, hold_threads};

use crate::execute::{Executable, Resources, Scratch};
use crate::plan::{End, Memory, Segment};
use crate::signature::joined;
use crate::{Input, Plan};

/// The runs that spare memory outlasts: enough for a cycle of as many shapes as have plans.
const PATIENCE: u64 = 32;

/// A graph that is ready to run, from any number of threads at once.
///
/// Its weights are packed once. The first run of each set of input shapes plans the steps and
/// their memory, and later ones reuse that plan. Scratch memory is kept from run to run, until 32
/// runs in a row have done without it.
#[derive(Debug)]
pub struct Model {
    ctx: Context,
    main: Executable,
    input_positions: HashMap<String, usize>,
    output_names: Arc<[String]>,
    scratches: Spares<Scratch>,
    buffers: Spares<ScratchBuffer>,
}

impl Model {
    pub(crate) fn new(ctx: &Context, main: Executable) -> Self {
        let names = main.program.inputs.iter().map(|(input, _)| input.name.clone());
        Self {
            ctx: ctx.clone(),
            input_positions: names.zip(0..).collect(),
            output_names: main.program.outputs.iter().map(|(name, _)| name.clone()).collect(),
            main,
            scratches: Spares::new(PATIENCE),
            buffers: Spares::new(PATIENCE),
        }
    }

    /// What each run must be given.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &Input> {
        self.main.program.inputs.iter().map(|(input, _)| input)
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
        let result = self.run_segments(inputs, &mut outputs.tensors, Segment::run);
        result.inspect_err(|_| outputs.tensors.clear())
    }

    /// The steps of a run on these inputs. None is run, unless shapes depend on what it computes.
    pub fn plan(&self, inputs: &[(&str, TensorView<'_>)]) -> Result<Plan> {
        let mut plan = Plan::default();
        self.run_segments(inputs, &mut Vec::new(), |segment, ctx, memory| {
            plan.extend(segment);
            match segment.end {
                End::Outputs(_) => Ok(()),
                End::Break(_) => segment.run(ctx, memory),
            }
        })?;
        Ok(plan)
    }

    /// Runs the model, and returns its plan with the time of each step.
    pub fn profile(&self, inputs: &[(&str, TensorView<'_>)]) -> Result<Plan> {
        let (mut plan, mut times, mut origin) = (Plan::default(), Vec::new(), None);
        self.run_segments(inputs, &mut Vec::new(), |segment, ctx, memory| {
            plan.extend(segment);
            times.reserve(segment.steps.len());
            let origin = origin.get_or_insert_with(Instant::now);
            segment.steps.iter().try_for_each(|step| {
                let start = origin.elapsed();
                step.run(ctx, memory)?;
                times.push(start..origin.elapsed());
                Ok(())
            })
        })?;
        plan.steps.iter_mut().zip(times).for_each(|(step, time)| step.time = Some(time));
        Ok(plan)
    }

    fn run_segments(
        &self,
        inputs: &[(&str, TensorView<'_>)],
        outputs: &mut Vec<Tensor>,
        perform: impl FnMut(&Segment, &Context, &mut Memory<'_>) -> Result<()>,
    ) -> Result<()> {
        let resources = Resources { ctx: &hold_threads(&self.ctx), buffers: &self.buffers };
        let mut scratch = self.scratches.take().unwrap_or_default();
        let mut order = std::mem::take(&mut scratch.input_order);
        let result = self.match_inputs(inputs, &mut order).and_then(|()| {
            let feed = |at: usize| Ok(inputs[order[at]].1.clone());
            self.main.run(resources, &feed, &mut scratch, outputs, perform)
        });
        scratch.input_order = order;
        self.scratches.keep(scratch);
        self.scratches.end_run();
        self.buffers.end_run();
        result
    }

    /// Checks what is given, and finds in it each of the model's inputs.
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
