//! Random graphs agree with their nodes run one at a time.

use acl_graph::internal::Op;
use acl_graph::ops::{Activation, BinaryOp, LayerNormOptions, PadMode, SoftmaxOptions};
use acl_graph::{CompileOptions, Tensor, Value};

use crate::tape::Tape;

const MAX_ELEMENTS: usize = 4000;

#[test]
fn random_graphs_agree_with_the_optimiser_on_and_off() {
    for (seed, optimize) in (0..1300).flat_map(|seed| [(seed, true), (seed, false)]) {
        let mut tape = Tape::new(seed);
        tape.halves = seed % 4 == 3;
        let shape = [3, 7, 5, 5].map(|limit| tape.rng.usize(1..limit));
        let symbolic = tape.rng.usize(..5);
        let mut values = vec![tape.input(&shape, symbolic)];
        for _ in 0..tape.rng.usize(1..16) {
            let value = grow(&mut tape, &values);
            values.push(value);
        }
        let mut outputs = vec![values[values.len() - 1]];
        outputs.extend(values.iter().filter(|_| tape.rng.usize(..8) == 0));
        println!("seed {seed}, optimised: {optimize}");
        tape.check_with(&outputs, &CompileOptions::default().optimize(optimize));
    }
}

/// One more value, usually made from the last.
fn grow(tape: &mut Tape, values: &[Value]) -> Value {
    let recent = if tape.rng.usize(..4) > 0 { values.len() - 1 } else { 0 };
    let src = values[tape.rng.usize(recent..values.len())];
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
    match tape.rng.usize(..15) {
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
        _ => {
            let function = tape.rng.choice([Activation::Relu, Activation::Logistic]).unwrap();
            tape.node(Op::Activation(function), &[src])
        }
    }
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
