//! Packs a depthwise convolution, with the plain ones before and after it, as one [`ConvChain`].
//! That pays only where the tensors between them would not stay in cache.
//!
//! In 8 bits, the last layer also takes over the residual sum that follows it. Layers in floats have
//! done that already.

use std::collections::HashSet;
use std::sync::Arc;

use acl_runtime::internal::ConvChain;
use acl_runtime::ops::{BinaryOp, Conv};

use super::conv_layer::{ConvLayer, Kind, result_encoding};
use super::guessing::GUESSING;
use crate::ir::ports::layer::RESIDUAL;
use crate::ir::ports::on_quantized::{RESULT_SCALE, RESULT_ZERO_POINT};
use crate::ir::ports::{SRC, binary};
use crate::ir::{BareLayer, Configured, Inputs, Node, Op, Packed, ValueId};
use crate::passes::editor::Editor;

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(|graph, node| {
        let (a, b) = (node.input(binary::LEFT)?, node.input(binary::RIGHT)?);
        with_sum(graph, node, a, b).or_else(|| with_sum(graph, node, b, a))
    });

    let layers = graph.nodes().filter_map(|node| ConvLayer::of(graph, node));
    let pointwise = layers.filter(|layer| layer.kind == Kind::Pointwise);
    let projected: HashSet<_> =
        pointwise.filter_map(|layer| Some(layer.before(graph)?.node.outputs[0])).collect();
    graph.rewrite(|graph, node| {
        let last = ConvLayer::of(graph, node)?;
        // A chain is made at its last node, so none ends where a pointwise layer goes on.
        if last.kind == Kind::Depthwise && projected.contains(&node.outputs[0]) {
            return None;
        }
        let before = layers_before(graph, &last);
        let configured = (!before.is_empty()).then(|| last.configure(graph))??;
        pack(graph, node, &before, &last, configured, node.input(RESIDUAL))
    });
}

/// The layer that makes `term`, and the quantised `sum` of that and `residual`, as one node.
fn with_sum(
    graph: &mut Editor<'_>,
    sum: &Node,
    term: ValueId,
    residual: ValueId,
) -> Option<ValueId> {
    let Op::OnQuantized { op, .. } = &sum.op else { return None };
    let Op::Binary(options) = **op else { return None };
    let last = ConvLayer::making(graph, term).filter(|_| options.op == BinaryOp::Add)?;
    let shapes = graph.fixed_shape(term).zip(graph.fixed_shape(residual));
    if last.kind == Kind::Depthwise || shapes.is_some_and(|(own, other)| own != other) {
        return None;
    }
    let encodings = [graph.encoding(residual)?, result_encoding(graph, sum)?];
    let (layer, _) = last.configure(graph)?;
    let adding = layer.adding(encodings, options.activation)?;
    let bare = BareLayer { layer, activation: options.activation };
    pack(graph, sum, &layers_before(graph, &last), &last, (adding, Some(bare)), Some(residual))
}

/// The layers that make a chain with `last`, if one pays.
fn layers_before(graph: &Editor<'_>, last: &ConvLayer) -> Vec<ConvLayer> {
    let mut chain = match (last.kind, last.before(graph)) {
        (Kind::Pointwise, Some(layer)) if layer.kind == Kind::Depthwise => vec![layer],
        (Kind::Depthwise, _) => Vec::new(),
        _ => return Vec::new(),
    };
    // A layer of many channels may take a transform. Those do not run in bands, and would keep the
    // other layers from doing so.
    let first = chain.first().unwrap_or(last).before(graph);
    let has_few_channels =
        |layer: &ConvLayer| graph.guess(layer.src, GUESSING).is_some_and(|src| src.shape()[1] < 16);
    chain.splice(..0, first.filter(|it| it.kind != Kind::Other || has_few_channels(it)));

    let between = chain.iter().filter_map(|layer| graph.guess(layer.node.outputs[0], GUESSING));
    let bytes: usize = between.map(|info| info.storage_bytes()).sum();
    if bytes > graph.ctx.cpu().caches().l2 / 2 { chain } else { Vec::new() }
}

/// One node in the place of `end`, whose last layer is configured with a residual and without. A
/// layer that cannot be configured is left for `pack_weights`, which reports why.
fn pack(
    graph: &mut Editor<'_>,
    end: &Node,
    before: &[ConvLayer],
    last: &ConvLayer,
    (layer, bare): (Conv, Option<BareLayer<Conv>>),
    residual: Option<ValueId>,
) -> Option<ValueId> {
    let src = before.first().unwrap_or(last).src;
    let configured = before.iter().map(|layer| Some(layer.configure(graph)?.0));
    let before: Vec<_> = configured.collect::<Option<_>>()?;
    let ending_in = |last: Conv| match &before[..] {
        [] => Some(Configured(Arc::new(last))),
        before => {
            let (src, layers) = (graph.guess(src, GUESSING)?, [before, &[last]].concat());
            Some(Configured(Arc::new(ConvChain::new(graph.ctx, src, layers).ok()?)))
        }
    };
    let bare = match bare {
        Some(BareLayer { layer, activation }) => {
            Some(BareLayer { layer: ending_in(layer)?, activation })
        }
        None => None,
    };
    let mut op = Op::Packed(Packed { layer: ending_in(layer)?, bare, is_fully_connected: false });
    let mut inputs = Inputs::default().with(SRC, src).with(RESIDUAL, residual);
    if let Op::OnQuantized { to, .. } = end.op {
        op = op.on_quantized(to);
        for port in [RESULT_SCALE, RESULT_ZERO_POINT] {
            inputs.set(port, end.input(port));
        }
    }
    Some(graph.add_with_gaps(op, inputs))
}
