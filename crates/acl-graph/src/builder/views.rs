//! Shapes, and other views of the same elements.

use super::graph::{Graph, Value};
use crate::ir::ports::split;
use crate::ir::{Inputs, Op};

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

    /// Swaps the last two axes, if there are two.
    pub fn transpose(&mut self, src: Value) -> Value {
        self.add(Op::TransposeMatrices, [src])
    }

    /// The sizes of `src`, as a list of `i64`. Arithmetic on them is done while planning.
    ///
    /// ```
    /// use acl_graph::{Context, DataType, Graph, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::I32, ["length"]);
    /// let (seven, shape) = (graph.scalar(7i32), graph.shape(x));
    /// let sevens = graph.expand(seven, shape);
    /// graph.output("sevens", sevens);
    ///
    /// let x = TensorView::new(&[1, 2, 3i32], [3])?;
    /// let outputs = graph.compile(&Context::default())?.run(&[("x", x)])?;
    /// assert_eq!(outputs[0].as_slice::<i32>()?, [7, 7, 7]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn shape(&mut self, src: Value) -> Value {
        self.add(Op::Shape { start: 0, end: isize::MAX }, [src])
    }

    /// Removes these axes, which must be of size one. With none listed, it removes all that are.
    pub fn squeeze(&mut self, src: Value, axes: &[isize]) -> Value {
        let axes = self.signed_list(axes);
        self.add(Op::Squeeze, [src, axes])
    }

    /// Adds axes of size one, at these places of the result.
    pub fn unsqueeze(&mut self, src: Value, axes: &[isize]) -> Value {
        let axes = self.signed_list(axes);
        self.add(Op::Unsqueeze, [src, axes])
    }

    /// Broadcasts `src` and the sizes that `shape` lists against each other.
    pub fn expand(&mut self, src: Value, shape: Value) -> Value {
        self.add(Op::Expand, [src, shape])
    }

    /// The elements from `starts` up to but not including `ends`, which list one bound for each of
    /// `axes`. As in Python, a negative bound counts from the end, and one past an end is clamped.
    ///
    /// ```
    /// use acl_graph::{Context, DataType, Graph, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::I32, [2, 3]);
    /// let (starts, ends) = (graph.list(&[-2i64]), graph.list(&[i64::MAX]));
    /// let last_columns = graph.slice(x, starts, ends, &[1]);
    /// graph.output("last_columns", last_columns);
    ///
    /// let x = TensorView::new(&[1, 2, 3, 4, 5, 6i32], [2, 3])?;
    /// let outputs = graph.compile(&Context::default())?.run(&[("x", x)])?;
    /// assert_eq!(outputs[0].as_slice::<i32>()?, [2, 3, 5, 6]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn slice(&mut self, src: Value, starts: Value, ends: Value, axes: &[isize]) -> Value {
        let axes = self.signed_list(axes);
        self.add(Op::Slice, [src, starts, ends, axes])
    }

    /// Like [`slice`](Self::slice), with a step for each axis. A negative one runs backwards, and
    /// then an end of `i64::MIN` takes in the first element.
    pub fn strided_slice(
        &mut self,
        src: Value,
        starts: Value,
        ends: Value,
        axes: &[isize],
        steps: &[isize],
    ) -> Value {
        let (axes, steps) = (self.signed_list(axes), self.signed_list(steps));
        self.add(Op::Slice, [src, starts, ends, axes, steps])
    }

    /// Cuts `axis` into `N` parts of the listed `sizes`. Without a list the parts are equal, but
    /// for a smaller last one.
    ///
    /// ```
    /// use acl_graph::{Context, DataType, Graph, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::I32, [5]);
    /// let [head, tail] = graph.split(x, 0, None);
    /// graph.output("head", head);
    /// graph.output("tail", tail);
    ///
    /// let x = TensorView::new(&[1, 2, 3, 4, 5i32], [5])?;
    /// let outputs = graph.compile(&Context::default())?.run(&[("x", x)])?;
    /// assert_eq!(outputs[0].as_slice::<i32>()?, [1, 2, 3]);
    /// assert_eq!(outputs[1].as_slice::<i32>()?, [4, 5]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn split<const N: usize>(
        &mut self,
        src: Value,
        axis: isize,
        sizes: Option<Value>,
    ) -> [Value; N] {
        self.add_many(Op::Split { axis }, Inputs::of([src]).with(split::SIZES, sizes))
    }
}
