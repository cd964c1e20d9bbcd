//! ConvTranspose, as one ordinary convolution for each phase of the stride.
//!
//! The outputs whose position has one remainder modulo the stride all use the same taps. They are
//! a convolution with those taps reversed, written to a strided view, so no zero is multiplied.

use acl_core::Granularity;
use acl_core::internal::Buffer;
use acl_kernels::internal::{ConvParams, ConvShape};

use super::sliding::{Slide, per_axis};
use super::{Pads, Sliding};
use crate::engine::copy_strided;
use crate::gemm::{Bias, ConvChoice, Engine, Factors, GemmPlan, Layer, Operands, flops};
use crate::image_axes::Axes;
use crate::numeric::encoded_like;
use crate::operator::prelude::*;
use crate::weights::{SharesWeights, Weights};

options! {
    /// Options of [`ConvTranspose`].
    #[derive(Clone, Debug, PartialEq)]
    pub struct ConvTransposeOptions {
        /// Those of the convolution that this transposes: pads are cut off the result, and `Same`
        /// makes it `size * stride`.
        pub sliding: Sliding = Sliding::default(),
        /// Outputs to add at the end of each spatial axis. Empty means none.
        pub output_padding: Vec<usize> = Vec::new(),
        /// The spatial sizes of the result, from which the pads then follow. Empty means free.
        pub output_size: Vec<usize> = Vec::new(),
        /// The number of independent groups of channels. The default is one.
        pub groups: usize = 1,
        /// The last step.
        pub activation: Activation = Activation::Identity,
    }
}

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
    /// If some outputs have no taps, a first phase writes the bias everywhere.
    phases: Vec<Phase>,
    layer: Layer,
    axes: Axes,
    options: ConvTransposeOptions,
}

/// One of the convolutions.
#[derive(Clone, Debug)]
struct Phase {
    /// Absent for the phase that has no inputs and covers all outputs.
    taps: Option<Taps>,
    /// The dimensions of its weights.
    weights: [usize; 5],
    engine: Engine,
}

impl Phase {
    /// Plans the phase, with a budget of its own. Infos are in the kernels' form.
    fn plan(
        &self,
        whole: &Operands<TensorInfo>,
        dst: &TensorInfo,
        threads: usize,
    ) -> Result<(GemmPlan, Budget)> {
        let (mut operands, mut budget) = (whole.clone(), Budget::new(threads));
        if let Some(weights) = &mut operands.weights {
            *weights = TensorInfo::new(self.weights, weights.data_type())?;
        }
        if self.taps.is_none() {
            operands.src = operands.src.narrow(4, 0..0)?;
        }
        Ok((self.engine.plan(&operands, dst, &mut budget)?, budget))
    }
}

/// The taps that reach one phase of the outputs: along each axis, `count` of them, `step` apart
/// and ending at `last`.
#[derive(Clone, Copy, Debug)]
struct Taps {
    last: [usize; 3],
    count: [usize; 3],
    step: [usize; 3],
}

/// Those taps out of regrouped weights, reversed. For none, it is no inputs but all the scales.
fn select<'a>(weights: &TensorView<'a>, taps: Option<Taps>) -> Result<TensorView<'a>> {
    let Some(Taps { last, count, step }) = taps else {
        return (1..4).try_fold(weights.narrow(4, 0..0)?, |view, axis| view.narrow(axis, 0..1));
    };
    (0..3).try_fold(weights.clone(), |view, i| {
        view.step_along(1 + i, last[i], count[i], -(step[i] as isize))
    })
}

/// The outputs of a phase along one axis, and where its first window starts.
struct Outputs {
    first: usize,
    count: usize,
    stride: isize,
    origin: isize,
}

/// Where the windows of one run lie.
pub(crate) struct Geometry {
    slides: [Slide; 3],
    /// What is cut off the start of each axis. It is negative if the result is larger.
    cut: [isize; 3],
}

impl Geometry {
    /// The outputs of a phase, among those of a result of these five dimensions.
    fn outputs(&self, taps: Option<Taps>, dst: &[usize]) -> [Outputs; 3] {
        std::array::from_fn(|i| {
            let Some(taps) = taps else {
                return Outputs { first: 0, count: dst[1 + i], stride: 1, origin: 0 };
            };
            // The last tap takes input `j` to output `reach + j * stride`.
            let reach = (taps.last[i] * self.slides[i].dilation) as isize - self.cut[i];
            let stride = self.slides[i].stride as isize;
            let first = reach.rem_euclid(stride) as usize;
            let count = dst[1 + i].saturating_sub(first).div_ceil(stride as usize);
            Outputs { first, count, stride, origin: -reach.div_euclid(stride) }
        })
    }
}

