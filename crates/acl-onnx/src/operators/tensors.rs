//! Constants, shapes, and other views of the same elements.

use acl_core::{Error, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::ports::{SRC, slice, split, squeeze};
use acl_graph::internal::{Inputs, Op, add_node};
use acl_graph::ops::ReduceOp;

use crate::node::{Node, Translation};

pub(super) fn translate(operator: &str, node: &mut Node<'_, '_>) -> Translation {
    let op = match operator {
        "Constant" => return Ok(Some(vec![constant(node)?])),
        "ConstantOfShape" => {
            let fill = match tensor(node)? {
                Some(fill) => {
                    let no_axes = node.graph.list::<i64>(&[]);
                    node.graph.reshape(fill, no_axes)
                }
                None => node.graph.scalar(0f32),
            };
            let shape = node.input(SRC)?;
            node.inputs = Inputs::of([fill, shape]);
            Op::Expand
        }
        "Expand" => Op::Expand,
        "Flatten" => Op::Flatten { axis: node.int("axis", 1)? },
        "Identity" => return Ok(Some(vec![node.input(SRC)?])),
        "Reshape" => Op::Reshape { allow_zero: node.flag("allowzero", false)? },
        "Shape" => Op::Shape { start: node.int("start", 0)?, end: node.int("end", isize::MAX)? },
        "Size" => {
            node.inputs = Inputs::of([node.shape_of(node.input(SRC)?)]);
            Op::Reduce { op: ReduceOp::Prod, keep_dims: false, empty_means_all: true }
        }
        "Slice" => {
            node.list_as_input("starts", slice::STARTS)?;
            node.list_as_input("ends", slice::ENDS)?;
            node.list_as_input("axes", slice::AXES)?;
            Op::Slice
        }
        "Split" => {
            node.list_as_input("split", split::SIZES)?;
            let (parts, outputs) =
                (node.size("num_outputs", Some(node.outputs.len()))?, node.outputs.len());
            ensure!(parts == outputs, "num_outputs is {parts}, but it has {outputs} outputs");
            // Parts that are not wanted still count.
            let op = Op::Split { axis: node.int("axis", 0)? };
            return Ok(Some(add_node(node.graph, op, node.inputs.clone(), node.outputs.len())));
        }
        "Squeeze" | "Unsqueeze" => {
            node.list_as_input("axes", squeeze::AXES)?;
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
        Some(name @ "value_float") => node.required::<f32>(name).map(|it| node.graph.scalar(it)),
        Some(name @ "value_floats") => node.required::<&[f32]>(name).map(|it| node.graph.list(it)),
        Some(name @ "value_int") => node.required::<i64>(name).map(|it| node.graph.scalar(it)),
        Some(name @ "value_ints") => node.required::<&[i64]>(name).map(|it| node.graph.list(it)),
        Some(name) => Err(Error::unsupported(format_args!("with attribute {name:?}"))),
        None => Err(Error::invalid("it has no value")),
    }
}
