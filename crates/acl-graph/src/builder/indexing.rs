//! Nodes that take or make indices.

use acl_core::DataType;
use acl_runtime::ops::{Indexing, OneHotOptions, ScatterOptions, UniqueOptions};

use super::graph::{Graph, Value};
use crate::ir::{Inputs, Op};

/// What [`Graph::unique`] finds. All but the values are lists of `i64`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct UniqueOutputs {
    /// The distinct slices.
    pub values: Value,
    /// Where each of them first occurs.
    pub firsts: Value,
    /// Which of them each slice of the source is.
    pub inverse: Value,
    /// How often each of them occurs.
    pub counts: Value,
}

/// Nodes that take or make indices.
impl Graph {
    /// See [`Gather`](acl_runtime::ops::Gather).
    ///
    /// ```
    /// use acl_graph::ops::Indexing;
    /// use acl_graph::{Context, DataType, Graph, Tensor, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let tokens = graph.input("x", DataType::I64, ["length"]);
    /// let table = graph.constant(Tensor::from_slice(&[0.0f32, 0.5, 1.0, 1.5, 2.0, 2.5], [3, 2])?);
    /// let embeddings = graph.gather(table, tokens, Indexing::Slices { axis: 0 });
    /// graph.output("embeddings", embeddings);
    ///
    /// let x = TensorView::new(&[2, 0i64], [2])?;
    /// let outputs = graph.compile(&Context::default())?.run(&[("x", x)])?;
    /// assert_eq!(outputs[0].as_slice::<f32>()?, [2.0, 2.5, 0.0, 0.5]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn gather(&mut self, src: Value, indices: Value, indexing: Indexing) -> Value {
        self.add(Op::Gather(indexing), [src, indices])
    }

    /// See [`Scatter`](acl_runtime::ops::Scatter).
    pub fn scatter(
        &mut self,
        src: Value,
        indices: Value,
        updates: Value,
        options: ScatterOptions,
    ) -> Value {
        self.add(Op::Scatter(options), [src, indices, updates])
    }

    /// `start, start + step, ...` up to but not including `limit`. Each is one number, and all are
    /// of one type.
    pub fn range(&mut self, start: Value, limit: Value, step: Value) -> Value {
        self.add(Op::Range, [start, limit, step])
    }

    /// Makes of each index a line that is `values[1]` there and `values[0]` elsewhere. See
    /// [`OneHot`](acl_runtime::ops::OneHot).
    pub fn one_hot(&mut self, indices: Value, values: Value, options: &OneHotOptions) -> Value {
        let depth = self.size_list(&[options.depth]);
        self.add(Op::OneHot { axis: options.axis }, [indices, depth, values])
    }

    /// A matrix of the shape of `like`, with ones on a diagonal and zeros elsewhere. Diagonal zero
    /// is the main one, and positive ones lie above it.
    pub fn eye_like(&mut self, like: Value, diagonal: i64, data_type: DataType) -> Value {
        self.add(Op::EyeLike { diagonal, data_type: Some(data_type) }, [like])
    }

    /// The coordinates of the elements that are not zero, as `i64` of `[rank, count]`. What follows
    /// is planned for each count that occurs.
    pub fn non_zero(&mut self, src: Value) -> Value {
        let [room, count] = self.add_many(Op::NonZero, Inputs::of([src]));
        let start = self.list(&[0i64]);
        self.slice(room, start, count, &[1])
    }

    /// The slices along `axis` at which the list `condition` is true. Where only one of the two has
    /// a position, nothing is taken. What follows is planned for each count that occurs.
    pub fn compress(&mut self, src: Value, condition: Value, axis: isize) -> Value {
        let (shape, at, start) = (self.shape(src), self.signed_list(&[axis]), self.list(&[0i64]));
        let size = self.gather(shape, at, Indexing::Slices { axis: 0 });
        let condition = self.slice(condition, start, size, &[0]);
        let coordinates = self.non_zero(condition);
        let positions = self.squeeze(coordinates, &[0]);
        self.gather(src, positions, Indexing::Slices { axis })
    }

    /// See [`Unique`](acl_runtime::ops::Unique). What follows is planned for each count that occurs.
    pub fn unique(&mut self, src: Value, options: &UniqueOptions) -> UniqueOutputs {
        let [firsts, inverse, counts, count] =
            self.add_many(Op::Unique(*options), Inputs::of([src]));
        let start = self.list(&[0i64]);
        let [firsts, counts] = [firsts, counts].map(|room| self.slice(room, start, count, &[0]));
        let values = self.gather(src, firsts, Indexing::Slices { axis: options.axis });
        UniqueOutputs { values, firsts, inverse, counts }
    }

    /// See [`ReverseSequence`](acl_runtime::ops::ReverseSequence).
    pub fn reverse_sequence(&mut self, src: Value, lengths: Value, time_axis: usize) -> Value {
        self.add(Op::ReverseSequence { time_axis }, [src, lengths])
    }
}
