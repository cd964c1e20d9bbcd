//! The [`Operator`](crate::Operator) implementation of operators that have any number of inputs,
//! one output and no workspace.

use acl_core::{Result, TensorInfo};

use super::sort_inputs;

/// Implements [`Operator`](crate::Operator) from two methods of a type:
/// `describe(inputs) -> Result<TensorInfo>` checks the inputs, and `compute(ctx, inputs, dst)`
/// fills an output that fits that description and is not empty.
macro_rules! single_output_operator {
    ($type:ty, $name:expr) => {
        impl $crate::Operator for $type {
            fn name(&self) -> &str {
                $name
            }

            fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
                named($name, || Ok(vec![self.describe(inputs)?]))
            }

            fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
                named($name, || {
                    let [dst] = pack.take_outputs()?;
                    $crate::ops::expect_output("dst", dst.info(), &self.describe(pack.inputs)?)?;
                    if dst.info().is_empty() { Ok(()) } else { self.compute(ctx, pack.inputs, dst) }
                })
            }
        }
    };
}

/// The infos of a list of infos or of views, which must number `N`.
pub(super) fn infos_of<const N: usize>(
    inputs: &[impl AsRef<TensorInfo>],
) -> Result<[&TensorInfo; N]> {
    Ok(sort_inputs::<_, N, 0>(inputs, [])?.0.each_ref().map(AsRef::as_ref))
}
