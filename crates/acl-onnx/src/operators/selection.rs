//! Operators that pick elements or mark places.

use acl_core::{DataType, Result};
use acl_graph::Value;
use acl_graph::internal::{Op, add_node};
use acl_graph::ops::BoxFormat;

use super::Translation;
use crate::node::Node;
use crate::tensors::data_type;

pub(super) fn translate(operator: &str, node: &mut Node<'_, '_>) -> Translation {
    let op = match operator {
        "EyeLike" => Op::EyeLike {
            diagonal: node.int("k", 0)? as i64,
            data_type: node.attribute("dtype")?.map(data_type).transpose()?,
        },
        "Hardmax" if node.opset >= 13 => Op::Hardmax { axis: node.int("axis", -1)? },
        // Before that, the axis and all after it count as one.
        "Hardmax" => {
            let (src, axis) = (node.input(0)?, node.int("axis", 1)?);
            let rows = node.graph.flatten(src, axis);
            node.inputs =
                vec![Some(node.add(Op::Hardmax { axis: 1 }, &[rows])), Some(node.shape_of(src))];
            Op::Reshape { allow_zero: true }
        }
        "NonMaxSuppression" => {
            let centered = node.flag("center_point_box", false)?;
            let format = if centered { BoxFormat::CenterSize } else { BoxFormat::Corners };
            cut_to_count(node, Op::NonMaxSuppression(format), 0)?
        }
        "NonZero" => cut_to_count(node, Op::NonZero, 1)?,
        "OneHot" => {
            let depth = node.add(Op::Cast(DataType::I64), &[node.input(1)?]);
            node.set_input(1, Some(depth));
            Op::OneHot { axis: node.int("axis", -1)? }
        }
        "TopK" => {
            if let Some(k) = node.attribute::<i64>("k")? {
                let k = node.list(&[k])?;
                node.set_input(1, Some(k));
            }
            // Any order will do where none is asked for.
            node.ignore::<i64>("sorted")?;
            Op::TopK { axis: node.int("axis", -1)?, largest: node.flag("largest", true)? }
        }
        _ => return Ok(None),
    };
    node.emit(op).map(Some)
}

/// Adds `op`, which gives room for a list along `axis` and the length that it fills, and makes
/// the node a slice of that length. Planning waits for it, as for any computed shape.
fn cut_to_count(node: &mut Node<'_, '_>, op: Op, axis: i64) -> Result<Op> {
    let found = add_node(node.graph, op, std::mem::take(&mut node.inputs), 2);
    let slice: [Value; 4] = [found[0], node.list(&[0i64])?, found[1], node.list(&[axis])?];
    node.inputs = slice.map(Some).into();
    Ok(Op::Slice)
}
