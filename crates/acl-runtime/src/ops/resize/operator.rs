//! Resize: the passes over the axes.

use acl_core::internal::{PerAxis, ensure};
use acl_core::{
    DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, for_element_type, validate,
};

use super::blend::blend;
use super::sampling::Sampling;
use super::{Interpolation, ResizeOptions};
use crate::numeric::{Convert, is_quantized};
use crate::operator::{configured, expect_infos, named};
use crate::ops::{Adjacent, convert_values, expect_output, staging, take_slices};
use crate::workspace::{Workspace, bytes_for};
use crate::{Context, Operator};

const NAME: &str = "Resize";

/// Resamples any axes of a tensor, with all the modes of ONNX's Resize and of ACL's Scale.
///
/// | ACL's sampling | Coordinates | Rounding of the nearest |
/// |---|---|---|
/// | CENTER | `HalfPixel` | `HalfUp` |
/// | TOP_LEFT | `Asymmetric` | `Floor` |
/// | TOP_LEFT with aligned corners | `AlignCorners` | `HalfUp` |
///
/// The nearest input can be taken from any type. Other interpolations are computed in `f32`, and
/// integers are then rounded, ties to even, and saturated.
///
/// ```
/// use acl_runtime::ops::{Interpolation, Resize, ResizeAxis, ResizeOptions};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let (ctx, src) = (Context::default(), TensorView::new(&[0.0f32, 4.0], [2])?);
/// let options = ResizeOptions::new([ResizeAxis::by_scale(0, 2.0)], Interpolation::Linear);
/// let mut dst = Tensor::zeros(Resize::validate(src.info(), &options)?)?;
/// Resize::new(&ctx, src.info(), &options)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [0.0, 1.0, 3.0, 4.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Resize {
    options: ResizeOptions,
}

/// The passes of one run, on tensors whose axes are in the memory order of `src`.
struct Passes {
    order: PerAxis<usize>,
    samplings: PerAxis<Sampling>,
    /// The type that the passes work in.
    data_type: DataType,
    dst: TensorInfo,
}

impl Passes {
    fn new(src: &TensorInfo, options: &ResizeOptions) -> Result<Self> {
        let order = PerAxis::from(&*src.memory_order());
        let (mut dims, mut seen) = (PerAxis::from(&*src.shape()), 0u32);
        let mut samplings = PerAxis::<Sampling>::default();
        for target in &options.axes {
            let axis = validate::axis(target.axis, src.rank())?;
            ensure!(seen >> axis & 1 == 0, "axis {axis} is resized twice");
            let place = order.iter().position(|&other| other == axis).unwrap_or(axis);
            let sampling = Sampling::new(place, dims[axis], target)?;
            (dims[axis], seen) = (sampling.len, seen | 1 << axis);
            if !sampling.changes_nothing() {
                samplings.push(sampling);
            }
        }
        // Shrinking first, and growing last, keeps the tensors in between small.
        samplings.reverse();
        samplings.sort_by(|a, b| {
            (a.len as f64 / a.size as f64).total_cmp(&(b.len as f64 / b.size as f64))
        });
        let copies =
            samplings.is_empty() || matches!(options.interpolation, Interpolation::Nearest(_));
        let data_type = if copies && !is_quantized(src) { src.data_type() } else { DataType::F32 };
        Ok(Self { order, samplings, data_type, dst: src.dense_like(dims, src.data_type())? })
    }

    /// The tensor after `count` passes.
    fn stage(&self, src: &TensorInfo, count: usize) -> Result<TensorInfo> {
        let mut dims = PerAxis::from(&*src.permute(&self.order)?.shape());
        self.samplings[..count].iter().for_each(|sampling| dims[sampling.axis] = sampling.len);
        TensorInfo::new(dims, self.data_type)
    }

    fn workspace_size(
        &self,
        src: &TensorInfo,
        dst: &TensorInfo,
        options: &ResizeOptions,
    ) -> Result<usize> {
        let (mut bytes, count) = (0, self.samplings.len());
        for (index, sampling) in self.samplings.iter().enumerate() {
            let entries = sampling.len.saturating_mul(sampling.taps(options));
            bytes += bytes_for::<usize>(entries) + bytes_for::<f32>(entries);
            bytes += if index > 0 { staging::copy_bytes(&self.stage(src, index)?) } else { 0 };
        }
        for (end, stage) in [(src, 0), (dst, count)] {
            bytes += match end.data_type() == self.data_type {
                true => Adjacent::All.bytes(&end.permute(&self.order)?),
                false => staging::copy_bytes(&self.stage(src, stage)?),
            };
        }
        Ok(bytes)
    }
}

