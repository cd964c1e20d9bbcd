//! The [`Operator`](crate::Operator) implementation that operators with one output share.

use acl_core::{Result, TensorInfo};

use super::sort_inputs;

/// Implements [`Operator`](crate::Operator) from two methods of a type:
/// `describe(inputs) -> Result<TensorInfo>` checks the inputs, and `compute(ctx, inputs, dst)`
/// fills an output that fits that description and is not empty.
///
/// `with workspace`, a third is `workspace(inputs, dst, threads) -> Result<usize>`, and `compute`
/// is also given that many bytes.
macro_rules! single_output_operator {
    ($type:ty, $name:expr) => {
        single_output_operator!($type, $name, |this, ctx, pack, dst| {
            this.compute(ctx, pack.inputs, dst)
        });
    };
    ($type:ty, $name:expr, with workspace) => {
        single_output_operator!($type, $name, |this, ctx, pack, dst| {
            let bytes = this.workspace(pack.inputs, dst.info(), ctx.threads())?;
            this.compute(ctx, pack.inputs, dst, ctx.lease(pack.workspace, bytes)?.workspace())
        }
        fn workspace_size(
            &self,
            inputs: &[TensorInfo],
            outputs: &[TensorInfo],
            threads: usize,
        ) -> Result<usize> {
            named($name, || {
                let [dst] = $crate::operator::expect_infos(outputs)?;
                $crate::ops::expect_output("dst", dst, &self.describe(inputs)?)?;
                self.workspace(inputs, dst, threads)
            })
        });
    };
    (
        $type:ty, $name:expr, |$this:ident, $ctx:ident, $pack:ident, $dst:ident| $compute:block
        $($methods:tt)*
    ) => {
        impl $crate::Operator for $type {
            fn name(&self) -> &str {
                $name
            }

            fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
                named($name, || Ok(vec![self.describe(inputs)?]))
            }

            fn execute(&self, $ctx: &Context, mut $pack: TensorPack<'_, '_>) -> Result<()> {
                named($name, || {
                    let ($this, [$dst]) = (self, $pack.take_outputs()?);
                    $crate::ops::expect_output("dst", $dst.info(), &self.describe($pack.inputs)?)?;
                    if $dst.info().is_empty() { Ok(()) } else $compute
                })
            }

            $($methods)*
        }
    };
}

/// The infos of a list of infos or of views, which must number `N`.
pub(super) fn infos_of<const N: usize>(
    inputs: &[impl AsRef<TensorInfo>],
) -> Result<[&TensorInfo; N]> {
    Ok(sort_inputs::<_, N, 0>(inputs, [])?.0.each_ref().map(AsRef::as_ref))
}
