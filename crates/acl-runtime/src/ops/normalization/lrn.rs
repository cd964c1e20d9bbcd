//! Local response normalisation.

use std::ops::Range;

use acl_kernels::internal::{Arithmetic, MAX_CHAIN};

use super::channels::channels;
use crate::engine::{Map, RowKernels, for_each_line_tile, scalar};
use crate::operator::prelude::*;

/// The neighbours whose squares an [`Lrn`] sums.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LrnWindow {
    /// Those in other channels: ONNX's LRN, and ACL's CROSS_MAP.
    #[default]
    Channels,
    /// Those along the last spatial axis: ACL's IN_MAP_1D.
    Row,
    /// Those in a square of the last two spatial axes: ACL's IN_MAP_2D.
    Square,
}

options! {
    /// The terms of the formula of [`Lrn`].
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct LrnOptions {
        /// Where the neighbours lie.
        pub window: LrnWindow = LrnWindow::Channels,
        /// The length of the window along each of its axes.
        pub size: usize,
        /// The factor on the mean square. For a factor on the sum, multiply by the window's
        /// elements.
        pub alpha: f32 = 1e-4,
        /// The exponent.
        pub beta: f32 = 0.75,
        /// Added before the power is taken.
        pub bias: f32 = 1.0,
    }

    /// Sums of `size` channels, with ONNX's defaults: alpha 1e-4, beta 0.75 and bias 1.
    pub fn new(size: usize);
}

/// `x / (bias + alpha * mean)^beta`, where `mean` is of the squares in a window around `x`, with
/// zeros beyond the ends. An even `size` takes one more after `x` than before it.
///
/// ```
/// use acl_runtime::ops::{Lrn, LrnOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[1.0f32, 1.0], [1, 2])?;
/// let options = LrnOptions::new(3).alpha(3.0).beta(1.0).bias(0.0);
/// let mut dst = Tensor::zeros(Lrn::validate(src.info(), &options)?)?;
/// Lrn::new(&ctx, src.info(), &options)?.run(&ctx, src.view(), dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [0.5, 0.5]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Lrn {
    options: LrnOptions,
    kernels: RowKernels,
}

typed_methods! {
    Lrn(src; options: &LrnOptions),
    |cpu| Self { options: *options, kernels: RowKernels::select(cpu_for(cpu, src)) }
}

impl Lrn {
    /// Folds each window of `src` along `axis` into the f32 `sums`, which start as zeros.
    fn slide(
        &self,
        ctx: &Context,
        fold: Arithmetic,
        axis: usize,
        size: usize,
        src: &TensorView<'_>,
        mut sums: TensorViewMut<'_>,
    ) -> Result<()> {
        // Each neighbour is one pass over the shifted tensor.
        let len = src.shape()[axis];
        let before = (1..len.min((size - 1) / 2 + 1)).map(|shift| (0, shift));
        let after = (0..len.min(size / 2 + 1)).map(|shift| (shift, 0));
        before.chain(after).try_for_each(|(from, to)| {
            let neighbours = src.narrow(axis, from..len - to)?;
            let sums = sums.view_mut().narrow(axis, to..len - from)?;
            Map::vector(1).run(ctx, [None, Some(&neighbours)], sums, &|src, sums| {
                self.kernels.binary.run(fold, src, sums);
            })
        })
    }
}

/// Sums each window of the f32 `terms` along `axis`, in a time that does not depend on `size`.
///
/// The padded line is cut into blocks of a window's length, so that a window is the end of one and
/// the start of the next, as in van Herk's running maximum. Nothing is subtracted, so no term
/// reaches a window that does not hold it.
fn sum_long_windows(
    ctx: &Context,
    axis: usize,
    size: usize,
    terms: &TensorView<'_>,
    sums: TensorViewMut<'_>,
) -> Result<()> {
    let len = terms.shape()[axis];
    let before = len.min((size - 1) / 2);
    let size = before + 1 + len.min(size / 2);
    for_each_line_tile(ctx, terms, sums, axis, 8, &|terms, mut sums| {
        for (line, mut sums) in terms.rows::<f32>()?.zip(sums.rows_mut::<f32>()?) {
            let padded = |at: usize| match at.checked_sub(before) {
                Some(at) if at < len => f64::from(line.at(at)),
                _ => 0.0,
            };
            for first in (0..len).step_by(size) {
                let (mut end, mut start) = (0.0, 0.0);
                for at in (first..first + size).rev() {
                    end += padded(at);
                    if at < len {
                        *sums.at_mut(at) = end as f32;
                    }
                }
                for at in first + 1..len.min(first + size) {
                    start += padded(at + size - 1);
                    *sums.at_mut(at) += start as f32;
                }
            }
        }
        Ok(())
    })
}

