//! Equal weights are packed once, and transformed weights stay within bounds.

use acl_core::Bool;
use acl_graph::internal::{Inputs, Op, add_node};
use acl_graph::ops::{
    Activation, BinaryOp, ConvOptions, RecurrentCell, RecurrentDirection, RecurrentOptions, Sliding,
};
use acl_graph::{DataType, Dim, Graph, Model, Tensor, TensorView, Value};
use allocation_counter::measure;

use crate::control::compile;

const SIDE: usize = 512;
const MATRIX_BYTES: f64 = (SIDE * SIDE * 4) as f64;

/// Weights that move each element of a row one place on.
fn rotation(graph: &mut Graph, shape: &[usize]) -> Value {
    let ones = (0..SIDE * SIDE).map(|at| f32::from((at / SIDE + 1) % SIDE == at % SIDE));
    graph.constant(Tensor::from_slice(&Vec::from_iter(ones), shape).unwrap())
}

fn number(graph: &mut Graph, number: f32) -> Value {
    graph.constant(Tensor::scalar(number).unwrap())
}

/// A model, with the bytes that it holds and the most that making it took.
fn measured(build: impl FnOnce(&mut Graph) -> Value) -> (Model, [f64; 2]) {
    let mut model = None;
    let used = measure(|| {
        let mut graph = Graph::new();
        let result = build(&mut graph);
        model = Some(compile(graph, &[result]));
    });
    (model.unwrap(), [used.bytes_current as f64, used.bytes_max as f64])
}

/// Where the model moves a one at the start of a row to, and what it becomes.
fn impulse_response(model: &Model, shape: &[usize], condition: Option<bool>) -> (usize, f32) {
    let x = Vec::from_iter((0..SIDE).map(|at| f32::from(at == 0)));
    let condition = condition.map(|holds| [Bool::from(holds)]);
    let mut inputs = vec![("x", TensorView::new(&x, shape).unwrap())];
    inputs.extend(condition.iter().map(|it| ("condition", TensorView::new(it, [1]).unwrap())));
    let y = model.run(&inputs).unwrap()[0].to_vec::<f32>().unwrap();
    y.into_iter().enumerate().find(|&(_, y)| y != 0.0).unwrap()
}

#[test]
fn a_matrix_that_many_layers_use_is_packed_once() {
    let (model, [held, peak]) = measured(|graph| {
        let (x, matrix) = (graph.input("x", DataType::F32, [1, SIDE]), rotation(graph, &[SIDE; 2]));
        // Each factor would be folded into a copy, and the two products joined in another.
        (0..20).fold(x, |x, _| {
            let (factor, other) = (number(graph, 2.0), number(graph, 0.0));
            let [a, b] = [factor, other].map(|factor| {
                let bias = graph.constant(Tensor::from_slice(&[0.0f32; SIDE], [SIDE]).unwrap());
                let y = graph.fully_connected(x, matrix, Some(bias));
                graph.binary(y, factor, BinaryOp::Mul)
            });
            let sum = graph.binary(a, b, BinaryOp::Add);
            graph.activation(sum, Activation::Relu)
        })
    });
    assert!(held < 1.5 * MATRIX_BYTES && peak < 3.0 * MATRIX_BYTES, "{held}, {peak}");
    assert_eq!(impulse_response(&model, &[1, SIDE], None), (SIDE - 20, 2f32.powi(20)));
}

#[test]
fn convolutions_share_weights_whatever_their_borders_and_activations() {
    let (model, [held, _]) = measured(|graph| {
        let x = graph.input("x", DataType::F32, [1, SIDE, 1]);
        let weights = rotation(graph, &[SIDE, SIDE, 1]);
        let padded = ConvOptions::default().sliding(Sliding::default().pads([0, 1]));
        let options = [ConvOptions::default().activation(Activation::Relu), padded];
        options.iter().cycle().take(6).fold(x, |x, options| graph.conv(x, weights, None, options))
    });
    assert!(held < 1.5 * MATRIX_BYTES, "{held}");
    assert_eq!(impulse_response(&model, &[1, SIDE, 1], None), ((SIDE - 6) * 4, 1.0));
}

