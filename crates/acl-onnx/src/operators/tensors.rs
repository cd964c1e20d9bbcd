//! Constants, shapes, and other views of the same elements.

use acl_core::{Error, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::{Op, add_node};
use acl_graph::ops::ReduceOp;

use super::Translation;
use crate::node::Node;

pub(super) fn translate(operator: &str, node: &mut Node<'_, '_>) -> Translation {
    let op = match operator {
        "Constant" => return Ok(Some(vec![constant(node)?])),
        "ConstantOfShape" => {
            let fill = match tensor(node)? {
                Some(fill) => {
                    let no_axes = node.list::<i64>(&[])?;
                    node.graph.reshape(fill, no_axes)
                }
                None => node.scalar(0f32)?,
            };
            node.inputs.insert(0, Some(fill));
            Op::Expand
        }
        "Expand" => Op::Expand,
        "Flatten" => Op::Flatten { axis: node.int("axis", 1)? },
        "Identity" => return Ok(Some(vec![node.input(0)?])),
        "Reshape" => Op::Reshape { allow_zero: node.flag("allowzero", false)? },
        "Shape" => Op::Shape { start: node.int("start", 0)?, end: node.int("end", isize::MAX)? },
        "Size" => {
            node.inputs = vec![Some(node.shape_of(node.input(0)?))];
            Op::Reduce { op: ReduceOp::Prod, keep_dims: false, empty_means_all: true }
        }
        "Slice" => {
            for (position, name) in (1..).zip(["starts", "ends", "axes"]) {
                node.list_as_input(name, position)?;
            }
            Op::Slice
        }
        "Split" => {
            node.list_as_input("split", 1)?;
            let (parts, outputs) =
                (node.size("num_outputs", Some(node.outputs.len()))?, node.outputs.len());
            ensure!(parts == outputs, "num_outputs is {parts}, but it has {outputs} outputs");
            // Parts that are not wanted still count.
            let op = Op::Split { axis: node.int("axis", 0)? };
            return Ok(Some(add_node(node.graph, op, node.inputs.clone(), node.outputs.len())));
        }
        "Squeeze" | "Unsqueeze" => {
            node.list_as_input("axes", 1)?;
            if operator == "Squeeze" { Op::Squeeze } else { Op::Unsqueeze }
        }
        "Transpose" => Op::Transpose(Some(node.sizes("perm")?).filter(|order| !order.is_empty())),
        _ => return Ok(None),
    };
    node.emit(op).map(Some)
}

/// The tensor in the attribute `value`.
fn tensor(node: &mut Node<'_, '_>) -> Result<Option<Value>> {
    let Some(tensor) = node.attribute("value")? else { return Ok(None) };
    Ok(Some(node.graph.constant(node.tensors.read(tensor)?)))
}

fn constant(node: &mut Node<'_, '_>) -> Result<Value> {
    if let Some(tensor) = tensor(node)? {
        return Ok(tensor);
    }
    match node.attributes.0.iter().map(|&(name, _)| name).find(|name| name.contains("value")) {
        Some(name @ "value_float") => node.required::<f32>(name).and_then(|it| node.scalar(it)),
        Some(name @ "value_floats") => node.required::<&[f32]>(name).and_then(|it| node.list(it)),
        Some(name @ "value_int") => node.required::<i64>(name).and_then(|it| node.scalar(it)),
        Some(name @ "value_ints") => node.required::<&[i64]>(name).and_then(|it| node.list(it)),
        Some(name) => Err(Error::unsupported(format_args!("with attribute {name:?}"))),
        None => Err(Error::invalid("it has no value")),
    }
}
