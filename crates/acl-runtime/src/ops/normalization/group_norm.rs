//! GroupNorm and InstanceNorm.

use acl_core::{Result, TensorInfo, TensorPack, TensorView, TensorViewMut, ensure};
use acl_kernels::internal::{NORMALIZE, NormalizeKernel};

use super::DEFAULT_EPSILON;
use super::channels::{as_floats, channels, expect_vector};
use super::statistics::{Statistics, inverse_std};
use crate::numeric::cpu_for;
use crate::operator::{configured, expect_infos, named};
use crate::ops::elementwise::{Map, Operands, expect_output};
use crate::ops::reduction::Reducer;
use crate::workspace::bytes_for;
use crate::{Context, Operator};

const NAME: &str = "GroupNorm";

/// What a [`GroupNorm`] computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GroupNormOptions {
    /// The number of groups, or `None` for as many as there are channels.
    pub groups: Option<usize>,
    /// Added to the variance.
    pub epsilon: f32,
}

setters!(GroupNormOptions { epsilon: f32 });

impl GroupNormOptions {
    /// `groups` equal groups of channels, with an epsilon of 1e-5.
    pub fn new(groups: usize) -> Self {
        Self { groups: Some(groups), ..Self::instance() }
    }

    /// Instance normalisation: each channel is a group.
    pub fn instance() -> Self {
        Self { groups: None, epsilon: DEFAULT_EPSILON }
    }

    fn check(&self, [src, scale, bias]: [&TensorInfo; 3]) -> Result<Plan> {
        let (axis, channels) = channels(src)?;
        let groups = self.groups.unwrap_or(channels.max(1));
        ensure!(
            groups > 0 && channels % groups == 0,
            "{channels} channels do not make {groups} groups"
        );
        let len = if scale.shape() == [groups] { groups } else { channels };
        expect_vector("scale", scale, len)?;
        expect_vector("bias", bias, len)?;
        let statistics = Statistics::new(src, (1..src.rank()).filter(|&a| a != axis).collect())?;
        let workspace = statistics.bytes(3) + 2 * bytes_for::<f32>(len);
        Ok(Plan { axis, group_len: channels / groups, statistics, workspace })
    }
}

struct Plan {
    /// The axis of the channels.
    axis: usize,
    /// The channels in a group.
    group_len: usize,
    /// For each channel of each image.
    statistics: Statistics,
    workspace: usize,
}

/// Normalises each group of channels of each image, then scales and shifts it.
///
/// The inputs are `src`, `scale` and `bias`. The last two have one value for each channel, or one
/// for each group.
///
/// ```
/// use acl_runtime::ops::{GroupNorm, GroupNormOptions};
/// use acl_runtime::{Context, Tensor};
///
/// let ctx = Context::default();
/// let src = Tensor::from_slice(&[1.0f32, 5.0, 10.0, 8.0], [1, 2, 2])?;
/// let ones = Tensor::from_slice(&[1.0f32, 1.0], [2])?;
/// let options = GroupNormOptions::instance().epsilon(0.0);
/// let norm = GroupNorm::new(&ctx, src.info(), ones.info(), ones.info(), &options)?;
/// let mut dst = Tensor::zeros(src.info().clone())?;
/// norm.run(&ctx, src.view(), ones.view(), ones.view(), dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [0.0, 2.0, 2.0, 0.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct GroupNorm {
    options: GroupNormOptions,
    reducer: Reducer,
    normalize: NormalizeKernel,
}

impl GroupNorm {
    /// Describes the result.
    pub fn validate(
        src: &TensorInfo,
        scale: &TensorInfo,
        bias: &TensorInfo,
        options: &GroupNormOptions,
    ) -> Result<TensorInfo> {
        named(NAME, || options.check([src, scale, bias]))?;
        src.dense_like(src.shape(), src.data_type())
    }

    /// Picks the kernels.
    pub fn new(
        ctx: &Context,
        src: &TensorInfo,
        scale: &TensorInfo,
        bias: &TensorInfo,
        options: &GroupNormOptions,
    ) -> Result<Self> {
        Self::validate(src, scale, bias, options)?;
        let (reducer, normalize) =
            (Reducer::new(cpu_for(ctx, src)), NORMALIZE.select(cpu_for(ctx, src)));
        configured(Self { options: *options, reducer, normalize }, (src, options))
    }

    /// Writes the normalised `src` to `dst`.
    pub fn run(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        scale: TensorView<'_>,
        bias: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src, scale, bias], &mut [dst]))
    }

    fn compute(&self, ctx: &Context, pack: TensorPack<'_, '_>, in_place: bool) -> Result<()> {
        let mut operands = Operands::new(pack, in_place, [3, 1])?;
        let (lent, src) = (operands.workspace.take(), operands.src());
        let (scale, bias) = (&operands.rest[0], &operands.rest[1]);
        let Plan { axis, group_len, statistics, workspace } =
            self.options.check([src.info(), scale.info(), bias.info()])?;
        expect_output("dst", operands.dst.info(), src.info())?;
        if src.info().is_empty() {
            return Ok(());
        }
        let mut lease = ctx.lease(lent, workspace)?;
        let workspace = &mut lease.workspace();
        let (scale, bias) = (as_floats(ctx, scale, workspace)?, as_floats(ctx, bias, workspace)?);

        // Statistics of whole channels run at vector speed even when the groups are a few channels
        // that lie innermost. Those of a group follow from them.
        let (means, scales) = statistics.moments(ctx, self.reducer, &src, true, workspace)?;
        let offsets = statistics.take(workspace)?;
        let (channels, strides) = (src.shape()[axis], statistics.info().strides());
        for image in 0..src.shape()[0] {
            let at =
                |channel: usize| image * strides[0] as usize + channel * strides[axis] as usize;
            for start in (0..channels).step_by(group_len) {
                let group = start..start + group_len;
                let average = |of: &dyn Fn(usize) -> f64| {
                    group.clone().map(|channel| of(at(channel))).sum::<f64>() / group_len as f64
                };
                let mean = average(&|i| means[i].into());
                let variance =
                    average(&|i| f64::from(scales[i]) + (f64::from(means[i]) - mean).powi(2));
                let unit = inverse_std(variance as f32, self.options.epsilon);
                for channel in group {
                    let (i, parameter) = (at(channel), channel / (channels / scale.len()));
                    (means[i], scales[i], offsets[i]) =
                        (mean as f32, unit * scale[parameter], bias[parameter]);
                }
            }
        }

        let (means, scales, offsets) =
            (statistics.view(means)?, statistics.view(scales)?, statistics.view(offsets)?);
        let sources = [operands.src, Some(&means), Some(&scales), Some(&offsets)];
        Map::vector(1).run(ctx, sources, operands.dst, &|src, dst| self.normalize.run(src, dst))
    }
}

impl Operator for GroupNorm {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        self.normalize.name().into()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src, scale, bias] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, scale, bias, &self.options)?])
    }

    fn workspace_size(&self, inputs: &[TensorInfo], _: &[TensorInfo], _: usize) -> Result<usize> {
        named(NAME, || Ok(self.options.check(expect_infos(inputs)?.each_ref())?.workspace))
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
