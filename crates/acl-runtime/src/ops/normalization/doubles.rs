//! Normalising f64, for which there are no kernels: each slice becomes one run of memory, and scalar
//! code rewrites it.

use crate::engine::{AxisSet, InOut};
use crate::operator::prelude::*;

/// About the elements that a thread takes at a time.
const CHUNK: usize = 2048;

/// The work for an element.
const COST: usize = 16;

/// The plan for the slices of the first input and the first output.
pub(crate) struct Doubles {
    /// The axes, with those of a slice last.
    order: PerAxis<usize>,
    /// The elements of a slice.
    pub len: usize,
}

impl Doubles {
    /// For slices that span `axes`, if the input is f64. The output must have been declared.
    pub(super) fn plan(planner: &mut Planner<'_>, axes: AxisSet) -> Option<Self> {
        let src = Some(planner.input(0)).filter(|src| src.data_type() == DataType::F64)?;
        let mut order: PerAxis<usize> = (0..src.rank()).collect();
        order.sort_unstable_by_key(|&axis| (axes.contains(axis), axis));
        planner.stage_output(0, Staging::CONTIGUOUS.in_order(&order));
        Some(Self { order, len: axes.count(src) })
    }

    /// The output, once it holds the input.
    pub(super) fn copy<'a>(run: &mut Run<'a>) -> Result<TensorViewMut<'a>> {
        let InOut { src, mut dst } = run.in_out(Alias::FIRST);
        src.map_or(Ok(()), |src| copy_strided(run.ctx, src, dst.view_mut())).map(|()| dst)
    }

    /// The elements of the output, one slice after another.
    pub(super) fn values<'a>(&self, dst: TensorViewMut<'a>) -> Result<&'a mut [f64]> {
        dst.permute(&self.order)?.into_slice()
    }

    /// Calls `body` with the number and the elements of each slice of the output.
    pub(super) fn rewrite(
        &self,
        ctx: &Context,
        dst: TensorViewMut<'_>,
        body: &(dyn Fn(usize, &mut [f64]) + Sync),
    ) -> Result<()> {
        let (values, len) = (self.values(dst)?, self.len.max(1));
        let (work, together) = (values.len().saturating_mul(COST), CHUNK.div_ceil(len));
        ctx.for_each(work, Chunks::new(values, together * len), |(chunk, values)| {
            (chunk * together..)
                .zip(values.chunks_mut(len))
                .for_each(|(at, slice)| body(at, slice));
            Ok(())
        })
    }
}

/// The mean and the biased variance. Unless `centered`, the mean is taken to be zero.
pub(super) fn moments(values: &[f64], centered: bool) -> (f64, f64) {
    let average =
        |of: &dyn Fn(f64) -> f64| values.iter().map(|&x| of(x)).sum::<f64>() / values.len() as f64;
    // The second term takes back what the first lost to rounding.
    let corrected = |rough: f64| rough + average(&|x| x - rough);
    let mean = if centered { corrected(average(&|x| x)) } else { 0.0 };
    (mean, average(&|x| (x - mean).powi(2)))
}
