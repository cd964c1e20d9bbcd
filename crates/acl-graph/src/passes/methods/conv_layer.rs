//! The convolutions that can join their neighbours: two-dimensional, with constant weights and bias
//! of their own, and from floats to floats or from bytes to bytes.

use acl_core::DataType;
use acl_runtime::internal::{Encoding, has_half_precision};
use acl_runtime::ops::Conv;

use super::guessing::GUESSING;
use crate::ir::ports::SRC;
use crate::ir::ports::layer::{BIAS, RESIDUAL, WEIGHTS};
use crate::ir::ports::on_quantized::*;
use crate::ir::{BareLayer, Node, Op, QuantizedOp, ValueId};
use crate::lower::layers::{Layer, LayerSpec};
use crate::passes::editor::Editor;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    Pointwise,
    Depthwise,
    Other,
}

pub(super) struct ConvLayer {
    pub node: Node,
    pub src: ValueId,
    pub kind: Kind,
    /// The `Op::Conv` of the node, and the bytes that it makes if it is on integers.
    conv: Op,
    result: Option<Encoding>,
}

impl ConvLayer {
    pub(super) fn of(graph: &Editor<'_>, node: &Node) -> Option<Self> {
        let (conv, result) = match &node.op {
            Op::OnQuantized { op, .. } => (&**op, Some(result_encoding(graph, node)?)),
            op => (op, None),
        };
        let (Op::Conv(options), &[output]) = (conv, &node.outputs[..]) else { return None };
        let is_native = match graph.type_of(output).filter(|_| graph.is_accepted(output))? {
            DataType::F16 => has_half_precision(graph.ctx),
            DataType::U8 | DataType::I8 => {
                ![RESIDUAL, SOURCE_SCALE, SOURCE_ZERO_POINT].iter().any(|&it| node.inputs.has(it))
            }
            other => other == DataType::F32,
        };
        let weights = node.input(WEIGHTS).filter(|&it| is_native && !graph.is_shared(it))?;
        node.input(BIAS).is_none_or(|bias| graph.constant(bias).is_some()).then_some(())?;
        let kind = match (options.groups, &*graph.constant(weights)?.info.shape()) {
            (1, [_, _, 1, 1]) => Kind::Pointwise,
            (2.., [outputs, 1, _, _]) if *outputs == options.groups => Kind::Depthwise,
            (_, [_, _, _, _]) => Kind::Other,
            _ => return None,
        };
        Some(Self { node: node.clone(), src: node.input(SRC)?, kind, conv: conv.clone(), result })
    }

    /// The layer that makes `value` for one user, unless it adds a residual. Bytes must mean the
    /// same to both.
    pub(super) fn making(graph: &Editor<'_>, value: ValueId) -> Option<Self> {
        let mut node = graph.sole_producer(value)?;
        if let Op::Quantized(QuantizedOp::Annotate(_)) = node.op {
            node = graph.sole_producer(node.input(SRC)?)?;
        }
        let layer = Self::of(graph, &node).filter(|_| !node.inputs.has(RESIDUAL))?;
        (layer.result == graph.encoding(value)).then_some(layer)
    }

    pub(super) fn before(&self, graph: &Editor<'_>) -> Option<Self> {
        Self::making(graph, self.src)
    }

    /// The operator, and if it has a residual also the one without.
    pub(super) fn configure(&self, graph: &Editor<'_>) -> Option<(Conv, Option<BareLayer<Conv>>)> {
        let constant = |port| Some(graph.constant(self.node.input(port)?)?.view().into());
        let spec = LayerSpec {
            src: graph.guess(self.src, GUESSING)?,
            weights: constant(WEIGHTS)?,
            bias: constant(BIAS),
            residual: self.node.inputs.has(RESIDUAL),
        };
        let layer = Layer::new(graph.ctx, &self.conv, spec.clone()).ok()?;
        let bare = layer.bare(graph.ctx, &self.conv, spec).ok()?;
        let conv = |layer| match layer {
            Layer::Conv(conv) => self.result.into_iter().fold(conv, Conv::requantizing),
            _ => unreachable!("the node is a convolution"),
        };
        Some((conv(layer), bare.map(|bare| bare.map(conv))))
    }
}

/// The bytes that an `Op::OnQuantized` makes, if they are the same in every run.
pub(super) fn result_encoding(graph: &Editor<'_>, node: &Node) -> Option<Encoding> {
    let scale = graph.constant(node.input(RESULT_SCALE)?)?.as_f32().filter(|it| it.is_normal())?;
    let data_type = graph.type_of(node.outputs[0])?;
    let zero_point = match (node.input(RESULT_ZERO_POINT), data_type) {
        (Some(given), DataType::I8) => {
            (*graph.constant(given)?.parameters::<i8>().ok()?.first()?).into()
        }
        (Some(given), _) => (*graph.constant(given)?.parameters::<u8>().ok()?.first()?).into(),
        (None, _) => 0,
    };
    Some(Encoding { data_type, affine: Some((scale, zero_point)) })
        .filter(|encoding| encoding.is_bytes() && scale > 0.0)
}
