//! Nodes on the boxes of object detectors.

use acl_core::{Error, Result};
use acl_runtime::ops::{
    BoxFormat, NonMaxSuppression, NonMaxSuppressionOptions, Suppression, SuppressionOptions,
};

use super::Inputs;
use crate::plan::trace::{Slot, Trace};

/// Room for all indices, and the count of those that are found.
pub(super) fn non_max_suppression(
    trace: &mut Trace<'_>,
    inputs: Inputs<'_>,
    format: BoxFormat,
) -> Result<Vec<Slot>> {
    let given = |at| inputs.optional_info(at).is_some_and(|info| !info.is_empty());
    let threshold = |at, default| match given(at) {
        true => inputs
            .parameter(at)?
            .as_f32()
            .ok_or_else(|| Error::invalid(format_args!("input {at} must be one f32"))),
        false => Ok(default),
    };
    let limit = if given(2) { inputs.integer(2)?.max(0) as usize } else { 0 };
    let options = SuppressionOptions::new(Suppression::Hard { iou: threshold(3, 0.0)? })
        .score_threshold(threshold(4, f32::NEG_INFINITY)?)
        .max_per_class(limit);
    let (boxes, scores) = (inputs.get(0)?, inputs.get(1)?);
    let options = NonMaxSuppressionOptions::new(options).format(format);
    let nms = NonMaxSuppression::new(trace.ctx, &boxes.info, &scores.info, &options)?;
    let mut outputs = trace.step(nms, &[boxes, scores])?;
    outputs.drain(1..3);
    Ok(outputs)
}
