//! Fusion goes on past nodes whose shapes only a run can tell.

use acl_graph::internal::{Inputs, Op, QuantizedOp, ScaleGranularity, add_node};
use acl_graph::ops::{Activation, BinaryOp};
use acl_graph::{
    Bool, CompileOptions, Context, DataType, Dim, Granularity, Graph, Iteration, PlanStep, Tensor,
    TensorView, Value,
};

/// A matmul, a bias and an activation, which are one step if the type and the rank are known.
fn layer(graph: &mut Graph, x: Value) -> Value {
    let weights = graph.constant(Tensor::from_slice(&[1.0f32, -2.0, 0.5, 3.0], [2, 2]).unwrap());
    let (product, bias) = (graph.mat_mul(x, weights), graph.list(&[0.25f32, -1.0]));
    let sum = graph.binary(product, bias, BinaryOp::Add);
    graph.activation(sum, Activation::Relu)
}

/// Puts a layer after what `obstacle` makes of rows, a flag and a count, and counts its steps.
#[track_caller]
fn assert_fused(obstacle: fn(&mut Graph, [Value; 3]) -> Value, layers: usize) {
    let [optimized, plain] = [true, false].map(|optimize| {
        let mut graph = Graph::new();
        let x = graph.input("x", DataType::F32, [Dim::from("rows"), Dim::from(2)]);
        let (flag, count) =
            (graph.input("flag", DataType::Bool, [1]), graph.input("count", DataType::I64, [1]));
        let hidden = obstacle(&mut graph, [x, flag, count]);
        let y = layer(&mut graph, hidden);
        graph.output("y", y);
        graph
            .compile_with(&Context::default(), &CompileOptions::default().optimize(optimize))
            .unwrap()
    });
    for (flag, count) in [(true, 2i64), (false, 3)] {
        let (x, flag, count) = ([1.0f32, 2.0, -3.0, 4.0, 5.0, 6.0], [Bool::from(flag)], [count]);
        let inputs = [
            ("x", TensorView::new(&x, [3, 2]).unwrap()),
            ("flag", TensorView::new(&flag, [1]).unwrap()),
            ("count", TensorView::new(&count, [1]).unwrap()),
        ];
        let [a, b] =
            [&optimized, &plain].map(|it| it.run(&inputs).unwrap()[0].to_vec::<f32>().unwrap());
        assert_eq!(a, b);
        let plan = optimized.plan(&inputs).unwrap();
        let count = |name| plan.steps.iter().filter(|step| step.operator == name).count();
        let is_on_floats = |step: &PlanStep| step.operator == "Dequantize" && layers > 1;
        assert!(!plan.steps.iter().any(is_on_floats), "{plan}");
        assert_eq!(
            [count("FullyConnected"), count("Activation"), count("ElementwiseBinary")],
            [layers, 0, 0],
            "{plan}"
        );
    }
}

#[test]
fn past_a_branch() {
    let twice_or_once = |graph: &mut Graph, [x, flag, _]: [Value; 3]| {
        graph.if_else(flag, |body| Ok([body.concat(&[x, x], 0)]), |_| Ok([x])).unwrap()[0]
    };
    assert_fused(twice_or_once, 1);
}

#[test]
fn in_and_past_a_loop() {
    let looped = |graph: &mut Graph, [x, _, count]: [Value; 3]| {
        let body =
            |body: &mut Graph, _, [rows]: [Value; 1]| Ok(Iteration::new([layer(body, rows)]));
        graph.while_loop(Some(count), None, [x], body).unwrap().carried[0]
    };
    assert_fused(looped, 2);
}

#[test]
fn past_a_computed_size() {
    let first_rows = |graph: &mut Graph, [x, _, count]: [Value; 3]| {
        let zero = graph.list(&[0i64]);
        let rows = add_node(graph, Op::Slice, Inputs::of([x, zero, count]), 1)[0];
        let shape = graph.concat(&[count, zero], 0);
        add_node(graph, Op::Reshape { allow_zero: false }, Inputs::of([rows, shape]), 1)[0]
    };
    assert_fused(first_rows, 1);
}

