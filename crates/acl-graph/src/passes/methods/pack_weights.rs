//! Configures each layer that has constant weights, once for all plans and threads.
//!
//! Layers with equal weights share one packed copy, whichever graphs they are in. The editor drops
//! the original as soon as its last layer is packed.

use std::sync::Arc;

use acl_core::internal::ResultExt;
use acl_core::{ErrorKind, Result, TensorInfo};
use acl_runtime::internal::SharesWeights;
use acl_runtime::ops::{Activation, FullyConnected, Recurrent, RecurrentOptions, Weights};

use super::guessing::GUESSING;
use super::recent::{Order, Recent};
use crate::ir::ports::layer::{BIAS, RESIDUAL, WEIGHTS};
use crate::ir::ports::{self, Port, SRC};
use crate::ir::{
    BareLayer, BlockFormat, Configured, Constant, Inputs, Node, Op, Packed, QuantizedOp,
};
use crate::lower::layers::{Layer, LayerSpec, options_of};
use crate::lower::{block_matmul, recurrent};
use crate::passes::editor::Editor;
use crate::passes::inference::typical_shape;

const LAYER_PORTS: [Port; 2] = [WEIGHTS, BIAS];

/// Something that holds packed weights.
#[allow(clippy::large_enum_variant, reason = "only a few exist at a time")]
enum Holder {
    Layer(Layer),
    Blocks(BlockFormat, FullyConnected),
    Recurrent(Recurrent),
}

/// A node whose main weights are constant.
struct Candidate {
    order: Order,
    /// The position of its graph.
    graph: usize,
    node: Node,
    weight_ports: &'static [Port],
}

pub(super) fn run(graphs: &mut [Editor<'_>]) -> Result<()> {
    let mut candidates = Vec::new();
    for (at, graph) in graphs.iter().enumerate() {
        candidates.extend(graph.nodes().filter_map(|node| {
            let weight_ports = weight_ports(&node.op)?;
            let order = Order::of(graph.constant(node.input(weight_ports[0])?)?);
            Some(Candidate { order, graph: at, node: node.clone(), weight_ports })
        }));
    }
    candidates.sort_by(|a, b| a.order.cmp(&b.order));

    let mut recent = Recent::new();
    for Candidate { order, graph: at, node, weight_ports } in candidates {
        recent.advance(&order);
        let graph = &graphs[at];
        let Some(weights) = constants(graph, &node, weight_ports) else { continue };
        let taken = Vec::from_iter(weight_ports.iter().copied().filter(|&port| weights.has(port)));
        let packed = Packer { graph, node: &node, weights, recent: &mut recent }.pack(&node.op);
        match packed {
            // A body may never run. If it does, planning reports the same.
            Err(error) if at > 0 && error.kind() != ErrorKind::OutOfMemory => {}
            packed => graphs[at].substitute(node.outputs[0], packed.within(node.place())?, &taken),
        }
    }
    Ok(())
}

/// The inputs that packing takes over, the main weights first, if the node is a layer.
fn weight_ports(op: &Op) -> Option<&'static [Port]> {
    match op {
        Op::FullyConnected(_) | Op::Conv(_) | Op::ConvTranspose(_) => Some(&LAYER_PORTS),
        Op::Recurrent(_) => Some(&recurrent::WEIGHT_PORTS),
        Op::Quantized(QuantizedOp::BlockMatMul(..)) => Some(&block_matmul::WEIGHT_PORTS),
        Op::OnQuantized { op, .. } => weight_ports(op),
        _ => None,
    }
}

/// The inputs at these ports, if all that are there are constant. A dense layer may also take its
/// bias from each run.
fn constants<'a>(
    graph: &'a Editor<'_>,
    node: &Node,
    ports: &[Port],
) -> Option<Inputs<&'a Constant>> {
    let mut constants = Inputs::default();
    for &port in ports {
        let Some(input) = node.input(port) else { continue };
        let may_vary = ports.len() == LAYER_PORTS.len() && graph.fixed_shape(input).is_some();
        constants.set(port, graph.constant(input));
        (constants.has(port) || may_vary).then_some(())?;
    }
    Some(constants)
}

/// Packs one node.
struct Packer<'a> {
    graph: &'a Editor<'a>,
    node: &'a Node,
    weights: Inputs<&'a Constant>,
    recent: &'a mut Recent<Holder>,
}

