//! Moves a fully connected layer behind the reshape that restores its batch axes.
//!
//! Exporters flatten the batch to use `Gemm`, which parts the layer from its activation or residual.

use super::editor::Editor;
use crate::ir::{Op, RESIDUAL, Value, WEIGHTS};

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        let Op::Reshape { allow_zero } = node.op else { return None };
        let layer = graph.sole_producer(node.input(0)?)?;
        let flattened = graph.producer(layer.input(0)?)?;
        if !matches!(
            (&layer.op, &flattened.op),
            (Op::FullyConnected(_), Op::Reshape { .. } | Op::ReshapeRows { .. })
        ) {
            return None;
        }
        let [columns, _] = graph.constant(layer.input(WEIGHTS)?)?.info.shape()[..] else {
            return None;
        };
        let shape = node.input(1)?;
        let keeps_rows = last_size(graph, shape)? == columns as i64 && columns > 0;
        if !keeps_rows || layer.input(RESIDUAL).is_some() {
            return None;
        }
        let (reshape, mut inputs) = (Op::ReshapeRows { allow_zero, columns }, layer.inputs.clone());
        inputs[0] = Some(graph.add(reshape, &[layer.input(0)?, shape]));
        Some(graph.add_with_gaps(layer.op.clone(), inputs))
    });
}

/// The last element of a shape, if it is a constant.
fn last_size(graph: &Editor<'_>, shape: Value) -> Option<i64> {
    let end = match graph.producer(shape) {
        Some(node) if matches!(node.op, Op::Concat { .. }) => node.operands().last()?,
        _ => shape,
    };
    graph.integers(end)?.pop()
}
