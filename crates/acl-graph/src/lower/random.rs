//! Nodes that draw random numbers.

use acl_core::Result;
use acl_runtime::ops::{Multinomial, Random};

use crate::ir::{Draw, RandomOp};
use crate::slot::{Slot, Slots};
use crate::trace::Trace;

pub(super) fn lower(trace: &mut Trace<'_>, op: &RandomOp, src: &Slot) -> Result<Slots> {
    // Even on constants, this must be a step of every run.
    trace.licence.fold_limit = 0;
    let (ctx, x, generator) = (trace.ctx, &src.info, &op.generator);
    match op.draw {
        Draw::Like(options) => {
            trace.step(|| Random::new(ctx, x, options, generator), &[&Slot::placeholder(x)?])
        }
        Draw::Classes(samples) => {
            trace.step(|| Multinomial::new(ctx, x, samples, generator), &[src])
        }
    }
}
