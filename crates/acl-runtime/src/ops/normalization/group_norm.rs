//! GroupNorm and InstanceNorm.

use super::DEFAULT_EPSILON;
use super::channels::{channels, expect_vector};
use super::statistics::{Statistics, inverse_std};
use crate::engine::{Map, RowKernels};
use crate::operator::prelude::*;

options! {
    /// What a [`GroupNorm`] computes.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct GroupNormOptions {
        /// The number of groups, or `None` for as many as there are channels.
        pub groups: Option<usize>,
        /// Added to the variance.
        pub epsilon: f32 = DEFAULT_EPSILON,
    }

    /// `groups` equal groups of channels, with an epsilon of 1e-5.
    pub fn new(groups: usize);
}

impl GroupNormOptions {
    /// Instance normalisation: each channel is a group.
    pub fn instance() -> Self {
        Self { groups: None, ..Self::new(1) }
    }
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
    kernels: RowKernels,
}

typed_methods! {
    GroupNorm(src, scale, bias; options: &GroupNormOptions),
    |cpu| Self { options: *options, kernels: RowKernels::select(cpu_for(cpu, src)) }
}

impl Definition for GroupNorm {
    const NAME: &str = "GroupNorm";
    const ALIASES: &[Alias] = &[Alias::FIRST];
    type Plan = Statistics<3>;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<Statistics<3>> {
        let [src, scale, bias] = planner.inputs()?;
        expect_float("src", src)?;
        let (axis, channels) = channels(src)?;
        let groups = self.options.groups.unwrap_or(channels.max(1));
        let divides = groups > 0 && channels % groups == 0;
        ensure!(divides, "{channels} channels do not make {groups} groups");
        let len = if scale.shape() == [groups] { groups } else { channels };
        expect_vector("scale", scale, len)?;
        expect_vector("bias", bias, len)?;
        planner.output_like("dst", src)?;
        (1..3).for_each(|index| planner.stage_input(index, Staging::F32_CONTIGUOUS));
        Statistics::new(planner, src, (1..src.rank()).filter(|&other| other != axis).collect())
    }

    fn compute(&self, statistics: &Statistics<3>, run: &mut Run<'_>) -> Result<()> {
        let [means, scales, offsets] = run.claim(&statistics.memory)?;
        let (scale, bias) = (run.input(1).as_slice::<f32>()?, run.input(2).as_slice()?);
        let tensors = run.in_out(Alias::FIRST);
        let src = tensors.src();

        // Statistics of whole channels run at vector speed even when the groups are a few channels
        // that lie innermost. Those of a group follow from them.
        statistics.moments(run.ctx, self.kernels.reducer, &src, true, [means, scales])?;
        let ((axis, channels), strides) = (channels(src.info())?, statistics.info.strides());
        let group_len = self.options.groups.map_or(1, |groups| channels / groups);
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

        let [means, scales, offsets] = [&*means, scales, offsets].map(|it| statistics.view(it));
        let terms = [tensors.src, Some(&means?), Some(&scales?), Some(&offsets?)];
        let normalize = self.kernels.normalize;
        Map::vector(1).run(run.ctx, terms, tensors.dst, &|terms, dst| normalize.run(terms, dst))
    }

    fn variant(&self) -> String {
        self.kernels.normalize.name().into()
    }
}
