//! Conv.

use acl_kernels::ConvMethod;
use acl_kernels::internal::{ByteSum, ConvParams, ConvShape, Encoding};

use super::sliding::{Purpose, Sliding};
use crate::gemm::{
    Bias, ConvChoice, Factors, GemmPlan, Layer, Operands, PackedGemm, ResidualSum, flops,
};
use crate::image_axes::Axes;
use crate::operator::prelude::*;
use crate::weights::{SharesWeights, Weights};
use crate::workspace::Workspace;

options! {
    /// Options of [`Conv`].
    #[derive(Clone, Debug, PartialEq)]
    pub struct ConvOptions {
        /// Strides, dilations and padding.
        pub sliding: Sliding = Sliding::default(),
        /// The number of independent groups of channels. The default is one.
        pub groups: usize = 1,
        /// Whether a tensor that broadcasts to the result is added before the activation.
        pub residual: bool = false,
        /// The last step.
        pub activation: Activation = Activation::Identity,
        /// The method to use, instead of the one that should be fastest for the declared shape.
        pub method: Option<ConvMethod> = None,
    }
}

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
    pub(super) gemm: PackedGemm,
    pub(super) layer: Layer,
    pub(super) axes: Axes,
    /// The shape that the GEMM computes.
    pub(super) shape: ConvShape,
    /// A depthwise layer with several outputs for each channel is given that many copies of it.
    pub(super) repeats: usize,
    options: ConvOptions,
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
    let divides = groups > 0 && outputs.is_multiple_of(groups);
    ensure!(divides, "weights have {outputs} output channels, which cannot make {groups} groups");
    ensure!(
        group_inputs.checked_mul(groups) == Some(channels),
        "weights have {group_inputs} input channels, but src has {channels} (groups = {groups})"
    );
    bias.map_or(Ok(()), |bias| validate::shape("bias", bias, &[outputs]))?;
    let depth = kernel.iter().product::<usize>() * group_inputs;
    let factors = Factors { names: ["src", "weights"], src, weights, output_axis: 0, depth };
    let data_type = factors.check(bias)?;
    let mut slides = options.sliding.slides(axes.spatial(), kernel)?;
    let [depth, height, width] =
        options.sliding.windows(&mut slides, size, Purpose::Convolution)?;
    let (strides, dilations) = (slides.map(|it| it.stride), slides.map(|it| it.dilation));
    let group_outputs = outputs / groups;
    let params = ConvParams { kernel, strides, dilations, groups, group_inputs, group_outputs };
    Ok(Geometry {
        shape: ConvShape::new(params)?,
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
            let [outputs @ .., _] = axes.dims(&dst)?;
            let ConvOptions { residual: has_residual, activation, .. } = *options;
            let bias = Bias::keep(ctx, bias)?;
            let layer = Layer { bias, has_residual, activation, ..Layer::new(src, &weights) };
            let choice = ConvChoice { shape, forced: options.method, outputs, gemms: 1 };
            let gemm = PackedGemm::conv(ctx, &layer, choice, constant.as_ref())?;
            let conv = Self { gemm, layer, axes, shape, repeats, options: options.clone() };
            configured(conv, (src, weights.info(), options))
        })
    }

    /// The method that was chosen. Unless it was asked for, a transform gives way to
    /// [`Indirect`](ConvMethod::Indirect) on images that are far too small for it.
    pub fn method(&self) -> ConvMethod {
        self.gemm.kind()
    }

    run_methods! {
        /// Runs with constant weights and no residual, on images of any batch and size.
        run(src) -> (dst);
        /// Runs with constant weights and a residual.
        run_with_residual(src, residual) -> (dst);
    }

    /// This layer of 8-bit integers, with a result that is usually of these bytes.
    #[doc(hidden)]
    #[must_use]
    pub fn requantizing(mut self, result: Encoding) -> Self {
        self.layer.result = Some(result);
        self
    }

    /// Such a layer and the sum that follows it as one, with the same bits, if its kernels can do
    /// that. The other term becomes its residual, and the encodings are those of that and of the sum.
    #[doc(hidden)]
    pub fn adding(
        &self,
        [residual, result]: [Encoding; 2],
        activation: Activation,
    ) -> Option<Self> {
        let term = self.layer.result.filter(|_| self.method() != ConvMethod::Depthwise)?;
        let sum = ByteSum::new([term, residual, result], 1.0, activation.as_clamp()?)?;
        let mut conv = self.clone().requantizing(result);
        (conv.layer.has_residual, conv.layer.residual_sum) =
            (true, Some(ResidualSum { term, sum }));
        Some(conv)
    }

    /// Checks the operands of a run. The result has its channels innermost.
    pub(super) fn geometry(
        &self,
        src: &TensorInfo,
        weights: Option<&TensorInfo>,
        bias: Option<&TensorInfo>,
    ) -> Result<Geometry> {
        self.axes.expect(src)?;
        let geometry = geometry(src, self.layer.weights_or(weights)?, bias, &self.options)?;
        let mut dst = self.axes.channels_innermost(geometry.dst)?;
        if let Some(Encoding { data_type, affine: Some((scale, zero_point)) }) = self.layer.result {
            let quantization = Quantization::per_tensor(scale, zero_point)?;
            dst = dst.dense_like(dst.shape(), data_type)?.with_quantization(quantization)?;
        }
        Ok(Geometry { dst, ..geometry })
    }

    /// The products in each sum.
    pub(super) fn depth(&self) -> usize {
        self.shape.taps() * self.shape.group_inputs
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
            && self.layer.check_src(src).and(self.axes.expect(src)).is_ok();
        if !is_alike {
            return Ok(None);
        }
        named(self.name(), || {
            let geometry =
                geometry(src, &self.layer.weights, bias.as_ref().map(Weights::info), options)?;
            let (shape, _) = one_output_each(geometry.shape)?;
            let gemm = match shape == self.shape {
                true => Some(self.gemm.clone()),
                false => self.gemm.reshaped(ctx, &self.layer, shape),
            };
            let Some(gemm) = gemm else { return Ok(None) };
            let ConvOptions { residual: has_residual, activation, .. } = *options;
            let bias = Bias::keep(ctx, bias)?;
            let layer = Layer { bias, has_residual, activation, ..self.layer.clone() };
            let conv = Self { gemm, layer, shape, options: options.clone(), ..*self };
            configured(conv, (src, &self.layer.weights, options)).map(Some)
        })
    }
}

