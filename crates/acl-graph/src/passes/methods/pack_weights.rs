//! Configures each layer that has constant weights, once for all plans and threads.
//!
//! Layers with equal weights share one packed copy, whichever graphs they are in. The editor drops
//! the original as soon as its last layer is packed.

use std::sync::Arc;

use acl_core::internal::ResultExt;
use acl_core::{ErrorKind, Result, TensorInfo};
use acl_runtime::internal::SharesWeights;
use acl_runtime::ops::{FullyConnected, Recurrent, RecurrentOptions, Weights};

use super::GUESSING;
use super::recent::{Order, Recent};
use crate::ir::{
    BIAS, BLOCK_WEIGHTS, BlockFormat, Configured, Constant, Node, Op, Packed, QuantizedOp,
    RESIDUAL, WEIGHTS,
};
use crate::lower::layers::{Layer, Operands};
use crate::lower::recurrent::{self, RECURRENT_WEIGHTS};
use crate::passes::editor::Editor;

/// The height and width that are assumed when shape inference gives none.
const TYPICAL_EXTENT: usize = 56;

/// Something that holds packed weights.
#[allow(clippy::large_enum_variant, reason = "only a few exist at a time")]
enum Holder {
    Layer(Layer),
    Blocks(BlockFormat, FullyConnected),
    Recurrent(Recurrent),
}

pub(super) fn run(graphs: &mut [Editor<'_>]) -> Result<()> {
    let mut layers = Vec::new();
    for (at, graph) in graphs.iter().enumerate() {
        let layer = |node: &Node| {
            Some((Order::of(graph.constant(node.input(WEIGHTS)?)?), at, node.clone()))
        };
        layers.extend(graph.nodes().filter(|node| is_layer(&node.op)).filter_map(layer));
    }
    layers.sort_by(|a, b| a.0.cmp(&b.0));

    let mut recent = Recent::new();
    for (order, at, node) in layers {
        recent.advance(&order);
        let mut packer = Packer { graph: &graphs[at], node: &node, recent: &mut recent };
        let (op, dropped) = match &node.op {
            Op::Recurrent(options) => (packer.recurrent(options), &RECURRENT_WEIGHTS[..]),
            Op::Quantized(QuantizedOp::BlockProduct(format)) => {
                (packer.blocks(*format), &BLOCK_WEIGHTS[..])
            }
            op => (packer.layer(op), &[WEIGHTS, BIAS][..]),
        };
        match op {
            // A body may never run. If it does, planning reports the same.
            Err(error) if at > 0 && error.kind() != ErrorKind::OutOfMemory => {}
            op => {
                if let Some(op) = op.within(node.place())? {
                    graphs[at].substitute(node.outputs[0], op, dropped);
                }
            }
        }
    }
    Ok(())
}

fn is_layer(op: &Op) -> bool {
    match op {
        Op::FullyConnected(_) | Op::Conv(_) | Op::ConvTranspose(_) | Op::Recurrent(_) => true,
        Op::Quantized(QuantizedOp::Apply { op, .. }) => is_layer(op),
        _ => matches!(op, Op::Quantized(QuantizedOp::BlockProduct(_))),
    }
}

/// Packs one node. Each method gives `None` if a parameter is not constant.
struct Packer<'a> {
    graph: &'a Editor<'a>,
    node: &'a Node,
    recent: &'a mut Recent<Holder>,
}

impl<'a> Packer<'a> {
    /// The inputs at these positions, if all that are present are constant.
    fn constants<const N: usize>(&self, at: [usize; N]) -> Option<[Option<&'a Constant>; N]> {
        let (graph, inputs) = (self.graph, at.map(|at| self.node.input(at)));
        let all_are = inputs.iter().flatten().all(|&input| graph.constant(input).is_some());
        all_are.then(|| inputs.map(|input| graph.constant(input?)))
    }

