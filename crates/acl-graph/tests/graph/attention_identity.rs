//! Random attention gives the same with the optimiser as without, on extreme values and at any size.
//!
//! Ordinary numbers are small integers and factors are powers of two, so both ways compute the same
//! scores, and rounding cannot tip one of them over an overflow.

use acl_core::Bool;
use acl_graph::internal::{Inputs, Op, add_node};
use acl_graph::ops::{BinaryOp, SoftmaxOptions, UnaryOp};
use acl_graph::{CompileOptions, Context, DataType, Dim, Graph, Model, Tensor, Value};
use fastrand::Rng;

const INF: f32 = f32::INFINITY;
const EXTREMES: [f32; 5] = [f32::NAN, INF, -INF, f32::MAX, f32::MIN];
const FILLS: [f32; 10] = [-INF, -INF, f32::MIN, f32::MIN, -1e4, -3.0, 0.0, f32::MAX, INF, f32::NAN];

/// The size of every axis while compiling.
const ASSUMED_SIZE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Role {
    Queries,
    Keys,
    Values,
    Addend,
    /// The score is kept where it has this value.
    Condition(bool),
}

/// An input, all of whose axes are symbolic.
#[derive(Debug)]
struct Operand {
    name: String,
    role: Role,
    rank: usize,
    /// Whether the graph swaps its last two axes before using it.
    is_transposed: bool,
}

struct Builder {
    rng: Rng,
    graph: Graph,
    options: CompileOptions,
    operands: Vec<Operand>,
}

impl Builder {
    fn node(&mut self, op: Op, inputs: &[Value]) -> Value {
        add_node(&mut self.graph, op, Inputs::of(inputs.iter().copied()), 1)[0]
    }

    fn number(&mut self, number: f32) -> Value {
        self.graph.constant(Tensor::scalar(number).unwrap())
    }

    fn input(&mut self, role: Role) -> Value {
        let is_mask = matches!(role, Role::Addend | Role::Condition(_));
        let rank = self.rng.usize(if is_mask { 0 } else { 2 }..6).min(4);
        let is_transposed = rank >= 2 && self.rng.usize(..3) == 0;
        let name = format!("in{}", self.operands.len());
        let axes = Vec::from_iter((0..rank).map(|axis| format!("{name}.{axis}")));
        let assume = |options: CompileOptions, axis: &String| options.dim(axis, ASSUMED_SIZE);
        self.options = axes.iter().fold(self.options.clone(), assume);
        let data_type = if let Role::Condition(_) = role { DataType::Bool } else { DataType::F32 };
        let value = self.graph.input(&name, data_type, axes.into_iter().map(Dim::Symbolic));
        self.operands.push(Operand { name, role, rank, is_transposed });
        if is_transposed { self.node(Op::TransposeMatrices, &[value]) } else { value }
    }

    fn sometimes_scaled(&mut self, src: Value, factors: &[f32]) -> Value {
        let factor = factors[self.rng.usize(..factors.len())];
        let (op, number) = match self.rng.usize(..4) {
            0 => (BinaryOp::Mul, factor),
            1 => (BinaryOp::Div, 1.0 / factor),
            _ => return src,
        };
        let number = self.number(number);
        self.node(Op::Binary(op.into()), &[src, number])
    }

    fn masked(&mut self, scores: Value) -> Value {
        let is_first = self.rng.bool();
        let in_order = |other| if is_first { [scores, other] } else { [other, scores] };
        if self.rng.usize(..3) == 0 {
            let mask = self.input(Role::Addend);
            return self.node(Op::Binary(BinaryOp::Add.into()), &in_order(mask));
        }
        let (condition, fill) = (self.input(Role::Condition(is_first)), self.rng.choice(FILLS));
        let [if_true, if_false] = in_order(self.number(fill.unwrap()));
        self.node(Op::Select, &[condition, if_true, if_false])
    }
}

/// The inputs of a random attention, and its model with the optimiser on and off.
fn compile(ctx: &Context, seed: u64) -> (Vec<Operand>, [Model; 2]) {
    let mut operands = vec![];
    let models = [true, false].map(|optimize| {
        let (rng, options) = (Rng::with_seed(seed), CompileOptions::default().optimize(optimize));
        let mut it = Builder { rng, graph: Graph::new(), options, operands: vec![] };
        let [q, k, v] = [Role::Queries, Role::Keys, Role::Values].map(|role| it.input(role));
        let [q, k] = [q, k].map(|operand| it.sometimes_scaled(operand, &[0.5, -0.25, 2.0]));
        let mut y = it.node(Op::MatMul, &[q, k]);
        for _ in 0..it.rng.usize(..5) {
            y = it.sometimes_scaled(y, &[0.5, 0.125, -0.5]);
            y = it.masked(y);
        }
        y = it.sometimes_scaled(y, &[0.25, 2.0]);
        y = it.node(Op::Softmax { options: SoftmaxOptions::new(-1), flatten: false }, &[y]);
        if it.rng.bool() {
            let (is_nan, zero) = (it.node(Op::Unary(UnaryOp::IsNan), &[y]), it.number(0.0));
            y = it.node(Op::Select, &[is_nan, zero, y]);
        }
        y = it.node(Op::MatMul, &[y, v]);
        it.graph.output("y", y);
        operands = it.operands;
        it.graph.compile_with(ctx, &it.options).unwrap()
    });
    (operands, models)
}

