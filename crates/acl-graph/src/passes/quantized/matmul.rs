//! Matmuls and convolutions on integers, and the bias, residual, scale and activation after them.

use acl_core::DataType;
use acl_runtime::ops::{Activation, BinaryOp};

use super::annotate::annotated;
use super::integer_node::IntegerNode;
use crate::ir::ports::layer::{BIAS, RESIDUAL, WEIGHTS};
use crate::ir::ports::on_quantized::*;
use crate::ir::ports::{Port, SRC, binary, mat_mul};
use crate::ir::{Inputs, Node, Op, QuantizedOp, ScaleGranularity, ValueId};
use crate::passes::editor::Editor;
use crate::passes::epilogue::suits_as_residual;

/// The largest integer bias that is added to integer sums, which have the other half of the range.
const MAX_BIAS_STEPS: u32 = 1 << 30;

// A matmul's right-hand side is treated as a layer's weights.
const _: () = assert!(mat_mul::RIGHT.position() == WEIGHTS.position());

/// A matmul or a convolution of two dequantised tensors, computed on their integers.
pub(super) fn on_integers(graph: &mut Editor<'_>, node: &Node) -> Option<ValueId> {
    let src = annotated(graph, node.input(SRC)?, 1)?;
    let weights = annotated(graph, node.input(WEIGHTS)?, 1)?;
    let inputs = Inputs::of([src, weights]);
    let layer = IntegerNode { op: node.op.clone(), to: Some(DataType::F32), inputs };
    Some(match (&node.op, node.input(BIAS)) {
        (Op::MatMul, _) => as_fully_connected(graph, &layer).unwrap_or_else(|| layer.add(graph)),
        (_, Some(bias)) => with_bias(graph, layer, bias),
        (_, None) => layer.add(graph),
    })
}

/// A matmul whose factors are annotated with those of its scales and zero points that are constant.
pub(super) fn with_constant_parameters(
    graph: &mut Editor<'_>,
    mut matmul: IntegerNode,
) -> Option<ValueId> {
    if matmul.inputs.has(SOURCE_SCALE) {
        annotate_factor(graph, &mut matmul, [SRC, SOURCE_SCALE, SOURCE_ZERO_POINT]);
    }
    // Parameters for each row are applied in steps of their own, which see no annotations.
    if !has_single_source_parameters(graph, &matmul) {
        return None;
    }
    annotate_factor(graph, &mut matmul, [WEIGHTS, WEIGHT_SCALE, WEIGHT_ZERO_POINT])?;
    Some(as_fully_connected(graph, &matmul).unwrap_or_else(|| matmul.add(graph)))
}

/// Whether the scale and the zero point of the source are each one number, or absent.
fn has_single_source_parameters(graph: &Editor<'_>, matmul: &IntegerNode) -> bool {
    let mut given = [SOURCE_SCALE, SOURCE_ZERO_POINT].into_iter().flat_map(|it| matmul.input(it));
    given.all(|list| graph.fixed_shape(list).is_some_and(|it| it.element_count() == 1))
}

/// The `ports` are those of the factor, its scales and its zero points.
fn annotate_factor(
    graph: &mut Editor<'_>,
    matmul: &mut IntegerNode,
    ports: [Port; 3],
) -> Option<()> {
    let [factor, scales, zero_points] = ports.map(|port| matmul.input(port));
    let is_source = ports[0].position() == SRC.position();
    let lists = Inputs::from_iter([None, scales, zero_points]).map_all(|&list| {
        let list = graph.folded(list)?;
        let shape = graph.fixed_shape(list)?;
        (shape.element_count() == 1 || shape.rank() == 1 && !is_source).then_some(list)
    })?;
    let factor = graph.folded(factor?).or(factor);
    let annotate = Op::Quantized(QuantizedOp::Annotate(ScaleGranularity::PerChannel { axis: -1 }));
    matmul.inputs.set(ports[0], graph.add_with_gaps(annotate, lists.with(SRC, factor)));
    ports[1..].iter().for_each(|&port| matmul.inputs.set(port, None));
    Some(())
}

