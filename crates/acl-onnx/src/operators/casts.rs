//! Operators that change the type of elements.

use acl_core::{DataType, Error, Result};
use acl_graph::Value;
use acl_graph::internal::{Op, QuantizedOp};
use acl_graph::ops::{BinaryOp, UnaryOp};

use super::table::{Table, expanded};
use crate::node::{Node, Translation};
use crate::tensors::{SmallType, data_type};

pub(super) const OPERATORS: Table = &[expanded("Cast", cast), expanded("CastLike", cast_like)];

fn cast(node: &mut Node<'_, '_>) -> Translation {
    let (to, saturate) = (node.required("to")?, saturates(node)?);
    let to_elements = |error: Error| Error::new(error.kind(), format_args!("to {error}"));
    match SmallType::of(to) {
        Some(to) => to_small(node, to, saturate),
        None => node.emit(Op::Cast(data_type(to).map_err(to_elements)?)),
    }
}

fn cast_like(node: &mut Node<'_, '_>) -> Translation {
    let ([_, like], saturate) = (node.required_inputs()?, saturates(node)?);
    match node.small_type(like) {
        Some(to) => to_small(node, to, saturate),
        None => node.emit(Op::CastLike),
    }
}

fn saturates(node: &mut Node<'_, '_>) -> Result<bool> {
    // It concerns only powers of two.
    node.ignore::<&[u8]>("round_mode")?;
    node.flag("saturate", true)
}

fn to_small(node: &mut Node<'_, '_>, to: SmallType, saturate: bool) -> Translation {
    let [src] = node.required_inputs()?;
    let floats = node.add(Op::Cast(DataType::F32), &[src]);
    let Some(range) = to.range() else { return Ok(vec![rounded(node, floats, to, saturate)?]) };
    // An integer that is out of range loses its high bits.
    let whole = node.graph.unary(floats, UnaryOp::Round);
    let wrapped = node.with_number(BinaryOp::Mod, whole, range.len() as f32);
    let is_above = node.with_number(BinaryOp::Greater, wrapped, (*range.end()).into());
    let negative = node.with_number(BinaryOp::Sub, wrapped, range.len() as f32);
    let value = node.add(Op::Select, &[is_above, negative, wrapped]);
    let value = node.add(Op::Cast(to.carrier()), &[value]);
    Ok(vec![node.mark_small(value, to)])
}

/// Floats as the nearest values of a small float type.
pub(super) fn rounded(
    node: &mut Node<'_, '_>,
    floats: Value,
    to: SmallType,
    saturate: bool,
) -> Result<Value> {
    let SmallType::Float(format) = to else { return Err(Error::unsupported("to E8M0 elements")) };
    let value = node.add(Op::Quantized(QuantizedOp::Round(format.rounding(saturate))), &[floats]);
    Ok(node.mark_small(value, to))
}
