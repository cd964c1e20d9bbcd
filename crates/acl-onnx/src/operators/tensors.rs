//! Constants, shapes, and other views of the same elements.

use acl_core::{Error, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::ports::{SRC, slice, split, squeeze};
use acl_graph::internal::{Inputs, Op, add_node};
use acl_graph::ops::ReduceOp;

use super::table::{Table, direct, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[
    expanded("Constant", |node| Ok(vec![constant(node)?])),
    direct("ConstantOfShape", constant_of_shape),
    direct("Expand", |_| Ok(Op::Expand)),
    direct("Flatten", |node| Ok(Op::Flatten { axis: node.int("axis", 1)? })),
    direct("Reshape", |node| Ok(Op::Reshape { allow_zero: node.flag("allowzero", false)? })),
    direct("Shape", |node| {
        Ok(Op::Shape { start: node.int("start", 0)?, end: node.int("end", isize::MAX)? })
    }),
    direct("Size", size),
    direct("Slice", slice),
    expanded("Split", split),
    direct("Squeeze", |node| node.list_as_input("axes", squeeze::AXES).map(|()| Op::Squeeze)),
    direct("Transpose", |node| {
        Ok(Op::Transpose(Some(node.sizes("perm")?).filter(|order| !order.is_empty())))
    }),
    direct("Unsqueeze", |node| node.list_as_input("axes", squeeze::AXES).map(|()| Op::Unsqueeze)),
];

fn constant_of_shape(node: &mut Node<'_, '_>) -> Result<Op> {
    let fill = match tensor(node)? {
        Some(fill) => {
            let no_axes = node.graph.list::<i64>(&[]);
            node.graph.reshape(fill, no_axes)
        }
        None => node.graph.scalar(0f32),
    };
    let shape = node.input(SRC)?;
    node.inputs = Inputs::of([fill, shape]);
    Ok(Op::Expand)
}

fn size(node: &mut Node<'_, '_>) -> Result<Op> {
    node.inputs = Inputs::of([node.shape_of(node.input(SRC)?)]);
    Ok(Op::Reduce { op: ReduceOp::Prod, keep_dims: false, empty_means_all: true })
}

fn slice(node: &mut Node<'_, '_>) -> Result<Op> {
    node.list_as_input("starts", slice::STARTS)?;
    node.list_as_input("ends", slice::ENDS)?;
    node.list_as_input("axes", slice::AXES)?;
    Ok(Op::Slice)
}

fn split(node: &mut Node<'_, '_>) -> Translation {
    node.list_as_input("split", split::SIZES)?;
    let (parts, outputs) =
        (node.size("num_outputs", Some(node.outputs.len()))?, node.outputs.len());
    ensure!(parts == outputs, "num_outputs is {parts}, but it has {outputs} outputs");
    // Parts that are not wanted still count.
    let op = Op::Split { axis: node.int("axis", 0)? };
    Ok(add_node(node.graph, op, node.inputs.clone(), node.outputs.len()))
}

/// The tensor in the attribute `value`.
fn tensor(node: &mut Node<'_, '_>) -> Result<Option<Value>> {
    let Some(tensor) = node.attribute("value")? else { return Ok(None) };
    Ok(Some(node.tensors.add_to(node.graph, tensor)?))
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
