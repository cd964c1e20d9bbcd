//! Recognises SwiGLU and GeGLU: an activation of one layer's result times another's.
//!
//! It comes before activations move into layers, so that the two layers can be joined.

use acl_runtime::ops::{Activation, BinaryOp};

use super::editor::Editor;
use crate::ir::Op;
use crate::ir::ports::{SRC, binary};

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        let (a, b) = (node.input(binary::LEFT)?, node.input(binary::RIGHT)?);
        if node.op != Op::Binary(BinaryOp::Mul.into()) {
            return None;
        }
        [(a, b), (b, a)].into_iter().find_map(|(activated, value)| {
            let activation = graph.sole_producer(activated)?;
            let Op::Activation(
                function @ (Activation::Swish { .. } | Activation::Gelu | Activation::GeluTanh),
            ) = activation.op
            else {
                return None;
            };
            let (gate, sizes) = (activation.input(SRC)?, graph.sizes(value)?);
            // Convolutions do better to keep their activations.
            let are_rows = sizes.len() <= 3 && graph.sizes(gate)?.last() == sizes.last();
            let are_floats = graph.is_float(gate) && graph.type_of(gate) == graph.type_of(value);
            (are_rows && are_floats).then(|| graph.add(Op::Gate(function), &[gate, value]))
        })
    });
}
