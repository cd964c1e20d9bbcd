//! Nodes that combine or rank the elements along axes.

use acl_runtime::ops::{ArgReduceOptions, CumSumOptions, ReduceOp, ReduceOptions, TopKOptions};

use super::graph::{Graph, Value};
use crate::ir::{Inputs, Op};

/// Nodes that combine or rank the elements along axes.
impl Graph {
    /// Combines the elements along the axes that the i64 tensor `axes` lists, which keep a size
    /// of one.
    pub fn reduce(&mut self, src: Value, axes: Value, op: ReduceOp) -> Value {
        self.add(Op::Reduce { op, keep_dims: true, empty_means_all: true }, [src, axes])
    }

    /// See [`Reduce`](acl_runtime::ops::Reduce). Unlike [`reduce`](Self::reduce), it can drop the
    /// axes.
    pub fn reduce_with(&mut self, src: Value, options: &ReduceOptions) -> Value {
        let ReduceOptions { op, keep_dims, ref axes, .. } = *options;
        let empty_means_all = !axes.as_ref().is_some_and(Vec::is_empty);
        let axes = axes.as_ref().map(|axes| self.signed_list(axes));
        self.add(Op::Reduce { op, keep_dims, empty_means_all }, [src].into_iter().chain(axes))
    }

    /// See [`ArgReduce`](acl_runtime::ops::ArgReduce).
    pub fn arg_reduce(&mut self, src: Value, options: &ArgReduceOptions) -> Value {
        self.add(Op::ArgReduce(*options), [src])
    }

    /// The elements and their indices. See [`TopK`](acl_runtime::ops::TopK).
    pub fn top_k(&mut self, src: Value, options: &TopKOptions) -> [Value; 2] {
        let k = self.size_list(&[options.k]);
        let op = Op::TopK { axis: options.axis, largest: options.largest };
        self.add_many(op, Inputs::of([src, k]))
    }

    /// See [`Hardmax`](acl_runtime::ops::Hardmax).
    pub fn hardmax(&mut self, src: Value, axis: isize) -> Value {
        self.add(Op::Hardmax { axis }, [src])
    }

    /// See [`CumSum`](acl_runtime::ops::CumSum).
    pub fn cum_sum(&mut self, src: Value, options: &CumSumOptions) -> Value {
        let axis = self.signed_list(&[options.axis]);
        let CumSumOptions { running, exclusive, reverse, .. } = *options;
        self.add(Op::CumSum { running, exclusive, reverse }, [src, axis])
    }
}
