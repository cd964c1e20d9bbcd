//! Tensors share memory wherever they can.

use acl_graph::CompileOptions;
use acl_graph::internal::Op;
use acl_graph::ops::{BinaryOp, UnaryOp};

use crate::tape::Tape;

#[test]
fn a_dense_block_is_concatenated_without_copies() {
    let mut tape = Tape::new(1);
    let x = tape.input(&[2, 3, 4, 5], 1);
    let mut features = vec![tape.conv(x, 5, 3)];
    for _ in 0..4 {
        let all = tape.node(Op::Concat { axis: 1 }, &features);
        features.push(tape.conv(all, 3, 1));
    }
    assert_eq!(tape.check(&features[4..]), [&["Conv2d"; 5][..], &["Copy"]].concat());
}

#[test]
fn a_chain_of_element_wise_steps_needs_one_tensor() {
    let mut tape = Tape::new(1);
    let x = tape.input(&[16, 16], 0);
    let y = (0..4).fold(x, |y, _| {
        let y = tape.node(Op::Unary(UnaryOp::Sin), &[y]);
        tape.binary(x, y, BinaryOp::Mul)
    });
    assert_eq!(tape.check_with(&[y], &CompileOptions::default()).arena_bytes, 16 * 16 * 4);
}

#[test]
fn arithmetic_on_shapes_leaves_no_step() {
    let mut tape = Tape::new(1);
    let x = tape.input(&[3, 4, 6], 2);
    let doubled = tape.with_number(BinaryOp::Mul, x, 2.0);
    let batch = tape.node(Op::Shape { start: 0, end: 1 }, &[doubled]);
    let rest = tape.list(&[-1]);
    let shape = tape.node(Op::Concat { axis: 0 }, &[batch, rest]);
    let y = tape.node(Op::Reshape { allow_zero: false }, &[x, shape]);
    let y = tape.relu(y);
    assert_eq!(tape.check(&[y]), ["Activation"]);
}

#[test]
fn branches_that_are_written_side_by_side_run_one_after_another() {
    let mut tape = Tape::new(1);
    let x = tape.input(&[16, 16], 0);
    let branches = [2.0, 3.0, 4.0, 5.0, 6.0].map(|it| tape.with_number(BinaryOp::Mul, x, it));
    let branches = branches.map(|branch| tape.node(Op::Unary(UnaryOp::Sin), &[branch]));
    let sum = branches.into_iter().reduce(|a, b| tape.binary(a, b, BinaryOp::Add)).unwrap();
    assert_eq!(tape.check_with(&[sum], &CompileOptions::default()).arena_bytes, 2 * 16 * 16 * 4);
}
