//! Rewriting a program, in time that is linear in its size.
//!
//! A pass is a rule that sees each node in turn and may name a value to replace its output,
//! usually one that it has just added. Uses are counted, so nodes and weights that nothing needs
//! any more go at once.

mod certainty;
mod inference;

use std::rc::Rc;
use std::sync::Arc;

use acl_core::Tensor;
use acl_runtime::Context;
use acl_runtime::ops::{BinaryOp, BinaryOptions};
use inference::Sample;

use crate::ir::{Constant, Node, Op, Program, Value};

/// A copy of so few bytes is not worth avoiding.
const SMALL_CONSTANT: usize = 16 << 10;

#[derive(Clone, Default)]
struct Record {
    producer: Option<usize>,
    uses: usize,
    replacement: Option<Value>,
    sample: Option<Sample>,
    /// For a node's first output, the position of the output that was last found to be in use.
    used_sibling: usize,
}

pub(super) struct Editor<'a> {
    pub ctx: &'a Context,
    /// Its nodes are in `nodes` meanwhile.
    pub program: Program,
    nodes: Vec<Option<Rc<Node>>>,
    values: Vec<Record>,
    /// The name of the node that the rule is looking at, which new nodes inherit.
    name: Arc<str>,
}

impl<'a> Editor<'a> {
    pub fn new(ctx: &'a Context, mut program: Program) -> Self {
        let nodes = std::mem::take(&mut program.nodes);
        let values = vec![Record::default(); program.value_count()];
        let mut editor = Self { ctx, program, nodes: Vec::new(), values, name: "".into() };
        for node in nodes {
            node.operands().for_each(|value| editor.values[value.0].uses += 1);
            editor.push(Rc::new(node));
        }
        for (_, value) in &editor.program.outputs {
            editor.values[value.0].uses += 1;
        }
        editor.discard_unused(0);
        editor
    }

    pub fn finish(self) -> Program {
        let nodes = self.nodes.into_iter().flatten().map(Rc::unwrap_or_clone).collect();
        let mut program = Program { nodes, ..self.program };
        program.measure_lifetimes();
        program
    }

    /// Shows `rule` each node, after all that it reads. Nodes that it adds are not shown.
    pub fn rewrite(&mut self, mut rule: impl FnMut(&mut Self, &Node) -> Option<Value>) {
        for mut node in std::mem::take(&mut self.nodes).into_iter().flatten() {
            for input in Rc::make_mut(&mut node).inputs.iter_mut().flatten() {
                *input = self.values[input.0].replacement.unwrap_or(*input);
            }
            self.push(node.clone());
            self.name = node.name.clone();
            let first_new = self.values.len();
            if let Some(value) = rule(self, &node) {
                self.replace(node.outputs[0], value);
            }
            self.discard_unused(first_new);
        }
        for (_, output) in &mut self.program.outputs {
            *output = self.values[output.0].replacement.unwrap_or(*output);
        }
    }

    /// Makes the users of `old`, none of which the rule has seen yet, use `new`.
    pub fn replace(&mut self, old: Value, new: Value) {
        self.values[new.0].uses += std::mem::take(&mut self.values[old.0].uses);
        self.values[old.0].replacement = Some(new);
        self.discard(old);
    }

    /// Gives the producer of `output` another way to compute the same, from some of its inputs.
    /// Unlike a rule, it can be applied to nodes in any order.
    pub fn substitute(&mut self, output: Value, op: Op, dropped_inputs: &[usize]) {
        let producer = self.values[output.0].producer.and_then(|at| self.nodes[at].as_mut());
        let Some(node) = producer.map(Rc::make_mut) else { return };
        node.op = op;
        let dropped = dropped_inputs.iter().filter_map(|&at| node.inputs.get_mut(at)?.take());
        for value in dropped.collect::<Vec<_>>() {
            self.values[value.0].uses -= 1;
            self.discard(value);
        }
    }

    /// The first output of a new node, or a constant if it can be computed now.
    pub fn add(&mut self, op: Op, inputs: &[Value]) -> Value {
        self.add_with_gaps(op, inputs.iter().copied().map(Some).collect())
    }

