//! Conv.

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorInfo, TensorPack, TensorView, TensorViewMut, validate};
use acl_kernels::internal::{ConvParams, ConvShape};
use acl_kernels::{Activation, ConvMethod};

use super::Sliding;
use super::axes::Axes;
use super::filter::{Choice, Filter};
use crate::operator::{configured, expect_infos, named};
use crate::ops::narrow::{Operands, check_factors, check_result, check_term, same_kind};
use crate::ops::weights::SharesWeights;
use crate::ops::{Bias, Weights, sort_inputs, staging};
use crate::workspace::Workspace;
use crate::{Context, Operator};

/// Options of [`Conv`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct ConvOptions {
    /// Strides, dilations and padding.
    pub sliding: Sliding,
    /// The number of independent groups of channels. The default is one.
    pub groups: usize,
    /// Whether a tensor that broadcasts to the result is added before the activation.
    pub residual: bool,
    /// The last step.
    pub activation: Activation,
    /// The method to use, instead of the one that should be fastest for the declared shape.
    pub method: Option<ConvMethod>,
}

impl Default for ConvOptions {
    fn default() -> Self {
        Self {
            sliding: Sliding::default(),
            groups: 1,
            residual: false,
            activation: Activation::Identity,
            method: None,
        }
    }
}

setters!(ConvOptions { sliding: Sliding, groups: usize, residual: bool, activation: Activation, method: impl Into<Option<ConvMethod>> });

/// Convolution over one, two or three spatial axes, with bias, residual and activation. It takes
/// [the types of a product](crate::ops#the-types-of-a-product).
///
/// The axes of the weights follow the layout of `src`: `[outputs, inputs / groups, kernel..]`
/// for NCHW, and `[outputs, kernel.., inputs / groups]` for NHWC. Tensors whose channels are
/// innermost in memory are fastest; others take a detour through the workspace.
///
/// The inputs of [`execute`](Operator::execute) are `src`, the weights and the bias if they are
/// not constant, and the residual if there is one.
///
/// ```
/// use acl_runtime::ops::{Conv, ConvOptions, Sliding};
/// use acl_runtime::{Context, Tensor, TensorView};
///
/// let ctx = Context::default();
/// let src = TensorView::new(&[1.0f32, 2.0, 3.0, 4.0], [1, 1, 2, 2])?;
/// let weights = TensorView::new(&[1.0f32, 10.0], [1, 1, 1, 2])?;
/// let options = ConvOptions::default().sliding(Sliding::default().pads([0, 1, 0, 0]));
/// let mut dst = Tensor::zeros(Conv::validate(src.info(), weights.info(), None, &options)?)?;
/// Conv::new(&ctx, src.info(), weights, None, &options)?.run(&ctx, src, dst.view_mut())?;
/// assert_eq!(dst.as_slice::<f32>()?, [10.0, 21.0, 30.0, 43.0]);
/// # Ok::<(), acl_runtime::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Conv {
    pub(super) filter: Filter,
    pub(super) axes: Axes,
    src_type: DataType,
    weights: TensorInfo,
    pub(super) bias: Bias,
    /// A depthwise layer with several outputs for each channel is given that many copies of it.
    pub(super) repeats: usize,
    pub(super) options: ConvOptions,
}

/// [`Conv`] under its usual name, for two spatial axes.
pub type Conv2d = Conv;

/// What follows from the shapes of one run.
pub(super) struct Geometry {
    shape: ConvShape,
    pub(super) origin: [isize; 3],
    pub(super) dst: TensorInfo,
}

fn name(weights: &TensorInfo) -> &'static str {
    match weights.rank() {
        3 => "Conv1d",
        5 => "Conv3d",
        _ => "Conv2d",
    }
}

fn geometry(
    src: &TensorInfo,
    weights: &TensorInfo,
    bias: Option<&TensorInfo>,
    options: &ConvOptions,
) -> Result<Geometry> {
    let (axes, groups) = (Axes::of(src)?, options.groups);
    validate::rank("weights", weights, src.rank())?;
    let [batch, size @ .., channels] = axes.dims(src)?;
    let [outputs, kernel @ .., group_inputs] = axes.dims(weights)?;
    ensure!(
        groups > 0 && outputs.is_multiple_of(groups),
        "weights have {outputs} output channels, which cannot make {groups} groups"
    );
    ensure!(
        group_inputs.checked_mul(groups) == Some(channels),
        "weights have {group_inputs} input channels, but src has {channels} (groups = {groups})"
    );
    bias.map_or(Ok(()), |bias| validate::shape("bias", bias, &[outputs]))?;
    let depth = kernel.iter().product::<usize>() * group_inputs;
    let data_type = check_factors([("src", src), ("weights", weights)], bias, [0, depth])?;
    let (slides, [depth, height, width]) = options.sliding.resolve(axes.spatial(), kernel, size)?;
    let (strides, dilations) =
        (slides.map(|slide| slide.stride), slides.map(|slide| slide.dilation));
    Ok(Geometry {
        shape: ConvShape::new(ConvParams {
            kernel,
            strides,
            dilations,
            groups,
            group_inputs,
            group_outputs: outputs / groups,
        })?,
        origin: slides.map(|slide| -(slide.pads[0] as isize)),
        dst: axes.result(src, [batch, depth, height, width, outputs], data_type)?,
    })
}

