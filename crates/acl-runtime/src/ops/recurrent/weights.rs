//! The weights of a recurrent layer, and the sizes that follow from them.

use super::{RecurrentCell, RecurrentOptions};
use crate::operator::prelude::*;
use crate::weights::Weights;

/// One item for each of the tensors in [`NAMES`] that a layer has.
pub(super) type Parts<T> = [Option<T>; 7];

pub(super) const NAMES: [&str; 7] = [
    "input weights",
    "hidden weights",
    "bias",
    "peepholes",
    "layer norm",
    "projection",
    "projection bias",
];

pub(super) const OUTPUT_NAMES: [&str; 3] =
    ["the hidden states", "the last hidden state", "the last cell state"];

/// The tensors of a recurrent layer. Each has the directions as its first axis, and then the
/// units of one [gate](RecurrentCell) after another.
///
/// They are all constant, or else all given to each run, in the order of the methods here.
#[derive(Clone, Debug)]
#[must_use]
pub struct RecurrentWeights<'a>(Parts<Weights<'a>>);

impl<'a> RecurrentWeights<'a> {
    /// `W`, `[directions, gates * units, inputs]`, and `R`, `[directions, gates * units, outputs]`.
    /// Without a projection there are as many outputs as units.
    pub fn new(input: impl Into<Weights<'a>>, hidden: impl Into<Weights<'a>>) -> Self {
        Self(Parts::default()).with(0, input).with(1, hidden)
    }

    /// `[directions, gates * units]`, or twice as wide for ONNX's pair: that of `W`, then of `R`.
    pub fn bias(self, bias: impl Into<Weights<'a>>) -> Self {
        self.with(2, bias)
    }

    /// The factors by which an LSTM's gates, but for the candidate, see its cell state:
    /// `[directions, (gates - 1) * units]`. The output gate sees the new state.
    pub fn peepholes(self, peepholes: impl Into<Weights<'a>>) -> Self {
        self.with(3, peepholes)
    }

    /// Has an LSTM normalise each gate, and scale it by `[directions, gates * units]`, before the
    /// bias is added.
    pub fn layer_norm(self, scale: impl Into<Weights<'a>>) -> Self {
        self.with(4, scale)
    }

    /// Has an LSTM multiply each new hidden state by `[directions, outputs, units]`.
    pub fn projection(self, projection: impl Into<Weights<'a>>) -> Self {
        self.with(5, projection)
    }

    /// `[directions, outputs]`.
    pub fn projection_bias(self, bias: impl Into<Weights<'a>>) -> Self {
        self.with(6, bias)
    }

    fn with(mut self, place: usize, part: impl Into<Weights<'a>>) -> Self {
        self.0[place] = Some(part.into());
        self
    }

    pub(super) fn infos(&self) -> Parts<&TensorInfo> {
        self.0.each_ref().map(|part| part.as_ref().map(Weights::info))
    }

    /// The views, if the tensors are constant.
    pub(super) fn constants(&self) -> Result<Option<Parts<&TensorView<'a>>>> {
        let views = self.0.each_ref().map(|part| match part {
            Some(Weights::Constant(view)) => Some(view),
            _ => None,
        });
        match views.iter().flatten().count() {
            0 => Ok(None),
            count if count == self.0.iter().flatten().count() => Ok(Some(views)),
            _ => bail!("the weights must be all constant, or all given at run time"),
        }
    }
}

/// The dimensions of a layer, whatever its sequences.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Sizes {
    pub cell: RecurrentCell,
    pub directions: usize,
    pub inputs: usize,
    /// The width of a gate, and of the cell state.
    pub units: usize,
    /// The width of all gates together.
    pub width: usize,
    /// The width of the hidden state.
    pub outputs: usize,
}

impl Sizes {
    pub(super) fn of(parts: Parts<&TensorInfo>, options: &RecurrentOptions) -> Result<Self> {
        options.check()?;
        let [Some(input), Some(hidden), bias, .., projection, projection_bias] = parts else {
            bail!("the weights are missing");
        };
        validate::rank(NAMES[0], input, 3)?;
        validate::rank(NAMES[1], hidden, 3)?;
        let (cell, directions) = (options.cell, options.direction.count());
        let (width, inputs) = (input.shape()[1], input.shape()[2]);
        let (gates, units) = (cell.gates(), width / cell.gates());
        let divides = units > 0 && units * gates == width;
        ensure!(divides, "input weights are {input}, but must have rows for {gates} equal gates");
        let suit_cell = cell.is_lstm() || parts[3..].iter().all(Option::is_none);
        ensure!(suit_cell, "only an LSTM has peepholes, layer norm or a projection");
        ensure!(projection.is_some() || projection_bias.is_none(), "the projection is missing");
        let outputs = projection.map_or(units, |_| hidden.shape()[2].max(1));
        let biases =
            if bias.is_some_and(|bias| bias.shape() == [directions, width]) { 1 } else { 2 };
        let shapes: [&[usize]; 7] = [
            &[directions, width, inputs],
            &[directions, width, outputs],
            &[directions, biases * width],
            &[directions, width - units],
            &[directions, width],
            &[directions, outputs, units],
            &[directions, outputs],
        ];
        for ((name, part), shape) in NAMES.iter().zip(parts).zip(shapes) {
            part.map_or(Ok(()), |part| validate::shape(name, part, shape))?;
        }
        Ok(Self { cell, directions, inputs, units, width, outputs })
    }

    /// The shapes of the sequence of hidden states, of the last one and of the last cell state.
    pub(super) fn results(&self, src: &TensorInfo) -> Result<[Shape; 3]> {
        let Self { directions, inputs, units, outputs, .. } = *self;
        let [steps, batch, features] = *src.shape() else {
            bail!("src is {src}, but must be [steps, batch, inputs]");
        };
        ensure!(features == inputs, "the weights have {inputs} inputs, but src is {src}");
        Shape::new([steps, batch, self.width])?;
        Ok([
            Shape::new([steps, directions, batch, outputs])?,
            Shape::new([directions, batch, outputs])?,
            Shape::new([directions, batch, units])?,
        ])
    }

    /// The columns of `R` that multiply `h` at the start of a step. A GRU's candidate waits.
    pub(super) fn early_width(&self) -> usize {
        self.width - if matches!(self.cell, RecurrentCell::Gru { .. }) { self.units } else { 0 }
    }
}
