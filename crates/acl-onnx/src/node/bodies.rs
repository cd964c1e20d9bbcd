//! Branches and loops in a translation, whose bodies are written with the same shorthand.

use acl_core::Result;
use acl_graph::internal::Inputs;
use acl_graph::{Graph, Iteration, LoopOutputs, Value};

use super::Node;
use crate::attributes::Attributes;
use crate::tensors::TensorReader;

impl<'a, 's> Node<'a, 's> {
    /// One with no inputs, outputs or attributes, which only adds to `graph`.
    pub(crate) fn blank(graph: &'a mut Graph, tensors: &'a mut TensorReader<'s>) -> Self {
        let (inputs, attributes) = (Inputs::default(), Attributes::default());
        Self { graph, tensors, opset: i64::MAX, inputs, outputs: &[], attributes }
    }

    /// The results of `branch`, which is told whether it is the one for a `condition` that holds.
    pub(crate) fn either<const N: usize>(
        &mut self,
        condition: Value,
        branch: &dyn Fn(&mut Node<'_, '_>, bool) -> Result<[Value; N]>,
    ) -> Result<[Value; N]> {
        let tensors = std::cell::RefCell::new(&mut *self.tensors);
        let body = |graph: &mut Graph, holds| {
            branch(&mut Node::blank(graph, &mut tensors.borrow_mut()), holds)
        };
        self.graph.if_else(condition, |graph| body(graph, true), |graph| body(graph, false))
    }

    /// A [loop](Graph::while_loop) of `count` iterations.
    pub(crate) fn repeat<V: AsMut<[Value]>>(
        &mut self,
        count: Value,
        carried: V,
        body: impl FnOnce(&mut Node<'_, '_>, Value, V) -> Result<Iteration<V>>,
    ) -> Result<LoopOutputs<V>> {
        self.graph.while_loop(Some(count), None, carried, |graph, number, carried| {
            body(&mut Node::blank(graph, self.tensors), number, carried)
        })
    }
}
