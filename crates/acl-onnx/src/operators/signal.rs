//! Fourier transforms, and the windows and filters that go with them.

use acl_core::Result;
use acl_graph::internal::ports::dft;
use acl_graph::internal::{Op, VisionOp};
use acl_graph::ops::FftOptions;

use super::table::{Table, direct};
use crate::node::Node;

pub(super) const OPERATORS: Table = &[
    direct("DFT", dft),
    direct("STFT", |node| {
        Ok(Op::Vision(VisionOp::Stft { one_sided: node.flag("onesided", true)? }))
    }),
];

fn dft(node: &mut Node<'_, '_>) -> Result<Op> {
    if node.opset < 20 {
        let axis = node.int("axis", 1)? as i64;
        let axis = node.graph.scalar(axis);
        node.inputs.set(dft::AXIS, axis);
    }
    let options = FftOptions::new([-2]).inverse(node.flag("inverse", false)?);
    Ok(Op::Vision(VisionOp::Dft(options.one_sided(node.flag("onesided", false)?))))
}
