//! Coordinates, borders and empty tensors. Results are ONNX Runtime's, unless a test says otherwise.

use super::*;

fn nearest(inputs: &[&str], coordinates: &str, rounding: &str) -> Node {
    let node = node("Resize", inputs, "y").text("coordinate_transformation_mode", coordinates);
    node.text("nearest_mode", rounding)
}

/// What a model makes of 0, 1, 2 and so on.
fn of_counting(model: &proto::Model, dims: &[usize]) -> Result<(Vec<usize>, Vec<f32>)> {
    result(model, dims, &counting(dims.iter().product()))
}

fn by_scale(size: usize, scale: f32, coordinates: &str, rounding: &str) -> Vec<f32> {
    let resize = nearest(&["x", "", "scale"], coordinates, rounding);
    of_counting(&model(vec![resize], vec![floats("scale", &[1], &[scale])]), &[size]).unwrap().1
}

#[test]
fn a_scale_is_applied_in_f32() {
    assert_eq!(by_scale(15, 1.0 / 3.0, "asymmetric", "floor"), [0.0, 3.0, 6.0, 9.0, 12.0]);
    assert_eq!(by_scale(15, 1.0 / 3.0, "half_pixel", "floor"), [1.0, 4.0, 7.0, 10.0, 13.0]);
    assert_eq!(by_scale(30, 0.1, "asymmetric", "floor"), [0.0, 10.0, 20.0]);
    assert_eq!(by_scale(30, 0.7, "asymmetric", "ceil")[7], 10.0);
    assert_eq!(by_scale(22, 0.3, "half_pixel", "round_prefer_ceil")[4], 15.0);
    assert_eq!(by_scale(10, 0.7, "asymmetric", "floor").len(), 7);
    assert_eq!(by_scale(3, 10.0 / 3.0, "asymmetric", "floor").len(), 10);
}

#[test]
fn scales_that_keep_the_shape_keep_the_elements() {
    assert_eq!(by_scale(5, 1.19, "asymmetric", "floor"), counting(5));
}

