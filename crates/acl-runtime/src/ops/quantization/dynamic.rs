//! DynamicQuantize.

use crate::engine::{Reducer, convert_values};
use crate::operator::prelude::*;
use crate::ops::Fill;

/// Quantises floats to `u8`, with the scale and zero point that just span them and zero.
///
/// The outputs of [`execute`](Operator::execute) are the integers, the scale as an `f32` scalar,
/// and the zero point as a `u8` one. If `src` holds NaN or infinity, so does the scale, and the rest
/// are zeros. Whatever is computed from them is then NaN.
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
        Self { reducer: Reducer::new(CpuInfo::host()) }.describe(&[src])
    }

    /// Picks the kernel.
    pub fn new(ctx: &Context, src: &TensorInfo) -> Result<Self> {
        Self { reducer: Reducer::new(ctx.cpu()) }.configure(&[src])
    }

    /// Writes the integers to `dst`, and returns what they mean. `src` must be finite.
    pub fn run(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<Quantization> {
        let (mut scale, mut zero_point) = ([0.0f32], [0u8]);
        let mut outputs =
            [dst, TensorViewMut::new(&mut scale, [])?, TensorViewMut::new(&mut zero_point, [])?];
        self.execute(ctx, TensorPack::new(&[src], &mut outputs))?;
        let is_finite = scale[0].is_finite();
        ensure!(is_finite, "{}: src holds NaN or infinity, so it has no scale", Self::NAME);
        Quantization::per_tensor(scale[0], zero_point[0].into())
    }
}

impl Definition for DynamicQuantize {
    const NAME: &str = "DynamicQuantize";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [src] = planner.inputs()?;
        expect_float("src", src)?;
        let bytes = src.dense_like(src.shape(), DataType::U8)?;
        planner.output("dst", bytes.reinterpret(DataType::U8)?)?;
        planner.output("the scale", TensorInfo::new([], DataType::F32)?)?;
        planner.output("the zero point", TensorInfo::new([], DataType::U8)?).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let ([src], [dst, mut scale, mut zero_point]) = run.operands();
        let [least, most] = self.reducer.range(run.ctx, src)?;
        let (least, most) = (if least > 0.0 { 0.0 } else { least }, most.max(0.0));
        let span = f64::from(most) - f64::from(least);
        if least.is_nan() || span.is_infinite() {
            scale.set(&[], if least.is_nan() { f32::NAN } else { f32::INFINITY })?;
            zero_point.set(&[], 0u8)?;
            return Fill::new(run.ctx, dst.info(), 0u8)?.run(run.ctx, dst);
        }
        let step = match span as f32 {
            0.0 => 1.0,
            f32::INFINITY => (span / 255.0) as f32,
            span => (span / 255.0).max(f32::MIN_POSITIVE),
        };
        let zero = (-least / step).min(255.0).round_ties_even() as u8;
        scale.set(&[], step)?;
        zero_point.set(&[], zero)?;
        let chosen = Quantization::per_tensor(step, zero.into())?;
        convert_values(run.ctx, src, dst.with_quantization(chosen)?)
    }

    fn variant(&self) -> String {
        self.reducer.kernel_name().into()
    }
}