#[test]
fn past_a_computed_zero_point() {
    let rounded = |graph: &mut Graph, [x, ..]: [Value; 3]| {
        let parts =
            add_node(graph, Op::Quantized(QuantizedOp::DynamicQuantize), Inputs::of([x]), 3);
        let dequantize = QuantizedOp::Dequantize(ScaleGranularity::PerTensor, None);
        let floats = add_node(graph, Op::Quantized(dequantize), Inputs::of(parts), 1)[0];
        graph.unary(floats, acl_graph::ops::UnaryOp::Round)
    };
    assert_fused(rounded, 1);
}

#[test]
fn past_an_unknown_rank() {
    let squeezed = |graph: &mut Graph, [x, _, count]: [Value; 3]| {
        let zero = graph.list(&[0i64]);
        let rows = graph.slice(x, zero, count, &[0]);
        add_node(graph, Op::Squeeze, Inputs::of([rows]), 1)[0]
    };
    assert_fused(squeezed, 1);
}

#[test]
fn past_a_size_that_is_guessed_wrongly() {
    let quantized = |graph: &mut Graph, [x, _, count]: [Value; 3]| {
        // Both columns, but only a run can tell.
        let zero = graph.list(&[0i64]);
        let columns = graph.slice(x, zero, count, &[1]);
        let wide = graph.concat(&[columns, columns], 1);
        let weights = graph.constant(Tensor::from_slice(&[1i8; 8], [4, 2]).unwrap());
        let (scale, zero_point) = (graph.scalar(0.5f32), graph.scalar(0i8));
        let wide = graph.quantize(wide, scale, zero_point, Granularity::PerTensor);
        let [wide, weights] =
            [wide, weights].map(|it| graph.dequantize(it, scale, None, Granularity::PerTensor));
        graph.mat_mul(wide, weights)
    };
    assert_fused(quantized, 2);
}

#[test]
fn a_size_that_a_loop_changes_is_no_constant() {
    let mut graph = Graph::new();
    let (x, count) =
        (graph.input("x", DataType::F32, [2, 3]), graph.input("count", DataType::I64, [1]));
    // The change takes two iterations to reach the first value.
    let body = |body: &mut Graph, _, [_, second]: [Value; 2]| {
        Ok(Iteration::new([second, body.concat(&[second, x], 0)]))
    };
    let [first, _] = graph.while_loop(Some(count), None, [x, x], body).unwrap().carried;
    let shape = graph.shape(first);
    graph.output("shape", shape);
    let model = graph.compile(&Context::default()).unwrap();
    for (count, rows) in [(0i64, 2i64), (1, 2), (2, 4), (5, 10)] {
        let (x, count) = (TensorView::new(&[0f32; 6], [2, 3]).unwrap(), [count]);
        let outputs =
            model.run(&[("x", x), ("count", TensorView::new(&count, [1]).unwrap())]).unwrap();
        assert_eq!(outputs[0].as_slice::<i64>().unwrap(), [rows, 3]);
    }
}

#[test]
fn a_computed_size_of_zero_still_copies_the_size_before_it() {
    let mut graph = Graph::new();
    let (x, like) =
        (graph.input("x", DataType::F32, [6]), graph.input("like", DataType::F32, ["rows"]));
    let (rows, rest) = (graph.shape(like), graph.list(&[-1i64]));
    let target = graph.concat(&[rows, rest], 0);
    let matrix =
        add_node(&mut graph, Op::Reshape { allow_zero: false }, Inputs::of([x, target]), 1)[0];
    let shape = graph.shape(matrix);
    graph.output("shape", shape);
    let model = graph.compile(&Context::default()).unwrap();
    for (rows, expected) in [(2, [2i64, 3]), (0, [6, 1])] {
        let [x, like] = [6, rows].map(|len| TensorView::new(&[0f32; 6][..len], [len]).unwrap());
        assert_eq!(
            model.run(&[("x", x), ("like", like)]).unwrap()[0].as_slice::<i64>().unwrap(),
            expected
        );
    }
}
