//! Importing the graphs that a node has as attributes.

use acl_core::internal::ResultExt;
use acl_core::{Error, Result, ensure};
use acl_graph::{Graph, Iteration, LoopOutputs, Value};

use super::datum::Datum;
use super::{Frame, Importer, Names, made};
use crate::limits::MAX_CALL_DEPTH;
use crate::{order, proto};

/// Where a node stands, and so what its bodies can read.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a, 'c> {
    /// The node's.
    pub name: &'a str,
    pub names: &'c Names<'a>,
    pub frame: &'c Frame<'a, 'c>,
}

impl<'a> Importer<'a, '_> {
    /// Adds the nodes of `body` to the graph that is being filled, and gives its outputs.
    pub(super) fn inline(
        &mut self,
        body: &'a proto::Graph,
        arguments: Vec<Datum>,
        scope: Scope<'a, '_>,
    ) -> Result<Vec<Datum>> {
        let depth = scope.frame.depth + 1;
        ensure!(depth <= MAX_CALL_DEPTH, "graphs nest over {MAX_CALL_DEPTH} deep");
        if !body.sparse_initializer.is_empty() {
            return Err(Error::unsupported("with sparse initializers"));
        }
        let proto::Graph { input, output, initializer, .. } = body;
        let (own, given) = (input.len(), arguments.len());
        ensure!(own == given, "its body has {own} inputs, but must have {given}");

        let captured = order::captured(body).into_iter();
        let captured = captured.filter_map(|name| Some((name, scope.names.get(name)?.clone())));
        let mut names: Names<'a> = captured.collect();
        self.count_edges(input.len() + output.len() + initializer.len() + names.len())?;
        names.extend(input.iter().map(|input| &*input.name).zip(arguments.into_iter().map(Some)));
        for tensor in initializer {
            let (name, value) = (&tensor.name, self.tensors.add_to(&mut self.graph, tensor));
            names.insert(name, Some(value.within(format_args!("initializer {name:?}"))?.into()));
        }
        self.nodes(&body.node, &mut names, &Frame { depth, ..*scope.frame })?;
        self.graph.name(scope.name);
        let results = output.iter().map(|output| made(&names, output));
        let results = results.collect::<Result<Vec<_>>>()?;
        self.refuse_small_types(&results).map(|()| results)
    }

    /// Only operators on plain tensors keep track of which values have a small type.
    pub(super) fn refuse_small_types<'d>(
        &self,
        data: impl IntoIterator<Item = &'d Datum>,
    ) -> Result<()> {
        let is_small =
            |datum| matches!(datum, &Datum::Tensor(it) if self.tensors.small(it).is_some());
        match data.into_iter().any(is_small) {
            true => Err(Error::unsupported("of sub-byte or 8-bit float elements")),
            false => Ok(()),
        }
    }

    /// Like [`inline`](Self::inline), for a body whose outputs are all tensors.
    pub(super) fn inline_tensors(
        &mut self,
        body: &'a proto::Graph,
        arguments: impl IntoIterator<Item = Value>,
        scope: Scope<'a, '_>,
    ) -> Result<Vec<Value>> {
        let results = self.inline(body, arguments.into_iter().map(Datum::from).collect(), scope)?;
        results.iter().map(|result| result.tensor(&mut self.builder())).collect()
    }

    /// Has `fill` add to `body`, in place of the graph that is being filled.
    pub(super) fn within<T>(&mut self, body: &mut Graph, fill: impl FnOnce(&mut Self) -> T) -> T {
        std::mem::swap(&mut self.graph, body);
        let result = fill(self);
        std::mem::swap(&mut self.graph, body);
        result
    }

    /// A [loop](Graph::while_loop) of `count` iterations.
    pub(super) fn repeat(
        &mut self,
        count: Value,
        carried: Vec<Value>,
        fill: impl FnOnce(&mut Self, Value, Vec<Value>) -> Result<Iteration<Vec<Value>>>,
    ) -> Result<LoopOutputs<Vec<Value>>> {
        let mut outer = std::mem::take(&mut self.graph);
        let outputs = outer.while_loop(Some(count), None, carried, |body, number, carried| {
            self.within(body, |importer| fill(importer, number, carried))
        });
        self.graph = outer;
        outputs
    }
}