    pub fn add_with_gaps(&mut self, op: Op, inputs: Vec<Option<Value>>) -> Value {
        let output = self.new_value(None);
        let node = Node { name: self.name.clone(), op, inputs, outputs: vec![output] };
        match self.evaluate(&node) {
            Some(mut results) => self.program.constants[output.0] = results.pop(),
            None => {
                node.operands().for_each(|value| self.values[value.0].uses += 1);
                self.infer(&node);
                self.push(Rc::new(node));
            }
        }
        output
    }

    /// Adds a changed copy of a node, which gets a new output.
    pub fn add_node(&mut self, node: Node) -> Value {
        self.add_with_gaps(node.op, node.inputs)
    }

    pub fn binary(&mut self, a: Value, b: Value, op: BinaryOp) -> Value {
        self.add(Op::Binary(BinaryOptions::new(op)), &[a, b])
    }

    /// Adds a node whose second input is a list of sizes or axes.
    pub fn with_list(&mut self, op: Op, src: Value, list: &[i64]) -> Option<Value> {
        let list = self.list(list)?;
        Some(self.add(op, &[src, list]))
    }

    pub fn reshape(&mut self, src: Value, shape: &[i64]) -> Option<Value> {
        self.with_list(Op::Reshape { allow_zero: true }, src, shape)
    }

    pub fn new_value(&mut self, constant: Option<Constant>) -> Value {
        self.values.push(Record::default());
        self.program.new_value(constant)
    }

    pub fn list(&mut self, items: &[i64]) -> Option<Value> {
        Some(self.new_value(Some(Constant::list(items).ok()?)))
    }

    pub fn number(&mut self, number: f32) -> Option<Value> {
        Some(self.new_value(Some(Tensor::scalar(number).ok()?.into())))
    }

    /// A number of the type of `value`.
    pub fn number_like(&mut self, number: f32, value: Value) -> Option<Value> {
        let (number, data_type) = (self.number(number)?, self.type_of(value)?);
        Some(self.add(Op::Cast(data_type), &[number]))
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().flatten().map(Rc::as_ref)
    }

    pub fn producer(&self, value: Value) -> Option<Rc<Node>> {
        self.nodes[self.values[value.0].producer?].clone()
    }

    /// The producer, if `value` is its only output and has only one use.
    pub fn sole_producer(&self, value: Value) -> Option<Rc<Node>> {
        self.producer(value).filter(|node| node.outputs.len() == 1 && self.uses(value) == 1)
    }

    pub fn uses(&self, value: Value) -> usize {
        self.values[value.0].uses
    }

    /// Whether a changed copy of these weights would add to memory, and not take their place.
    pub fn is_shared(&self, weights: Value) -> bool {
        self.constant(weights).is_some_and(|Constant { storage, info }| {
            // Other views of the storage may be of other parts, and are taken to be as large.
            let bytes = info.element_count().saturating_mul(info.data_type().size());
            let users = self.uses(weights).max(1) * Arc::strong_count(storage);
            bytes > SMALL_CONSTANT && bytes.saturating_mul(users) > storage.as_bytes().len()
        })
    }

    fn push(&mut self, node: Rc<Node>) {
        for output in &node.outputs {
            self.values[output.0].producer = Some(self.nodes.len());
        }
        self.nodes.push(Some(node));
    }

    fn discard_unused(&mut self, first_value: usize) {
        (first_value..self.values.len()).for_each(|value| self.discard(Value(value)));
    }

    /// If `value` has no use, drops it and whatever only it needed.
    fn discard(&mut self, value: Value) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            let record = &mut self.values[value.0];
            if record.uses > 0 {
                continue;
            }
            (record.sample, self.program.constants[value.0]) = (None, None);
            let Some(producer) = record.producer else { continue };
            let unused = |node: &mut Rc<Node>| {
                // Going on from the last find keeps a wide Split from taking quadratic time.
                let (first, count) = (node.outputs[0].0, node.outputs.len());
                let mut positions = (self.values[first].used_sibling..).take(count);
                let used = positions.find(|at| self.values[node.outputs[at % count].0].uses > 0);
                used.inspect(|at| self.values[first].used_sibling = at % count).is_none()
            };
            let Some(node) = self.nodes[producer].take_if(unused) else { continue };
            node.outputs.iter().for_each(|output| self.values[output.0].producer = None);
            for input in node.operands() {
                self.values[input.0].uses -= 1;
                pending.push(input);
            }
        }
    }
}
