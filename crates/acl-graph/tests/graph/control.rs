//! Branches, loops and recurrent layers.

use acl_core::Bool;
use acl_graph::internal::{Inputs, Op, add_node};
use acl_graph::ops::{BinaryOp, RecurrentCell, RecurrentOptions};
use acl_graph::{Context, DataType, Graph, Iteration, Model, Outputs, Tensor, TensorView, Value};

pub fn compile(mut graph: Graph, outputs: &[Value]) -> Model {
    outputs.iter().enumerate().for_each(|(at, &output)| graph.output(&at.to_string(), output));
    graph.compile(&Context::builder().threads(1).build().unwrap()).unwrap()
}

/// Runs `step` on a list for `trips` iterations, and stacks the iterations' numbers.
fn looped(step: fn(&mut Graph, [Value; 2]) -> Value) -> Model {
    let mut graph = Graph::new();
    let trips = graph.input("trips", DataType::I64, [1]);
    let x = graph.input("x", DataType::F32, ["length"]);
    let doubled = graph.binary(x, x, BinaryOp::Add);
    let body = |body: &mut Graph, number, [list]: [Value; 1]| {
        Ok(Iteration::new([step(body, [list, doubled])]).scan(number, DataType::I64, []))
    };
    let results = graph.while_loop(Some(trips), None, [x], body).unwrap();
    let after = graph.concat(&[results.carried[0], doubled], 0);
    compile(graph, &[after, results.stacks[0]])
}

fn run_loop(model: &Model, trips: i64, outputs: &mut Outputs) {
    let (trips, x) = ([trips], TensorView::new(&[1.0f32], [1]).unwrap());
    model.run_into(&[("trips", TensorView::new(&trips, [1]).unwrap()), ("x", x)], outputs).unwrap();
}

#[test]
fn a_warm_loop_allocates_nothing() {
    let (model, mut outputs) =
        (looped(|graph, [a, b]| graph.binary(a, b, BinaryOp::Add)), Outputs::default());
    for trips in [0, 1, 500] {
        run_loop(&model, trips, &mut outputs);
        assert_eq!(outputs[0].as_slice::<f32>().unwrap(), [1.0 + 2.0 * trips as f32, 2.0]);
        assert_eq!(outputs[1].to_vec::<i64>().unwrap(), Vec::from_iter(0..trips));
    }
    assert_eq!(allocation_counter::measure(|| run_loop(&model, 500, &mut outputs)).count_total, 0);
}

#[test]
fn a_loop_with_new_shapes_in_every_iteration_keeps_few_plans() {
    let (model, mut outputs) = (looped(|graph, parts| graph.concat(&parts, 0)), Outputs::default());
    run_loop(&model, 100, &mut outputs);
    let growth = allocation_counter::measure(|| run_loop(&model, 1100, &mut outputs)).bytes_current;
    assert_eq!(outputs[0].shape(), [1102]);
    // The longer tensors take about 32 bytes an iteration, and a plan takes thousands.
    assert!(growth < 100 * 1000, "{growth} bytes");
}

#[test]
fn a_loop_copies_neither_what_stays_nor_what_it_appends_to() {
    let mut graph = Graph::new();
    let (trips, x) =
        (graph.input("trips", DataType::I64, [1]), graph.input("x", DataType::F32, [1]));
    let table = graph.list(&[5.0f32; 1000]);
    let body = |body: &mut Graph, _, [list, table]: [Value; 2]| {
        Ok(Iteration::new([body.concat(&[list, x], 0), table]))
    };
    let results = graph.while_loop(Some(trips), None, [table, table], body).unwrap();
    let (model, mut outputs) = (compile(graph, &results.carried), Outputs::default());
    run_loop(&model, 300, &mut outputs);
    assert_eq!(outputs[0].as_slice::<f32>().unwrap(), [&[5.0; 1000][..], &[1.0; 300]].concat());
    assert_eq!(outputs[1].as_slice::<f32>().unwrap(), [5.0; 1000]);

    let (trips, x) =
        (TensorView::new(&[300i64], [1]).unwrap(), TensorView::new(&[1f32], [1]).unwrap());
    let plan = model.profile(&[("trips", trips), ("x", x)]).unwrap();
    let inside = plan.steps.iter().filter(|step| step.loops == 1);
    let written = Vec::from_iter(inside.map(|step| (step.outputs[0].element_count(), step.runs)));
    assert_eq!(written, [(1, 300)], "{plan}");
}

#[test]
fn carried_values_may_change_places_and_be_joined_to_themselves() {
    let mut graph = Graph::new();
    let (trips, x) =
        (graph.input("trips", DataType::I64, [1]), graph.input("x", DataType::F32, [1]));
    let two = graph.list(&[2.0f32]);
    let body = |body: &mut Graph, _, [a, b, c]: [Value; 3]| {
        Ok(Iteration::new([b, a, body.concat(&[c, a, c], 0)]))
    };
    let results = graph.while_loop(Some(trips), None, [x, two, x], body).unwrap();
    let (model, mut outputs) = (compile(graph, &results.carried), Outputs::default());
    run_loop(&model, 2, &mut outputs);
    let results = [0, 1, 2].map(|at| outputs[at].to_vec::<f32>().unwrap());
    assert_eq!(results, [vec![1.0], vec![2.0], vec![1.0, 1.0, 1.0, 2.0, 1.0, 1.0, 1.0]]);
}

#[test]
fn branches_may_differ_in_shape_and_capture_weights() {
    let mut graph = Graph::new();
    let (condition, x) =
        (graph.input("condition", DataType::Bool, [1]), graph.input("x", DataType::F32, [1, 2]));
    let weights = graph.constant(Tensor::from_slice(&[10.0f32, 1.0], [2, 1]).unwrap());
    let [y] = graph.if_else(condition, |body| Ok([body.mat_mul(x, weights)]), |_| Ok([x])).unwrap();
    let y = graph.binary(y, y, BinaryOp::Add);
    let model = compile(graph, &[y]);
    for (holds, expected) in [(true, &[68.0][..]), (false, &[6.0, 8.0]), (true, &[68.0])] {
        let (condition, x) =
            ([Bool::from(holds)], TensorView::new(&[3.0f32, 4.0], [1, 2]).unwrap());
        let outputs = model
            .run(&[("condition", TensorView::new(&condition, [1]).unwrap()), ("x", x)])
            .unwrap();
        assert_eq!(outputs[0].as_slice::<f32>().unwrap(), expected);
    }
}

#[test]
fn recurrent_weights_are_packed_and_a_warm_run_allocates_nothing() {
    let mut graph = Graph::new();
    let x = graph.input("x", DataType::F32, [2, 1, 1]);
    let ones = graph.constant(Tensor::from_slice(&[1.0f32], [1, 1, 1]).unwrap());
    let rnn = Op::Recurrent(RecurrentOptions::new(RecurrentCell::Rnn));
    let last = add_node(&mut graph, rnn, Inputs::of([x, ones, ones]), 2)[1];
    let (model, mut outputs) = (compile(graph, &[last]), Outputs::default());
    let inputs = [("x", TensorView::new(&[0.5f32, 0.25], [2, 1, 1]).unwrap())];
    assert_eq!(model.plan(&inputs).unwrap().steps[0].inputs.len(), 1);
    model.run_into(&inputs, &mut outputs).unwrap();
    assert!(
        (outputs[0].as_slice::<f32>().unwrap()[0] - (0.5f32.tanh() + 0.25).tanh()).abs() < 1e-6
    );
    assert_eq!(
        allocation_counter::measure(|| model.run_into(&inputs, &mut outputs).unwrap()).count_total,
        0
    );
}
