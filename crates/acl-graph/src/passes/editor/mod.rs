//! Rewriting a program, in time that is linear in its size.
//!
//! A pass is a rule that sees each node in order and may name a value to replace its output,
//! usually one that it has just added. Uses are counted, so nodes and weights that nothing needs
//! any more go at once.

mod facts;
mod shorthand;

use std::rc::Rc;
use std::sync::Arc;

use acl_runtime::Context;

use super::inference::Samples;
use crate::ir::ports::Port;
use crate::ir::{Constant, Flow, Inputs, Node, Op, Program, ValueId};

#[derive(Clone, Default)]
struct Record {
    producer: Option<usize>,
    uses: usize,
    replacement: Option<ValueId>,

    /// For a node's first output, the position of the output that was last found to be in use.
    used_sibling: usize,
}

pub(super) struct Editor<'a> {
    pub ctx: &'a Context,
    /// Its nodes are in `nodes` meanwhile.
    pub program: Program,
    nodes: Vec<Option<Rc<Node>>>,
    values: Vec<Record>,
    samples: Samples<'a>,
    /// The name of the node that the rule is looking at, which new nodes inherit.
    name: Arc<str>,
}

impl<'a> Editor<'a> {
    pub fn new(ctx: &'a Context, program: Program) -> Self {
        Self::with_samples(ctx, Samples::new(ctx, &program), program)
    }

