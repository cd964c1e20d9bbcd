//! What exporters write becomes few steps, and gives what it gave before.

use acl_core::DataType;
use acl_graph::internal::Op;
use acl_graph::ops::BinaryOp::{Add, Div, Mul, Pow, Sub};
use acl_graph::ops::{
    Activation, LayerNormOptions, PadMode, PoolOptions, ReduceOp, Sliding, UnaryOp,
};
use acl_graph::{Tensor, Value};

use crate::tape::Tape;

const EXTREMES: [f32; 5] = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 1e37, -1e37];

#[test]
fn a_convolution_absorbs_padding_batch_norm_residual_and_activation() {
    let mut tape = Tape::new(1);
    let x = tape.input(&[2, 4, 6, 5], 1);
    let padded = tape.with_list(Op::Pad(PadMode::Constant), x, &[0, 0, 1, 2, 0, 0, 1, 0]);
    let y = tape.with_weights(Op::Conv(Default::default()), padded, &[4, 4, 3, 3]);
    let y = tape.batch_norm(y);
    let y = tape.with_weights(Op::Binary(Mul.into()), y, &[4, 1, 1]);
    let y = tape.binary(x, y, Add);
    let y = tape.relu(y);
    assert_eq!(tape.check(&[y]), ["Conv2d", "Copy"]);
}

#[test]
fn a_lone_batch_norm_absorbs_its_scale_and_activation() {
    let mut tape = Tape::new(1);
    let x = tape.input(&[2, 4, 3, 3], 1);
    let y = tape.batch_norm(x);
    let y = tape.with_weights(Op::Binary(Mul.into()), y, &[4, 1, 1]);
    let y = tape.relu(y);
    assert_eq!(tape.check(&[y]), ["BatchNorm"]);
}

#[test]
fn zero_padding_stays_out_of_max_pooling() {
    let mut tape = Tape::new(1);
    let x = tape.feed(Tensor::from_slice(&[-1.0f32, -2.0, -3.0, -4.0], [1, 1, 4]).unwrap(), 0);
    let padded = tape.with_list(Op::Pad(PadMode::Constant), x, &[0, 0, 1, 0, 0, 1]);
    let options = PoolOptions::default().kernel([2]).sliding(Sliding::default().strides([2]));
    let y = tape.node(Op::Pool(options), &[padded]);
    assert_eq!(tape.check(&[y]), ["Pad", "Pool"]);
}

#[test]
fn a_fused_residual_still_broadcasts_either_way() {
    for (own, other, steps) in [(3, 1, 1), (1, 3, 2)] {
        let mut tape = Tape::new(1);
        let (x, residual) = (tape.input(&[own, own, 4], 2), tape.input(&[own, other, 5], 2));
        let y = tape.linear(x, 5);
        let y = tape.binary(y, residual, Add);
        assert_eq!(tape.check(&[y]), ["FullyConnected", "ElementwiseBinary"][..steps]);
    }
}

#[test]
fn spelt_out_activations_are_recognised() {
    let spellings: [fn(&mut Tape, Value) -> Value; 4] = [
        |tape, x| {
            let y = tape.with_number(Div, x, std::f32::consts::SQRT_2);
            let y = tape.node(Op::Unary(UnaryOp::Erf), &[y]);
            let y = tape.with_number(Add, y, 1.0);
            let y = tape.binary(x, y, Mul);
            tape.with_number(Mul, y, 0.5)
        },
        |tape, x| {
            let (half, y) = (tape.with_number(Mul, x, 0.5), tape.with_number(Pow, x, 3.0));
            let y = tape.with_number(Mul, y, 0.044715);
            let y = tape.binary(x, y, Add);
            let y = tape.with_number(Mul, y, 0.797_884_6);
            let tanh = Activation::Tanh { output_scale: 1.0, input_scale: 1.0 };
            let y = tape.node(Op::Activation(tanh), &[y]);
            let y = tape.with_number(Add, y, 1.0);
            tape.binary(half, y, Mul)
        },
        |tape, x| {
            let y = tape.with_number(Mul, x, 1.702);
            let y = tape.node(Op::Activation(Activation::Logistic), &[y]);
            tape.binary(y, x, Mul)
        },
        |tape, x| {
            let y = tape.with_number(Add, x, 3.0);
            let y = tape.node(Op::Activation(Activation::Clamp { min: 0.0, max: 6.0 }), &[y]);
            let y = tape.binary(x, y, Mul);
            tape.with_number(Div, y, 6.0)
        },
    ];
    for (spelling, is_f16) in spellings.into_iter().flat_map(|it| [(it, false), (it, true)]) {
        let mut tape = Tape::new(2);
        tape.is_f16 = is_f16;
        let x = tape.input(&[2, 3, 16], 2);
        // Flattened around the product, as for ONNX's Gemm.
        let y = tape.reshape(x, &[-1, 16]);
        let y = tape.linear(y, 8);
        let y = tape.reshape(y, &[2, -1, 8]);
        let y = spelling(&mut tape, y);
        assert_eq!(tape.check(&[y]), ["FullyConnected"]);
    }
    for (spelling, number) in spellings.into_iter().flat_map(|it| EXTREMES.map(|x| (it, x))) {
        let mut tape = Tape::new(2);
        let x = tape.feed(Tensor::scalar(number).unwrap(), 0);
        let y = spelling(&mut tape, x);
        assert_eq!(tape.check(&[y]), ["Activation"]);
    }
}

