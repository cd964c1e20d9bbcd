//! Runs that follow one another on the same memory, and may pass state on.

mod canceller;
mod kept;
pub(crate) mod kv_cache;
mod options;

use std::ops::RangeBounds;
use std::sync::Arc;

use acl_core::{Error, Result, Tensor, TensorView, TensorViewMut, ensure};
use acl_runtime::internal::{ScratchBuffer, Spares, hold_threads};
use canceller::Cancellation;
pub use canceller::Canceller;
use kept::{Kept, Record};
pub use options::SessionOptions;

use crate::Plan;
use crate::execute::{CallerBuffers, Job, Resources, Scratch};
use crate::model::{Compiled, Outputs};
use crate::plan::{Binding, Destination, Positions, Request, StatePair};
use crate::report::Reporter;
use crate::signature::{Dim, Input, InputList, joined};
use crate::slot::Storage;

/// One user of a [`Model`](crate::Model), with plans, scratch memory and state of its own. The
/// weights stay shared, and live as long as any session does.
///
/// ```
/// use acl_graph::{Context, DataType, Graph, SessionOptions, TensorView};
///
/// // A model that appends to a list, as a decoder does to its cache.
/// let mut graph = Graph::new();
/// let past = graph.input("past", DataType::I32, ["before"]);
/// let new = graph.input("new", DataType::I32, ["added"]);
/// let present = graph.concat(&[past, new], 0);
/// graph.output("present", present);
///
/// let model = graph.compile(&Context::default())?;
/// let mut session = model.session_with(&SessionOptions::default().kv_cache(true))?;
/// session.run(&[("new", TensorView::new(&[1, 2, 3i32], [3])?)])?;
/// session.rewind(2)?;
/// session.run(&[("new", TensorView::new(&[9i32], [1])?)])?;
/// assert_eq!(session.state("past").unwrap().to_vec::<i32>()?, [1, 2, 9]);
/// # Ok::<(), acl_graph::Error>(())
/// ```
#[derive(Debug)]
pub struct Session {
    runner: Runner,
    requests: Vec<Request>,
    pairs: Vec<StatePair>,
    outputs: Outputs,
    /// For the caller's buffers that are not contiguous.
    staging: Vec<Tensor>,
}

/// All that a run needs but its outputs.
#[derive(Debug)]
struct Runner {
    model: Arc<Compiled>,
    binding: Binding,
    inputs: InputList,
    input_order: Vec<usize>,
    scratch: Scratch,
    /// No run ends its wait, so a buffer stays for as long as the session does.
    buffers: Spares<ScratchBuffer>,
    kept: Kept,
    cancellation: Cancellation,
}

impl Session {
    pub(crate) fn new(model: Arc<Compiled>, options: &SessionOptions) -> Result<Self> {
        let program = &model.main.program;
        let mut pairs = Vec::<StatePair>::new();
        for [input, output] in &options.states {
            let pair =
                StatePair { input: model.inputs.position(input)?, output: model.output(output)? };
            ensure!(
                pairs.iter().all(|it| it.input != pair.input),
                "state {input:?} is given twice"
            );
            pairs.push(pair);
        }
        let named = pairs.len();
        if options.kv_cache {
            let found = kv_cache::find(program);
            ensure!(!found.is_empty(), "the model has no KV cache among its inputs and outputs");
            let is_new = |pair: &StatePair| pairs.iter().all(|it| it.input != pair.input);
            pairs.extend(Vec::from_iter(found.into_iter().filter(is_new)));
        }

        let requests = Binding::default_requests(program, &pairs);
        let binding = Binding::new(program, &pairs, &requests);
        let records = pairs.iter().zip(&binding.states).enumerate().map(|(at, (pair, rule))| {
            Record::new(program.inputs[pair.input].0.clone(), *rule, at >= named)
        });
        let sources = program.inputs.iter().zip(&binding.sources);
        let given = sources.filter(|(_, source)| matches!(source, Storage::Input(_)));
        let outputs = Outputs::named(&model, &requests);
        let runner = Runner {
            inputs: InputList::new(given.map(|((input, _), _)| input.clone())),
            kept: Kept::new(records.collect(), options.dims.clone()),
            model,
            binding,
            input_order: Vec::new(),
            scratch: Scratch::default(),
            buffers: Spares::new(0),
            cancellation: Cancellation::default(),
        };
        Ok(Self { runner, requests, pairs, outputs, staging: Vec::new() })
    }

