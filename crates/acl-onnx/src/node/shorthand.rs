//! Small graphs that translations have in common.

use acl_core::Result;
use acl_graph::Value;
use acl_graph::internal::ports::{SRC, heads};
use acl_graph::internal::{Inputs, Op, SWAP_HEADS};
use acl_graph::ops::BinaryOp;

use super::Node;

impl Node<'_, '_> {
    pub(crate) fn shape_of(&mut self, value: Value) -> Value {
        self.add(Op::Shape { start: 0, end: isize::MAX }, &[value])
    }

    /// A list of one size.
    pub(crate) fn size_along(&mut self, value: Value, axis: isize) -> Value {
        let end = if axis == -1 { isize::MAX } else { axis + 1 };
        self.add(Op::Shape { start: axis, end }, &[value])
    }

    pub(crate) fn plus(&mut self, value: Value, term: Option<Value>) -> Value {
        term.map_or(value, |term| self.graph.binary(value, term, BinaryOp::Add))
    }

    /// `number` in the element type of `like`.
    pub(crate) fn number_like(&mut self, number: f32, like: Value) -> Value {
        let number = self.graph.scalar(number);
        self.add(Op::CastLike, &[number, like])
    }

    /// What `steps` make of the inputs, in the type of the first. Low-precision floats are f32
    /// meanwhile, so that an operator which is spelt out rounds and overflows only once.
    pub(crate) fn in_f32(
        &mut self,
        steps: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        let like = self.input(SRC)?;
        self.inputs = std::mem::take(&mut self.inputs).map(|&it| self.add(Op::Widen, &[it]));
        let result = steps(self)?;
        Ok(self.add(Op::CastLike, &[result, like]))
    }

    pub(crate) fn with_number(&mut self, op: BinaryOp, value: Value, number: f32) -> Value {
        let number = self.number_like(number, value);
        self.graph.binary(value, number, op)
    }

    /// A zero in `shape` keeps the size.
    pub(crate) fn reshaped(&mut self, value: Value, shape: &[i64]) -> Value {
        let shape = self.graph.list(shape);
        self.add(Op::Reshape { allow_zero: false }, &[value, shape])
    }

    pub(crate) fn with_integer(&mut self, op: BinaryOp, value: Value, number: i64) -> Value {
        let number = self.graph.scalar(number);
        self.graph.binary(value, number, op)
    }

    /// 0, 1, 2 and so on, as many as a list of one says.
    pub(crate) fn count_to(&mut self, length: Value) -> Value {
        let (zero, one) = (self.graph.scalar(0i64), self.graph.scalar(1i64));
        let length = self.reshaped(length, &[]);
        self.add(Op::Range, &[zero, length, one])
    }

    /// From `[batch, length, heads * size]` to `[batch, heads, length, size]`.
    pub(crate) fn by_head(&mut self, src: Value, count: usize, bias: Option<Value>) -> Value {
        self.add_with(Op::SplitHeads(count), Inputs::of([src]).with(heads::BIAS, bias))
    }

    /// The inverse of [`by_head`](Self::by_head).
    pub(crate) fn by_token(&mut self, src: Value) -> Value {
        let swapped = self.add(Op::Transpose(Some(SWAP_HEADS.into())), &[src]);
        // No size can be inferred if there are no tokens.
        let (heads, size) = (self.size_along(src, 1), self.size_along(src, 3));
        let parts = [self.graph.list(&[0i64, 0]), self.graph.binary(heads, size, BinaryOp::Mul)];
        let shape = self.add(Op::Concat { axis: 0 }, &parts);
        self.add(Op::Reshape { allow_zero: false }, &[swapped, shape])
    }

    /// The range `start..end` along an axis.
    pub(crate) fn part(&mut self, src: Value, axis: i64, [start, end]: [usize; 2]) -> Value {
        let [start, end, axis] = [start as i64, end as i64, axis].map(|it| self.graph.list(&[it]));
        self.add(Op::Slice, &[src, start, end, axis])
    }

    /// Images with this many spatial axes, with their last axis moved to follow the batch.
    pub(crate) fn channels_first(&mut self, images: Value, extents: usize) -> Value {
        let order = [0, extents + 1].into_iter().chain(1..=extents);
        self.graph.permute(images, &Vec::from_iter(order))
    }

    /// The inverse of [`channels_first`](Self::channels_first).
    pub(crate) fn channels_last(&mut self, images: Value, extents: usize) -> Value {
        let order = [0].into_iter().chain(2..extents + 2).chain([1]);
        self.graph.permute(images, &Vec::from_iter(order))
    }
}
