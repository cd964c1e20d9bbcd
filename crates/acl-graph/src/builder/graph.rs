//! A graph that is being described: its values, its inputs and outputs, and adding any node.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use acl_core::{DataType, Element, Error, Result, Tensor, ensure};
use acl_runtime::{Context, Operator};

use crate::execute::Executable;
use crate::ir::{Configured, Constant, Inputs, Node, Op, Program, ValueId};
use crate::metadata::Metadata;
use crate::model::Model;
use crate::options::CompileOptions;
use crate::passes;
use crate::signature::{Dim, Input, Output};

/// A tensor in a graph: an input, a constant or the result of a node.
///
/// It belongs to the [`Graph`] that made it. The bodies of that graph's
/// [branches](Graph::if_else) and [loops](Graph::while_loop) may read it too. Any other graph that
/// is given it fails to [compile](Graph::compile).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value {
    graph: GraphId,
    id: ValueId,
}

/// No two graphs of a process have the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct GraphId(u64);

impl Default for GraphId {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// What messages call a value that a graph may not read.
const FOREIGN: &str = "a value of another graph, or of a body that has ended";

/// A network that is being described. Images are NCHW, whatever their order in memory.
///
/// Adding a node does not fail. [`compile`](Self::compile) reports the first mistake, such as a
/// [`Value`] of another graph, and checks the shapes and types of layers with weights. The rest are
/// checked by the first run of each set of input shapes.
///
/// Sizes and bounds that a method takes as values are `i64` tensors, which may be
/// [constant](Self::list) or computed. A negative axis counts from the end.
// It is not `Clone`: a copy would either disown the values so far or accept the original's later
// ones.
#[derive(Debug, Default)]
pub struct Graph {
    pub(super) id: GraphId,
    pub(super) program: Program,
    /// One for each of the program's outputs.
    declared: Vec<Output>,
    metadata: Metadata,
    name: Option<Arc<str>>,
    /// Of a body, the graphs around it, outermost first.
    enclosing: Vec<GraphId>,
    /// The values of those graphs that it reads, in the order of their first use.
    pub(super) captured: Vec<Value>,
    /// For each of those, the value that stands for it here.
    pub(super) stand_ins: HashMap<Value, ValueId>,
    /// The first mistake.
    pub(super) error: Option<Error>,
}

impl Graph {
    /// A graph with no nodes.
    pub fn new() -> Self {
        Self::default()
    }

    /// A tensor that each run is given.
    pub fn input(
        &mut self,
        name: &str,
        data_type: DataType,
        dims: impl IntoIterator<Item: Into<Dim>>,
    ) -> Value {
        if self.is_body() {
            self.fail(Error::invalid(format_args!(
                "a body cannot have input {name:?}: it may read those of the main graph"
            )));
            return self.new_value(None);
        }
        add_input(self, name, data_type, Some(dims.into_iter().map(Into::into).collect()))
    }

    /// The inputs so far.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &Input> {
        self.program.inputs.iter().map(|(input, _)| input)
    }

    /// A tensor that is the same in every run, such as weights.
    pub fn constant(&mut self, tensor: Tensor) -> Value {
        self.new_value(Some(tensor.into()))
    }

    /// A constant of one dimension, such as a list of sizes.
    pub fn list<T: Element>(&mut self, items: &[T]) -> Value {
        self.try_constant(Tensor::from_slice(items, [items.len()]))
    }

    /// A constant of no dimensions.
    pub fn scalar<T: Element>(&mut self, number: T) -> Value {
        self.try_constant(Tensor::scalar(number))
    }

    /// Makes `value` a result of each run.
    pub fn output(&mut self, name: &str, value: Value) {
        if self.is_body() {
            self.fail(Error::invalid(format_args!(
                "a body cannot have output {name:?}: its results are what its closure returns"
            )));
        } else {
            add_output(self, name, value);
        }
    }

    /// What the model is to say about itself.
    pub fn metadata_mut(&mut self) -> &mut Metadata {
        &mut self.metadata
    }

    /// Gives the nodes that are added from now on this name, for errors and profiles.
    pub fn name(&mut self, name: &str) -> &mut Self {
        self.name = Some(name.into());
        self
    }

    /// The first `N` outputs of any configured operator, yours or one of acl's.
    ///
    /// They must depend on its inputs alone: on constants it may be run once, ahead of time.
    pub fn operator<const N: usize>(
        &mut self,
        operator: impl Operator + 'static,
        inputs: &[Value],
    ) -> [Value; N] {
        let op = Op::Custom(Configured(Arc::new(operator)));
        self.add_many(op, Inputs::of(inputs.iter().copied()))
    }

    /// Compiles with the default options.
    pub fn compile(self, ctx: &Context) -> Result<Model> {
        self.compile_with(ctx, &CompileOptions::default())
    }

    /// Optimises the graph and packs its weights. The model runs on `ctx`.
    pub fn compile_with(mut self, ctx: &Context, options: &CompileOptions) -> Result<Model> {
        self.check()?;
        let program = passes::compile(ctx, self.program, &mut self.declared, options)?;
        Ok(Model::new(
            ctx,
            Executable::new(program, options.cached_plans),
            self.declared,
            self.metadata,
        ))
    }

