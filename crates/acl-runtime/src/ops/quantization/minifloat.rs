//! Rounding to floats of a byte or less.

use crate::operator::prelude::*;

/// Rounds floats to the nearest value of a small format, with ties to even. The result is `f32`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RoundToMinifloat {
    /// The bits after the point.
    pub mantissa_bits: u32,
    /// The least normal number. Smaller ones have its spacing.
    pub min_normal: f32,
    /// The greatest finite number.
    pub max: f32,
    /// The magnitude that numbers beyond that get: `max` itself, infinity or NaN.
    pub overflow: f32,
    /// What NaN becomes.
    pub nan: f32,
    /// Whether zero has a sign.
    pub has_negative_zero: bool,
}

impl RoundToMinifloat {
    fn round(&self, x: f32) -> f32 {
        let power = f32::from_bits(x.to_bits() & f32::INFINITY.to_bits());
        let step = power.clamp(self.min_normal, self.max) / (1 << self.mantissa_bits) as f32;
        match (x / step).round_ties_even() * step {
            rounded if rounded.is_nan() => self.nan,
            rounded if rounded.abs() > self.max => self.overflow.copysign(x),
            0.0 if !self.has_negative_zero => 0.0,
            rounded => rounded,
        }
    }
}

impl Definition for RoundToMinifloat {
    const NAME: &str = "RoundToMinifloat";
    type Plan = ();

    fn plan(&self, planner: &mut Planner<'_>) -> Result<()> {
        let [src] = planner.inputs()?;
        expect_float("src", src)?;
        ensure!(self.min_normal <= self.max && self.mantissa_bits < 8, "{self:?} is no format");
        planner.output("dst", TensorInfo::new(src.shape(), DataType::F32)?)?;
        planner.stage_input(0, Staging::F32_CONTIGUOUS);
        planner.stage_output(0, Staging::F32_CONTIGUOUS);
        Ok(())
    }

    fn compute(&self, (): &(), run: &mut Run<'_>) -> Result<()> {
        let ([src], [dst]) = run.operands();
        let pairs = dst.into_slice::<f32>()?.iter_mut().zip(src.as_slice()?);
        pairs.for_each(|(rounded, &x)| *rounded = self.round(x));
        Ok(())
    }
}
