//! Describing a network.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use acl_core::{DataType, Result, Tensor, ensure};
use acl_runtime::ops::{
    Activation, BatchNormOptions, BinaryOptions, ConvOptions, LayerNormOptions, PoolOptions,
    ReduceOp, SoftmaxOptions, UnaryOp,
};
use acl_runtime::{Context, Operator};

use crate::ir::{Bodies, Configured, Constant, Control, Flow, Node, Op, Program};
use crate::{Dim, Input, Model, Value, passes};

/// How a [`Graph`] is compiled.
#[derive(Clone, Debug)]
#[must_use]
pub struct CompileOptions {
    pub(crate) optimize: bool,
    pub(crate) dims: HashMap<String, usize>,
    pub(crate) cached_plans: usize,
}

impl Default for CompileOptions {
    fn default() -> Self {
        Self { optimize: true, dims: HashMap::new(), cached_plans: 32 }
    }
}

impl CompileOptions {
    /// Whether to fold constants and fuse nodes, as is the default.
    pub fn optimize(self, optimize: bool) -> Self {
        Self { optimize, ..self }
    }

    /// The size that a symbolic dimension is expected to have. Operators choose their methods by
    /// it, and runs may still have any other.
    pub fn dim(mut self, name: impl Into<String>, size: usize) -> Self {
        self.dims.insert(name.into(), size);
        self
    }

    /// For how many sets of input shapes the plan is kept. The default is 32.
    pub fn cached_plans(self, cached_plans: usize) -> Self {
        Self { cached_plans, ..self }
    }
}

/// A network that is being described. Images are NCHW, whatever their order in memory.
///
/// Shapes and types are checked later: those of layers with weights by
/// [`compile`](Self::compile), and the rest by the first run of each set of input shapes.
#[derive(Debug, Default)]
pub struct Graph {
    program: Program,
    name: Option<Arc<str>>,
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
        add_input(self, name, data_type, Some(dims.into_iter().map(Into::into).collect()))
    }

    /// The inputs so far.
    pub fn inputs(&self) -> impl ExactSizeIterator<Item = &Input> {
        self.program.inputs.iter().map(|(input, _)| input)
    }

    /// A tensor that is the same in every run, such as weights.
    pub fn constant(&mut self, tensor: Tensor) -> Value {
        self.program.new_value(Some(tensor.into()))
    }

    /// Makes `value` a result of each run.
    pub fn output(&mut self, name: &str, value: Value) {
        self.program.outputs.push((name.into(), value));
    }

    /// Gives the nodes that are added from now on this name, for errors and profiles.
    pub fn name(&mut self, name: &str) -> &mut Self {
        self.name = Some(name.into());
        self
    }

    /// See [`Conv`](acl_runtime::ops::Conv). A residual is written as an addition afterwards.
    pub fn conv(
        &mut self,
        src: Value,
        weights: Value,
        bias: Option<Value>,
        options: &ConvOptions,
    ) -> Value {
        self.add(Op::Conv(options.clone()), [src, weights].into_iter().chain(bias))
    }

    /// `[.., inputs]` times weights of `[outputs, inputs]`, plus a bias.
    pub fn fully_connected(&mut self, src: Value, weights: Value, bias: Option<Value>) -> Value {
        self.add(Op::FullyConnected(Activation::Identity), [src, weights].into_iter().chain(bias))
    }

    /// See [`MatMul`](acl_runtime::ops::MatMul).
    pub fn mat_mul(&mut self, a: Value, b: Value) -> Value {
        self.add(Op::MatMul, [a, b])
    }

    /// See [`Pool`](acl_runtime::ops::Pool).
    pub fn pool(&mut self, src: Value, options: &PoolOptions) -> Value {
        self.add(Op::Pool(options.clone()), [src])
    }

    /// Batch normalisation by a scale, a bias, a mean and a variance, in that order.
    pub fn batch_norm(
        &mut self,
        src: Value,
        parameters: [Value; 4],
        options: &BatchNormOptions,
    ) -> Value {
        self.add(Op::BatchNorm(*options), [src].into_iter().chain(parameters))
    }

    /// See [`LayerNorm`](acl_runtime::ops::LayerNorm).
    pub fn layer_norm(
        &mut self,
        src: Value,
        scale: Value,
        bias: Option<Value>,
        options: &LayerNormOptions,
    ) -> Value {
        self.add(Op::LayerNorm(*options), [src, scale].into_iter().chain(bias))
    }

    /// See [`Softmax`](acl_runtime::ops::Softmax).
    pub fn softmax(&mut self, src: Value, options: &SoftmaxOptions) -> Value {
        self.add(Op::Softmax { options: *options, flatten: false }, [src])
    }

    /// Applies `function` to each element.
    pub fn activation(&mut self, src: Value, function: Activation) -> Value {
        self.add(Op::Activation(function), [src])
    }

    /// Applies `op` to each element.
    pub fn unary(&mut self, src: Value, op: UnaryOp) -> Value {
        self.add(Op::Unary(op), [src])
    }

    /// Applies a [`BinaryOp`](acl_runtime::ops::BinaryOp) to two tensors, which broadcast.
    pub fn binary(&mut self, a: Value, b: Value, op: impl Into<BinaryOptions>) -> Value {
        self.add(Op::Binary(op.into()), [a, b])
    }

    /// Combines the elements along the axes that the i64 tensor `axes` lists, which keep a size
    /// of one.
    pub fn reduce(&mut self, src: Value, axes: Value, op: ReduceOp) -> Value {
        self.add(Op::Reduce { op, keep_dims: true, empty_means_all: true }, [src, axes])
    }

    /// The same elements with the sizes that the i64 tensor `shape` lists. As in ONNX, a zero
    /// copies the size of the same axis, and one size may be -1 for whatever is left.
    pub fn reshape(&mut self, src: Value, shape: Value) -> Value {
        self.add(Op::Reshape { allow_zero: false }, [src, shape])
    }

    /// A matrix whose rows are the axes before `axis` and whose columns are the rest.
    pub fn flatten(&mut self, src: Value, axis: isize) -> Value {
        self.add(Op::Flatten { axis }, [src])
    }

    /// Reorders the axes: axis `i` of the result is axis `order[i]` of `src`.
    pub fn permute(&mut self, src: Value, order: &[usize]) -> Value {
        self.add(Op::Transpose(Some(order.into())), [src])
    }

    /// Joins tensors along `axis`.
    pub fn concat(&mut self, parts: &[Value], axis: isize) -> Value {
        self.add(Op::Concat { axis }, parts.iter().copied())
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
        let outputs = add_node(self, op, inputs.iter().copied().map(Some).collect(), N);
        std::array::from_fn(|at| outputs[at])
    }

    /// Compiles with the default options.
    pub fn compile(self, ctx: &Context) -> Result<Model> {
        self.compile_with(ctx, &CompileOptions::default())
    }

    /// Optimises the graph and packs its weights. The model runs on `ctx`.
    pub fn compile_with(self, ctx: &Context, options: &CompileOptions) -> Result<Model> {
        self.check()?;
        Ok(Model::new(ctx, passes::compile(ctx, self.program, options)?))
    }

    fn add(&mut self, op: Op, inputs: impl IntoIterator<Item = Value>) -> Value {
        add_node(self, op, inputs.into_iter().map(Some).collect(), 1)[0]
    }

    fn check(&self) -> Result<()> {
        let Program { inputs, outputs, nodes, .. } = &self.program;
        let mut names = HashSet::new();
        for (input, _) in inputs {
            ensure!(names.insert(input.name()), "two inputs are named {:?}", input.name());
        }
        let mut named = HashMap::new();
        for (name, value) in outputs {
            ensure!(*named.entry(name).or_insert(value) == value, "two outputs are named {name:?}");
            ensure!(value.0 < self.program.value_count(), "output {name:?} is of another graph");
        }
        for node in nodes {
            let earlier = |input: Value| input.0 < node.outputs[0].0;
            ensure!(
                node.operands().all(earlier),
                "{} reads a value of another graph",
                node.place()
            );
        }
        Ok(())
    }
}