    /// What each run must be given: the model's inputs but for the states.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &Input> {
        self.runner.inputs.iter()
    }

    /// The outputs that a run gives, in their order. At first they are all but the states.
    pub fn output_names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.outputs.names.iter().map(String::as_str)
    }

    /// Has runs give these outputs, in this order, and compute nothing that only others need.
    pub fn select(&mut self, names: &[&str]) -> Result<()> {
        let request = |name: &&str| {
            let output = self.runner.model.output(name)?;
            let old = self.requests.iter().find(|request| request.output == output);
            Ok(old.copied().unwrap_or(Request { output, positions: None }))
        };
        let requests = names.iter().map(request).collect::<Result<_>>()?;
        self.request(requests);
        Ok(())
    }

    /// Has runs give only a range along the last axis but one of a selected output. Negative bounds
    /// count from the end, so `-1..` is the logits of the last token. The layers that end the model
    /// then compute no other positions.
    pub fn select_positions(
        &mut self,
        name: &str,
        positions: impl RangeBounds<isize>,
    ) -> Result<()> {
        let Some(at) = self.output_names().position(|selected| selected == name) else {
            let selected = joined(self.output_names());
            return Err(Error::invalid(format_args!(
                "{name:?} is not among the outputs: {selected}"
            )));
        };
        let mut requests = self.requests.clone();
        requests[at].positions = Some(Positions::new(positions));
        self.request(requests);
        Ok(())
    }

    fn request(&mut self, requests: Vec<Request>) {
        if requests != self.requests {
            let Runner { model, binding, scratch, .. } = &mut self.runner;
            *binding = Binding::new(&model.main.program, &self.pairs, &requests);
            *scratch = Scratch::default();
            self.outputs = Outputs::named(model, &requests);
            self.requests = requests;
        }
    }

    /// Computes the selected outputs, and the states' next values. Once it is warm it allocates
    /// only when an output changes its shape or a cache outgrows its [room](Self::reserve).
    ///
    /// After an error the states are as they were, but for the positions of a static cache that the
    /// run has written.
    pub fn run(&mut self, inputs: &[(&str, TensorView<'_>)]) -> Result<&Outputs> {
        let result = self.runner.run(inputs, &mut self.outputs.tensors, None);
        result.inspect_err(|_| self.outputs.tensors.clear()).map(|()| &self.outputs)
    }

    /// What [`run`](Self::run) gave last.
    pub fn outputs(&self) -> &Outputs {
        &self.outputs
    }

    /// Hands over what [`run`](Self::run) gave last, without a copy. The next run allocates anew.
    pub fn take_outputs(&mut self) -> Outputs {
        let tensors = std::mem::take(&mut self.outputs.tensors);
        Outputs { names: self.outputs.names.clone(), tensors }
    }

    /// Like [`run`](Self::run), into a buffer of the right shape and type for each selected output.
    /// Those that are contiguous are written directly.
    pub fn run_into(
        &mut self,
        inputs: &[(&str, TensorView<'_>)],
        outputs: &mut [TensorViewMut<'_>],
    ) -> Result<()> {
        let (names, given) = (&*self.outputs.names, outputs.len());
        ensure!(given == names.len(), "there are {given} buffers for outputs {}", joined(names));
        let mut buffers = CallerBuffers { views: outputs, names, staging: &mut self.staging };
        self.runner.run(inputs, &mut buffers, None)?;
        buffers.finish(&self.runner.model.ctx)
    }

    /// Like [`run`](Self::run), but returns the steps with the time of each.
    pub fn profile(&mut self, inputs: &[(&str, TensorView<'_>)]) -> Result<Plan> {
        let mut reporter = Reporter::timed();
        self.runner.run(inputs, &mut self.outputs.tensors, Some(&mut reporter))?;
        reporter.plan.outputs.truncate(self.requests.len());
        Ok(reporter.plan)
    }

    /// A handle with which other threads can stop its runs.
    pub fn canceller(&self) -> Canceller {
        self.runner.cancellation.canceller()
    }

    /// Has runs ask `condition` before each step, on the thread that called them, and fail as
    /// [cancelled](Canceller::cancel) if it holds. That serves a deadline, or an interpreter that
    /// must handle its signals on that thread. It replaces any earlier condition.
    pub fn cancel_when(&mut self, condition: impl Fn() -> bool + Send + Sync + 'static) {
        self.runner.cancellation.condition = Some(Box::new(condition));
    }

    /// The positions in the states that grow, which for a decoder are the tokens so far.
    pub fn cached_len(&self) -> usize {
        self.runner.kept.len()
    }

    /// Makes room for the states to grow to `length`. Otherwise they double when they are full.
    pub fn reserve(&mut self, length: usize) -> Result<()> {
        self.runner.kept.reserve(length)
    }

    /// Drops all but the first `length` positions. It fails if a state that does not grow has been
    /// rewritten since then.
    pub fn rewind(&mut self, length: usize) -> Result<()> {
        self.runner.kept.rewind(length)
    }

    /// Starts the states afresh, for a batch of any size. Their memory is kept.
    pub fn reset(&mut self) {
        self.runner.kept.reset();
    }

    /// The state that is this input, once it has a value. The axis that it grows along is outermost
    /// in memory.
    pub fn state(&self, name: &str) -> Option<TensorView<'_>> {
        self.runner.kept.get(name)
    }

    /// Copies `value` to the state that is this input.
    pub fn set_state(&mut self, name: &str, value: TensorView<'_>) -> Result<()> {
        self.runner.kept.set(&self.runner.model.ctx, name, value)
    }
}

impl Runner {
    fn run(
        &mut self,
        given: &[(&str, TensorView<'_>)],
        outputs: &mut dyn Destination,
        reporter: Option<&mut Reporter>,
    ) -> Result<()> {
        let Self {
            model,
            binding,
            inputs,
            input_order: order,
            scratch,
            buffers,
            kept,
            cancellation,
        } = self;
        inputs.find_in(given, order)?;
        kept.before_run(|name| {
            inputs.iter().zip(&*order).find_map(|(input, &at)| {
                let is_named = |dim: &Dim| matches!(dim, Dim::Symbolic(own) if own == name);
                Some(given[at].1.shape()[input.dims()?.iter().position(is_named)?])
            })
        })?;
        let ctx = &hold_threads(&model.ctx);
        let resources = Resources { ctx, buffers, cancellation: Some(&|| cancellation.is_due()) };
        let feed = &|at: usize| Ok(given[order[at]].1.clone());
        let job = Job { binding, feed, states: &mut kept.tensors, outputs, reporter };
        model.main.run(resources, scratch, job)?;
        kept.after_run()
    }
}
