//! One f32 for each slice of a tensor, kept in the workspace.

use acl_core::{DataType, Result, TensorInfo, TensorView, TensorViewMut};
use acl_kernels::internal::{Fold, RowNorm};

use crate::Context;
use crate::ops::convert_values;
use crate::ops::reduction::{Axes, Reducer};
use crate::workspace::{Workspace, bytes_for};

/// The layout of a statistic over some axes of a tensor. A view of one broadcasts to that tensor.
pub(super) struct Statistics {
    axes: Axes,
    info: TensorInfo,
}

/// The means and the biased variances.
pub(super) type Moments<'w> = (&'w mut [f32], &'w mut [f32]);

impl Statistics {
    pub(super) fn new(src: &TensorInfo, axes: Axes) -> Result<Self> {
        Ok(Self { axes, info: axes.totals_info(src, DataType::F32)? })
    }

    pub(super) fn axes(&self) -> Axes {
        self.axes
    }

    pub(super) fn info(&self) -> &TensorInfo {
        &self.info
    }

    /// The workspace for `count` statistics.
    pub(super) fn bytes(&self, count: usize) -> usize {
        count * bytes_for::<f32>(self.info.element_count())
    }

    pub(super) fn take<'w>(&self, workspace: &mut Workspace<'w>) -> Result<&'w mut [f32]> {
        workspace.take(self.info.element_count())
    }

    pub(super) fn view<'w>(&self, values: &'w [f32]) -> Result<TensorView<'w>> {
        TensorView::with_info(values, self.info.clone())
    }

    /// Takes two statistics from the workspace. Unless `centered`, the mean is taken to be zero.
    pub(super) fn moments<'w>(
        &self,
        ctx: &Context,
        reducer: Reducer,
        src: &TensorView<'_>,
        centered: bool,
        workspace: &mut Workspace<'w>,
    ) -> Result<Moments<'w>> {
        let (means, totals) = (self.take(workspace)?, self.take(workspace)?);
        let count = |part: &TensorView<'_>| self.axes.count(part.info()) as f32;
        means.fill(0.0);
        if centered && !src.info().is_empty() {
            let firsts = src.window(&self.info.shape().into())?;
            convert_values(ctx, &firsts, TensorViewMut::with_info(means, self.info.clone())?)?;
            for part in self.sample(src)?.iter().chain([src]) {
                reducer.run(ctx, Fold::Sum, (part, self.axes), Some(means), totals)?;
                let count = count(part);
                means.iter_mut().zip(&*totals).for_each(|(mean, total)| *mean += total / count);
            }
        }
        reducer.run(ctx, Fold::SumSquare, (src, self.axes), Some(means), totals)?;
        let count = count(src);
        totals.iter_mut().for_each(|total| *total /= count);
        Ok((means, totals))
    }

    /// The start of each slice, if they are long enough to need [`RowNorm::sampling`].
    fn sample<'a>(&self, src: &TensorView<'a>) -> Result<Option<TensorView<'a>>> {
        let (shape, share) = (src.shape(), RowNorm::sampling(self.axes.count(src.info())));
        let reduced = (0..shape.rank()).rev().filter(|&axis| self.axes.contains(axis));
        let longest = reduced.max_by_key(|&axis| shape[axis]);
        longest
            .zip(share)
            .map(|(axis, share)| src.narrow(axis, 0..shape[axis].div_ceil(share)))
            .transpose()
    }
}

pub(super) fn inverse_std(variance: f32, epsilon: f32) -> f32 {
    1.0 / (variance + epsilon).sqrt()
}
