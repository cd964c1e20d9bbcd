//! The graph as it is built and optimised: nodes in an order in which they can run.

mod constant;
mod control;
mod op;
mod quantized;

use std::sync::Arc;

pub use constant::Constant;
pub(crate) use constant::check_parameter_size;
pub(crate) use control::Bodies;
pub use control::{Control, Flow};
pub use op::*;
pub use quantized::*;

use crate::Input;

/// A tensor in a graph: an input, a constant or the result of a node.
///
/// It has a meaning only to the [`Graph`](crate::Graph) that made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub(crate) usize);

#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// For messages and profiles. A fused node keeps the name of the last that it replaced.
    pub name: Arc<str>,
    pub op: Op,
    /// `None` stands for an optional input that is left out.
    pub inputs: Vec<Option<Value>>,
    pub outputs: Vec<Value>,
}

impl Node {
    pub(crate) fn input(&self, position: usize) -> Option<Value> {
        self.inputs.get(position).copied().flatten()
    }

    pub(crate) fn set_input(&mut self, position: usize, value: impl Into<Option<Value>>) {
        self.inputs.resize(self.inputs.len().max(position + 1), None);
        self.inputs[position] = value.into();
    }

    pub(crate) fn operands(&self) -> impl Iterator<Item = Value> + '_ {
        self.inputs.iter().flatten().copied()
    }

    /// The inputs whose elements must be known before the node can be planned.
    pub(crate) fn parameters(&self) -> impl Iterator<Item = Value> + '_ {
        let positions = self.op.parameter_positions();
        let inputs = self.inputs.iter().enumerate();
        inputs.filter(move |(at, _)| positions.contains(at)).filter_map(|(_, input)| *input)
    }

    /// Where an error arose.
    pub(crate) fn place(&self) -> String {
        format!("node {:?}", self.name)
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Program {
    pub inputs: Vec<(Input, Value)>,
    pub outputs: Vec<(String, Value)>,
    pub nodes: Vec<Node>,
    /// One entry for each value, filled if the value is a constant that is still needed.
    pub constants: Vec<Option<Constant>>,
    /// For each value, the number of nodes after which it is no longer needed. It is filled in
    /// when the nodes are final.
    pub lifetimes: Vec<usize>,
}

impl Program {
    pub(crate) fn new_value(&mut self, constant: Option<Constant>) -> Value {
        self.constants.push(constant);
        Value(self.constants.len() - 1)
    }

    pub(crate) fn measure_lifetimes(&mut self) {
        self.lifetimes = vec![0; self.value_count()];
        for (at, node) in self.nodes.iter().enumerate() {
            node.operands().for_each(|value| self.lifetimes[value.0] = at + 1);
        }
        self.outputs.iter().for_each(|(_, value)| self.lifetimes[value.0] = usize::MAX);
    }

    pub(crate) fn value_count(&self) -> usize {
        self.constants.len()
    }

    pub(crate) fn constant(&self, value: Value) -> Option<&Constant> {
        self.constants[value.0].as_ref()
    }
}
