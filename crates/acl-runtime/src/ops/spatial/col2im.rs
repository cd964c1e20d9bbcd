//! Col2Im.

use std::ops::Range;

use super::Sliding;
use super::sliding::{Purpose, Slide, per_axis};
use crate::operator::prelude::*;

options! {
    /// Options of [`Col2Im`]. Lists have an item for each of one, two or three spatial axes.
    #[derive(Clone, Debug, PartialEq, Eq)]
    pub struct Col2ImOptions {
        /// The size of the image.
        pub size: Vec<usize>,
        /// The size of a window.
        pub kernel: Vec<usize>,
        /// Strides, dilations and padding.
        pub sliding: Sliding = Sliding::default(),
    }

    /// A window at every place where one fits.
    pub fn new(size: impl Into<Vec<usize>>, kernel: impl Into<Vec<usize>>);
}

/// The windows over one plane, along its depth, height and width.
pub(crate) struct Col2ImPlan {
    size: [usize; 3],
    kernel: Shape,
    slides: [Slide; 3],
    windows: Shape,
}

impl Col2ImOptions {
    fn resolve(&self) -> Result<Col2ImPlan> {
        let spatial = self.size.len();
        let Self { size, kernel, .. } = self;
        ensure!(
            (1..=3).contains(&spatial) && kernel.len() == spatial,
            "the size is {size:?} and the kernel is {kernel:?}, but both must have one to three axes"
        );
        let size = per_axis("the image's sizes", size, spatial, 1)?;
        let kernel = per_axis("the kernel's sizes", kernel, spatial, 1)?;
        let mut slides = self.sliding.slides(spatial, kernel)?;
        let windows = self.sliding.windows(&mut slides, size, Purpose::Convolution)?;
        Ok(Col2ImPlan { size, kernel: Shape::new(kernel)?, slides, windows: Shape::new(windows)? })
    }
}

impl Col2ImPlan {
    /// The windows along `axis` whose `tap` is not padding, and where it lies in the first of them.
    fn reach(&self, axis: usize, tap: usize) -> (Range<usize>, usize) {
        let Slide { stride, dilation, pads: [before, _], .. } = self.slides[axis];
        let [first, end] = [before, before + self.size[axis]]
            .map(|edge| edge.saturating_sub(tap * dilation).div_ceil(stride));
        (first..end.min(self.windows[axis]), first * stride + tap * dilation - before)
    }

    /// Adds `src`, which is `[taps, windows]`, to one plane.
    fn accumulate(&self, src: &[f32], plane: &mut [f32]) {
        let (strides, windows) = (self.slides.map(|slide| slide.stride), self.windows);
        let taps = Window::from(self.kernel).indices();
        for (tap, src) in taps.zip(src.chunks_exact(windows.element_count())) {
            let [(layers, front), (rows, top), (cols, left)] =
                [0, 1, 2].map(|i| self.reach(i, tap[i]));
            let layers = layers.zip((front..).step_by(strides[0]));
            for (layer, z) in layers.filter(|_| !cols.is_empty()) {
                for (row, y) in rows.clone().zip((top..).step_by(strides[1])) {
                    let from = &src[(layer * windows[1] + row) * windows[2]..][cols.clone()];
                    let to = &mut plane[(z * self.size[1] + y) * self.size[2] + left..];
                    match strides[2] {
                        1 => to.iter_mut().zip(from).for_each(|(y, x)| *y += x),
                        step => to.iter_mut().step_by(step).zip(from).for_each(|(y, x)| *y += x),
                    }
                }
            }
        }
    }
}

/// Sums the columns of a matrix into the windows of an image that they stand for.
///
/// `src` is `[batch, channels * taps, windows]` of f32, f16 or bf16, and the result is NCHW.
///
/// ```
/// use acl_runtime::ops::{Col2Im, Col2ImOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), Col2ImOptions::new([3], [2]));
/// let src = TensorView::new(&[1.0f32, 2.0, 10.0, 20.0], [1, 2, 2])?;
/// let mut dst = Tensor::zeros(Col2Im::validate(src.info(), &options)?)?;
/// Col2Im::new(&ctx, src.info(), &options)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [1.0, 12.0, 20.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Col2Im {
    options: Col2ImOptions,
}

typed_methods! {
    /// `src` must have a column for each window.
    Col2Im(src; options: &Col2ImOptions), |_| Self { options: options.clone() }
}

impl Definition for Col2Im {
    const NAME: &str = "Col2Im";
    type Plan = Col2ImPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Col2ImPlan> {
        let ([src], plan) = (planner.inputs()?, self.options.resolve()?);
        expect_float("src", src)?;
        validate::rank("src", src, 3)?;
        let (taps, windows) = (plan.kernel.element_count(), plan.windows.element_count());
        let shape = src.shape();
        let fits = shape[1].is_multiple_of(taps) && shape[2] == windows && windows > 0;
        ensure!(fits, "src is {src}, but there are {windows} windows of {taps} taps");
        let dims = [shape[0], shape[1] / taps].into_iter().chain(self.options.size.iter().copied());
        planner.output("dst", TensorInfo::new(dims.collect::<PerAxis<_>>(), src.data_type())?)?;
        planner.stage_all(Staging::F32_CONTIGUOUS);
        Ok(plan)
    }

    fn compute(&self, plan: &Col2ImPlan, run: &mut Run<'_>) -> Result<()> {
        let (src, dst) = (run.input(0).as_slice::<f32>()?, run.output(0).into_slice()?);
        let len = plan.kernel.element_count() * plan.windows.element_count();
        let planes = Chunks::new(dst, plan.size.iter().product());
        run.ctx.for_each(src.len(), planes, |(index, plane)| {
            plane.fill(0.0);
            plan.accumulate(&src[index * len..][..len], plane);
            Ok(())
        })
    }
}
