//! OneHot.

use crate::engine::{cast, mark_positions};
use crate::operator::prelude::*;

options! {
    /// The axis that a [`OneHot`] adds.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct OneHotOptions {
        /// Its size.
        pub depth: usize,
        /// Its place in the result, counted from the end if it is negative. The default is the
        /// last.
        pub axis: isize = -1,
    }

    /// A last axis of this size.
    pub fn new(depth: usize);
}

/// Makes of each index a line that is `values[1]` at that index and `values[0]` elsewhere.
///
/// Indices and values have any types, and a fractional index is rounded towards zero. A negative
/// one counts from the end, and one out of range marks nothing.
///
/// ```
/// use acl_runtime::ops::{OneHot, OneHotOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, options) = (Context::default(), OneHotOptions::new(3));
/// let (indices, values) = (TensorView::new(&[1, -1i64], [2])?, TensorView::new(&[0, 9u8], [2])?);
/// let mut dst = Tensor::zeros(OneHot::validate(indices.info(), values.info(), &options)?)?;
/// let one_hot = OneHot::new(&ctx, indices.info(), values.info(), &options)?;
/// one_hot.run(&ctx, indices, values, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<u8>()?, [0, 9, 0, 0, 0, 9]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct OneHot {
    options: OneHotOptions,
}

typed_methods!(OneHot(indices, values; options: &OneHotOptions), |_| Self { options: *options });

impl Definition for OneHot {
    const NAME: &str = "OneHot";
    type Plan = Reservation<i64>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Reservation<i64>> {
        let [indices, values] = planner.inputs()?;
        ensure!(values.shape() == [2], "values are {values}, but must be two: off, then on");
        let axis = validate::axis(self.options.axis, indices.rank() + 1)?;
        let mut dims = PerAxis::from(&*indices.insert_axis(axis)?.shape());
        dims[axis] = self.options.depth;
        planner.output("dst", TensorInfo::new(dims, values.data_type())?)?;
        planner.stage_output(0, Staging::CONTIGUOUS);
        Ok(planner.budget.reserve(indices.element_count()))
    }

    fn compute(&self, positions: &Reservation<i64>, run: &mut Run<'_>) -> Result<()> {
        let ([indices, values], [dst]) = run.operands();
        let positions = run.claim(positions)?;
        cast(run.ctx, indices, TensorViewMut::new(positions, indices.shape())?)?;
        let axis = validate::axis(self.options.axis, dst.info().rank())?;
        for_element_type!(values.info().data_type(), T => {
            mark_positions::<T>(run.ctx, positions, axis, [values.get(&[0])?, values.get(&[1])?], dst)
        })
    }
}
