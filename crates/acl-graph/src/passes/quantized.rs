//! Keeps a quantised network in 8 bits from end to end.
//!
//! Exporters write each layer in floats, between a `Dequantize` of its inputs and a `Quantize` of
//! its result. A product first takes over the former, and then what follows it. Other nodes are
//! taken over when their result is quantised. It runs before constants are folded, which would turn
//! the weights into floats.

use acl_core::DataType;
use acl_runtime::ops::{Activation, BinaryOp, Pads, PoolKind, PoolOptions};

use super::editor::Editor;
use super::epilogue::suits_as_residual;
use crate::ir::QuantizedOp::{Annotate, Apply, Dequantize, DynamicQuantize, Quantize};
use crate::ir::{
    BIAS, Node, Op, QuantizedOp, RESIDUAL, RESULT_PARAMETERS, SOURCE_PARAMETERS, Sharing, Value,
    WEIGHTS,
};

/// The largest integer bias that is added to integer sums, which have the other half of the range.
const MAX_BIAS_STEPS: u32 = 1 << 30;

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        let fused = match &node.op {
            Op::Conv(_) | Op::ConvTranspose(_) | Op::MatMul => product(graph, node),
            Op::Quantized(Annotate(_)) => {
                graph.evaluate(node)?.pop().map(|it| graph.new_value(Some(it)))
            }
            Op::Quantized(Apply { op, to }) if **op == Op::MatMul => {
                Layer { op: Op::MatMul, to: *to, inputs: node.inputs.clone() }
                    .with_constant_matrix(graph)
            }
            Op::Quantized(Quantize(_, to)) => {
                let parameters = [node.input(1), node.input(2)];
                let to =
                    node.input(2).map_or(to.or(Some(DataType::U8)), |zero| graph.type_of(zero))?;
                is_per_tensor(graph, node)
                    .then(|| quantized(graph, node.input(0)?, parameters, to))?
            }
            Op::Activation(function) => activated(graph, node.input(0)?, *function),
            Op::Binary(options) if options.activation == Activation::Identity => {
                let (a, b) = (node.input(0)?, node.input(1)?);
                let rule = match options.op {
                    BinaryOp::Add => added,
                    BinaryOp::Mul => rescaled,
                    _ => return None,
                };
                rule(graph, a, b).or_else(|| rule(graph, b, a))
            }
            _ => moved(graph, node),
        }?;
        // What the integer operators refuse, such as a sum that could overflow, stays in floats.
        (graph.type_of(fused)? == graph.type_of(node.outputs[0])?).then_some(fused)
    });
}

/// Whether a `Quantize` or a `Dequantize` has one constant scale of `f32`, and that is positive:
/// with any other, the integers are not in the order of what they stand for.
fn is_per_tensor(graph: &Editor<'_>, node: &Node) -> bool {
    node.input(1)
        .filter(|&scale| graph.is_f32(scale))
        .and_then(|scale| graph.constant(scale)?.as_f32())
        .is_some_and(|scale| scale > 0.0)
}

/// The integers that `value` is dequantised from, annotated, if they have up to `bytes` each.
/// Blocks are left alone, since a transposed view would lose their scales.
fn annotated(graph: &mut Editor<'_>, value: Value, bytes: usize) -> Option<Value> {
    let node = graph.producer(value).filter(|_| graph.is_f32(value))?;
    match node.op {
        Op::Quantized(Dequantize(sharing, _))
            if sharing.block_size == 0 && graph.type_of(node.input(0)?)?.size() <= bytes =>
        {
            Some(graph.add_with_gaps(Op::Quantized(Annotate(sharing)), node.inputs.clone()))
        }
        Op::TransposeMatrices => {
            let inner = annotated(graph, node.input(0)?, bytes)?;
            graph.quantization(inner)?;
            Some(graph.add(Op::TransposeMatrices, &[inner]))
                .filter(|&it| scales(graph, it).is_some())
        }
        _ => None,
    }
}

