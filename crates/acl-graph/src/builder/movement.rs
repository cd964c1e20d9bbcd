//! Nodes that join, pad, repeat or rearrange elements.

use acl_runtime::ops::{BlockOrder, PadOptions, Triangle};

use super::graph::{Graph, Value};
use crate::ir::Op;

/// Nodes that join, pad, repeat or rearrange elements.
impl Graph {
    /// Joins tensors along `axis`.
    pub fn concat(&mut self, parts: &[Value], axis: isize) -> Value {
        self.add(Op::Concat { axis }, parts.iter().copied())
    }

    /// See [`Pad`](acl_runtime::ops::Pad). A constant border is zero, or the one element of
    /// `value`.
    ///
    /// ```
    /// use acl_graph::ops::PadOptions;
    /// use acl_graph::{Context, DataType, Graph, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::I32, [2]);
    /// let nine = graph.scalar(9i32);
    /// let padded = graph.pad(x, Some(nine), &PadOptions::new([[1, 2]]));
    /// graph.output("padded", padded);
    ///
    /// let x = TensorView::new(&[1, 2i32], [2])?;
    /// let outputs = graph.compile(&Context::default())?.run(&[("x", x)])?;
    /// assert_eq!(outputs[0].as_slice::<i32>()?, [9, 1, 2, 9, 9]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn pad(&mut self, src: Value, value: Option<Value>, options: &PadOptions) -> Value {
        let before = options.amounts.iter().map(|&[before, _]| before);
        let after = options.amounts.iter().map(|&[_, after]| after);
        let pads = self.signed_list(&Vec::from_iter(before.chain(after)));
        self.add(Op::Pad(options.mode), [src, pads].into_iter().chain(value))
    }

    /// Repeats `src` along each axis as often as `repeats` lists.
    pub fn tile(&mut self, src: Value, repeats: Value) -> Value {
        self.add(Op::Tile, [src, repeats])
    }

    /// See [`DepthToSpace`](acl_runtime::ops::DepthToSpace).
    pub fn depth_to_space(&mut self, src: Value, size: usize, order: BlockOrder) -> Value {
        self.add(Op::DepthToSpace { size, order }, [src])
    }

    /// See [`SpaceToDepth`](acl_runtime::ops::SpaceToDepth).
    pub fn space_to_depth(&mut self, src: Value, size: usize, order: BlockOrder) -> Value {
        self.add(Op::SpaceToDepth { size, order }, [src])
    }

    /// Keeps one triangle of each matrix, and makes the rest zero.
    pub fn trilu(&mut self, src: Value, triangle: Triangle) -> Value {
        let (Triangle::Upper(diagonal) | Triangle::Lower(diagonal)) = triangle;
        let (upper, diagonal) = (matches!(triangle, Triangle::Upper(_)), self.scalar(diagonal));
        self.add(Op::Trilu { upper }, [src, diagonal])
    }
}
