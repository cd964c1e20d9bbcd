//! RoiPool.

use super::RoiMethod;
use super::image::{for_each_pixel, plan_images};
use super::regions::Bin;
use crate::image_axes::Axes;
use crate::numeric::Real;
use crate::operator::prelude::*;

options! {
    /// Options of [`RoiPool`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct RoiPoolOptions {
        /// What is made of a box.
        pub method: RoiMethod,
        /// The height and the width of each result.
        pub size: [usize; 2],
        /// The factor on the coordinates of the boxes, such as 1/16 for features of that stride.
        pub scale: f32 = 1.0,
    }

    /// With a scale of one.
    pub fn new(method: RoiMethod, size: [usize; 2]);
}

/// Brings regions of images to one size: ROI align, ROI pooling, or crop and resize.
///
/// The inputs are `src`, `boxes` and `images`. A row of `boxes` is `[x1, y1, x2, y2]`, and `images`
/// has the index in the batch of each box's image. Those two may have any type, so a table of five
/// columns serves as both, through two views.
///
/// `src` is of any float type, and fastest with its channels innermost in memory. A crop also takes
/// other types, and gives f32 for those and for f64.
///
/// ```
/// use acl_runtime::ops::{RoiMethod, RoiPool, RoiPoolOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), RoiPoolOptions::new(RoiMethod::Max, [1, 2]));
/// let src = TensorView::new(&[9.0f32, 2.0, 3.0, 4.0, 5.0, 1.0], [1, 1, 2, 3])?;
/// let table = TensorView::new(&[0, 1, 0, 2, 1u16], [1, 5])?;
/// let inputs = [src, table.narrow(1, 1..5)?, table.select(1, 0)?];
/// let infos = inputs.each_ref().map(TensorView::info);
/// let mut dst = Tensor::zeros(RoiPool::validate(infos, &options)?)?;
/// RoiPool::new(&ctx, infos, &options)?.run(&ctx, inputs, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [5.0, 3.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct RoiPool {
    options: RoiPoolOptions,
}

typed_methods! {
    /// That is an image for each box, with its channels innermost in memory. In a run, a box that
    /// is not finite, or of no image, is an error.
    RoiPool(inputs: [_; 3]; options: &RoiPoolOptions), |_| Self { options: *options }
}

impl RoiPool {
    fn pool<F: Real>(&self, run: &mut Run<'_>) -> Result<()> {
        let RoiPoolOptions { method, size: [height, width], scale } = self.options;
        let ([src, boxes, owners], []) = run.operands();
        let boxes = boxes.as_slice::<F>()?.as_chunks::<4>().0;
        let owners = owners.as_slice::<F>()?;
        let batch = src.shape()[0];
        let ends = |index: usize| method.ends(boxes[index].map(|x| x * F::of(scale)));
        for (index, &owner) in owners.iter().enumerate() {
            let is_image = owner >= F::ZERO && owner.to_size() < batch;
            ensure!(
                is_image,
                "images has {} for box {index}, but src has a batch of {batch}",
                owner.cast::<f64>()
            );
            let is_finite = ends(index).iter().all(|&[start, end]| (end - start).is_finite());
            let given = boxes[index];
            ensure!(
                is_finite,
                "box {index} is {given:?}, which is not finite at a scale of {scale}"
            );
        }
        for_each_pixel(run, 8, |images, index, pixel, dst| {
            let [rows, cols] = ends(index);
            let bins = [
                Bin { ends: rows, index: pixel / width, count: height, size: images.size[1] },
                Bin { ends: cols, index: pixel % width, count: width, size: images.size[2] },
            ];
            method.pool(images.nth(owners[index].to_size()), bins, dst);
        })
    }
}

impl Definition for RoiPool {
    const NAME: &str = "RoiPool";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [src, boxes, images] = planner.inputs()?;
        let RoiPoolOptions { method, size: [height, width], .. } = self.options;
        if let RoiMethod::Align { samples, .. } | RoiMethod::AlignMax { samples, .. } = method {
            // Each output takes their square in time. Detectors use 2.
            ensure!(samples <= 1024, "{samples} samples are above the limit of 1024");
        }
        let data_type = match (expect_float("src", src), method) {
            (Err(_), RoiMethod::Crop { .. }) => DataType::F32,
            _ => expect_real("src", src).map(|()| src.data_type())?,
        };
        validate::rank("src", src, 4)?;
        validate::rank("images", images, 1)?;
        validate::shape("boxes", boxes, &[images.element_count(), 4])?;
        let [_, size @ .., channels] = Axes::of(src)?.dims(src)?;
        ensure!(!size.contains(&0), "src is {src}, which has no pixels");
        plan_images(planner, src, [images.element_count(), 1, height, width, channels], data_type)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        match run.input(0).info().data_type() {
            DataType::F64 => self.pool::<f64>(run),
            _ => self.pool::<f32>(run),
        }
    }
}