fn scales(graph: &Editor<'_>, annotated: Value) -> Option<Vec<f32>> {
    Some(graph.quantization(annotated)?.scales().to_vec())
}

/// A copy of an `Apply` node, to be changed and added in its place.
struct Layer {
    op: Op,
    to: Option<DataType>,
    inputs: Vec<Option<Value>>,
}

impl Layer {
    /// The node that makes `value`, of type `to`, for one user.
    fn behind(graph: &Editor<'_>, value: Value, to: DataType) -> Option<Self> {
        let node = graph.sole_producer(value)?;
        let Op::Quantized(Apply { op, to: own }) = &node.op else { return None };
        (*own == Some(to)).then(|| Self {
            op: Op::clone(op),
            to: *own,
            inputs: node.inputs.clone(),
        })
    }

    fn input(&self, position: usize) -> Option<Value> {
        self.inputs.get(position).copied().flatten()
    }

    fn with(mut self, position: usize, value: Option<Value>) -> Self {
        self.inputs.resize(self.inputs.len().max(position + 1), None);
        self.inputs[position] = value;
        self
    }

    fn add(self, graph: &mut Editor<'_>) -> Value {
        graph.add_with_gaps(QuantizedOp::apply(self.op, self.to), self.inputs)
    }

    /// A product with a constant matrix as a layer whose weights can be packed.
    fn with_constant_matrix(self, graph: &mut Editor<'_>) -> Option<Value> {
        let matrix = self.input(WEIGHTS)?;
        (graph.constant(matrix)?.info.rank() == 2).then_some(())?;
        let weights = graph.add(Op::Transpose(None), &[matrix]);
        Some(
            Self {
                op: Op::FullyConnected(Activation::Identity),
                ..self.with(WEIGHTS, Some(weights))
            }
            .add(graph),
        )
    }

    /// Takes a bias. Integers in steps of the product's own scale are added to its sums as they are.
    fn with_bias(self, graph: &mut Editor<'_>, bias: Value) -> Self {
        let mut exact = || {
            let node = graph
                .producer(bias)
                .filter(|node| matches!(node.op, Op::Quantized(Dequantize(..))))?;
            let steps = node.input(0)?;
            let counts = graph.constant(steps)?.view().to_vec::<i32>().ok()?;
            let has_room = counts.iter().all(|count| count.unsigned_abs() <= MAX_BIAS_STEPS);
            graph.constant(self.input(WEIGHTS)?).filter(|_| has_room)?;
            let own = annotated(graph, bias, 4)?;
            let centred = graph.quantization(own)?.zero_points().iter().all(|&zero| zero == 0);
            let (own, src, weights) = (
                scales(graph, own)?,
                scales(graph, self.input(0)?)?,
                scales(graph, self.input(WEIGHTS)?)?,
            );
            let agrees = |at: usize| {
                let own = own[at % own.len()];
                (src[0] * weights[at % weights.len()] - own).abs() <= 1e-6 * own.abs()
            };
            (centred && (0..own.len().max(weights.len())).all(agrees)).then_some(steps)
        };
        let bias = exact().unwrap_or(bias);
        self.with(BIAS, Some(bias))
    }
}

/// A product of two dequantised tensors, computed on their integers.
fn product(graph: &mut Editor<'_>, node: &Node) -> Option<Value> {
    let factors =
        [annotated(graph, node.input(0)?, 1)?, annotated(graph, node.input(WEIGHTS)?, 1)?];
    let layer =
        || Layer { op: node.op.clone(), to: Some(DataType::F32), inputs: factors.map(Some).into() };
    match (&node.op, node.input(BIAS)) {
        (Op::MatMul, _) => layer().with_constant_matrix(graph).or_else(|| Some(layer().add(graph))),
        (_, Some(bias)) => Some(layer().with_bias(graph, bias).add(graph)),
        (_, None) => Some(layer().add(graph)),
    }
}

