//! Hardmax.

use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_core::{for_element_type, validate};

use super::{ArgReduce, ArgReduceOptions, Axes};
use crate::numeric::Convert;
use crate::operator::configured;
use crate::ops::{Adjacent, FixedArity, Run, fixed_arity_operator, mark_positions};
use crate::workspace::bytes_for;
use crate::{Context, Operator};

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

impl Hardmax {
    /// Describes the result. A negative axis counts from the end.
    pub fn validate(src: &TensorInfo, axis: isize) -> Result<TensorInfo> {
        Self { axis }.check([src]).map(|[dst]| dst)
    }

    /// Keeps the axis.
    pub fn new(_: &Context, src: &TensorInfo, axis: isize) -> Result<Self> {
        Self::validate(src, axis)?;
        configured(Self { axis }, (src, axis))
    }

    /// Writes the zeros and ones to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    /// The axis, and the info of the winners' indices along it.
    fn winners(&self, src: &TensorInfo) -> Result<(usize, TensorInfo)> {
        let axis = validate::axis(self.axis, src.rank())?;
        let shape = Axes::from_iter([axis]).totals_info(src, DataType::I64)?.shape();
        Ok((axis, TensorInfo::new(shape, DataType::I64)?))
    }
}

impl FixedArity<1, 1> for Hardmax {
    const NAME: &str = "Hardmax";
    const OUTPUTS: [&str; 1] = ["dst"];

    fn describe(&self, [src]: [&TensorInfo; 1]) -> Result<[TensorInfo; 1]> {
        validate::axis(self.axis, src.rank())?;
        Ok([TensorInfo::new(src.shape(), src.data_type())?])
    }

    fn workspace(&self, src: [&TensorInfo; 1], dst: [&TensorInfo; 1], _: usize) -> Result<usize> {
        Ok(bytes_for::<i64>(self.winners(src[0])?.1.element_count()) + Adjacent::All.total(dst))
    }

    fn compute<'a>(
        &self,
        mut run: Run<'a>,
        [src]: &[TensorView<'a>; 1],
        [dst]: [TensorViewMut<'_>; 1],
    ) -> Result<()> {
        if src.info().is_empty() {
            return Ok(());
        }
        let (axis, info) = self.winners(src.info())?;
        let winners = run.workspace.take::<i64>(info.element_count())?;
        let search = ArgReduce::select(run.ctx, ArgReduceOptions::max(self.axis));
        search.run(run.ctx, src.clone(), TensorViewMut::with_info(winners, info)?)?;
        for_element_type!(src.info().data_type(), T => {
            mark_positions::<T>(run, winners, axis, [0u8, 1].map(Convert::cast), dst)
        })
    }
}

fixed_arity_operator!(Hardmax);
