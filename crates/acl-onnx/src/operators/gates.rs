//! Gated activations, spelt out as the optimiser recognises them.

use acl_graph::ops::{Activation, BinaryOp};

use super::table::{Table, expanded};
use crate::node::{Node, Translation};

pub(super) const OPERATORS: Table = &[
    expanded("GeGLU", |node| {
        let forms = [("none", Activation::Gelu), ("tanh", Activation::GeluTanh)];
        node.choice("approximate", &forms).and_then(|function| gate(node, function))
    }),
    expanded("SwiGLU", |node| {
        node.float("alpha", 1.0).and_then(|beta| gate(node, Activation::Swish { beta }))
    }),
];

fn gate(node: &mut Node<'_, '_>, function: Activation) -> Translation {
    let result = node.in_f32(|node| {
        let [gate, value] = node.required_inputs()?;
        let activated = node.graph.activation(gate, function);
        Ok(node.graph.binary(activated, value, BinaryOp::Mul))
    })?;
    Ok(vec![result])
}
