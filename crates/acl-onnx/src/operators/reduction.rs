//! Operators that combine the elements along axes.

use acl_core::Result;
use acl_graph::internal::Op;
use acl_graph::internal::ports::{cum_sum, reduce};
use acl_graph::ops::{ArgReduceOptions, ReduceOp, Running};

use super::table::{Table, direct};
use crate::node::Node;

pub(super) const OPERATORS: Table = &[
    direct("ArgMax", |node| arg_reduce(node, ArgReduceOptions::max)),
    direct("ArgMin", |node| arg_reduce(node, ArgReduceOptions::min)),
    direct("CumProd", |node| cumulative(node, Running::Product)),
    direct("CumSum", |node| cumulative(node, Running::Sum)),
    direct("Det", |_| Ok(Op::Determinant)),
    direct("Einsum", |node| {
        Ok(Op::Einsum(String::from_utf8_lossy(node.required("equation")?).into()))
    }),
    direct("LogCumSumExp", |node| {
        let axis = node.int("axis", 0)? as i64;
        node.inputs.set(cum_sum::AXIS, node.graph.scalar(axis));
        Ok(Op::CumSum { running: Running::LogSumExp, exclusive: false, reverse: false })
    }),
    direct("ReduceL1", |node| reduce(node, ReduceOp::L1)),
    direct("ReduceL2", |node| reduce(node, ReduceOp::L2)),
    direct("ReduceLogSum", |node| reduce(node, ReduceOp::LogSum)),
    direct("ReduceLogSumExp", |node| reduce(node, ReduceOp::LogSumExp)),
    direct("ReduceMax", |node| reduce(node, ReduceOp::Max)),
    direct("ReduceMean", |node| reduce(node, ReduceOp::Mean)),
    direct("ReduceMin", |node| reduce(node, ReduceOp::Min)),
    direct("ReduceProd", |node| reduce(node, ReduceOp::Prod)),
    direct("ReduceSum", |node| reduce(node, ReduceOp::Sum)),
    direct("ReduceSumSquare", |node| reduce(node, ReduceOp::SumSquare)),
];

fn arg_reduce(node: &mut Node<'_, '_>, new: fn(isize) -> ArgReduceOptions) -> Result<Op> {
    let options = new(node.int("axis", 0)?).keep_dims(node.flag("keepdims", true)?);
    Ok(Op::ArgReduce(options.last_index(node.flag("select_last_index", false)?)))
}

fn cumulative(node: &mut Node<'_, '_>, running: Running) -> Result<Op> {
    let (exclusive, reverse) = (node.flag("exclusive", false)?, node.flag("reverse", false)?);
    Ok(Op::CumSum { running, exclusive, reverse })
}

fn reduce(node: &mut Node<'_, '_>, op: ReduceOp) -> Result<Op> {
    node.list_as_input("axes", reduce::AXES)?;
    let empty_means_all = !node.flag("noop_with_empty_axes", false)?;
    Ok(Op::Reduce { op, keep_dims: node.flag("keepdims", true)?, empty_means_all })
}
