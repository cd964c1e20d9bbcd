//! Nodes that resample or transform images and signals.

use acl_core::Result;

use super::Inputs;
use crate::plan::trace::{Slot, Trace};

/// What such a node computes. Inputs are in the order of the ONNX operator of the same name.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum VisionOp {}

impl VisionOp {
    /// See [`Op::parameter_positions`](crate::ir::Op::parameter_positions).
    pub(crate) fn parameter_positions(&self) -> std::ops::Range<usize> {
        match *self {}
    }

    pub(super) fn lower(&self, _trace: &mut Trace<'_>, _inputs: Inputs<'_>) -> Result<Vec<Slot>> {
        match *self {}
    }
}
