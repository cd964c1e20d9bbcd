//! DynamicQuantize.

use acl_kernels::internal::Fold;

use crate::engine::{Reducer, convert_values};
use crate::operator::prelude::*;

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
        let ([mut least, mut most], axes) = ([[0.0f32]; 2], (0..src.info().rank()).collect());
        self.reducer.run(run.ctx, Fold::Min, src, axes, None, &mut least)?;
        self.reducer.run(run.ctx, Fold::Max, src, axes, None, &mut most)?;
        ensure!(!least[0].is_nan(), "src holds a NaN, so it has no scale");
        let (least, most) = (least[0].min(0.0), most[0].max(0.0));
        ensure!((most - least).is_finite(), "src spans {least:e} to {most:e}, so it has no scale");
        let step =
            if most == least { 1.0 } else { ((most - least) / 255.0).max(f32::MIN_POSITIVE) };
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
