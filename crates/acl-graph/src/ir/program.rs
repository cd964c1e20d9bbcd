//! A whole graph, or the body of an If or a Loop.

use super::constant::Constant;
use super::node::{Node, ValueId};
use crate::signature::Input;

#[derive(Debug, Default)]
pub(crate) struct Program {
    pub inputs: Vec<(Input, ValueId)>,
    pub outputs: Vec<(String, ValueId)>,
    pub nodes: Vec<Node>,
    /// Those of its Ifs and Loops, which refer to them by position.
    pub bodies: Vec<Program>,
    /// One entry for each value, filled if the value is a constant that is still needed.
    pub constants: Vec<Option<Constant>>,
    /// For each value, the number of nodes after which it is no longer needed. It is filled in
    /// when the nodes are final.
    pub lifetimes: Vec<usize>,
}

impl Program {
    pub(crate) fn new_value(&mut self, constant: Option<Constant>) -> ValueId {
        self.constants.push(constant);
        ValueId(self.constants.len() - 1)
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

    pub(crate) fn constant(&self, value: ValueId) -> Option<&Constant> {
        self.constants[value.0].as_ref()
    }
}
