//! Has each computed list of sizes read them from the first tensor that has them.
//!
//! Exporters measure some tensor anew for each reshape, and do arithmetic on the results. After this
//! the layers share a few short lists, and those nodes no longer stand in the way of fusions.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use acl_core::DataType;

use super::editor::Editor;
use super::inference::Size;
use crate::ir::ports::SRC;
use crate::ir::{Node, Op, ValueId};

#[derive(Default)]
struct Known {
    /// The first tensor that has each size, and along which axis.
    origins: HashMap<Size, (ValueId, usize)>,
    /// The sizes that broadcasting has made. That happens amid patterns, which one more reader
    /// would spoil, so their origin is a tensor that the graph measures anyway.
    broadcast: HashSet<Size>,
    /// The first list of these elements and of this rank.
    lists: HashMap<(Rc<[Size]>, usize), ValueId>,
}

pub(super) fn run(graph: &mut Editor<'_>) {
    let mut known = Known::default();
    graph.program.inputs.iter().for_each(|(_, input)| known.note_origins(graph, *input, true));
    graph.rewrite(|graph, node| {
        known.note(graph, node);
        let list = Some(node.outputs[0]).filter(|&it| graph.type_of(it) == Some(DataType::I64))?;
        let (elements, rank) = (graph.elements(list)?, graph.rank(list)?);
        let shared = known.list(graph, &elements, rank);
        known.lists.insert((elements, rank), shared.unwrap_or(list));
        shared
    });
}

impl Known {
    fn note(&mut self, graph: &Editor<'_>, node: &Node) {
        match (&node.op, node.input(SRC)) {
            (Op::Shape { .. }, Some(src)) => self.note_origins(graph, src, true),
            (Op::Binary(_) | Op::Select | Op::MatMul, _) => {
                let sizes = graph.sizes(node.outputs[0]);
                self.broadcast.extend(sizes.iter().flat_map(|it| it.iter()).cloned());
            }
            _ => node.outputs.iter().for_each(|&output| self.note_origins(graph, output, false)),
        }
    }

    fn note_origins(&mut self, graph: &Editor<'_>, value: ValueId, may_be_read: bool) {
        for (axis, size) in graph.sizes(value).iter().flat_map(|it| it.iter()).enumerate() {
            let suits = size.fixed().is_none() && (may_be_read || !self.broadcast.contains(size));
            if suits && self.origin(graph, size).is_none() {
                self.origins.insert(size.clone(), (value, axis));
            }
        }
    }

    fn origin(&self, graph: &Editor<'_>, size: &Size) -> Option<(ValueId, usize)> {
        self.origins.get(size).copied().filter(|&(tensor, _)| graph.exists(tensor))
    }

    /// A list that is there, or else a new one of constants and of the sizes of tensors.
    fn list(&mut self, graph: &mut Editor<'_>, elements: &[Size], rank: usize) -> Option<ValueId> {
        let key = (Rc::from(elements), rank);
        if let Some(&list) = self.lists.get(&key).filter(|&&list| graph.exists(list)) {
            return Some(list);
        }
        let list = match (elements, elements.iter().map(Size::fixed).collect::<Option<Vec<_>>>()) {
            _ if rank == 0 => {
                let list = self.list(graph, elements, 1)?;
                graph.reshape(list, &[])?
            }
            (_, Some(numbers)) => graph.list(&numbers)?,
            ([size], None) => {
                let (tensor, axis) = self.origin(graph, size)?;
                graph.add(Op::Shape { start: axis as isize, end: axis as isize + 1 }, &[tensor])
            }
            _ => {
                let parts = elements.chunks(1).map(|element| self.list(graph, element, 1));
                let parts = parts.collect::<Option<Vec<_>>>()?;
                graph.add(Op::Concat { axis: 0 }, &parts)
            }
        };
        self.lists.insert(key, list);
        Some(list)
    }
}
