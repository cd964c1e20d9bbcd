//! Quantised graphs as ONNX Runtime's tools write them, with the optimiser and without.

use super::*;

pub(super) const U8: i32 = 2;
pub(super) const I8: i32 = 3;
pub(super) const I32: i32 = 6;

pub(super) fn integers(name: &str, data_type: i32, dims: &[i64], elements: &[i32]) -> Tensor {
    Tensor { data_type, int32_data: elements.into(), ..floats(name, dims, &[]) }
}

/// A model of `nodes` whose `x` has these dimensions, its result, and the operators that it ran.
pub(super) fn outcome(
    model: &proto::Model,
    dims: &[usize],
    x: &[f32],
    optimize: bool,
) -> Result<(Vec<f32>, Vec<String>)> {
    let mut model = model.clone();
    let input = model
        .graph
        .as_mut()
        .and_then(|graph| graph.input.last_mut()?.r#type.as_mut()?.tensor_type.as_mut());
    let dim = dims
        .iter()
        .map(|&size| proto::Dimension { dim_value: Some(size as i64), ..Default::default() });
    input.expect("x is the last input").shape = Some(proto::Shape { dim: dim.collect() });
    let model = import(&model)?
        .compile_with(&Context::default(), &CompileOptions::default().optimize(optimize))?;
    let inputs = [("x", TensorView::new(x, dims)?)];
    let steps = model.plan(&inputs)?.steps.into_iter().map(|step| step.operator);
    Ok((model.run(&inputs)?[0].to_vec()?, steps.filter(|name| name != "Copy").collect()))
}

/// Quantises `from` with the scale and zero point of that name, and dequantises it to `to`.
pub(super) fn round_trip(from: &str, parameters: &str, to: &str) -> [Node; 2] {
    let (stored, scale, zero) =
        (format!("{to} stored"), format!("{parameters} scale"), format!("{parameters} zero"));
    [
        node("QuantizeLinear", &[from, &scale, &zero], &stored),
        node("DequantizeLinear", &[&stored, &scale, &zero], to),
    ]
}

pub(super) fn parameters(name: &str, scale: f32, zero_point: i32) -> [Tensor; 2] {
    [
        floats(&format!("{name} scale"), &[], &[scale]),
        integers(&format!("{name} zero"), U8, &[], &[zero_point]),
    ]
}

#[test]
fn a_qdq_graph_stays_in_eight_bits() -> Result<()> {
    let first_axis = vec![Attribute { name: "axis".into(), ..Attribute::default() }];
    let by_channel = |inputs: &[&str], output| Node {
        attribute: first_axis.clone(),
        ..node("DequantizeLinear", inputs, output)
    };
    let nodes = [
        &round_trip("x", "fine", "src")[..],
        &[
            by_channel(&["codes", "scales"], "weights"),
            by_channel(&["steps", "bias scales"], "bias"),
        ],
        &[node("Conv", &["src", "weights", "bias"], "sums"), node("Relu", &["sums"], "features")],
        &round_trip("features", "coarse", "branch"),
        &[node("Add", &["branch", "src"], "joined")],
        &round_trip("joined", "coarse", "block"),
        &[node("GlobalMaxPool", &["block"], "largest"), node("Flatten", &["largest"], "flat")],
        &round_trip("flat", "coarse", "y"),
    ];
    // Scales are powers of two, so the floats of the graph as it is written are exact too.
    let constants = [
        &parameters("fine", 0.25, 100)[..],
        &parameters("coarse", 0.5, 20),
        &[integers("codes", I8, &[2, 2, 1], &[3, -1, 2, 5]), floats("scales", &[2], &[0.5, 0.125])],
        &[integers("steps", I32, &[2], &[4, -32]), floats("bias scales", &[2], &[0.125, 0.03125])],
    ];
    let (model, x) = (model(nodes.concat(), constants.concat()), [1.0, -2.0, 4.25, 3.0, 0.5, -1.0]);
    let (result, steps) = outcome(&model, &[1, 2, 3], &x, true)?;
    assert_eq!(steps, ["Quantize", "Conv1d", "ElementwiseBinary", "Pool", "Dequantize"]);
    assert_eq!(result, [12.0, 4.0]);
    assert_eq!(outcome(&model, &[1, 2, 3], &x, false)?.0, result);
    Ok(())
}

#[test]
fn a_dynamically_quantised_product_is_one_layer() -> Result<()> {
    let nodes = vec![
        Node {
            output: strings(&["stored", "scale", "zero"]),
            ..node("DynamicQuantizeLinear", &["x"], "")
        },
        node("MatMulInteger", &["stored", "codes", "zero", "zeros"], "sums"),
        node("Mul", &["scale", "scales"], "factors"),
        Node {
            attribute: vec![Attribute { name: "to".into(), i: 1, ..Attribute::default() }],
            ..node("Cast", &["sums"], "wide")
        },
        node("Mul", &["wide", "factors"], "product"),
        node("Add", &["bias", "product"], "biased"),
        node("Relu", &["biased"], "y"),
    ];
    let constants = vec![
        integers("codes", U8, &[2, 3], &[130, 0, 7, 120, 255, 9]),
        integers("zeros", U8, &[3], &[128, 200, 8]),
        floats("scales", &[3], &[0.5, 0.25, 2.0]),
        floats("bias", &[3], &[1.0, 2.0, 3.0]),
    ];
    let model = model(nodes, constants);
    for (x, expected) in
        [([-10.0, 500.0], [0.0, 7377.0, 1023.0]), ([245.0, -10.0], [286.0, 0.0, 0.0])]
    {
        let (result, steps) = outcome(&model, &[1, 2], &x, true)?;
        assert_eq!(
            (&result[..], steps),
            (&expected[..], strings(&["DynamicQuantize", "FullyConnected"]))
        );
        assert_eq!(outcome(&model, &[1, 2], &x, false)?.0, expected);
    }
    Ok(())
}

#[test]
fn mat_mul_n_bits_unpacks_its_zero_points() -> Result<()> {
    let size = |(name, i): (&str, i64)| Attribute { name: name.into(), i, ..Attribute::default() };
    let layer = Node {
        domain: "com.microsoft".into(),
        attribute: [("K", 17), ("N", 1), ("bits", 4), ("block_size", 16)].map(size).into(),
        ..node("MatMulNBits", &["x", "codes", "scales", "zeros"], "y")
    };
    let constants = vec![
        integers("codes", U8, &[1, 2, 8], &[0x52; 16]),
        floats("scales", &[2], &[0.5, -10.0]),
        integers("zeros", U8, &[1], &[0x31]),
    ];
    // Eight each of 2 - 1 and 5 - 1 in the first block, and one of 2 - 3 in the second.
    assert_eq!(run(import(&model(vec![layer], constants)), &[1.0; 17])?, [30.0]);
    Ok(())
}

#[test]
fn blocks_of_weights_keep_their_scales() -> Result<()> {
    let number =
        |(name, i): (&str, i64)| Attribute { name: name.into(), i, ..Attribute::default() };
    let in_blocks = Node {
        attribute: [("axis", 0), ("block_size", 2)].map(number).into(),
        ..node("DequantizeLinear", &["codes", "scales"], "weights")
    };
    let product = node("MatMul", &["src", "weights"], "y");
    let nodes = [&round_trip("x", "whole", "src")[..], &[in_blocks, product]];
    let weights =
        [integers("codes", I8, &[4, 1], &[1, 2, 3, 4]), floats("scales", &[2, 1], &[0.5, 8.0])];
    let model = model(nodes.concat(), [parameters("whole", 1.0, 0), weights].concat());
    assert_eq!(outcome(&model, &[1, 4], &[1.0; 4], true)?.0, [57.5]);
    Ok(())
}

#[test]
fn transposed_weights_with_one_scale_stay_in_eight_bits() -> Result<()> {
    let layer = [
        node("DequantizeLinear", &["codes", "scale"], "weights"),
        node("Gemm", &["src", "weights"], "y").int("transB", 1),
    ];
    let weights = [integers("codes", I8, &[1, 2], &[3, -1]), floats("scale", &[], &[0.5])];
    let nodes = [round_trip("x", "whole", "src"), layer];
    let model = model(nodes.concat(), [parameters("whole", 1.0, 0), weights].concat());
    let expected = (vec![5.0], strings(&["Quantize", "FullyConnected"]));
    assert_eq!(outcome(&model, &[1, 2], &[4.0, 2.0], true)?, expected);
    Ok(())
}

#[test]
fn max_pooling_follows_a_dequantisation_of_sixteen_bits() -> Result<()> {
    const U16: i32 = 4;
    let nodes = [&round_trip("x", "fine", "src")[..], &[node("GlobalMaxPool", &["src"], "y")]];
    let constants =
        vec![floats("fine scale", &[], &[0.25]), integers("fine zero", U16, &[], &[999])];
    let model = model(nodes.concat(), constants);
    assert_eq!(outcome(&model, &[1, 1, 3], &[-7.0, 500.2, 1.0], true)?.0, [500.25]);
    Ok(())
}
