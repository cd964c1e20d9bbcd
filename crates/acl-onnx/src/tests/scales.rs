//! Quantisation scales that are zero or negative. Results are worked by hand.

use super::quantized::{I8, I32, U8, integers, outcome, parameters, round_trip};
use super::*;

/// The result with the optimiser and without, and the steps with it.
#[track_caller]
fn assert_gives(model: &proto::Model, dims: &[usize], x: &[f32], y: &[f32]) -> Vec<String> {
    assert_eq!(outcome(model, dims, x, false).unwrap().0, y);
    let (result, steps) = outcome(model, dims, x, true).unwrap();
    assert_eq!(result, y);
    steps
}

#[test]
fn weights_may_have_any_finite_scales() {
    let product = |dims: &[i64], scales: &[f32], [axis, block_size]: [i64; 2], src: &str| {
        let weights = node("DequantizeLinear", &["codes", "scales"], "weights");
        let weights = weights.int("axis", axis).int("block_size", block_size);
        let layer = [weights, node("MatMul", &[src, "weights"], "y")];
        let codes = [integers("codes", I8, &[2, 2], &[4, 0, 2, 3]), floats("scales", dims, scales)];
        let nodes = [round_trip("x", "whole", "src"), layer].concat();
        model(nodes, [parameters("whole", 1.0, 0), codes].concat())
    };
    for (dims, scales, granularity, y) in [
        (&[2][..], &[0.5, 0.0][..], [1, 0], [4.0, 0.0]),
        (&[2], &[-0.5, 2.0], [1, 0], [-4.0, 12.0]),
        (&[2], &[0.0, -1.0], [0, 0], [-4.0, -6.0]),
        (&[], &[-0.5], [1, 0], [-4.0, -3.0]),
        (&[], &[0.0], [1, 0], [0.0, 0.0]),
        (&[1, 2], &[0.0, -2.0], [0, 2], [0.0, -12.0]),
    ] {
        assert_gives(&product(dims, scales, granularity, "x"), &[1, 2], &[1.0, 2.0], &y);
        let steps =
            assert_gives(&product(dims, scales, granularity, "src"), &[1, 2], &[1.0, 2.0], &y);
        if granularity == [1, 0] {
            assert_eq!(steps, ["Quantize", "FullyConnected"]);
        }
    }
}

#[test]
fn a_convolution_with_a_dead_channel_stays_in_eight_bits() {
    for (groups, codes, y) in [(1, &[2, 2, 1][..], [0.0, 3.0]), (2, &[2, 1, 1], [0.0, 2.0])] {
        let by_channel = |inputs: &[&str], to| node("DequantizeLinear", inputs, to).int("axis", 0);
        let nodes = [
            &round_trip("x", "reversed", "src")[..],
            &[by_channel(&["codes", "scales"], "weights"), by_channel(&["steps", "both"], "bias")],
            &[node("Conv", &["src", "weights", "bias"], "sums").int("group", groups)],
            &round_trip("sums", "whole", "y"),
        ];
        let count = codes.iter().product::<i64>() as usize;
        let constants = [
            &parameters("reversed", -0.5, 100)[..],
            &parameters("whole", 1.0, 50),
            &[integers("codes", I8, codes, &vec![-2; count]), floats("scales", &[2], &[0.0, -0.5])],
            &[integers("steps", I32, &[2], &[9, -4]), floats("both", &[2], &[0.0, 0.25])],
        ];
        let model = model(nodes.concat(), constants.concat());
        let steps = assert_gives(&model, &[1, 2, 1], &[1.0, 3.0], &y);
        assert_eq!(steps, ["Quantize", "Conv1d", "Dequantize"]);
    }
}

#[test]
fn a_negative_scale_does_not_reverse_the_order_of_activations() {
    let cases = [
        (node("MaxPool", &["a"], "b").ints("kernel_shape", &[2]), &[20.0][..]),
        (node("ReduceMax", &["a"], "b"), &[20.0]),
        (node("Relu", &["a"], "b"), &[0.0, 20.0]),
        (node("Add", &["a", "a"], "b"), &[-40.0, 40.0]),
        (node("Softmax", &["a"], "b"), &[0.0, 1.0]),
    ];
    for (node, y) in cases {
        for [before, after] in [[-0.5, 0.5], [0.5, -0.5], [-0.5, -0.5]] {
            let nodes = [
                &round_trip("x", "in", "a")[..],
                std::slice::from_ref(&node),
                &round_trip("b", "out", "y"),
            ];
            let constants = [parameters("in", before, 128), parameters("out", after, 128)];
            assert_gives(&model(nodes.concat(), constants.concat()), &[1, 1, 2], &[-20.0, 20.0], y);
        }
    }
}

#[test]
fn quantising_with_a_scale_of_zero_saturates() {
    let x = [-3.0, 0.0, 3.0];
    let both_ways = model(round_trip("x", "dead", "y").into(), parameters("dead", 0.0, 7).into());
    assert_gives(&both_ways, &[3], &x, &[0.0; 3]);
    for dims in [&[][..], &[3]] {
        let count = dims.iter().product::<i64>() as usize;
        let nodes = vec![
            node("QuantizeLinear", &["x", "scale", "zero"], "stored").int("axis", 0),
            node("Cast", &["stored"], "y").int("to", 1),
        ];
        let (scale, zero) = (vec![0.0; count], vec![7; count]);
        let constants = vec![floats("scale", dims, &scale), integers("zero", U8, dims, &zero)];
        assert_gives(&model(nodes, constants), &[3], &x, &[0.0, 7.0, 255.0]);
    }
}

#[test]
fn integer_products_take_any_finite_scales() {
    let inputs = ["a", "x scale", "x zero", "codes", "w scale", "w zero", "y scale", "y zero"];
    for ([x, w, y], expected) in [
        ([-1.0, 0.5, 1.0], [104.0, 97.0]),
        ([1.0, -0.5, 1.0], [96.0, 103.0]),
        ([1.0, 0.5, -1.0], [96.0, 103.0]),
        ([1.0, 0.0, 1.0], [100.0, 100.0]),
        ([1.0, 0.5, 0.0], [255.0, 0.0]),
        ([0.0, 0.5, 0.0], [100.0, 100.0]),
    ] {
        let nodes = vec![
            node("QuantizeLinear", &["x", "x scale", "x zero"], "a"),
            node("QLinearMatMul", &inputs, "stored"),
            node("Cast", &["stored"], "y").int("to", 1),
        ];
        let constants = [
            &parameters("x", x, 9)[..],
            &parameters("w", w, 10),
            &parameters("y", y, 100),
            &[integers("codes", U8, &[2, 2], &[14, 10, 12, 7])],
        ];
        assert_gives(&model(nodes, constants.concat()), &[1, 2], &[1.0, 2.0], &expected);
    }
}

#[test]
fn a_scale_that_is_not_finite_is_named() {
    let model = model(round_trip("x", "bad", "y").into(), parameters("bad", f32::NAN, 0).into());
    assert_refused(run(import(&model), &[1.0]), "scale must be finite, not NaN");
}
