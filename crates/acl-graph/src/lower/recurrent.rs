//! Recurrent layers, whose weights are packed when the graph is compiled or else by each run.

use acl_core::{Error, Result};
use acl_runtime::ops::{Recurrent, RecurrentOptions, RecurrentWeights, Weights};

use super::Inputs;
use crate::plan::trace::{Slot, Trace};

/// The positions of `W`, `R`, the bias and the peepholes among a node's inputs.
pub(crate) const RECURRENT_WEIGHTS: [usize; 4] = [1, 2, 3, 7];
/// The positions of the sequences, their lengths and the two states.
const SEQUENCES: [usize; 4] = [0, 4, 5, 6];

/// From the inputs at [`RECURRENT_WEIGHTS`].
pub(crate) fn weights(parts: [Option<Weights<'_>>; 4]) -> Result<RecurrentWeights<'_>> {
    let [Some(input), Some(hidden), bias, peepholes] = parts else {
        return Err(Error::invalid("the weights are missing"));
    };
    let weights =
        bias.into_iter().fold(RecurrentWeights::new(input, hidden), RecurrentWeights::bias);
    Ok(peepholes.into_iter().fold(weights, RecurrentWeights::peepholes))
}

pub(super) fn unpacked(
    trace: &mut Trace<'_>,
    options: &RecurrentOptions,
    inputs: Inputs<'_>,
) -> Result<Vec<Slot>> {
    let weights = weights(RECURRENT_WEIGHTS.map(|at| inputs.optional_info(at).map(Weights::from)))?;
    let layer = Recurrent::new(trace.ctx, &inputs.get(0)?.info, &weights, options)?;
    let operands =
        SEQUENCES.into_iter().chain(RECURRENT_WEIGHTS).filter_map(|at| inputs.optional(at));
    trace.step(layer, &operands.collect::<Vec<_>>())
}
