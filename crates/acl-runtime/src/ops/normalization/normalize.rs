//! Normalize.

use acl_kernels::internal::Fold;

use super::doubles::{Doubles, moments};
use super::statistics::{Statistics, inverse_std};
use crate::engine::{AxisSet, Map, RowKernels, long_rows, scalar};
use crate::numeric::Number;
use crate::operator::prelude::*;

/// A sum in f32 that is below this may have lost terms to underflow.
const SMALLEST_SUM: f32 = 1e-25;

/// How a slice is normalised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Norm {
    /// `x / max(sum |x|, epsilon)`. A slice of zeros stays zero.
    L1,
    /// `x / sqrt(max(sum x², epsilon))`. A slice of zeros stays zero.
    L2,
    /// `(x - mean) / sqrt(variance + epsilon)`.
    MeanVariance,
    /// `(x - mean) / (sqrt(variance) + epsilon)`, as ONNX has it.
    MeanDeviation,
}

options! {
    /// Options of [`Normalize`].
    #[derive(Clone, Debug, PartialEq)]
    pub struct NormalizeOptions {
        /// The formula.
        pub norm: Norm,
        /// The axes that a slice spans, counted from the end if they are negative. Empty means all.
        pub axes: Vec<isize>,
        /// As in the formula.
        pub epsilon: f32 = 0.0,
        /// The factor on the normalised values.
        pub scale: f32 = 1.0,
        /// Added last.
        pub offset: f32 = 0.0,
    }

    /// The bare formula, with an epsilon of zero.
    pub fn new(norm: Norm, axes: impl Into<Vec<isize>>);
}

/// Normalises each slice along any axes, without parameters for each channel.
///
/// It is ONNX's LpNormalization and MeanVarianceNormalization, and ACL's L2, mean and deviation,
/// and instance normalisations.
///
/// ```
/// use acl_runtime::ops::{Norm, Normalize, NormalizeOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let (ctx, options) = (Context::default(), NormalizeOptions::new(Norm::L1, [-1]));
/// let mut rows = Tensor::from_slice(&[1.0f32, -3.0, 0.0, 0.0], [2, 2])?;
/// Normalize::new(&ctx, rows.info(), &options)?.run_in_place(&ctx, rows.view_mut())?;
/// assert_eq!(rows.as_slice::<f32>()?, [0.25, -0.75, 0.0, 0.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Normalize {
    options: NormalizeOptions,
    kernels: RowKernels,
}

typed_methods! {
    Normalize(src; options: &NormalizeOptions),
    |cpu| Self { options: options.clone(), kernels: RowKernels::select(cpu_for(cpu, src)) },
    with run_in_place
}

impl Normalize {
    fn of_doubles(&self, slice: &mut [f64]) {
        let NormalizeOptions { norm, epsilon, scale, offset, .. } = self.options;
        let [epsilon, scale, offset] = [epsilon, scale, offset].map(f64::from);
        let (mean, divisor) = match norm {
            Norm::L1 => (0.0, slice.iter().map(|x| x.abs()).sum::<f64>().larger(epsilon)),
            // Squares could overflow or vanish.
            Norm::L2 => {
                (0.0, slice.iter().copied().fold(0.0, f64::hypot).larger(epsilon.max(0.0).sqrt()))
            }
            Norm::MeanVariance | Norm::MeanDeviation => {
                let (mean, variance) = moments(slice, true);
                let inside = if norm == Norm::MeanVariance { epsilon } else { 0.0 };
                (mean, (variance + inside).sqrt() + (epsilon - inside))
            }
        };
        let stays_zero = divisor == 0.0 && matches!(norm, Norm::L1 | Norm::L2);
        let divisor = if stays_zero { 1.0 } else { divisor };
        slice.iter_mut().for_each(|x| *x = (*x - mean) / divisor * scale + offset);
    }

