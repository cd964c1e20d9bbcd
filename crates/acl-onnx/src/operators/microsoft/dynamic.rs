//! Layers with 8-bit weights whose results are floats, as dynamic quantisation makes them.

use acl_core::DataType;
use acl_graph::Value;
use acl_graph::internal::Op;
use acl_graph::internal::ports::recurrent;
use acl_graph::ops::BinaryOp;

use crate::node::{Node, Translation};
use crate::operators::integer_layers::{Factor, factors};
use crate::operators::recurrent::lstm;
use crate::operators::table::{Table, expanded};

pub(super) const OPERATORS: Table = &[
    expanded("DynamicQuantizeLSTM", quantized_lstm),
    expanded("DynamicQuantizeMatMul", dynamic_matmul),
    expanded("MatMulIntegerToFloat", matmul_to_float),
];

/// The values of the product, plus the bias, in the type of the right factor's scales.
pub(super) fn linear(
    node: &mut Node<'_, '_>,
    left: Factor,
    right: Factor,
    bias: Option<Value>,
) -> Value {
    let inputs = factors(node, left, right);
    let product = node.add_with(Op::MatMul.on_quantized(DataType::F32), inputs);
    let bias = bias.map(|bias| node.add(Op::Widen, &[bias]));
    let sum = node.plus(product, bias);
    right[1].map_or(sum, |scales| node.add(Op::CastLike, &[sum, scales]))
}

fn dynamic_matmul(node: &mut Node<'_, '_>) -> Translation {
    let [src, weights, scales] = node.required_inputs()?;
    let [_, _, _, zero_points, bias] = node.leading_inputs();
    let left = node.graph.dynamic_quantize(src).map(Some);
    Ok(vec![linear(node, left, [Some(weights), Some(scales), zero_points], bias)])
}

fn matmul_to_float(node: &mut Node<'_, '_>) -> Translation {
    let [a, b, a_scale, b_scale] = node.required_inputs()?;
    let [_, _, _, _, a_zero, b_zero, bias] = node.leading_inputs();
    // A list of scales goes with the result's columns, and not with its rows as in QLinearMatMul.
    let matrix = node.graph.list(&[1i64, 1]);
    let a_scale = node.graph.expand(a_scale, matrix);
    let (left, right) = ([Some(a), Some(a_scale), a_zero], [Some(b), Some(b_scale), b_zero]);
    Ok(vec![linear(node, left, right, bias)])
}

/// The weights become floats, and the activations are not rounded.
fn quantized_lstm(node: &mut Node<'_, '_>) -> Translation {
    let parameters = recurrent::PEEPHOLES.nth(1);
    for (at, port) in [recurrent::INPUT_WEIGHTS, recurrent::HIDDEN_WEIGHTS].into_iter().enumerate()
    {
        // Each direction has one scale, or one for each output.
        let [scales, zero_points] = [0, 1].map(|part| {
            node.input(parameters.nth(2 * at + part)).map(|it| node.reshaped(it, &[0, -1, 1]))
        });
        let codes = node.graph.permute(node.input(port)?, &[0, 2, 1]);
        let [codes, zero_points] =
            [codes, zero_points?].map(|it| node.add(Op::Cast(DataType::F32), &[it]));
        let steps = node.graph.binary(codes, zero_points, BinaryOp::Sub);
        let weights = node.graph.binary(steps, scales?, BinaryOp::Mul);
        node.inputs.set(port, weights);
    }
    lstm(node)
}
