//! Recurrent layers, whose weights are packed when the graph is compiled or else by each run.

use acl_core::{Error, Result};
use acl_runtime::ops::{Recurrent, RecurrentOptions, RecurrentWeights, Weights};

use crate::ir::Inputs;
use crate::ir::ports::recurrent::*;
use crate::ir::ports::{Port, SRC};
use crate::slot::{Slot, Slots};
use crate::trace::Trace;

/// The inputs that can be packed, in the order in which the operator takes them.
pub(crate) const WEIGHT_PORTS: [Port; 7] =
    [INPUT_WEIGHTS, HIDDEN_WEIGHTS, BIAS, PEEPHOLES, LAYER_NORM, PROJECTION, PROJECTION_BIAS];
/// The others, which it takes before those.
const SEQUENCE_PORTS: [Port; 4] = [SRC, LENGTHS, HIDDEN_STATE, CELL_STATE];

/// Gathers the weights from what `part` finds at each of the [`WEIGHT_PORTS`].
pub(crate) fn weights<'a>(
    part: impl Fn(Port) -> Option<Weights<'a>>,
) -> Result<RecurrentWeights<'a>> {
    let (Some(input), Some(hidden)) = (part(INPUT_WEIGHTS), part(HIDDEN_WEIGHTS)) else {
        return Err(Error::invalid("the weights are missing"));
    };
    let mut weights = RecurrentWeights::new(input, hidden);
    if let Some(bias) = part(BIAS) {
        weights = weights.bias(bias);
    }
    if let Some(peepholes) = part(PEEPHOLES) {
        weights = weights.peepholes(peepholes);
    }
    if let Some(scale) = part(LAYER_NORM) {
        weights = weights.layer_norm(scale);
    }
    if let Some(projection) = part(PROJECTION) {
        weights = weights.projection(projection);
    }
    if let Some(bias) = part(PROJECTION_BIAS) {
        weights = weights.projection_bias(bias);
    }
    Ok(weights)
}

pub(super) fn unpacked(
    trace: &mut Trace<'_>,
    options: &RecurrentOptions,
    inputs: &Inputs<Slot>,
) -> Result<Slots> {
    let weights = weights(|port| inputs.optional_info(port).map(Weights::from))?;
    let layer = Recurrent::new(trace.ctx, inputs.info(SRC)?, &weights, options)?;
    let reads = SEQUENCE_PORTS.into_iter().chain(WEIGHT_PORTS).filter_map(|port| inputs.get(port));
    trace.sized_step(layer, &reads.collect::<Vec<_>>())
}
