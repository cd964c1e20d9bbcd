//! Arithmetic on sizes, for translations that work at any rank. Planning leaves no step of it.

use acl_core::DataType;
use acl_graph::Value;
use acl_graph::internal::Op;
use acl_graph::ops::{BinaryOp, Indexing, ReduceOp, UnaryOp};

use super::Node;

impl Node<'_, '_> {
    /// Like [`size_along`](Self::size_along) for any axis, where it is an error to have none such.
    pub(crate) fn size_at(&mut self, value: Value, axis: isize) -> Value {
        let (shape, axis) = (self.shape_of(value), self.graph.list(&[axis as i64]));
        self.item(shape, axis)
    }

    /// The entries of the first axis that `index` names. Negative ones count from the end.
    pub(crate) fn item(&mut self, list: Value, index: Value) -> Value {
        self.graph.gather(list, index, Indexing::Slices { axis: 0 })
    }

    /// The entries of the first axis between two bounds, which are lists of one. Without a bound,
    /// they go on to that end.
    pub(crate) fn items(&mut self, list: Value, start: Option<Value>, end: Option<Value>) -> Value {
        let start = start.unwrap_or_else(|| self.graph.list(&[0i64]));
        let end = end.unwrap_or_else(|| self.graph.list(&[i64::MAX]));
        self.graph.slice(list, start, end, &[0])
    }

    /// The same elements, with the sizes that the `lists` have one after the other. A zero is zero.
    pub(crate) fn with_sizes(&mut self, value: Value, lists: &[Value]) -> Value {
        let shape = self.graph.concat(lists, 0);
        self.add(Op::Reshape { allow_zero: true }, &[value, shape])
    }

    /// Zeros in the type of `like`, with the sizes that the `lists` have one after the other.
    pub(crate) fn zeros(&mut self, like: Value, lists: &[Value]) -> Value {
        let (zero, shape) = (self.number_like(0.0, like), self.graph.concat(lists, 0));
        self.graph.expand(zero, shape)
    }

    /// An empty list.
    pub(crate) fn no_elements(&mut self, data_type: DataType) -> Value {
        let none = self.graph.list::<i64>(&[]);
        self.graph.cast(none, data_type)
    }

    /// The elements of a constant of `i64` or `i32`.
    pub(crate) fn constant_integers(&self, value: Value) -> Option<Vec<i64>> {
        let view = self.constant(value)?.view();
        let widened = || Some(view.to_vec::<i32>().ok()?.into_iter().map(i64::from).collect());
        view.to_vec().ok().or_else(widened)
    }

    /// The sum or the product of a list, as a list of one.
    pub(crate) fn total(&mut self, op: ReduceOp, list: Value) -> Value {
        self.add(Op::Reduce { op, keep_dims: true, empty_means_all: true }, &[list])
    }

    /// One for a size of zero, and else zero.
    pub(crate) fn one_if_zero(&mut self, size: Value) -> Value {
        let is_zero = self.with_integer(BinaryOp::Equal, size, 0);
        self.graph.cast(is_zero, DataType::I64)
    }

    /// Attention's usual scale for heads of this size, as a scalar in the type of `like`.
    pub(crate) fn inverse_root(&mut self, size: Value, like: Value) -> Value {
        let size = self.reshaped(size, &[]);
        let size = self.graph.cast_like(size, like);
        let root = self.graph.unary(size, UnaryOp::Sqrt);
        self.graph.unary(root, UnaryOp::Reciprocal)
    }
}
