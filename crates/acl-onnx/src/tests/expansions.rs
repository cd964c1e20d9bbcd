//! Operators that are spelt out, on the paths that ONNX's own tests do not take: with constant
//! weights, and with inputs that contradict each other.

use super::*;

fn step_names(file: &proto::Model, dims: &[usize]) -> Vec<String> {
    let model = import(file).unwrap().compile(&Context::default()).unwrap();
    let x = counting(dims.iter().product());
    let plan = model.plan(&[("x", TensorView::new(&x, dims).unwrap())]).unwrap();
    plan.steps.into_iter().map(|step| step.operator).collect()
}

fn causal_conv(outputs: &[&str], past: Tensor) -> proto::Model {
    let conv = node("CausalConvWithState", &["x", "w", "b", "past"], "").outputs(outputs);
    let weights = floats("w", &[2, 1, 2], &[1.0, 10.0, -1.0, 2.0]);
    model(vec![conv.int("dilation", 2)], vec![weights, floats("b", &[2], &[0.5, 0.0]), past])
}

#[test]
fn a_causal_convolution_with_constant_weights_is_a_convolution_that_goes_on_from_its_state() {
    let past = || floats("past", &[1, 2, 2], &[7.0, 8.0, 9.0, 6.0]);
    let (output, state) = (causal_conv(&["y"], past()), causal_conv(&["z", "y"], past()));
    let expected = vec![7.5, 18.5, 20.5, -3.0, 2.0, 7.0];
    assert_eq!(result(&output, &[1, 2, 3], &counting(6)), Ok((vec![1, 2, 3], expected)));
    assert!(step_names(&output, &[1, 2, 3]).iter().any(|name| name.contains("Conv")));
    assert_eq!(result(&state, &[1, 2, 1], &counting(2)).unwrap().1, [8.0, 0.0, 6.0, 1.0]);
    assert_eq!(result(&output, &[1, 2, 0], &[]), Ok((vec![1, 2, 0], vec![])));
    let short = causal_conv(&["y"], floats("past", &[1, 2, 1], &[0.0; 2]));
    assert_refused(result(&short, &[1, 2, 3], &counting(6)), "the kernel's reach");
}

#[test]
fn grouped_products_come_back_in_the_order_of_their_tokens() {
    let with = |indices: &[i64]| {
        let indices = Tensor { dims: vec![2, 2], ..longs("indices", indices) };
        let weights = floats("w", &[3, 2, 1], &[1.0, 10.0, f32::NAN, f32::NAN, 100.0, 1000.0]);
        let file =
            model(vec![node("GroupedMatMul", &["x", "w", "indices"], "y")], vec![weights, indices]);
        result(&file, &[2, 2], &[1.0, 2.0, 3.0, 4.0])
    };
    assert_eq!(with(&[2, 0, 2, 2]), Ok((vec![2, 2, 1], vec![2100.0, 21.0, 4300.0, 4300.0])));
    assert_refused(with(&[0, 0, 0, -1]), "negative");
    assert_refused(with(&[0, 0, 0, 3]), "out of range");
}

#[test]
fn linear_attention_refuses_heads_and_inputs_that_do_not_suit_its_rule() {
    let with = |rule, [query, key]: [i64; 2]| {
        let attention = node("LinearAttention", &["x", "x", "x"], "y").text("update_rule", rule);
        let attention = attention.int("q_num_heads", query).int("kv_num_heads", key);
        result(&model(vec![attention], Vec::new()), &[1, 3, 1], &[1.0, 2.0, 3.0])
    };
    // Each token times the sum of the squares so far.
    assert_eq!(with("linear", [1, 1]), Ok((vec![1, 3, 1], vec![1.0, 10.0, 42.0])));
    assert_refused(with("gated", [1, 1]), "decay must be given");
    assert_refused(with("linear", [1, 0]), "no positive multiple");
    assert_refused(with("linear", [2, 2]), "cannot be reshaped");
}

/// The model with `x` declared to have these sizes.
fn with_fixed_input(mut file: proto::Model, dims: &[usize]) -> proto::Model {
    let size = |&size| proto::Dimension { dim_value: Some(size as i64), ..Default::default() };
    let x = file.graph.as_mut().unwrap().input.last_mut().unwrap().r#type.as_mut().unwrap();
    x.tensor_type.as_mut().unwrap().shape =
        Some(proto::Shape { dim: dims.iter().map(size).collect() });
    file
}

#[test]
fn gates_and_plain_flex_attention_fuse_into_one_step() {
    let flex = Node { domain: "ai.onnx.preview".into(), ..node("FlexAttention", &["x"; 3], "y") };
    for (node, dims) in [
        (node("SwiGLU", &["x"; 2], "y"), &[2, 8][..]),
        (node("GeGLU", &["x"; 2], "y"), &[2, 8]),
        (flex, &[1, 2, 4, 8]),
    ] {
        let steps = step_names(&with_fixed_input(model(vec![node], Vec::new()), dims), dims);
        assert_eq!(steps.len(), 1, "{steps:?}");
    }
}

#[test]
fn bernoulli_gives_one_as_often_as_its_input_says() -> Result<()> {
    let coins = model(
        vec![node("Bernoulli", &["x"], "y").with(Attribute { f: 3.0, ..attribute("seed") })],
        vec![],
    );
    let (_, drawn) = result(&coins, &[3, 10_000], &[0.0, 0.2, 1.0].map(|p| [p; 10_000]).concat())?;
    let ones = Vec::from_iter(drawn.chunks(10_000).map(|row| row.iter().sum::<f32>()));
    assert!(ones[0] == 0.0 && (ones[1] - 2000.0).abs() < 160.0 && ones[2] == 1e4, "{ones:?}");
    Ok(())
}

#[test]
fn an_odd_element_is_cropped_or_padded_at_the_end() -> Result<()> {
    let centre =
        model(vec![node("CenterCropPad", &["x", "size"], "y")], vec![longs("size", &[1, 4])]);
    assert_eq!(
        result(&centre, &[4, 1], &[1.0, 2.0, 3.0, 4.0])?,
        (vec![1, 4], vec![0.0, 2.0, 0.0, 0.0])
    );
    Ok(())
}

#[test]
fn a_row_of_max_roi_pool_starts_with_its_image() -> Result<()> {
    let pool = node("MaxRoiPool", &["x", "rois"], "y").ints("pooled_shape", &[1, 2]);
    let pool = model(vec![pool], vec![floats("rois", &[1, 5], &[1.0, 1.0, 0.0, 2.0, 1.0])]);
    assert_eq!(result(&pool, &[2, 1, 3, 3], &counting(18))?, (vec![1, 1, 1, 2], vec![13.0, 14.0]));
    Ok(())
}

#[test]
fn a_signal_without_an_axis_of_parts_is_real() -> Result<()> {
    let stft = node("STFT", &["x", "hop", "", "length"], "y");
    let stft = model(vec![stft], vec![longs("hop", &[1]), longs("length", &[2])]);
    let spectra = [3.0, -1.0, 6.0, -2.0].map(|real| [real, 1e-30]).concat();
    assert_eq!(result(&stft, &[1, 3], &[1.0, 2.0, 4.0])?, (vec![1, 2, 2, 2], spectra));
    Ok(())
}
