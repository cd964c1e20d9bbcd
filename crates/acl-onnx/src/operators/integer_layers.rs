//! Matmuls and convolutions of quantised tensors.

use acl_core::{DataType, Result};
use acl_graph::Value;
use acl_graph::internal::ports::{layer, on_quantized, quantize};
use acl_graph::internal::{Inputs, Op, QuantizedOp, ScaleGranularity};

use super::layers::conv;
use super::table::{Table, direct};
use crate::node::Node;

pub(super) const OPERATORS: Table = &[
    direct("ConvInteger", integer_conv),
    direct("MatMulInteger", integer_matmul),
    direct("QLinearConv", requantized_conv),
    direct("QLinearMatMul", requantized_matmul),
];

/// Integers, their scales and their zero points. Those that are left out are one and zero.
pub(super) type Factor = [Option<Value>; 3];

/// The inputs of a matmul that is [on quantised tensors](Op::on_quantized).
pub(super) fn factors(node: &mut Node<'_, '_>, left: Factor, right: Factor) -> Inputs<Value> {
    let [left_scale, right_scale] =
        [left[1], right[1]].map(|scale| Some(node.add(Op::Widen, &[scale?])));
    Inputs::from_iter([left[0], right[0]])
        .with(on_quantized::SOURCE_SCALE, left_scale)
        .with(on_quantized::SOURCE_ZERO_POINT, left[2])
        .with(on_quantized::WEIGHT_SCALE, right_scale)
        .with(on_quantized::WEIGHT_ZERO_POINT, right[2])
}

fn integer_matmul(node: &mut Node<'_, '_>) -> Result<Op> {
    let [a, b, a_zero, b_zero] = node.leading_inputs();
    node.inputs = factors(node, [a, None, a_zero], [b, None, b_zero]);
    Ok(Op::MatMul.on_quantized(DataType::I32))
}

fn requantized_matmul(node: &mut Node<'_, '_>) -> Result<Op> {
    let [a, a_scale, a_zero, b, b_scale, b_zero, dst_scale, dst_zero] = node.leading_inputs();
    node.inputs = factors(node, [a, a_scale, a_zero], [b, b_scale, b_zero])
        .with(on_quantized::RESULT_SCALE, dst_scale)
        .with(on_quantized::RESULT_ZERO_POINT, dst_zero);
    Ok(Op::MatMul.on_quantized(None))
}

fn integer_conv(node: &mut Node<'_, '_>) -> Result<Op> {
    let [src, weights, src_zero, zeros] = node.leading_inputs();
    let weights = annotate(node, Inputs::from_iter([weights]).with(quantize::ZERO_POINTS, zeros));
    node.inputs = Inputs::from_iter([src])
        .with(layer::WEIGHTS, weights)
        .with(on_quantized::SOURCE_ZERO_POINT, src_zero);
    Ok(conv(node)?.on_quantized(DataType::I32))
}

pub(super) fn requantized_conv(node: &mut Node<'_, '_>) -> Result<Op> {
    let [src, src_scale, src_zero, weights, scales, zeros, dst_scale, dst_zero, bias] =
        node.leading_inputs();
    let src = annotate(node, Inputs::from_iter([src, src_scale, src_zero]));
    let weights = annotate(node, Inputs::from_iter([weights, scales, zeros]));
    node.inputs = Inputs::of([src, weights])
        .with(layer::BIAS, bias)
        .with(on_quantized::RESULT_SCALE, dst_scale)
        .with(on_quantized::RESULT_ZERO_POINT, dst_zero);
    Ok(conv(node)?.on_quantized(None))
}

fn annotate(node: &mut Node<'_, '_>, inputs: Inputs<Value>) -> Value {
    let op = QuantizedOp::Annotate(ScaleGranularity::PerChannel { axis: 0 });
    node.add_with(Op::Quantized(op), inputs)
}