/// An input whose rank may be left open.
pub fn add_input(
    graph: &mut Graph,
    name: &str,
    data_type: DataType,
    dims: Option<Vec<Dim>>,
) -> Value {
    let value = graph.program.new_value(None);
    graph.program.inputs.push((Input { name: name.into(), data_type, dims }, value));
    value
}

/// A node of any kind, with `None` for the optional inputs that are left out.
pub fn add_node(
    graph: &mut Graph,
    op: Op,
    inputs: Vec<Option<Value>>,
    outputs: usize,
) -> Vec<Value> {
    let program = &mut graph.program;
    let outputs: Vec<_> = (0..outputs).map(|_| program.new_value(None)).collect();
    if !outputs.is_empty() {
        let name = graph.name.clone().unwrap_or_else(|| format!("#{}", program.nodes.len()).into());
        program.nodes.push(Node { name, op, inputs, outputs: outputs.clone() });
    }
    outputs
}

/// An If or a Loop. The last inputs of each body stand for the `captured` values.
pub fn add_control(
    graph: &mut Graph,
    flow: Flow,
    bodies: Vec<Graph>,
    mut inputs: Vec<Option<Value>>,
    captured: &[Value],
) -> Result<Vec<Value>> {
    let bodies: Vec<_> = bodies.into_iter().map(|body| body.program).collect();
    let (count, outputs, results) = match &flow {
        Flow::If => {
            let outputs = bodies.first().map_or(0, |body| body.outputs.len());
            (2, outputs, outputs)
        }
        Flow::Loop { carried, empty_stacks } => {
            (1, 1 + carried + empty_stacks.len(), carried + empty_stacks.len())
        }
    };
    let [of_node, of_body] = flow.own_inputs();
    ensure!(inputs.len() == of_node, "it has {} inputs, but must have {of_node}", inputs.len());
    let fits = |body: &Program| {
        (body.inputs.len(), body.outputs.len()) == (of_body + captured.len(), outputs)
    };
    ensure!(
        bodies.len() == count && bodies.iter().all(fits),
        "each body must have {of_body} inputs and {outputs} outputs"
    );
    inputs.extend(captured.iter().copied().map(Some));
    let control = Control { flow, bodies: Arc::new(Bodies::Written(bodies)) };
    Ok(add_node(graph, Op::Control(control), inputs, results))
}

/// The elements of `value`, if it was added as a constant.
pub fn constant_of(graph: &Graph, value: Value) -> Option<&Constant> {
    graph.program.constant(value)
}
