//! Select.

use crate::engine::{Map, broadcast_info, zip3_rows};
use crate::operator::prelude::*;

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

fn choose<T>(condition: Bool, yes: T, no: T) -> T {
    if condition.into() { yes } else { no }
}

typed_methods!(Select(condition, yes, no), |_| Self);

impl Definition for Select {
    const NAME: &str = "Select";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [condition, yes, no] = planner.inputs()?;
        validate::data_type("condition", condition, &[DataType::Bool])?;
        validate::data_type("no", no, &[yes.data_type()])?;
        planner.output("dst", broadcast_info(&[yes, no, condition], yes.data_type())?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let (inputs, [dst]) = run.operands();
        let data_type = dst.info().data_type();
        let map = Map::plain([DataType::Bool, data_type, data_type], data_type);
        map.run(run.ctx, inputs.map(Some), dst, &|src, dst| {
            for_element_type!(data_type, T => zip3_rows(src, dst, choose::<T>));
        })
    }
}
