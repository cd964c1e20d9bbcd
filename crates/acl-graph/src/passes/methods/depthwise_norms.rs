//! Writes a batch normalisation of images whose channels are innermost as a depthwise layer, which
//! can run in bands with the layer that follows.

use acl_runtime::ops::{ConvOptions, Pads, Sliding};

use super::guessing::GUESSING;
use crate::ir::ports::{SRC, norm};
use crate::ir::{Inputs, Node, Op, ValueId};
use crate::passes::affine::Affine;
use crate::passes::editor::Editor;

pub(super) fn run(graph: &mut Editor<'_>) {
    graph.rewrite(as_depthwise);
}

fn as_depthwise(graph: &mut Editor<'_>, node: &Node) -> Option<ValueId> {
    let (Op::BatchNorm(_), src) = (&node.op, node.input(SRC)?) else { return None };
    let [channels] = graph.fixed_shape(node.input(norm::SCALE)?)?[..] else { return None };
    let is_image = graph.rank(src)? == 4 && graph.is_f32(node.outputs[0]) && channels > 1;
    if !is_image || graph.guess(src, GUESSING)?.strides()[1] != 1 {
        return None;
    }
    let one = graph.number(1.0)?;
    let ones = graph.with_list(Op::Expand, one, &[channels as i64, 1, 1, 1])?;
    // It adds no padding, but keeps the size of an empty image too, which a valid window refuses.
    let sliding = Sliding::default().pads(Pads::SameUpper);
    let op = Op::Conv(ConvOptions::default().groups(channels).sliding(sliding));
    let identity = Node { op, inputs: Inputs::of([src, ones]), ..node.clone() };
    Affine::of(graph, &identity)?.with_batch_norm(graph, node)
}