#[test]
fn spelt_out_normalisations_are_recognised() {
    let mean = Op::Reduce { op: ReduceOp::Mean, keep_dims: true, empty_means_all: true };
    for (centered, axis) in [(true, -1), (false, 2), (true, 1)] {
        let mut tape = Tape::new(3);
        let mut x = tape.random(&[2, 3, 8], -1.0..1.0);
        x.as_mut_slice().unwrap().chunks_mut(8).zip(EXTREMES).for_each(|(row, it)| row[1] = it);
        let mut y = tape.feed(x, 2);
        if centered {
            let mean = tape.with_list(mean.clone(), y, &[axis]);
            y = tape.binary(y, mean, Sub);
        }
        let squares = tape.with_number(Pow, y, 2.0);
        let variance = tape.with_list(mean.clone(), squares, &[axis]);
        let variance = tape.with_number(Add, variance, 1e-3);
        let deviation = tape.node(Op::Unary(UnaryOp::Sqrt), &[variance]);
        let y = tape.binary(y, deviation, Div);
        let y = [Mul, Add]
            .into_iter()
            .fold(y, |y, op| tape.with_weights(Op::Binary(op.into()), y, &[8]));
        assert_eq!(tape.check(&[y]) == ["LayerNorm"], axis != 1);
    }
}

#[test]
fn a_normalisation_absorbs_a_scale_with_dead_channels() {
    let mut tape = Tape::new(3);
    let (x, one) = (tape.input(&[2, 3], 1), tape.float(1.0));
    let y = tape.node(Op::LayerNorm(LayerNormOptions::new(-1)), &[x, one]);
    let scale = tape.constant(Tensor::from_slice(&[0.5f32, 1e-33, 0.0], [3]).unwrap());
    let y = tape.binary(y, scale, Mul);
    assert_eq!(tape.check(&[y]), ["LayerNorm"]);
}

#[test]
fn a_squeezed_size_does_not_stop_fusion() {
    let mut tape = Tape::new(4);
    let x = tape.input(&[2, 5, 8], 2);
    let length = tape.node(Op::Shape { start: 1, end: 2 }, &[x]);
    let length = tape.node(Op::Squeeze, &[length]);
    let length = tape.node(Op::Cast(DataType::F32), &[length]);
    let y = tape.binary(x, length, Div);
    let y = tape.linear(y, 4);
    let y = tape.relu(y);
    assert_eq!(tape.check(&[y]), ["ElementwiseBinary", "FullyConnected"]);
}

#[test]
fn equal_nodes_run_once_and_dead_ones_not_at_all() {
    let mut tape = Tape::new(5);
    let x = tape.input(&[3, 4], 1);
    let [a, b] = [(); 2].map(|()| tape.with_number(Pow, x, 2.0));
    tape.linear(a, 3);
    let y = tape.binary(a, b, Add);
    assert_eq!(tape.check(&[y]), ["ElementwiseBinary"; 2]);
}

#[test]
fn a_snake_is_one_step_in_either_order_of_memory() {
    for channels_last in [false, true] {
        let mut tape = Tape::new(1);
        let x = tape.input(if channels_last { &[1, 300, 21] } else { &[1, 21, 300] }, 1);
        let x = if channels_last { tape.permute(x, &[0, 2, 1]) } else { x };
        let x = tape.relu(x);
        let angles = tape.with_weights(Op::Binary(Mul.into()), x, &[21, 1]);
        let wave = tape.node(Op::Unary(UnaryOp::Sin), &[angles]);
        let square = tape.with_number(Pow, wave, 2.0);
        let term = tape.with_weights(Op::Binary(Mul.into()), square, &[1, 21, 1]);
        let y = tape.binary(term, x, Add);
        assert_eq!(tape.check(&[y])[..2], ["Activation", "Snake"]);
    }
}
