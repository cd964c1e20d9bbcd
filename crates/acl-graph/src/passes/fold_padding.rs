//! Makes a border of zeros part of the convolution that reads it.
//!
//! Pooling is left alone: a maximum ignores its own padding, but not zeros.

use acl_core::DataType;
use acl_runtime::ops::{PadMode, Pads, ReduceOp};

use super::editor::Editor;
use crate::ir::ports::layer::WEIGHTS;
use crate::ir::ports::{SRC, pad};
use crate::ir::{Node, Op, ValueId};
use crate::lower::movement::pad_amounts;

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(fold);
}

fn fold(graph: &mut Editor<'_>, node: &Node) -> Option<ValueId> {
    let Op::Conv(options) = &node.op else { return None };
    let pad =
        graph.producer(node.input(SRC)?).filter(|pad| pad.op == Op::Pad(PadMode::Constant))?;
    let is_zero = |value| graph.constant(value).is_some_and(|value| value.as_f32() == Some(0.0));
    if !pad.input(pad::VALUE).is_none_or(is_zero) || options.sliding.ceil_mode {
        return None;
    }
    let axes = pad.input(pad::AXES).map_or(Some(None), |axes| graph.integers(axes).map(Some))?;
    let weights = node.input(WEIGHTS)?;
    let rank = graph.rank(weights).filter(|_| is_finite(graph, weights))?;
    let amounts =
        pad_amounts(&graph.integers(pad.input(pad::PADS)?)?, axes.as_deref(), rank).ok()?;
    let [[0, 0], [0, 0], spatial @ ..] = &amounts[..] else { return None };
    let mut pads = match &options.sliding.pads {
        Pads::Valid => vec![0; 2 * spatial.len()],
        Pads::Explicit(pads) if pads.len() == 2 * spatial.len() => pads.clone(),
        _ => return None,
    };
    let added = [0, 1].into_iter().flat_map(|side| spatial.iter().map(move |amount| amount[side]));
    for (pad, added) in pads.iter_mut().zip(added) {
        *pad = pad.checked_add(added.try_into().ok()?)?;
    }
    let mut options = options.clone();
    options.sliding.pads = Pads::Explicit(pads);
    let inputs = node.inputs.clone().with(SRC, pad.input(SRC));
    Some(graph.add_with_gaps(Op::Conv(options), inputs))
}

/// A convolution skips its own padding, while an infinite weight makes NaN of a zero.
fn is_finite(graph: &mut Editor<'_>, weights: ValueId) -> bool {
    if !graph.is_float(weights) {
        return false;
    }
    let weights = graph.add(Op::Cast(DataType::F32), &[weights]);
    let sum = Op::Reduce { op: ReduceOp::L1, keep_dims: false, empty_means_all: true };
    let sum = graph.add(sum, &[weights]);
    graph.constant(sum).and_then(|sum| sum.as_f32()).is_some_and(f32::is_finite)
}
