//! NonMaxSuppression.

use super::detector::{DetectionPlan, score_dims};
use super::geometry::{boxes_of, expect_shapes};
use super::{BoxFormat, SuppressionOptions};
use crate::operator::prelude::*;

options! {
    /// Options of [`NonMaxSuppression`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct NonMaxSuppressionOptions {
        /// Which boxes are kept.
        pub suppression: SuppressionOptions,
        /// Corners by default.
        pub format: BoxFormat = BoxFormat::Corners,
    }

    /// This suppression, of boxes that are given by their corners.
    pub fn new(suppression: SuppressionOptions);
}

/// Keeps the best boxes of each class, and suppresses those that overlap them.
///
/// The scores are `[images, classes, boxes]`. The boxes are `[images, boxes, 4]`, or
/// `[images, boxes, classes, 4]` if each class has its own. Both are `f32`, `f16` or `bf16`.
///
/// The outputs have a row for as many detections as there can be. The rows from `count` on are
/// left as they are.
///
/// | Output | | |
/// |---|---|---|
/// | `indices` | `i64[rows, 3]` | the image, the class and the box, ordered by image |
/// | `scores` | `[rows]` | after any soft suppression |
/// | `boxes` | `[rows, 4]` | the low corner and the high one |
/// | `count` | `i64[]` | |
///
/// ```
/// use acl_runtime::ops::{NonMaxSuppression, NonMaxSuppressionOptions, Suppression, SuppressionOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let suppression = SuppressionOptions::new(Suppression::Hard { iou: 0.5 });
/// let (ctx, options) = (Context::default(), NonMaxSuppressionOptions::new(suppression));
/// let boxes = TensorView::new(&[0.0f32, 0.0, 4.0, 4.0, 0.0, 1.0, 4.0, 5.0], [1, 2, 4])?;
/// let scores = TensorView::new(&[0.6f32, 0.9], [1, 1, 2])?;
/// let infos = NonMaxSuppression::validate(boxes.info(), scores.info(), &options)?;
/// let [a, b, c, d] = infos.map(Tensor::zeros);
/// let mut outputs = [a?, b?, c?, d?];
/// let nms = NonMaxSuppression::new(&ctx, boxes.info(), scores.info(), &options)?;
/// nms.run(&ctx, boxes, scores, outputs.each_mut().map(Tensor::view_mut))?;
/// assert_eq!(outputs[3].as_slice::<i64>()?, [1]);
/// assert_eq!(outputs[0].as_slice::<i64>()?[..3], [0, 0, 1]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct NonMaxSuppression {
    options: NonMaxSuppressionOptions,
}

typed_methods! {
    NonMaxSuppression(boxes, scores; options: &NonMaxSuppressionOptions)
        -> (outputs: [_; 4]): [TensorInfo; 4],
    |_| Self { options: *options }
}

impl Definition for NonMaxSuppression {
    const NAME: &str = "NonMaxSuppression";
    type Plan = DetectionPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<DetectionPlan> {
        let [boxes, scores] = planner.inputs()?;
        let dims @ [images, classes, count] = score_dims(scores)?;
        expect_shapes("boxes", boxes, &[&[images, count, 4], &[images, count, classes, 4]])?;
        planner.stage_inputs(Staging::F32_CONTIGUOUS);
        DetectionPlan::new(planner, self.options.suppression, dims, [scores, boxes])
    }

    fn compute(&self, plan: &DetectionPlan, run: &mut Run<'_>) -> Result<()> {
        let ([boxes, scores], []) = run.operands();
        let [_, classes, count] = score_dims(scores.info())?;
        let variants = if boxes.info().rank() == 4 { classes } else { 1 };
        let (boxes, format) = (boxes_of(boxes)?, self.options.format);
        plan.run(run, scores.as_slice()?, &|[image, class, index]| {
            format.corners(boxes[(image * count + index) * variants + class % variants])
        })
    }
}
