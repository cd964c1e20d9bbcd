//! Select.

use acl_core::{
    Bool, DataType, Element, Result, TensorInfo, TensorPack, TensorView, TensorViewMut,
};
use acl_core::{for_element_type, validate};
use acl_kernels::internal::{Block, BlockMut};

use super::engine::present;
use super::operands::broadcast_info;
use super::{Map, expect_output};
use crate::operator::{configured, expect_infos, named};
use crate::{Context, Operator};

const NAME: &str = "Select";

/// Takes each element from one of two tensors as a third says: ONNX's Where. All three broadcast.
///
/// To choose whole slices of the outermost axis, reshape a condition of `[n]` to `[n, 1, ..]`.
///
/// ```
/// use acl_runtime::ops::Select;
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let mask = Tensor::from_slice(&[true, false].map(acl_runtime::Bool::from), [2])?;
/// let (yes, no) = (Tensor::from_slice(&[1, 2i32], [2])?, Tensor::scalar(-1i32)?);
/// let mut dst = Tensor::zeros(Select::validate(mask.info(), yes.info(), no.info())?)?;
/// let select = Select::new(&ctx, mask.info(), yes.info(), no.info())?;
/// select.run(&ctx, mask.view(), yes.view(), no.view(), dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i32>()?, [1, -1]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Select;

fn output_info(condition: &TensorInfo, yes: &TensorInfo, no: &TensorInfo) -> Result<TensorInfo> {
    validate::data_type("condition", condition, &[DataType::Bool])?;
    validate::data_type("no", no, &[yes.data_type()])?;
    broadcast_info([yes, no, condition], yes.data_type())
}

fn select_rows<T: Element>([condition, yes, no]: [Block<'_>; 3], dst: &mut BlockMut<'_>) {
    for row in 0..condition.shape()[0] {
        let choices = condition.row::<Bool>(row).iter().zip(yes.row(row).iter().zip(no.row(row)));
        for (y, (&condition, (&yes, &no))) in dst.row::<T>(row).iter_mut().zip(choices) {
            *y = if condition.into() { yes } else { no };
        }
    }
}

impl Select {
    /// Describes the result.
    pub fn validate(
        condition: &TensorInfo,
        yes: &TensorInfo,
        no: &TensorInfo,
    ) -> Result<TensorInfo> {
        named(NAME, || output_info(condition, yes, no))
    }

    /// Checks the inputs.
    pub fn new(
        _: &Context,
        condition: &TensorInfo,
        yes: &TensorInfo,
        no: &TensorInfo,
    ) -> Result<Self> {
        Self::validate(condition, yes, no)?;
        configured(Self, (condition, yes, no))
    }

    /// Writes `yes` to `dst` where `condition` is true, and `no` elsewhere.
    pub fn run(
        &self,
        ctx: &Context,
        condition: TensorView<'_>,
        yes: TensorView<'_>,
        no: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[condition, yes, no], &mut [dst]))
    }

    fn compute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([condition, yes, no], [dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
        expect_output("dst", dst.info(), &output_info(condition.info(), yes.info(), no.info())?)?;
        let data_type = dst.info().data_type();
        let map = Map::plain([DataType::Bool, data_type, data_type], data_type);
        map.run(
            ctx,
            [condition, yes, no].map(Some),
            dst,
            &|src, dst| for_element_type!(data_type, T => select_rows::<T>(present(src), dst)),
        )
    }
}

impl Operator for Select {
    fn name(&self) -> &str {
        NAME
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [condition, yes, no] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(condition, yes, no)?])
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack))
    }
}
