//! CumSum.

use acl_kernels::internal::{Block, BlockMut};

use crate::engine::{InOut, for_each_block_of_lines};
use crate::numeric::{Number, tiles};
use crate::operator::prelude::*;

/// What a [`CumSum`] keeps as it goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Running {
    /// The sum.
    Sum,
    /// The product.
    Product,
    /// The logarithm of the sum of the exponentials, which does not overflow. Of floats only.
    LogSumExp,
}

/// `ln(e^a + e^b)`.
fn log_add_exp(a: f64, b: f64) -> f64 {
    // Equal infinities have no difference.
    let distance = if a == b { 0.0 } else { (a - b).abs() };
    a.larger(b) + (-distance).exp().ln_1p()
}

options! {
    /// Which sums a [`CumSum`] takes.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct CumSumOptions {
        /// The axis, counted from the end if it is negative.
        pub axis: isize,
        /// Sums, or something else in their place.
        pub running: Running = Running::Sum,
        /// Whether each sum leaves out the element in its own place.
        pub exclusive: bool = false,
        /// Whether the sums run from the end.
        pub reverse: bool = false,
    }

    /// Inclusive sums from the start of `axis`.
    pub fn new(axis: isize);
}

/// Running sums or [other totals](Running) along an axis. Floats accumulate in f64, and integers wrap.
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
    /// The totals along the rows of a block.
    fn accumulate<T: Convert, Sum: Number>(&self, src: Block<'_>, dst: &mut BlockMut<'_>) {
        match self.options.running {
            Running::Sum => self.scan::<T, Sum>(src, dst, Sum::ZERO, Sum::add),
            Running::Product => self.scan::<T, Sum>(src, dst, Sum::ONE, Sum::mul),
            Running::LogSumExp if T::DATA_TYPE.is_float() => {
                self.scan::<T, f64>(src, dst, f64::NEG_INFINITY, log_add_exp)
            }
            Running::LogSumExp => unreachable!("the plan lets only floats through"),
        }
    }

    fn scan<T: Convert, Sum: Number>(
        &self,
        src: Block<'_>,
        dst: &mut BlockMut<'_>,
        start: Sum,
        combine: impl Fn(Sum, Sum) -> Sum,
    ) {
        const LINES: usize = 1024;
        let [count, len] = src.shape();
        let step = |total: &mut Sum, x: T, sum: &mut T| {
            let before = std::mem::replace(total, combine(*total, x.cast()));
            *sum = if self.options.exclusive { before } else { *total }.cast();
        };
        if count < 8 || !src.has_dense_columns() || !dst.as_block().has_dense_columns() {
            for line in 0..count {
                let mut total = start;
                src.elements(line)
                    .zip(dst.elements(line))
                    .for_each(|(x, sum)| step(&mut total, x, sum));
            }
            return;
        }
        // Lines that are neighbours in memory go side by side.
        let (src, mut dst, mut totals) = (src.transposed(), dst.transposed(), [start; LINES]);
        for tile in tiles([len, count], [len, LINES]) {
            let (src, mut dst) = (src.part(&tile), dst.part(&tile));
            for place in 0..len {
                let terms = totals.iter_mut().zip(src.row(place)).zip(dst.row(place));
                terms.for_each(|((total, &x), sum)| step(total, x, sum));
            }
            totals[..tile[1].len()].fill(start);
        }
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
        if self.options.running == Running::LogSumExp && !src.data_type().is_float() {
            return Err(Error::unsupported(format_args!("src is {src}, which has no LogSumExp")));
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
        let accumulate = for_element_type!(data_type, T => match T::DATA_TYPE.is_float() {
            true => Self::accumulate::<T, f64> as fn(&Self, Block<'_>, &mut BlockMut<'_>),
            false => Self::accumulate::<T, i64>,
        });
        for_each_block_of_lines(run.ctx, InOut { src: Some(&src), dst }, axis, 8, &|src, dst| {
            accumulate(self, src.expect("there is a source"), dst)
        })
    }
}
