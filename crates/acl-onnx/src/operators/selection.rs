//! Operators that pick elements or mark places.

use acl_core::{DataType, Result};
use acl_graph::internal::ports::{SRC, one_hot, top_k};
use acl_graph::internal::{Inputs, Op, add_node};
use acl_graph::ops::{
    BoxFormat, NonMaxSuppressionOptions, Suppression, SuppressionOptions, UniqueOptions,
};
use acl_graph::{UniqueOutputs, Value};

use super::table::{Table, direct, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[
    expanded("Compress", compress),
    direct("EyeLike", eye_like),
    direct("Hardmax", hardmax),
    direct("NonMaxSuppression", non_max_suppression),
    direct("NonZero", non_zero),
    direct("OneHot", one_hot),
    direct("TopK", top_k),
    expanded("Unique", unique),
];

fn eye_like(node: &mut Node<'_, '_>) -> Result<Op> {
    let data_type = node.element_type("dtype")?;
    Ok(Op::EyeLike { diagonal: node.int("k", 0)? as i64, data_type })
}

fn hardmax(node: &mut Node<'_, '_>) -> Result<Op> {
    if node.opset >= 13 {
        return Ok(Op::Hardmax { axis: node.int("axis", -1)? });
    }
    // Before that, the axis and all after it count as one.
    let (src, axis) = (node.input(SRC)?, node.int("axis", 1)?);
    let rows = node.graph.flatten(src, axis);
    node.inputs = Inputs::of([node.add(Op::Hardmax { axis: 1 }, &[rows]), node.shape_of(src)]);
    Ok(Op::Reshape { allow_zero: true })
}

fn non_max_suppression(node: &mut Node<'_, '_>) -> Result<Op> {
    let centered = node.flag("center_point_box", false)?;
    let format = if centered { BoxFormat::CenterSize } else { BoxFormat::Corners };
    // What ONNX takes for the inputs that are left out.
    let suppression = SuppressionOptions::new(Suppression::Hard { iou: 0.0 })
        .score_threshold(f32::NEG_INFINITY)
        .max_per_class(0);
    let options = NonMaxSuppressionOptions::new(suppression).format(format);
    let [indices, _scores, _boxes, count] = with_outputs(node, Op::NonMaxSuppression(options));
    Ok(cut_to_count(node, indices, count, 0))
}

fn non_zero(node: &mut Node<'_, '_>) -> Result<Op> {
    let [coordinates, count] = with_outputs(node, Op::NonZero);
    Ok(cut_to_count(node, coordinates, count, 1))
}

fn one_hot(node: &mut Node<'_, '_>) -> Result<Op> {
    let depth = node.add(Op::Cast(DataType::I64), &[node.input(one_hot::DEPTH)?]);
    node.inputs.set(one_hot::DEPTH, depth);
    Ok(Op::OneHot { axis: node.int("axis", -1)? })
}

fn top_k(node: &mut Node<'_, '_>) -> Result<Op> {
    if let Some(k) = node.attribute::<i64>("k")? {
        let k = node.graph.list(&[k]);
        node.inputs.set(top_k::K, k);
    }
    // Any order will do where none is asked for.
    node.ignore::<i64>("sorted")?;
    Ok(Op::TopK { axis: node.int("axis", -1)?, largest: node.flag("largest", true)? })
}

/// Adds `op` on the node's inputs.
fn with_outputs<const N: usize>(node: &mut Node<'_, '_>, op: Op) -> [Value; N] {
    let outputs = add_node(node.graph, op, std::mem::take(&mut node.inputs), N);
    std::array::from_fn(|at| outputs[at])
}

/// Makes the node a slice of the `count` items that are filled along `axis` of `room`. Planning
/// waits for that, as for any computed shape.
fn cut_to_count(node: &mut Node<'_, '_>, room: Value, count: Value, axis: i64) -> Op {
    node.inputs = Inputs::of([room, node.graph.list(&[0i64]), count, node.graph.list(&[axis])]);
    Op::Slice
}

/// The first input and its axis. Without an axis, the input is one list.
fn along_axis(node: &mut Node<'_, '_>) -> Result<(Value, isize)> {
    let src = node.input(SRC)?;
    Ok(match node.attribute::<i64>("axis")? {
        Some(axis) => (src, axis as isize),
        None => (node.reshaped(src, &[-1]), 0),
    })
}

fn compress(node: &mut Node<'_, '_>) -> Translation {
    let ((src, axis), [_, condition]) = (along_axis(node)?, node.required_inputs()?);
    Ok(vec![node.graph.compress(src, condition, axis)])
}

fn unique(node: &mut Node<'_, '_>) -> Translation {
    let (src, axis) = along_axis(node)?;
    let options = UniqueOptions::new(axis).sorted(node.flag("sorted", true)?);
    let UniqueOutputs { values, firsts, inverse, counts, .. } = node.graph.unique(src, &options);
    Ok(vec![values, firsts, inverse, counts])
}
