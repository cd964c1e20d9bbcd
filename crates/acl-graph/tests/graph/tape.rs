//! A graph that is built beside its expected values.
//!
//! Each node is also run alone, on contiguous tensors. So the expected values owe nothing to the
//! optimiser or to the sharing of memory.

use std::collections::HashMap;

use acl_core::{DataType, Element, f16};
use acl_graph::internal::{Inputs, Op, add_node};
use acl_graph::ops::{Activation, BinaryOp, ConvOptions, Sliding};
use acl_graph::{
    CompileOptions, Context, Dim, Graph, Model, Plan, Result, Tensor, TensorView, Value,
};

pub struct Tape {
    pub rng: fastrand::Rng,
    /// Whether random tensors and the numbers of arithmetic are f16.
    pub is_f16: bool,
    graph: Graph,
    expected: HashMap<Value, Tensor>,
    inputs: Vec<Feed>,
    nodes: Vec<Recorded>,
}

pub struct Feed {
    pub name: String,
    pub value: Value,
    /// How many of its first axes are symbolic.
    pub symbolic: usize,
}

#[derive(Debug)]
struct Recorded {
    op: Op,
    inputs: Vec<Value>,
    output: Value,
}

impl Tape {
    pub fn new(seed: u64) -> Self {
        let rng = fastrand::Rng::with_seed(seed);
        Self {
            rng,
            is_f16: false,
            graph: Graph::new(),
            expected: HashMap::new(),
            inputs: Vec::new(),
            nodes: Vec::new(),
        }
    }

    pub fn shape(&self, value: Value) -> Vec<usize> {
        self.expected[&value].shape().to_vec()
    }

    pub fn expected(&self, value: Value) -> &Tensor {
        &self.expected[&value]
    }

    pub fn random(&mut self, shape: &[usize], range: std::ops::Range<f32>) -> Tensor {
        let number = |_| range.start + self.rng.f32() * (range.end - range.start);
        let numbers = Vec::from_iter((0..shape.iter().product()).map(number));
        self.floats(&numbers, shape)
    }

    pub fn floats(&self, numbers: &[f32], shape: &[usize]) -> Tensor {
        let rounded = Vec::from_iter(numbers.iter().copied().map(f16::from_f32));
        match self.is_f16 {
            true => Tensor::from_slice(&rounded, shape).unwrap(),
            false => Tensor::from_slice(numbers, shape).unwrap(),
        }
    }

    pub fn float(&mut self, number: f32) -> Value {
        self.constant(self.floats(&[number], &[]))
    }

    /// An input whose first `symbolic` axes are symbolic.
    pub fn feed(&mut self, tensor: Tensor, symbolic: usize) -> Value {
        let (name, shape) = (format!("in{}", self.inputs.len()), tensor.shape());
        let dims = shape.iter().enumerate().map(|(axis, &size)| match axis < symbolic {
            true => Dim::Symbolic(format!("{name}.{axis}")),
            false => Dim::Fixed(size),
        });
        let value = self.graph.input(&name, tensor.info().data_type(), dims);
        self.inputs.push(Feed { name, value, symbolic });
        self.expected.insert(value, tensor);
        value
    }

    pub fn input(&mut self, shape: &[usize], symbolic: usize) -> Value {
        let tensor = self.random(shape, -1.0..1.0);
        self.feed(tensor, symbolic)
    }

    pub fn constant(&mut self, tensor: Tensor) -> Value {
        let value = self.graph.constant(tensor.try_clone().unwrap());
        self.expected.insert(value, tensor);
        value
    }

    pub fn weights(&mut self, shape: &[usize]) -> Value {
        let tensor = self.random(shape, -0.5..0.5);
        self.constant(tensor)
    }

    pub fn number<T: Element>(&mut self, number: T) -> Value {
        self.constant(Tensor::scalar(number).unwrap())
    }

    pub fn list(&mut self, items: &[i64]) -> Value {
        self.constant(Tensor::from_slice(items, [items.len()]).unwrap())
    }

    pub fn node(&mut self, op: Op, inputs: &[Value]) -> Value {
        let expected = run_alone(&op, inputs.iter().map(|input| &self.expected[input])).unwrap();
        let operands = Inputs::of(inputs.iter().copied());
        let output = add_node(&mut self.graph, op.clone(), operands, 1)[0];
        self.nodes.push(Recorded { op, inputs: inputs.into(), output });
        self.expected.insert(output, expected);
        output
    }

    pub fn binary(&mut self, a: Value, b: Value, op: BinaryOp) -> Value {
        self.node(Op::Binary(op.into()), &[a, b])
    }

    pub fn with_number(&mut self, op: BinaryOp, a: Value, b: f32) -> Value {
        let b = self.float(b);
        self.binary(a, b, op)
    }

    pub fn with_weights(&mut self, op: Op, a: Value, shape: &[usize]) -> Value {
        let b = self.weights(shape);
        self.node(op, &[a, b])
    }

    pub fn with_list(&mut self, op: Op, src: Value, list: &[i64]) -> Value {
        let list = self.list(list);
        self.node(op, &[src, list])
    }

    pub fn relu(&mut self, src: Value) -> Value {
        self.node(Op::Activation(Activation::Relu), &[src])
    }

    pub fn reshape(&mut self, src: Value, shape: &[i64]) -> Value {
        self.with_list(Op::Reshape { allow_zero: false }, src, shape)
    }

    pub fn permute(&mut self, src: Value, order: &[usize]) -> Value {
        self.node(Op::Transpose(Some(order.into())), &[src])
    }

