//! One operation, and the values that it reads and makes.

use std::sync::Arc;

use super::inputs::Inputs;
use super::op::Op;
use super::ports::Port;
use super::shape_rule::ShapeRule;

/// The number of a tensor in its program: an input, a constant or an output of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ValueId(pub usize);

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// For messages and profiles. A fused node keeps the name of the last that it replaced.
    pub name: Arc<str>,
    pub op: Op,
    pub inputs: Inputs<ValueId>,
    pub outputs: Vec<ValueId>,
}

impl Node {
    pub(crate) fn input(&self, port: Port) -> Option<ValueId> {
        self.inputs.get(port).copied()
    }

    /// The inputs that are there.
    pub(crate) fn operands(&self) -> impl Iterator<Item = ValueId> + '_ {
        self.inputs.present().copied()
    }

    /// The inputs whose elements must be known before the node can be planned.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = ValueId> + '_ {
        ShapeRule::of(&self.op).parameters.iter().filter_map(|&port| self.input(port))
    }

    /// Where an error arose.
    pub(crate) fn place(&self) -> String {
        format!("node {:?}", self.name)
    }
}
