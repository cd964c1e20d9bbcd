//! Shapes, and other views of the same elements.

use super::graph::{Graph, Value};
use crate::ir::Op;

/// Shapes, and other views of the same elements.
impl Graph {
    /// The same elements with the sizes that the i64 tensor `shape` lists. As in ONNX, a zero
    /// copies the size of the same axis, and one size may be -1 for whatever is left.
    pub fn reshape(&mut self, src: Value, shape: Value) -> Value {
        self.add(Op::Reshape { allow_zero: false }, [src, shape])
    }

    /// A matrix whose rows are the axes before `axis` and whose columns are the rest.
    pub fn flatten(&mut self, src: Value, axis: isize) -> Value {
        self.add(Op::Flatten { axis }, [src])
    }

    /// Reorders the axes: axis `i` of the result is axis `order[i]` of `src`.
    pub fn permute(&mut self, src: Value, order: &[usize]) -> Value {
        self.add(Op::Transpose(Some(order.into())), [src])
    }
}
