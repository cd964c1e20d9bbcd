//! Files as exporters write them, and broken ones. ONNX's own tests cover the operators.

mod borders;
mod decoders;
mod dynamic;
mod expansions;
mod files;
mod limits;
mod listing;
mod low_precision;
mod options;
mod quantized;
mod scales;
mod scans;
mod sequences;
mod single_node;
mod small_types;

use std::fs;

use prost::Message;

use crate::proto::{self, Attribute, Entry, Function, Node, OperatorSet, Tensor, ValueInfo};
use crate::{CompileOptions, Context, ErrorKind, Graph, Result, TensorView, from_bytes, load};

fn strings(names: &[&str]) -> Vec<String> {
    names.iter().map(|&name| name.into()).collect()
}

fn node(op_type: &str, inputs: &[&str], output: &str) -> Node {
    Node {
        op_type: op_type.into(),
        input: strings(inputs),
        output: strings(&[output]),
        ..Node::default()
    }
}

fn floats(name: &str, dims: &[i64], elements: &[f32]) -> Tensor {
    let (name, dims, float_data) = (name.into(), dims.into(), elements.into());
    Tensor { name, dims, float_data, data_type: 1, ..Tensor::default() }
}

fn longs(name: &str, elements: &[i64]) -> Tensor {
    let list = floats(name, &[elements.len() as i64], &[]);
    Tensor { data_type: 7, int64_data: elements.into(), ..list }
}

fn attribute(name: &str) -> Attribute {
    Attribute { name: name.into(), ..Attribute::default() }
}

impl Node {
    fn with(mut self, attribute: Attribute) -> Self {
        self.attribute.push(attribute);
        self
    }

    fn outputs(self, names: &[&str]) -> Self {
        Self { output: strings(names), ..self }
    }

    fn int(self, name: &str, i: i64) -> Self {
        self.with(Attribute { i, ..attribute(name) })
    }

    fn ints(self, name: &str, ints: &[i64]) -> Self {
        self.with(Attribute { ints: ints.into(), ..attribute(name) })
    }

    fn text(self, name: &str, text: &str) -> Self {
        self.with(Attribute { s: text.into(), ..attribute(name) })
    }
}

impl proto::Model {
    fn opset(mut self, version: i64) -> Self {
        self.opset_import[0].version = version;
        self
    }
}

/// A model from `x`, an f32 tensor of any shape, to `y`. Its initializers are inputs too.
fn model(node: Vec<Node>, initializers: Vec<Tensor>) -> proto::Model {
    let value = |name: &str| {
        let tensor_type = Some(proto::TensorType { elem_type: 1, shape: None });
        ValueInfo {
            name: name.into(),
            r#type: Some(proto::Type { tensor_type, ..Default::default() }),
        }
    };
    let input = initializers.iter().map(|tensor| value(&tensor.name)).chain([value("x")]).collect();
    let (initializer, output) = (initializers, vec![value("y")]);
    proto::Model {
        graph: Some(proto::Graph { node, initializer, input, output, ..proto::Graph::default() }),
        opset_import: vec![OperatorSet { domain: String::new(), version: 18 }],
        ..proto::Model::default()
    }
}

fn import(model: &proto::Model) -> Result<Graph> {
    from_bytes(&model.encode_to_vec())
}

fn run(graph: Result<Graph>, x: &[f32]) -> Result<Vec<f32>> {
    let model = graph?.compile(&Context::default())?;
    model.run(&[("x", TensorView::new(x, [x.len()])?)])?[0].to_vec()
}

/// The shape and the elements of `y`, which must be the same with the optimiser and without.
#[track_caller]
fn result(model: &proto::Model, dims: &[usize], x: &[f32]) -> Result<(Vec<usize>, Vec<f32>)> {
    let [optimized, plain] = [true, false].map(|optimize| {
        let options = CompileOptions::default().optimize(optimize);
        let model = import(model)?.compile_with(&Context::default(), &options)?;
        let y = &model.run(&[("x", TensorView::new(x, dims)?)])?[0];
        Ok((y.shape().to_vec(), y.to_vec()?))
    });
    assert_eq!(optimized, plain);
    plain
}

