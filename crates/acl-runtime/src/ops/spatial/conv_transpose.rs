//! ConvTranspose, as one ordinary convolution for each phase of the stride.
//!
//! The outputs whose position has one remainder modulo the stride all use the same taps. They are
//! a convolution with those taps reversed, written to a strided view, so no zero is multiplied.

use acl_core::internal::ensure;
use acl_core::{
    DataType, Granularity, Quantization, Result, Shape, TensorInfo, TensorPack, TensorView,
    TensorViewMut, Window, validate,
};
use acl_kernels::Activation;
use acl_kernels::internal::{ConvParams, ConvShape};

use super::axes::Axes;
use super::filter::{Choice, Filter};
use super::sliding::{Slide, per_axis};
use super::{Pads, Sliding};
use crate::operator::{configured, expect_infos, named};
use crate::ops::narrow::{Operands, check_factors, check_result, same_kind};
use crate::ops::weights::SharesWeights;
use crate::ops::{Adjacent, Bias, Weights, sort_inputs, staging};
use crate::workspace::{Workspace, with_temporary};
use crate::{Context, Operator};

const NAME: &str = "ConvTranspose";

/// Options of [`ConvTranspose`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConvTransposeOptions {
    /// Those of the convolution that this transposes: pads are cut off the result, and `Same`
    /// makes it `size * stride`.
    pub sliding: Sliding,
    /// Outputs to add at the end of each spatial axis. Empty means none.
    pub output_padding: Vec<usize>,
    /// The spatial sizes of the result, from which the pads then follow. Empty means free.
    pub output_size: Vec<usize>,
    /// The number of independent groups of channels. The default is one.
    pub groups: usize,
    /// The last step.
    pub activation: Activation,
}

impl Default for ConvTransposeOptions {
    fn default() -> Self {
        Self {
            sliding: Sliding::default(),
            output_padding: vec![],
            output_size: vec![],
            groups: 1,
            activation: Activation::Identity,
        }
    }
}

setters!(ConvTransposeOptions {
    sliding: Sliding,
    output_padding: impl Into<Vec<usize>>,
    output_size: impl Into<Vec<usize>>,
    groups: usize,
    activation: Activation
});

/// Transposed convolution, or deconvolution, over one, two or three spatial axes. It takes
/// [the types of a product](crate::ops#the-types-of-a-product). Groups share the scales of weights
/// that are quantised per output channel.
///
/// The weights are `[inputs, outputs / groups, kernel..]` for NCHW, and
/// `[inputs, kernel.., outputs / groups]` for NHWC. The inputs of [`execute`](Operator::execute)
/// are `src`, and the weights and the bias if they are not constant.
///
/// ```
/// use acl_runtime::ops::{ConvTranspose, ConvTransposeOptions, Sliding};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let src = TensorView::new(&[1.0f32, 2.0], [1, 1, 2])?;
/// let weights = TensorView::new(&[1.0f32, 10.0, 100.0], [1, 1, 3])?;
/// let options = ConvTransposeOptions::default().sliding(Sliding::default().strides([2]));
/// let info = ConvTranspose::validate(src.info(), weights.info(), None, &options)?;
/// let mut dst = Tensor::zeros(info)?;
/// ConvTranspose::new(&ctx, src.info(), weights, None, &options)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [1.0, 10.0, 102.0, 20.0, 200.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct ConvTranspose {
    phases: Vec<(Phase, Filter)>,
    /// Writes the bias everywhere first, if some outputs have no taps.
    background: Option<Filter>,
    axes: Axes,
    src_type: DataType,
    weights: TensorInfo,
    constant: bool,
    bias: Bias,
    options: ConvTransposeOptions,
}

/// The taps that reach one phase of the outputs: along each axis, `count` of them, `step` apart
/// and ending at `last`.
#[derive(Clone, Copy, Debug)]
struct Phase {
    last: [usize; 3],
    count: [usize; 3],
    step: [usize; 3],
}

impl Phase {
    /// The phase's taps out of `[outputs, kernel.., inputs]`, reversed.
    fn taps<'a>(&self, weights: &TensorView<'a>) -> Result<TensorView<'a>> {
        (0..3).try_fold(weights.clone(), |view, i| {
            view.step_along(1 + i, self.last[i], self.count[i], -(self.step[i] as isize))
        })
    }
}

struct Geometry {
    slides: [Slide; 3],
    /// What is cut off the start of each axis. It is negative if the result is larger.
    cut: [isize; 3],
    dst: TensorInfo,
}

