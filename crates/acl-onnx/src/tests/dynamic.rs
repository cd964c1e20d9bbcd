//! Graphs whose activations are quantised by each run.

use super::quantized::{I32, U8, integers, outcome};
use super::*;

/// Gives `NAME codes`, `NAME scale` and `NAME zero`.
fn quantize(name: &str) -> Node {
    let outputs = ["codes", "scale", "zero"].map(|part| format!("{name} {part}"));
    Node { output: outputs.into(), ..node("DynamicQuantizeLinear", &[name], "") }
}

/// `name` as the values of the sums of that name.
fn rescale(name: &str) -> [Node; 2] {
    let [sums, wide, factor] = ["sums", "wide", "factor"].map(|part| format!("{name} {part}"));
    [node("Cast", &[&sums], &wide).int("to", 1), node("Mul", &[&wide, &factor], name)]
}

/// `name` as the product of two that have been quantised.
fn product(a: &str, b: &str, name: &str) -> Vec<Node> {
    let both = |part: &str| [a, b].map(|it| format!("{it} {part}"));
    let ([a, b], [a_zero, b_zero], [a_scale, b_scale]) =
        (both("codes"), both("zero"), both("scale"));
    let sums = node("MatMulInteger", &[&a, &b, &a_zero, &b_zero], &format!("{name} sums"));
    let factor = node("Mul", &[&a_scale, &b_scale], &format!("{name} factor"));
    [[sums, factor], rescale(name)].concat()
}

fn weights(dims: &[i64], codes: &[i32]) -> Vec<Tensor> {
    let zero = integers("w zero", U8, &[], &[1]);
    vec![integers("w codes", U8, dims, codes), zero, floats("w scale", &[], &[0.5])]
}

#[test]
fn layers_after_a_product_of_two_activations_are_fused() -> Result<()> {
    let nodes = [
        vec![quantize("x"), node("Neg", &["x"], "k"), quantize("k")],
        product("x", "k", "scores"),
        vec![quantize("scores")],
        product("scores", "w", "y"),
    ];
    let model = model(nodes.concat(), weights(&[2, 1], &[3, 0]));
    // The scores are -255 * 255 and zeros, so nothing is rounded.
    let x = [255.0, 0.0, 0.0, 0.0];
    let (y, mut steps) = outcome(&model, &[2, 2], &x, true)?;
    steps.retain(|step| step != "DynamicQuantize");
    assert_eq!(steps, ["ElementwiseUnary", "MatMul", "FullyConnected"]);
    assert_eq!(y, [-65025.0, 0.0]);
    assert_eq!(outcome(&model, &[2, 2], &x, false)?.0, y);
    Ok(())
}

#[test]
fn a_convolution_takes_the_bias_that_each_run_rounds() -> Result<()> {
    let nodes = vec![
        quantize("x"),
        node("ConvInteger", &["x codes", "w codes", "x zero", "w zero"], "bare"),
        node("Mul", &["x scale", "w scale"], "y factor"),
        node("Div", &["bias", "y factor"], "quotients"),
        node("Cast", &["quotients"], "steps").int("to", I32.into()),
        node("Add", &["bare", "steps"], "y sums"),
    ];
    let constants = [weights(&[2, 1, 1], &[2, 0]), vec![floats("bias", &[1, 2, 1], &[3.5, -8.0])]];
    let model = model([nodes, rescale("y").into()].concat(), constants.concat());
    let (y, steps) = outcome(&model, &[1, 1, 2], &[510.0, 4.0], true)?;
    assert_eq!(y, [258.0, 5.0, -263.0, -10.0]);
    assert_eq!(steps.last().map(String::as_str), Some("Conv1d"));
    assert_eq!(outcome(&model, &[1, 1, 2], &[510.0, 4.0], false)?.0, y);
    Ok(())
}

#[test]
fn what_is_not_finite_makes_the_product_nan() -> Result<()> {
    let model =
        model([vec![quantize("x")], product("x", "w", "y")].concat(), weights(&[2, 1], &[3, 0]));
    for (odd, optimize) in
        [f32::NAN, f32::NEG_INFINITY].into_iter().flat_map(|it| [(it, true), (it, false)])
    {
        let y = outcome(&model, &[2, 2], &[1.0, odd, 2.0, 3.0], optimize)?.0;
        assert!(y.len() == 2 && y.iter().all(|it| it.is_nan()), "{y:?}");
    }
    Ok(())
}

#[test]
fn each_row_may_have_a_zero_point() -> Result<()> {
    let nodes = vec![
        node("Cast", &["x"], "codes").int("to", U8.into()),
        node("MatMulInteger", &["codes", "w codes", "zeros", "w zero"], "sums"),
        node("Cast", &["sums"], "y").int("to", 1),
    ];
    let constants = [weights(&[2, 1], &[3, 0]), vec![integers("zeros", U8, &[2], &[10, 200])]];
    let model = model(nodes, constants.concat());
    for optimize in [false, true] {
        let y = outcome(&model, &[2, 2], &[11.0, 15.0, 0.0, 255.0], optimize)?.0;
        assert_eq!(y, [-3.0, -455.0]);
    }
    Ok(())
}

#[test]
fn scales_for_each_row_keep_the_parameters_of_constant_weights() -> Result<()> {
    let operands = ["codes", "w codes", "scales", "w scale", "", "w zero"];
    let product = node("MatMulIntegerToFloat", &operands, "y");
    let nodes = vec![
        node("Cast", &["x"], "codes").int("to", U8.into()),
        Node { domain: "com.microsoft".into(), ..product },
    ];
    let constants = [weights(&[2, 1], &[3, 0]), vec![floats("scales", &[2, 1], &[1.0, 4.0])]];
    let model = model(nodes, constants.concat());
    for optimize in [false, true] {
        assert_eq!(outcome(&model, &[2, 2], &[11.0, 15.0, 0.0, 3.0], optimize)?.0, [3.5, -6.0]);
    }
    Ok(())
}