    fn layer(&mut self, op: &Op) -> Result<Option<Op>> {
        if let Op::Quantized(QuantizedOp::Apply { op, to }) = op {
            return Ok(self.layer(op)?.map(|op| QuantizedOp::apply(op, *to)));
        }
        let Some([Some(weights), bias]) = self.constants([WEIGHTS, BIAS]) else { return Ok(None) };
        let ctx = self.graph.ctx;
        let operands = Operands {
            src: &self.likely_src(op, &weights.info)?,
            weights: weights.view().into(),
            bias: bias.map(|bias| bias.view().into()),
            residual: self.node.input(RESIDUAL).is_some(),
        };
        let sibling = |holder: &Holder| match holder {
            Holder::Layer(layer) => layer.sibling(ctx, op, operands.clone()),
            _ => Ok(None),
        };
        let pack = || Layer::new(ctx, op, operands.clone());
        let layer = self.recent.share_or_pack(&[Some(weights)], sibling, pack, Holder::Layer)?;
        let bare = layer.bare(ctx, op, operands)?.map(|(bare, then)| (bare.configured(), then));
        Ok(Some(Op::Packed(Packed { layer: layer.configured(), bare })))
    }

    fn blocks(&mut self, format: BlockFormat) -> Result<Option<Op>> {
        let Some([Some(codes), bias, Some(scales), zero_points]) = self.constants(BLOCK_WEIGHTS)
        else {
            return Ok(None);
        };
        let (ctx, sources) = (self.graph.ctx, [Some(codes), Some(scales), zero_points]);
        let src = TensorInfo::new([1, format.inputs], scales.info.data_type())?;
        let [bias, zero_points] = [bias, zero_points].map(|part| part.map(Constant::view));
        let sibling = |holder: &Holder| match holder {
            Holder::Blocks(own, layer) if *own == format => {
                layer.sibling(ctx, &src, bias.clone().map(Weights::from), &Default::default())
            }
            _ => Ok(None),
        };
        let pack =
            || format.layer(ctx, &src, [codes.view(), scales.view()], [bias.clone(), zero_points]);
        let hold = |layer| Holder::Blocks(format, layer);
        let layer = self.recent.share_or_pack(&sources, sibling, pack, hold)?;
        Ok(Some(Op::Packed(Packed { layer: Configured(Arc::new(layer)), bare: None })))
    }

    fn recurrent(&mut self, options: &RecurrentOptions) -> Result<Option<Op>> {
        let Some(parts @ [Some(input), ..]) = self.constants(RECURRENT_WEIGHTS) else {
            return Ok(None);
        };
        let ctx = self.graph.ctx;
        let features = input.info.shape().last().copied().unwrap_or(1);
        let src = TensorInfo::new([1, 1, features], input.info.data_type())?;
        let sibling = |holder: &Holder| match holder {
            Holder::Recurrent(layer) => layer.sibling(ctx, &src, None, options),
            _ => Ok(None),
        };
        let weights = recurrent::weights(parts.map(|part| Some(part?.view().into())))?;
        let pack = || Recurrent::new(ctx, &src, &weights, options);
        let layer = self.recent.share_or_pack(&parts, sibling, pack, Holder::Recurrent)?;
        Ok(Some(Op::Custom(Configured(Arc::new(layer)))))
    }

    /// The input to choose a method for. A layer that refuses a guess may accept the real sizes.
    fn likely_src(&self, op: &Op, weights: &TensorInfo) -> Result<TensorInfo> {
        let (graph, src) = (self.graph, self.node.input(0));
        let guess = src.and_then(|src| graph.guess(src, GUESSING));
        let is_accepted = graph.type_of(self.node.outputs[0]).is_some();
        let is_fixed = src.and_then(|src| graph.fixed_shape(src)).is_some();
        match guess {
            Some(guess) if is_accepted || is_fixed => Ok(guess.clone()),
            _ => TensorInfo::new(typical_shape(op, &weights.shape()), weights.data_type()),
        }
    }
}

/// That of an input which suits weights of `dims`.
fn typical_shape(op: &Op, dims: &[usize]) -> Vec<usize> {
    let size = |axis: usize| dims.get(axis).copied().unwrap_or(1);
    let (channels, dilations) = match op {
        Op::Conv(options) => {
            (size(1).saturating_mul(options.groups), &options.sliding.dilations[..])
        }
        Op::ConvTranspose(_) => (size(0), &[][..]),
        _ => (size(1), &[][..]),
    };
    let extents = dims.iter().skip(2).enumerate().map(|(axis, taps)| {
        taps.saturating_mul(dilations.get(axis).copied().unwrap_or(1)).max(TYPICAL_EXTENT)
    });
    [1, channels].into_iter().chain(extents).collect()
}
