//! DetectionOutput.

use std::array::from_fn;

use super::detector::{DetectionPlan, score_dims};
use super::geometry::{boxes_of, expect_shapes};
use super::{BoxCoding, BoxFormat, SuppressionOptions};
use crate::operator::prelude::*;

options! {
    /// Options of [`DetectionOutput`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct DetectionOutputOptions {
        /// Which boxes are kept.
        pub suppression: SuppressionOptions,
        /// Corners by default, as in Caffe. TensorFlow Lite has centres and sizes.
        pub prior_format: BoxFormat = BoxFormat::Corners,
        /// How the deltas move a prior.
        pub coding: BoxCoding = BoxCoding::CenterSize,
        /// What each delta is divided by, such as TensorFlow Lite's 10, 10, 5 and 5. Ones by
        /// default.
        pub weights: [f32; 4] = [1.0; 4],
    }

    /// The defaults, and this suppression.
    pub fn new(suppression: SuppressionOptions);
}

/// The end of an SSD: applies deltas to priors, and suppresses the resulting boxes. It is both
/// Caffe's DetectionOutput and TensorFlow Lite's detection post-processing.
///
/// | Input | `f32`, `f16` or `bf16` |
/// |---|---|
/// | `deltas` | `[images, boxes, 4]`, or `[images, boxes, classes, 4]` |
/// | `scores` | `[images, boxes, classes]` |
/// | `priors` | `[boxes, 4]`, or `[2, boxes, 4]` with factors on the deltas, as [`PriorBox`](super::PriorBox) gives |
///
/// The outputs are those of [`NonMaxSuppression`](super::NonMaxSuppression).
///
/// ```
/// use acl_runtime::ops::{DetectionOutput, DetectionOutputOptions, Suppression, SuppressionOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let suppression = SuppressionOptions::new(Suppression::Hard { iou: 0.5 }).background(0);
/// let (ctx, options) = (Context::default(), DetectionOutputOptions::new(suppression));
/// let deltas = TensorView::new(&[0.5f32, 0.0, 0.0, 0.0], [1, 1, 4])?;
/// let scores = TensorView::new(&[0.2f32, 0.8], [1, 1, 2])?;
/// let inputs = [deltas, scores, TensorView::new(&[0.0f32, 0.0, 2.0, 2.0], [1, 4])?];
/// let infos = inputs.each_ref().map(TensorView::info);
/// let [a, b, c, d] = DetectionOutput::validate(infos, &options)?.map(Tensor::zeros);
/// let mut outputs = [a?, b?, c?, d?];
/// DetectionOutput::new(&ctx, infos, &options)?.run(&ctx, inputs, outputs.each_mut().map(Tensor::view_mut))?;
/// assert_eq!(outputs[2].as_slice::<f32>()?, [1.0, 0.0, 3.0, 2.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DetectionOutput {
    options: DetectionOutputOptions,
}

typed_methods! {
    DetectionOutput(inputs: [_; 3]; options: &DetectionOutputOptions)
        -> (outputs: [_; 4]): [TensorInfo; 4],
    |_| Self { options: *options }
}

/// The order of the axes of the scores in which a class's are adjacent.
const BY_CLASS: &[usize] = &[0, 2, 1];

impl Definition for DetectionOutput {
    const NAME: &str = "DetectionOutput";
    type Plan = DetectionPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<DetectionPlan> {
        let [deltas, scores, priors] = planner.inputs()?;
        let [images, boxes, classes] = score_dims(scores)?;
        expect_shapes("deltas", deltas, &[&[images, boxes, 4], &[images, boxes, classes, 4]])?;
        expect_shapes("priors", priors, &[&[boxes, 4], &[2, boxes, 4]])?;
        planner.stage_input(0, Staging::F32_CONTIGUOUS);
        planner.stage_input(1, Staging::F32_CONTIGUOUS.in_order(BY_CLASS));
        planner.stage_input(2, Staging::F32_CONTIGUOUS);
        let dims = [images, classes, boxes];
        DetectionPlan::new(planner, self.options.suppression, dims, [scores, priors])
    }

    fn compute(&self, plan: &DetectionPlan, run: &mut Run<'_>) -> Result<()> {
        let DetectionOutputOptions { prior_format, coding, weights, .. } = self.options;
        let ([deltas, scores, priors], []) = run.operands();
        let [_, boxes, classes] = score_dims(scores.info())?;
        let variants = if deltas.info().rank() == 4 { classes } else { 1 };
        let (deltas, priors) = (boxes_of(deltas)?, boxes_of(priors)?);
        let locate = |[image, class, index]: [usize; 3]| {
            let deltas = deltas[(image * boxes + index) * variants + class % variants];
            let variances = priors.get(boxes + index).unwrap_or(&[1.0; 4]);
            let deltas = from_fn(|at| deltas[at] * variances[at] / weights[at]);
            coding.apply(prior_format.corners(priors[index]), deltas, 0.0)
        };
        plan.run(run, scores.permute(BY_CLASS)?.as_slice()?, &locate)
    }
}
