//! Sequences and optionals. ONNX's own tests have them only as a model's inputs and outputs.

use super::*;

type Item = (Vec<usize>, Vec<f32>);

fn long(name: &str, number: i64) -> Tensor {
    Tensor { dims: Vec::new(), ..longs(name, &[number]) }
}

fn joined(sequence: &str) -> Node {
    node("ConcatFromSequence", &[sequence], "y").int("axis", 0)
}

/// Runs `nodes` on `x`, a list that counts to `len`. They may read the integers `"-3"` to `"3"`.
fn on_list(nodes: Vec<Node>, len: usize) -> Result<Item> {
    let numbers = (-3..=3).map(|number| long(&number.to_string(), number));
    result(&model(nodes, numbers.collect()), &[len], &counting(len))
}

/// Random insertions and erasures, at positions that the importer knows or that a run computes.
#[test]
fn a_sequence_behaves_like_a_list_of_tensors_of_any_shapes() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let mut nodes =
            vec![node("SequenceEmpty", &[], "s0"), node("Cast", &["x"], "0").int("to", 7)];
        let (mut constants, mut list) = (Vec::new(), Vec::<Item>::new());
        let steps = rng.usize(1..8);
        for step in 0..=steps {
            let [old, new, item, known, computed] =
                [("s", 0), ("s", 1), ("t", 0), ("p", 0), ("q", 0)]
                    .map(|(name, later)| format!("{name}{}", step + later));
            let inserts = step < steps && (list.len() < 2 || rng.u8(..3) > 0);
            let len = list.len() as i64;
            let number = rng.i64(-len..len + i64::from(inserts));
            constants.push(long(&known, number));
            nodes.push(node("Add", &[&known, "0"], &computed));
            let position =
                [&*known, &known, &computed, ""][rng.usize(..3 + usize::from(step < steps))];
            let index = match position {
                "" => list.len() - usize::from(!inserts),
                _ => (if number < 0 { number + len } else { number }) as usize,
            };
            if step == steps {
                nodes.push(node("SequenceAt", &[&old, position], "y"));
                list = vec![list.remove(index)];
            } else if inserts {
                let dims = Vec::from_iter((0..rng.usize(..3)).map(|_| rng.usize(..4)));
                let elements = Vec::from_iter((0..dims.iter().product()).map(|_| rng.f32()));
                constants.push(floats(
                    &item,
                    &Vec::from_iter(dims.iter().map(|&it| it as i64)),
                    &elements,
                ));
                nodes.push(node("SequenceInsert", &[&old, &item, position], &new));
                list.insert(index, (dims, elements));
            } else {
                nodes.push(node("SequenceErase", &[&old, position], &new));
                list.remove(index);
            }
        }
        assert_eq!(result(&model(nodes, constants), &[], &[0.0]), Ok(list.remove(0)));
    }
}

/// `list` gets the first `i + 1` elements of `x` in iteration `i`, for as many as `x` has.
fn prefixes() -> Vec<Node> {
    let body = [
        node("Add", &["i", "1"], "end"),
        node("Range", &["0", "end", "1"], "places"),
        node("Gather", &["x", "places"], "prefix"),
        node("SequenceInsert", &["so_far", "prefix"], "longer"),
    ];
    let appending = node("Loop", &["count", "", "none"], "list");
    vec![
        node("Size", &["x"], "count"),
        node("SequenceEmpty", &[], "none"),
        with_bodies(appending, &[("body", &["i", "c", "so_far"], &body, &["c", "longer"])]),
    ]
}

#[test]
fn a_loop_appends_items_that_differ_in_shape() {
    let with = |last: &[Node], len| on_list([&prefixes(), last].concat(), len);
    assert_eq!(with(&[joined("list")], 3), Ok((vec![6], vec![0.0, 0.0, 1.0, 0.0, 1.0, 2.0])));
    assert_eq!(with(&[node("SequenceAt", &["list", "-2"], "y")], 3), Ok((vec![2], vec![0.0, 1.0])));
    let length = [node("SequenceLength", &["list"], "n"), node("Cast", &["n"], "y").int("to", 1)];
    assert_eq!(with(&length, 0), Ok((vec![], vec![0.0])));
    assert_refused(with(&[joined("list")], 0), "the sequence is empty");
    assert_refused(with(&[joined("list").int("new_axis", 1)], 2), "cannot be joined");
}

#[test]
fn a_map_takes_an_item_of_each_sequence_and_the_whole_of_each_tensor() {
    let body = [node("Sum", &["a", "b", "whole"], "c"), node("Shape", &["a"], "shape")];
    let mapping = |second: &str| {
        let map = node("SequenceMap", &["list", second, "top"], "").outputs(&["sums", "shapes"]);
        let nodes = vec![
            node("ReduceMax", &["x"], "top"),
            node("SequenceConstruct", &["top", "top"], "pair"),
            with_bodies(map, &[("body", &["a", "b", "whole"], &body, &["c", "shape"])]),
            node("ConcatFromSequence", &["sums"], "all").int("axis", 0),
            node("SequenceAt", &["shapes", "0"], "one"),
            node("Expand", &["all", "one"], "y"),
        ];
        [prefixes(), nodes].concat()
    };
    assert_eq!(on_list(mapping("list"), 2), Ok((vec![3], vec![1.0, 1.0, 3.0])));
    assert_eq!(on_list(mapping("pair"), 2), Ok((vec![3], vec![2.0, 2.0, 3.0])));
    assert_refused(on_list(mapping("pair"), 3), "the sequences differ in length");
}

