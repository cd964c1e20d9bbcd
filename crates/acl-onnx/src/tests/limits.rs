//! The limits that docs/limits.md states.

use super::*;

/// Functions `f0` to `f{depth}`. Each calls the one before `calls` times, and the first is `leaf`.
fn calling(depth: usize, calls: usize, leaf: Node) -> proto::Model {
    let call = |level: usize, src: &str, dst: &str| node(&format!("f{level}"), &[src], dst);
    let function = |level: usize| Function {
        name: format!("f{level}"),
        input: strings(&["x"]),
        output: strings(&["0"]),
        node: match level {
            0 => vec![leaf.clone()],
            _ => (0..calls).map(|at| call(level - 1, "x", &at.to_string())).collect(),
        },
        ..Function::default()
    };
    let functions = (0..=depth).map(function).collect();
    proto::Model { functions, ..model(vec![call(depth, "x", "y")], Vec::new()) }
}

/// If `condition`, the result of `inner`, and else `x`.
fn branch(inner: Node, output: &str) -> Node {
    let (nodes, result) = ([inner.clone()], [&*inner.output[0]]);
    let bodies: [Body<'_>; 2] =
        [("then_branch", &[], &nodes, &result), ("else_branch", &[], &[], &["x"])];
    with_bodies(node("If", &["condition"], output), &bodies)
}

fn with_condition(mut nodes: Vec<Node>) -> proto::Model {
    nodes.push(node("Equal", &["x", "x"], "condition"));
    model(nodes, Vec::new())
}

#[test]
fn functions_nest_64_deep() {
    let nested = |depth: usize| import(&calling(depth - 1, 1, node("Neg", &["x"], "0")));
    assert_eq!(run(nested(64), &[2.0]), Ok(vec![-2.0]));
    assert_refused(nested(65), "nest over 64 deep");
}

#[test]
fn bodies_nest_30_deep() {
    let nested = |depth: usize| {
        let inner = (1..depth).fold(node("Neg", &["x"], "t"), |inner, _| branch(inner, "t"));
        import(&with_condition(vec![branch(inner, "y")]))
    };
    assert_eq!(run(nested(30), &[2.0]), Ok(vec![-2.0]));
    assert_refused(nested(40), "nest over 30 deep");
}

#[test]
fn a_small_file_cannot_expand_without_bound() {
    let identity = node("Identity", &["x"], "0");
    assert_refused(import(&calling(3, 128, identity.clone())), "over 1000000 nodes");
    let mut wide = identity;
    wide.input.resize(10_000, String::new());
    assert_refused(import(&calling(2, 128, wide)), "over 4000000 inputs, outputs and attributes");
}

#[test]
fn broadcast_zero_points_that_exceed_memory_are_an_error() {
    let byte = Tensor { data_type: 2, int32_data: vec![1], ..floats("byte", &[1, 1], &[]) };
    let size = Tensor { data_type: 7, int64_data: vec![1 << 50], ..floats("size", &[1], &[]) };
    let nodes = vec![
        node("Expand", &["byte", "size"], "wide"),
        node("MatMulInteger", &["byte", "wide", "", "wide"], "y"),
    ];
    assert_refused(run(import(&model(nodes, vec![byte, size])), &[]), "out of memory");
}

#[test]
fn a_vast_broadcast_constant_is_not_reduced_while_compiling() {
    let size = Tensor { data_type: 7, int64_data: vec![1 << 50], ..floats("size", &[1], &[]) };
    let nodes = vec![node("ConstantOfShape", &["size"], "vast"), node("ArgMin", &["vast"], "y")];
    let model = import(&model(nodes, vec![size])).unwrap().compile(&Context::default()).unwrap();
    let plan = model.plan(&[("x", TensorView::new(&[0f32], []).unwrap())]).unwrap();
    assert_eq!(plan.steps[0].inputs[0].shape(), [1 << 50]);
}

#[test]
fn many_tensors_cannot_all_outlast_many_branches() {
    let names = Vec::from_iter((0..1500).map(|at| format!("v{at}")));
    // Each condition depends on the branch before it, so each is a graph break.
    let earlier = ["x"].into_iter().chain(names.iter().map(String::as_str));
    let steps = earlier.zip(&names).flat_map(|(earlier, name)| {
        let condition = format!("{name}.condition");
        let equal = node("Equal", &[earlier, earlier], &condition);
        [equal, Node { input: vec![condition], ..branch(node("Neg", &["x"], "t"), name) }]
    });
    let mut nodes = Vec::from_iter(steps);
    nodes.push(Node { input: names, ..node("Sum", &[], "y") });
    assert_refused(run(import(&with_condition(nodes)), &[2.0]), "over 1000000 times");
}

/// A file in which `item` is repeated inside messages of these tags, the outermost first. It ends
/// in a field that is malformed, which only a reader that gets so far can know.
fn repeating(item: &[u8], count: usize, tags: &[usize]) -> Vec<u8> {
    let items = [item.repeat(count), vec![0xff]].concat();
    tags.iter().rfold(items, |inner, &tag| field(tag, &inner))
}

#[test]
fn a_file_past_a_limit_is_refused_before_it_is_decoded() {
    let (graph, function, body) = (&[7][..], &[25][..], &[7, 1, 5, 6][..]);
    for (tag, within) in [(1, graph), (7, function), (1, body)] {
        let file = repeating(&field(tag, &[]), 1_000_001, within);
        assert_refused(from_bytes(&file), "over 1000000 nodes");
    }
    let inputs = repeating(&field(1, &[]), 4_000_001, &[7, 1]);
    assert_refused(from_bytes(&inputs), "over 4000000 inputs, outputs and attributes");
    let numbers = field(8, &vec![1; 8_000_001]);
    assert_refused(from_bytes(&repeating(&numbers, 1, &[7, 1, 5])), "over 8000000");
}

#[test]
fn nesting_is_counted_without_recursing_for_ever() {
    let tags = [&[7][..], &[1, 5, 6].repeat(3000)].concat();
    assert_refused(from_bytes(&repeating(&[], 0, &tags)), "nest over 30 deep");
}
