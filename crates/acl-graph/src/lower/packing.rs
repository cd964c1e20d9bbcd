//! Nodes on codes of less than a byte.

use acl_core::Result;
use acl_runtime::ops::{DequantizeGguf, PackCodes, UnpackCodes};

use crate::ir::ports::{SRC, unpack};
use crate::ir::{Inputs, PackingOp};
use crate::slot::{Slot, Slots};
use crate::trace::Trace;

pub(super) fn lower(trace: &mut Trace<'_>, op: PackingOp, inputs: &Inputs<Slot>) -> Result<Slots> {
    let (ctx, src) = (trace.ctx, inputs.required(SRC)?);
    let x = &src.info;
    match op {
        PackingOp::Pack(format, word) => {
            trace.step(|| PackCodes::new(ctx, x, format, word), &[src])
        }
        PackingOp::Unpack(format) => {
            let count = inputs.size(unpack::COUNT)?;
            trace.parametric_step(|| UnpackCodes::new(ctx, x, format, count), &[src])
        }
        PackingOp::DequantizeGguf(format) => {
            trace.step(|| DequantizeGguf::new(ctx, x, format), &[src])
        }
    }
}