/// Tensors for one run. Now and then their sizes do not fit together.
fn feeds(rng: &mut Rng, operands: &[Operand]) -> Vec<Tensor> {
    let mut size = || if rng.usize(..25) == 0 { 0 } else { rng.usize(1..4) };
    let [mut batch, mut heads, mut queries, mut keys, depth, width] = [(); 6].map(|()| size());
    match rng.usize(..40) {
        0 => (batch, heads, queries, keys) = (1, 1, 260, 270),
        1..10 => keys = rng.usize(510..600),
        10..20 => (queries, keys) = (rng.usize(15..20), rng.usize(15..40)),
        _ => {}
    }
    // Sums of two huge products depend on their order.
    let has_huge_factor = rng.choice([Role::Queries, Role::Keys]).unwrap();
    let tensor = |&Operand { role, rank, is_transposed, .. }: &Operand| {
        let (mut shape, stretched_axes) = match role {
            Role::Queries => ([batch, heads, queries, depth], &[0, 1, 2][..]),
            Role::Keys => ([batch, heads, depth, keys], &[0, 1, 3][..]),
            Role::Values => ([batch, heads, keys, width], &[0, 1][..]),
            _ => ([batch, heads, queries, keys], &[0, 1, 2, 3][..]),
        };
        for &axis in stretched_axes.iter().filter(|_| rng.usize(..5) == 0) {
            shape[axis] = 1;
        }
        shape[rng.usize(..4)] += usize::from(rng.usize(..60) == 0);
        if is_transposed {
            shape.swap(2, 3);
        }
        let shape = &shape[4 - rank..];
        let count = shape.iter().product();
        match role {
            Role::Condition(keeps) => {
                let hidden = hidden(rng, shape, is_transposed).into_iter();
                Tensor::from_slice(&Vec::from_iter(hidden.map(|it| Bool::from(it != keeps))), shape)
            }
            Role::Addend => {
                let (hidden, fill) =
                    (hidden(rng, shape, is_transposed), rng.choice(FILLS).unwrap());
                let terms = numbers(rng, count, &EXTREMES).into_iter().zip(hidden);
                let terms = terms.map(|(term, hidden)| if hidden { fill } else { term });
                Tensor::from_slice(&Vec::from_iter(terms), shape)
            }
            Role::Values if rng.usize(..6) == 0 => {
                let huge = (0..count).map(|_| rng.f32() * 3e38);
                Tensor::from_slice(&Vec::from_iter(huge), shape)
            }
            _ if role == Role::Values || role == has_huge_factor => {
                Tensor::from_slice(&numbers(rng, count, &EXTREMES), shape)
            }
            _ => Tensor::from_slice(&numbers(rng, count, &EXTREMES[..3]), shape),
        }
    };
    operands.iter().map(tensor).map(Result::unwrap).collect()
}

/// Small integers, and often one of `extremes`.
fn numbers(rng: &mut Rng, count: usize, extremes: &[f32]) -> Vec<f32> {
    let mut numbers = Vec::from_iter((0..count).map(|_| f32::from(rng.i8(-1..=2))));
    if count > 0 && rng.usize(..3) == 0 {
        numbers[rng.usize(..count)] = extremes[rng.usize(..extremes.len())];
    }
    numbers
}

/// Where a mask hides scores: causally, as padding on either side, everywhere, or here and there.
fn hidden(rng: &mut Rng, shape: &[usize], is_transposed: bool) -> Vec<bool> {
    let [columns, rows] = [0, 1].map(|back| shape.iter().rev().nth(back).copied().unwrap_or(1));
    let (kind, edge) = (rng.usize(..9), rng.usize(..=if is_transposed { rows } else { columns }));
    let hides = |at: usize| {
        let (row, column) = (at / columns % rows, at % columns);
        let (query, key) = if is_transposed { (column, row) } else { (row, column) };
        match kind {
            0 | 1 => key > query,
            2 | 3 => key > edge,
            4 | 5 => key < edge,
            6 => true,
            _ => rng.usize(..4) == 0,
        }
    };
    (0..shape.iter().product()).map(hides).collect()
}

#[test]
fn fused_attention_agrees_with_its_nodes() {
    let ctx = Context::default();
    let factor = std::env::var("ACL_SEEDS").map_or(1, |factor| factor.parse().unwrap());
    for seed in 0..150 * factor {
        let ((operands, models), mut rng) = (compile(&ctx, seed), Rng::with_seed(!seed));
        for run in 0..8 {
            let tensors = feeds(&mut rng, &operands);
            let names = operands.iter().map(|operand| operand.name.as_str());
            let inputs = Vec::from_iter(names.zip(tensors.iter().map(Tensor::view)));
            let case = format!("seed {seed}, run {run}");
            let (got, expected) = match models.each_ref().map(|model| model.run(&inputs)) {
                [Ok(got), Ok(expected)] => (got, expected),
                [Err(_), Err(_)] => continue,
                [Err(error), _] => panic!("{case} fails only with the optimiser: {error}"),
                [_, Err(error)] => panic!("{case} fails only without the optimiser: {error}"),
            };
            let steps = models[0].plan(&inputs).unwrap().steps;
            assert!(steps.iter().all(|step| step.operator != "Softmax"), "{case} is not fused");
            assert_eq!(got[0].shape(), expected[0].shape(), "{case}");
            let [got, expected] = [got, expected].map(|all| all[0].to_vec::<f32>().unwrap());
            for (at, (a, b)) in got.into_iter().zip(expected).enumerate() {
                let is_close = b.is_finite() && (a - b).abs() <= 2e-5 * b.abs().max(1.0);
                let is_same = a == b || a.is_nan() && b.is_nan();
                assert!(is_close || is_same, "{case}: element {at} is {a}, not {b}");
            }
        }
    }
}
