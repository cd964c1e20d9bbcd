//! GenerateProposals.

use std::array::from_fn;

use super::detector::DetectionPlan;
use super::geometry::{boxes_of, expect_shapes};
use super::{BoxTransformOptions, SuppressionOptions};
use crate::operator::prelude::*;

options! {
    /// Options of [`GenerateProposals`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct GenerateProposalsOptions {
        /// The distance between neighbours of the feature map, in pixels of the image.
        pub stride: f32,
        /// How deltas move an anchor. Its limits are those of the image.
        pub transform: BoxTransformOptions = BoxTransformOptions::default(),
        /// Which boxes are kept. They are all of one class.
        pub suppression: SuppressionOptions,
    }

    /// With the default transform.
    pub fn new(stride: f32, suppression: SuppressionOptions);
}

/// The end of a region proposal network: repeats anchors over a feature map, applies deltas to
/// the best of them, and suppresses the resulting boxes.
///
/// | Input | `f32`, `f16` or `bf16` |
/// |---|---|
/// | `scores` | `[images, anchors, height, width]` |
/// | `deltas` | `[images, anchors * 4, height, width]` |
/// | `anchors` | `[anchors, 4]`: the corners at the map's origin, x first |
///
/// The outputs are those of [`NonMaxSuppression`](super::NonMaxSuppression). The index of a box
/// is that of its score within the image.
///
/// ```
/// use acl_runtime::ops::{GenerateProposals, GenerateProposalsOptions, Suppression, SuppressionOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let suppression = SuppressionOptions::new(Suppression::Hard { iou: 0.7 }).max_per_class(1);
/// let (ctx, options) = (Context::default(), GenerateProposalsOptions::new(16.0, suppression));
/// let scores = TensorView::new(&[0.1f32, 0.9], [1, 1, 1, 2])?;
/// let deltas = TensorView::new(&[0.0f32; 8], [1, 4, 1, 2])?;
/// let inputs = [scores, deltas, TensorView::new(&[0.0f32, 0.0, 8.0, 8.0], [1, 4])?];
/// let infos = inputs.each_ref().map(TensorView::info);
/// let [a, b, c, d] = GenerateProposals::validate(infos, &options)?.map(Tensor::zeros);
/// let mut outputs = [a?, b?, c?, d?];
/// GenerateProposals::new(&ctx, infos, &options)?.run(&ctx, inputs, outputs.each_mut().map(Tensor::view_mut))?;
/// assert_eq!(outputs[2].as_slice::<f32>()?, [16.0, 0.0, 24.0, 8.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GenerateProposals {
    options: GenerateProposalsOptions,
}

typed_methods! {
    GenerateProposals(inputs: [_; 3]; options: &GenerateProposalsOptions)
        -> (outputs: [_; 4]): [TensorInfo; 4],
    |_| Self { options: *options }
}

impl Definition for GenerateProposals {
    const NAME: &str = "GenerateProposals";
    type Plan = DetectionPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<DetectionPlan> {
        let [scores, deltas, anchors] = planner.inputs()?;
        self.options.transform.check()?;
        expect_float("scores", scores)?;
        let [images, count, height, width] = *scores.shape() else {
            bail!("scores are {scores}, but must have rank 4");
        };
        expect_shapes("deltas", deltas, &[&[images, 4 * count, height, width]])?;
        expect_shapes("anchors", anchors, &[&[count, 4]])?;
        planner.stage_inputs(Staging::F32_CONTIGUOUS);
        let dims = [images, 1, count * height * width];
        DetectionPlan::new(planner, self.options.suppression, dims, [scores, anchors])
    }

    fn compute(&self, plan: &DetectionPlan, run: &mut Run<'_>) -> Result<()> {
        let GenerateProposalsOptions { stride, transform, .. } = self.options;
        let ([scores, deltas, anchors], []) = run.operands();
        let [count, height, width] = [1, 2, 3].map(|axis| scores.shape()[axis]);
        let (deltas, anchors) = (deltas.as_slice::<f32>()?, boxes_of(anchors)?);
        plan.run(run, scores.as_slice()?, &|[image, _, index]| {
            let (anchor, pixel) = (index / (height * width), index % (height * width));
            let shift = [pixel % width, pixel / width].map(|at| at as f32 * stride);
            let delta = |at| deltas[((image * count + anchor) * 4 + at) * height * width + pixel];
            transform.apply(from_fn(|at| anchors[anchor][at] + shift[at % 2]), from_fn(delta))
        })
    }
}
