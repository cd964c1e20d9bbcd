//! Copy.

use acl_kernels::internal::CopyKernel;

use crate::operator::prelude::*;

/// Copies between tensors of one shape, layout and type, whatever their strides and padding.
///
/// Since transpositions, slices, reversals and broadcasts are views, this also makes them real.
///
/// ```
/// use acl_runtime::ops::TensorCopy;
/// use acl_runtime::{Context, TensorView, TensorViewMut};
///
/// let ctx = Context::default();
/// let reversed = TensorView::new(&[1, 2, 3i64], [3])?.step_along(0, 2, 3, -1)?;
/// let mut dst = [0i64; 3];
/// let copy = TensorCopy::new(&ctx, reversed.info())?;
/// copy.run(&ctx, reversed, TensorViewMut::new(&mut dst, [3])?)?;
/// assert_eq!(dst, [3, 2, 1]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct TensorCopy {
    kernel: CopyKernel,
}

typed_methods! {
    /// It is contiguous.
    TensorCopy(src), |cpu| Self { kernel: CopyKernel::select(cpu) }
}

impl Definition for TensorCopy {
    const NAME: &str = "Copy";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [src] = planner.inputs()?;
        let dst = TensorInfo::new(src.shape(), src.data_type())?.with_layout(src.layout());
        let dst =
            src.quantization().cloned().into_iter().try_fold(dst, TensorInfo::with_quantization)?;
        let check = |dst: &_, usual: &_| {
            expect_like("dst", dst, usual).and(validate::layout("dst", dst, usual))
        };
        planner.output_checked_by(dst, &check).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        copy_strided(run.ctx, run.input(0), run.output(0))
    }

    fn variant(&self) -> String {
        self.kernel.name().into()
    }
}
