//! Spelt-out attention becomes one step, whatever its masks, and gives what it gave before.

use acl_core::{Bool, DataType};
use acl_graph::internal::Op;
use acl_graph::ops::BinaryOp::{Add, Div, Mul};
use acl_graph::ops::{SoftmaxOptions, UnaryOp};
use acl_graph::{Tensor, Value};

use crate::tape::Tape;

const INF: f32 = f32::INFINITY;

/// Self-attention with two heads, in which the first image's every key is masked by `hidden`.
fn attention(tape: &mut Tape, hidden: f32, by_select: bool, nan_to_zero: bool) -> Value {
    let x = tape.input(&[2, 5, 8], 2);
    let [q, k, v] = [[0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]].map(|order| {
        let y = tape.linear(x, 8);
        let y = tape.reshape(y, &[0, 0, 2, 4]);
        tape.permute(y, &order)
    });
    let seen: Vec<_> = (0..10).map(|key| Bool::from(key > 6)).collect();
    let seen = tape.constant(Tensor::from_slice(&seen, [2, 1, 1, 5]).unwrap());
    let (zero, hidden) = (tape.float(0.0), tape.float(hidden));
    let q = tape.with_number(Mul, q, 0.7);
    let scores = tape.node(Op::MatMul, &[q, k]);
    let scores = tape.with_number(Div, scores, 2.0);
    let scores = if by_select {
        tape.node(Op::Select, &[seen, scores, hidden])
    } else {
        let mask = tape.node(Op::Select, &[seen, zero, hidden]);
        tape.binary(mask, scores, Add)
    };
    let y = weigh(tape, scores, v, nan_to_zero);
    let y = tape.permute(y, &[0, 2, 1, 3]);
    tape.reshape(y, &[0, 0, 8])
}

#[test]
fn attention_is_two_steps_and_keeps_the_result_of_fully_masked_rows() {
    for hidden in [-100.0, f32::MIN, -INF] {
        for (by_select, nan_to_zero) in [(false, false), (false, true), (true, false), (true, true)]
        {
            let mut tape = Tape::new(4);
            let y = attention(&mut tape, hidden, by_select, nan_to_zero);
            assert_eq!(tape.check(&[y]), ["FullyConnected", "Attention"]);
        }
    }
}

#[test]
fn layers_of_f16_are_fused_without_rounding_their_weights() {
    let mut tape = Tape::new(4);
    tape.is_f16 = true;
    let attended = attention(&mut tape, -INF, true, true);
    let x = tape.input(&[2, 5, 8], 2);
    let y = tape.linear(x, 8);
    let y = tape.binary(x, y, Add);
    let y = tape.relu(y);
    let y = tape.linear(y, 4);
    let y = tape.with_weights(Op::Binary(Mul.into()), y, &[4]);
    let layer = "FullyConnected";
    assert_eq!(tape.check(&[attended, y]), [layer, "Attention", layer, layer, "ElementwiseBinary"]);
}

#[test]
fn a_softmax_in_f32_between_products_of_f16_is_fused() {
    for (widens_values, queries) in [(false, 1), (false, 5), (true, 1), (true, 5)] {
        let mut tape = Tape::new(5);
        tape.is_f16 = true;
        let cast = |tape: &mut Tape, value, to| tape.node(Op::Cast(to), &[value]);
        let [q, k, v] = [[2, queries, 8], [2, 8, 7], [2, 7, 4]].map(|it| tape.input(&it, 0));
        let scores = tape.node(Op::MatMul, &[q, k]);
        let scores = cast(&mut tape, scores, DataType::F32);
        let softmax = Op::Softmax { options: SoftmaxOptions::new(-1), flatten: false };
        let weights = tape.node(softmax, &[scores]);
        let factors = match widens_values {
            true => [weights, cast(&mut tape, v, DataType::F32)],
            false => [cast(&mut tape, weights, DataType::F16), v],
        };
        let y = tape.node(Op::MatMul, &factors);
        if widens_values {
            let y = cast(&mut tape, y, DataType::F16);
            assert_eq!(tape.check(&[y]), ["Cast", "Attention", "Cast"]);
        } else {
            assert_eq!(tape.check(&[y]), ["Attention"]);
        }
    }
}

#[test]
fn a_size_that_the_mask_may_stretch_is_not_read_from_the_scores() {
    let mut tape = Tape::new(6);
    let [q, k, v, mask] = [[2, 3, 8], [2, 8, 7], [2, 7, 4], [2, 3, 7]].map(|it| tape.input(&it, 1));
    let scores = tape.node(Op::MatMul, &[q, k]);
    let scores = tape.binary(scores, mask, Add);
    let y = weigh(&mut tape, scores, v, false);
    let (batch, rest) = (tape.node(Op::Shape { start: 0, end: 1 }, &[y]), tape.list(&[12]));
    let dims = tape.node(Op::Concat { axis: 0 }, &[batch, rest]);
    let y = tape.node(Op::Reshape { allow_zero: true }, &[y, dims]);
    assert_eq!(tape.check(&[y]), ["Attention"]);
}

/// `softmax(scores) * v`.
fn weigh(tape: &mut Tape, scores: Value, v: Value, nan_to_zero: bool) -> Value {
    let options = SoftmaxOptions::new(tape.shape(scores).len() as isize - 1);
    let mut weights = tape.node(Op::Softmax { options, flatten: true }, &[scores]);
    if nan_to_zero {
        let (is_nan, zero) = (tape.node(Op::Unary(UnaryOp::IsNan), &[weights]), tape.float(0.0));
        weights = tape.node(Op::Select, &[is_nan, zero, weights]);
    }
    tape.node(Op::MatMul, &[weights, v])
}

