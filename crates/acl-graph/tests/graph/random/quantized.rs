//! Graphs of floats between `Quantize` and `Dequantize`.
//!
//! Scales are powers of two, so floats compute every sum exactly, and both ways round alike.

use acl_graph::internal::{Op, QuantizedOp, ScaleGranularity};
use acl_graph::ops::{BinaryOp, ConvOptions, PoolOptions, Sliding};
use acl_graph::{Context, Tensor, Value};
use acl_runtime::{Caches, CpuInfo};

use super::{REPLAYS, broadcast_shape, check, pick, seeds};
use crate::tape::Tape;

#[test]
fn random_quantised_graphs_agree_with_their_nodes() {
    let mut replays = 0;
    for seed in seeds(300) {
        println!("seed {seed}");
        let mut tape = Tape::new(seed);
        let shape = [3, 7, 5, 5].map(|limit| tape.rng.usize(1..limit));
        let mut values = vec![input(&mut tape, &shape)];
        for _ in 0..tape.rng.usize(1..10) {
            let mut value = grow(&mut tape, &values);
            while tape.rng.usize(..3) == 0 {
                value = tail(&mut tape, value);
            }
            values.push(round_trip(&mut tape, value));
        }
        replays += check(tape, &values, |tape, shape| tape.random(shape, -4.0..4.0));
    }
    assert!(replays > seeds(300).count() * REPLAYS / 3, "only {replays} replays fit");
}

/// An inverted residual block, whose other term has a batch of its own.
#[test]
fn a_block_of_bytes_is_one_chain_with_its_sum() {
    for (seed, threads, stride) in [(0, 1, 1), (1, 8, 2), (2, 8, 1), (3, 11, 1), (4, 2, 2)] {
        let mut tape = Tape::new(seed);
        let [src, other] = [[1, 5, 26, 22], [1, 6, 26 / stride, 22 / stride]].map(|shape| {
            let tensor = tape.random(&shape, -4.0..4.0);
            tape.feed(tensor, 1)
        });
        let mut x = round_trip(&mut tape, src);
        let layers = [([40, 5, 1, 1], 1, 1), ([40, 1, 3, 3], 40, stride), ([6, 40, 1, 1], 1, 1)];
        for (shape, groups, stride) in layers {
            let sliding = Sliding::default().pads([shape[2] / 2; 4]).strides([stride; 2]);
            let weights = weights(&mut tape, &shape);
            let conv = Op::Conv(ConvOptions::default().groups(groups).sliding(sliding));
            let y = tape.node(conv, &[x, weights]);
            x = round_trip(&mut tape, y);
        }
        let term = round_trip(&mut tape, other);
        let sum = tape.binary(term, x, BinaryOp::Add);
        let sum = tape.relu(sum);
        let output = round_trip(&mut tape, sum);

        // With so small a cache, many threads run several bands each, and few run layer by layer.
        let cpu = CpuInfo::host().clone().with_caches(Caches::new(4 << 10, 8 << 10, 0));
        let ctx = Context::builder().threads(threads).cpu(cpu).build().unwrap();
        let options = tape.present_sizes();
        let model = tape.finish(&[output]).compile_with(&ctx, &options).unwrap();
        let steps = |tape: &Tape| {
            let names = tape.check_runs(&model, &[output]).steps.into_iter().map(|it| it.operator);
            Vec::from_iter(names.filter(|name| !name.ends_with("uantize") && name != "Copy"))
        };
        assert_eq!(steps(&tape), ["ConvChain"]);
        let larger = tape.random(&[3, 6, 26 / stride, 22 / stride], -4.0..4.0);
        tape.replay([(other, larger)]).unwrap();
        assert_eq!(steps(&tape), ["ConvChain", "ElementwiseBinary"]);
    }
}

fn input(tape: &mut Tape, shape: &[usize]) -> Value {
    let (tensor, symbolic) = (tape.random(shape, -4.0..4.0), tape.rng.choice([0, 1, 4, 4]));
    let input = tape.feed(tensor, symbolic.unwrap());
    round_trip(tape, input)
}

fn round_trip(tape: &mut Tape, src: Value) -> Value {
    let (scale, zero_point) = (tape.rng.choice([0.5f32, 0.125, 0.0625]).unwrap(), tape.rng.u8(..));
    let [scale, zero_point] = [tape.number(scale), tape.number(zero_point)];
    let quantize =
        Op::Quantized(QuantizedOp::Quantize(ScaleGranularity::PerChannel { axis: 0 }, None));
    let stored = tape.node(quantize, &[src, scale, zero_point]);
    tape.node(dequantize(), &[stored, scale, zero_point])
}

fn dequantize() -> Op {
    Op::Quantized(QuantizedOp::Dequantize(ScaleGranularity::PerChannel { axis: 0 }, None))
}

fn weights(tape: &mut Tape, shape: &[usize]) -> Value {
    let codes = Vec::from_iter((0..shape.iter().product()).map(|_| tape.rng.i8(-8..8)));
    let codes = tape.constant(Tensor::from_slice(&codes, shape).unwrap());
    let scale = tape.number(0.125f32);
    tape.node(dequantize(), &[codes, scale])
}

/// One more value of rank four, which is not quantised yet.
fn grow(tape: &mut Tape, values: &[Value]) -> Value {
    let src = pick(tape, values);
    let (shape, size) = (tape.shape(src), tape.rng.usize(1..6));
    match tape.rng.usize(..8) {
        0 | 1 => {
            let side = tape.rng.choice([1, 3]).unwrap();
            let options = ConvOptions::default().sliding(Sliding::default().pads([side / 2; 4]));
            let weights = weights(tape, &[size, shape[1], side, side]);
            tape.node(Op::Conv(options), &[src, weights])
        }
        2 | 3 => {
            let weights = weights(tape, &[shape[3], size]);
            tape.node(Op::MatMul, &[src, weights])
        }
        4 => {
            let transposed = tape.permute(src, &[0, 1, 3, 2]);
            tape.node(Op::MatMul, &[src, transposed])
        }
        5 => {
            let sliding = Sliding::default().pads([1; 4]);
            tape.node(Op::Pool(PoolOptions::default().kernel([3, 3]).sliding(sliding)), &[src])
        }
        6 if shape.iter().product::<usize>() < 1000 => {
            let other = tail(tape, src);
            tape.node(Op::Concat { axis: size as isize % 4 }, &[src, other])
        }
        _ => tail(tape, src),
    }
}

/// What a layer may take over: an activation, a bias or a residual.
fn tail(tape: &mut Tape, src: Value) -> Value {
    let term = match tape.rng.usize(..3) {
        0 => return tape.relu(src),
        1 => weights(tape, &tape.shape(src)[3..]),
        _ => {
            let shape = broadcast_shape(tape, src);
            input(tape, &shape)
        }
    };
    tape.binary(src, term, BinaryOp::Add)
}
