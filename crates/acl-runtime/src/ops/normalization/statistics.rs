//! One f32 for each slice of a tensor, kept in the workspace.

use acl_kernels::internal::{Fold, RowNorm};

use crate::engine::{AxisSet, Reducer, convert_values};
use crate::operator::prelude::*;

/// The plan of `N` statistics over some axes of a tensor. A view of one broadcasts to that tensor.
pub(crate) struct Statistics<const N: usize> {
    pub axes: AxisSet,
    pub info: TensorInfo,
    pub memory: [Reservation<f32>; N],
}

impl<const N: usize> Statistics<N> {
    pub(super) fn new(planner: &mut Planner<'_>, src: &TensorInfo, axes: AxisSet) -> Result<Self> {
        let info = axes.totals_info(src, DataType::F32)?;
        let memory = std::array::from_fn(|_| planner.budget.reserve(info.element_count()));
        Ok(Self { axes, info, memory })
    }

    pub(super) fn view<'w>(&self, values: &'w [f32]) -> Result<TensorView<'w>> {
        TensorView::with_info(values, self.info.clone())
    }

    /// Writes the means and the biased variances. Unless `centered`, the mean is taken to be zero.
    pub(super) fn moments(
        &self,
        ctx: &Context,
        reducer: Reducer,
        src: &TensorView<'_>,
        centered: bool,
        [means, totals]: [&mut [f32]; 2],
    ) -> Result<()> {
        let count = |part: &TensorView<'_>| self.axes.count(part.info()) as f32;
        means.fill(0.0);
        if centered && !src.info().is_empty() {
            let firsts = src.window(&self.info.shape().into())?;
            convert_values(ctx, &firsts, TensorViewMut::with_info(means, self.info.clone())?)?;
            for part in self.sample(src)?.iter().chain([src]) {
                reducer.run(ctx, Fold::Sum, part, self.axes, Some(means), totals)?;
                let count = count(part);
                means.iter_mut().zip(&*totals).for_each(|(mean, total)| *mean += total / count);
            }
        }
        reducer.run(ctx, Fold::SumSquare, src, self.axes, Some(means), totals)?;
        let count = count(src);
        totals.iter_mut().for_each(|total| *total /= count);
        Ok(())
    }

    /// The start of each slice, if they are long enough to need [`RowNorm::sampling`].
    fn sample<'a>(&self, src: &TensorView<'a>) -> Result<Option<TensorView<'a>>> {
        let (shape, share) = (src.shape(), RowNorm::sampling(self.axes.count(src.info())));
        let reduced = (0..shape.rank()).rev().filter(|&axis| self.axes.contains(axis));
        let longest = reduced.max_by_key(|&axis| shape[axis]);
        let Some((axis, share)) = longest.zip(share) else { return Ok(None) };
        src.narrow(axis, 0..shape[axis].div_ceil(share)).map(Some)
    }
}

pub(super) fn inverse_std(variance: f32, epsilon: f32) -> f32 {
    1.0 / (variance + epsilon).sqrt()
}
