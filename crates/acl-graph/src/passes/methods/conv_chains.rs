//! Packs a depthwise convolution, with the plain ones before and after it, as one [`ConvChain`].
//!
//! That pays only where the tensors between them would not stay in cache.

use std::collections::HashSet;
use std::sync::Arc;

use acl_core::DataType;
use acl_runtime::internal::{ConvChain, has_half_precision};
use acl_runtime::ops::Conv;

use super::guessing::GUESSING;
use crate::ir::ports::SRC;
use crate::ir::ports::layer::{BIAS, RESIDUAL, WEIGHTS};
use crate::ir::{BareLayer, Configured, Inputs, Node, Op, Packed, ValueId};
use crate::lower::layers::{Layer, LayerSpec};
use crate::passes::editor::Editor;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Pointwise,
    Depthwise,
    Other,
}

pub(super) fn run(graph: &mut Editor<'_>) {
    let pointwise = graph.nodes().filter(|node| kind(graph, node) == Some(Kind::Pointwise));
    let projected: HashSet<_> = pointwise.filter_map(|node| node.input(SRC)).collect();
    graph.rewrite(|graph, node| {
        let output = node.outputs[0];
        let is_projected = projected.contains(&output) && graph.uses(output) == 1;
        let chain = chain_ending_in(graph, node, is_projected)?;
        let between = chain[1..].iter().filter_map(|node| graph.guess(node.input(SRC)?, GUESSING));
        let bytes: usize = between.map(|info| info.storage_bytes()).sum();
        (bytes > graph.ctx.cpu().caches().l2 / 2).then(|| pack(graph, &chain))?
    });
}

/// A chain is made at its last node, so none ends where only a pointwise layer reads the output.
fn chain_ending_in(graph: &Editor<'_>, last: &Node, is_projected: bool) -> Option<Vec<Node>> {
    let mut chain = match kind(graph, last)? {
        Kind::Pointwise => match layer_before(graph, last)? {
            (depthwise, Kind::Depthwise) => vec![depthwise, last.clone()],
            _ => return None,
        },
        Kind::Depthwise if !is_projected => vec![last.clone()],
        Kind::Depthwise | Kind::Other => return None,
    };
    if let Some((first, kind)) = layer_before(graph, &chain[0])
        && (kind != Kind::Other || has_few_channels(graph, &first))
    {
        chain.insert(0, first);
    }
    Some(chain)
}

/// The convolution whose output only `node` reads, unless it adds a residual.
fn layer_before(graph: &Editor<'_>, node: &Node) -> Option<(Node, Kind)> {
    let producer = graph.sole_producer(node.input(SRC)?)?;
    let kind = kind(graph, &producer).filter(|_| !producer.inputs.has(RESIDUAL))?;
    Some((Node::clone(&producer), kind))
}

/// With more, it may take a transform. Those do not run in bands, and would keep the other layers
/// from doing so.
fn has_few_channels(graph: &Editor<'_>, node: &Node) -> bool {
    let src = node.input(SRC).and_then(|src| graph.guess(src, GUESSING));
    src.is_some_and(|src| src.shape()[1] < 16)
}

/// The kind of a two-dimensional convolution with constant weights and bias of its own.
fn kind(graph: &Editor<'_>, node: &Node) -> Option<Kind> {
    let (Op::Conv(options), &[output]) = (&node.op, &node.outputs[..]) else { return None };
    let is_half = graph.type_of(output) == Some(DataType::F16) && has_half_precision(graph.ctx);
    let is_native = is_half || graph.is_f32(output);
    let weights = node.input(WEIGHTS).filter(|&it| is_native && !graph.is_shared(it))?;
    node.input(BIAS).is_none_or(|bias| graph.constant(bias).is_some()).then_some(())?;
    match (options.groups, &*graph.constant(weights)?.info.shape()) {
        (1, [_, _, 1, 1]) => Some(Kind::Pointwise),
        (2.., [outputs, 1, _, _]) if *outputs == options.groups => Some(Kind::Depthwise),
        (_, [_, _, _, _]) => Some(Kind::Other),
        _ => None,
    }
}

/// A layer that cannot be configured is left for `pack_weights`, which reports why.
fn pack(graph: &mut Editor<'_>, chain: &[Node]) -> Option<ValueId> {
    let (ctx, last, src) = (graph.ctx, chain.last()?, chain[0].input(SRC)?);
    let layer = |node: &Node| Layer::new(ctx, &node.op, spec(graph, node)?).ok();
    let layers: Vec<_> = chain.iter().map(layer).collect::<Option<_>>()?;
    let (own_last, before) = layers.split_last()?;
    let ending_in = |last: &Layer| {
        let convs = before.iter().chain([last]).map(as_conv).collect::<Option<_>>()?;
        Some(Configured(Arc::new(ConvChain::new(ctx, graph.guess(src, GUESSING)?, convs).ok()?)))
    };
    let bare = match own_last.bare(ctx, &last.op, spec(graph, last)?).ok()? {
        Some(BareLayer { layer, activation }) => {
            Some(BareLayer { layer: ending_in(&layer)?, activation })
        }
        None => None,
    };
    let packed = Packed { layer: ending_in(own_last)?, bare };
    let inputs = Inputs::of([src]).with(RESIDUAL, last.input(RESIDUAL));
    Some(graph.add_with_gaps(Op::Packed(packed), inputs))
}

fn spec<'a>(graph: &'a Editor<'_>, node: &Node) -> Option<LayerSpec<'a>> {
    let constant = |port| Some(graph.constant(node.input(port)?)?.view().into());
    Some(LayerSpec {
        src: graph.guess(node.input(SRC)?, GUESSING)?,
        weights: constant(WEIGHTS)?,
        bias: constant(BIAS),
        residual: node.inputs.has(RESIDUAL),
    })
}

fn as_conv(layer: &Layer) -> Option<Conv> {
    if let Layer::Conv(conv) = layer { Some(conv.clone()) } else { None }
}