fn geometry(
    src: &TensorInfo,
    weights: &TensorInfo,
    bias: Option<&TensorInfo>,
    options: &ConvTransposeOptions,
) -> Result<(Geometry, TensorInfo)> {
    let (axes, groups, sliding) = (Axes::of(src)?, options.groups, &options.sliding);
    validate::rank("weights", weights, src.rank())?;
    let mut dims = axes.dims(src)?;
    let [inputs, kernel @ .., group_outputs] = axes.dims(weights)?;
    ensure!(inputs == dims[4], "weights have {inputs} input channels, but src has {}", dims[4]);
    let divides = groups > 0 && inputs.is_multiple_of(groups);
    ensure!(divides, "{inputs} input channels cannot make {groups} groups");
    dims[4] = group_outputs.saturating_mul(groups);
    bias.map_or(Ok(()), |bias| validate::shape("bias", bias, &[dims[4]]))?;
    let (output_axis, depth) =
        (axes.channels(), kernel.iter().product::<usize>() * (inputs / groups));
    let factors = Factors { names: ["src", "weights"], src, weights, output_axis, depth };
    let data_type = factors.check(bias)?;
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
    Ok((Geometry { slides, cut }, axes.result(src, dims, data_type)?))
}

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

fn bytes_of(info: &TensorInfo) -> usize {
    info.element_count() * info.data_type().size()
}

/// Copies `[inputs, kernel.., group outputs]` to `[outputs, kernel.., group inputs]`.
fn regroup<'a>(
    ctx: &Context,
    weights: &TensorView<'_>,
    groups: usize,
    room: &'a mut [u8],
) -> Result<TensorView<'a>> {
    let shape = weights.shape();
    let (inputs, outputs) = (shape[0] / groups, shape[4]);
    let split = weights.reshape([groups, inputs, shape[1], shape[2], shape[3], outputs])?;
    let split = split.permute(&[0, 5, 2, 3, 4, 1])?;
    let mut copy = TensorViewMut::from_bytes(room, encoded_like(split.shape(), split.info())?)?;
    copy_strided(ctx, &split, copy.view_mut())?;
    let copy =
        copy.into_view().reshape([groups * outputs, shape[1], shape[2], shape[3], inputs])?;
    let Some(shared) = weights.info().quantization().filter(|it| it.as_per_tensor().is_none())
    else {
        return Ok(copy);
    };
    let (scales, zero_points) =
        (shared.scales().repeat(groups), shared.zero_points().repeat(groups));
    let per_output = Granularity::PerChannel { axis: 0 };
    copy.with_quantization(Quantization::new(per_output, scales, zero_points)?)
}

/// The phases of a layer whose weights, if they are constant, have been regrouped.
fn phases(
    ctx: &Context,
    layer: &Layer,
    slides: [Slide; 3],
    choice: ConvChoice,
    weights: Option<&TensorView<'_>>,
) -> Result<Vec<Phase>> {
    let common = slides.map(|slide| greatest_common_divisor(slide.stride, slide.dilation));
    let step = [0, 1, 2].map(|i| slides[i].stride / common[i]);
    let dilations = [0, 1, 2].map(|i| slides[i].dilation / common[i]);
    let firsts = Shape::new([0, 1, 2].map(|i| step[i].min(slides[i].taps)))?;
    let all_taps = Window::from(firsts).indices().map(|first| {
        let count = [0, 1, 2].map(|i| (slides[i].taps - first[i]).div_ceil(step[i]));
        let last = [0, 1, 2].map(|i| first[i] + (count[i] - 1) * step[i]);
        Some(Taps { last, count, step })
    });
    let has_gaps = (0..3).any(|i| firsts[i] < slides[i].stride);

    let (one_tap, outputs) = (ConvParams { dilations, ..*choice.shape }, choice.shape.outputs());
    let phase = |taps: Option<Taps>| {
        let shape = ConvShape::new(match taps {
            Some(taps) => ConvParams { kernel: taps.count, ..one_tap },
            None => ConvParams { groups: 1, group_inputs: 0, group_outputs: outputs, ..one_tap },
        })?;
        let choice = ConvChoice { shape, engines: firsts.element_count().max(1), ..choice };
        let own = weights.map(|weights| select(weights, taps)).transpose()?;
        let engine = Engine::conv(ctx, layer, choice, own.as_ref())?;
        let [depth, height, width] = shape.kernel;
        Ok(Phase { taps, weights: [outputs, depth, height, width, shape.group_inputs], engine })
    };
    has_gaps.then_some(None).into_iter().chain(all_taps).map(phase).collect()
}

impl ConvTranspose {
    /// Checks the operands and describes the result, with the layout and memory order of `src`.
    pub fn validate(
        src: &TensorInfo,
        weights: &TensorInfo,
        bias: Option<&TensorInfo>,
        options: &ConvTransposeOptions,
    ) -> Result<TensorInfo> {
        named(Self::NAME, || Ok(geometry(src, weights, bias, options)?.1))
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
        named(Self::NAME, || {
            let (Geometry { slides, .. }, _) =
                geometry(src, weights.info(), bias.as_ref().map(Weights::info), options)?;
            let (axes, groups) = (Axes::of(src)?, options.groups);
            let (bias, activation) = (Bias::keep(ctx, bias)?, options.activation);
            let layer = Layer { bias, activation, ..Layer::new(src, &weights) };

            let constant = weights.constant().map(|view| axes.view(view)).transpose()?;
            let mut room = Buffer::zeroed(constant.as_ref().map_or(0, |it| bytes_of(it.info())))?;
            let constant = constant.map(|it| regroup(ctx, &it, groups, &mut room)).transpose()?;
            let [outputs @ .., inputs] = axes.dims(src)?;
            let shape = ConvShape::new(ConvParams {
                kernel: [1; 3],
                strides: [1; 3],
                dilations: [1; 3],
                groups,
                group_inputs: inputs / groups,
                group_outputs: axes.dims(weights.info())?[4],
            })?;
            let choice = ConvChoice { shape, forced: None, outputs, engines: 1 };
            let phases = phases(ctx, &layer, slides, choice, constant.as_ref())?;
            let operator = Self { phases, layer, axes, options: options.clone() };
            configured(operator, (src, weights.info(), options))
        })
    }

