//! GenerateProposals.

use std::array::from_fn;

use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut, bail};

use super::detector::{Detector, OUTPUTS};
use super::geometry::{boxes_of, expect_shapes};
use super::{BoxTransformOptions, SuppressionOptions};
use crate::operator::configured;
use crate::ops::{FixedArity, InF32, Run, expect_float, fixed_arity_operator};
use crate::{Context, Operator};

/// Options of [`GenerateProposals`].
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GenerateProposalsOptions {
    /// The distance between neighbours of the feature map, in pixels of the image.
    pub stride: f32,
    /// How deltas move an anchor. Its limits are those of the image.
    pub transform: BoxTransformOptions,
    /// Which boxes are kept. They are all of one class.
    pub suppression: SuppressionOptions,
}

impl GenerateProposalsOptions {
    /// With the default transform.
    pub fn new(stride: f32, suppression: SuppressionOptions) -> Self {
        Self { stride, transform: BoxTransformOptions::default(), suppression }
    }
}

setters!(GenerateProposalsOptions { transform: BoxTransformOptions });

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

impl GenerateProposals {
    /// Checks the scores, the deltas and the anchors, and describes the outputs.
    pub fn validate(
        inputs: [&TensorInfo; 3],
        options: &GenerateProposalsOptions,
    ) -> Result<[TensorInfo; 4]> {
        Self { options: *options }.check(inputs)
    }

    /// Keeps the options.
    pub fn new(
        _: &Context,
        inputs: [&TensorInfo; 3],
        options: &GenerateProposalsOptions,
    ) -> Result<Self> {
        Self::validate(inputs, options)?;
        configured(Self { options: *options }, (inputs, options))
    }

    /// Writes the proposals to `outputs`.
    pub fn run<'a>(
        &self,
        ctx: &Context,
        inputs: [TensorView<'a>; 3],
        mut outputs: [TensorViewMut<'a>; 4],
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&inputs, &mut outputs))
    }

    fn detector(&self, scores: &TensorInfo) -> Result<(Detector<'_>, [usize; 4])> {
        expect_float("scores", scores)?;
        let [images, anchors, height, width] = *scores.shape() else {
            bail!("scores are {scores}, but must have rank 4");
        };
        let detector =
            Detector::new(&self.options.suppression, [images, 1, anchors * height * width])?;
        Ok((detector, [images, anchors, height, width]))
    }
}

impl FixedArity<3, 4> for GenerateProposals {
    const NAME: &str = "GenerateProposals";
    const OUTPUTS: [&str; 4] = OUTPUTS;

    fn describe(&self, [scores, deltas, anchors]: [&TensorInfo; 3]) -> Result<[TensorInfo; 4]> {
        self.options.transform.check()?;
        let (detector, [images, count, height, width]) = self.detector(scores)?;
        expect_shapes("deltas", deltas, &[&[images, 4 * count, height, width]])?;
        expect_shapes("anchors", anchors, &[&[count, 4]])?;
        detector.describe(scores, anchors)
    }

    fn workspace(
        &self,
        inputs: [&TensorInfo; 3],
        outputs: [&TensorInfo; 4],
        threads: usize,
    ) -> Result<usize> {
        Ok(self.detector(inputs[0])?.0.workspace(outputs, threads) + InF32::ALL.total(inputs))
    }

    fn compute<'a>(
        &self,
        mut run: Run<'a>,
        [scores, deltas, anchors]: &[TensorView<'a>; 3],
        outputs: [TensorViewMut<'_>; 4],
    ) -> Result<()> {
        let (detector, [_, count, height, width]) = self.detector(scores.info())?;
        let (scores, deltas, anchors) =
            (run.floats(scores)?, run.floats(deltas)?, boxes_of(run.floats(anchors)?));
        let locate = |[image, _, index]: [usize; 3]| {
            let (anchor, pixel) = (index / (height * width), index % (height * width));
            let shift = [pixel % width, pixel / width].map(|at| at as f32 * self.options.stride);
            let delta = |at| deltas[((image * count + anchor) * 4 + at) * height * width + pixel];
            self.options
                .transform
                .apply(from_fn(|at| anchors[anchor][at] + shift[at % 2]), from_fn(delta))
        };
        detector.detect(run, scores, &locate, outputs)
    }
}

fixed_arity_operator!(GenerateProposals);