    /// Writes each slice's factor for the norms L1 and L2. `precise` is scratch memory for as many.
    fn inverse_norms(
        &self,
        ctx: &Context,
        src: &TensorView<'_>,
        axes: AxisSet,
        sums: &mut [f32],
        precise: &mut [f64],
    ) -> Result<()> {
        let NormalizeOptions { norm, epsilon, scale, .. } = self.options;
        let fold = if norm == Norm::L1 { Fold::SumAbs } else { Fold::SumSquare };
        let factor = |sum: f64| match if sum < epsilon.into() { epsilon.into() } else { sum } {
            0.0 => 0.0,
            sum => (f64::from(scale) / if norm == Norm::L1 { sum } else { sum.sqrt() }) as f32,
        };
        self.kernels.reducer.run(ctx, fold, src, axes, None, sums)?;
        let is_reliable = |sum: f32| (SMALLEST_SUM..f32::INFINITY).contains(&sum.max(epsilon));
        let is_l1 = norm == Norm::L1;
        let quick_factor = |sum: f32| {
            let sum = if sum < epsilon { epsilon } else { sum };
            scale / if is_l1 { sum } else { sum.sqrt() }
        };
        // With no branch in them, these two loops are vectorised.
        if sums.iter().fold(true, |all, &sum| all & is_reliable(sum)) {
            sums.iter_mut().for_each(|sum| *sum = quick_factor(*sum));
            return Ok(());
        }
        self.kernels.reducer.run(ctx, fold, src, axes, None, precise)?;
        for (sum, &precise) in sums.iter_mut().zip(&*precise) {
            *sum = if is_reliable(*sum) { quick_factor(*sum) } else { factor(precise) };
        }
        Ok(())
    }
}

#[allow(clippy::large_enum_variant, reason = "a run has one, and must not allocate")]
pub(crate) enum NormalizePlan {
    Reductions {
        /// For each slice, what is subtracted from it and what it is then multiplied by.
        terms: Statistics<2>,
        precise_sums: Reservation<f64>,
    },
    Doubles(Doubles),
}

impl Definition for Normalize {
    const NAME: &str = "Normalize";
    const ALIASES: &[Alias] = &[Alias::FIRST];
    type Plan = NormalizePlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<NormalizePlan> {
        let [src] = planner.inputs()?;
        expect_real("src", src)?;
        let axes = match self.options.axes.is_empty() {
            true => (0..src.rank()).collect(),
            false => AxisSet::resolve(&self.options.axes, src.rank())?,
        };
        let dst = planner.output_like("dst", src)?;
        if let Some(doubles) = Doubles::plan(planner, axes) {
            return Ok(NormalizePlan::Doubles(doubles));
        }
        let staging = long_rows(&dst, axes);
        planner.stage_all(staging);
        let terms = Statistics::new(planner, &staging.applied_to(src)?, axes)?;
        let precise_sums = planner.budget.reserve(terms.info.element_count());
        Ok(NormalizePlan::Reductions { terms, precise_sums })
    }

    fn compute(&self, plan: &NormalizePlan, run: &mut Run<'_>) -> Result<()> {
        let NormalizeOptions { norm, epsilon, scale, offset, .. } = self.options;
        let (statistics, precise_sums) = match plan {
            NormalizePlan::Reductions { terms, precise_sums } => (terms, precise_sums),
            NormalizePlan::Doubles(doubles) => {
                return doubles
                    .rewrite(run.ctx, Doubles::copy(run)?, &|_, slice| self.of_doubles(slice));
            }
        };
        let [means, factors] = run.claim(&statistics.memory)?;
        let (ctx, tensors) = (run.ctx, run.in_out(Alias::FIRST));
        let (src, reducer) = (tensors.src(), self.kernels.reducer);
        if matches!(norm, Norm::L1 | Norm::L2) {
            let precise = run.claim(precise_sums)?;
            means.fill(0.0);
            self.inverse_norms(ctx, &src, statistics.axes, factors, precise)?;
        } else {
            statistics.moments(ctx, reducer, &src, true, [means, factors])?;
            for variance in &mut *factors {
                *variance = match norm {
                    Norm::MeanVariance => scale * inverse_std(*variance, epsilon),
                    _ => scale / (variance.sqrt() + epsilon),
                };
            }
        }
        let (means, factors) = (statistics.view(means)?, statistics.view(factors)?);
        let terms = [tensors.src, Some(&means), Some(&factors), Some(&scalar(&offset)?)];
        Map::vector(1)
            .run(ctx, terms, tensors.dst, &|src, dst| self.kernels.normalize.run(src, dst))
    }

    fn variant(&self) -> String {
        self.kernels.normalize.name().into()
    }
}