fn geometry(
    src: &TensorInfo,
    weights: &TensorInfo,
    bias: Option<&TensorInfo>,
    options: &ConvTransposeOptions,
) -> Result<Geometry> {
    let (axes, groups, sliding) = (Axes::of(src)?, options.groups, &options.sliding);
    validate::rank("weights", weights, src.rank())?;
    let mut dims = axes.dims(src)?;
    let [inputs, kernel @ .., group_outputs] = axes.dims(weights)?;
    ensure!(inputs == dims[4], "weights have {inputs} input channels, but src has {}", dims[4]);
    ensure!(
        groups > 0 && inputs.is_multiple_of(groups),
        "{inputs} input channels cannot make {groups} groups"
    );
    dims[4] = group_outputs.saturating_mul(groups);
    bias.map_or(Ok(()), |bias| validate::shape("bias", bias, &[dims[4]]))?;
    let sums = [axes.channels(), kernel.iter().product::<usize>() * (inputs / groups)];
    let data_type = check_factors([("src", src), ("weights", weights)], bias, sums)?;
    let slides = sliding.slides(axes.spatial(), kernel)?;
    let extra = per_axis("output paddings", &options.output_padding, axes.spatial(), 0)?;
    let wanted = per_axis("output sizes", &options.output_size, axes.spatial(), 1)?;
    let mut cut = [0; 3];
    for (i, slide) in slides.iter().enumerate() {
        let spread = Shape::new([dims[1 + i], slide.stride])?.element_count() as isize;
        let full = spread - slide.stride as isize + (slide.extent() + extra[i]) as isize;
        let fixed = match (options.output_size.is_empty(), &sliding.pads) {
            (false, _) => Some(wanted[i] as isize),
            (true, Pads::SameUpper | Pads::SameLower) => Some(spread),
            _ => None,
        };
        let pads = fixed.map_or(slide.pads, |size| sliding.share((full - size).max(0) as usize));
        let size = fixed.unwrap_or(full - (pads[0] + pads[1]) as isize);
        ensure!(size >= 0, "pads of {pads:?} are more than the {full} outputs");
        (cut[i], dims[1 + i]) = (pads[0] as isize, size as usize);
    }
    Ok(Geometry { slides, cut, dst: axes.result(src, dims, data_type)? })
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// Copies `[inputs, kernel.., group outputs]` to `[outputs, kernel.., group inputs]`.
fn regroup<'a>(
    ctx: &Context,
    weights: &TensorView<'_>,
    groups: usize,
    workspace: &mut Workspace<'a>,
) -> Result<TensorView<'a>> {
    let shape = weights.shape();
    let (inputs, outputs) = (shape[0] / groups, shape[4]);
    let split = weights.reshape([groups, inputs, shape[1], shape[2], shape[3], outputs])?;
    let copy = staging::copy(ctx, &split.permute(&[0, 5, 2, 3, 4, 1])?, workspace)?;
    let copy =
        copy.into_view().reshape([groups * outputs, shape[1], shape[2], shape[3], inputs])?;
    let Some(shared) = weights.info().quantization().filter(|it| it.as_per_tensor().is_none())
    else {
        return Ok(copy);
    };
    let (scales, zero_points) =
        (shared.scales().repeat(groups), shared.zero_points().repeat(groups));
    copy.with_quantization(Quantization::new(
        Granularity::PerChannel { axis: 0 },
        scales,
        zero_points,
    )?)
}

/// One tap of regrouped weights, with no inputs but all their scales.
fn without_inputs<'a>(weights: &TensorView<'a>) -> Result<TensorView<'a>> {
    (1..4).try_fold(weights.narrow(4, 0..0)?, |view, axis| view.narrow(axis, 0..1))
}

impl ConvTranspose {
    /// Checks the operands and describes the result, with the layout and memory order of `src`.
    pub fn validate(
        src: &TensorInfo,
        weights: &TensorInfo,
        bias: Option<&TensorInfo>,
        options: &ConvTransposeOptions,
    ) -> Result<TensorInfo> {
        named(NAME, || Ok(geometry(src, weights, bias, options)?.dst))
    }

