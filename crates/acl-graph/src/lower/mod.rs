//! From a node and the shapes of its inputs to views and steps.

mod attention;
pub(crate) mod block_matmul;
mod boxes;
mod broadcast_parameters;
mod dispatch;
mod inputs;
pub(crate) mod layers;
mod lists;
pub(crate) mod movement;
mod on_quantized;
mod packing;
mod quantized;
mod random;
pub(crate) mod recurrent;
mod resize;
mod run_time_scales;
mod unfused;
pub(crate) mod views;
mod vision;

use acl_core::{Result, ensure};
use dispatch::dispatch;
use smallvec::smallvec;

use crate::ir::{Inputs, Node};
use crate::slot::{Slot, Slots};
use crate::trace::Trace;

/// Adds the steps of `node` to the trace, and returns at least as many tensors as it has outputs.
pub(crate) fn lower(trace: &mut Trace<'_>, node: &Node, inputs: &Inputs<Slot>) -> Result<Slots> {
    let wanted = node.outputs.len();
    let outputs = dispatch(trace, &node.op, inputs, wanted).or_else(|refusal| {
        let may_unfuse = !trace.is_replay() || trace.is_rigid();
        let output = may_unfuse.then(|| unfused::lower(trace, &node.op, inputs)).flatten();
        output.map(|output| smallvec![output]).ok_or(refusal)
    });
    let outputs = outputs.and_then(|outputs| {
        ensure!(outputs.len() >= wanted, "it has {} outputs, not {wanted}", outputs.len());
        Ok(outputs)
    });
    // What a replay refuses is planned afresh, which gives the message.
    outputs.map_err(|error| if trace.is_replay() { error } else { error.within(node.place()) })
}
