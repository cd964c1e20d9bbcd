//! Quantisation, and products of quantised tensors.

use acl_core::{DataType, Error, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::{
    BLOCK_WEIGHTS, BlockFormat, Op, QuantizedOp, RESULT_PARAMETERS, SOURCE_PARAMETERS, Sharing,
    add_node,
};

use super::Translation;
use super::layers::conv;
use crate::node::Node;
use crate::tensors::data_type;

/// The operators of ONNX Runtime's own domain that are translated here.
pub(crate) const MICROSOFT: [&str; 3] = ["MatMulNBits", "QuantizeLinear", "DequantizeLinear"];

pub(super) fn translate(operator: &str, node: &mut Node<'_, '_>) -> Translation {
    let op = match operator {
        "QuantizeLinear" => {
            // They concern 8-bit floats, and divisions coarser than in f32.
            node.ignore::<i64>("saturate")?;
            node.ignore::<i64>("precision")?;
            Op::Quantized(QuantizedOp::Quantize(sharing(node)?, output_type(node)?))
        }
        "DequantizeLinear" => {
            Op::Quantized(QuantizedOp::Dequantize(sharing(node)?, output_type(node)?))
        }
        "DynamicQuantizeLinear" => Op::Quantized(QuantizedOp::DynamicQuantize),
        "QLinearConv" | "QLinearMatMul" => {
            let (op, axis) = product(operator, node)?;
            let old = |position| node.optional_input(position);
            let (factors, rest) =
                ([0, 3].map(|at| [at, at + 1, at + 2].map(old)), [8, 6, 7].map(old));
            node.inputs = [(factors[0], 0), (factors[1], axis)]
                .map(|(it, axis)| Some(annotate(node, it, axis)))
                .into();
            for (position, value) in
                [2, RESULT_PARAMETERS, RESULT_PARAMETERS + 1].into_iter().zip(rest)
            {
                node.set_input(position, value);
            }
            QuantizedOp::apply(op, None)
        }
        "ConvInteger" | "MatMulInteger" => {
            let (op, axis) = product(operator, node)?;
            let [src, weights, src_zero, weights_zero] =
                [0, 1, 2, 3].map(|at| node.optional_input(at));
            node.inputs = vec![src, Some(annotate(node, [weights, None, weights_zero], axis))];
            node.set_input(SOURCE_PARAMETERS + 1, src_zero);
            QuantizedOp::apply(op, DataType::I32)
        }
        "MatMulNBits" => block_product(node)?,
        _ => return Ok(None),
    };
    node.emit(op).map(Some)
}

fn sharing(node: &mut Node<'_, '_>) -> Result<Sharing> {
    node.input(1)?;
    Ok(Sharing { axis: node.int("axis", 1)?, block_size: node.size("block_size", Some(0))? })
}

fn output_type(node: &mut Node<'_, '_>) -> Result<Option<DataType>> {
    let code = node.int("output_dtype", 0)? as i64;
    (code != 0).then(|| data_type(code)).transpose()
}

/// The product, and the axis of its weights' output channels.
fn product(operator: &str, node: &mut Node<'_, '_>) -> Result<(Op, isize)> {
    Ok(if operator.contains("Conv") { (conv(node)?, 0) } else { (Op::MatMul, -1) })
}

fn annotate(node: &mut Node<'_, '_>, inputs: [Option<Value>; 3], axis: isize) -> Value {
    let op = Op::Quantized(QuantizedOp::Annotate(Sharing { axis, block_size: 0 }));
    add_node(node.graph, op, inputs.into(), 1)[0]
}

fn block_product(node: &mut Node<'_, '_>) -> Result<Op> {
    // The level only allows less precision than f32.
    node.ignore::<i64>("accuracy_level")?;
    if node.flag("weight_prepacked", false)? {
        return Err(Error::unsupported("with prepacked weights"));
    }
    let (outputs, inputs, bits) =
        (node.size("N", None)?, node.size("K", None)?, node.size("bits", Some(4))?);
    let block_size = node.size("block_size", None)?;
    ensure!(block_size > 0 && block_size.is_multiple_of(8), "block_size cannot be {block_size}");
    let [src, codes, scales, zero_points, groups, bias] =
        [0, 1, 2, 3, 4, 5].map(|at| node.optional_input(at));
    if groups.is_some() || !matches!(bits, 4 | 8) {
        let what = if groups.is_some() { "g_idx".into() } else { format!("{bits} bits") };
        return Err(Error::unsupported(format_args!("with {what}")));
    }
    node.inputs = vec![src];
    for (position, value) in BLOCK_WEIGHTS.into_iter().zip([codes, bias, scales, zero_points]) {
        node.set_input(position, value);
    }
    Ok(Op::Quantized(QuantizedOp::BlockProduct(BlockFormat { outputs, inputs, bits, block_size })))
}
