//! Hardmax.

use super::{ArgReduce, ArgReduceOptions};
use crate::engine::{AxisSet, mark_positions};
use crate::operator::prelude::*;

/// Puts a one where the first largest element along an axis is, and zeros elsewhere. It takes any
/// type, and NaN counts as the largest.
///
/// ```
/// use acl_runtime::ops::Hardmax;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, src) = (Context::default(), TensorView::new(&[0.2f32, 0.4, 0.4], [3])?);
/// let mut dst = Tensor::zeros(Hardmax::validate(src.info(), -1)?)?;
/// Hardmax::new(&ctx, src.info(), -1)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [0.0, 1.0, 0.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Hardmax {
    axis: isize,
}

typed_methods! {
    /// A negative axis counts from the end.
    Hardmax(src; axis: isize), |_| Self { axis }
}

impl Definition for Hardmax {
    const NAME: &str = "Hardmax";
    type Plan = TensorReservation;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<TensorReservation> {
        let [src] = planner.inputs()?;
        let axis = validate::axis(self.axis, src.rank())?;
        planner.output("dst", TensorInfo::new(src.shape(), src.data_type())?)?;
        planner.stage_output(0, Staging::CONTIGUOUS);
        let lines = AxisSet::one(axis).totals_info(src, DataType::I64)?.shape();
        Ok(planner.budget.reserve_tensor(TensorInfo::new(lines, DataType::I64)?))
    }

    fn compute(&self, winners: &TensorReservation, run: &mut Run<'_>) -> Result<()> {
        let (([src], [dst]), mut winners) = (run.operands(), run.claim(winners)?);
        let search = ArgReduce::select(run.ctx.cpu(), ArgReduceOptions::max(self.axis));
        search.run(run.ctx, src.clone(), winners.view_mut())?;
        let axis = validate::axis(self.axis, src.info().rank())?;
        for_element_type!(src.info().data_type(), T => {
            let values = [0u8, 1].map(Convert::cast::<T>);
            mark_positions(run.ctx, winners.into_slice()?, axis, values, dst)
        })
    }
}