/// A depthwise layer as one with a single output for each channel, and how often it needs each
/// channel repeated for that.
fn one_output_each(shape: ConvShape) -> Result<(ConvShape, usize)> {
    if shape.groups == 1 || shape.group_inputs != 1 || shape.group_outputs <= 1 {
        return Ok((shape, 1));
    }
    let single = ConvParams { groups: shape.outputs(), group_outputs: 1, ..*shape };
    Ok((ConvShape::new(single)?, shape.group_outputs))
}

impl Conv {
    /// Checks the operands and describes the result, with the layout and memory order of `src`.
    pub fn validate(
        src: &TensorInfo,
        weights: &TensorInfo,
        bias: Option<&TensorInfo>,
        options: &ConvOptions,
    ) -> Result<TensorInfo> {
        named(name(weights), || Ok(geometry(src, weights, bias, options)?.dst))
    }

    /// Picks the method and its kernels, and packs the weights if they are constant.
    pub fn new<'w>(
        ctx: &Context,
        src: &TensorInfo,
        weights: impl Into<Weights<'w>>,
        bias: Option<Weights<'_>>,
        options: &ConvOptions,
    ) -> Result<Self> {
        let weights = weights.into();
        named(name(weights.info()), || {
            let Geometry { shape, dst, .. } =
                geometry(src, weights.info(), bias.as_ref().map(Weights::info), options)?;
            let (axes, (shape, repeats)) = (Axes::of(src)?, one_output_each(shape)?);
            let constant = weights.constant().map(|view| axes.view(view)).transpose()?;
            let ([outputs @ .., _], src_type) = (axes.dims(&dst)?, src.data_type());
            let kind = (shape, [src_type, weights.info().data_type()]);
            let choice = Choice { forced: options.method, outputs, filters: 1 };
            let filter = Filter::new(ctx, kind, choice, constant.as_ref())?;
            let (bias, options) = (Bias::new(ctx, bias)?, options.clone());
            let parameters = (src, weights.info(), options.clone());
            configured(
                Self {
                    filter,
                    axes,
                    src_type,
                    weights: weights.info().clone(),
                    bias,
                    repeats,
                    options,
                },
                parameters,
            )
        })
    }

    /// The method that was chosen. Unless it was asked for, a transform gives way to
    /// [`Indirect`](ConvMethod::Indirect) on images that are far too small for it.
    pub fn method(&self) -> ConvMethod {
        self.filter.method()
    }

    /// Runs with constant weights and no residual, on images of any batch and size.
    pub fn run(&self, ctx: &Context, src: TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src], &mut [dst]))
    }

    /// Runs with constant weights and a residual.
    pub fn run_with_residual(
        &self,
        ctx: &Context,
        src: TensorView<'_>,
        residual: TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        self.execute(ctx, TensorPack::new(&[src, residual], &mut [dst]))
    }

    fn sort<'i, T>(&self, inputs: &'i [T]) -> Result<(&'i [T; 1], [Option<&'i T>; 3])> {
        sort_inputs(
            inputs,
            [!self.filter.is_packed(), self.bias.is_run_time(), self.options.residual],
        )
    }

    pub(super) fn check(
        &self,
        src: &TensorInfo,
        [weights, bias, residual]: [Option<&TensorInfo>; 3],
    ) -> Result<Geometry> {
        self.axes.expect(src)?;
        same_kind(src, self.src_type)?;
        if let Some(weights) = weights {
            validate::shape("weights", weights, &self.weights.shape())?;
        }
        let geometry = geometry(src, weights.unwrap_or(&self.weights), bias, &self.options)?;
        if let Some(residual) = residual {
            check_term("residual", residual)?;
            named("residual", || residual.broadcast_to(geometry.dst.shape()))?;
        }
        Ok(geometry)
    }

    pub(super) fn workspace(
        &self,
        src: &TensorInfo,
        [weights, bias, residual]: [Option<&TensorInfo>; 3],
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        let addend =
            residual.map(|info| self.axes.info(&info.broadcast_to(dst.shape())?)).transpose()?;
        let (mut src, mut repeating) = (self.axes.info(src)?, 0);
        if self.repeats > 1 {
            src = TensorInfo::new(self.repeated(&src).1, src.data_type())?;
            repeating = staging::copy_bytes(&src);
        }
        let others = [weights, bias, addend.as_ref()];
        Ok(repeating + self.filter.workspace_size(&src, others, &self.axes.info(dst)?, threads))
    }

    /// The residual in the kernels' form.
    pub(super) fn addend<'a>(
        &self,
        residual: Option<&TensorView<'a>>,
        dst: &TensorViewMut<'_>,
    ) -> Result<Option<TensorView<'a>>> {
        residual.map(|view| self.axes.view(&view.broadcast_to(dst.shape())?)).transpose()
    }

    /// Computes `dst`, which was checked against the geometry that has this `origin`.
    pub(super) fn compute<'a>(
        &'a self,
        ctx: &Context,
        (src, origin): (&TensorView<'a>, [isize; 3]),
        [weights, bias, residual]: [Option<&TensorView<'a>>; 3],
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'a>,
        threads: usize,
    ) -> Result<()> {
        let mut src = self.axes.view(src)?;
        if self.repeats > 1 {
            let (apart, merged) = self.repeated(src.info());
            let copy =
                staging::copy(ctx, &src.insert_axis(5)?.broadcast_to(apart)?, &mut workspace)?;
            src = copy.into_view().reshape(merged)?;
        }
        let operands = Operands {
            src,
            weights: weights.map(|view| self.axes.view(view)).transpose()?,
            origin,
            bias: self.bias.view(bias),
            addend: self.addend(residual, &dst)?,
            activation: self.options.activation,
        };
        self.filter.run(ctx, operands, self.axes.view_mut(dst)?, workspace, threads)
    }

    /// Checks `dst` against the usual result.
    pub(super) fn check_result(
        &self,
        dst: &TensorInfo,
        usual: &TensorInfo,
        bias: Option<&TensorView<'_>>,
    ) -> Result<()> {
        let is_bare = !self.options.residual && !self.bias.is_float(bias);
        check_result(dst, usual, self.options.activation, is_bare)
    }

    pub(super) fn flops_for(&self, dst: &TensorInfo) -> u64 {
        let shape = self.filter.shape();
        (2 * dst.element_count() as u64).saturating_mul((shape.group_inputs * shape.taps()) as u64)
    }

    /// The dimensions of `src` with the repeats as an axis of their own, and among the channels.
    fn repeated(&self, src: &TensorInfo) -> ([usize; 6], [usize; 5]) {
        let apart =
            std::array::from_fn(|axis| src.shape().get(axis).map_or(self.repeats, |&dim| dim));
        let [batch, depth, height, width, channels, repeats] = apart;
        (apart, [batch, depth, height, width, channels * repeats])
    }
}

