//! ConvTranspose.

use acl_core::internal::Buffer;
use acl_kernels::internal::{ConvParams, ConvShape};

use super::phases::{Phase, Placement, phases, regroup, select};
use super::sliding::{Pads, Sliding, per_axis};
use crate::gemm::{Bias, ConvChoice, Factors, Layer, Operands, flops};
use crate::image_axes::Axes;
use crate::operator::prelude::*;
use crate::weights::{SharesWeights, Weights};
use crate::workspace::Lease;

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

fn placement(
    src: &TensorInfo,
    weights: &TensorInfo,
    bias: Option<&TensorInfo>,
    options: &ConvTransposeOptions,
) -> Result<(Placement, TensorInfo)> {
    let (axes, groups, sliding) = (Axes::of(src)?, options.groups, &options.sliding);
    validate::rank("weights", weights, src.rank())?;
    let mut dims = axes.dims(src)?;
    let [inputs, kernel @ .., group_outputs] = axes.dims(weights)?;
    ensure!(inputs == dims[4], "weights have {inputs} input channels, but src has {}", dims[4]);
    let divides = groups > 0 && inputs.is_multiple_of(groups);
    ensure!(divides, "{inputs} input channels cannot make {groups} groups");
    dims[4] = group_outputs.saturating_mul(groups);
    bias.map_or(Ok(()), |bias| validate::shape("bias", bias, &[dims[4]]))?;
    let output_axis = axes.channels();
    let depth = kernel.iter().product::<usize>() * (inputs / groups);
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
    Ok((Placement { slides, cut }, axes.result(src, dims, data_type)?))
}

fn bytes_of(info: &TensorInfo) -> usize {
    info.element_count() * info.data_type().size()
}

impl ConvTranspose {
    /// Checks the operands and describes the result, with the layout and memory order of `src`.
    pub fn validate(
        src: &TensorInfo,
        weights: &TensorInfo,
        bias: Option<&TensorInfo>,
        options: &ConvTransposeOptions,
    ) -> Result<TensorInfo> {
        named(Self::NAME, || Ok(placement(src, weights, bias, options)?.1))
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
            let (Placement { slides, .. }, _) =
                placement(src, weights.info(), bias.as_ref().map(Weights::info), options)?;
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
            let choice = ConvChoice { shape, forced: None, outputs, gemms: 1 };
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
    placement: Placement,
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
        format!("{} x {}", phases.len(), phases[0].gemm.describe())
    }

    fn plan(&self, planner: &mut Planner<'_>) -> Result<TransposePlan> {
        let mut infos = self.layer.infos(planner)?;
        self.axes.expect(&infos.src)?;
        let weights = self.layer.weights_or(infos.weights.as_ref())?;
        let (placement, usual) =
            placement(&infos.src, weights, infos.bias.as_ref(), &self.options)?;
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
            for (axis, along) in (1..).zip(placement.outputs(phase.taps, &dst.shape())) {
                part = part.step_along(axis, along.first, along.count, along.stride)?;
            }
            let (_, budget) = phase.plan(&infos, &part, planner.budget.threads())?;
            most = most.max(budget.bytes());
        }
        let regrouped = planner.budget.reserve(infos.weights.as_ref().map_or(0, bytes_of));
        Ok(TransposePlan { placement, infos, regrouped, workspace: planner.budget.reserve(most) })
    }

    fn compute(&self, plan: &TransposePlan, run: &mut Run<'_>) -> Result<()> {
        let (ctx, mut dst) = (run.ctx, self.axes.view_mut(run.output(0))?);
        let mut whole = self.layer.views(run).rearranged(|view| self.axes.view(view))?;
        if let Some(weights) = &mut whole.weights {
            *weights = regroup(ctx, weights, self.options.groups, run.claim(&plan.regrouped)?)?;
        }
        let workspace = run.claim(&plan.workspace)?;
        for phase in &self.phases {
            let (mut operands, dims) = (whole.clone(), dst.shape());
            let mut part = dst.view_mut();
            for (i, along) in plan.placement.outputs(phase.taps, &dims).into_iter().enumerate() {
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
            let mut lease = Lease::new(ctx, Some(&mut *workspace), budget.bytes())?;
            phase.gemm.compute(ctx, &gemm, operands, part, lease.workspace())?;
        }
        Ok(())
    }
}
