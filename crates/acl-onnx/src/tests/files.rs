//! What a file may get away with, and what it may not.

use super::quantized::{U8, integers};
use super::*;

#[test]
fn an_attribute_of_the_wrong_type_is_named() {
    let declared = |name, r#type| Attribute { r#type, ..attribute(name) };
    let (gemm, conv) = (node("Gemm", &["x", "x"], "y"), node("Conv", &["x", "x"], "y"));
    for (node, message) in [
        (gemm.clone().int("alpha", 1), "alpha is an integer, but must be a float"),
        (gemm.clone().with(declared("beta", 2)), "beta is an integer, but must be a float"),
        (gemm.with(Attribute { i: 1, ..declared("alpha", 1) }), "alpha is an integer"),
        (conv.clone().int("strides", 2), "strides is an integer, but must be a list of integers"),
        (conv.clone().ints("group", &[1]), "group is a list of integers, but must be an integer"),
        (conv.clone().int("kernel_shape", 1), "kernel_shape is an integer"),
        (conv.int("auto_pad", 1), "auto_pad is an integer, but must be a string"),
        (node("Constant", &[], "y").int("value_float", 1), "value_float is an integer"),
        (node("ConstantOfShape", &["x"], "y").int("value", 1), "but must be a tensor"),
        (node("If", &["x"], "y").text("then_branch", "no"), "is a string, but must be a graph"),
    ] {
        assert_refused(import(&model(vec![node], Vec::new())), message);
    }
}

#[test]
fn attributes_that_change_nothing_are_accepted() {
    let layer = |prepacked| {
        let layer = node("MatMulNBits", &["x", "codes", "scales"], "y").int("__note", 1);
        let layer = layer.int("K", 16).int("N", 1).int("block_size", 16);
        let layer =
            Node { domain: "com.microsoft".into(), ..layer.int("weight_prepacked", prepacked) };
        let codes = integers("codes", U8, &[1, 1, 8], &[0x99; 8]);
        run(import(&model(vec![layer], vec![codes, floats("scales", &[1], &[0.5])])), &[1.0; 16])
    };
    assert_eq!(layer(0), Ok(vec![8.0]));
    assert_refused(layer(1), "with prepacked weights");
}

#[test]
fn the_newest_import_of_the_default_domain_holds() {
    for versions in [[11, 13], [13, 11]] {
        let mut model = model(vec![node("Softmax", &["x"], "y")], Vec::new());
        let sets = ["", "ai.onnx"].into_iter().zip(versions);
        model.opset_import =
            sets.map(|(domain, version)| OperatorSet { domain: domain.into(), version }).collect();
        // Before opset 13, both of the last axes would share the softmax.
        assert_eq!(result(&model, &[1, 2, 2], &[0.0; 4]).unwrap().1, [0.5; 4]);
    }
}

#[test]
fn names_that_are_not_utf_8_stay_distinct() {
    let first = Node { name: "<2".into(), ..node("Neg", &["x"], "<1") };
    let nodes = vec![first, node("Abs", &["x"], "<3"), node("Sub", &["<1", "<3"], "y")];
    let mut file = model(nodes, Vec::new()).encode_to_vec();
    for at in 1..file.len() {
        if let [b'<', digit @ b'1'..=b'3'] = file[at - 1..=at] {
            file[at] = digit + 0xc0;
        }
    }
    assert_eq!(run(from_bytes(&file), &[2.0]), Ok(vec![-4.0]));
    let model = from_bytes(&file).unwrap().compile(&Context::default()).unwrap();
    let plan = model.plan(&[("x", TensorView::new(&[2f32], [1]).unwrap())]).unwrap();
    assert_eq!(plan.steps[0].node, r"<\xf2");
}

