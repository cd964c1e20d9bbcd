//! Fill.

use crate::operator::prelude::*;

/// Sets every element of a tensor's valid region to one value. Padding is left as it is.
///
/// ```
/// use acl_runtime::ops::Fill;
/// use acl_runtime::{Context, DataType, Tensor, TensorInfo};
///
/// let ctx = Context::default();
/// let mut tensor = Tensor::zeros(TensorInfo::new([2, 2], DataType::I16)?)?;
/// Fill::new(&ctx, tensor.info(), -7i16)?.run(&ctx, tensor.view_mut())?;
/// assert_eq!(tensor.as_slice::<i16>()?, [-7; 4]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Debug)]
pub struct Fill {
    value: Tensor,
    dst: TensorInfo,
}

impl Fill {
    /// Checks that `dst` holds elements of the value's type, and describes the result.
    pub fn validate<T: Element>(dst: &TensorInfo, _value: T) -> Result<TensorInfo> {
        named(Self::NAME, || {
            validate::data_type("dst", dst, &[T::DATA_TYPE])?;
            dst.dense_like(dst.shape(), dst.data_type())
        })
    }

    /// Keeps the value.
    pub fn new<T: Element>(_ctx: &Context, dst: &TensorInfo, value: T) -> Result<Self> {
        let fill = Self { dst: Self::validate(dst, value)?, value: Tensor::scalar(value)? };
        configured(fill, (dst, value))
    }

    run_methods! {
        /// Fills `dst`.
        run() -> (dst);
    }
}

impl Definition for Fill {
    const NAME: &str = "Fill";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [] = planner.inputs()?;
        let has_type =
            |dst: &_, usual: &TensorInfo| validate::data_type("dst", dst, &[usual.data_type()]);
        planner.output_checked_by(self.dst.clone(), &has_type).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        copy_strided(run.ctx, &self.value.view(), run.output(0))
    }
}
