//! CumSum.

use crate::engine::for_each_line_tile;
use crate::numeric::Number;
use crate::operator::prelude::*;

options! {
    /// Which sums a [`CumSum`] takes.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct CumSumOptions {
        /// The axis, counted from the end if it is negative.
        pub axis: isize,
        /// Whether each sum leaves out the element in its own place.
        pub exclusive: bool = false,
        /// Whether the sums run from the end.
        pub reverse: bool = false,
    }

    /// Inclusive sums from the start of `axis`.
    pub fn new(axis: isize);
}

/// Running sums along an axis. Floats accumulate in f64, and integers wrap.
///
/// ```
/// use acl_runtime::ops::{CumSum, CumSumOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[1, 2, 3i32], [3])?;
/// let options = CumSumOptions::new(0).reverse(true);
/// let mut dst = Tensor::zeros(CumSum::validate(src.info(), &options)?)?;
/// CumSum::new(&ctx, src.info(), &options)?.run(&ctx, src.view(), dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i32>()?, [6, 5, 3]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct CumSum {
    options: CumSumOptions,
}

typed_methods!(CumSum(src; options: &CumSumOptions), |_| Self { options: *options });

impl CumSum {
    fn accumulate<T: Convert, Sum: Number>(
        &self,
        src: TensorView<'_>,
        mut dst: TensorViewMut<'_>,
    ) -> Result<()> {
        for (line, mut sums) in src.rows::<T>()?.zip(dst.rows_mut::<T>()?) {
            let mut before = Sum::ZERO;
            for (x, sum) in line.iter().zip(sums.iter_mut()) {
                let after = before.add(x.cast());
                *sum = if self.options.exclusive { before } else { after }.cast();
                before = after;
            }
        }
        Ok(())
    }
}

impl Definition for CumSum {
    const NAME: &str = "CumSum";
    type Plan = usize;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<usize> {
        let [src] = planner.inputs()?;
        if src.data_type() == DataType::Bool {
            return Err(Error::unsupported("src is bool, but must be a number"));
        }
        planner.output_like("dst", src)?;
        validate::axis(self.options.axis, src.rank())
    }

    fn compute(&self, &axis: &usize, run: &mut Run<'_>) -> Result<()> {
        let (mut src, mut dst) = (run.input(0).clone(), run.output(0));
        let (len, data_type) = (src.shape()[axis], src.info().data_type());
        if self.options.reverse && len > 1 {
            src = src.step_along(axis, len - 1, len, -1)?;
            dst = dst.step_along(axis, len - 1, len, -1)?;
        }
        for_each_line_tile(run.ctx, &src, dst, axis, 8, &|src, dst| {
            for_element_type!(data_type, T => if data_type.is_float() {
                self.accumulate::<T, f64>(src, dst)
            } else {
                self.accumulate::<T, i64>(src, dst)
            })
        })
    }
}
