//! Moving a `Quantize` into the node that makes its input.

use acl_core::DataType;

use super::annotate::{annotated, is_per_tensor};
use super::integer_node::IntegerNode;
use super::movement::may_see_only_padding;
use crate::ir::ports::on_quantized::{RESULT_SCALE, RESULT_ZERO_POINT};
use crate::ir::ports::{Port, SRC, binary, quantize};
use crate::ir::{Inputs, Node, Op, QuantizedOp, ScaleGranularity, ValueId};
use crate::passes::editor::Editor;

/// The integers that a `Quantize` makes.
#[derive(Clone, Copy)]
struct Target {
    scale: ValueId,
    zero_point: Option<ValueId>,
    data_type: DataType,
}

/// The output of a `Quantize`, from whatever makes its input, if that can give it.
pub(super) fn take_over(graph: &mut Editor<'_>, node: &Node) -> Option<ValueId> {
    let Op::Quantized(QuantizedOp::Quantize(_, to)) = node.op else { return None };
    let zero_point = node.input(quantize::ZERO_POINTS);
    let data_type = match zero_point {
        Some(zero_point) => graph.type_of(zero_point)?,
        None => to.unwrap_or(DataType::U8),
    };
    let target = Target { scale: node.input(quantize::SCALES)?, zero_point, data_type };
    is_per_tensor(graph, node).then(|| fused(graph, node.input(SRC)?, target))?
}

/// `value` as the target's integers, without a step in floats.
fn fused(graph: &mut Editor<'_>, value: ValueId, target: Target) -> Option<ValueId> {
    if let Some(integers) = annotated(graph, value, 2) {
        return Some(quantized(graph, integers, target));
    }
    let node = graph.sole_producer(value)?;
    let producer = match &node.op {
        Op::Concat { .. } => return Some(concat(graph, &node, target)),
        Op::OnQuantized { .. } => IntegerNode::behind(graph, value, DataType::F32)?,
        _ => on_integers(graph, &node, target.data_type)?,
    };
    with_result(graph, producer, target)
}

/// A `Quantize` node of its own.
fn quantized(graph: &mut Editor<'_>, src: ValueId, target: Target) -> ValueId {
    let op = QuantizedOp::Quantize(ScaleGranularity::PerTensor, Some(target.data_type));
    let inputs = Inputs::of([src, target.scale]).with(quantize::ZERO_POINTS, target.zero_point);
    graph.add_with_gaps(Op::Quantized(op), inputs)
}

/// Quantises each part before they are joined. It does not descend into other concatenations, so
/// the recursion stays shallow.
fn concat(graph: &mut Editor<'_>, node: &Node, target: Target) -> ValueId {
    let part = |part| {
        let is_concat = graph.producer(part).is_some_and(|it| matches!(it.op, Op::Concat { .. }));
        let fused = if is_concat { None } else { fused(graph, part, target) };
        let accepted = fused.filter(|&it| graph.is_accepted(it));
        accepted.unwrap_or_else(|| quantized(graph, part, target))
    };
    let parts: Vec<_> = node.operands().map(part).collect();
    graph.add(node.op.clone(), &parts)
}

/// The node on the integers that its floats come from, if the first are of type `to`.
fn on_integers(graph: &mut Editor<'_>, node: &Node, to: DataType) -> Option<IntegerNode> {
    let ports = float_ports(&node.op)?;
    // What else it reads must be known before it is planned, as the scales are.
    let mut others = node.inputs.present_from(SRC.nth(ports.len()));
    if !others.all(|&other| graph.constant(other).is_some()) {
        return None;
    }
    let mut inputs = node.inputs.clone();
    for &port in ports {
        let integers = annotated(graph, node.input(port)?, 2)?;
        if !matches!(graph.quantization(integers)?.scales(), &[scale] if scale > 0.0) {
            return None;
        }
        inputs.set(port, integers);
    }
    let node = IntegerNode { op: node.op.clone(), to: None, inputs };
    (graph.type_of(node.input(SRC)?) == Some(to)).then_some(node)
}

/// The leading inputs of a node whose operator takes quantised tensors in the place of floats.
fn float_ports(op: &Op) -> Option<&'static [Port]> {
    match op {
        Op::Binary(_) => Some(&[binary::LEFT, binary::RIGHT]),
        Op::Pool(options) if may_see_only_padding(options) => None,
        Op::Activation(_)
        | Op::Unary(_)
        | Op::Pool(_)
        | Op::Softmax { flatten: false, .. }
        | Op::Reduce { .. }
        | Op::Resize(_)
        | Op::DynamicResize { .. } => Some(&[SRC]),
        _ => None,
    }
}

/// Has `node` quantise its result. The only activation that can go with that is a clamp.
fn with_result(graph: &mut Editor<'_>, mut node: IntegerNode, target: Target) -> Option<ValueId> {
    if node.op.activation_mut().is_some_and(|function| function.as_clamp().is_none()) {
        return None;
    }
    node.to = Some(target.data_type);
    Some(
        node.with(RESULT_SCALE, target.scale).with(RESULT_ZERO_POINT, target.zero_point).add(graph),
    )
}
