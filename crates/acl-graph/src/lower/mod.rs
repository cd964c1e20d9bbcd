//! From a node and the shapes of its inputs to views and steps.

pub(crate) mod block_matmul;
mod boxes;
mod dispatch;
mod inputs;
pub(crate) mod layers;
mod lists;
pub(crate) mod movement;
mod on_quantized;
mod quantized;
pub(crate) mod recurrent;
mod resize;
mod unfused;
mod views;
mod vision;

use acl_core::{Result, ensure};
use dispatch::dispatch;

use crate::ir::{Inputs, Node};
use crate::slot::Slot;
use crate::trace::Trace;

/// Adds the steps of `node` to the trace, and returns at least as many tensors as it has outputs.
pub(crate) fn lower(
    trace: &mut Trace<'_>,
    node: &Node,
    inputs: &Inputs<Slot>,
) -> Result<Vec<Slot>> {
    trace.node = node.name.clone();
    let wanted = node.outputs.len();
    let outputs = dispatch(trace, &node.op, inputs, wanted).or_else(|refusal| {
        unfused::lower(trace, &node.op, inputs).map(|output| vec![output]).ok_or(refusal)
    });
    let outputs = outputs.and_then(|outputs| {
        ensure!(outputs.len() >= wanted, "it has {} outputs, not {wanted}", outputs.len());
        Ok(outputs)
    });
    outputs.map_err(|error| error.within(node.place()))
}
