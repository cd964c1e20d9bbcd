//! LayerNorm and RMSNorm.

use acl_kernels::internal::RowNorm;

use super::DEFAULT_EPSILON;
use super::doubles::{Doubles, moments};
use super::statistics::{Statistics, inverse_std};
use crate::engine::{
    AxisSet, InOut, Map, RowKernels, convert_values, for_each_block_of_lines, scalar, zip3_rows,
};
use crate::operator::prelude::*;

/// The work for an element.
const COST: usize = 2;

options! {
    /// What a [`LayerNorm`] computes.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct LayerNormOptions {
        /// The first of the normalised axes, counted from the end if it is negative.
        pub axis: isize,
        /// Whether the mean is subtracted.
        pub centered: bool = true,
        /// Added to the variance.
        pub epsilon: f32 = DEFAULT_EPSILON,
        /// Whether the mean and the inverse standard deviation are outputs too.
        pub statistics: bool = false,
    }

    /// Layer normalisation over `axis` and those after it, with an epsilon of 1e-5.
    pub fn new(axis: isize);
}

impl LayerNormOptions {
    /// RMS normalisation, otherwise as [`new`](Self::new).
    pub fn rms(axis: isize) -> Self {
        Self { centered: false, ..Self::new(axis) }
    }
}

/// `(x - mean) / sqrt(variance + epsilon) * scale + bias` over the trailing axes, or without the
/// mean, which is RMS normalisation.
///
/// The inputs are `src`, `scale` and optionally `bias`; the last two broadcast to the first. With
/// [`statistics`](LayerNormOptions::statistics), the mean and the inverse standard deviation are
/// two more outputs, in f32, of [`Operator::execute`].
///
/// ```
/// use acl_runtime::ops::{LayerNorm, LayerNormOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[1.0f32, 5.0], [1, 2])?;
/// let scale = Tensor::from_slice(&[1.0f32, 3.0], [2])?;
/// let options = LayerNormOptions::new(-1).epsilon(0.0);
/// let norm = LayerNorm::new(&ctx, src.info(), scale.info(), None, &options)?;
/// let mut dst = Tensor::zeros(src.info().clone())?;
/// norm.run(&ctx, src.view(), scale.view(), None, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [-1.0, 3.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct LayerNorm {
    options: LayerNormOptions,
    kernels: RowKernels,
}

typed_methods! {
    LayerNorm(src, scale, bias: Option<_>; options: &LayerNormOptions),
    |cpu| Self { options: *options, kernels: RowKernels::select(cpu_for(cpu, src)) }
}

impl LayerNorm {
    fn by_rows(&self, shape: Shape, run: &mut Run<'_>) -> Result<()> {
        let LayerNormOptions { centered, epsilon, .. } = self.options;
        let bias = run.optional_input(2).map(|bias| bias.as_slice()).transpose()?;
        let norm = RowNorm { centered, epsilon, scale: run.input(1).as_slice()?, bias };
        let InOut { src, dst } = run.in_out(Alias::FIRST);
        let src = src.map(|src| src.reshape(shape)).transpose()?;
        let rows = InOut { src: src.as_ref(), dst: dst.reshape(shape)? };
        for_each_block_of_lines(run.ctx, rows, shape.rank() - 1, COST, &|src, dst| {
            self.kernels.layer_norm.run(norm, src, dst);
        })
    }

    fn of_doubles(&self, doubles: &Doubles, run: &mut Run<'_>) -> Result<()> {
        let LayerNormOptions { centered, epsilon, statistics, .. } = self.options;
        let terms = |slice: &[f64]| {
            let (mean, variance) = moments(slice, centered);
            (mean, (variance + f64::from(epsilon)).sqrt().recip())
        };
        let mut dst = Doubles::copy(run)?;
        if statistics {
            let values = doubles.values(dst.view_mut())?;
            let [means, units] = [1, 2].map(|output| run.output(output).into_slice::<f32>());
            for (at, (mean, unit)) in means?.iter_mut().zip(units?).enumerate() {
                let exact = terms(&values[at * doubles.len..][..doubles.len]);
                (*mean, *unit) = (exact.0 as f32, exact.1 as f32);
            }
        }
        doubles.rewrite(run.ctx, dst.view_mut(), &|_, slice| {
            let (mean, unit) = terms(slice);
            slice.iter_mut().for_each(|x| *x = (*x - mean) * unit);
        })?;
        let zero = scalar(&0.0)?;
        let sources = [None, Some(run.input(1)), run.optional_input(2).or(Some(&zero))];
        Map::plain([DataType::F64; 3], DataType::F64).run(run.ctx, sources, dst, &|terms, dst| {
            zip3_rows(terms, dst, |x: f64, scale: f64, bias| x * scale + bias)
        })
    }

