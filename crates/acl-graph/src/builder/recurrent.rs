//! RNN, GRU and LSTM layers.

use acl_core::{Result, ensure};
use acl_runtime::ops::{RecurrentCell, RecurrentOptions};

use super::graph::{Graph, Value, add_node};
use crate::ir::ports::recurrent::*;
use crate::ir::{Inputs, Op};

/// What [`Graph::recurrent`] reads. [`RecurrentWeights`](acl_runtime::ops::RecurrentWeights) has
/// the shapes of the weights, which are packed if they are all constant.
#[derive(Clone, Debug)]
#[must_use]
pub struct RecurrentInputs(Inputs<Value>);

impl RecurrentInputs {
    /// Sequences of `[steps, batch, inputs]`, and the weights `W` and `R`.
    pub fn new(src: Value, input_weights: Value, hidden_weights: Value) -> Self {
        Self(Inputs::of([src, input_weights, hidden_weights]))
    }

    /// The bias of the gates.
    pub fn bias(self, bias: Value) -> Self {
        Self(self.0.with(BIAS, bias))
    }

    /// The length of each sequence: `[batch]` of `i32` or `i64`.
    pub fn lengths(self, lengths: Value) -> Self {
        Self(self.0.with(LENGTHS, lengths))
    }

    /// The hidden state to start from, `[directions, batch, outputs]`, in the place of zeros.
    pub fn hidden_state(self, state: Value) -> Self {
        Self(self.0.with(HIDDEN_STATE, state))
    }

    /// An LSTM's cell state to start from. It takes both states or neither.
    pub fn cell_state(self, state: Value) -> Self {
        Self(self.0.with(CELL_STATE, state))
    }

    /// The factors by which an LSTM's gates see its cell state.
    pub fn peepholes(self, peepholes: Value) -> Self {
        Self(self.0.with(PEEPHOLES, peepholes))
    }

    /// Has an LSTM normalise each gate, and scale it by this.
    pub fn layer_norm(self, scale: Value) -> Self {
        Self(self.0.with(LAYER_NORM, scale))
    }

    /// Has an LSTM multiply each new hidden state by this.
    pub fn projection(self, projection: Value) -> Self {
        Self(self.0.with(PROJECTION, projection))
    }

    /// The bias of the projection.
    pub fn projection_bias(self, bias: Value) -> Self {
        Self(self.0.with(PROJECTION_BIAS, bias))
    }
}

/// What [`Graph::recurrent`] gives.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct RecurrentOutputs {
    /// Every hidden state, or zeros past a sequence's length: `[steps, directions, batch,
    /// outputs]`.
    pub sequence: Value,
    /// The last hidden state: `[directions, batch, outputs]`.
    pub hidden_state: Value,
    /// An LSTM's last cell state: `[directions, batch, units]`.
    pub cell_state: Option<Value>,
}

/// Recurrent layers.
impl Graph {
    /// See [`Recurrent`](acl_runtime::ops::Recurrent). The options need not say that there are
    /// lengths or first states: the inputs do.
    ///
    /// ```
    /// use acl_graph::ops::{Activation, RecurrentCell, RecurrentOptions};
    /// use acl_graph::{Context, DataType, Graph, RecurrentInputs, Tensor, TensorView};
    ///
    /// let mut graph = Graph::new();
    /// let x = graph.input("x", DataType::F32, [3, 1, 1]);
    /// let w = graph.constant(Tensor::from_slice(&[1.0f32], [1, 1, 1])?);
    /// let r = graph.constant(Tensor::from_slice(&[10.0f32], [1, 1, 1])?);
    /// let relu = [[Activation::Relu; 3]; 2];
    /// let options = RecurrentOptions::new(RecurrentCell::Rnn).activations(relu);
    /// let rnn = graph.recurrent(RecurrentInputs::new(x, w, r), &options);
    /// graph.output("states", rnn.sequence);
    ///
    /// let x = TensorView::new(&[1.0f32, 2.0, 3.0], [3, 1, 1])?;
    /// let outputs = graph.compile(&Context::default())?.run(&[("x", x)])?;
    /// assert_eq!(outputs[0].as_slice::<f32>()?, [1.0, 12.0, 123.0]);
    /// # Ok::<(), acl_graph::Error>(())
    /// ```
    pub fn recurrent(
        &mut self,
        inputs: RecurrentInputs,
        options: &RecurrentOptions,
    ) -> RecurrentOutputs {
        let RecurrentInputs(inputs) = inputs;
        if let Err(error) = check(&inputs, options) {
            self.refuse(error);
        }
        let options = options.lengths(inputs.has(LENGTHS)).initial_state(inputs.has(HIDDEN_STATE));
        let count = 2 + usize::from(is_lstm(options.cell));
        let outputs = add_node(self, Op::Recurrent(options), inputs, count);
        RecurrentOutputs {
            sequence: outputs[0],
            hidden_state: outputs[1],
            cell_state: outputs.get(2).copied(),
        }
    }
}

fn is_lstm(cell: RecurrentCell) -> bool {
    !matches!(cell, RecurrentCell::Rnn | RecurrentCell::Gru { .. })
}

fn check(inputs: &Inputs<Value>, options: &RecurrentOptions) -> Result<()> {
    let (has_hidden, has_cell) = (inputs.has(HIDDEN_STATE), inputs.has(CELL_STATE));
    if is_lstm(options.cell) {
        ensure!(has_hidden == has_cell, "an LSTM takes both first states, or neither");
    } else {
        ensure!(!has_cell, "only an LSTM has a cell state");
    }
    ensure!(inputs.has(LENGTHS) || !options.lengths, "the options say lengths, but none are given");
    ensure!(
        has_hidden || !options.initial_state,
        "the options say a first state, but none is given"
    );
    Ok(())
}
