//! Copy.

use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut, validate};
use acl_kernels::internal::CopyKernel;

use super::copy_strided;
use crate::operator::{configured, expect_infos, named};
use crate::{Context, Operator};

const NAME: &str = "Copy";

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

impl TensorCopy {
    /// Describes a contiguous copy.
    pub fn validate(src: &TensorInfo) -> Result<TensorInfo> {
        let dst = TensorInfo::new(src.shape(), src.data_type())?.with_layout(src.layout());
        match src.quantization() {
            Some(quantization) => dst.with_quantization(quantization.clone()),
            None => Ok(dst),
        }
    }

    /// Picks the kernel.
    pub fn new(ctx: &Context, src: &TensorInfo) -> Result<Self> {
        Self::validate(src)?;
        configured(Self { kernel: CopyKernel::select(ctx.cpu()) }, src)
    }

    /// Copies the valid region of `src` to that of `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }
}

impl Operator for TensorCopy {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.kernel.name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src)?])
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let ([src], [dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
            validate::matches("dst", dst.info(), src.info())?;
            validate::layout("dst", dst.info(), src.info())?;
            copy_strided(ctx, src, dst)
        })
    }
}
