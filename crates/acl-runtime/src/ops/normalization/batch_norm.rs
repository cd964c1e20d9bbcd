//! BatchNorm.

use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut};
use acl_kernels::Activation;
use acl_kernels::internal::{ACTIVATION, ActivationKernel, NORMALIZE, NormalizeKernel};

use super::DEFAULT_EPSILON;
use super::channels::{as_floats, channels, expect_vector};
use super::statistics::{Statistics, inverse_std};
use crate::numeric::cpu_for;
use crate::operator::{configured, expect_infos, named};
use crate::ops::convert_values;
use crate::ops::elementwise::{Map, Operands, expect_output};
use crate::ops::reduction::Reducer;
use crate::{Context, Operator};

const NAME: &str = "BatchNorm";

/// The statistics that a run may keep: four parameters, two moments and one result.
const STATISTICS: usize = 7;

/// What a [`BatchNorm`] computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct BatchNormOptions {
    /// Added to the variance.
    pub epsilon: f32,
    /// In training, the share of the running statistics that survives an update.
    pub momentum: Option<f32>,
    /// The last step.
    pub activation: Activation,
}

setters!(BatchNormOptions { epsilon: f32, activation: Activation });

impl BatchNormOptions {
    /// Normalises by the statistics of the batch itself, and blends them into the given ones.
    #[must_use]
    pub fn training(self, momentum: f32) -> Self {
        Self { momentum: Some(momentum), ..self }
    }
}

impl Default for BatchNormOptions {
    /// Inference, with an epsilon of 1e-5.
    fn default() -> Self {
        Self { epsilon: DEFAULT_EPSILON, momentum: None, activation: Activation::Identity }
    }
}

/// Checks the inputs, and gives the layout of one value for each channel.
fn check(src: &TensorInfo, parameters: [&TensorInfo; 4]) -> Result<Statistics> {
    let (axis, channels) = channels(src)?;
    for (name, info) in ["scale", "bias", "mean", "variance"].into_iter().zip(parameters) {
        expect_vector(name, info, channels)?;
    }
    Statistics::new(src, (0..src.rank()).filter(|&other| other != axis).collect())
}

fn check_list(inputs: &[TensorInfo]) -> Result<Statistics> {
    let [src, parameters @ ..] = expect_infos::<5>(inputs)?;
    check(src, parameters.each_ref())
}

/// `(x - mean) / sqrt(variance + epsilon) * scale + bias` for each channel.
///
/// The inputs are `src` and its four parameters: `scale`, `bias`, `mean` and `variance`. In
/// [`training`](BatchNormOptions::training), the updated mean and variance are two more outputs of
/// [`Operator::execute`].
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
    reducer: Reducer,
    normalize: NormalizeKernel,
    activate: ActivationKernel,
}

impl BatchNorm {
    /// Describes the result.
    pub fn validate(
        src: &TensorInfo,
        parameters: [&TensorInfo; 4],
        _options: &BatchNormOptions,
    ) -> Result<TensorInfo> {
        named(NAME, || check(src, parameters))?;
        src.dense_like(src.shape(), src.data_type())
    }

    /// Picks the kernels.
    pub fn new(
        ctx: &Context,
        src: &TensorInfo,
        parameters: [&TensorInfo; 4],
        options: &BatchNormOptions,
    ) -> Result<Self> {
        Self::validate(src, parameters, options)?;
        let (reducer, normalize) =
            (Reducer::new(cpu_for(ctx, src)), NORMALIZE.select(cpu_for(ctx, src)));
        let activate = ACTIVATION.select(cpu_for(ctx, src));
        configured(Self { options: *options, reducer, normalize, activate }, (src, options))
    }

    /// Writes the normalised `src` to `dst`.
    pub fn run(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        [scale, bias, mean, variance]: [TensorView<'_>; 4],
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src, scale, bias, mean, variance], &mut [dst]))
    }

    fn compute(&self, ctx: &Context, pack: TensorPack<'_, '_>, in_place: bool) -> Result<()> {
        let outputs = if self.options.momentum.is_some() { 3 } else { 1 };
        let mut operands = Operands::new(pack, in_place, [5, outputs])?;
        let (lent, updated) = (operands.workspace.take(), std::mem::take(&mut operands.extra));
        let (src, parameters) = (operands.src(), operands.rest);
        let statistics = check(src.info(), std::array::from_fn(|i| parameters[i].info()))?;
        expect_output("dst", operands.dst.info(), src.info())?;
        let mut lease = ctx.lease(lent, statistics.bytes(STATISTICS))?;
        let workspace = &mut lease.workspace();
        let [scale, bias, mean, variance] =
            [0, 1, 2, 3].map(|i| as_floats(ctx, &parameters[i], workspace));
        let (scale, bias, mut moments) = (scale?, bias?, [mean?, variance?]);

        let result = statistics.take(workspace)?;
        if let Some(momentum) = self.options.momentum {
            let (mean, variance) = statistics.moments(ctx, self.reducer, &src, true, workspace)?;
            for (i, batch) in [&*mean, &*variance].into_iter().enumerate() {
                let name = ["the running mean", "the running variance"][i];
                expect_output(name, updated[i].info(), parameters[2 + i].info())?;
                for ((new, running), batch) in result.iter_mut().zip(moments[i]).zip(batch) {
                    *new = running * momentum + batch * (1.0 - momentum);
                }
                convert_values(
                    ctx,
                    &TensorView::new(result, [result.len()])?,
                    updated[i].view_mut(),
                )?;
                moments[i] = batch;
            }
        }
        let [mean, variance] = moments;
        for ((factor, scale), &variance) in result.iter_mut().zip(scale).zip(variance) {
            *factor = scale * inverse_std(variance, self.options.epsilon);
        }

        let (mean, scale, bias) =
            (statistics.view(mean)?, statistics.view(result)?, statistics.view(bias)?);
        let sources = [operands.src, Some(&mean), Some(&scale), Some(&bias)];
        Map::vector(1).run(ctx, sources, operands.dst, &|src, dst| {
            self.normalize.run(src, dst);
            if self.options.activation != Activation::Identity {
                self.activate.run(&self.options.activation, None, dst);
            }
        })
    }
}

impl Operator for BatchNorm {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.normalize.name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || check_list(inputs))?;
        let like: &[usize] = if self.options.momentum.is_some() { &[0, 3, 4] } else { &[0] };
        like.iter()
            .map(|&i| inputs[i].dense_like(inputs[i].shape(), inputs[i].data_type()))
            .collect()
    }

    fn workspace_size(&self, inputs: &[TensorInfo], _: &[TensorInfo], _: usize) -> Result<usize> {
        Ok(named(NAME, || check_list(inputs))?.bytes(STATISTICS))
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
