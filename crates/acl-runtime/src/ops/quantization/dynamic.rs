//! DynamicQuantize.

use acl_core::{
    DataType, Quantization, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, ensure,
};
use acl_kernels::internal::Fold;

use super::convert_values;
use crate::operator::{configured, expect_infos, named};
use crate::ops::reduction::Reducer;
use crate::ops::{expect_float, expect_output};
use crate::{Context, Operator};

const NAME: &str = "DynamicQuantize";

/// Quantises floats to `u8`, with the scale and zero point that just span them and zero.
///
/// The outputs of [`execute`](Operator::execute) are the integers, the scale as an `f32` scalar,
/// and the zero point as a `u8` one.
///
/// ```
/// use acl_runtime::ops::DynamicQuantize;
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let src = TensorView::new(&[-10.0f32, 500.0], [2])?;
/// let mut dst = Tensor::zeros(DynamicQuantize::validate(src.info())?)?;
/// let chosen = DynamicQuantize::new(&ctx, src.info())?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!((chosen.as_per_tensor(), dst.as_slice::<u8>()?), (Some((2.0, 5)), &[0, 255][..]));
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct DynamicQuantize {
    reducer: Reducer,
}

impl DynamicQuantize {
    /// Describes the integers.
    pub fn validate(src: &TensorInfo) -> Result<TensorInfo> {
        named(NAME, || expect_float("src", src))?;
        src.dense_like(src.shape(), DataType::U8)?.reinterpret(DataType::U8)
    }

    /// Picks the kernel.
    pub fn new(ctx: &Context, src: &TensorInfo) -> Result<Self> {
        Self::validate(src)?;
        configured(Self { reducer: Reducer::new(ctx.cpu()) }, src)
    }

    /// Writes the integers to `dst`, and returns what they mean. `src` must be finite.
    pub fn run(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<Quantization> {
        let expected = Self::validate(src.info())?;
        named(NAME, || {
            expect_output("dst", dst.info(), &expected)?;
            let ([mut least, mut most], axes) = ([[0.0f32]; 2], (0..src.info().rank()).collect());
            self.reducer.run(ctx, Fold::Min, (&src, axes), None, &mut least)?;
            self.reducer.run(ctx, Fold::Max, (&src, axes), None, &mut most)?;
            ensure!(!least[0].is_nan(), "src holds a NaN, so it has no scale");
            let (least, most) = (least[0].min(0.0), most[0].max(0.0));
            ensure!(
                (most - least).is_finite(),
                "src spans {least:e} to {most:e}, so it has no scale"
            );
            let scale =
                if most == least { 1.0 } else { ((most - least) / 255.0).max(f32::MIN_POSITIVE) };
            let zero_point = (-least / scale).min(255.0).round_ties_even() as i32;
            let quantization = Quantization::per_tensor(scale, zero_point)?;
            convert_values(ctx, &src, dst.with_quantization(quantization.clone())?)?;
            Ok(quantization)
        })
    }
}

impl Operator for DynamicQuantize {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.reducer.kernel_name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(NAME, || expect_infos(inputs))?;
        let integers = Self::validate(src)?;
        Ok(vec![integers, TensorInfo::new([], DataType::F32)?, TensorInfo::new([], DataType::U8)?])
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([src], [dst, mut scale, mut zero_point]) =
            named(NAME, || Ok((pack.expect_inputs()?, pack.take_outputs()?)))?;
        let chosen = self.run(ctx, src.clone(), dst)?;
        named(NAME, || {
            scale.set(&[], chosen.scales()[0])?;
            zero_point.set(&[], chosen.zero_points()[0] as u8)
        })
    }
}
