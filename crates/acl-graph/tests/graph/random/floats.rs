//! Graphs of f32 and f16.

use acl_core::Bool;
use acl_graph::internal::Op;
use acl_graph::ops::{Activation, BinaryOp, LayerNormOptions, PadMode, SoftmaxOptions};
use acl_graph::{Tensor, Value};

use super::{REPLAYS, broadcast_shape, check, pick, seeds};
use crate::tape::Tape;

const MAX_ELEMENTS: usize = 4000;
const NOT_FINITE: [f32; 3] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY];

#[test]
fn random_graphs_agree_with_their_nodes() {
    let mut replays = 0;
    for seed in seeds(1000) {
        println!("seed {seed}");
        let mut tape = Tape::new(seed);
        tape.is_f16 = seed % 4 == 3;
        let shape = [3, 7, 5, 5].map(|limit| tape.rng.usize(1..limit));
        let symbolic = tape.rng.usize(..5);
        let mut values = vec![tape.input(&shape, symbolic)];
        for _ in 0..tape.rng.usize(1..16) {
            let value = grow(&mut tape, &values);
            values.push(value);
        }
        // Rounding decides whether sums of such results overflow, so nothing adds them.
        if !tape.is_f16 && tape.rng.usize(..3) == 0 {
            let op = tape.rng.choice([BinaryOp::Mul, BinaryOp::Div, BinaryOp::Add]).unwrap();
            let extreme = tape.rng.choice([f32::MIN, 1e30, 1e-38, 0.0, f32::INFINITY, f32::NAN]);
            values.push(tape.with_number(op, values[values.len() - 1], extreme.unwrap()));
        }
        replays += check(tape, &values, with_an_extreme);
    }
    assert!(replays > seeds(1000).count() * REPLAYS / 3, "only {replays} replays fit");
}

/// Ordinary numbers, and often one that is not finite.
fn with_an_extreme(tape: &mut Tape, shape: &[usize]) -> Tensor {
    let mut numbers = Vec::from_iter((0..shape.iter().product()).map(|_| tape.rng.f32() - 0.5));
    if !numbers.is_empty() && tape.rng.bool() {
        let at = tape.rng.usize(..numbers.len());
        numbers[at] = tape.rng.choice(NOT_FINITE).unwrap();
    }
    tape.floats(&numbers, shape)
}

/// One more value, usually made from the last.
fn grow(tape: &mut Tape, values: &[Value]) -> Value {
    let src = pick(tape, values);
    let shape = tape.shape(src);
    let (rank, axis, size) = (shape.len(), tape.rng.usize(..shape.len()), tape.rng.usize(1..6));
    let small = shape.iter().product::<usize>() < MAX_ELEMENTS;
    let op = tape.rng.choice([BinaryOp::Add, BinaryOp::Add, BinaryOp::Mul, BinaryOp::Sub]).unwrap();
    let like = |tape: &Tape, free_axis: Option<usize>| -> Vec<Value> {
        let fits = |other: Vec<usize>| {
            other.len() == rank
                && (0..rank).all(|at| Some(at) == free_axis || other[at] == shape[at])
        };
        values.iter().copied().filter(|&value| fits(tape.shape(value))).collect()
    };
    match tape.rng.usize(..21) {
        0 | 1 if rank == 4 && small => {
            let channels = if tape.rng.bool() { shape[1] } else { size };
            tape.conv(src, channels, if axis < 2 { 1 } else { 3 })
        }
        2 if small => tape.linear(src, if size > 3 { shape[rank - 1] } else { size }),
        3 => {
            let dims = (0..rank).map(|at| if at == axis { shape[at] } else { 1 });
            let dims: Vec<_> = dims.skip(tape.rng.usize(..=rank)).collect();
            tape.with_weights(Op::Binary(op.into()), src, &dims)
        }
        4 | 5 => {
            let others = like(tape, None);
            let other = tape.rng.choice(others).unwrap();
            if tape.rng.bool() { tape.binary(src, other, op) } else { tape.binary(other, src, op) }
        }
        6 => {
            let mut order: Vec<_> = (0..rank).collect();
            tape.rng.shuffle(&mut order);
            tape.permute(src, &order)
        }
        7 => reshape(tape, src),
        8 => {
            let start = tape.rng.i64(0..shape[axis] as i64);
            let step = tape.rng.choice([1, 1, 2, -1]).unwrap();
            let lists = [start, step * 1000, axis as i64, step].map(|item| tape.list(&[item]));
            tape.node(Op::Slice, &[&[src][..], &lists].concat())
        }
        9 | 10 if small => {
            let others = like(tape, Some(axis));
            let mut parts = vec![src];
            parts.extend((0..1 + size / 4).map(|_| tape.rng.choice(&others).unwrap()));
            tape.rng.shuffle(&mut parts);
            tape.node(Op::Concat { axis: axis as isize }, &parts)
        }
        11 if rank > 1 => tape.batch_norm(src),
        12 if small => {
            let pads = (0..2 * rank).map(|at| i64::from(at % rank > 1 && tape.rng.bool()));
            let pads: Vec<_> = pads.collect();
            tape.with_list(Op::Pad(PadMode::Constant), src, &pads)
        }
        13 if size > 3 => {
            let options = SoftmaxOptions::new(axis as isize);
            tape.node(Op::Softmax { options, flatten: false }, &[src])
        }
        13 => {
            let options = LayerNormOptions::new(-1).epsilon(0.1);
            tape.with_weights(Op::LayerNorm(options), src, &shape[rank - 1..])
        }
        14 | 15 => {
            let shape = broadcast_shape(tape, src);
            let other = tape.input(&shape, rank);
            tape.binary(src, other, op)
        }
        16 if small && rank > 1 => flattened_linear(tape, src, size),
        17 if small && rank > 1 && !tape.is_f16 => masked_attention(tape, src),
        18 => {
            let squeezed = tape.node(Op::Squeeze, &[src]);
            tape.with_list(Op::Unsqueeze, squeezed, &[0])
        }
        _ => {
            let function = tape.rng.choice([Activation::Relu, Activation::Logistic]).unwrap();
            tape.node(Op::Activation(function), &[src])
        }
    }
}

