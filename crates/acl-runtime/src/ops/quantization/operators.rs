//! Quantize and Dequantize.

use crate::engine::convert_values;
use crate::operator::prelude::*;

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

typed_methods! {
    /// The `dst` of a run has this quantisation or none.
    Quantize(src; to: DataType, quantization: &Quantization),
    |_| Self { to, quantization: quantization.clone() }
}

impl Definition for Quantize {
    const NAME: &str = "Quantize";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        use DataType::{I8, I16, U8, U16};
        let [src] = planner.inputs()?;
        if src.quantization().is_none() {
            expect_float("src", src)?;
        }
        let dst = src.dense_like(src.shape(), self.to)?;
        validate::data_type("dst", &dst, &[U8, I8, U16, I16])?;
        let check = |dst: &TensorInfo, usual: &TensorInfo| {
            let agrees = dst.quantization().is_none_or(|own| *own == self.quantization);
            expect_like("dst", dst, usual)?;
            ensure!(agrees, "dst has other scales or zero points than the operator");
            Ok(())
        };
        let usual = dst.with_quantization(self.quantization.clone())?;
        planner.output_checked_by(usual, &check).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let ([src], [dst]) = run.operands();
        convert_values(run.ctx, src, dst.with_quantization(self.quantization.clone())?)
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

typed_methods! {
    /// The scales and zero points are those of each run's `src`.
    Dequantize(src; to: DataType), |_| Self { to }
}

impl Definition for Dequantize {
    const NAME: &str = "Dequantize";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [src] = planner.inputs()?;
        ensure!(src.quantization().is_some(), "src is {src}, and has no scale or zero point");
        let dst = src.dense_like(src.shape(), self.to)?;
        validate::data_type("dst", &dst, &FLOATS)?;
        planner.output("dst", dst).map(drop)
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        convert_values(run.ctx, run.input(0), run.output(0))
    }
}