    /// Picks each phase's method, and packs the weights if they are constant.
    pub fn new<'w>(
        ctx: &Context,
        src: &TensorInfo,
        weights: impl Into<Weights<'w>>,
        bias: Option<Weights<'_>>,
        options: &ConvTransposeOptions,
    ) -> Result<Self> {
        let weights = weights.into();
        let configure = |mut scratch: Workspace<'_>| {
            let Geometry { slides, .. } =
                geometry(src, weights.info(), bias.as_ref().map(Weights::info), options)?;
            let (axes, groups) = (Axes::of(src)?, options.groups);
            let ([outputs @ .., inputs], group_outputs) =
                (axes.dims(src)?, axes.dims(weights.info())?[4]);
            let regrouped = |view| regroup(ctx, &axes.view(view)?, groups, &mut scratch);
            let constant = weights.constant().map(regrouped).transpose()?;
            let types = [src.data_type(), weights.info().data_type()];

            let common = slides.map(|slide| greatest_common_divisor(slide.stride, slide.dilation));
            let step = [0, 1, 2].map(|i| slides[i].stride / common[i]);
            let dilations = [0, 1, 2].map(|i| slides[i].dilation / common[i]);
            let shape = ConvShape::new(ConvParams {
                kernel: [1; 3],
                strides: [1; 3],
                dilations,
                groups,
                group_inputs: inputs / groups,
                group_outputs,
            })?;
            let firsts = Shape::new([0, 1, 2].map(|i| step[i].min(slides[i].taps)))?;
            let choice = Choice { forced: None, outputs, filters: firsts.element_count().max(1) };
            let phases = Window::from(firsts).indices().map(|first| {
                let count = [0, 1, 2].map(|i| (slides[i].taps - first[i]).div_ceil(step[i]));
                let phase = Phase {
                    last: [0, 1, 2].map(|i| first[i] + (count[i] - 1) * step[i]),
                    count,
                    step,
                };
                let taps = constant.as_ref().map(|weights| phase.taps(weights)).transpose()?;
                let shape = ConvShape::new(ConvParams { kernel: count, ..*shape })?;
                Ok((phase, Filter::new(ctx, (shape, types), choice, taps.as_ref())?))
            });
            let phases = phases.collect::<Result<_>>()?;

            let no_inputs = ConvShape::new(ConvParams {
                groups: 1,
                group_inputs: 0,
                group_outputs: shape.outputs(),
                ..*shape
            })?;
            let has_gaps = (0..3).any(|i| firsts[i] < slides[i].stride);
            let no_weights = constant.as_ref().map(without_inputs).transpose()?;
            let background = has_gaps
                .then(|| Filter::new(ctx, (no_inputs, types), choice, no_weights.as_ref()))
                .transpose()?;
            let (constant, bias) = (constant.is_some(), Bias::new(ctx, bias)?);
            let operator = Self {
                phases,
                background,
                axes,
                src_type: types[0],
                weights: weights.info().clone(),
                constant,
                bias,
                options: options.clone(),
            };
            configured(operator, (src, weights.info(), options))
        };
        let bytes = weights.constant().map_or(0, |weights| staging::copy_bytes(weights.info()));
        named(NAME, || with_temporary(bytes, configure))
    }

    /// Runs with constant weights, on images of any batch and size.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    fn sort<'i, T>(&self, inputs: &'i [T]) -> Result<(&'i [T; 1], [Option<&'i T>; 2])> {
        sort_inputs(inputs, [!self.constant, self.bias.is_run_time()])
    }

    fn check(
        &self,
        src: &TensorInfo,
        [weights, bias]: [Option<&TensorInfo>; 2],
    ) -> Result<Geometry> {
        self.axes.expect(src)?;
        same_kind(src, self.src_type)?;
        if let Some(weights) = weights {
            validate::shape("weights", weights, &self.weights.shape())?;
        }
        geometry(src, weights.unwrap_or(&self.weights), bias, &self.options)
    }

    fn workspace(
        &self,
        src: &TensorInfo,
        [weights, bias]: [Option<&TensorInfo>; 2],
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        let (src, dst) = (self.axes.info(src)?, self.axes.info(dst)?);
        // No phase needs more than the whole would, and its operands have adjacent channels.
        let adjacent = |info: &TensorInfo| TensorInfo::new(info.shape(), info.data_type());
        let (adjacent_src, adjacent_dst) = (adjacent(&src)?, adjacent(&dst)?);
        let filters = self.phases.iter().map(|(_, filter)| filter).chain(&self.background);
        let most = filters
            .map(|it| {
                it.workspace_size(&adjacent_src, [weights, bias, None], &adjacent_dst, threads)
            })
            .max();
        Ok(Adjacent::Rows.total([&src, &dst])
            + weights.map_or(0, staging::copy_bytes)
            + most.unwrap_or(0))
    }
}