    fn with_samples(ctx: &'a Context, samples: Samples<'a>, mut program: Program) -> Self {
        let nodes = std::mem::take(&mut program.nodes);
        let values = vec![Record::default(); program.value_count()];
        let mut editor = Self { ctx, program, nodes: Vec::new(), values, samples, name: "".into() };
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

    /// An editor for a body of `call`. The captured values that are constant become its own, and it
    /// knows as much of its other inputs as this one does.
    pub fn for_body(&self, mut body: Program, call: &Node, flow: &Flow) -> Self {
        let mut samples = self.samples.for_body(&body);
        let known = self.samples.of_body_inputs(&self.program, call, flow, &body);
        body.inputs.iter().zip(known).for_each(|((_, it), sample)| samples.by_value[it.0] = sample);
        let captured = Vec::from_iter(call.inputs.present_from(flow.captured()));
        let inputs = body.inputs.split_off(body.inputs.len() - captured.len());
        for ((input, inner), &outer) in inputs.into_iter().zip(captured) {
            body.constants[inner.0] = self.program.constant(outer).cloned();
            if body.constant(inner).is_none() {
                body.inputs.push((input, inner));
            }
        }
        Self::with_samples(self.ctx, samples, body)
    }

    /// Samples all values, with `size` for each symbolic dimension given its name, its axis and
    /// the input's rank. It counts the nodes for which that fails.
    pub fn assume(&mut self, size: impl FnMut(&str, usize, usize) -> usize) -> usize {
        self.samples.assume_inputs(&self.program, size);
        self.infer_all()
    }

    /// Samples all values but the inputs anew, and counts the nodes that refuse theirs.
    pub fn infer_all(&mut self) -> usize {
        self.nodes.iter().flatten().filter(|node| !self.samples.infer(&self.program, node)).count()
    }

    /// The outputs, if they are the same in every run. A node that fails is left for planning,
    /// which reports why.
    pub fn evaluate(&self, node: &Node) -> Option<Vec<Constant>> {
        self.samples.evaluate(&self.program, node)
    }

    pub fn finish(self) -> Program {
        let nodes = self.nodes.into_iter().flatten().map(Rc::unwrap_or_clone).collect();
        Program { nodes, ..self.program }
    }

    /// Shows `rule` each node, after all that it reads. Nodes that it adds are not shown.
    pub fn rewrite(&mut self, mut rule: impl FnMut(&mut Self, &Node) -> Option<ValueId>) {
        for mut node in std::mem::take(&mut self.nodes).into_iter().flatten() {
            for input in Rc::make_mut(&mut node).inputs.present_mut() {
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

    /// Puts the [`nodes`](Self::nodes) at these positions in this order.
    pub fn reorder(&mut self, order: &[usize]) {
        let nodes = Vec::from_iter(std::mem::take(&mut self.nodes).into_iter().flatten());
        order.iter().for_each(|&at| self.push(nodes[at].clone()));
    }

    /// Makes the users of `old`, none of which the rule has seen yet, use `new`.
    pub fn replace(&mut self, old: ValueId, new: ValueId) {
        self.values[new.0].uses += std::mem::take(&mut self.values[old.0].uses);
        self.values[old.0].replacement = Some(new);
        self.discard(old);
    }

    /// Gives the producer of `output` another way to compute the same, from some of its inputs.
    /// Unlike a rule, it can be applied to nodes in any order.
    pub fn substitute(&mut self, output: ValueId, op: Op, dropped_inputs: &[Port]) {
        let producer = self.values[output.0].producer.and_then(|at| self.nodes[at].as_mut());
        let Some(node) = producer.map(Rc::make_mut) else { return };
        node.op = op;
        let dropped = dropped_inputs.iter().filter_map(|&port| node.inputs.take(port));
        for value in dropped.collect::<Vec<_>>() {
            self.values[value.0].uses -= 1;
            self.discard(value);
        }
    }

    /// The first output of a new node, or a constant if it can be computed now.
    pub fn add(&mut self, op: Op, inputs: &[ValueId]) -> ValueId {
        self.add_with_gaps(op, Inputs::of(inputs.iter().copied()))
    }

    pub fn add_with_gaps(&mut self, op: Op, inputs: Inputs<ValueId>) -> ValueId {
        let output = self.new_value(None);
        let node = Node { name: self.name.clone(), op, inputs, outputs: vec![output] };
        match self.evaluate(&node) {
            Some(mut results) => self.program.constants[output.0] = results.pop(),
            None => self.insert(node),
        }
        output
    }

    /// Adds a changed copy of a node, which gets a new output.
    pub fn add_node(&mut self, node: Node) -> ValueId {
        self.add_with_gaps(node.op, node.inputs)
    }

    /// Adds a changed copy of a node with several outputs, and returns its new ones.
    pub fn add_like(&mut self, node: Node) -> Vec<ValueId> {
        let outputs = Vec::from_iter(node.outputs.iter().map(|_| self.new_value(None)));
        self.insert(Node { outputs: outputs.clone(), ..node });
        outputs
    }

    fn insert(&mut self, node: Node) {
        node.operands().for_each(|value| self.values[value.0].uses += 1);
        self.samples.infer(&self.program, &node);
        self.push(Rc::new(node));
    }

    pub fn new_value(&mut self, constant: Option<Constant>) -> ValueId {
        self.values.push(Record::default());
        self.samples.by_value.push(None);
        self.program.new_value(constant)
    }

    pub fn nodes(&self) -> impl Iterator<Item = &Node> {
        self.nodes.iter().flatten().map(Rc::as_ref)
    }

    pub fn producer(&self, value: ValueId) -> Option<Rc<Node>> {
        self.nodes[self.values[value.0].producer?].clone()
    }

    /// The producer, if `value` is its only output and has only one use.
    pub fn sole_producer(&self, value: ValueId) -> Option<Rc<Node>> {
        self.producer(value).filter(|node| node.outputs.len() == 1 && self.uses(value) == 1)
    }

    pub fn uses(&self, value: ValueId) -> usize {
        self.values[value.0].uses
    }

    fn push(&mut self, node: Rc<Node>) {
        for output in &node.outputs {
            self.values[output.0].producer = Some(self.nodes.len());
        }
        self.nodes.push(Some(node));
    }

    fn discard_unused(&mut self, first_value: usize) {
        (first_value..self.values.len()).for_each(|value| self.discard(ValueId(value)));
    }

    /// If `value` has no use, drops it and whatever only it needed.
    fn discard(&mut self, value: ValueId) {
        let mut pending = vec![value];
        while let Some(value) = pending.pop() {
            let record = &self.values[value.0];
            if record.uses > 0 {
                continue;
            }
            self.samples.by_value[value.0] = None;
            self.program.constants[value.0] = None;
            let Some(producer) = record.producer else { continue };
            let values = &mut self.values;
            let Some(node) = self.nodes[producer].take_if(|node| is_dead(values, node)) else {
                continue;
            };
            node.outputs.iter().for_each(|output| self.values[output.0].producer = None);
            for input in node.operands() {
                self.values[input.0].uses -= 1;
                pending.push(input);
            }
        }
    }
}

/// Whether no output of `node` is in use.
fn is_dead(values: &mut [Record], node: &Node) -> bool {
    // Going on from the last find keeps a wide Split from taking quadratic time.
    let (first, count) = (node.outputs[0].0, node.outputs.len());
    let mut positions = (values[first].used_sibling..).take(count).map(|at| at % count);
    let Some(used) = positions.find(|&at| values[node.outputs[at].0].uses > 0) else { return true };
    values[first].used_sibling = used;
    false
}