/// 0, 1, 2 and so on.
fn counting(len: usize) -> Vec<f32> {
    (0..len).map(|at| at as f32).collect()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T>, cause: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

/// A field of bytes or a message, encoded.
fn field(tag: usize, bytes: &[u8]) -> Vec<u8> {
    let mut field = Vec::new();
    for varint in [tag << 3 | 2, bytes.len()] {
        prost::encode_length_delimiter(varint, &mut field).unwrap();
    }
    [&field, bytes].concat()
}

/// `y = x + w`, where `w` claims two elements and has these as raw data, at the end of the file.
fn with_raw_weights(elements: &[f32]) -> Vec<u8> {
    let mut bytes: Vec<_> = elements.iter().flat_map(|element| element.to_le_bytes()).collect();
    let mut file = model(vec![node("Add", &["x", "w"], "y")], Vec::new()).encode_to_vec();
    for (tag, mut outer) in [(9, floats("w", &[2], &[]).encode_to_vec()), (5, Vec::new())] {
        outer.extend(field(tag, &bytes));
        bytes = outer;
    }
    file.extend(field(7, &bytes));
    file
}

#[test]
fn raw_data_must_be_as_long_as_its_shape() {
    assert_eq!(run(from_bytes(&with_raw_weights(&[1.0, 2.0])), &[10.0]), Ok(vec![11.0, 12.0]));
    assert_refused(from_bytes(&with_raw_weights(&[1.0])), "f32[2] needs 8 bytes, but has 4");
    let huge = model(Vec::new(), vec![floats("y", &[1 << 40], &[1.0])]);
    assert_refused(import(&huge), "needs 1099511627776 elements, but has 1");
}

#[test]
fn what_is_no_whole_model_is_named() {
    let file = with_raw_weights(&[1.0, 2.0]);
    assert!((0..file.len()).all(|len| from_bytes(&file[..len]).is_err()));
    assert_refused(from_bytes(&file[..file.len() - 1]), "cut short");
    assert_refused(from_bytes(&[]), "empty");
    assert_refused(from_bytes(b"version https://git-lfs.github.com/spec/v1\n"), "Git LFS");
}

#[test]
fn optional_inputs_may_be_left_out_or_empty() {
    let nodes =
        vec![node("Clip", &["x", "", "six"], "c"), node("Resize", &["c", "none", "two"], "y")];
    let constants =
        vec![floats("six", &[], &[6.0]), floats("none", &[0], &[]), floats("two", &[1], &[2.0])];
    assert_eq!(run(import(&model(nodes, constants)), &[-9.0, 9.0]), Ok(vec![-9.0, -9.0, 6.0, 6.0]));
}

#[test]
fn resize_by_sizes_may_have_an_empty_region_and_empty_scales() {
    let sizes = Tensor { data_type: 7, int64_data: vec![4], ..floats("sizes", &[1], &[]) };
    let resize = node("Resize", &["x", "none", "none", "sizes"], "y");
    let file = model(vec![resize], vec![floats("none", &[0], &[]), sizes]);
    assert_eq!(run(import(&file), &[1.0, 2.0]), Ok(vec![1.0, 1.0, 2.0, 2.0]));
}

#[test]
fn an_initializer_that_is_listed_as_an_input_need_not_be_fed() {
    let file = model(vec![node("Mul", &["x", "w"], "y")], vec![floats("w", &[], &[3.0])]);
    assert_eq!(file.graph.as_ref().unwrap().input[0].name, "w");
    assert_eq!(run(import(&file), &[2.0]), Ok(vec![6.0]));
}

#[test]
fn nodes_may_come_in_any_order_but_not_in_a_cycle() {
    let nodes = |first| vec![node("Neg", &["t"], "y"), node("Relu", &[first], "t")];
    assert_eq!(run(import(&model(nodes("x"), Vec::new())), &[-1.0, 2.0]), Ok(vec![0.0, -2.0]));
    assert_refused(import(&model(nodes("y"), Vec::new())), "cycle");
    assert_refused(import(&model(nodes("z"), Vec::new())), "nothing makes its input \"z\"");
}

#[test]
fn one_error_lists_all_that_is_unsupported() {
    let novel = vec![Attribute { name: "novel".into(), ..Attribute::default() }];
    let nodes = vec![
        node("Frobnicate", &["x"], "a"),
        Node { attribute: novel, ..node("Relu", &["a"], "b") },
        Node { domain: "org.example".into(), ..node("Relu", &["b"], "c") },
        node("Frobnicate", &["c"], "y"),
    ];
    let error = import(&model(nodes, Vec::new())).unwrap_err();
    let expected = "acl does not support:\n  Frobnicate (node \"a\" and 1 more)\n  \
        Relu with attribute \"novel\" (node \"b\")\n  org.example.Relu (node \"c\")\n\
        docs/onnx-operators.md lists the operators that acl has. \
        Export the model without the others, or register your own with `LoadOptions::operator`.";
    assert_eq!((error.kind(), &*error.to_string()), (ErrorKind::Unsupported, expected));
}

#[test]
fn no_row_of_the_tables_is_hidden_by_a_structured_operator() {
    for [domain, name] in crate::import::structured::names() {
        assert!(crate::operators::find(domain, name).is_err(), "{name}");
    }
}

#[test]
fn functions_take_attributes_and_defaults_but_cannot_recurse() {
    let slope = |f| vec![Attribute { name: "slope".into(), f, ..Attribute::default() }];
    let call = |src, dst, attribute| Node {
        domain: "local".into(),
        attribute,
        ..node("Leak", &[src], dst)
    };
    let with_body = |body| {
        let leak = Function {
            name: "Leak".into(),
            domain: "local".into(),
            input: strings(&["a"]),
            output: strings(&["b"]),
            node: vec![body],
            attribute_proto: slope(0.5),
            ..Function::default()
        };
        let calls = vec![call("x", "t", slope(0.25)), call("t", "y", Vec::new())];
        import(&proto::Model { functions: vec![leak], ..model(calls, Vec::new()) })
    };
    let alpha =
        Attribute { name: "alpha".into(), ref_attr_name: "slope".into(), ..Attribute::default() };
    let body = Node { attribute: vec![alpha], ..node("LeakyRelu", &["a"], "b") };
    assert_eq!(run(with_body(body), &[-8.0, 8.0]), Ok(vec![-1.0, 8.0]));
    assert_refused(with_body(call("a", "b", Vec::new())), "recurse");
}

#[test]
fn external_data_is_read_only_from_the_models_folder() {
    let root = tempfile::tempdir().unwrap();
    let (folder, secret) = (root.path().join("model"), root.path().join("secret"));
    let data = [&[0xff; 3][..], &1f32.to_le_bytes(), &2f32.to_le_bytes(), &[0xff]].concat();
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("data"), &data).unwrap();
    fs::write(&secret, &data).unwrap();
    let load_with = |location: &str, offset: &str| {
        let entries = [("location", location), ("offset", offset)];
        let external_data =
            entries.map(|(key, value)| Entry { key: key.into(), value: value.into() });
        let weights = Tensor {
            is_external: true,
            external_data: external_data.into(),
            ..floats("w", &[2], &[])
        };
        let model = model(vec![node("Add", &["x", "w"], "y")], vec![weights]);
        fs::write(folder.join("model.onnx"), model.encode_to_vec()).unwrap();
        load(folder.join("model.onnx"))
    };
    assert_eq!(run(load_with("data", "3"), &[10.0]), Ok(vec![11.0, 12.0]));
    assert_refused(load_with("data", "5"), "too few");
    fs::create_dir(folder.join("part")).unwrap();
    fs::write(folder.join("pointer"), "version https://git-lfs.github.com/spec/v1\n").unwrap();
    assert_refused(load_with("part/../pointer", "3"), "Git LFS pointer");
    assert_refused(load_with("absent", "3"), "external data \"absent\"");
    assert_refused(load_with("../secret", "3"), "outside");
    assert_refused(load_with(secret.to_str().unwrap(), "3"), "outside");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink(&secret, folder.join("link")).unwrap();
        assert_refused(load_with("link", "3"), "outside");
    }
}