#[test]
fn an_output_that_is_listed_twice_keeps_both_places() -> Result<()> {
    let mut file = model(vec![node("Neg", &["x"], "y"), node("Abs", &["y"], "z")], Vec::new());
    let outputs = ["y", "y", "z"].map(|name| ValueInfo { name: name.into(), r#type: None });
    file.graph.as_mut().unwrap().output = outputs.into();
    let model = import(&file)?.compile(&Context::default())?;
    let outputs = model.run(&[("x", TensorView::new(&[2f32], [1])?)])?;
    assert_eq!([0, 1, 2].map(|at| outputs[at].as_slice::<f32>().unwrap()[0]), [-2.0, -2.0, 2.0]);
    Ok(())
}

#[test]
fn a_list_of_elements_may_come_in_parts_that_are_packed_or_not() {
    let weights = |parts: &[&[u8]], data_type| {
        let tensor = Tensor { data_type, ..floats("w", &[3], &[]) }.encode_to_vec();
        let file = model(vec![node("Cast", &["w"], "y").int("to", 1)], Vec::new()).encode_to_vec();
        run(
            from_bytes(&[file, field(7, &field(5, &[tensor, parts.concat()].concat()))].concat()),
            &[],
        )
    };
    let pair = [2f32, 3.0].map(f32::to_le_bytes).concat();
    let floats = [&[4 << 3 | 5][..], &1f32.to_le_bytes(), &field(9, &[]), &field(4, &pair)];
    assert_eq!(weights(&floats, 1), Ok(vec![1.0, 2.0, 3.0]));
    let shorts = [&field(5, &[0xac, 0x02, 7])[..], &[5 << 3], &[0xff; 9], &[1]];
    assert_eq!(weights(&shorts, 5), Ok(vec![300.0, 7.0, -1.0]));
    assert_refused(weights(&[&field(4, &pair[..7])], 1), "not an ONNX model");
    assert_refused(weights(&[&field(5, &[1, 2, 3, 0x80])], 5), "not an ONNX model");
}

/// `y = x + w`, where `w` is two floats in another file.
fn with_external_weights(entries: &[(&str, &str)]) -> Vec<u8> {
    let entry = |&(key, value): &(&str, &str)| Entry { key: key.into(), value: value.into() };
    let external_data = entries.iter().map(entry).collect();
    let weights = Tensor { is_external: true, external_data, ..floats("w", &[2], &[]) };
    model(vec![node("Add", &["x", "w"], "y")], vec![weights]).encode_to_vec()
}

fn one_and_two() -> Vec<u8> {
    [1f32, 2.0].map(f32::to_le_bytes).concat()
}

#[test]
fn an_external_length_that_is_zero_or_empty_is_absent() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("data"), one_and_two()).unwrap();
    let with_length = |length| {
        let file = with_external_weights(&[("location", "data"), ("length", length)]);
        fs::write(folder.path().join("model.onnx"), file).unwrap();
        run(load(folder.path().join("model.onnx")), &[10.0])
    };
    for length in ["0", "", "8"] {
        assert_eq!(with_length(length), Ok(vec![11.0, 12.0]));
    }
    assert_refused(with_length("4"), "needs 8 bytes, but has 4");
}

#[cfg(unix)]
#[test]
fn a_snapshot_may_link_to_the_blobs_of_its_cache_and_nowhere_else() {
    let load_with = |model: &str, data: &str, marked: &[&str]| {
        let root = tempfile::tempdir().unwrap();
        let create = |path: &str| {
            let path = root.path().join(path);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            path
        };
        let in_snapshot = |name| create(&format!("hub/models--a--b/snapshots/c0ffee/onnx/{name}"));
        let file = with_external_weights(&[("location", "data")]);
        for (name, blob, bytes) in [("model.onnx", model, file), ("data", data, one_and_two())] {
            fs::write(create(blob), bytes).unwrap();
            std::os::unix::fs::symlink(create(blob), in_snapshot(name)).unwrap();
        }
        for cache in marked {
            fs::write(create(&format!("{cache}/blobs/.huggingface-shared-blobs")), "1\n").unwrap();
        }
        run(load(in_snapshot("model.onnx")), &[10.0])
    };
    for model in ["hub/blobs/aa/aa01", "hub/models--a--b/blobs/aa01"] {
        for data in ["hub/blobs/bb/bb02", "hub/models--a--b/blobs/bb02"] {
            assert_eq!(load_with(model, data, &["hub"]), Ok(vec![11.0, 12.0]));
        }
        assert_refused(load_with(model, "hub/blobs/bb/bb02", &[]), "outside");
        for data in [
            "token",
            "hub/bb02",
            "hub/blobs/bb02",
            "hub/blobs/zz/bb02",
            "hub/blobs/bb/bb02.refs",
            "hub/blobs/bb/bb/bb02",
            "hub/models--c--d/blobs/bb02",
            "other/blobs/bb/bb02",
        ] {
            assert_refused(load_with(model, data, &["hub", "other"]), "outside");
        }
    }
}