    run_methods! {
        /// Runs with constant weights, on images of any batch and size.
        run(src) -> (dst);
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
        if !same_phases || src.data_type() != self.layer.src_type || self.axes.expect(src).is_err()
        {
            return Ok(None);
        }
        Self::validate(src, &self.layer.weights, bias.as_ref().map(Weights::info), options)?;
        let (bias, activation) = (Bias::keep(ctx, bias)?, options.activation);
        let layer = Layer { bias, activation, ..self.layer.clone() };
        let operator = Self { layer, options: options.clone(), ..self.clone() };
        configured(operator, (src, &self.layer.weights, options)).map(Some)
    }
}

pub(crate) struct TransposePlan {
    geometry: Geometry,
    /// The operands that each phase is planned from, once more, when its turn comes.
    infos: Operands<TensorInfo>,
    regrouped: Reservation<u8>,
    /// A workspace that suits any phase.
    workspace: Reservation<u8>,
}

impl Definition for ConvTranspose {
    const NAME: &str = "ConvTranspose";
    type Plan = TransposePlan;

    fn variant(&self) -> String {
        let phases = &self.phases[usize::from(self.phases[0].taps.is_none())..];
        format!("{} x {}", phases.len(), phases[0].engine.describe())
    }

    fn plan(&self, planner: &mut Planner<'_>) -> Result<TransposePlan> {
        let mut infos = self.layer.infos(planner)?;
        self.axes.expect(&infos.src)?;
        let weights = self.layer.weights_or(infos.weights.as_ref())?;
        let (geometry, usual) = geometry(&infos.src, weights, infos.bias.as_ref(), &self.options)?;
        planner.count_flops(flops(&infos.src, weights.element_count() / weights.shape()[0].max(1)));
        let dst = self.layer.output(planner, &infos, self.axes.channels_innermost(usual)?)?;

        // Every phase wants adjacent channels, so they are staged once for all.
        let rows = self.axes.staging(Staging::ROWS);
        planner.stage_input(0, rows);
        planner.stage_output(0, rows);
        infos.src = self.axes.info(&rows.applied_to(&infos.src)?)?;
        let (dst, mut most) = (self.axes.info(&rows.applied_to(&dst)?)?, 0);
        for phase in &self.phases {
            let mut part = dst.clone();
            for (axis, along) in (1..).zip(geometry.outputs(phase.taps, &dst.shape())) {
                part = part.step_along(axis, along.first, along.count, along.stride)?;
            }
            let (_, budget) = phase.plan(&infos, &part, planner.budget.threads())?;
            most = most.max(budget.bytes());
        }
        let regrouped = planner.budget.reserve(infos.weights.as_ref().map_or(0, bytes_of));
        Ok(TransposePlan { geometry, infos, regrouped, workspace: planner.budget.reserve(most) })
    }

    fn compute(&self, plan: TransposePlan, run: &mut Run<'_>) -> Result<()> {
        let (ctx, mut dst) = (run.ctx, self.axes.view_mut(run.output(0))?);
        let mut whole = self.layer.views(run).rearranged(|view| self.axes.view(view))?;
        if let Some(weights) = &mut whole.weights {
            *weights = regroup(ctx, weights, self.options.groups, run.claim(plan.regrouped)?)?;
        }
        let workspace = run.claim(plan.workspace)?;
        for phase in &self.phases {
            let (mut operands, dims) = (whole.clone(), dst.shape());
            let mut part = dst.view_mut();
            for (i, along) in plan.geometry.outputs(phase.taps, &dims).into_iter().enumerate() {
                part = part.step_along(1 + i, along.first, along.count, along.stride)?;
                operands.origin[i] = along.origin;
            }
            if part.info().is_empty() {
                continue;
            }
            operands.weights = operands.weights.map(|it| select(&it, phase.taps)).transpose()?;
            if phase.taps.is_none() {
                operands.src = operands.src.narrow(4, 0..0)?;
            }
            let (gemm, budget) = phase.plan(&plan.infos, part.info(), ctx.threads())?;
            let mut lease = ctx.lease(Some(&mut *workspace), budget.bytes())?;
            phase.engine.compute(ctx, gemm, operands, part, lease.workspace())?;
        }
        Ok(())
    }
}
