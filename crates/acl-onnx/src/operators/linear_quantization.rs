//! Going between floats and the integers or small floats that stand for them.

use acl_core::{DataType, Result};
use acl_graph::Value;
use acl_graph::internal::ports::{SRC, quantize};
use acl_graph::internal::{Op, QuantizedOp, ScaleGranularity};
use acl_graph::ops::{BinaryOp, Indexing};

use super::casts::rounded;
use super::table::{Table, direct, expanded};
use crate::node::{Node, Translation};
use crate::tensors::{SmallType, data_type};

/// ONNX Runtime's domain has them too.
pub(super) const CONVERSIONS: Table =
    &[expanded("DequantizeLinear", dequantize), expanded("QuantizeLinear", quantize)];

pub(super) const DYNAMIC: Table =
    &[direct("DynamicQuantizeLinear", |_| Ok(Op::Quantized(QuantizedOp::DynamicQuantize)))];

fn quantize(node: &mut Node<'_, '_>) -> Translation {
    // It allows divisions that are coarser than in f32.
    node.ignore::<i64>("precision")?;
    let (granularity, saturate) = (granularity(node)?, node.flag("saturate", true)?);
    let (to, zero_points) = (output_code(node)?, node.optional_input(quantize::ZERO_POINTS));
    let small = zero_points.and_then(|it| node.small_type(it)).or(to.and_then(SmallType::of));
    let op = |to| Op::Quantized(QuantizedOp::Quantize(granularity, to));
    let Some(small) = small else { return node.emit(op(to.map(data_type).transpose()?)) };
    let Some(range) = small.range() else {
        let [src, scales] = node.required_inputs()?;
        let scales = spread(node, scales, granularity, src);
        let [src, scales] = [src, scales].map(|it| node.add(Op::Cast(DataType::F32), &[it]));
        let quotients = node.graph.binary(src, scales, BinaryOp::Div);
        return Ok(vec![rounded(node, quotients, small, saturate)?]);
    };
    let bytes = node.emit(op(Some(small.carrier())))?[0];
    let raised = node.with_number(BinaryOp::Max, bytes, (*range.start()).into());
    let clamped = node.with_number(BinaryOp::Min, raised, (*range.end()).into());
    Ok(vec![node.mark_small(clamped, small)])
}

fn dequantize(node: &mut Node<'_, '_>) -> Translation {
    let (granularity, to) = (granularity(node)?, output_code(node)?.map(data_type).transpose()?);
    let [src, scales] = node.required_inputs()?;
    if node.small_type(src).is_none_or(|it| it.range().is_some()) {
        return node.emit(Op::Quantized(QuantizedOp::Dequantize(granularity, to)));
    }
    // The zero point of floats is zero.
    let values = scaled(node, src, scales, granularity);
    Ok(vec![to.map_or(values, |to| node.add(Op::Cast(to), &[values]))])
}

/// Small floats times their scales, in the type of those.
pub(super) fn scaled(
    node: &mut Node<'_, '_>,
    src: Value,
    scales: Value,
    granularity: ScaleGranularity,
) -> Value {
    let factors = spread(node, scales, granularity, src);
    let factors = node.add(Op::Widen, &[factors]);
    let values = node.graph.binary(src, factors, BinaryOp::Mul);
    node.add(Op::CastLike, &[values, scales])
}

/// The scales in a shape that broadcasts to `src`.
fn spread(
    node: &mut Node<'_, '_>,
    scales: Value,
    granularity: ScaleGranularity,
    src: Value,
) -> Value {
    let dims = node.shape_of(src);
    match granularity {
        ScaleGranularity::PerTensor => scales,
        ScaleGranularity::PerChannel { axis } => {
            let rank = node.shape_of(dims);
            let mut axes = node.count_to(rank);
            if axis < 0 {
                axes = node.graph.binary(axes, rank, BinaryOp::Sub);
            }
            let is_own = node.with_integer(BinaryOp::Equal, axes, axis as i64);
            let [rest, one] = [-1i64, 1].map(|size| node.graph.scalar(size));
            let shape = node.add(Op::Select, &[is_own, rest, one]);
            node.graph.reshape(scales, shape)
        }
        ScaleGranularity::PerBlock { axis, size } => {
            let at = node.graph.list(&[axis as i64]);
            let length = node.item(dims, at);
            let positions = node.count_to(length);
            let blocks = node.with_integer(BinaryOp::Div, positions, size as i64);
            node.add(Op::Gather(Indexing::Slices { axis }), &[scales, blocks])
        }
    }
}

fn granularity(node: &mut Node<'_, '_>) -> Result<ScaleGranularity> {
    node.input(SRC).and(node.input(quantize::SCALES))?;
    let axis = node.int("axis", 1)?;
    Ok(match node.size("block_size", Some(0))? {
        0 => ScaleGranularity::PerChannel { axis },
        size => ScaleGranularity::PerBlock { axis, size },
    })
}

fn output_code(node: &mut Node<'_, '_>) -> Result<Option<i64>> {
    Ok(node.attribute("output_dtype")?.filter(|&code| code != 0))
}
