//! Operators from bytes to bytes. Each becomes its float operator between a `Dequantize` and a
//! `Quantize`, which the optimiser joins as in any QDQ file.

use acl_core::{Error, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::ports::{Port, SRC};
use acl_graph::internal::{Inputs, Op, QuantizedOp, ScaleGranularity};
use acl_graph::ops::{Activation, BinaryOp, PoolKind, PoolOptions, ReduceOp, SoftmaxOptions};

use crate::node::{Node, Translation};
use crate::operators::integer_layers::requantized_conv;
use crate::operators::layers::{average_pool, pooling};
use crate::operators::table::{Table, expanded};

pub(super) const OPERATORS: Table = &[
    expanded("NhwcMaxPool", max_pool),
    expanded("QGemm", gemm),
    expanded("QLinearAdd", |node| binary(node, BinaryOp::Add)),
    expanded("QLinearAveragePool", windowed_average),
    expanded("QLinearConcat", concat),
    expanded("QLinearConv", conv),
    expanded("QLinearGlobalAveragePool", global_average),
    expanded("QLinearLeakyRelu", |node| {
        let slope = node.float("alpha", 0.01)?;
        unary(node, Op::Activation(Activation::LeakyRelu { slope }), None)
    }),
    expanded("QLinearMul", |node| binary(node, BinaryOp::Mul)),
    expanded("QLinearReduceMean", mean),
    expanded("QLinearSigmoid", |node| unary(node, Op::Activation(Activation::Logistic), None)),
    expanded("QLinearSoftmax", softmax),
    expanded("QLinearWhere", select),
];

const PER_TENSOR: ScaleGranularity = ScaleGranularity::PerTensor;

/// The values of the integers at `port`. Their scales and zero points follow them.
fn dequantized(node: &mut Node<'_, '_>, port: Port, by: ScaleGranularity) -> Result<Value> {
    let [src, scales] = [node.input(port)?, node.input(port.nth(1))?].map(Some);
    let inputs = Inputs::from_iter([src, scales, node.optional_input(port.nth(2))]);
    Ok(node.add_with(Op::Quantized(QuantizedOp::Dequantize(by, None)), inputs))
}

/// The output, whose scale and zero point start at `port`. It has the type of the input at `like`.
fn quantized(node: &mut Node<'_, '_>, values: Value, port: Port, like: Port) -> Translation {
    let (scale, like) = (node.input(port)?, node.input(like)?);
    let zero = node.optional_input(port.nth(1)).unwrap_or_else(|| node.number_like(0.0, like));
    let op = Op::Quantized(QuantizedOp::Quantize(PER_TENSOR, None));
    Ok(vec![node.add(op, &[values, scale, zero])])
}

/// `op` of the one tensor, and perhaps of a list.
fn unary(node: &mut Node<'_, '_>, op: Op, list: Option<Value>) -> Translation {
    let src = dequantized(node, SRC, PER_TENSOR)?;
    let result = node.add_with(op, Inputs::of([src].into_iter().chain(list)));
    quantized(node, result, SRC.nth(3), SRC)
}

fn binary(node: &mut Node<'_, '_>, op: BinaryOp) -> Translation {
    let [a, b] = [0, 3].map(|at| dequantized(node, SRC.nth(at), PER_TENSOR));
    let result = node.graph.binary(a?, b?, op);
    quantized(node, result, SRC.nth(6), SRC)
}

fn select(node: &mut Node<'_, '_>) -> Translation {
    let [if_true, if_false] = [1, 4].map(|at| dequantized(node, SRC.nth(at), PER_TENSOR));
    let result = node.add(Op::Select, &[node.input(SRC)?, if_true?, if_false?]);
    quantized(node, result, SRC.nth(7), SRC.nth(1))
}

fn concat(node: &mut Node<'_, '_>) -> Translation {
    let (axis, count) = (node.required::<i64>("axis")? as isize, node.inputs.count());
    ensure!(count % 3 == 2, "each part must have a scale and a zero point");
    let parts = (2..count).step_by(3).map(|at| dequantized(node, SRC.nth(at), PER_TENSOR));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let result = node.add(Op::Concat { axis }, &parts);
    quantized(node, result, SRC, SRC.nth(2))
}

fn softmax(node: &mut Node<'_, '_>) -> Translation {
    let (axis, opset) = (node.int("axis", -1)?, node.required::<i64>("opset")?);
    let flatten = opset < 13 && axis != -1;
    unary(node, Op::Softmax { options: SoftmaxOptions::new(axis), flatten }, None)
}

fn mean(node: &mut Node<'_, '_>) -> Translation {
    let axes = node.attribute::<&[i64]>("axes")?.map(|axes| node.graph.list(axes));
    let keep_dims = node.flag("keepdims", true)?;
    unary(node, Op::Reduce { op: ReduceOp::Mean, keep_dims, empty_means_all: true }, axes)
}

fn global_average(node: &mut Node<'_, '_>) -> Translation {
    if !node.flag("channels_last", false)? {
        return unary(node, Op::Pool(PoolOptions::default().kind(PoolKind::Average)), None);
    }
    let spatial = node.add(Op::Shape { start: 1, end: -1 }, &[node.input(SRC)?]);
    let count = node.shape_of(spatial);
    let axes = node.count_to(count);
    let axes = node.with_integer(BinaryOp::Add, axes, 1);
    let op = Op::Reduce { op: ReduceOp::Mean, keep_dims: true, empty_means_all: false };
    unary(node, op, Some(axes))
}

fn windowed_average(node: &mut Node<'_, '_>) -> Translation {
    let extents = node.flag("channels_last", false)?.then(|| kernel_rank(node));
    let op = average_pool(node)?;
    channels_first(node, extents.transpose()?, |node| unary(node, op, None))
}

fn max_pool(node: &mut Node<'_, '_>) -> Translation {
    let extents = kernel_rank(node)?;
    let op = Op::Pool(pooling(node)?);
    channels_first(node, Some(extents), |node| node.emit(op))
}

fn conv(node: &mut Node<'_, '_>) -> Translation {
    let extents = node.flag("channels_last", false)?.then(|| {
        let weights = node.optional_input(SRC.nth(3)).and_then(|it| node.constant(it));
        weights
            .map_or_else(|| kernel_rank(node), |it| Ok(it.view().info().rank().saturating_sub(2)))
    });
    channels_first(node, extents.transpose()?, |node| {
        requantized_conv(node).and_then(|op| node.emit(op))
    })
}

fn kernel_rank(node: &Node<'_, '_>) -> Result<usize> {
    let kernel = node.attributes.get("kernel_shape");
    kernel
        .map(|it| it.ints.len())
        .ok_or_else(|| Error::invalid("attribute kernel_shape is missing"))
}

/// What `layer` makes of the first input. With a number of `extents`, the channels of that input
/// and of the result come after those.
fn channels_first(
    node: &mut Node<'_, '_>,
    extents: Option<usize>,
    layer: impl FnOnce(&mut Node<'_, '_>) -> Translation,
) -> Translation {
    let Some(extents) = extents else { return layer(node) };
    let src = node.channels_first(node.input(SRC)?, extents);
    node.inputs.set(SRC, src);
    Ok(layer(node)?.into_iter().map(|result| node.channels_last(result, extents)).collect())
}

fn gemm(node: &mut Node<'_, '_>) -> Translation {
    let (right, addend, result) = (SRC.nth(3), SRC.nth(6), SRC.nth(7));
    let is_transposed = [node.flag("transA", false)?, node.flag("transB", false)?];
    let per_output = ScaleGranularity::PerChannel { axis: isize::from(!is_transposed[1]) };
    let mut operands = [dequantized(node, SRC, PER_TENSOR)?, dequantized(node, right, per_output)?];
    for (operand, _) in operands.iter_mut().zip(is_transposed).filter(|&(_, it)| it) {
        *operand = node.add(Op::TransposeMatrices, &[*operand]);
    }
    let mut values = node.graph.mat_mul(operands[0], operands[1]);
    if let Some(steps) = node.optional_input(addend) {
        let scales = [node.input(SRC.nth(1))?, node.input(right.nth(1))?];
        let scales = node.graph.binary(scales[0], scales[1], BinaryOp::Mul);
        let shape = node.shape_of(scales);
        let steps = node.add(Op::Expand, &[steps, shape]);
        let op = QuantizedOp::Dequantize(ScaleGranularity::PerChannel { axis: -1 }, None);
        let bias = node.add(Op::Quantized(op), &[steps, scales]);
        values = node.plus(values, Some(bias));
    }
    let alpha = node.float("alpha", 1.0)?;
    let values = node.with_number(BinaryOp::Mul, values, alpha);
    if node.inputs.has(result) { quantized(node, values, result, SRC) } else { Ok(vec![values]) }
}
