//! Conv.

use acl_core::internal::ensure;
use acl_core::{
    DataType, Result, Shape, TensorInfo, TensorPack, TensorView, TensorViewMut, validate,
};
use acl_kernels::internal::ConvShape;
use acl_kernels::{Activation, ConvMethod};

use super::Sliding;
use super::axes::Axes;
use super::filter::{Filter, Operands};
use crate::operator::{configured, expect_infos, named};
use crate::ops::{Adjacent, Bias, Weights, sort_inputs, staging};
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

/// Convolution in `f32` over one, two or three spatial axes, with bias, residual and activation.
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
#[derive(Debug)]
pub struct Conv {
    pub(super) filter: Filter,
    pub(super) axes: Axes,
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
    validate::data_type("src", src, &[DataType::F32])?;
    validate::data_type("weights", weights, &[DataType::F32])?;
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
    if let Some(bias) = bias {
        validate::matches("bias", bias, &TensorInfo::new([outputs], DataType::F32)?)?;
    }
    let (slides, [depth, height, width]) = options.sliding.resolve(axes.spatial(), kernel, size)?;
    let (strides, dilations) =
        (slides.map(|slide| slide.stride), slides.map(|slide| slide.dilation));
    Ok(Geometry {
        shape: ConvShape {
            kernel,
            strides,
            dilations,
            groups,
            group_inputs,
            group_outputs: outputs / groups,
        },
        origin: slides.map(|slide| -(slide.pads[0] as isize)),
        dst: axes.result(src, [batch, depth, height, width, outputs], DataType::F32)?,
    })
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
            let Geometry { mut shape, dst, .. } =
                geometry(src, weights.info(), bias.as_ref().map(Weights::info), options)?;
            let (axes, mut repeats) = (Axes::of(src)?, 1);
            if shape.groups > 1 && shape.group_inputs == 1 && shape.group_outputs > 1 {
                (repeats, shape) = (
                    shape.group_outputs,
                    ConvShape { groups: shape.outputs(), group_outputs: 1, ..shape },
                );
            }
            let constant = match &weights {
                Weights::Constant(view) => Some(axes.view(view)?),
                Weights::RunTime(_) => None,
            };
            let [outputs @ .., _] = axes.dims(&dst)?;
            let filter = Filter::new(ctx, shape, options.method, outputs, constant.as_ref())?;
            let (bias, options) = (Bias::new(bias)?, options.clone());
            let parameters = (src, weights.info(), options.clone());
            configured(
                Self { filter, axes, weights: weights.info().clone(), bias, repeats, options },
                parameters,
            )
        })
    }

    /// The method that was chosen.
    pub fn method(&self) -> ConvMethod {
        self.filter.kernel.method()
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
            [self.filter.packed().is_none(), self.bias.is_run_time(), self.options.residual],
        )
    }

    pub(super) fn check(
        &self,
        src: &TensorInfo,
        [weights, bias, residual]: [Option<&TensorInfo>; 3],
    ) -> Result<Geometry> {
        self.axes.expect(src)?;
        if let Some(weights) = weights {
            validate::shape("weights", weights, &self.weights.shape())?;
        }
        let geometry = geometry(src, weights.unwrap_or(&self.weights), bias, &self.options)?;
        if let Some(residual) = residual {
            validate::data_type("residual", residual, &[DataType::F32])?;
            named("residual", || residual.broadcast_to(geometry.dst.shape()))?;
        }
        Ok(geometry)
    }

    pub(super) fn workspace(
        &self,
        src: &TensorInfo,
        [_, bias, residual]: [Option<&TensorInfo>; 3],
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<usize> {
        let residual =
            residual.map(|info| self.axes.info(&info.broadcast_to(dst.shape())?)).transpose()?;
        let dst = self.axes.info(dst)?;
        let staged: usize = [bias, residual.as_ref(), Some(&dst)]
            .into_iter()
            .flatten()
            .map(|info| Adjacent::Rows.bytes(info))
            .sum();
        Ok(staged + self.source_bytes(src)? + self.filter.workspace_size(dst.shape()[3], threads))
    }

    /// The workspace that [`source`](Self::source) takes.
    pub(super) fn source_bytes(&self, src: &TensorInfo) -> Result<usize> {
        let src = self.axes.info(src)?;
        Ok(match (self.repeats, self.filter.kernel.needs_adjacent_channels()) {
            (1, true) => Adjacent::Rows.bytes(&src),
            (1, false) => 0,
            _ => staging::copy_bytes(&src.insert_axis(5)?.broadcast_to(self.repeated(&src))?),
        })
    }

    /// `src` as the filter reads it.
    pub(super) fn source<'a>(
        &self,
        ctx: &Context,
        src: &TensorView<'a>,
        workspace: &mut Workspace<'a>,
    ) -> Result<TensorView<'a>> {
        let src = self.axes.view(src)?;
        match (self.repeats, self.filter.kernel.needs_adjacent_channels()) {
            (1, true) => Adjacent::Rows.read(ctx, src, workspace),
            (1, false) => Ok(src),
            _ => {
                let dims @ [batch, depth, height, width, channels, repeats] =
                    self.repeated(src.info());
                let copy = staging::copy(ctx, &src.insert_axis(5)?.broadcast_to(dims)?, workspace)?;
                copy.into_view().reshape([batch, depth, height, width, channels * repeats])
            }
        }
    }

    /// The residual as the filter reads it.
    pub(super) fn addend<'a>(
        &self,
        ctx: &Context,
        residual: Option<&TensorView<'a>>,
        dst: &Shape,
        workspace: &mut Workspace<'a>,
    ) -> Result<Option<TensorView<'a>>> {
        residual
            .map(|view| {
                Adjacent::Rows.read(ctx, self.axes.view(&view.broadcast_to(dst)?)?, workspace)
            })
            .transpose()
    }

    /// Computes `dst`, which was checked.
    pub(super) fn compute<'a>(
        &'a self,
        ctx: &Context,
        src: &TensorView<'a>,
        others @ [weights, bias, residual]: [Option<&TensorView<'a>>; 3],
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'a>,
        threads: usize,
    ) -> Result<()> {
        let geometry = self.check(src.info(), others.map(|view| view.map(TensorView::info)))?;
        let operands = Operands {
            src: self.source(ctx, src, &mut workspace)?,
            weights: weights.map(|view| self.axes.view(view)).transpose()?,
            origin: geometry.origin,
            bias: self.bias.values(ctx, bias, &mut workspace)?,
            addend: self.addend(ctx, residual, &dst.shape(), &mut workspace)?,
            activation: self.options.activation,
        };
        Adjacent::Rows.write(ctx, self.axes.view_mut(dst)?, workspace, |dst, workspace| {
            self.filter.run(ctx, &operands, dst, workspace, threads)
        })
    }

    pub(super) fn flops_for(&self, dst: &TensorInfo) -> u64 {
        let shape = self.filter.kernel.shape();
        (2 * dst.element_count() as u64).saturating_mul((shape.group_inputs * shape.taps()) as u64)
    }

    fn repeated(&self, src: &TensorInfo) -> [usize; 6] {
        std::array::from_fn(|axis| src.shape().get(axis).map_or(self.repeats, |&dim| dim))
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
            validate::matches("dst", dst.info(), &self.check(src.info(), infos)?.dst)?;
            let mut lease =
                ctx.lease(pack.workspace, self.workspace(src.info(), infos, dst.info(), threads)?)?;
            self.compute(ctx, src, others, dst, lease.workspace(), threads)
        })
    }
}
