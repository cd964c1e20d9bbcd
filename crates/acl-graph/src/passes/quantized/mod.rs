//! Keeps a quantised network in 8 bits from end to end.
//!
//! Exporters write each layer in floats, between a `Dequantize` of its inputs and a `Quantize` of
//! its result. A matmul first takes over the former, and then what follows it. Other nodes are
//! taken over when their result is quantised. It runs before constants are folded, which would turn
//! the weights into floats.

mod annotate;
mod blocks;
mod integer_node;
mod matmul;
mod movement;
mod result;

use acl_runtime::ops::{Activation, BinaryOp};
use integer_node::IntegerNode;

use super::editor::Editor;
use crate::ir::ports::{SRC, binary};
use crate::ir::{Node, Op, QuantizedOp, ValueId};

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        let fused = fuse(graph, node)?;
        // What the integer operators refuse, such as a sum that could overflow, stays in floats.
        let has_type = graph.type_of(fused)? == graph.type_of(node.outputs[0])?;
        (has_type && graph.is_accepted(fused)).then_some(fused)
    });
}

fn fuse(graph: &mut Editor<'_>, node: &Node) -> Option<ValueId> {
    match &node.op {
        Op::MatMul => matmul::on_integers(graph, node).or_else(|| blocks::on_codes(graph, node)),
        Op::Conv(_) | Op::ConvTranspose(_) | Op::FullyConnected(_) => {
            matmul::on_integers(graph, node)
        }
        Op::OnQuantized { op, .. } if **op == Op::MatMul => {
            matmul::with_constant_parameters(graph, IntegerNode::of(node)?)
        }
        Op::Quantized(QuantizedOp::Annotate(_)) => graph.folded(node.outputs[0]),
        Op::Quantized(QuantizedOp::Quantize(..)) => result::take_over(graph, node),
        Op::Activation(function) => matmul::activated(graph, node.input(SRC)?, *function),
        Op::Binary(options) if options.activation == Activation::Identity => {
            let (a, b) = (node.input(binary::LEFT)?, node.input(binary::RIGHT)?);
            let rule = match options.op {
                BinaryOp::Add => matmul::added,
                BinaryOp::Mul => matmul::rescaled,
                _ => return None,
            };
            rule(graph, a, b).or_else(|| rule(graph, b, a))
        }
        _ => movement::before_dequantize(graph, node),
    }
}
