//! Normalize.

use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_kernels::internal::{Fold, NORMALIZE, NormalizeKernel};

use super::statistics::{Moments, Statistics, inverse_std};
use crate::numeric::cpu_for;
use crate::operator::{configured, expect_infos, named};
use crate::ops::elementwise::{Map, Operands, expect_float, expect_output, scalar};
use crate::ops::reduction::{Axes, Reducer};
use crate::workspace::{Workspace, bytes_for};
use crate::{Context, Operator};

const NAME: &str = "Normalize";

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

/// Options of [`Normalize`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct NormalizeOptions {
    /// The formula.
    pub norm: Norm,
    /// The axes that a slice spans, counted from the end if they are negative. Empty means all.
    pub axes: Vec<isize>,
    /// As in the formula.
    pub epsilon: f32,
    /// The factor on the normalised values.
    pub scale: f32,
    /// Added last.
    pub offset: f32,
}

setters!(NormalizeOptions { epsilon: f32, scale: f32, offset: f32 });

impl NormalizeOptions {
    /// The bare formula, with an epsilon of zero.
    pub fn new(norm: Norm, axes: impl Into<Vec<isize>>) -> Self {
        Self { norm, axes: axes.into(), epsilon: 0.0, scale: 1.0, offset: 0.0 }
    }

    fn check(&self, src: &TensorInfo) -> Result<Statistics> {
        expect_float("src", src)?;
        match self.axes.is_empty() {
            true => Statistics::new(src, (0..src.rank()).collect()),
            false => Statistics::new(src, Axes::resolve(&self.axes, src.rank())?),
        }
    }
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
    reducer: Reducer,
    normalize: NormalizeKernel,
}

fn workspace_bytes(statistics: &Statistics) -> usize {
    statistics.bytes(2) + bytes_for::<f64>(statistics.info().element_count())
}

impl Normalize {
    /// Describes the result.
    pub fn validate(src: &TensorInfo, options: &NormalizeOptions) -> Result<TensorInfo> {
        named(NAME, || options.check(src))?;
        src.dense_like(src.shape(), src.data_type())
    }

    /// Picks the kernels.
    pub fn new(ctx: &Context, src: &TensorInfo, options: &NormalizeOptions) -> Result<Self> {
        Self::validate(src, options)?;
        let (reducer, normalize) =
            (Reducer::new(cpu_for(ctx, src)), NORMALIZE.select(cpu_for(ctx, src)));
        configured(Self { options: options.clone(), reducer, normalize }, (src, options))
    }

    /// Writes the normalised `src` to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    /// Normalises `tensor` where it is.
    pub fn run_in_place(&self, ctx: &Context, tensor: TensorViewMut<'_>) -> Result<()> {
        self.execute_in_place(ctx, TensorPack::new(&[], &mut [tensor]))
    }

    /// For each slice, what is subtracted from it and what it is then multiplied by.
    fn terms<'w>(
        &self,
        ctx: &Context,
        src: &TensorView<'_>,
        statistics: &Statistics,
        workspace: &mut Workspace<'w>,
    ) -> Result<Moments<'w>> {
        let NormalizeOptions { norm, epsilon, scale, .. } = self.options;
        if matches!(norm, Norm::MeanVariance | Norm::MeanDeviation) {
            let (means, factors) = statistics.moments(ctx, self.reducer, src, true, workspace)?;
            for variance in &mut *factors {
                *variance = match norm {
                    Norm::MeanVariance => scale * inverse_std(*variance, epsilon),
                    _ => scale / (variance.sqrt() + epsilon),
                };
            }
            return Ok((means, factors));
        }
        let (zeros, sums) = (statistics.take(workspace)?, statistics.take(workspace)?);
        let fold = if norm == Norm::L1 { Fold::SumAbs } else { Fold::SumSquare };
        let factor = |sum: f64| match if sum < epsilon.into() { epsilon.into() } else { sum } {
            0.0 => 0.0,
            sum => (f64::from(scale) / if norm == Norm::L1 { sum } else { sum.sqrt() }) as f32,
        };
        let slices = (src, statistics.axes());
        zeros.fill(0.0);
        self.reducer.run(ctx, fold, slices, None, sums)?;
        let is_reliable = |sum: f32| (SMALLEST_SUM..f32::INFINITY).contains(&sum.max(epsilon));
        let precise = workspace.take::<f64>(sums.len())?;
        if !sums.iter().copied().all(is_reliable) {
            self.reducer.run(ctx, fold, slices, None, precise)?;
        }
        for (sum, &precise) in sums.iter_mut().zip(&*precise) {
            *sum = factor(if is_reliable(*sum) { (*sum).into() } else { precise });
        }
        Ok((zeros, sums))
    }

    fn compute(&self, ctx: &Context, pack: TensorPack<'_, '_>, in_place: bool) -> Result<()> {
        let mut operands = Operands::new(pack, in_place, [1, 1])?;
        let (lent, src) = (operands.workspace.take(), operands.src());
        let statistics = self.options.check(src.info())?;
        expect_output("dst", operands.dst.info(), src.info())?;
        let mut lease = ctx.lease(lent, workspace_bytes(&statistics))?;
        let (means, factors) = self.terms(ctx, &src, &statistics, &mut lease.workspace())?;
        let (means, factors) = (statistics.view(means)?, statistics.view(factors)?);
        let offset = scalar(&self.options.offset)?;
        let sources = [operands.src, Some(&means), Some(&factors), Some(&offset)];
        Map::vector(1).run(ctx, sources, operands.dst, &|src, dst| self.normalize.run(src, dst))
    }
}

impl Operator for Normalize {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.normalize.name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, &self.options)?])
    }

    fn workspace_size(&self, inputs: &[TensorInfo], _: &[TensorInfo], _: usize) -> Result<usize> {
        named(NAME, || Ok(workspace_bytes(&self.options.check(&expect_infos::<1>(inputs)?[0])?)))
    }

    fn execute(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack, false))
    }

    fn can_run_in_place(&self) -> bool {
        true
    }

    fn execute_in_place(&self, ctx: &Context, pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || self.compute(ctx, pack, true))
    }
}