impl SharesWeights for Conv {
    type Options = ConvOptions;

    fn sibling(
        &self,
        ctx: &Context,
        src: &TensorInfo,
        bias: Option<Weights<'_>>,
        options: &ConvOptions,
    ) -> Result<Option<Self>> {
        let is_alike = (options.groups, options.method)
            == (self.options.groups, self.options.method)
            && same_kind(src, self.src_type).and(self.axes.expect(src)).is_ok();
        if !is_alike {
            return Ok(None);
        }
        named(self.name(), || {
            let bias_info = bias.as_ref().map(Weights::info);
            let (shape, _) =
                one_output_each(geometry(src, &self.weights, bias_info, options)?.shape)?;
            let kind = (shape, [self.src_type, self.weights.data_type()]);
            let Some(filter) = self.filter.sliding_as(ctx, kind) else { return Ok(None) };
            let bias = Bias::new(ctx, bias)?;
            let layer = Self { filter, bias, options: options.clone(), ..self.clone() };
            configured(layer, (src, &self.weights, options)).map(Some)
        })
    }
}

impl Operator for Conv {
    fn name(&self) -> &str {
        name(&self.weights)
    }

    fn kernel(&self) -> String {
        self.filter.describe()
    }

    fn output_infos(&self, inputs: &[TensorInfo]) -> Result<Vec<TensorInfo>> {
        named(self.name(), || {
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
        named(self.name(), || {
            let (([src], others), [dst]) = (self.sort(inputs)?, expect_infos(outputs)?);
            self.workspace(src, others, dst, threads)
        })
    }

    fn flops(&self, inputs: &[TensorInfo]) -> u64 {
        let geometry = self.sort(inputs).and_then(|([src], others)| self.check(src, others));
        geometry.map_or(0, |geometry| self.flops_for(&geometry.dst))
    }

    fn execute(&self, ctx: &Context, mut pack: TensorPack<'_, '_>) -> Result<()> {
        named(self.name(), || {
            let (([src], others), [dst]) = (self.sort(pack.inputs)?, pack.take_outputs()?);
            let (infos, threads) = (others.map(|view| view.map(TensorView::info)), ctx.threads());
            let geometry = self.check(src.info(), infos)?;
            self.check_result(dst.info(), &geometry.dst, others[1])?;
            let mut lease =
                ctx.lease(pack.workspace, self.workspace(src.info(), infos, dst.info(), threads)?)?;
            self.compute(ctx, (src, geometry.origin), others, dst, lease.workspace(), threads)
        })
    }
}
