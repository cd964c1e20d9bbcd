//! A value is refused wherever it does not belong.

use acl_graph::ops::*;
use acl_graph::{
    AttentionInputs, Context, DataType, Granularity, Graph, Iteration, RecurrentInputs, TensorInfo,
    Value,
};

const FOREIGN: &str = "a value of another graph, or of a body that has ended";

fn refusal(graph: Graph) -> String {
    graph.compile(&Context::default()).unwrap_err().to_string()
}

/// Gives `add` a foreign value in each place, with the graph's own in the others.
#[track_caller]
fn assert_refuses_each<const N: usize, T>(add: impl Fn(&mut Graph, [Value; N]) -> T) {
    // The first has a number that the graph has too, and the last one that it lacks.
    let mut other = Graph::new();
    let others = [0; 100].map(|number: i32| other.scalar(number));
    for (place, foreign) in (0..N).flat_map(|at| [(at, others[0]), (at, others[99])]) {
        let mut graph = Graph::new();
        let mut values = [graph.input("x", DataType::F32, [1]); N];
        values[place] = foreign;
        add(&mut graph, values);
        let message = refusal(graph);
        assert!(message.ends_with(FOREIGN), "value {place}: {message}");
    }
}

#[test]
fn nodes_and_outputs_refuse_a_value_of_another_graph() {
    assert_refuses_each(|graph, [x]| graph.output("y", x));
    assert_refuses_each(|graph, [a, b]| graph.binary(a, b, BinaryOp::Add));
    assert_refuses_each(|graph, [x, w, b]| graph.conv(x, w, Some(b), &ConvOptions::default()));
    assert_refuses_each(|graph, parts: [Value; 3]| graph.concat(&parts, 0));
    assert_refuses_each(|graph, [x, starts, ends]| graph.slice(x, starts, ends, &[0]));
    assert_refuses_each(|graph, [x, sizes]| graph.split::<2>(x, 0, Some(sizes)));
    assert_refuses_each(|graph, [x]| graph.split::<0>(x, 0, None));
    assert_refuses_each(|graph, [x]| graph.non_zero(x));
    assert_refuses_each(|graph, [x, s, z]| graph.quantize(x, s, z, Granularity::PerTensor));
    assert_refuses_each(|graph, [q, k, v, mask, past_k, past_v]| {
        let inputs = AttentionInputs::new(q, k, v).mask(mask).past(past_k, past_v);
        graph.attention_with(inputs, &AttentionOptions::default().cache(KvCache::Extend))
    });
    assert_refuses_each(|graph, [x, w, r, state]| {
        let inputs = RecurrentInputs::new(x, w, r).hidden_state(state);
        graph.recurrent(inputs, &RecurrentOptions::new(RecurrentCell::Rnn))
    });
    assert_refuses_each(|graph, [x]| {
        let info = TensorInfo::new([1], DataType::F32).unwrap();
        graph.operator::<1>(TensorCopy::new(&Context::default(), &info).unwrap(), &[x])
    });
}

#[test]
fn branches_and_loops_refuse_a_value_of_another_graph() {
    assert_refuses_each(|graph, [condition, read, result, nested]| {
        let then = |body: &mut Graph| Ok([body.unary(read, UnaryOp::Neg), result]);
        let otherwise = |body: &mut Graph| {
            body.if_else(condition, |_| Ok([nested; 2]), |inner| Ok([inner.scalar(0f32); 2]))
        };
        graph.if_else(condition, then, otherwise).unwrap()
    });
    assert_refuses_each(|graph, [most, starts, first, next, goes_on, item]| {
        let iteration = Iteration::new([next]).continue_if(goes_on).scan(item, DataType::F32, [1]);
        graph.while_loop(Some(most), Some(starts), [first], |_, _, _| Ok(iteration)).unwrap()
    });
}

#[test]
fn the_first_node_with_a_foreign_value_is_named() {
    let (mut graph, foreign) = (Graph::new(), Graph::new().scalar(1f32));
    graph.name("first").activation(foreign, Activation::Relu);
    graph.name("second").activation(foreign, Activation::Relu);
    assert_eq!(refusal(graph), format!("node \"first\": it reads {FOREIGN}"));
}

#[test]
fn a_value_of_a_body_leaves_it_only_as_a_result() {
    for in_other_branch in [false, true] {
        let (mut graph, escaped) = (Graph::new(), std::cell::OnceCell::new());
        let x = graph.input("x", DataType::Bool, [1]);
        let then = |body: &mut Graph| Ok([*escaped.get_or_init(|| body.unary(x, UnaryOp::Not))]);
        let otherwise =
            |_: &mut Graph| Ok([if in_other_branch { *escaped.get().unwrap() } else { x }]);
        let [result] = graph.if_else(x, then, otherwise).unwrap();
        graph.output("y", if in_other_branch { result } else { *escaped.get().unwrap() });
        assert!(refusal(graph).ends_with(FOREIGN));
    }
}

#[test]
fn a_body_cannot_be_taken_from_its_node() {
    let (mut graph, mut taken) = (Graph::new(), Graph::new());
    let x = graph.input("x", DataType::Bool, [1]);
    let then = |body: &mut Graph| {
        let y = body.unary(x, UnaryOp::Not);
        std::mem::swap(body, &mut taken);
        Ok([y])
    };
    let error = graph.if_else(x, then, |_| Ok([x])).unwrap_err();
    assert_eq!(error.to_string(), "a body was replaced with another graph");
    assert!(refusal(taken).contains("cannot be compiled on its own"));
}