impl SharesWeights for ConvTranspose {
    type Options = ConvTransposeOptions;

    fn sibling(
        &self,
        ctx: &Context,
        src: &TensorInfo,
        bias: Option<Weights<'_>>,
        options: &ConvTransposeOptions,
    ) -> Result<Option<Self>> {
        // The phases follow from these.
        let (own, other) = (&self.options.sliding, &options.sliding);
        let same_phases = (&own.strides, &own.dilations) == (&other.strides, &other.dilations)
            && self.options.groups == options.groups;
        if !same_phases || src.data_type() != self.src_type || self.axes.expect(src).is_err() {
            return Ok(None);
        }
        Self::validate(src, &self.weights, bias.as_ref().map(Weights::info), options)?;
        let layer = Self { bias: Bias::new(ctx, bias)?, options: options.clone(), ..self.clone() };
        configured(layer, (src, &self.weights, options)).map(Some)
    }
}

impl Operator for ConvTranspose {
    fn name(&self) -> &str {
        NAME
    }

    fn kernel(&self) -> String {
        format!("{} x {}", self.phases.len(), self.phases[0].1.describe())
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(NAME, || {
            let ([src], others) = self.sort(inputs)?;
            Ok(vec![self.axes.channels_innermost(self.check(src, others)?.dst)?])
        })
    }

    fn workspace_size(
        &self,
        inputs: &[TensorInfo],
        outputs: &[TensorInfo],
        threads: usize,
    ) -> Result<usize> {
        named(NAME, || {
            let (([src], others), [dst]) = (self.sort(inputs)?, expect_infos(outputs)?);
            self.workspace(src, others, dst, threads)
        })
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        let per_input = self.weights.element_count() / self.weights.shape()[0].max(1);
        inputs
            .first()
            .map_or(0, |src| (2 * src.element_count() as u64).saturating_mul(per_input as u64))
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(NAME, || {
            let ([src], others @ [weights, bias]) = self.sort(pack.inputs)?;
            let infos = others.map(|view| view.map(TensorView::info));
            let (Geometry { slides, cut, dst: expected }, [dst]) =
                (self.check(src.info(), infos)?, pack.take_outputs()?);
            check_result(
                dst.info(),
                &expected,
                self.options.activation,
                !self.bias.is_float(bias),
            )?;
            let threads = ctx.threads();
            let mut lease =
                ctx.lease(pack.workspace, self.workspace(src.info(), infos, dst.info(), threads)?)?;
            let mut workspace = lease.workspace();
            let weights = weights
                .map(|view| {
                    regroup(ctx, &self.axes.view(view)?, self.options.groups, &mut workspace)
                })
                .transpose()?;
            let whole = Operands {
                src: Adjacent::Rows.read(ctx, self.axes.view(src)?, &mut workspace)?,
                weights: None,
                origin: [0; 3],
                bias: self.bias.view(bias),
                addend: None,
                activation: self.options.activation,
            };
            Adjacent::Rows.write(
                ctx,
                self.axes.view_mut(dst)?,
                workspace,
                |mut dst, mut workspace| {
                    if let Some(filter) = &self.background {
                        let weights = weights.as_ref().map(without_inputs).transpose()?;
                        let operands =
                            Operands { src: whole.src.narrow(4, 0..0)?, weights, ..whole.clone() };
                        filter.run(ctx, operands, dst.view_mut(), workspace.reborrow(), threads)?;
                    }
                    for (phase, filter) in &self.phases {
                        let (mut part, mut origin) = (dst.view_mut(), [0; 3]);
                        for (i, slide) in slides.iter().enumerate() {
                            // The last tap takes input `j` to output `reach + j * stride`.
                            let (reach, stride) = (
                                (phase.last[i] * slide.dilation) as isize - cut[i],
                                slide.stride as isize,
                            );
                            let first = reach.rem_euclid(stride) as usize;
                            let len =
                                part.shape()[1 + i].saturating_sub(first).div_ceil(slide.stride);
                            (part, origin[i]) = (
                                part.step_along(1 + i, first, len, stride)?,
                                -reach.div_euclid(stride),
                            );
                        }
                        let weights =
                            weights.as_ref().map(|weights| phase.taps(weights)).transpose()?;
                        filter.run(
                            ctx,
                            Operands { weights, origin, ..whole.clone() },
                            part,
                            workspace.reborrow(),
                            threads,
                        )?;
                    }
                    Ok(())
                },
            )
        })
    }
}