/// `product + term`, with the term as a bias or a residual.
fn added(graph: &mut Editor<'_>, product: Value, term: Value) -> Option<Value> {
    let layer = Layer::behind(graph, product, DataType::F32).filter(|_| graph.is_f32(term))?;
    let open =
        layer.op == Op::FullyConnected(Activation::Identity) && layer.input(RESIDUAL).is_none();
    let outputs = *graph.fixed_shape(layer.input(WEIGHTS).filter(|_| open)?)?.first()?;
    if layer.input(BIAS).is_none() && graph.fixed_shape(term).is_some_and(|it| it == [outputs]) {
        return Some(layer.with_bias(graph, term).add(graph));
    }
    suits_as_residual(graph, product, term).then(|| layer.with(RESIDUAL, Some(term)).add(graph))
}

fn activated(graph: &mut Editor<'_>, src: Value, function: Activation) -> Option<Value> {
    let set = |op: &mut Op| {
        op.activation_mut().filter(|own| **own == Activation::Identity).map(|own| *own = function)
    };
    if let Some(mut layer) = Layer::behind(graph, src, DataType::F32) {
        return set(&mut layer.op).map(|()| layer.add(graph));
    }
    // A clamp joins the sum before it, so that one `Quantize` can take over both.
    let mut node =
        Node::clone(&*graph.sole_producer(src).filter(|_| function.as_clamp().is_some())?);
    matches!(node.op, Op::Binary(_)).then(|| annotated(graph, node.input(0)?, 2))??;
    set(&mut node.op).map(|()| graph.add_with_gaps(node.op, node.inputs))
}

/// `Cast(integer product) * (scale of a dynamic quantisation * constant scales)` as one layer.
fn rescaled(graph: &mut Editor<'_>, sums: Value, factor: Value) -> Option<Value> {
    let cast = graph.sole_producer(sums).filter(|node| node.op == Op::Cast(DataType::F32))?;
    let layer = Layer::behind(graph, cast.input(0)?, DataType::I32)?;
    let factor =
        graph.producer(factor).filter(|node| node.op == Op::Binary(BinaryOp::Mul.into()))?;
    let is_dynamic =
        |value| graph.producer(value).is_some_and(|node| node.op == Op::Quantized(DynamicQuantize));
    let dynamic = (0..2).find(|&at| factor.input(at).is_some_and(is_dynamic))?;
    let scales = graph.constant(factor.input(1 - dynamic)?)?;
    let is_layer = matches!(layer.op, Op::FullyConnected(_));
    let suits = scales.info.element_count() == 1 || is_layer && scales.info.rank() == 1;
    (suits && scales.info.rank() <= graph.rank(sums)?).then_some(())?;

    let weights = layer.input(WEIGHTS)?;
    let info = graph.constant(weights)?.info.clone();
    let zero_points: Vec<_> =
        info.quantization()?.zero_points().iter().map(|&zero| zero.into()).collect();
    // The weights of a layer have their channels first, but not the matrices of a product.
    let zero_points =
        graph.list(&zero_points).filter(|_| layer.op != Op::MatMul || zero_points.len() == 1)?;
    let zero_points = graph.add(Op::Cast(info.data_type()), &[zero_points]);
    let annotate = Op::Quantized(Annotate(Sharing::default()));
    let weights = graph.add(annotate, &[weights, factor.input(1 - dynamic)?, zero_points]);
    let layer = layer.with(WEIGHTS, Some(weights)).with(SOURCE_PARAMETERS, factor.input(dynamic));
    Some(Layer { to: Some(DataType::F32), ..layer }.add(graph))
}