pub(crate) struct LrnPlan {
    /// Those of the window.
    axes: Range<usize>,
    /// The squares, if a window has too many terms to add them one by one.
    squares: Option<TensorReservation>,
    /// The sums along each of the axes.
    sums: [Option<TensorReservation>; 2],
}

impl Definition for Lrn {
    const NAME: &str = "Lrn";
    type Plan = LrnPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<LrnPlan> {
        let [src] = planner.inputs()?;
        ensure!(self.options.size > 0, "size is 0, but must be positive");
        expect_float("src", src)?;
        let (channels, _) = channels(src)?;
        let end = if channels == 1 { src.rank() } else { channels };
        let (axes, spatial) = match self.options.window {
            LrnWindow::Channels => (channels..channels + 1, 0),
            LrnWindow::Row => (end - 1..end, 1),
            LrnWindow::Square => (end - 2..end, 2),
        };
        ensure!(src.rank() >= 2 + spatial, "src is {src}, but must have {spatial} spatial axes");
        planner.output_like("dst", src)?;
        let floats = src.dense_like(src.shape(), DataType::F32)?;
        let mut reserve_if =
            |needed: bool| needed.then(|| planner.budget.reserve_tensor(floats.clone()));
        let sums = [reserve_if(true), reserve_if(axes.len() > 1)];
        Ok(LrnPlan { axes, squares: reserve_if(self.options.size > MAX_CHAIN / 2), sums })
    }

    fn compute(&self, plan: &LrnPlan, run: &mut Run<'_>) -> Result<()> {
        let (([src], [dst]), ctx) = (run.operands(), run.ctx);
        let LrnOptions { size, alpha, beta, bias, .. } = self.options;
        let mut zeros = |reserved: &TensorReservation| {
            let mut tensor = run.claim(reserved)?;
            copy_strided(ctx, &scalar(&0.0)?, tensor.view_mut()).map(|()| tensor)
        };
        let (mut sums, is_long) = (src.clone(), plan.squares.is_some());
        if let Some(reserved) = &plan.squares {
            let mut squares = zeros(reserved)?;
            self.slide(ctx, Arithmetic::AddSquare, plan.axes.start, 1, src, squares.view_mut())?;
            sums = squares.into_view();
        }
        for (axis, reserved) in plan.axes.clone().zip(plan.sums.iter().flatten()) {
            let mut next = zeros(reserved)?;
            let fold =
                if axis == plan.axes.start { Arithmetic::AddSquare } else { Arithmetic::Add };
            match is_long {
                true => sum_long_windows(ctx, axis, size, &sums, next.view_mut())?,
                false => self.slide(ctx, fold, axis, size, &sums, next.view_mut())?,
            }
            sums = next.into_view();
        }

        let (slope, power) = (alpha / (size as f32).powi(plan.axes.len() as i32), -beta);
        let terms =
            [src, &sums, &scalar(&0.0)?, &scalar(&slope)?, &scalar(&bias)?, &scalar(&power)?];
        Map::vector(8).run(ctx, terms.map(Some), dst, &|[x, sum, zero, slope, bias, power], dst| {
            self.kernels.normalize.run([sum, zero, slope, bias], dst);
            self.kernels.binary.run(Arithmetic::Pow, [None, power], dst);
            self.kernels.binary.run(Arithmetic::Mul, [None, x], dst);
        })
    }

    fn variant(&self) -> String {
        self.kernels.binary.name().into()
    }
}
