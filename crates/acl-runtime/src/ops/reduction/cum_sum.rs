//! CumSum.

use acl_core::{DataType, Error, Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_core::{for_element_type, validate};

use super::for_each_line_tile;
use crate::numeric::{Convert, Number};
use crate::operator::{configured, expect_infos, named};
use crate::ops::elementwise::expect_output;
use crate::{Context, Operator};

const NAME: &str = "CumSum";

/// Which sums a [`CumSum`] takes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct CumSumOptions {
    /// The axis, counted from the end if it is negative.
    pub axis: isize,
    /// Whether each sum leaves out the element in its own place.
    pub exclusive: bool,
    /// Whether the sums run from the end.
    pub reverse: bool,
}

setters!(CumSumOptions { exclusive: bool, reverse: bool });

impl CumSumOptions {
    /// Inclusive sums from the start of `axis`.
    pub fn new(axis: isize) -> Self {
        Self { axis, exclusive: false, reverse: false }
    }

    /// The result, and the axis.
    fn check(&self, src: &TensorInfo) -> Result<(TensorInfo, usize)> {
        if src.data_type() == DataType::Bool {
            return Err(Error::unsupported("src is bool, but must be a number"));
        }
        Ok((src.dense_like(src.shape(), src.data_type())?, validate::axis(self.axis, src.rank())?))
    }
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

impl CumSum {
    /// Describes the result.
    pub fn validate(src: &TensorInfo, options: &CumSumOptions) -> Result<TensorInfo> {
        named(NAME, || Ok(options.check(src)?.0))
    }

    /// Checks the options.
    pub fn new(_: &Context, src: &TensorInfo, options: &CumSumOptions) -> Result<Self> {
        Self::validate(src, options)?;
        configured(Self { options: *options }, (src, options))
    }

    /// Writes the running sums of `src` to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    fn compute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([src], [mut dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
        let (expected, axis) = self.options.check(src.info())?;
        expect_output("dst", dst.info(), &expected)?;
        let (mut src, len) = (src.clone(), expected.shape()[axis]);
        if self.options.reverse && len > 1 {
            src = src.step_along(axis, len - 1, len, -1)?;
            dst = dst.step_along(axis, len - 1, len, -1)?;
        }
        for_each_line_tile(ctx, (Some(&src), dst), axis, 8, &|src, dst| {
            let src = src.expect("there is a source");
            for_element_type!(expected.data_type(), T => if expected.data_type().is_float() {
                self.accumulate::<T, f64>(src, dst)
            } else {
                self.accumulate::<T, i64>(src, dst)
            })
        })
    }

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

impl Operator for CumSum {
    fn name(&self) -> &str {
        NAME
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, &self.options)?])
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack))
    }
}
