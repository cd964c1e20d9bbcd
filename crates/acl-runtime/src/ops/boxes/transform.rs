//! BoxTransform.

use std::array::from_fn;

use super::BoxCoding;
use super::geometry::{Corners, boxes_of, expect_shapes};
use crate::operator::prelude::*;

options! {
    /// How deltas move a box, as in Faster R-CNN. The steps are in the order of the fields.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct BoxTransformOptions {
        /// What the boxes are divided by. The default is one.
        pub scale: f32 = 1.0,
        /// What each delta is divided by. The default is ones.
        pub weights: [f32; 4] = [1.0; 4],
        /// The largest logarithm of a side's growth. The default is `ln(1000 / 16)`.
        pub max_log_growth: f32 = (1000.0f32 / 16.0).ln(),
        /// Whether both corners are pixels of a given box, which makes its sides one longer, as in
        /// Caffe2 and ACL.
        pub inclusive: bool = false,
        /// Whether that one is taken off the new high corner: their `correct_transform_coords`.
        pub inclusive_result: bool = false,
        /// The largest x and y. With them, coordinates are clamped, and to zero from below.
        pub limits: Option<[f32; 2]> = None,
        /// Whether the result is multiplied by `scale`.
        pub rescale: bool = false,
    }
}

impl BoxTransformOptions {
    pub(super) fn check(&self) -> Result<()> {
        let Self { scale, weights, limits, .. } = self;
        ensure!(*scale > 0.0, "scale is {scale}, but must be positive");
        ensure!(weights.iter().all(|&x| x > 0.0), "weights are {weights:?}, but must be positive");
        let limits = limits.unwrap_or_default();
        ensure!(limits.iter().all(|&x| x >= 0.0), "limits are {limits:?}, but cannot be negative");
        Ok(())
    }

    pub(super) fn apply(&self, anchor: Corners, deltas: [f32; 4]) -> Corners {
        let deltas = from_fn(|at| match deltas[at] / self.weights[at] {
            growth if at >= 2 && growth > self.max_log_growth => self.max_log_growth,
            delta => delta,
        });
        let anchor = anchor.map(|x| x / self.scale);
        let moved = BoxCoding::CenterSize.apply(anchor, deltas, self.inclusive.into());
        from_fn(|at| {
            let x = moved[at] - f32::from(at >= 2 && self.inclusive_result);
            let x = self.limits.map_or(x, |limits| x.clamp(0.0, limits[at % 2]));
            if self.rescale { x * self.scale } else { x }
        })
    }
}

/// Moves boxes of `[.., 4]`, each by one set of deltas for each class, `[.., classes * 4]`.
///
/// A box is its low and its high corner. Deltas move the centre in units of the size, and then
/// give the logarithms of the growth. The types are `f32`, `f16` and `bf16`.
///
/// ```
/// use acl_runtime::ops::{BoxTransform, BoxTransformOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), BoxTransformOptions::default().limits([12.0, 12.0]));
/// let boxes = TensorView::new(&[0.0f32, 0.0, 10.0, 10.0], [1, 4])?;
/// let deltas = TensorView::new(&[0.5f32, 0.0, 0.0, 0.0], [1, 4])?;
/// let mut dst = Tensor::zeros(BoxTransform::validate(boxes.info(), deltas.info(), &options)?)?;
/// let transform = BoxTransform::new(&ctx, boxes.info(), deltas.info(), &options)?;
/// transform.run(&ctx, boxes, deltas, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [5.0, 0.0, 12.0, 10.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BoxTransform {
    options: BoxTransformOptions,
}

typed_methods! {
    /// It has the shape of the deltas and the type of the boxes.
    BoxTransform(boxes, deltas; options: &BoxTransformOptions), |_| Self { options: *options }
}

impl Definition for BoxTransform {
    const NAME: &str = "BoxTransform";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [boxes, deltas] = planner.inputs()?;
        self.options.check()?;
        expect_float("deltas", deltas)?;
        let width = deltas.shape().last().copied().unwrap_or(0);
        let has_classes = width > 0 && width % 4 == 0;
        ensure!(has_classes, "deltas are {deltas}, but must have four for each class");
        expect_shapes("boxes", boxes, &[&deltas.narrow(deltas.rank() - 1, 0..4)?.shape()])?;
        planner.output("dst", encoded_like(deltas.shape(), boxes)?)?;
        planner.stage_all(Staging::F32_CONTIGUOUS);
        Ok(())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        const PART: usize = 256;
        let ([boxes, deltas], [dst]) = run.operands();
        let classes = deltas.shape()[deltas.info().rank() - 1] / 4;
        let (boxes, deltas, dst) = (boxes_of(boxes)?, boxes_of(deltas)?, dst.into_slice::<f32>()?);
        run.ctx.for_each(8 * dst.len(), Chunks::new(dst.as_chunks_mut().0, PART), |(part, dst)| {
            for (at, moved) in (part * PART..).zip(dst) {
                *moved = self.options.apply(boxes[at / classes], deltas[at]);
            }
            Ok(())
        })
    }
}
