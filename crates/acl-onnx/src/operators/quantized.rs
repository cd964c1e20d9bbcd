//! Quantisation, and matmuls and convolutions of quantised tensors.

use acl_core::{DataType, Error, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::ports::{block_matmul, layer, on_quantized, quantize};
use acl_graph::internal::{BlockFormat, Inputs, Op, QuantizedOp, ScaleGranularity, add_node};
use acl_graph::ops::Activation;

use super::layers::conv;
use super::table::{Table, direct};
use crate::node::Node;
use crate::tensors::data_type;

/// The operators of ONNX Runtime's own domain.
pub(super) const OF_MICROSOFT: Table = &[
    direct("DequantizeLinear", dequantize),
    direct("MatMulNBits", block_matmul),
    direct("QuantizeLinear", quantize),
];

pub(super) const OPERATORS: Table = &[
    direct("ConvInteger", |node| conv(node).and_then(|op| integer(node, op, 0))),
    direct("DequantizeLinear", dequantize),
    direct("DynamicQuantizeLinear", |_| Ok(Op::Quantized(QuantizedOp::DynamicQuantize))),
    direct("MatMulInteger", |node| integer(node, Op::MatMul, -1)),
    direct("QLinearConv", |node| conv(node).and_then(|op| requantized(node, op, 0))),
    direct("QLinearMatMul", |node| requantized(node, Op::MatMul, -1)),
    direct("QuantizeLinear", quantize),
];

fn quantize(node: &mut Node<'_, '_>) -> Result<Op> {
    // They concern 8-bit floats, and divisions coarser than in f32.
    node.ignore::<i64>("saturate")?;
    node.ignore::<i64>("precision")?;
    Ok(Op::Quantized(QuantizedOp::Quantize(granularity(node)?, output_type(node)?)))
}

fn dequantize(node: &mut Node<'_, '_>) -> Result<Op> {
    Ok(Op::Quantized(QuantizedOp::Dequantize(granularity(node)?, output_type(node)?)))
}

fn requantized(node: &mut Node<'_, '_>, op: Op, axis: isize) -> Result<Op> {
    let [src, src_scale, src_zero, weights, scales, zeros, dst_scale, dst_zero, bias] =
        node.leading_inputs();
    let src = annotate(node, Inputs::from_iter([src, src_scale, src_zero]), 0);
    let weights = annotate(node, Inputs::from_iter([weights, scales, zeros]), axis);
    node.inputs = Inputs::of([src, weights])
        .with(layer::BIAS, bias)
        .with(on_quantized::RESULT_SCALE, dst_scale)
        .with(on_quantized::RESULT_ZERO_POINT, dst_zero);
    Ok(op.on_quantized(None))
}

fn integer(node: &mut Node<'_, '_>, op: Op, axis: isize) -> Result<Op> {
    let [src, weights, src_zero, zeros] = node.leading_inputs();
    let weights = Inputs::from_iter([weights]).with(quantize::ZERO_POINTS, zeros);
    let weights = annotate(node, weights, axis);
    node.inputs = Inputs::from_iter([src])
        .with(layer::WEIGHTS, weights)
        .with(on_quantized::SOURCE_ZERO_POINT, src_zero);
    Ok(op.on_quantized(DataType::I32))
}

fn granularity(node: &mut Node<'_, '_>) -> Result<ScaleGranularity> {
    node.input(quantize::SCALES)?;
    let axis = node.int("axis", 1)?;
    Ok(match node.size("block_size", Some(0))? {
        0 => ScaleGranularity::PerChannel { axis },
        size => ScaleGranularity::PerBlock { axis, size },
    })
}

fn output_type(node: &mut Node<'_, '_>) -> Result<Option<DataType>> {
    let code = node.int("output_dtype", 0)? as i64;
    (code != 0).then(|| data_type(code)).transpose()
}

fn annotate(node: &mut Node<'_, '_>, inputs: Inputs<Value>, axis: isize) -> Value {
    let op = Op::Quantized(QuantizedOp::Annotate(ScaleGranularity::PerChannel { axis }));
    add_node(node.graph, op, inputs, 1)[0]
}

fn block_matmul(node: &mut Node<'_, '_>) -> Result<Op> {
    // Levels 2 and 3 allow 16-bit floats, which would gain nothing.
    let int8_activations = node.int("accuracy_level", 0)? == 4;
    if node.flag("weight_prepacked", false)? {
        return Err(Error::unsupported("with prepacked weights"));
    }
    let (outputs, inputs, bits) =
        (node.size("N", None)?, node.size("K", None)?, node.size("bits", Some(4))?);
    let block_size = node.size("block_size", None)?;
    ensure!(block_size > 0 && block_size.is_multiple_of(8), "block_size cannot be {block_size}");
    let [src, codes, scales, zero_points, groups, bias] = node.leading_inputs();
    if groups.is_some() || !matches!(bits, 4 | 8) {
        let what = if groups.is_some() { "g_idx".into() } else { format!("{bits} bits") };
        return Err(Error::unsupported(format_args!("with {what}")));
    }
    node.inputs = Inputs::from_iter([src])
        .with(block_matmul::CODES, codes)
        .with(block_matmul::SCALES, scales)
        .with(block_matmul::ZERO_POINTS, zero_points)
        .with(block_matmul::BIAS, bias);
    let format = BlockFormat { outputs, inputs, bits, block_size, int8_activations };
    Ok(Op::Quantized(QuantizedOp::BlockMatMul(format, Activation::Identity)))
}
