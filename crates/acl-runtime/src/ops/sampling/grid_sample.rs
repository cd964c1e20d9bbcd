//! GridSample.

use super::image::{for_each_pixel, plan_images};
use super::taps::Taps;
use crate::image_axes::Axes;
use crate::numeric::Real;
use crate::operator::prelude::*;
use crate::ops::{Interpolation, PadMode};

options! {
    /// Options of [`GridSample`]. The default is linear, with zeros around the image.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct GridSampleOptions {
        /// How an output is made. The nearest pixel is picked before the border is looked up, as in
        /// ONNX.
        pub interpolation: Interpolation = Interpolation::Linear,
        /// What lies around the image. The reflection of ONNX and PyTorch is [`PadMode::Reflect`]
        /// with aligned corners, and [`PadMode::Symmetric`] without.
        pub border: PadMode = PadMode::Constant,
        /// Whether -1 and 1 are the centres of the outermost pixels, rather than their outer edges.
        pub align_corners: bool = false,
    }
}

/// Reads images of one, two or three spatial axes at the places in a grid.
///
/// The grid is `[batch, spatial axes of the result.., coordinates]`. A place has the innermost
/// coordinate first, and each runs from -1 to 1 across the image. Tensors are of any float type, and
/// those whose channels are innermost in memory are fastest.
///
/// ```
/// use acl_runtime::ops::{GridSample, GridSampleOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), GridSampleOptions::default().align_corners(true));
/// let src = TensorView::new(&[1.0f32, 2.0, 3.0, 4.0], [1, 1, 2, 2])?;
/// let grid = TensorView::new(&[0.0f32, 0.0, 1.0, -1.0], [1, 1, 2, 2])?;
/// let mut dst = Tensor::zeros(GridSample::validate(src.info(), grid.info(), &options)?)?;
/// GridSample::new(&ctx, src.info(), grid.info(), &options)?.run(&ctx, src, grid, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [2.5, 2.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GridSample {
    options: GridSampleOptions,
}

typed_methods! {
    /// Its channels are innermost in memory.
    GridSample(src, grid; options: &GridSampleOptions), |_| Self { options: *options }
}

impl GridSample {
    fn sample<F: Real>(&self, run: &mut Run<'_>) -> Result<()> {
        let GridSampleOptions { interpolation, border, align_corners } = self.options;
        let (places, spatial) = (run.input(1).shape(), run.input(1).info().rank() - 2);
        let grid: &[F] = run.input(1).as_slice()?;
        let pixels: usize = places[1..=spatial].iter().product();
        let two = F::of(2.0);
        let at = |coordinate: F, size: usize| match align_corners {
            true => (coordinate + F::ONE) / two * F::of_size(size - 1),
            false => ((coordinate + F::ONE) * F::of_size(size) - F::ONE) / two,
        };
        for_each_pixel(run, 8, |images, image, pixel, dst| {
            let place = &grid[(image * pixels + pixel) * spatial..][..spatial];
            if let &[x, y] = place
                && interpolation == Interpolation::Linear
                && let Some(rows) = Taps::between(at(y, images.size[1]), images.size[1])
                && let Some(cols) = Taps::between(at(x, images.size[2]), images.size[2])
            {
                return images.nth(image).fold_corners(
                    [0, 0],
                    [rows, cols],
                    dst,
                    |_| F::ZERO,
                    |sum, x| sum + x,
                );
            }
            let mut taps = [Taps::FLAT; 3];
            for (axis, &coordinate) in (0..3).rev().zip(place) {
                let size = images.size[axis];
                taps[axis] = Taps::around(at(coordinate, size), size, interpolation, border);
            }
            dst.fill(F::ZERO);
            images.nth(image).fold(0, taps.each_ref(), dst, |sum, x| sum + x);
        })
    }
}

impl Definition for GridSample {
    const NAME: &str = "GridSample";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [src, grid] = planner.inputs()?;
        expect_real("src", src)?;
        expect_real("grid", grid)?;
        let axes = Axes::of(src)?;
        let (mut dims, spatial, places) = (axes.dims(src)?, axes.spatial(), grid.shape());
        ensure!(!dims[1..4].contains(&0), "src is {src}, which has no pixels");
        ensure!(
            grid.rank() == src.rank() && (places[0], places[spatial + 1]) == (dims[0], spatial),
            "grid is {grid}, but must have the rank and the batch of {src}, and end in {spatial}"
        );
        dims[4 - spatial..4].copy_from_slice(&places[1..=spatial]);
        plan_images(planner, src, dims, src.data_type())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        match run.input(0).info().data_type() {
            DataType::F64 => self.sample::<f64>(run),
            _ => self.sample::<f32>(run),
        }
    }
}