    fn check(&self) -> Result<()> {
        ensure!(!self.is_body(), "the body of a branch or a loop cannot be compiled on its own");
        if let Some(error) = &self.error {
            return Err(error.clone());
        }
        let mut names = HashSet::new();
        for input in self.inputs() {
            ensure!(names.insert(input.name()), "two inputs are named {:?}", input.name());
        }
        let mut named = HashMap::new();
        for (name, value) in &self.program.outputs {
            ensure!(*named.entry(name).or_insert(value) == value, "two outputs are named {name:?}");
        }
        Ok(())
    }
}

/// What the methods for each kind of node are written with.
impl Graph {
    /// The first output of a node with no gaps among its inputs.
    pub(super) fn add(&mut self, op: Op, inputs: impl IntoIterator<Item = Value>) -> Value {
        self.add_with_gaps(op, Inputs::of(inputs))
    }

    pub(super) fn add_with_gaps(&mut self, op: Op, inputs: Inputs<Value>) -> Value {
        add_node(self, op, inputs, 1)[0]
    }

    pub(super) fn add_many<const N: usize>(&mut self, op: Op, inputs: Inputs<Value>) -> [Value; N] {
        let outputs = add_node(self, op, inputs, N);
        std::array::from_fn(|at| outputs[at])
    }

    /// A constant list of axes or other signed numbers.
    pub(super) fn signed_list(&mut self, items: &[isize]) -> Value {
        self.list(&Vec::from_iter(items.iter().map(|&item| item as i64)))
    }

    /// A constant list of sizes. One beyond `i64` is too large for a tensor either way.
    pub(super) fn size_list(&mut self, sizes: &[usize]) -> Value {
        self.list(&Vec::from_iter(sizes.iter().map(|&it| i64::try_from(it).unwrap_or(i64::MAX))))
    }

    pub(super) fn try_constant(&mut self, tensor: Result<Tensor>) -> Value {
        let constant = tensor.map_err(|error| self.fail(error)).ok();
        self.new_value(constant.map(Constant::from))
    }

    /// Notes a mistake in the node that is about to be added.
    pub(super) fn refuse(&mut self, error: Error) {
        self.fail(error.within(format_args!("node {:?}", self.next_name())));
    }

    fn fail(&mut self, error: Error) {
        self.error.get_or_insert(error);
    }

    fn is_body(&self) -> bool {
        !self.enclosing.is_empty()
    }

    fn next_name(&self) -> Arc<str> {
        self.name.clone().unwrap_or_else(|| format!("#{}", self.program.nodes.len()).into())
    }

    fn new_value(&mut self, constant: Option<Constant>) -> Value {
        Value { graph: self.id, id: self.program.new_value(constant) }
    }

    /// What `value` is in this graph's program, unless it is foreign. Every value that a graph is
    /// given passes here.
    fn resolve(&mut self, value: Value) -> Option<ValueId> {
        if value.graph == self.id {
            return Some(value.id);
        }
        if !self.enclosing.contains(&value.graph) {
            return None;
        }
        Some(*self.stand_ins.entry(value).or_insert_with(|| {
            self.captured.push(value);
            self.program.new_value(None)
        }))
    }
}

/// An empty body for an If or a Loop of `graph`.
pub fn new_body(graph: &Graph) -> Graph {
    let enclosing = [&graph.enclosing[..], &[graph.id]].concat();
    Graph { name: graph.name.clone(), enclosing, ..Graph::default() }
}

/// An input whose rank may be left open. A body's inputs are those of its
/// [`Flow`](crate::ir::Flow).
pub fn add_input(
    graph: &mut Graph,
    name: &str,
    data_type: DataType,
    dims: Option<Vec<Dim>>,
) -> Value {
    let value = graph.new_value(None);
    graph.program.inputs.push((Input { name: name.into(), data_type, dims }, value.id));
    value
}

/// An output of a graph or of a body.
pub fn add_output(graph: &mut Graph, name: &str, value: Value) {
    let id = graph.resolve(value).unwrap_or_else(|| {
        graph.fail(Error::invalid(format_args!("output {name:?} is {FOREIGN}")));
        graph.program.new_value(None)
    });
    graph.program.outputs.push((name.into(), id));
    graph.declared.push(Output { name: name.into(), data_type: None, dims: None });
}

/// Notes what a file says of the output that was added last.
pub fn declare_output(graph: &mut Graph, data_type: Option<DataType>, dims: Option<Vec<Dim>>) {
    if let Some(output) = graph.declared.last_mut() {
        (output.data_type, output.dims) = (data_type, dims);
    }
}

/// A node of any kind.
pub fn add_node(graph: &mut Graph, op: Op, inputs: Inputs<Value>, outputs: usize) -> Vec<Value> {
    let inputs = inputs.map_all(|&input| graph.resolve(input)).unwrap_or_else(|| {
        graph.refuse(Error::invalid(format_args!("it reads {FOREIGN}")));
        Inputs::default()
    });
    let outputs: Vec<_> = (0..outputs).map(|_| graph.new_value(None)).collect();
    if !outputs.is_empty() {
        let (name, outputs) = (graph.next_name(), outputs.iter().map(|it| it.id).collect());
        graph.program.nodes.push(Node { name, op, inputs, outputs });
    }
    outputs
}

/// The elements of `value`, if it was added to this very graph as a constant.
pub fn constant_of(graph: &Graph, value: Value) -> Option<&Constant> {
    (value.graph == graph.id).then(|| graph.program.constant(value.id))?
}