/// The reference is arithmetic on integers.
#[test]
fn places_that_follow_from_sizes_are_exact() -> Result<()> {
    type Pick = fn(usize, usize, usize) -> usize;
    let modes: [(&str, &str, Pick); 4] = [
        ("asymmetric", "floor", |x, size, len| x * size / len),
        ("asymmetric", "ceil", |x, size, len| (x * size).div_ceil(len)),
        ("half_pixel", "round_prefer_ceil", |x, size, len| (2 * x + 1) * size / (2 * len)),
        ("half_pixel_symmetric", "round_prefer_floor", |x, size, len| {
            ((2 * x + 1) * size).div_ceil(2 * len) - 1
        }),
    ];
    for (coordinates, rounding, pick) in modes {
        for len in 1..40 {
            let resize = nearest(&["x", "", "", "len"], coordinates, rounding);
            let model = model(vec![resize], vec![longs("len", &[len as i64])]);
            let model = import(&model)?.compile(&Context::default())?;
            for size in 1..40 {
                let y = model.run(&[("x", TensorView::new(&counting(size), [size])?)])?;
                let expected = (0..len).map(|x| pick(x, size, len).min(size - 1) as f32);
                let case = format!("{size} to {len}, {coordinates}, {rounding}");
                assert_eq!(y[0].to_vec::<f32>()?, Vec::from_iter(expected), "{case}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_kept_aspect_ratio_rounds_halves_up() {
    let resize = nearest(&["x", "", "", "sizes"], "asymmetric", "floor");
    let resize = resize.text("keep_aspect_ratio_policy", "not_larger");
    // 15 / 22 of 11 is 7.5, but a little less in f64.
    let model = model(vec![resize], vec![longs("sizes", &[15, 99])]);
    assert_eq!(of_counting(&model, &[22, 11]).unwrap().0, [15, 8]);
}

#[test]
fn opset_10_rounds_up_along_each_axis_that_shrinks() {
    let resize = |scales: &[f32], dims: &[usize]| {
        // The scales are not a constant of the file.
        let nodes = vec![node("Abs", &["given"], "scales"), node("Resize", &["x", "scales"], "y")];
        let scales = floats("given", &[scales.len() as i64], scales);
        of_counting(&model(nodes, vec![scales]).opset(10), dims).unwrap().1
    };
    assert_eq!(resize(&[0.6], &[5]), [0.0, 2.0, 4.0]);
    assert_eq!(resize(&[1.5, 0.6], &[2, 5]), [0.0, 2.0, 4.0, 0.0, 2.0, 4.0, 5.0, 7.0, 9.0]);
}

#[test]
fn a_crop_is_placed_in_f32_but_never_off_its_edge() {
    let crop = |size: usize, region: [f32; 2], len: i64| {
        let resize = nearest(&["x", "region", "", "len"], "tf_crop_and_resize", "floor");
        let constants = vec![floats("region", &[2], &region), longs("len", &[len])];
        of_counting(&model(vec![resize], constants), &[size]).unwrap().1
    };
    assert_eq!(crop(11, [0.7, 0.9], 2)[0], 7.0);
    // ONNX Runtime overshoots here, and extrapolates.
    assert_eq!(crop(21, [-0.2, 1.0], 40)[39], 20.0);
}

#[test]
fn a_pooling_window_may_be_larger_than_the_input() {
    let pool = |operator: &str, kernel: i64, stride: i64| {
        node(operator, &["x"], "y").ints("kernel_shape", &[kernel, 2]).ints("strides", &[stride, 2])
    };
    let pooled =
        |node: Node, opset| of_counting(&model(vec![node], vec![]).opset(opset), &[1, 1, 2, 4]);
    let counting_padding = pool("AveragePool", 4, 3).int("count_include_pad", 1);
    for (node, opset, y) in [
        (pool("MaxPool", 3, 3), 12, [5.0, 7.0]),
        (pool("MaxPool", 3, 2).int("ceil_mode", 1), 12, [5.0, 7.0]),
        (pool("AveragePool", 3, 3), 12, [2.5, 4.5]),
        (pool("LpPool", 3, 3).int("p", 1), 12, [10.0, 18.0]),
        (counting_padding.clone(), 19, [2.5, 4.5]),
        (counting_padding, 18, [1.25, 2.25]),
    ] {
        assert_eq!(pooled(node, opset), Ok((vec![1, 1, 1, 2], y.into())));
    }
    assert_eq!(pooled(pool("MaxPool", 3, 1), 12), Ok((vec![1, 1, 0, 2], vec![])));
    assert_refused(pooled(pool("MaxPool", 4, 1), 12), "a window spans 4 elements, but src has 2");
}

#[test]
fn a_backward_slice_to_the_largest_integer_runs_to_the_start() {
    let slice = |end: i64, step: i64| {
        let slice = node("Slice", &["x", "start", "end", "", "step"], "y");
        let constants = vec![longs("start", &[-1]), longs("end", &[end]), longs("step", &[step])];
        of_counting(&model(vec![slice], constants), &[5]).unwrap().1
    };
    assert_eq!(slice(i64::MAX, -1), [4.0, 3.0, 2.0, 1.0, 0.0]);
    assert_eq!(slice(i32::MAX.into(), -2), [4.0, 2.0, 0.0]);
    assert_eq!(slice(i64::MAX, 1), [4.0]);
    assert_eq!(slice(i64::MAX - 1, -1), []);
}

#[test]
fn a_part_that_adds_nothing_to_a_concatenation_may_have_any_shape() {
    let joined = |inputs: &[&str], dims: &[i64]| {
        let concat = node("Concat", inputs, "y").int("axis", 0);
        of_counting(&model(vec![concat], vec![floats("none", dims, &[])]), &[1, 2])
    };
    assert_eq!(joined(&["none", "x"], &[0, 0]), Ok((vec![1, 2], counting(2))));
    assert_eq!(joined(&["x", "none", "x"], &[0, 5]), Ok((vec![2, 2], counting(2).repeat(2))));
    // PyTorch allows this one.
    assert_eq!(joined(&["none", "x"], &[0]), Ok((vec![1, 2], counting(2))));
    // ONNX Runtime gives three rows of whatever was in memory.
    assert_refused(joined(&["none", "x"], &[3, 0]), "cannot be joined along axis 0");
}

#[test]
fn an_empty_list_of_axes_is_an_absent_one() {
    let shape = |node: Node, opset| {
        let constants = vec![longs("none", &[]), floats("scales", &[3], &[1.0, 2.0, 1.0])];
        of_counting(&model(vec![node], constants).opset(opset), &[1, 2, 1]).unwrap().0
    };
    assert_eq!(shape(node("Squeeze", &["x"], "y").ints("axes", &[]), 11), [2]);
    assert_eq!(shape(node("Squeeze", &["x", "none"], "y"), 13), [2]);
    assert_eq!(shape(node("Resize", &["x", "", "scales"], "y").ints("axes", &[]), 18), [1, 4, 1]);
}

#[test]
fn the_phase_of_a_real_frequency_is_pytorchs() -> Result<()> {
    let nodes = vec![
        node("STFT", &["x", "two", "", "two"], "spectra"),
        node("Split", &["spectra"], "").int("axis", 3).int("num_outputs", 2).outputs(&["re", "im"]),
        node("Div", &["im", "re"], "slope"),
        node("Atan", &["slope"], "angle"),
        node("Sign", &["im"], "side"),
        node("Concat", &["angle", "side"], "y").int("axis", 3),
    ];
    let two = Tensor { dims: vec![], ..longs("two", &[2]) };
    // One frame has two negative frequencies, and the other is silent.
    let (_, y) = result(&model(nodes, vec![two]), &[1, 4, 1], &[-3.0, -1.0, 0.0, 0.0])?;
    assert!(y.chunks(2).all(|it| it[0].is_finite() && it[1] == 1.0), "{y:?}");
    Ok(())
}
