//! A sequence of any length, whose items may differ in shape and rank, as three tensors.
//!
//! New items go to the end of the elements wherever they are inserted. So a loop that appends
//! grows each tensor in place.

use acl_core::DataType;
use acl_graph::Value;
use acl_graph::ops::{BinaryOp, CumSumOptions, UnaryOp};

use crate::node::Node;

/// The columns of [`Packed::bounds`] for the start of an item's elements, and of its sizes.
const STARTS: [usize; 2] = [0, 1];
/// Those for their ends.
const ENDS: [usize; 2] = [2, 3];
const COLUMNS: i64 = 4;

#[derive(Clone, Copy)]
pub(in crate::import) struct Packed {
    /// Those of all items, in one list.
    pub elements: Value,
    /// The shapes of all items, in one list.
    sizes: Value,
    /// A row for each item, in the sequence's order, which says where it lies in the two lists.
    pub bounds: Value,
}

impl From<[Value; 3]> for Packed {
    fn from([elements, sizes, bounds]: [Value; 3]) -> Self {
        Self { elements, sizes, bounds }
    }
}

impl Packed {
    pub fn parts(self) -> [Value; 3] {
        [self.elements, self.sizes, self.bounds]
    }

    /// No items, of the element type of `like`.
    pub fn empty(node: &mut Node<'_, '_>, like: Value) -> Self {
        let (sizes, no_rows) = (node.graph.list::<i64>(&[]), node.graph.list(&[0, COLUMNS]));
        let elements = node.graph.cast_like(sizes, like);
        Self { elements, sizes, bounds: node.with_sizes(sizes, &[no_rows]) }
    }

    /// There is at least one item.
    pub fn of(node: &mut Node<'_, '_>, items: &[Value]) -> Self {
        let lists = Vec::from_iter(items.iter().map(|&item| lists_of(node, item)));
        let lengths = Vec::from_iter(lists.iter().map(|&lists| lengths_of(node, lists)));
        let lengths = node.graph.concat(&lengths, 0);
        let ends = node.graph.cum_sum(lengths, &CumSumOptions::new(0));
        let [elements, sizes] =
            [0, 1].map(|at| node.graph.concat(&Vec::from_iter(lists.iter().map(|it| it[at])), 0));
        Self { elements, sizes, bounds: rows(node, lengths, ends) }
    }

    /// As a list of one.
    pub fn len(self, node: &mut Node<'_, '_>) -> Value {
        node.size_along(self.bounds, 0)
    }

    /// `position` is a scalar.
    pub fn at(self, node: &mut Node<'_, '_>, position: Value) -> Value {
        let row = node.item(self.bounds, position);
        let [elements, shape] = [(self.elements, 0), (self.sizes, 1)].map(|(list, at)| {
            let [start, end] = range_in(node, row, at);
            node.items(list, start, end)
        });
        node.with_sizes(elements, &[shape])
    }

    /// Without a `position`, which is a scalar, the item comes last.
    pub fn with(self, node: &mut Node<'_, '_>, item: Value, position: Option<Value>) -> Self {
        let [own_elements, own_sizes] = lists_of(node, item);
        let elements = node.graph.concat(&[self.elements, own_elements], 0);
        let sizes = node.graph.concat(&[self.sizes, own_sizes], 0);
        let lengths = lengths_of(node, [own_elements, own_sizes]);
        let ends = lengths_of(node, [elements, sizes]);
        let row = rows(node, lengths, ends);
        let Some(position) = position else {
            return Self { elements, sizes, bounds: node.graph.concat(&[self.bounds, row], 0) };
        };
        let (distance, len) = (node.graph.unary(position, UnaryOp::Abs), self.len(node));
        let is_within = node.graph.binary(distance, len, BinaryOp::LessOrEqual);
        let position = node.checked(position, is_within, "the position is outside the sequence");
        let [before, after] = self.rows_around(node, position);
        Self { elements, sizes, bounds: node.graph.concat(&[before, row, after], 0) }
    }

    /// `position` is a scalar. The lists close up, so that a queue in a loop stays small.
    pub fn without(self, node: &mut Node<'_, '_>, position: Value) -> Self {
        let row = node.item(self.bounds, position);
        let [elements, sizes] = [(self.elements, 0), (self.sizes, 1)].map(|(list, at)| {
            let [start, end] = range_in(node, row, at);
            let kept = [node.items(list, None, start), node.items(list, end, None)];
            node.graph.concat(&kept, 0)
        });
        let [before, after] = self.rows_around(node, position);
        let second = node.graph.list(&[1i64]);
        let after = node.items(after, Some(second), None);
        let others = node.graph.concat(&[before, after], 0);

        // For each column, the start and the end of the gap in its list.
        let [starts, ends] = [STARTS, ENDS].map(|[elements, sizes]| {
            let columns = node.graph.list(&[elements, sizes, elements, sizes].map(|it| it as i64));
            node.item(row, columns)
        });
        let gap = node.graph.binary(ends, starts, BinaryOp::Sub);
        let is_later = node.graph.binary(others, ends, BinaryOp::GreaterOrEqual);
        let is_later = node.graph.cast(is_later, DataType::I64);
        let shift = node.graph.binary(is_later, gap, BinaryOp::Mul);
        Self { elements, sizes, bounds: node.graph.binary(others, shift, BinaryOp::Sub) }
    }

    /// The rows before a position, and those from it on.
    fn rows_around(self, node: &mut Node<'_, '_>, position: Value) -> [Value; 2] {
        let position = Some(node.reshaped(position, &[1]));
        [node.items(self.bounds, None, position), node.items(self.bounds, position, None)]
    }
}

/// An item's elements and its sizes.
fn lists_of(node: &mut Node<'_, '_>, item: Value) -> [Value; 2] {
    [node.reshaped(item, &[-1]), node.shape_of(item)]
}

/// One row of two.
fn lengths_of(node: &mut Node<'_, '_>, lists: [Value; 2]) -> Value {
    let lengths = lists.map(|list| node.shape_of(list));
    let lengths = node.graph.concat(&lengths, 0);
    node.reshaped(lengths, &[1, 2])
}

fn rows(node: &mut Node<'_, '_>, lengths: Value, ends: Value) -> Value {
    let starts = node.graph.binary(ends, lengths, BinaryOp::Sub);
    node.graph.concat(&[starts, ends], 1)
}

/// Where a row's item starts and ends in the first list or in the second.
fn range_in(node: &mut Node<'_, '_>, row: Value, list: usize) -> [Option<Value>; 2] {
    [STARTS[list], ENDS[list]].map(|column| Some(node.part(row, 0, [column, column + 1])))
}
