//! A compiled graph and its results.

use std::ops::Index;
use std::sync::Arc;

use acl_core::{Error, Result, Tensor, TensorView};
use acl_runtime::Context;
use acl_runtime::internal::{ScratchBuffer, Spares, hold_threads};

use crate::execute::{Executable, Job, Resources, Scratch, States};
use crate::plan::{Binding, Request};
use crate::report::Reporter;
use crate::signature::{InputList, joined};
use crate::{Input, Metadata, Output, Plan, Session, SessionOptions};

/// The runs that spare memory outlasts: enough for a cycle of as many shapes as have plans.
const PATIENCE: u64 = 32;

/// A graph that is ready to run, from any number of threads at once.
///
/// Its weights are packed once. The first run plans the steps and their memory, and runs of other
/// shapes adjust that plan. Scratch memory is kept from run to run, until 32 runs in a row have
/// done without it. For state that passes from run to run, start a [`Session`].
#[derive(Debug)]
pub struct Model {
    pub(crate) compiled: Arc<Compiled>,
    binding: Binding,
    output_names: Arc<[String]>,
    scratches: Spares<RunScratch>,
    buffers: Spares<ScratchBuffer>,
}

/// What a model shares with its sessions.
#[derive(Debug)]
pub(crate) struct Compiled {
    pub ctx: Context,
    pub main: Executable,
    pub inputs: InputList,
    outputs: Vec<Output>,
    metadata: Metadata,
}

#[derive(Debug, Default)]
struct RunScratch {
    plans: Scratch,
    /// For each of the model's inputs, its position among those that the caller gave.
    input_order: Vec<usize>,
}

impl Compiled {
    /// The position of an output.
    pub(crate) fn output(&self, name: &str) -> Result<usize> {
        let names = || self.outputs.iter().map(Output::name);
        names().position(|own| own == name).ok_or_else(|| {
            Error::invalid(format_args!(
                "there is no output {name:?}; the model has {}",
                joined(names())
            ))
        })
    }
}

impl Model {
    pub(crate) fn new(
        ctx: &Context,
        main: Executable,
        outputs: Vec<Output>,
        metadata: Metadata,
    ) -> Self {
        let inputs = InputList::new(main.program.inputs.iter().map(|(input, _)| input.clone()));
        Self {
            binding: Binding::new(
                &main.program,
                &[],
                &Binding::default_requests(&main.program, &[]),
            ),
            output_names: outputs.iter().map(|output| output.name.clone()).collect(),
            compiled: Arc::new(Compiled { ctx: ctx.clone(), main, inputs, outputs, metadata }),
            scratches: Spares::new(PATIENCE),
            buffers: Spares::new(PATIENCE),
        }
    }

    /// What each run must be given.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &Input> {
        self.compiled.inputs.iter()
    }

    /// What each run gives.
    pub fn outputs(&self) -> impl ExactSizeIterator<Item = &Output> {
        self.compiled.outputs.iter()
    }

    /// The names of the outputs, in their order.
    pub fn output_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.output_names.iter().map(String::as_str)
    }

    /// What the model says about itself.
    pub fn metadata(&self) -> &Metadata {
        &self.compiled.metadata
    }

    /// A session with no state.
    pub fn session(&self) -> Session {
        self.session_with(&SessionOptions::default()).expect("the default options name nothing")
    }

    /// A session. It fails if the options name states that the model lacks.
    pub fn session_with(&self, options: &SessionOptions) -> Result<Session> {
        Session::new(self.compiled.clone(), options)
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
        let result = self.execute(inputs, &mut outputs.tensors, None);
        result.inspect_err(|_| outputs.tensors.clear())
    }

    /// The steps of a run on these inputs. None is run, unless shapes depend on what it computes.
    pub fn plan(&self, inputs: &[(&str, TensorView<'_>)]) -> Result<Plan> {
        self.report(inputs, Reporter::default())
    }

    /// Runs the model, and returns its plan with the time of each step.
    pub fn profile(&self, inputs: &[(&str, TensorView<'_>)]) -> Result<Plan> {
        self.report(inputs, Reporter::timed())
    }

    fn report(&self, inputs: &[(&str, TensorView<'_>)], mut reporter: Reporter) -> Result<Plan> {
        self.execute(inputs, &mut Vec::new(), Some(&mut reporter)).map(|()| reporter.plan)
    }

    fn execute(
        &self,
        given: &[(&str, TensorView<'_>)],
        outputs: &mut Vec<Tensor>,
        reporter: Option<&mut Reporter>,
    ) -> Result<()> {
        let Compiled { ctx, main, inputs, .. } = &*self.compiled;
        let resources =
            Resources { ctx: &hold_threads(ctx), buffers: &self.buffers, cancellation: None };
        let mut scratch = self.scratches.take().unwrap_or_default();
        let RunScratch { plans, input_order: order } = &mut scratch;
        let result = inputs.find_in(given, order).and_then(|()| {
            let (feed, states) =
                (&|at: usize| Ok(given[order[at]].1.clone()), &mut States::default());
            main.run(
                resources,
                plans,
                Job { binding: &self.binding, feed, states, outputs, reporter },
            )
        });
        self.scratches.keep(scratch);
        self.scratches.end_run();
        self.buffers.end_run();
        result
    }
}

/// The results of a run: contiguous tensors, found by name or indexed by position.
#[derive(Debug, Default)]
pub struct Outputs {
    pub(crate) names: Arc<[String]>,
    pub(crate) tensors: Vec<Tensor>,
}

impl Outputs {
    /// None yet of those that are requested.
    pub(crate) fn named(model: &Compiled, requests: &[Request]) -> Self {
        let names = requests.iter().map(|request| model.outputs[request.output].name.clone());
        Self { names: names.collect(), tensors: Vec::new() }
    }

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
