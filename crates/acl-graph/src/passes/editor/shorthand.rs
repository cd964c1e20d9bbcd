//! Adding the nodes and constants that passes often need.

use acl_core::Tensor;
use acl_runtime::ops::{BinaryOp, BinaryOptions};

use super::Editor;
use crate::ir::{Constant, Node, Op, ValueId};

impl Editor<'_> {
    pub fn binary(&mut self, a: ValueId, b: ValueId, op: BinaryOp) -> ValueId {
        self.add(Op::Binary(BinaryOptions::new(op)), &[a, b])
    }

    /// Adds a node whose second input is a list of sizes or axes.
    pub fn with_list(&mut self, op: Op, src: ValueId, list: &[i64]) -> Option<ValueId> {
        let list = self.list(list)?;
        Some(self.add(op, &[src, list]))
    }

    pub fn reshape(&mut self, src: ValueId, shape: &[i64]) -> Option<ValueId> {
        self.with_list(Op::Reshape { allow_zero: true }, src, shape)
    }

    pub fn list(&mut self, items: &[i64]) -> Option<ValueId> {
        Some(self.new_value(Some(Constant::list(items).ok()?)))
    }

    pub fn number(&mut self, number: f32) -> Option<ValueId> {
        Some(self.tensor(Tensor::scalar(number).ok()?))
    }

    pub fn tensor(&mut self, tensor: Tensor) -> ValueId {
        self.new_value(Some(tensor.into()))
    }

    /// `value` as a constant, if a few nodes make it from constants. It serves the passes that
    /// come before constants are folded.
    pub fn folded(&mut self, value: ValueId) -> Option<ValueId> {
        const MAX_VISITS: usize = 24;
        let (mut pending, mut visits) = (vec![value], 0..MAX_VISITS);
        while let Some(value) = pending.pop() {
            visits.next()?;
            if self.constant(value).is_none() {
                pending.extend(self.producer(value).filter(|it| it.outputs.len() == 1)?.operands());
            }
        }
        self.compute(value)
    }

    fn compute(&mut self, value: ValueId) -> Option<ValueId> {
        let Some(node) = self.producer(value) else { return Some(value) };
        let inputs = node.inputs.map_all(|&input| self.compute(input))?;
        let result = self.evaluate(&Node { inputs, ..Node::clone(&node) })?.pop();
        Some(self.new_value(result))
    }

    /// A number of the type of `value`.
    pub fn number_like(&mut self, number: f32, value: ValueId) -> Option<ValueId> {
        let (number, data_type) = (self.number(number)?, self.type_of(value)?);
        Some(self.add(Op::Cast(data_type), &[number]))
    }
}
