//! Turns matmuls with a constant matrix into layers whose weights can be packed.

use acl_runtime::ops::Activation;

use super::editor::Editor;
use crate::ir::Op;
use crate::ir::ports::mat_mul::{LEFT, RIGHT};

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        let (src, matrix) = (node.input(LEFT)?, node.input(RIGHT)?);
        let suitable = graph.constant(matrix)?.info.rank() == 2 && graph.is_float(matrix);
        (node.op == Op::MatMul && suitable).then(|| {
            let weights = graph.add(Op::Transpose(None), &[matrix]);
            graph.add(Op::FullyConnected(Activation::Identity), &[src, weights])
        })
    });
}
