//! A graph that is built beside its expected values.
//!
//! Each node is also run alone, on contiguous tensors. So the expected values owe nothing to the
//! optimiser or to the sharing of memory.

use std::collections::HashMap;

use acl_core::{DataType, Element, f16};
use acl_graph::internal::{Op, add_node};
use acl_graph::ops::{Activation, BinaryOp, ConvOptions, Sliding};
use acl_graph::{CompileOptions, Context, Dim, Graph, Plan, Tensor, Value};

pub struct Tape {
    pub rng: fastrand::Rng,
    /// Whether random tensors and the numbers of arithmetic are f16.
    pub halves: bool,
    graph: Graph,
    expected: HashMap<Value, Tensor>,
    inputs: Vec<(String, Value)>,
}

impl Tape {
    pub fn new(seed: u64) -> Self {
        let rng = fastrand::Rng::with_seed(seed);
        Self {
            rng,
            halves: false,
            graph: Graph::new(),
            expected: HashMap::new(),
            inputs: Vec::new(),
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

    fn floats(&self, numbers: &[f32], shape: &[usize]) -> Tensor {
        let halves = Vec::from_iter(numbers.iter().copied().map(f16::from_f32));
        match self.halves {
            true => Tensor::from_slice(&halves, shape).unwrap(),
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
        self.inputs.push((name, value));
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
        let mut alone = Graph::new();
        let names: Vec<_> = (0..inputs.len()).map(|at| at.to_string()).collect();
        let tensors = names.iter().zip(inputs).map(|(name, input)| (name, &self.expected[input]));
        let operands = tensors.clone().map(|(name, tensor)| {
            Some(alone.input(name, tensor.info().data_type(), tensor.shape().to_vec()))
        });
        let operands = operands.collect();
        let result = add_node(&mut alone, op.clone(), operands, 1)[0];
        alone.output("result", result);
        let options = CompileOptions::default().optimize(false);
        let model = alone.compile_with(&Context::default(), &options).unwrap();
        let views: Vec<_> = tensors.map(|(name, tensor)| (name.as_str(), tensor.view())).collect();
        let expected = model.run(&views).unwrap().into_tensors().remove(0);

        let value = add_node(&mut self.graph, op, inputs.iter().copied().map(Some).collect(), 1)[0];
        self.expected.insert(value, expected);
        value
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

    /// Checks two runs of the whole graph, the second in used memory, and returns the plan.
    pub fn check_with(mut self, outputs: &[Value], options: &CompileOptions) -> Plan {
        for (at, &output) in outputs.iter().enumerate() {
            self.graph.output(&format!("out{at}"), output);
        }
        let model = self.graph.compile_with(&Context::default(), options).unwrap();
        let inputs = self.inputs.iter().map(|(name, value)| (&**name, self.expected[value].view()));
        let inputs: Vec<_> = inputs.collect();
        let plan = model.plan(&inputs).unwrap();
        for _ in 0..2 {
            for ((name, got), output) in model.run(&inputs).unwrap().iter().zip(outputs) {
                assert!(agree(got, &self.expected[output]), "{name} is wrong after\n{plan}");
            }
        }
        plan
    }

    /// Checks the optimised graph, and returns the names of the operators of its steps.
    pub fn check(self, outputs: &[Value]) -> Vec<String> {
        let plan = self.check_with(outputs, &CompileOptions::default());
        plan.steps.into_iter().map(|step| step.operator).collect()
    }
}

/// Within 1e-4 of the largest element or of one, with NaN in the same places. For f16, whose
/// unfused steps each round by 5e-4, it is 5e-3.
pub fn agree(got: &Tensor, expected: &Tensor) -> bool {
    let halves = expected.info().data_type() == DataType::F16;
    let [a, b] = [got, expected].map(|tensor| match halves {
        true => tensor.to_vec().unwrap().into_iter().map(f16::to_f32).collect(),
        false => tensor.to_vec::<f32>().unwrap(),
    });
    let unit = if halves { 5e-3 } else { 1e-4 };
    let tolerance = unit * b.iter().fold(1.0f32, |largest, x| largest.max(x.abs()));
    let close = |(a, b): (&f32, &f32)| (a - b).abs() <= tolerance || (a.is_nan() && b.is_nan());
    got.shape() == expected.shape() && a.iter().zip(&b).all(close)
}
