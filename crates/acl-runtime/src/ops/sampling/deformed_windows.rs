//! DeformedWindows.

use super::image::{for_each_pixel, plan_images};
use super::taps::Taps;
use crate::image_axes::Axes;
use crate::operator::prelude::*;
use crate::ops::spatial::sliding::{Purpose, Slide, per_axis};
use crate::ops::{Interpolation, PadMode, Sliding};

/// The channels that are interpolated at a time.
const RUN: usize = 64;

options! {
    /// Options of [`DeformedWindows`].
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub struct DeformedWindowsOptions {
        /// The taps along each spatial axis.
        pub kernel: Vec<usize>,
        /// Where the windows would be without their offsets.
        pub sliding: Sliding = Sliding::default(),
        /// The equal groups of channels, each of which has offsets of its own.
        pub offset_groups: usize = 1,
    }

    /// One set of offsets, for windows that slide by one.
    pub fn new(kernel: impl Into<Vec<usize>>);
}

/// The first half of a deformable convolution (Dai and others): it reads each tap of each window at
/// an offset, by linear interpolation and with zeros outside the image. A convolution of one tap does
/// the rest.
///
/// `offsets` is `[batch, groups * taps * axes, windows...]`, outermost axis first, and `mask` is
/// `[batch, groups * taps, windows...]`, a factor on each tap. The result has a pixel for each window
/// and `channels * taps` channels, which lie innermost in memory.
///
/// ```
/// use acl_runtime::ops::{DeformedWindows, DeformedWindowsOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), DeformedWindowsOptions::new([2]));
/// let src = TensorView::new(&[2.0f32, 4.0], [1, 1, 2])?;
/// let offsets = TensorView::new(&[0.5f32, 0.75], [1, 2, 1])?;
/// let mut dst = Tensor::zeros(DeformedWindows::validate(src.info(), offsets.info(), None, &options)?)?;
/// let windows = DeformedWindows::new(&ctx, src.info(), offsets.info(), None, &options)?;
/// windows.run(&ctx, src, offsets, None, dst.view_mut())?;
/// assert_eq!(dst.to_vec::<f32>()?, [3.0, 1.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DeformedWindows {
    options: DeformedWindowsOptions,
}

typed_methods! {
    DeformedWindows(src, offsets, mask: Option<_>; options: &DeformedWindowsOptions),
    |_| Self { options: options.clone() }
}

/// Along depth, height and width, of which the last `spatial` are real.
pub(crate) struct Geometry {
    spatial: usize,
    slides: [Slide; 3],
    windows: [usize; 3],
}

/// The index of number `flat` in row-major order.
fn unravel(flat: usize, [_, height, width]: [usize; 3]) -> [usize; 3] {
    [flat / width / height, flat / width % height, flat % width]
}

impl Definition for DeformedWindows {
    const NAME: &str = "DeformedWindows";
    type Plan = Geometry;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Geometry> {
        let DeformedWindowsOptions { ref kernel, ref sliding, offset_groups: groups } =
            self.options;
        let ([src, offsets], [mask]) = planner.sorted_inputs([planner.all_inputs().len() > 2])?;
        expect_float("src", src)?;
        let axes = Axes::of(src)?;
        let ([batch, size @ .., channels], spatial) = (axes.dims(src)?, axes.spatial());
        ensure!(!size.contains(&0), "src is {src}, which has no pixels");
        let divides = groups > 0 && channels % groups == 0;
        ensure!(divides, "{channels} channels do not make {groups} groups of offsets");
        let kernel = per_axis("the kernel's sizes", kernel, spatial, 1)?;
        let mut slides = sliding.slides(spatial, kernel)?;
        let windows = sliding.windows(&mut slides, size, Purpose::Convolution)?;
        let taps = Shape::new(kernel)?.element_count();
        for (name, info, per_tap) in [("offsets", Some(offsets), spatial), ("mask", mask, 1)] {
            let Some(info) = info else { continue };
            expect_float(name, info)?;
            let leading = [batch, taps.saturating_mul(groups).saturating_mul(per_tap)];
            let dims: PerAxis<_> = leading.iter().chain(&windows[3 - spatial..]).copied().collect();
            validate::shape(name, info, &dims)?;
        }
        let dims = [batch, windows[0], windows[1], windows[2], channels.saturating_mul(taps)];
        plan_images(planner, src, dims, src.data_type())?;
        Ok(Geometry { spatial, slides, windows })
    }

    fn compute(&self, plan: &Geometry, run: &mut Run<'_>) -> Result<()> {
        let (&Geometry { spatial, slides, windows }, groups) = (plan, self.options.offset_groups);
        let offsets = run.input(1).as_slice::<f32>()?;
        let mask = run.optional_input(2).map(|mask| mask.as_slice::<f32>()).transpose()?;
        let kernel = slides.map(|slide| slide.taps);
        let [taps, pixels] = [kernel, windows].map(|sizes| sizes.iter().product::<usize>());
        for_each_pixel(run, 8, |images, image, pixel, dst: &mut [f32]| {
            let (window, group_len) = (unravel(pixel, windows), dst.len() / taps / groups);
            for (group, tap) in (0..groups).flat_map(|it| (0..taps).map(move |tap| (it, tap))) {
                let (plane, within) = ((image * groups + group) * taps + tap, unravel(tap, kernel));
                let mut around = [Taps::FLAT; 3];
                for (at, axis) in (3 - spatial..3).enumerate() {
                    let Slide { stride, dilation, pads: [before, _], .. } = slides[axis];
                    let usual = (window[axis] * stride + within[axis] * dilation) as i64;
                    let offset = offsets[(plane * spatial + at) * pixels + pixel];
                    let (place, size) =
                        ((usual - before as i64) as f32 + offset, images.size[axis]);
                    around[axis] =
                        Taps::around(place, size, Interpolation::Linear, PadMode::Constant);
                }
                let factor = mask.map_or(1.0, |mask| mask[plane * pixels + pixel]);
                let end = (group + 1) * group_len;
                for first in (end - group_len..end).step_by(RUN) {
                    let values = &mut [0.0; RUN][..RUN.min(end - first)];
                    images.nth(image).fold(first, around.each_ref(), values, |sum, x| sum + x);
                    let results = dst[first * taps + tap..].iter_mut().step_by(taps);
                    results.zip(values).for_each(|(y, x)| *y = *x * factor);
                }
            }
        })
    }
}
