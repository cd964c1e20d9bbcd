//! A sequence of the parts of one tensor, which stay where they lie.

use acl_core::{DataType, Result};
use acl_graph::Value;
use acl_graph::ops::{BinaryOp, CumSumOptions, Indexing, ReduceOp};

use crate::node::Node;

#[derive(Clone, Copy)]
pub(in crate::import) struct Split {
    pub whole: Value,
    axis: isize,
    /// Without them, each index along the axis is an item, which lacks that axis.
    ranges: Option<Ranges>,
}

#[derive(Clone, Copy)]
struct Ranges {
    starts: Value,
    ends: Value,
    /// One `Bool`, where only a run can tell whether the items lose the axis.
    drops_axis: Option<Value>,
}

impl Split {
    pub fn unbound(whole: Value, axis: isize) -> Self {
        Self { whole, axis, ranges: None }
    }

    /// `sizes` lists the size of each part, or is a scalar for all but a smaller last one. Unless
    /// `keeps_axis`, a scalar of one is [`unbound`](Self::unbound).
    pub fn by_sizes(
        node: &mut Node<'_, '_>,
        whole: Value,
        axis: isize,
        sizes: Value,
        keeps_axis: bool,
    ) -> Result<Self> {
        let (total, sizes) = (node.size_at(whole, axis), node.graph.cast(sizes, DataType::I64));
        let shape = node.shape_of(sizes);
        let rank = node.shape_of(shape);
        let is_scalar = node.with_integer(BinaryOp::Equal, rank, 0);
        let [starts, ends, unit] = node.either(is_scalar, &|node, is_scalar| {
            let [starts, ends] = if is_scalar {
                equal_ranges(node, total, sizes)
            } else {
                ranges(node, total, sizes)
            };
            Ok([starts, ends, if is_scalar { sizes } else { node.graph.scalar(0i64) }])
        })?;
        let drops_axis = (!keeps_axis).then(|| node.with_integer(BinaryOp::Equal, unit, 1));
        Ok(Self { whole, axis, ranges: Some(Ranges { starts, ends, drops_axis }) })
    }

    /// As a list of one.
    pub fn len(self, node: &mut Node<'_, '_>) -> Value {
        match self.ranges {
            Some(Ranges { starts, .. }) => node.shape_of(starts),
            None => node.size_at(self.whole, self.axis),
        }
    }

    /// `position` is a scalar.
    pub fn at(self, node: &mut Node<'_, '_>, position: Value) -> Result<Value> {
        let Self { whole, axis, ranges } = self;
        let Some(Ranges { starts, ends, drops_axis }) = ranges else {
            return Ok(node.graph.gather(whole, position, Indexing::Slices { axis }));
        };
        let position = node.reshaped(position, &[1]);
        let [start, end] = [starts, ends].map(|bounds| node.item(bounds, position));
        let part = node.graph.slice(whole, start, end, &[axis]);
        let Some(drops_axis) = drops_axis else { return Ok(part) };
        let [part] = node.either(drops_axis, &|node, drops_axis| {
            Ok([if drops_axis { node.graph.squeeze(part, &[axis]) } else { part }])
        })?;
        Ok(part)
    }
}

/// The last end may lie past the total, where a slice stops anyway.
fn equal_ranges(node: &mut Node<'_, '_>, total: Value, size: Value) -> [Value; 2] {
    let is_positive = node.with_integer(BinaryOp::Greater, size, 0);
    let size = node.checked(size, is_positive, "the size of the parts is not positive");
    let (zero, total) = (node.graph.scalar(0i64), node.reshaped(total, &[]));
    let starts = node.graph.range(zero, total, size);
    [starts, node.graph.binary(starts, size, BinaryOp::Add)]
}

fn ranges(node: &mut Node<'_, '_>, total: Value, sizes: Value) -> [Value; 2] {
    const MISFIT: &str = "the sizes of the parts do not add up to that of the axis";
    let sum = node.total(ReduceOp::Sum, sizes);
    let total = node.checked_equal(total, sum, MISFIT);
    let is_natural = node.with_integer(BinaryOp::GreaterOrEqual, sizes, 0);
    let sizes = node.checked(sizes, is_natural, "the size of a part is negative");
    let ends = node.graph.cum_sum(sizes, &CumSumOptions::new(0));
    let ends = node.graph.binary(ends, total, BinaryOp::Min);
    [node.graph.binary(ends, sizes, BinaryOp::Sub), ends]
}