impl Resize {
    /// Checks the options against `src` and describes the result.
    pub fn validate(src: &TensorInfo, options: &ResizeOptions) -> Result<TensorInfo> {
        named(NAME, || Ok(Passes::new(src, options)?.dst))
    }

    /// Keeps the options.
    pub fn new(_ctx: &Context, src: &TensorInfo, options: &ResizeOptions) -> Result<Self> {
        Self::validate(src, options)?;
        configured(Self { options: options.clone() }, (src, options))
    }

    /// Writes the resized `src` to `dst`.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    /// Runs `samplings`, of which there is at least one, between contiguous tensors.
    fn resample(
        &self,
        ctx: &Context,
        samplings: &[Sampling],
        src: &TensorView<'_>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'_>,
    ) -> Result<()> {
        let (sampling, later) = (&samplings[0], &samplings[1..]);
        let entries = sampling.len.saturating_mul(sampling.taps(&self.options));
        let (positions, weights) = (workspace.take(entries)?, workspace.take(entries)?);
        sampling.tabulate(&self.options, positions, weights);
        let (data_type, mut dims) = (src.info().data_type(), PerAxis::from(&*src.shape()));
        let (form, outside) = (
            [sampling.size, dims[sampling.axis + 1..].iter().product()],
            self.options.extrapolation,
        );
        let pass = |dst: TensorViewMut<'_>| match self.options.interpolation {
            Interpolation::Nearest(_) => for_element_type!(data_type, T => {
                take_slices::<T>(ctx, src.as_slice()?, form, positions, outside.cast(), dst.into_slice()?)
            }),
            _ => blend(
                ctx,
                src.as_slice()?,
                form,
                (positions, weights, entries / sampling.len),
                outside,
                dst.into_slice()?,
            ),
        };
        if later.is_empty() {
            return pass(dst);
        }
        dims[sampling.axis] = sampling.len;
        let mut between = staging::temporary(&TensorInfo::new(dims, data_type)?, &mut workspace)?;
        pass(between.view_mut())?;
        self.resample(ctx, later, &between.view(), dst, workspace)
    }
}

impl Operator for Resize {
    fn name(&self) -> &str {
        NAME
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        let [src] = named(NAME, || expect_infos(inputs))?;
        Ok(vec![Self::validate(src, &self.options)?])
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        _: usize,
    ) -> Result<usize> {
        named(NAME, || {
            let ([src], [dst]) = (expect_infos(inputs)?, expect_infos(outputs)?);
            Passes::new(src, &self.options)?.workspace_size(src, dst, &self.options)
        })
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let ([src], [dst]) = (pack.expect_inputs()?, pack.take_outputs()?);
            let (passes, info) = (Passes::new(src.info(), &self.options)?, src.info());
            expect_output("dst", dst.info(), &passes.dst)?;
            if dst.info().is_empty() {
                return Ok(());
            } else if passes.samplings.is_empty() {
                return convert_values(ctx, src, dst);
            }
            let mut lease =
                ctx.lease(pack.workspace, passes.workspace_size(info, dst.info(), &self.options)?)?;
            let mut workspace = lease.workspace();
            let (src, dst) = (src.permute(&passes.order)?, dst.permute(&passes.order)?);
            if passes.data_type == info.data_type() {
                let src = Adjacent::All.read(ctx, src, &mut workspace)?;
                return Adjacent::All.write(ctx, dst, workspace, |dst, workspace| {
                    self.resample(ctx, &passes.samplings, &src, dst, workspace)
                });
            }
            let mut from = staging::temporary(&passes.stage(info, 0)?, &mut workspace)?;
            let mut to =
                staging::temporary(&passes.stage(info, passes.samplings.len())?, &mut workspace)?;
            convert_values(ctx, &src, from.view_mut())?;
            self.resample(ctx, &passes.samplings, &from.view(), to.view_mut(), workspace)?;
            if info.data_type().is_integer() && !is_quantized(info) {
                to.view_mut()
                    .into_slice::<f32>()?
                    .iter_mut()
                    .for_each(|x| *x = x.round_ties_even());
            }
            convert_values(ctx, &to.view(), dst)
        })
    }
}