#[test]
fn recurrent_layers_share_weights_whatever_their_direction_and_first_state() {
    let (model, [held, _]) = measured(|graph| {
        let x = graph.input("x", DataType::F32, [1, 1, SIDE]);
        let weights = Some(rotation(graph, &[1, SIDE, SIDE]));
        let mut forward = RecurrentOptions::new(RecurrentCell::Rnn);
        forward.activations = [[Activation::Relu; 3]; 2];
        let mut last_state = |options, x, first| {
            let inputs = Inputs::from_iter([Some(x), weights, weights, None, None, first]);
            add_node(graph, Op::Recurrent(options), inputs, 2)[1]
        };
        let y = last_state(forward, x, None);
        let y = last_state(forward.direction(RecurrentDirection::Reverse), y, None);
        last_state(forward.initial_state(true), y, Some(y))
    });
    // The weights of the input and those of the state are packed side by side, in a buffer so
    // large that it reserves addresses to start on a huge page.
    assert!(held < 2.5 * MATRIX_BYTES + f64::from(2 << 20), "{held}");
    assert_eq!(impulse_response(&model, &[1, 1, SIDE], None), (SIDE - 3, 2.0));
}

#[test]
fn branches_share_weights_that_they_capture_or_repeat() {
    let (model, [held, _]) = measured(|graph| {
        let condition = graph.input("condition", DataType::Bool, [1]);
        let (x, matrix) = (graph.input("x", DataType::F32, [1, SIDE]), rotation(graph, &[SIDE; 2]));
        let x = graph.mat_mul(x, matrix);
        let twice = |body: &mut Graph| {
            let (x, copy) = (body.mat_mul(x, matrix), rotation(body, &[SIDE; 2]));
            Ok([body.mat_mul(x, copy)])
        };
        graph.if_else(condition, |body| Ok([body.mat_mul(x, matrix)]), twice).unwrap()[0]
    });
    assert!(held < 1.5 * MATRIX_BYTES, "{held}");
    assert_eq!(impulse_response(&model, &[1, SIDE], Some(true)), (2, 1.0));
    assert_eq!(impulse_response(&model, &[1, SIDE], Some(false)), (3, 1.0));
}

#[test]
fn weights_that_differ_in_the_middle_are_not_shared() {
    let (model, _) = measured(|graph| {
        let x = graph.input("x", DataType::F32, [1, SIDE]);
        [(0, 200, 2.0f32), (200, 300, 3.0), (300, 100, 5.0)].iter().fold(
            x,
            |x, &(from, to, gain)| {
                let mut matrix = vec![0.0; SIDE * SIDE];
                matrix[from * SIDE + to] = gain;
                let matrix = graph.constant(Tensor::from_slice(&matrix, [SIDE; 2]).unwrap());
                graph.mat_mul(x, matrix)
            },
        )
    });
    assert_eq!(impulse_response(&model, &[1, SIDE], None), (100, 30.0));
}

#[test]
fn a_large_kernel_takes_at_most_four_and_a_half_times_its_weights() {
    for (channels, side) in [(224, 5), (160, 7), (352, 3)] {
        let count = channels * channels * side * side;
        let (_, [held, _]) = measured(|graph| {
            let dims = [Dim::from(1), Dim::from(channels), Dim::from("height"), Dim::from("width")];
            let x = graph.input("x", DataType::F32, dims);
            let weights =
                Tensor::from_slice(&vec![0.5f32; count], [channels, channels, side, side]);
            let weights = graph.constant(weights.unwrap());
            graph.conv(x, weights, None, &ConvOptions::default())
        });
        assert!(held < 4.5 * (count * 4) as f64 + 100e3, "{held} for {side}x{side}");
    }
}
