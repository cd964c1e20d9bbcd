//! Computing only some positions of an output, such as the logits of a prompt's last token.

use std::ops::{Bound, RangeBounds};

use acl_core::{Result, ensure};

use crate::ir::ports::layer::RESIDUAL;
use crate::ir::ports::{SRC, binary, norm};
use crate::ir::{Node, Op, Program};
use crate::slot::Slot;

/// A range along a tensor's last axis but one. Negative bounds count from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Positions {
    start: Bound<isize>,
    end: Bound<isize>,
}

impl Positions {
    pub(crate) fn new(range: impl RangeBounds<isize>) -> Self {
        Self { start: range.start_bound().cloned(), end: range.end_bound().cloned() }
    }

    /// Those of them that `slot` has.
    pub(super) fn of(self, slot: &Slot) -> Result<Slot> {
        let info = &slot.info;
        ensure!(info.rank() >= 2, "{info} has no axis of positions");
        let (axis, len) = (info.rank() - 2, info.shape()[info.rank() - 2] as isize);
        let from_start = |at: isize| if at < 0 { at + len } else { at };
        let place = |at, after| from_start(at).saturating_add(after).clamp(0, len) as usize;
        let start = match self.start {
            Bound::Included(at) => place(at, 0),
            Bound::Excluded(at) => place(at, 1),
            Bound::Unbounded => 0,
        };
        let end = match self.end {
            Bound::Included(at) => place(at, 1),
            Bound::Excluded(at) => place(at, 0),
            Bound::Unbounded => len as usize,
        };
        Ok(slot.viewed(info.narrow(axis, start..end.max(start))?))
    }
}

/// Whether each row of the node's result follows from that row of its first input, and from
/// nothing else that has rows.
pub(super) fn acts_on_rows(program: &Program, node: &Node) -> bool {
    let is_list = |port| {
        node.input(port).is_none_or(|it| program.constant(it).is_some_and(|it| it.info.rank() <= 1))
    };
    let is_plain_layer = |op: &Op| {
        matches!(op, Op::Packed(packed) if packed.is_fully_connected) && !node.inputs.has(RESIDUAL)
    };
    let acts_on_rows = match &node.op {
        Op::Identity | Op::Cast(_) | Op::Unary(_) | Op::Activation(_) => true,
        Op::Binary(_) => is_list(binary::RIGHT),
        Op::LayerNorm(options) => options.axis == -1 && is_list(norm::SCALE) && is_list(norm::BIAS),
        Op::OnQuantized { op, .. } => is_plain_layer(op),
        op => is_plain_layer(op),
    };
    acts_on_rows && node.outputs.len() == 1 && node.inputs.has(SRC)
}