fn feed(tape: &mut Tape, values: &[f32], shape: [usize; 2]) -> Value {
    tape.feed(Tensor::from_slice(values, shape).unwrap(), 0)
}

/// A product that gives each of so many queries these scores.
fn scores(tape: &mut Tape, queries: usize, scores: &[f32]) -> Value {
    let q = feed(tape, &vec![1.0; queries], [queries, 1]);
    let k = feed(tape, scores, [1, scores.len()]);
    tape.node(Op::MatMul, &[q, k])
}

/// Keeps the scores where `seen`, which has whole rows, is one.
fn select(tape: &mut Tape, seen: &[u8], scores: Value, fill: f32) -> Value {
    let keys = tape.shape(scores)[1];
    let seen = Vec::from_iter(seen.iter().map(|&seen| Bool::from(seen == 1)));
    let seen = tape.constant(Tensor::from_slice(&seen, [seen.len() / keys, keys]).unwrap());
    let fill = tape.float(fill);
    tape.node(Op::Select, &[seen, scores, fill])
}

/// Requires one step to weigh the column `v` to `expected`, and the separate nodes to agree.
#[track_caller]
fn expect(mut tape: Tape, scores: Value, v: &[f32], nan_to_zero: bool, expected: &[f32]) {
    let v = feed(&mut tape, v, [v.len(), 1]);
    let y = weigh(&mut tape, scores, v, nan_to_zero);
    let separate = tape.expected(y).to_vec::<f32>().unwrap();
    assert_eq!(separate.len(), expected.len());
    for (got, expected) in separate.into_iter().zip(expected) {
        let is_close = (got - expected).abs() <= 1e-6 * expected.abs();
        assert!(is_close || got.is_nan() && expected.is_nan(), "{got} is not {expected}");
    }
    assert_eq!(tape.check(&[y]), ["Attention"]);
}

#[test]
fn a_score_that_two_masks_replace_equals_one_that_either_does() {
    let mut tape = Tape::new(0);
    let y = scores(&mut tape, 3, &[0.0; 3]);
    let y = select(&mut tape, &[1, 0, 0, 1, 1, 0, 1, 1, 1], y, f32::MIN);
    let y = select(&mut tape, &[0, 0, 1], y, f32::MIN);
    expect(tape, y, &[3.0, 6.0, 30.0], false, &[13.0, 13.0, 30.0]);
}

#[test]
fn a_replaced_score_is_gone_whatever_it_was() {
    for hidden in [f32::NAN, INF, f32::MAX] {
        for fill in [-INF, f32::MIN, -1e4] {
            let mut tape = Tape::new(0);
            let y = scores(&mut tape, 1, &[0.0, 0.0, hidden]);
            let y = select(&mut tape, &[1, 1, 0], y, fill);
            expect(tape, y, &[3.0, 6.0, 30.0], false, &[4.5]);
        }
    }
}

#[test]
fn a_softmax_of_nan_gives_nan_unless_the_graph_turns_it_to_zero() {
    for row in [[0.0, f32::NAN], [0.0, INF], [-INF, -INF]] {
        for (v, nan_to_zero, expected) in
            [(6.0, false, f32::NAN), (6.0, true, 0.0), (INF, true, f32::NAN)]
        {
            let mut tape = Tape::new(0);
            let y = scores(&mut tape, 1, &row);
            expect(tape, y, &[3.0, v], nan_to_zero, &[expected]);
        }
    }
}

#[test]
fn a_mean_of_huge_values_does_not_overflow() {
    let mut tape = Tape::new(0);
    let y = scores(&mut tape, 2, &[0.0; 4]);
    expect(tape, y, &[3e38, 3e38, 3e38, 1e38], false, &[2.5e38; 2]);
}

#[test]
fn a_factor_overflows_the_scores_only_where_the_graph_does() {
    for (q, k, factor, expected) in [(1e30, 1e-30, 1e10, 3.0), (1e30, 1e10, 1e-10, f32::NAN)] {
        let mut tape = Tape::new(0);
        let (q, k) = (feed(&mut tape, &[q], [1, 1]), feed(&mut tape, &[k, 0.0], [1, 2]));
        let y = tape.node(Op::MatMul, &[q, k]);
        let y = tape.with_number(Mul, y, factor);
        expect(tape, y, &[3.0, 6.0], false, &[expected]);
    }
}

#[test]
fn a_large_factor_on_the_keys_stays_there() {
    let mut tape = Tape::new(0);
    let (q, k) = (feed(&mut tape, &[1e30], [1, 1]), feed(&mut tape, &[1e-30, 0.0], [1, 2]));
    let (k, v) = (tape.with_number(Mul, k, 1e10), feed(&mut tape, &[3.0, 6.0], [2, 1]));
    let y = tape.node(Op::MatMul, &[q, k]);
    let y = weigh(&mut tape, y, v, false);
    assert_eq!(tape.check(&[y]), ["ElementwiseBinary", "Attention"]);
}

#[test]
fn a_mask_that_is_added_to_reshaped_windows_is_fused() {
    let mut tape = Tape::new(1);
    let [q, k, v] = [[6, 2, 5, 4], [6, 2, 4, 5], [6, 2, 5, 4]].map(|shape| tape.input(&shape, 0));
    let y = tape.node(Op::MatMul, &[q, k]);
    let y = tape.with_weights(Op::Binary(Add.into()), y, &[2, 5, 5]);
    let y = tape.reshape(y, &[2, 3, 2, 5, 5]);
    let y = tape.with_weights(Op::Binary(Add.into()), y, &[3, 1, 5, 5]);
    let y = tape.reshape(y, &[6, 2, 5, 5]);
    let y = weigh(&mut tape, y, v, false);
    assert_eq!(tape.check(&[y]), ["Attention"]);
}
