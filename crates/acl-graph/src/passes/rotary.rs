//! Recognises a rotary embedding that is spelt out: `x * cos + concat(-second, first) * sin`, where
//! `first` and `second` are the halves of each head of `x`.

use std::ops::Range;

use acl_runtime::ops::{RotaryEmbeddingOptions, UnaryOp};

use super::editor::Editor;
use super::pattern::{Name, Pattern, unary, x};
use crate::ir::ports::{SRC, slice};
use crate::ir::{Op, RotaryTables, ValueId};

const COSINES: Name = Name::A;
const SINES: Name = Name::B;
const FIRST: Name = Name::C;
const SECOND: Name = Name::D;

pub(super) fn run(graph: &mut Editor<'_>) {
    let halves = vec![unary(UnaryOp::Neg, Pattern::Any(SECOND)), Pattern::Any(FIRST)];
    let [from_end, from_start] =
        [-1, 3].map(|axis| Pattern::Node(Op::Concat { axis }, halves.clone()));
    let rotation = x() * Pattern::Any(COSINES) + (from_end | from_start) * Pattern::Any(SINES);
    graph.rewrite(|graph, node| {
        let inputs = rotation.find_all(graph, node.outputs[0]).find_map(|found| {
            let [src, cos, sin, first, second] =
                [Name::X, COSINES, SINES, FIRST, SECOND].map(|name| found.get(name));
            let (src, size) = (src?, head_size(graph, src?)?);
            let is_table = |table| {
                head_size(graph, table) == Some(size)
                    && graph.sizes(table).is_some_and(|sizes| sizes[1].is(1))
                    && graph.type_of(table) == graph.type_of(src)
            };
            let fits = graph.is_float(src)
                && is_table(cos?)
                && is_table(sin?)
                && part_of_heads(graph, first?, src)? == (0..size / 2)
                && part_of_heads(graph, second?, src)? == (size / 2..size);
            fits.then_some([src, cos?, sin?])
        })?;
        let op = Op::RotaryEmbedding(RotaryEmbeddingOptions::default(), RotaryTables::OfElements);
        Some(graph.add(op, &inputs))
    });
}

/// The last of four sizes, if it is fixed and even.
fn head_size(graph: &Editor<'_>, value: ValueId) -> Option<i64> {
    let [_, _, _, size] = &graph.sizes(value)?[..] else { return None };
    size.fixed().filter(|size| size % 2 == 0)
}

/// The elements of each head of `whole` that `part` is a slice or a split of.
fn part_of_heads(graph: &Editor<'_>, part: ValueId, whole: ValueId) -> Option<Range<i64>> {
    let node = graph.producer(part).filter(|node| node.input(SRC) == Some(whole))?;
    let width = |value| graph.sizes(value)?.last()?.fixed();
    let number = |port| graph.integers(node.input(port)?).filter(|it| it.len() == 1)?.pop();
    let start = match node.op {
        Op::Split { axis: -1 | 3 } => node
            .outputs
            .iter()
            .take_while(|&&it| it != part)
            .map(|&it| width(it))
            .sum::<Option<_>>()?,
        Op::Slice if matches!(number(slice::AXES)?, -1 | 3) => {
            let is_dense = !node.inputs.has(slice::STEPS) || number(slice::STEPS)? == 1;
            number(slice::STARTS).filter(|_| is_dense)?
        }
        _ => return None,
    };
    Some(start..start.checked_add(width(part)?)?)
}