#[test]
fn a_split_takes_one_size_or_a_list_whether_constant_or_computed() {
    for sizes in ["constant", "computed"] {
        let last_part = |given: Tensor, keeps_axis| {
            let nodes = vec![
                node("Abs", &["constant"], "computed"),
                node("SplitToSequence", &["x", sizes], "s")
                    .int("axis", -1)
                    .int("keepdims", keeps_axis),
                node("SequenceAt", &["s", "last"], "y"),
            ];
            result(&model(nodes, vec![given, long("last", -1)]), &[2, 3], &counting(6))
        };
        assert_eq!(last_part(long("constant", 2), 1), Ok((vec![2, 1], vec![2.0, 5.0])));
        assert_eq!(last_part(long("constant", 1), 1), Ok((vec![2, 1], vec![2.0, 5.0])));
        assert_eq!(last_part(long("constant", 1), 0), Ok((vec![2], vec![2.0, 5.0])));
        let listed = last_part(longs("constant", &[1, 0, 2]), 0);
        assert_eq!(listed, Ok((vec![2, 2], vec![1.0, 2.0, 4.0, 5.0])));
        assert_refused(last_part(long("constant", 0), 1), "not positive");
        assert_refused(last_part(longs("constant", &[1, 1]), 1), "parts");
    }
}

#[test]
fn the_slices_of_a_tensor_can_be_changed_and_stacked_along_another_axis() {
    let nodes = vec![
        node("SplitToSequence", &["x"], "rows").int("keepdims", 0),
        node("SequenceErase", &["rows"], "fewer"),
        node("Identity", &["fewer"], "same"),
        node("ConcatFromSequence", &["same"], "y").int("axis", -1).int("new_axis", 1),
    ];
    let columns = result(&model(nodes, Vec::new()), &[3, 2], &counting(6));
    assert_eq!(columns, Ok((vec![2, 2], vec![0.0, 2.0, 1.0, 3.0])));
}

/// `chosen` is what `long` makes as `a` if `x` has over two elements, and else `short`'s `b`.
fn by_length(long: &[Node], short: &[Node]) -> Vec<Node> {
    let branches: [Body<'_>; 2] =
        [("then_branch", &[], long, &["a"]), ("else_branch", &[], short, &["b"])];
    vec![
        node("Size", &["x"], "count"),
        node("Greater", &["count", "2"], "is_long"),
        with_bodies(node("If", &["is_long"], "chosen"), &branches),
    ]
}

#[test]
fn branches_may_give_sequences_of_any_lengths_but_not_a_sequence_and_a_tensor() {
    let with = |other: Node, len| {
        let nodes = by_length(&[node("SequenceConstruct", &["x"], "a")], &[other]);
        on_list([nodes, vec![joined("chosen")]].concat(), len)
    };
    let repeated = |times| node("SequenceConstruct", &vec!["x"; times], "b");
    assert_eq!(with(repeated(2), 3), Ok((vec![3], counting(3))));
    assert_eq!(with(repeated(2), 2), Ok((vec![4], vec![0.0, 1.0, 0.0, 1.0])));
    assert_eq!(with(repeated(1), 2), Ok((vec![2], counting(2))));
    assert_refused(with(node("Neg", &["x"], "b"), 2), "one branch gives a tensor");
}

#[test]
fn an_optional_that_a_branch_leaves_empty_says_so_and_cannot_be_read() {
    let tensor_type = Some(proto::TensorType { elem_type: 1, shape: None });
    let tp = Some(proto::Type { tensor_type, ..Default::default() }.into());
    let none = node("Optional", &[], "b").with(Attribute { tp, r#type: 13, ..attribute("type") });
    let maybe = by_length(&[node("Optional", &["x"], "a")], &[none]);
    let with = |last: &[Node], len| on_list([&maybe, last].concat(), len);
    let asks =
        [node("OptionalHasElement", &["chosen"], "has"), node("Cast", &["has"], "y").int("to", 1)];
    assert_eq!([2, 3].map(|len| with(&asks, len).unwrap().1), [[0.0], [1.0]]);
    let reads = [node("OptionalGetElement", &["chosen"], "y")];
    assert_eq!(with(&reads, 3), Ok((vec![3], counting(3))));
    assert_refused(with(&reads, 2), "the optional has no element");
}

#[test]
fn positions_outside_a_sequence_and_values_of_the_wrong_kind_are_refused() {
    let with =
        |last: &[Node]| on_list([&[node("SequenceConstruct", &["x", "x"], "s")], last].concat(), 2);
    for position in ["2", "-3"] {
        assert_refused(with(&[node("SequenceAt", &["s", position], "y")]), "out of range");
        let erase = node("SequenceErase", &["s", position], "t");
        assert_refused(with(&[erase, joined("t")]), "out of range");
    }
    for position in ["3", "-3"] {
        let insert = node("SequenceInsert", &["s", "x", position], "t");
        assert_refused(with(&[insert, joined("t")]), "outside the sequence");
    }
    assert_refused(with(&[node("Neg", &["s"], "y")]), "input 0: a sequence is given");
    assert_refused(with(&[joined("x")]), "must be a sequence");
    assert_refused(with(&[node("Identity", &["s"], "y")]), "outputs of sequence or optional type");
    assert_refused(with(&[node("Novel", &["x"], "t"), joined("t")]), "does not support:\n  Novel");
}
