//! The kinds of recurrent layer.

use crate::operator::prelude::*;

/// What one step computes from the input `x` and the hidden state `h`.
///
/// Each *gate* is `W·x + R·h + bias` under an activation. The weights list the gates in the order
/// given here, which is ONNX's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RecurrentCell {
    /// One gate, which is the new `h`.
    Rnn,
    /// The gates update `z`, reset `r` and candidate `n`. The new `h` is `(1 - z) * n + z * h`.
    Gru {
        /// Whether `r` scales the candidate's `R·h` and its bias, as in PyTorch, rather than `h`.
        linear_before_reset: bool,
    },
    /// The gates input `i`, output `o`, forget `f` and candidate `n`. The new cell state `c` is
    /// `f * c + i * n`, and the new `h` is `o * tanh(c)`.
    Lstm,
    /// An LSTM of the gates `o`, `f` and `n`, with `1 - f` for `i`: ACL's and TensorFlow's CIFG.
    CifgLstm,
    /// An LSTM of all four gates, but with `1 - i` for `f`: ONNX's `input_forget`.
    InputForgetLstm,
}

impl RecurrentCell {
    pub(super) fn gates(self) -> usize {
        match self {
            Self::Rnn => 1,
            Self::Gru { .. } | Self::CifgLstm => 3,
            Self::Lstm | Self::InputForgetLstm => 4,
        }
    }

    pub(super) fn is_lstm(self) -> bool {
        !matches!(self, Self::Rnn | Self::Gru { .. })
    }
}

/// Which way a sequence is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum RecurrentDirection {
    /// From the first step.
    #[default]
    Forward,
    /// From the last step.
    Reverse,
    /// Forward and in reverse, each with weights and states of its own.
    Both,
}

impl RecurrentDirection {
    /// The size of the axis of directions.
    pub fn count(self) -> usize {
        if self == Self::Both { 2 } else { 1 }
    }
}

options! {
    /// Options of [`Recurrent`](super::Recurrent).
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct RecurrentOptions {
        /// The kind of step.
        pub cell: RecurrentCell,
        /// The default is forward.
        pub direction: RecurrentDirection = RecurrentDirection::Forward,
        /// For each direction, the activations of the gates, of the candidate, and of the cell
        /// state on its way out. The defaults are the logistic function, tanh and tanh. An RNN's
        /// one gate counts as the candidate.
        pub activations: [[Activation; 3]; 2] =
            [[Activation::Logistic, Activation::TANH, Activation::TANH]; 2],
        /// A bound on the magnitude of each gate before its activation.
        pub clip: Option<f32> = None,
        /// A bound on the magnitude of an LSTM's cell state.
        pub cell_clip: Option<f32> = None,
        /// A bound on the magnitude of an LSTM's projection.
        pub projection_clip: Option<f32> = None,
        /// Whether each run is given the length of each sequence.
        pub lengths: bool = false,
        /// Whether each run is given the states to start from, which are otherwise zero.
        pub initial_state: bool = false,
    }

    /// A forward layer with the usual activations.
    pub fn new(cell: RecurrentCell);
}

impl RecurrentOptions {
    pub(super) fn check(&self) -> Result<()> {
        let Self { clip, cell_clip, projection_clip, .. } = *self;
        let bounds =
            [("clip", clip), ("cell_clip", cell_clip), ("projection_clip", projection_clip)];
        for (name, bound) in bounds {
            let bound = bound.unwrap_or(f32::INFINITY);
            ensure!(bound > 0.0, "{name} is {bound}, but must be positive");
        }
        Ok(())
    }
}