impl Packer<'_> {
    /// What `op` becomes once it holds its weights.
    fn pack(&mut self, op: &Op) -> Result<Op> {
        match op {
            Op::OnQuantized { op, to } => Ok(self.pack(op)?.on_quantized(*to)),
            Op::Recurrent(options) => self.recurrent(options),
            Op::Quantized(QuantizedOp::BlockMatMul(format, activation)) => {
                self.blocks(*format, *activation)
            }
            op => self.layer(op),
        }
    }

    fn layer(&mut self, op: &Op) -> Result<Op> {
        let weights = *self.weights.required(WEIGHTS)?;
        let ctx = self.graph.ctx;
        let spec = LayerSpec {
            src: &self.likely_src(op, &weights.info)?,
            weights: weights.view().into(),
            bias: self.node.input(BIAS).and_then(|bias| match self.weights.get(BIAS) {
                Some(constant) => Some(constant.view().into()),
                None => self.graph.guess(bias, GUESSING).map(Weights::from),
            }),
            residual: self.node.inputs.has(RESIDUAL),
        };
        let sibling = |holder: &Holder| match holder {
            Holder::Layer(layer) => layer.sibling(ctx, op, spec.clone()),
            _ => Ok(None),
        };
        let pack = || Layer::new(ctx, op, spec.clone());
        let layer = self.recent.share_or_pack(&[Some(weights)], sibling, pack, Holder::Layer)?;
        let bare = layer.bare(ctx, op, spec)?.map(|bare| bare.map(Layer::configured));
        Ok(Op::Packed(Packed {
            layer: layer.configured(),
            bare,
            is_fully_connected: op.is_fully_connected(),
        }))
    }

    fn blocks(&mut self, format: BlockFormat, activation: Activation) -> Result<Op> {
        use ports::block_matmul::{BIAS, CODES, SCALES, ZERO_POINTS};
        let (ctx, views) = (self.graph.ctx, self.weights.map(|part| part.view()));
        let src = TensorInfo::new([1, format.inputs], views.required(SCALES)?.info().data_type())?;
        let options = options_of(activation, self.node.inputs.has(RESIDUAL));
        let sibling_with = |layer: &FullyConnected, options| {
            layer.sibling(ctx, &src, views.get(BIAS).cloned().map(Weights::from), &options)
        };
        let sibling = |holder: &Holder| match holder {
            Holder::Blocks(own, layer) if *own == format => sibling_with(layer, options),
            _ => Ok(None),
        };
        let sources = [CODES, SCALES, ZERO_POINTS].map(|port| self.weights.get(port).copied());
        let pack = || block_matmul::packed_layer(ctx, format, &src, &views, &options);
        let hold = |layer| Holder::Blocks(format, layer);
        let layer = self.recent.share_or_pack(&sources, sibling, pack, hold)?;

        let configured = |layer| Configured(Arc::new(layer));
        let bare = if options.residual { sibling_with(&layer, Default::default())? } else { None };
        let bare = bare.map(|layer| BareLayer { layer: configured(layer), activation });
        Ok(Op::Packed(Packed { layer: configured(layer), bare, is_fully_connected: true }))
    }

    fn recurrent(&mut self, options: &RecurrentOptions) -> Result<Op> {
        let ctx = self.graph.ctx;
        let input = &self.weights.required(ports::recurrent::INPUT_WEIGHTS)?.info;
        let features = input.shape().last().copied().unwrap_or(1);
        let src = TensorInfo::new([1, 1, features], input.data_type())?;
        let sibling = |holder: &Holder| match holder {
            Holder::Recurrent(layer) => layer.sibling(ctx, &src, None, options),
            _ => Ok(None),
        };
        let sources = recurrent::WEIGHT_PORTS.map(|port| self.weights.get(port).copied());
        let weights = recurrent::weights(|port| Some(self.weights.get(port)?.view().into()))?;
        let pack = || Recurrent::new(ctx, &src, &weights, options);
        let layer = self.recent.share_or_pack(&sources, sibling, pack, Holder::Recurrent)?;
        Ok(Op::Custom(Configured(Arc::new(layer))))
    }

    /// The input to choose a method for. A layer that refuses a guess may accept the real sizes.
    fn likely_src(&self, op: &Op, weights: &TensorInfo) -> Result<TensorInfo> {
        let (graph, src) = (self.graph, self.node.input(SRC));
        let guess = src.and_then(|src| graph.guess(src, GUESSING));
        let accepts = |src| {
            let spec = LayerSpec { src, weights: weights.into(), bias: None, residual: false };
            Layer::new(graph.ctx, op, spec).is_ok()
        };
        let is_fixed = src.and_then(|src| graph.fixed_shape(src)).is_some();
        match guess {
            Some(guess) if is_fixed || accepts(guess) => Ok(guess.clone()),
            _ => TensorInfo::new(typical_shape(op, &weights.shape()), weights.data_type()),
        }
    }
}
