//! The layers and activations that ONNX Runtime's optimiser joins. They are taken apart again.

use acl_core::{Error, Result};
use acl_graph::Value;
use acl_graph::internal::Op;
use acl_graph::internal::ports::{SRC, layer};
use acl_graph::ops::{Activation, BinaryOp, ReduceOp};

use crate::node::{Node, Translation};
use crate::operators::layers::{conv, gemm};
use crate::operators::recurrent::named_activation;
use crate::operators::table::{Table, direct, expanded};

pub(super) const OPERATORS: Table = &[
    expanded("BiasGelu", |node| biased(node, Activation::Gelu)),
    expanded("FastGelu", |node| biased(node, Activation::GeluTanh)),
    expanded("FusedConv", fused_conv),
    expanded("FusedGemm", fused_gemm),
    expanded("FusedMatMul", fused_matmul),
    direct("Gelu", |_| Ok(Op::Activation(Activation::Gelu))),
    expanded("GemmFastGelu", matmul_gelu),
    direct("QuickGelu", |node| {
        Ok(Op::Activation(Activation::Swish { beta: node.float("alpha", 1.702)? }))
    }),
    expanded("TransposeMatMul", fused_matmul),
];

fn biased(node: &mut Node<'_, '_>, function: Activation) -> Translation {
    let sum = node.plus(node.input(SRC)?, node.optional_input(SRC.nth(1)));
    Ok(vec![node.graph.activation(sum, function)])
}

fn matmul_gelu(node: &mut Node<'_, '_>) -> Translation {
    let [src, matrix] = node.required_inputs()?;
    let product = node.graph.mat_mul(src, matrix);
    let sum = node.plus(product, node.optional_input(layer::BIAS));
    Ok(vec![node.graph.activation(sum, Activation::GeluTanh)])
}

fn fused_conv(node: &mut Node<'_, '_>) -> Translation {
    let parameters: &[f32] = node.attribute("activation_params")?.unwrap_or_default();
    let function = activation(node, [0, 1, 2].map(|at| parameters.get(at).copied()))?;
    let op = conv(node)?;
    let result = node.add_with(op, node.inputs.before(layer::RESIDUAL));
    let sum = node.plus(result, node.optional_input(layer::RESIDUAL));
    Ok(vec![node.graph.activation(sum, function)])
}

fn fused_gemm(node: &mut Node<'_, '_>) -> Translation {
    let [alpha, beta, gamma] =
        ["activation_alpha", "activation_beta", "activation_gamma"].map(|it| node.attribute(it));
    let (function, result) = (activation(node, [alpha?, beta?, gamma?])?, gemm(node)?);
    Ok(vec![node.graph.activation(result, function)])
}

fn activation(
    node: &mut Node<'_, '_>,
    [alpha, beta, gamma]: [Option<f32>; 3],
) -> Result<Activation> {
    Ok(match node.attribute("activation")?.unwrap_or(&b""[..]) {
        b"" => Activation::Identity,
        b"Clip" => {
            let bounds = alpha.zip(beta).ok_or_else(|| Error::invalid("Clip needs two bounds"))?;
            Activation::Clamp { min: bounds.0, max: bounds.1 }
        }
        b"HardSwish" => Activation::HardSwish,
        b"Selu" => Activation::Selu {
            alpha: alpha.unwrap_or(1.673_263_2),
            gamma: gamma.unwrap_or(1.050_701),
        },
        name => named_activation(name, &mut alpha.into_iter(), &mut beta.into_iter())?,
    })
}

fn fused_matmul(node: &mut Node<'_, '_>) -> Translation {
    let [a, b] = node.required_inputs()?;
    let (a, b) = (operand(node, a, "A")?, operand(node, b, "B")?);
    let product = node.graph.mat_mul(a, b);
    Ok(vec![match node.float("alpha", 1.0)? {
        1.0 => product,
        alpha => node.with_number(BinaryOp::Mul, product, alpha),
    }])
}

fn operand(node: &mut Node<'_, '_>, mut value: Value, letter: &str) -> Result<Value> {
    if node.flag(&format!("transBatch{letter}"), false)? {
        // The first axis goes behind the batch, whose axes are one for that while.
        let dims = [(0, 1), (1, -1), (-1, isize::MAX)];
        let [first, batch, last] =
            dims.map(|(start, end)| node.add(Op::Shape { start, end }, &[value]));
        let matrices = node.total(ReduceOp::Prod, batch);
        let flat = node.with_sizes(value, &[first, matrices, last]);
        let swapped = node.graph.permute(flat, &[1, 0, 2]);
        value = node.with_sizes(swapped, &[batch, first, last]);
    }
    let is_transposed = node.flag(&format!("trans{letter}"), false)?;
    Ok(if is_transposed { node.add(Op::TransposeMatrices, &[value]) } else { value })
}