#[test]
fn a_corrupted_file_gives_a_result_or_an_error() {
    let shape = Tensor { data_type: 7, int64_data: vec![1, 1, -1], ..floats("shape", &[3], &[]) };
    let pads = vec![Attribute { name: "pads".into(), ints: vec![1, 1], ..Attribute::default() }];
    let nodes = vec![
        node("Reshape", &["x", "shape"], "a"),
        Node { attribute: pads, ..node("Conv", &["a", "w"], "b") },
        node("Mul", &["b", "a"], "c"),
        node("Softmax", &["c"], "y"),
    ];
    let file = model(nodes, vec![shape, floats("w", &[1, 1, 3], &[1.0; 3])]).encode_to_vec();
    let (mut rng, mut results) = (fastrand::Rng::with_seed(1), 0);
    for _ in 0..3000 {
        let mut file = file.clone();
        let at = rng.usize(..file.len());
        file[at] = if rng.bool() { rng.u8(..) } else { file[rng.usize(..file.len())] };
        results += usize::from(run(from_bytes(&file), &[1.0; 4]).is_ok());
    }
    assert!((1..3000).contains(&results));
}

/// The name of an attribute, and the inputs, nodes and outputs of its graph.
type Body<'a> = (&'a str, &'a [&'a str], &'a [Node], &'a [&'a str]);

fn with_bodies(node: Node, bodies: &[Body<'_>]) -> Node {
    let values = |names: &[&str]| {
        names.iter().map(|&name| ValueInfo { name: name.into(), r#type: None }).collect()
    };
    let attribute = bodies.iter().map(|&(name, inputs, nodes, outputs)| {
        let body = proto::Graph {
            input: values(inputs),
            node: nodes.into(),
            output: values(outputs),
            ..proto::Graph::default()
        };
        Attribute { name: name.into(), g: Some(body.into()), ..Attribute::default() }
    });
    Node { attribute: attribute.collect(), ..node }
}

#[test]
fn nested_bodies_capture_values_that_later_nodes_make() {
    // Doubles a number below 10, and adds 2x to any other, until it reaches 20.
    let branch = with_bodies(
        node("If", &["small"], "next"),
        &[
            ("then_branch", &[], &[node("Add", &["n", "n"], "a")], &["a"]),
            ("else_branch", &[], &[node("Add", &["n", "twice"], "b")], &["b"]),
        ],
    );
    let iteration =
        [node("Less", &["n", "ten"], "small"), branch, node("Less", &["next", "twenty"], "more")];
    let nodes = vec![
        with_bodies(
            node("Loop", &["", "", "x"], "y"),
            &[("body", &["i", "c", "n"], &iteration, &["more", "next"])],
        ),
        node("Add", &["x", "x"], "twice"),
    ];
    let file = model(nodes, vec![floats("ten", &[], &[10.0]), floats("twenty", &[], &[20.0])]);
    assert_eq!(run(import(&file), &[1.5]), Ok(vec![21.0]));
    assert_refused(run(import(&file), &[1.0, 2.0]), "iteration 0: node \"next\": the condition is");
}

#[test]
fn a_loop_may_declare_its_counter_and_its_condition_as_lists() {
    let iteration = [
        node("Gather", &["x", "i"], "item"),
        node("Cast", &["c"], "flag").int("to", 1),
        node("Concat", &["item", "flag"], "pair").int("axis", 0),
    ];
    let stacking = |scanned: &str, nodes: &[Node]| {
        let body = ("body", &["i", "c"][..], nodes, &["c", scanned][..]);
        let mut node = with_bodies(node("Loop", &["two", ""], "y"), &[body]);
        let dim = vec![proto::Dimension { dim_value: Some(1), ..Default::default() }];
        let list = proto::TensorType { elem_type: 0, shape: Some(proto::Shape { dim }) };
        for input in &mut node.attribute[0].g.as_mut().unwrap().input {
            input.r#type =
                Some(proto::Type { tensor_type: Some(list.clone()), ..Default::default() });
        }
        result(&model(vec![node], vec![longs("two", &[2])]), &[2], &[5.0, 7.0])
    };
    assert_eq!(stacking("item", &iteration[..1]), Ok((vec![2, 1], vec![5.0, 7.0])));
    assert_eq!(stacking("pair", &iteration), Ok((vec![2, 2], vec![5.0, 1.0, 7.0, 1.0])));
}

#[test]
fn the_size_of_a_result_may_depend_on_the_data() {
    let nodes = vec![node("NonZero", &["x"], "places"), node("Gather", &["x", "places"], "y")];
    let model = import(&model(nodes, Vec::new())).unwrap().compile(&Context::default()).unwrap();
    for x in [[0.0f32, 2.0, 3.0], [0.0; 3], [4.0, 0.0, 5.0], [1.0; 3]] {
        let y = &model.run(&[("x", TensorView::new(&x, [3]).unwrap())]).unwrap()[0];
        assert_eq!(y.to_vec::<f32>().unwrap(), Vec::from_iter(x.into_iter().filter(|&x| x != 0.0)));
    }
}
