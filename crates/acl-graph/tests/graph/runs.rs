//! Feeding a model, planning it for new shapes, and sharing it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use acl_core::TensorPack;
use acl_graph::ops::{Activation, BinaryOp, ReduceOp};
use acl_graph::{
    CompileOptions, Context, DataType, Dim, Graph, Model, Operator, Outputs, Result, Tensor,
    TensorInfo, TensorView,
};

/// Reverses a list, and counts how often its shapes are inferred.
#[derive(Debug)]
struct Reverse(Arc<AtomicUsize>);

impl Operator for Reverse {
    fn name(&self) -> &str {
        "Reverse"
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        self.0.fetch_add(1, Ordering::Relaxed);
        Ok(vec![TensorInfo::new(inputs[0].shape(), DataType::F32)?])
    }

    fn execute(&self, _: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([src], [dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
        let dst = dst.into_slice::<f32>()?;
        dst.copy_from_slice(src.as_slice()?);
        dst.reverse();
        Ok(())
    }
}

/// `relu(reverse(x))`, and the count of its plans.
fn reversal(options: &CompileOptions) -> (Model, Arc<AtomicUsize>) {
    let (mut graph, plans) = (Graph::new(), Arc::new(AtomicUsize::new(0)));
    let x = graph.input("x", DataType::F32, ["length"]);
    let [y] = graph.operator(Reverse(plans.clone()), &[x]);
    let y = graph.activation(y, Activation::Relu);
    graph.output("y", y);
    let model = graph.compile_with(&Context::default(), options).unwrap();
    plans.store(0, Ordering::Relaxed);
    (model, plans)
}

fn run_on_ramp(model: &Model, length: usize) {
    let x: Vec<_> = (0..length).map(|i| i as f32 - 1.0).collect();
    let outputs = model.run(&[("x", TensorView::new(&x, [length]).unwrap())]).unwrap();
    let expected: Vec<_> = x.iter().rev().map(|x| x.max(0.0)).collect();
    assert_eq!(outputs.get("y").unwrap().as_slice::<f32>().unwrap(), expected);
}

#[test]
fn the_least_recently_used_plan_makes_way() {
    let (model, plans) = reversal(&CompileOptions::default().cached_plans(2));
    let counts = [3, 0, 3, 5, 3, 0].map(|length| {
        run_on_ramp(&model, length);
        plans.load(Ordering::Relaxed)
    });
    assert_eq!(counts, [1, 2, 2, 3, 3, 4]);
}

#[test]
fn a_new_shape_takes_no_new_plan_and_gives_the_bits_that_one_would() {
    let network = || {
        let mut graph = Graph::new();
        let x = graph.input("x", DataType::F32, [Dim::from("length"), Dim::from(4)]);
        let weights = Vec::from_iter((0..32).map(|at| (at as f32).sin()));
        let weights = graph.constant(Tensor::from_slice(&weights, [4, 8]).unwrap());
        let wide = graph.mat_mul(x, weights);
        let (joined, rows) = (graph.concat(&[wide, x], 1), graph.list(&[-1i64, 6]));
        let narrow = graph.reshape(joined, rows);
        let transposed = graph.transpose(narrow);
        let y = graph.mat_mul(transposed, narrow);
        let y = graph.activation(y, Activation::Logistic);
        graph.output("y", y);
        graph.compile(&Context::builder().threads(1).build().unwrap()).unwrap()
    };
    let (model, mut outputs) = (network(), Outputs::default());
    let x = Vec::from_iter((0..400).map(|at| (at as f32).cos() / 8.0));
    let inputs = |length: usize| [("x", TensorView::new(&x[..4 * length], [length, 4]).unwrap())];
    [2, 100].iter().for_each(|&length| model.run_into(&inputs(length), &mut outputs).unwrap());
    for length in [3, 97, 40, 41, 2] {
        let counts =
            allocation_counter::measure(|| model.run_into(&inputs(length), &mut outputs).unwrap());
        assert_eq!(counts.count_total, 0, "{length}");
        assert_eq!(outputs[0].as_bytes(), network().run(&inputs(length)).unwrap()[0].as_bytes());
    }
}

#[test]
fn one_model_serves_many_threads() {
    let (model, _) = reversal(&CompileOptions::default().cached_plans(3));
    std::thread::scope(|scope| {
        for thread in 0..4 {
            let model = &model;
            scope.spawn(move || {
                (0..300).for_each(|run| run_on_ramp(model, (thread + run) % 7 * 50))
            });
        }
    });
}

#[test]
fn wrong_inputs_are_told_what_the_model_wants() {
    let mut graph = Graph::new();
    let x = graph.input("x", DataType::F32, [Dim::from("batch"), Dim::from(2)]);
    graph.output("y", x);
    let model = graph.compile(&Context::default()).unwrap();
    let good = TensorView::new(&[0f32; 2], [1, 2]).unwrap();
    let cases = [
        (vec![], "input \"x\" is missing"),
        (vec![("z", good.clone())], "there is no input \"z\""),
        (vec![("x", good.clone()); 2], "twice"),
        (vec![("x", good.reshape([2, 1]).unwrap())], "is f32[2, 1]"),
        (vec![("x", TensorView::new(&[0f64; 2], [1, 2]).unwrap())], "is f64[1, 2]"),
    ];
    for (inputs, cause) in cases {
        let message = model.run(&inputs).unwrap_err().to_string();
        assert!(message.contains(cause) && message.contains("wants x: f32[batch, 2]"), "{message}");
    }
}

#[test]
fn a_shape_that_the_run_computes_is_planned_for_each_value() {
    let mut graph = Graph::new();
    let (x, half) =
        (graph.input("x", DataType::F32, [2, 4]), graph.input("half", DataType::I64, [2]));
    let (doubled, shape) =
        (graph.binary(x, x, BinaryOp::Add), graph.binary(half, half, BinaryOp::Add));
    let matrix = graph.name("fold").reshape(doubled, shape);
    let axes = graph.constant(Tensor::from_slice(&[1i64], [1]).unwrap());
    let sums = graph.reduce(matrix, axes, ReduceOp::Sum);
    graph.output("sums", sums);
    let model = graph.compile(&Context::default()).unwrap();

    // Transposed, it is 1 to 8.
    let x = TensorView::new(&[1f32, 5.0, 2.0, 6.0, 3.0, 7.0, 4.0, 8.0], [4, 2]).unwrap();
    let x = x.permute(&[1, 0]).unwrap();
    let run = |half: [i64; 2], outputs: &mut Outputs| {
        model.run_into(&[("half", TensorView::new(&half, [2])?), ("x", x.clone())], outputs)
    };
    let mut outputs = Outputs::default();
    for (half, expected) in [([1, 2], &[20f32, 52.0][..]), ([2, 1], &[6.0, 14.0, 22.0, 30.0])] {
        run(half, &mut outputs).unwrap();
        let counts = allocation_counter::measure(|| run(half, &mut outputs).unwrap());
        assert_eq!((outputs[0].as_slice::<f32>().unwrap(), counts.count_total), (expected, 0));
    }
    let message = run([3, 1], &mut outputs).unwrap_err().to_string();
    assert_eq!(message, "node \"fold\": f32[2, 4] cannot be reshaped to [6, 2]");
}
