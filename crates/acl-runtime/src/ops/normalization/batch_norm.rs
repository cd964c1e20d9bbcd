//! BatchNorm.

use super::DEFAULT_EPSILON;
use super::channels::{channels, expect_vector};
use super::doubles::Doubles;
use super::statistics::{Statistics, inverse_std};
use crate::engine::{AxisSet, Map, RowKernels, convert_values};
use crate::operator::prelude::*;
use crate::ops::elementwise::activate_f64;

/// In training, the running mean and variance may be updated where they are.
const TRAINING_ALIASES: [Alias; 3] =
    [Alias::FIRST, Alias { input: 3, output: 1 }, Alias { input: 4, output: 2 }];

options! {
    /// What a [`BatchNorm`] computes. The default is inference, with an epsilon of 1e-5.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct BatchNormOptions {
        /// Added to the variance.
        pub epsilon: f32 = DEFAULT_EPSILON,
        /// In training, the share of the running statistics that survives an update.
        pub momentum: Option<f32> = None,
        /// The last step.
        pub activation: Activation = Activation::Identity,
    }
}

impl BatchNormOptions {
    /// Normalises by the statistics of the batch itself, and blends them into the given ones.
    #[must_use]
    pub fn training(self, momentum: f32) -> Self {
        Self { momentum: Some(momentum), ..self }
    }
}

/// `(x - mean) / sqrt(variance + epsilon) * scale + bias` for each channel.
///
/// The inputs are `src` and its four parameters: `scale`, `bias`, `mean` and `variance`. In
/// [`training`](BatchNormOptions::training), the updated mean and variance are two more outputs of
/// [`Operator::execute`], which may [hold the old ones](Operator::aliases). Training takes no f64.
///
/// ```
/// use acl_runtime::ops::{BatchNorm, BatchNormOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[6.0f32, 8.0], [2, 1])?;
/// let four = Tensor::from_slice(&[4.0f32], [1])?;
/// let options = BatchNormOptions::default().epsilon(0.0);
/// let norm = BatchNorm::new(&ctx, src.info(), [four.info(); 4], &options)?;
/// let mut dst = Tensor::zeros(src.info().clone())?;
/// norm.run(&ctx, src.view(), [(); 4].map(|()| four.view()), dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [8.0, 12.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct BatchNorm {
    options: BatchNormOptions,
    kernels: RowKernels,
}

typed_methods! {
    BatchNorm(src, parameters: [_; 4]; options: &BatchNormOptions),
    |cpu| Self { options: *options, kernels: RowKernels::select(cpu_for(cpu, src)) }
}

impl BatchNorm {
    fn of_doubles(&self, channels: &Doubles, run: &mut Run<'_>) -> Result<()> {
        let BatchNormOptions { epsilon, activation, .. } = self.options;
        let [scale, bias, mean, variance] = [1, 2, 3, 4].map(|at| run.input(at).as_slice::<f64>());
        let [scale, bias, mean, variance] = [scale?, bias?, mean?, variance?];
        channels.rewrite(run.ctx, Doubles::copy(run)?, &|at, values| {
            let factor = scale[at] / (variance[at] + f64::from(epsilon)).sqrt();
            for x in values {
                *x = activate_f64(&activation, (*x - mean[at]) * factor + bias[at]);
            }
        })
    }
}

#[allow(clippy::large_enum_variant, reason = "a run has one, and must not allocate")]
pub(crate) enum BatchNormPlan {
    Floats(Statistics<3>),
    Doubles(Doubles),
}

impl Definition for BatchNorm {
    const NAME: &str = "BatchNorm";
    type Plan = BatchNormPlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<BatchNormPlan> {
        let [src, parameters @ ..] = planner.inputs::<5>()?;
        let is_training = self.options.momentum.is_some();
        if is_training {
            expect_float("src", src)?
        } else {
            expect_real("src", src)?
        }
        let (axis, channels) = channels(src)?;
        for (name, info) in ["scale", "bias", "mean", "variance"].into_iter().zip(parameters) {
            expect_vector(name, info, channels)?;
        }
        planner.output_like("dst", src)?;
        let axes: AxisSet = (0..src.rank()).filter(|&other| other != axis).collect();
        if let Some(doubles) = Doubles::plan(planner, axes) {
            (1..5).for_each(|index| {
                planner.stage_input(index, Staging::CONTIGUOUS.of(DataType::F64))
            });
            return Ok(BatchNormPlan::Doubles(doubles));
        }
        if is_training {
            planner.output_like("the running mean", parameters[2])?;
            planner.output_like("the running variance", parameters[3])?;
        } else {
            (3..5).for_each(|index| planner.stage_input(index, Staging::F32_CONTIGUOUS));
        }
        (1..3).for_each(|index| planner.stage_input(index, Staging::F32_CONTIGUOUS));
        Statistics::new(planner, src, axes).map(BatchNormPlan::Floats)
    }

    fn compute(&self, plan: &BatchNormPlan, run: &mut Run<'_>) -> Result<()> {
        let statistics = match plan {
            BatchNormPlan::Floats(statistics) => statistics,
            BatchNormPlan::Doubles(channels) => return self.of_doubles(channels, run),
        };
        let [means, variances, factors] = run.claim(&statistics.memory)?;
        let (ctx, tensors) = (run.ctx, run.in_out(Alias::FIRST));
        let [mean, variance]: [&[f32]; 2] = match self.options.momentum {
            None => [run.input(3).as_slice()?, run.input(4).as_slice()?],
            Some(momentum) => {
                let reducer = self.kernels.reducer;
                statistics.moments(ctx, reducer, &tensors.src(), true, [means, variances])?;
                // The factors are not yet needed, so their memory serves.
                for (alias, batch) in TRAINING_ALIASES[1..].iter().zip([&*means, variances]) {
                    let (running, shape) = (run.in_out(*alias), [batch.len()]);
                    convert_values(ctx, &running.src(), TensorViewMut::new(factors, shape)?)?;
                    for (running, batch) in factors.iter_mut().zip(batch) {
                        *running = *running * momentum + batch * (1.0 - momentum);
                    }
                    convert_values(ctx, &TensorView::new(factors, shape)?, running.dst)?;
                }
                [means, variances]
            }
        };
        let (scale, bias) = (run.input(1).as_slice::<f32>()?, run.input(2).as_slice()?);
        for ((factor, scale), &variance) in factors.iter_mut().zip(scale).zip(variance) {
            *factor = scale * inverse_std(variance, self.options.epsilon);
        }

        let (mean, scale) = (statistics.view(mean)?, statistics.view(factors)?);
        let sources = [tensors.src, Some(&mean), Some(&scale), Some(&statistics.view(bias)?)];
        Map::vector(1).run(ctx, sources, tensors.dst, &|terms, dst| {
            self.kernels.normalize_and_activate(terms, self.options.activation, dst);
        })
    }

    fn variant(&self) -> String {
        self.kernels.normalize.name().into()
    }

    fn allowed_aliases(&self) -> &[Alias] {
        if self.options.momentum.is_some() { &TRAINING_ALIASES } else { &[Alias::FIRST] }
    }
}