/// A node that only picks or moves elements, done before their `Dequantize` instead of after.
fn moved(graph: &mut Editor<'_>, node: &Node) -> Option<Value> {
    let picks = match &node.op {
        Op::Pool(options) => options.kind == PoolKind::Max && !may_see_only_padding(options),
        Op::Reshape { .. }
        | Op::Flatten { .. }
        | Op::Squeeze
        | Op::Unsqueeze
        | Op::Transpose(_) => true,
        Op::TransposeMatrices
        | Op::Slice
        | Op::DepthToSpace { .. }
        | Op::SpaceToDepth { .. }
        | Op::Gather(_) => true,
        _ => false,
    };
    let source = graph.producer(node.input(0)?).filter(|_| picks && node.outputs.len() == 1)?;
    let Op::Quantized(Dequantize(Sharing { block_size: 0, .. }, _)) = source.op else {
        return None;
    };
    is_per_tensor(graph, &source).then_some(())?;
    let (mut inputs, mut parameters) = (node.inputs.clone(), source.inputs.clone());
    inputs[0] = source.input(0);
    parameters[0] = Some(graph.add_with_gaps(node.op.clone(), inputs));
    Some(graph.add_with_gaps(source.op.clone(), parameters))
}

/// Whether a window can miss the input. Its maximum is then minus infinity, which no integer means.
fn may_see_only_padding(PoolOptions { kernel, sliding, .. }: &PoolOptions) -> bool {
    let is_dilated = sliding.dilations.iter().any(|&dilation| dilation > 1);
    match &sliding.pads {
        Pads::Valid => false,
        Pads::Explicit(pads) => {
            let mut sides = pads.iter().zip(kernel.iter().cycle());
            sides.any(|(&pad, &taps)| pad >= taps || pad > 0 && is_dilated)
        }
        _ => is_dilated,
    }
}

/// `value` quantised by whatever makes it, if that can.
fn quantized(
    graph: &mut Editor<'_>,
    value: Value,
    [scale, zero_point]: [Option<Value>; 2],
    to: DataType,
) -> Option<Value> {
    let quantize = |graph: &mut Editor<'_>, src| {
        graph.add_with_gaps(
            Op::Quantized(Quantize(Sharing::default(), Some(to))),
            vec![Some(src), scale, zero_point],
        )
    };
    if let Some(src) = annotated(graph, value, 2) {
        return Some(quantize(graph, src));
    }
    let node = graph.sole_producer(value)?;
    let mut layer = match &node.op {
        Op::Quantized(_) => Layer::behind(graph, value, DataType::F32)?,
        Op::Concat { .. } => {
            let part = |part| {
                let is_join =
                    graph.producer(part).is_some_and(|node| matches!(node.op, Op::Concat { .. }));
                let fused =
                    if is_join { None } else { quantized(graph, part, [scale, zero_point], to) };
                fused
                    .filter(|&it| graph.type_of(it).is_some())
                    .unwrap_or_else(|| quantize(graph, part))
            };
            let parts: Vec<_> = node.operands().map(part).collect();
            return Some(graph.add(node.op.clone(), &parts));
        }
        op => {
            let operands = match op {
                Op::Binary(_) => 2,
                Op::Pool(options) if may_see_only_padding(options) => return None,
                Op::Activation(_)
                | Op::Unary(_)
                | Op::Pool(_)
                | Op::Softmax { flatten: false, .. } => 1,
                Op::Reduce { .. } | Op::Resize { .. } => 1,
                _ => return None,
            };
            // What else it reads must be known before it is planned, as the scales are.
            let mut inputs = node.inputs.clone();
            inputs[operands..]
                .iter()
                .flatten()
                .all(|&other| graph.constant(other).is_some())
                .then_some(())?;
            for input in &mut inputs[..operands] {
                let operand = annotated(graph, (*input)?, 2)?;
                matches!(scales(graph, operand)?[..], [scale] if scale > 0.0).then_some(())?;
                *input = Some(operand);
            }
            (graph.type_of(inputs[0]?) == Some(to)).then_some(Layer {
                op: op.clone(),
                to: None,
                inputs,
            })?
        }
    };
    layer.op.activation_mut().is_none_or(|function| function.as_clamp().is_some()).then_some(())?;
    let layer = layer.with(RESULT_PARAMETERS, scale).with(RESULT_PARAMETERS + 1, zero_point);
    Some(Layer { to: Some(to), ..layer }.add(graph))
}
