//! The rows in which each family lists its operators.

use acl_core::Result;
use acl_graph::internal::Op;
use acl_graph::internal::ports::SRC;

use crate::node::{Node, Translation};

/// The operators whose outputs have the [small type](crate::tensors::SmallType) of their input.
const MOVE_ELEMENTS: &[&str] = &[
    "CenterCropPad",
    "Compress",
    "Concat",
    "Expand",
    "Flatten",
    "Gather",
    "Pad",
    "Reshape",
    "ReverseSequence",
    "Slice",
    "Split",
    "Squeeze",
    "Tile",
    "Transpose",
    "Unsqueeze",
];

pub(crate) type Table = &'static [Row];

pub(crate) struct Row {
    pub name: &'static str,
    rule: Rule,
}

enum Rule {
    Direct(fn(&mut Node<'_, '_>) -> Result<Op>),
    Expanded(fn(&mut Node<'_, '_>) -> Translation),
}

/// An operator that becomes one node with the same outputs. That node takes the inputs as `op`
/// leaves them.
pub(crate) const fn direct(name: &'static str, op: fn(&mut Node<'_, '_>) -> Result<Op>) -> Row {
    Row { name, rule: Rule::Direct(op) }
}

/// An operator whose outputs `expand` makes from any nodes.
pub(crate) const fn expanded(
    name: &'static str,
    expand: fn(&mut Node<'_, '_>) -> Translation,
) -> Row {
    Row { name, rule: Rule::Expanded(expand) }
}

impl Row {
    pub(crate) fn translate(&self, node: &mut Node<'_, '_>) -> Translation {
        let small = node.optional_input(SRC).and_then(|src| node.small_type(src));
        let outputs = match self.rule {
            Rule::Direct(op) => op(node).and_then(|op| node.emit(op)),
            Rule::Expanded(expand) => expand(node),
        }?;
        Ok(match small.filter(|_| MOVE_ELEMENTS.contains(&self.name)) {
            Some(kind) => outputs.into_iter().map(|output| node.mark_small(output, kind)).collect(),
            None => outputs,
        })
    }
}
