//! Packs a depthwise convolution, with the plain ones before and after it, as one [`ConvChain`].
//!
//! That pays only where the tensors between them would not stay in cache.

use std::collections::HashSet;
use std::sync::Arc;

use acl_runtime::internal::ConvChain;
use acl_runtime::ops::Conv;

use super::GUESSING;
use crate::ir::{BIAS, Configured, Node, Op, Packed, RESIDUAL, Value, WEIGHTS};
use crate::lower::layers::{Layer, Operands};
use crate::passes::editor::Editor;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Pointwise,
    Depthwise,
    Other,
}

pub(super) fn run(graph: &mut Editor<'_>) {
    let pointwise = graph.nodes().filter(|node| kind(graph, node) == Some(Kind::Pointwise));
    let projected: HashSet<_> = pointwise.filter_map(|node| node.input(0)).collect();
    graph.rewrite(|graph, node| {
        let before = |node: &Node| {
            let producer = graph.sole_producer(node.input(0)?)?;
            let kind = kind(graph, &producer).filter(|_| producer.input(RESIDUAL).is_none())?;
            Some((producer, kind))
        };
        let mut chain = vec![node.clone()];
        match kind(graph, node)? {
            Kind::Pointwise => {
                let (depthwise, _) = before(node).filter(|(_, kind)| *kind == Kind::Depthwise)?;
                chain.insert(0, Node::clone(&depthwise));
            }
            // A chain is made at its last node.
            Kind::Depthwise
                if projected.contains(&node.outputs[0]) && graph.uses(node.outputs[0]) == 1 =>
            {
                return None;
            }
            Kind::Depthwise => {}
            Kind::Other => return None,
        }
        // Transforms do not run in bands, and would keep the others from doing so.
        let is_plain = |node: &Node| {
            let src = node.input(0).and_then(|src| graph.guess(src, GUESSING));
            src.is_some_and(|src| src.shape()[1] < 16)
        };
        if let Some((first, _)) =
            before(&chain[0]).filter(|(node, kind)| *kind != Kind::Other || is_plain(node))
        {
            chain.insert(0, Node::clone(&first));
        }
        let between = chain[1..].iter().filter_map(|node| graph.guess(node.input(0)?, GUESSING));
        let bytes: usize = between.map(|info| info.storage_bytes()).sum();
        (bytes > graph.ctx.cpu().caches().l2 / 2).then(|| pack(graph, &chain))?
    });
}

/// The kind of a two-dimensional convolution with constant weights and bias of its own.
fn kind(graph: &Editor<'_>, node: &Node) -> Option<Kind> {
    let (Op::Conv(options), &[output]) = (&node.op, &node.outputs[..]) else { return None };
    let weights = node.input(WEIGHTS).filter(|&it| graph.is_f32(output) && !graph.is_shared(it))?;
    node.input(BIAS).is_none_or(|bias| graph.constant(bias).is_some()).then_some(())?;
    match (options.groups, &*graph.constant(weights)?.info.shape()) {
        (1, [_, _, 1, 1]) => Some(Kind::Pointwise),
        (2.., [outputs, 1, _, _]) if *outputs == options.groups => Some(Kind::Depthwise),
        (_, [_, _, _, _]) => Some(Kind::Other),
        _ => None,
    }
}

/// A layer that cannot be configured is left for `pack_weights`, which reports why.
fn pack(graph: &mut Editor<'_>, chain: &[Node]) -> Option<Value> {
    let (ctx, last, src) = (graph.ctx, chain.last()?, chain[0].input(0)?);
    let layer = |node: &Node| Layer::new(ctx, &node.op, operands(graph, node)?).ok();
    let layers: Vec<_> = chain.iter().map(layer).collect::<Option<_>>()?;
    let (own_last, before) = layers.split_last()?;
    let ending_in = |last: &Layer| {
        let convs = before.iter().chain([last]).map(as_conv).collect::<Option<_>>()?;
        Some(Configured(Arc::new(ConvChain::new(ctx, graph.guess(src, GUESSING)?, convs).ok()?)))
    };
    let bare = match own_last.bare(ctx, &last.op, operands(graph, last)?).ok()? {
        Some((bare, activation)) => Some((ending_in(&bare)?, activation)),
        None => None,
    };
    let packed = Packed { layer: ending_in(own_last)?, bare };
    Some(graph.add_with_gaps(Op::Packed(packed), vec![Some(src), None, None, last.input(RESIDUAL)]))
}

fn operands<'a>(graph: &'a Editor<'_>, node: &Node) -> Option<Operands<'a>> {
    let constant = |position| Some(graph.constant(node.input(position)?)?.view().into());
    Some(Operands {
        src: graph.guess(node.input(0)?, GUESSING)?,
        weights: constant(WEIGHTS)?,
        bias: constant(BIAS),
        residual: node.input(RESIDUAL).is_some(),
    })
}

fn as_conv(layer: &Layer) -> Option<Conv> {
    if let Layer::Conv(conv) = layer { Some(conv.clone()) } else { None }
}