pub(crate) struct ConvPlan {
    gemm: GemmPlan,
    origin: [isize; 3],
    /// The source with each channel repeated, if the layer needs that.
    repeated: Option<TensorReservation>,
}

impl Definition for Conv {
    const NAME: &str = "Conv";
    type Plan = ConvPlan;

    fn display_name(&self) -> &str {
        name(&self.layer.weights)
    }

    fn variant(&self) -> String {
        self.gemm.describe()
    }

    fn plan(&self, planner: &mut Planner<'_>) -> Result<ConvPlan> {
        let operands = self.layer.infos(planner)?;
        let Geometry { origin, dst: usual, .. } =
            self.geometry(&operands.src, operands.weights.as_ref(), operands.bias.as_ref())?;
        planner.count_flops(flops(&usual, self.depth()));
        let dst = self.layer.output(planner, &operands, usual)?;
        self.plan_run(operands, origin, &dst, &mut planner.budget)
    }

    fn compute(&self, plan: &ConvPlan, run: &mut Run<'_>) -> Result<()> {
        let (operands, dst) = (self.layer.views(run), run.output(0));
        self.compute_run(run.ctx, plan, operands, dst, run.workspace.reborrow())
    }
}

/// A run by itself, or as a part of a chain.
impl Conv {
    /// For operands that have been checked.
    pub(super) fn plan_run(
        &self,
        mut operands: Operands<TensorInfo>,
        origin: [isize; 3],
        dst: &TensorInfo,
        budget: &mut Budget,
    ) -> Result<ConvPlan> {
        operands.addend = operands.addend.map(|it| it.broadcast_to(dst.shape())).transpose()?;
        operands = operands.rearranged(|info| self.axes.info(info))?;

        let mut repeated = None;
        if self.repeats > 1 {
            let mut dims = PerAxis::from(&*operands.src.shape());
            dims[4] *= self.repeats;
            operands.src = encoded_like(dims, &operands.src)?;
            repeated = Some(budget.reserve_tensor(operands.src.clone()));
        }
        let gemm = self.gemm.plan(&operands, &self.axes.info(dst)?, budget)?;
        Ok(ConvPlan { gemm, origin, repeated })
    }

    pub(super) fn compute_run<'a>(
        &self,
        ctx: &Context,
        plan: &ConvPlan,
        mut operands: Operands<TensorView<'a>>,
        dst: TensorViewMut<'_>,
        mut workspace: Workspace<'a>,
    ) -> Result<()> {
        operands.addend = operands.addend.map(|it| it.broadcast_to(dst.shape())).transpose()?;
        operands = operands.rearranged(|view| self.axes.view(view))?;
        operands.origin = plan.origin;
        if let Some(repeated) = &plan.repeated {
            let mut repeated = workspace.claim(repeated)?;
            let apart: PerAxis<_> =
                operands.src.shape().iter().copied().chain([self.repeats]).collect();
            let src = operands.src.insert_axis(5)?.broadcast_to(apart)?;
            copy_strided(ctx, &src, repeated.view_mut().reshape(apart)?)?;
            operands.src = repeated.into_view();
        }
        self.gemm.compute(ctx, &plan.gemm, operands, self.axes.view_mut(dst)?, workspace)
    }
}
