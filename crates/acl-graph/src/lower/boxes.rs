//! Nodes on the boxes of object detectors.

use acl_core::{Error, Result};
use acl_runtime::ops::{NonMaxSuppression, NonMaxSuppressionOptions, Suppression};

use crate::ir::Inputs;
use crate::ir::ports::nms;
use crate::slot::{Slot, Slots};
use crate::trace::Trace;

pub(super) fn non_max_suppression(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    mut options: NonMaxSuppressionOptions,
) -> Result<Slots> {
    let threshold = |port| {
        let invalid = || Error::invalid(format_args!("{port} must be one f32"));
        inputs.parameter(port)?.as_f32().ok_or_else(invalid)
    };
    let suppression = &mut options.suppression;
    if inputs.has_elements(nms::MAX_PER_CLASS) {
        let most = inputs.integer(nms::MAX_PER_CLASS)?.max(0);
        suppression.max_per_class = usize::try_from(most).unwrap_or(usize::MAX);
    }
    if inputs.has_elements(nms::IOU_THRESHOLD) {
        suppression.method = Suppression::Hard { iou: threshold(nms::IOU_THRESHOLD)? };
    }
    if inputs.has_elements(nms::SCORE_THRESHOLD) {
        suppression.score_threshold = threshold(nms::SCORE_THRESHOLD)?;
    }
    let (boxes, scores) = (inputs.required(nms::BOXES)?, inputs.required(nms::SCORES)?);
    let operator = NonMaxSuppression::new(trace.ctx, &boxes.info, &scores.info, &options)?;
    trace.sized_step(operator, &[boxes, scores])
}
