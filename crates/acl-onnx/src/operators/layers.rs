//! Matmuls, convolutions and pooling.

use acl_core::{Error, Result, ensure};
use acl_graph::Value;
use acl_graph::internal::ports::{Port, mat_mul};
use acl_graph::internal::{Op, VisionOp};
use acl_graph::ops::{
    BinaryOp, ConvOptions, ConvTransposeOptions, Pads, PoolKind, PoolOptions, Sliding,
};

use super::table::{Table, direct, expanded};
use crate::node::Node;

/// The third input of Gemm.
const ADDEND: Port = Port::new(2, "C");

pub(super) const OPERATORS: Table = &[
    direct("AveragePool", average_pool),
    direct("Conv", |node| {
        ensure!(node.inputs.count() <= 3, "a convolution has at most 3 inputs");
        conv(node)
    }),
    direct("ConvTranspose", conv_transpose),
    expanded("Gemm", |node| Ok(vec![gemm(node)?])),
    direct("GlobalAveragePool", |_| Ok(Op::Pool(PoolOptions::default().kind(PoolKind::Average)))),
    direct("GlobalLpPool", |node| Ok(Op::Pool(PoolOptions::default().kind(norm(node)?)))),
    direct("GlobalMaxPool", |_| Ok(Op::Pool(PoolOptions::default()))),
    direct("LpPool", |node| Ok(Op::Pool(pooling(node)?.kind(norm(node)?)))),
    direct("MatMul", |_| Ok(Op::MatMul)),
    direct("MaxPool", max_pool),
];

pub(super) fn average_pool(node: &mut Node<'_, '_>) -> Result<Op> {
    let count_padding = node.flag("count_include_pad", false)?;
    let options = pooling(node)?.kind(PoolKind::Average).count_padding(count_padding);
    let Sliding { ceil_mode, dilations, .. } = &options.sliding;
    Ok(if count_padding && *ceil_mode && dilations.iter().any(|&dilation| dilation > 1) {
        // The specification does not say whether overhang is padding. ONNX's test of this
        // counts it, and ONNX Runtime does not. Either answer would be wrong for somebody.
        Op::Vision(VisionOp::PoolWithoutOverhang(options))
    } else {
        // For a window larger than the padded input, ONNX Runtime's divisor is by opset.
        let count_overhang = count_padding && !ceil_mode && node.opset < 19;
        Op::Pool(options.count_overhang(count_overhang))
    })
}

fn conv_transpose(node: &mut Node<'_, '_>) -> Result<Op> {
    ensure!(node.inputs.count() <= 3, "a convolution has at most 3 inputs");
    let (sliding, groups) = convolution(node)?;
    let options = ConvTransposeOptions::default().sliding(sliding).groups(groups);
    let options = options.output_padding(node.sizes("output_padding")?);
    Ok(Op::ConvTranspose(options.output_size(node.sizes("output_shape")?)))
}

fn max_pool(node: &mut Node<'_, '_>) -> Result<Op> {
    let options = pooling(node)?.indices(node.output_count() > 1);
    Ok(Op::Pool(options.column_major_indices(node.flag("storage_order", false)?)))
}

pub(super) fn sliding(node: &mut Node<'_, '_>) -> Result<Sliding> {
    let explicit = match node.sizes("pads")? {
        pads if pads.is_empty() => Pads::Valid,
        pads => Pads::Explicit(pads),
    };
    let choices = [
        ("NOTSET", explicit.clone()),
        ("", explicit),
        ("VALID", Pads::Valid),
        ("SAME_UPPER", Pads::SameUpper),
        ("SAME_LOWER", Pads::SameLower),
    ];
    let sliding = Sliding::default().pads(node.choice("auto_pad", &choices)?);
    Ok(sliding.strides(node.sizes("strides")?).dilations(node.sizes("dilations")?))
}

pub(super) fn conv(node: &mut Node<'_, '_>) -> Result<Op> {
    let (sliding, groups) = convolution(node)?;
    Ok(Op::Conv(ConvOptions::default().sliding(sliding).groups(groups)))
}

/// The movement of the window and the number of groups. Its size is that of the weights.
pub(super) fn convolution(node: &mut Node<'_, '_>) -> Result<(Sliding, usize)> {
    node.ignore::<&[i64]>("kernel_shape")?;
    Ok((sliding(node)?, node.size("group", Some(1))?))
}

pub(super) fn pooling(node: &mut Node<'_, '_>) -> Result<PoolOptions> {
    let kernel = node.sizes("kernel_shape")?;
    ensure!(!kernel.is_empty(), "attribute kernel_shape is missing");
    let sliding = sliding(node)?.ceil_mode(node.flag("ceil_mode", false)?);
    Ok(PoolOptions::default().kernel(kernel).sliding(sliding))
}

fn norm(node: &mut Node<'_, '_>) -> Result<PoolKind> {
    let p = node.size("p", Some(2))?;
    let p = p.try_into().map_err(|_| Error::unsupported(format_args!("with p {p}")))?;
    Ok(PoolKind::Norm { p })
}

/// A matmul, a scale and a sum, which the optimiser joins as it does for any other exporter's.
pub(super) fn gemm(node: &mut Node<'_, '_>) -> Result<Value> {
    let (alpha, beta) = (node.float("alpha", 1.0)?, node.float("beta", 1.0)?);
    let scales_addend = node.optional_input(ADDEND).is_some() && beta != 1.0 && beta != 0.0;
    // Without factors it becomes one layer, which sums in f32 and keeps low-precision weights.
    if alpha == 1.0 && !scales_addend {
        return scaled_matmul(node, alpha, beta);
    }
    node.in_f32(|node| scaled_matmul(node, alpha, beta))
}

fn scaled_matmul(node: &mut Node<'_, '_>, alpha: f32, beta: f32) -> Result<Value> {
    let [a, b] = [(mat_mul::LEFT, "transA"), (mat_mul::RIGHT, "transB")].map(|(port, flag)| {
        let operand = node.input(port)?;
        Ok(if node.flag(flag, false)? {
            node.add(Op::TransposeMatrices, &[operand])
        } else {
            operand
        })
    });
    let (product, addend) = (node.graph.mat_mul(a?, b?), node.optional_input(ADDEND));
    let mut scaled = |value, factor| match factor {
        1.0 => value,
        _ => node.with_number(BinaryOp::Mul, value, factor),
    };
    let product = scaled(product, alpha);
    let Some(addend) = addend.filter(|_| beta != 0.0) else { return Ok(product) };
    let addend = scaled(addend, beta);
    Ok(node.graph.binary(product, addend, BinaryOp::Add))
}
