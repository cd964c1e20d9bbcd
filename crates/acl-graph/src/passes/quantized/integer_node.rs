//! A node on annotated integers, while it takes over its neighbours.

use acl_core::DataType;

use crate::ir::ports::Port;
use crate::ir::{Inputs, Node, Op, ValueId};
use crate::passes::editor::Editor;

/// A copy of an [`Op::OnQuantized`] node, to be changed and added in its place.
pub(super) struct IntegerNode {
    pub op: Op,
    pub to: Option<DataType>,
    pub inputs: Inputs<ValueId>,
}

impl IntegerNode {
    pub(super) fn of(node: &Node) -> Option<Self> {
        let Op::OnQuantized { op, to } = &node.op else { return None };
        Some(Self { op: Op::clone(op), to: *to, inputs: node.inputs.clone() })
    }

    /// The node that makes `value`, of type `to`, for one user.
    pub(super) fn behind(graph: &Editor<'_>, value: ValueId, to: DataType) -> Option<Self> {
        Self::of(&*graph.sole_producer(value)?).filter(|node| node.to == Some(to))
    }

    pub(super) fn input(&self, port: Port) -> Option<ValueId> {
        self.inputs.get(port).copied()
    }

    pub(super) fn with(mut self, port: Port, value: impl Into<Option<ValueId>>) -> Self {
        self.inputs.set(port, value);
        self
    }

    pub(super) fn add(self, graph: &mut Editor<'_>) -> ValueId {
        graph.add_with_gaps(self.op.on_quantized(self.to), self.inputs)
    }
}