/// A layer on a matrix of all rows, whose axes are then restored as the run finds them.
fn flattened_linear(tape: &mut Tape, src: Value, columns: usize) -> Value {
    let depth = tape.shape(src).pop().unwrap();
    let rows = tape.reshape(src, &[-1, depth as i64]);
    let product = tape.linear(rows, columns);
    let (batch, columns) =
        (tape.node(Op::Shape { start: 0, end: -1 }, &[src]), tape.list(&[columns as i64]));
    let shape = tape.node(Op::Concat { axis: 0 }, &[batch, columns]);
    tape.node(Op::Reshape { allow_zero: false }, &[product, shape])
}

/// Self-attention whose scores pass through up to three selecting masks.
fn masked_attention(tape: &mut Tape, src: Value) -> Value {
    let keys = tape.node(Op::TransposeMatrices, &[src]);
    let mut scores = tape.node(Op::MatMul, &[src, keys]);
    for _ in 0..tape.rng.usize(..4) {
        let shape = broadcast_shape(tape, scores);
        let kept = (0..shape.iter().product()).map(|_| Bool::from(tape.rng.usize(..3) > 0));
        let kept = Tensor::from_slice(&Vec::from_iter(kept), shape).unwrap();
        let fill = tape.rng.choice([f32::MIN, f32::NEG_INFINITY, -100.0]).unwrap();
        let (kept, fill) = (tape.constant(kept), tape.float(fill));
        scores = tape.node(Op::Select, &[kept, scores, fill]);
    }
    let options = SoftmaxOptions::new(-1);
    let weights = tape.node(Op::Softmax { options, flatten: false }, &[scores]);
    tape.node(Op::MatMul, &[weights, src])
}

/// To a random shape, which is sometimes known only to the run.
fn reshape(tape: &mut Tape, src: Value) -> Value {
    let mut left: usize = tape.shape(src).iter().product();
    let mut dims = Vec::new();
    for _ in 0..tape.rng.usize(..5) {
        let divisors: Vec<_> = (1..=left).filter(|&size| left.is_multiple_of(size)).collect();
        let size = tape.rng.choice(divisors).unwrap();
        dims.push(size as i64);
        left /= size;
    }
    dims.push(left as i64);
    if tape.rng.usize(..3) > 0 {
        return tape.reshape(src, &dims);
    }
    let (shape, one) =
        (tape.feed(Tensor::from_slice(&dims, [dims.len()]).unwrap(), 0), tape.number(1i64));
    let shape = tape.binary(shape, one, BinaryOp::Mul);
    tape.node(Op::Reshape { allow_zero: false }, &[src, shape])
}
