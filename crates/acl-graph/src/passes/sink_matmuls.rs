//! Moves a fully connected layer behind the reshape that restores its batch axes.
//!
//! Exporters flatten the batch to use `Gemm`, which parts the layer from its activation or
//! residual.

use super::editor::Editor;
use crate::ir::ports::layer::{RESIDUAL, WEIGHTS};
use crate::ir::ports::{SRC, reshape};
use crate::ir::{Op, ValueId};

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        let Op::Reshape { allow_zero } = node.op else { return None };
        let layer = graph.sole_producer(node.input(SRC)?)?;
        let flattened = graph.producer(layer.input(SRC)?)?;
        if !matches!(
            (&layer.op, &flattened.op),
            (Op::FullyConnected(_), Op::Reshape { .. } | Op::ReshapeRows { .. })
        ) {
            return None;
        }
        let [columns, _] = graph.constant(layer.input(WEIGHTS)?)?.info.shape()[..] else {
            return None;
        };
        let shape = node.input(reshape::SHAPE)?;
        let keeps_rows = last_size(graph, shape)? == columns as i64 && columns > 0;
        if !keeps_rows || layer.inputs.has(RESIDUAL) {
            return None;
        }
        let rows = graph.add(Op::ReshapeRows { allow_zero, columns }, &[layer.input(SRC)?, shape]);
        Some(graph.add_with_gaps(layer.op.clone(), layer.inputs.clone().with(SRC, rows)))
    });
}

/// The last element of a shape, if it is a constant.
fn last_size(graph: &Editor<'_>, shape: ValueId) -> Option<i64> {
    let end = match graph.producer(shape) {
        Some(node) if matches!(node.op, Op::Concat { .. }) => node.operands().last()?,
        _ => shape,
    };
    graph.integers(end)?.pop()
}