/// A matmul with a constant matrix as a layer whose weights can be packed.
fn as_fully_connected(graph: &mut Editor<'_>, matmul: &IntegerNode) -> Option<ValueId> {
    let matrix = matmul.input(mat_mul::RIGHT)?;
    if graph.constant(matrix)?.info.rank() != 2 || !has_single_source_parameters(graph, matmul) {
        return None;
    }
    let weights = graph.add(Op::Transpose(None), &[matrix]);
    let inputs = matmul.inputs.clone().with(WEIGHTS, weights);
    let op = Op::FullyConnected(Activation::Identity);
    Some(IntegerNode { op, to: matmul.to, inputs }.add(graph))
}

fn with_bias(graph: &mut Editor<'_>, layer: IntegerNode, bias: ValueId) -> ValueId {
    let bias = integer_bias(graph, &layer, bias).unwrap_or(bias);
    layer.with(BIAS, bias).add(graph)
}

/// The integers that `bias` is dequantised from, if they are in steps of the layer's own scale.
/// They are then added to its sums as they are.
fn integer_bias(graph: &mut Editor<'_>, layer: &IntegerNode, bias: ValueId) -> Option<ValueId> {
    let dequantize = graph.producer(bias)?;
    let Op::Quantized(QuantizedOp::Dequantize(..)) = dequantize.op else { return None };
    let (integers, weights) = (dequantize.input(SRC)?, layer.input(WEIGHTS)?);
    let counts = graph.constant(integers)?.view().to_vec::<i32>().ok()?;
    let has_room = counts.iter().all(|count| count.unsigned_abs() <= MAX_BIAS_STEPS);
    if !has_room || graph.constant(weights).is_none() {
        return None;
    }

    let bias = annotated(graph, bias, 4)?;
    let is_centred = graph.quantization(bias)?.zero_points().iter().all(|&zero| zero == 0);
    let scales = |value| Some(graph.quantization(value)?.scales());
    let (of_bias, of_src, of_weights) =
        (scales(bias)?, scales(layer.input(SRC)?)?, scales(weights)?);
    let agrees = |channel: usize| {
        let own = of_bias[channel % of_bias.len()];
        (of_src[0] * of_weights[channel % of_weights.len()] - own).abs() <= 1e-6 * own.abs()
    };
    (is_centred && (0..of_bias.len().max(of_weights.len())).all(agrees)).then_some(integers)
}

/// `output + term`, with the term as the bias or the residual of the layer that makes `output`.
pub(super) fn added(graph: &mut Editor<'_>, output: ValueId, term: ValueId) -> Option<ValueId> {
    let mut layer = IntegerNode::behind(graph, output, DataType::F32)?;
    let is_open = matches!(layer.op, Op::FullyConnected(_) | Op::Conv(_))
        && unused_activation(&mut layer.op).is_some()
        && !layer.inputs.has(RESIDUAL);
    if !is_open || !graph.is_f32(term) {
        return None;
    }
    if let Some(bias) = as_bias(graph, &layer, output, term) {
        return Some(with_bias(graph, layer, bias));
    }
    suits_as_residual(graph, output, term).then(|| layer.with(RESIDUAL, term).add(graph))
}

/// `term` as a list, if the layer lacks a bias and the term has one number for each channel of its
/// `output`.
fn as_bias(
    graph: &mut Editor<'_>,
    layer: &IntegerNode,
    output: ValueId,
    term: ValueId,
) -> Option<ValueId> {
    let (weights, shape) = (graph.fixed_shape(layer.input(WEIGHTS)?)?, graph.fixed_shape(term)?);
    // The output has as many axes from its channels on as the weights have from their inputs on.
    let axis = (shape.rank() + 1).checked_sub(weights.rank())?;
    let suits = matches!(layer.op, Op::FullyConnected(_) | Op::Conv(_))
        && !layer.inputs.has(BIAS)
        && shape.get(axis) == weights.first()
        && Some(&shape.element_count()) == weights.first()
        && (shape.rank() == 1 || Some(shape.rank()) <= graph.rank(output));
    suits.then(|| if shape.rank() == 1 { Some(term) } else { graph.reshape(term, &[-1]) })?
}

/// The layer that makes these integer sums, with the bias that has been added to them, if any.
fn summing_layer(graph: &mut Editor<'_>, sums: ValueId) -> Option<IntegerNode> {
    let node = graph.sole_producer(sums)?;
    if node.op != Op::Binary(BinaryOp::Add.into()) {
        return IntegerNode::behind(graph, sums, DataType::I32);
    }
    let (output, term) = (node.input(binary::LEFT)?, node.input(binary::RIGHT)?);
    let layer = IntegerNode::behind(graph, output, DataType::I32)?;
    let bias = as_bias(graph, &layer, output, term)?;
    Some(layer.with(BIAS, bias))
}