    /// A square convolution that keeps the size of the image.
    pub fn conv(&mut self, src: Value, channels: usize, size: usize) -> Value {
        let options = ConvOptions::default().sliding(Sliding::default().pads([size / 2; 4]));
        self.with_weights(Op::Conv(options), src, &[channels, self.shape(src)[1], size, size])
    }

    /// A product with a constant matrix, and a bias.
    pub fn linear(&mut self, src: Value, columns: usize) -> Value {
        let depth = self.shape(src).pop().unwrap();
        let product = self.with_weights(Op::MatMul, src, &[depth, columns]);
        self.with_weights(Op::Binary(BinaryOp::Add.into()), product, &[columns])
    }

    pub fn batch_norm(&mut self, src: Value) -> Value {
        let channels = [self.shape(src)[1]];
        let [scale, bias, mean] = [(); 3].map(|()| self.weights(&channels));
        let variance = self.random(&channels, 0.5..1.5);
        let variance = self.constant(variance);
        self.node(Op::BatchNorm(Default::default()), &[src, scale, bias, mean, variance])
    }

    pub fn feeds(&self) -> &[Feed] {
        &self.inputs
    }

    /// Gives some inputs other tensors, and runs each node alone again. If one refuses its inputs,
    /// there is nothing to expect until the next replay.
    pub fn replay(&mut self, tensors: impl IntoIterator<Item = (Value, Tensor)>) -> Result<()> {
        self.expected.extend(tensors);
        for Recorded { op, inputs, output } in &self.nodes {
            let expected = run_alone(op, inputs.iter().map(|input| &self.expected[input]))?;
            self.expected.insert(*output, expected);
        }
        Ok(())
    }

    /// Options that expect the sizes which the inputs have now.
    pub fn present_sizes(&self) -> CompileOptions {
        let dims = self.inputs.iter().flat_map(|Feed { name, value, .. }| {
            self.shape(*value).into_iter().enumerate().map(move |(axis, size)| (name, axis, size))
        });
        dims.fold(CompileOptions::default(), |options, (name, axis, size)| {
            options.dim(format!("{name}.{axis}"), size)
        })
    }

    /// No node can be added afterwards.
    pub fn compile(&mut self, outputs: &[Value], options: &CompileOptions) -> Model {
        self.finish(outputs).compile_with(&Context::default(), options).unwrap()
    }

    /// No node can be added afterwards.
    pub fn finish(&mut self, outputs: &[Value]) -> Graph {
        let mut graph = std::mem::take(&mut self.graph);
        for (at, &output) in outputs.iter().enumerate() {
            graph.output(&format!("out{at}"), output);
        }
        graph
    }

    pub fn views(&self) -> Vec<(&str, TensorView<'_>)> {
        self.inputs.iter().map(|feed| (&*feed.name, self.expected[&feed.value].view())).collect()
    }

    /// Checks two runs of the whole graph, the second in used memory, and returns the plan.
    pub fn check_runs(&self, model: &Model, outputs: &[Value]) -> Plan {
        let inputs = self.views();
        let plan = model.plan(&inputs).unwrap();
        for _ in 0..2 {
            for ((name, got), output) in model.run(&inputs).unwrap().iter().zip(outputs) {
                let (expected, nodes) = (&self.expected[output], &self.nodes);
                assert!(
                    agree(got, expected),
                    "{name}, {output:?} of {nodes:?}, is wrong after\n{plan}"
                );
            }
        }
        plan
    }

    pub fn check_with(mut self, outputs: &[Value], options: &CompileOptions) -> Plan {
        let model = self.compile(outputs, options);
        self.check_runs(&model, outputs)
    }

    /// Checks the optimised graph, and returns the names of the operators of its steps.
    pub fn check(self, outputs: &[Value]) -> Vec<String> {
        let plan = self.check_with(outputs, &CompileOptions::default());
        plan.steps.into_iter().map(|step| step.operator).collect()
    }
}

fn run_alone<'a>(op: &Op, tensors: impl Iterator<Item = &'a Tensor>) -> Result<Tensor> {
    let (mut graph, named) =
        (Graph::new(), tensors.enumerate().map(|(at, it)| (at.to_string(), it)));
    let named: Vec<_> = named.collect();
    let operands = named.iter().map(|(name, tensor)| {
        Some(graph.input(name, tensor.info().data_type(), tensor.shape().to_vec()))
    });
    let operands = operands.collect();
    let result = add_node(&mut graph, op.clone(), operands, 1)[0];
    graph.output("result", result);
    let model =
        graph.compile_with(&Context::default(), &CompileOptions::default().optimize(false))?;
    let views: Vec<_> = named.iter().map(|(name, tensor)| (name.as_str(), tensor.view())).collect();
    Ok(model.run(&views)?.into_tensors().remove(0))
}

/// Within 1e-4 of the largest finite element or of one, with NaN and infinities in the same places.
/// For f16, whose unfused steps each round by 5e-4, it is 5e-3.
pub fn agree(got: &Tensor, expected: &Tensor) -> bool {
    let is_f16 = expected.info().data_type() == DataType::F16;
    let [a, b] = [got, expected].map(|tensor| match is_f16 {
        true => tensor.to_vec().unwrap().into_iter().map(f16::to_f32).collect(),
        false => tensor.to_vec::<f32>().unwrap(),
    });
    let unit = if is_f16 { 5e-3 } else { 1e-4 };
    let finite = b.iter().filter(|x| x.is_finite());
    let tolerance = unit * finite.fold(1.0f32, |largest, x| largest.max(x.abs()));
    let close =
        |(a, b): (&f32, &f32)| (a - b).abs() <= tolerance || a == b || (a.is_nan() && b.is_nan());
    got.shape() == expected.shape() && a.iter().zip(&b).all(close)
}
