//! Quantize and Dequantize.

use acl_core::{
    DataType, Quantization, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, ensure,
    validate,
};

use super::convert_values;
use crate::operator::{configured, expect_infos, named};
use crate::ops::{expect_float, expect_output};
use crate::{Context, Operator};

/// Quantises floats, or requantises a quantised tensor, to integers of 8 or 16 bits:
/// `saturate(round(x / scale) + zero_point)`, with ties to even. NaN becomes the zero point.
///
/// ```
/// use acl_runtime::ops::Quantize;
/// use acl_runtime::{Context, DataType, Quantization, Tensor, TensorView};
///
/// let (ctx, target) = (Context::default(), Quantization::per_tensor(2.0, 1)?);
/// let src = TensorView::new(&[1.0f32, 3.0, -5.0, 1000.0], [4])?;
/// let mut dst = Tensor::zeros(Quantize::validate(src.info(), DataType::I8, &target)?)?;
/// Quantize::new(&ctx, src.info(), DataType::I8, &target)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<i8>()?, [1, 3, -1, 127]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Quantize {
    to: DataType,
    quantization: Quantization,
}

impl Quantize {
    /// Checks the parameters against the shape and the type, and describes the result.
    pub fn validate(
        src: &TensorInfo,
        to: DataType,
        quantization: &Quantization,
    ) -> Result<TensorInfo> {
        named("Quantize", || {
            if src.quantization().is_none() {
                expect_float("src", src)?;
            }
            let dst = src.dense_like(src.shape(), to)?;
            validate::data_type(
                "dst",
                &dst,
                &[DataType::U8, DataType::I8, DataType::U16, DataType::I16],
            )?;
            dst.with_quantization(quantization.clone())
        })
    }

    /// A conversion to `to` with these scales and zero points.
    pub fn new(
        _: &Context,
        src: &TensorInfo,
        to: DataType,
        quantization: &Quantization,
    ) -> Result<Self> {
        Self::validate(src, to, quantization)?;
        configured(Self { to, quantization: quantization.clone() }, (src, to, quantization))
    }

    /// Writes the integers to `dst`, whose info has the same quantisation or none.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }
}

impl Operator for Quantize {
    fn name(&self) -> &str {
        "Quantize"
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(self.name(), || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, self.to, &self.quantization)?])
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([src], [dst]) =
            named(self.name(), || Ok((pack.expect_inputs()?, pack.take_outputs()?)))?;
        let expected = Self::validate(src.info(), self.to, &self.quantization)?;
        named(self.name(), || {
            expect_output("dst", dst.info(), &expected.reinterpret(self.to)?)?;
            let agrees = dst.info().quantization().is_none_or(|own| *own == self.quantization);
            ensure!(agrees, "dst has other scales or zero points than the operator");
            convert_values(ctx, src, dst.with_quantization(self.quantization.clone())?)
        })
    }
}

/// The values of a quantised tensor, `scale * (stored - zero_point)`, as f32, f16 or bf16.
///
/// ```
/// use acl_runtime::ops::Dequantize;
/// use acl_runtime::{Context, DataType, Quantization, Tensor, TensorView};
///
/// let (ctx, scales) = (Context::default(), Quantization::symmetric(0, vec![0.5, 10.0])?);
/// let src = TensorView::new(&[1i8, -2, 3, 4], [2, 2])?.with_quantization(scales)?;
/// let mut dst = Tensor::zeros(Dequantize::validate(src.info(), DataType::F32)?)?;
/// Dequantize::new(&ctx, src.info(), DataType::F32)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [0.5, -1.0, 30.0, 40.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Dequantize {
    to: DataType,
}

impl Dequantize {
    /// Checks that `src` is quantised, and describes the result.
    pub fn validate(src: &TensorInfo, to: DataType) -> Result<TensorInfo> {
        named("Dequantize", || {
            ensure!(src.quantization().is_some(), "src is {src}, and has no scale or zero point");
            let dst = src.dense_like(src.shape(), to)?;
            validate::data_type("dst", &dst, &[DataType::F32, DataType::F16, DataType::Bf16])
                .map(|()| dst)
        })
    }

    /// A conversion to `to`. The scales and zero points are those of each run's `src`.
    pub fn new(_: &Context, src: &TensorInfo, to: DataType) -> Result<Self> {
        Self::validate(src, to)?;
        configured(Self { to }, (src, to))
    }

    /// Writes the values of `src` to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }
}

impl Operator for Dequantize {
    fn name(&self) -> &str {
        "Dequantize"
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(self.name(), || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, self.to)?])
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        let ([src], [dst]) =
            named(self.name(), || Ok((pack.expect_inputs()?, pack.take_outputs()?)))?;
        let expected = Self::validate(src.info(), self.to)?;
        named(self.name(), || {
            expect_output("dst", dst.info(), &expected)?;
            convert_values(ctx, src, dst)
        })
    }
}