    fn by_reductions(&self, statistics: &Statistics<2>, run: &mut Run<'_>) -> Result<()> {
        let LayerNormOptions { centered, epsilon, .. } = self.options;
        let [means, scales] = run.claim(&statistics.memory)?;
        let (ctx, tensors) = (run.ctx, run.in_out(Alias::FIRST));
        statistics.moments(ctx, self.kernels.reducer, &tensors.src(), centered, [means, scales])?;
        scales.iter_mut().for_each(|variance| *variance = inverse_std(*variance, epsilon));
        let (means, scales) = (statistics.view(means)?, statistics.view(scales)?);
        if self.options.statistics {
            convert_values(ctx, &means, run.output(1))?;
            convert_values(ctx, &scales, run.output(2))?;
        }

        let zero = scalar(&0.0)?;
        let (scale, bias) = (run.input(1), run.optional_input(2).unwrap_or(&zero));
        let terms =
            [tensors.src, Some(&means), Some(&scales), Some(&zero), Some(scale), Some(bias)];
        let (map, normalize) = (Map::vector(COST), self.kernels.normalize);
        map.run(ctx, terms, tensors.dst, &|[x, mean, unit, zero, scale, bias], dst| {
            normalize.run([x, mean, unit, zero], dst);
            normalize.run([None, zero, scale, bias], dst);
        })
    }
}

#[allow(clippy::large_enum_variant, reason = "a run has one, and must not allocate")]
pub(crate) enum LayerNormPlan {
    /// The row kernel does the job on this shape, in which the normalised axes are one.
    Rows(Shape),
    Reductions(Statistics<2>),
    Doubles(Doubles),
}

impl Definition for LayerNorm {
    const NAME: &str = "LayerNorm";
    const ALIASES: &[Alias] = &[Alias::FIRST];
    type Plan = LayerNormPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<LayerNormPlan> {
        let ([src, scale], [bias]) = planner.sorted_inputs([planner.all_inputs().len() > 2])?;
        expect_real("src", src)?;
        for (name, parameter) in [("scale", scale)].into_iter().chain(bias.map(|b| ("bias", b))) {
            expect_real(name, parameter)?;
            parameter.broadcast_to(src.shape()).within(name)?;
        }
        let (axis, dims) = (validate::axis(self.options.axis, src.rank())?, src.shape());
        let dst = planner.output_like("dst", src)?;

        let len = dims[axis..].iter().product();
        let merged = Shape::new(dims[..axis].iter().copied().chain([len]).collect::<PerAxis<_>>())?;
        let has_rows = |info: &TensorInfo| {
            info.data_type() == DataType::F32
                && info.try_reshape(merged).is_some_and(|info| info.strides()[axis] == 1)
        };
        let is_one_row = |info: &TensorInfo| {
            let inner: usize = info.shape().iter().rev().take(dims.rank() - axis).product();
            inner == len && info.element_count() == len && Staging::F32_CONTIGUOUS.suits(info)
        };
        let has_plain_parameters = is_one_row(scale) && bias.is_none_or(is_one_row);
        if !self.options.statistics && has_plain_parameters && has_rows(src) && has_rows(&dst) {
            return Ok(LayerNormPlan::Rows(merged));
        }
        let axes: AxisSet = (axis..src.rank()).collect();
        let doubles = Doubles::plan(planner, axes);
        for (output, name) in
            [(1, "mean"), (2, "inv_std")].into_iter().filter(|_| self.options.statistics)
        {
            planner.output(name, axes.totals_info(src, DataType::F32)?)?;
            if doubles.is_some() {
                planner.stage_output(output, Staging::CONTIGUOUS);
            }
        }
        match doubles {
            Some(doubles) => Ok(LayerNormPlan::Doubles(doubles)),
            None => Statistics::new(planner, src, axes).map(LayerNormPlan::Reductions),
        }
    }

    fn compute(&self, plan: &LayerNormPlan, run: &mut Run<'_>) -> Result<()> {
        match plan {
            LayerNormPlan::Rows(shape) => self.by_rows(*shape, run),
            LayerNormPlan::Doubles(doubles) => self.of_doubles(doubles, run),
            LayerNormPlan::Reductions(statistics) => self.by_reductions(statistics, run),
        }
    }

    fn variant(&self) -> String {
        self.kernels.layer_norm.name().into()
    }
}
