//! The first layer of BERT and its kin: three lookups, their sum and a normalisation.

use acl_core::DataType;
use acl_graph::Value;
use acl_graph::internal::ports::SRC;
use acl_graph::internal::{Inputs, Op, QuantizedOp, ScaleGranularity};
use acl_graph::ops::{BinaryOp, LayerNormOptions, ReduceOp};

use crate::node::{Node, Translation};
use crate::operators::table::{Table, expanded};

pub(super) const OPERATORS: Table = &[
    expanded("EmbedLayerNormalization", |node| {
        node.ignore::<i64>("mask_index_type")?;
        embed(node, node.optional_input(SRC.nth(8)))
    }),
    expanded("QEmbedLayerNormalization", quantized_embed),
];

/// The tables and the parameters of the norm each have a scale and a zero point, after the mask.
fn quantized_embed(node: &mut Node<'_, '_>) -> Translation {
    for port in (2..7).map(|at| SRC.nth(at)) {
        let Some(codes) = node.optional_input(port) else { continue };
        let (scale, zero_point) = (node.input(port.nth(6))?, node.optional_input(port.nth(11)));
        let op = Op::Quantized(QuantizedOp::Dequantize(ScaleGranularity::PerTensor, None));
        let values = node.add_with(op, Inputs::from_iter([Some(codes), Some(scale), zero_point]));
        node.inputs.set(port, values);
    }
    embed(node, None)
}

/// The outputs are the result, the count of each sequence's tokens, and the sum.
fn embed(node: &mut Node<'_, '_>, positions: Option<Value>) -> Translation {
    let [tokens, words, places, scale, shift] = [0, 2, 3, 5, 6].map(|at| node.input(SRC.nth(at)));
    let (tokens, scale) = (tokens?, scale?);
    let [_, segment_ids, _, _, segments, _, _, mask] = node.leading_inputs();
    let positions = positions.unwrap_or_else(|| {
        let length = node.size_along(tokens, 1);
        node.count_to(length)
    });
    let mut rows = |(table, indices)| {
        let rows = node.item(table, indices);
        node.add(Op::Widen, &[rows])
    };
    let (words, places) = (rows((words?, tokens)), rows((places?, positions)));
    let segments = segments.zip(segment_ids).map(rows);
    let sum = node.plus(words, Some(places));
    let sum = node.plus(sum, segments);
    let options = LayerNormOptions::new(-1).epsilon(node.float("epsilon", 1e-12)?);
    let result = node.add(Op::LayerNorm(options), &[sum, scale, shift?]);
    let [result, sum] = [result, sum].map(|it| node.add(Op::CastLike, &[it, scale]));

    let counts = match mask {
        Some(mask) => {
            let is_token = node.with_number(BinaryOp::Equal, mask, 1.0);
            let operands =
                [node.add(Op::Cast(DataType::I32), &[is_token]), node.graph.list(&[1i64])];
            let op = Op::Reduce { op: ReduceOp::Sum, keep_dims: false, empty_means_all: false };
            node.add(op, &operands)
        }
        None => {
            let operands = [node.graph.scalar(0i32), node.size_along(tokens, 0)];
            node.add(Op::Expand, &operands)
        }
    };
    Ok(vec![result, counts, sum])
}