/// `function(src)`, computed by the node that makes `src`.
pub(super) fn activated(
    graph: &mut Editor<'_>,
    src: ValueId,
    function: Activation,
) -> Option<ValueId> {
    if let Some(mut layer) = IntegerNode::behind(graph, src, DataType::F32) {
        *unused_activation(&mut layer.op)? = function;
        return Some(layer.add(graph));
    }
    // A clamp joins the sum before it, so that one `Quantize` can take over both.
    let mut sum = Node::clone(&*graph.sole_producer(src)?);
    if function.as_clamp().is_none() || !matches!(sum.op, Op::Binary(_)) {
        return None;
    }
    annotated(graph, sum.input(binary::LEFT)?, 2)?;
    *unused_activation(&mut sum.op)? = function;
    Some(graph.add_node(sum))
}

fn unused_activation(op: &mut Op) -> Option<&mut Activation> {
    op.activation_mut().filter(|own| **own == Activation::Identity)
}

/// `Cast(integer matmul) * (scale of a dynamic quantisation * the weights' scales)` as one layer.
pub(super) fn rescaled(graph: &mut Editor<'_>, sums: ValueId, factor: ValueId) -> Option<ValueId> {
    let cast = graph.sole_producer(sums).filter(|node| node.op == Op::Cast(DataType::F32))?;
    let layer = summing_layer(graph, cast.input(SRC)?)?;
    let Factor { src_scale, weight_scales } = Factor::of(graph, factor)?;
    if layer.inputs.has(WEIGHT_ZERO_POINT) {
        let is_dynamic = is_run_time_scale(graph, weight_scales);
        let layer = layer.with(SOURCE_SCALE, src_scale).with(WEIGHT_SCALE, weight_scales);
        return is_dynamic.then(|| IntegerNode { to: Some(DataType::F32), ..layer }.add(graph));
    }
    let scales = &graph.constant(weight_scales)?.info;
    let is_per_channel = matches!(layer.op, Op::FullyConnected(_)) && scales.rank() == 1;
    let adds_axes = scales.rank() > graph.rank(sums)?;
    if adds_axes || scales.element_count() != 1 && !is_per_channel {
        return None;
    }
    let weights = with_scales(graph, &layer, weight_scales)?;
    let layer = layer.with(WEIGHTS, weights).with(SOURCE_SCALE, src_scale);
    Some(IntegerNode { to: Some(DataType::F32), ..layer }.add(graph))
}

/// What the sums of a dynamically quantised matmul are multiplied by.
struct Factor {
    src_scale: ValueId,
    weight_scales: ValueId,
}

impl Factor {
    fn of(graph: &Editor<'_>, factor: ValueId) -> Option<Self> {
        let node = graph.producer(factor).filter(|it| it.op == Op::Binary(BinaryOp::Mul.into()))?;
        let (a, b) = (node.input(binary::LEFT)?, node.input(binary::RIGHT)?);
        [Self { src_scale: a, weight_scales: b }, Self { src_scale: b, weight_scales: a }]
            .into_iter()
            .find(|factor| is_run_time_scale(graph, factor.src_scale))
    }
}

/// Whether it is one number that a run computes, as a dynamic quantisation does.
fn is_run_time_scale(graph: &Editor<'_>, scale: ValueId) -> bool {
    graph.constant(scale).is_none() && graph.is_f32(scale) && graph.rank(scale) == Some(0)
}

/// The layer's constant weights, annotated with these scales and their own zero points.
fn with_scales(graph: &mut Editor<'_>, layer: &IntegerNode, scales: ValueId) -> Option<ValueId> {
    let weights = layer.input(WEIGHTS)?;
    let info = graph.constant(weights)?.info.clone();
    let zero_points =
        Vec::from_iter(info.quantization()?.zero_points().iter().map(|&it| i64::from(it)));
    // The weights of a layer have their channels first, but not the matrices of a matmul.
    if layer.op == Op::MatMul && zero_points.len() != 1 {
        return None;
    }
    let zero_points = graph.list(&zero_points)?;
    let zero_points = graph.add(Op::Cast(info.data_type()), &[zero_points]);
    let annotate = QuantizedOp::Annotate(ScaleGranularity::PerChannel { axis: 0 });
    Some(graph.add(Op::Quantized(annotate), &[weights, scales, zero_points]))
}
