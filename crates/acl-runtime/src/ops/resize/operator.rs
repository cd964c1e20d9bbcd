//! Resize: the passes over the axes.

use super::blend::Blend;
use super::sampling::Sampling;
use super::{Interpolation, ResizeOptions, sparse};
use crate::engine::{SHORT_ROW, Slices, convert_values};
use crate::numeric::is_quantized;
use crate::operator::prelude::*;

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

typed_methods!(Resize(src; options: &ResizeOptions), |_| Self { options: options.clone() });

impl Resize {
    /// Resamples one axis, between contiguous tensors.
    fn resample(
        &self,
        ctx: &Context,
        sampling: &Sampling,
        blend: Blend<'_>,
        src: &TensorView<'_>,
        dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let (count, len) = (sampling.size, src.shape()[sampling.axis + 1..].iter().product());
        let outside = self.options.extrapolation;
        if !matches!(self.options.interpolation, Interpolation::Nearest(_)) {
            let slices = Slices { elements: src.as_slice()?, count, len, outside };
            return blend.run(ctx, slices, dst.into_slice()?);
        }
        for_element_type!(src.info().data_type(), T => {
            let slices = Slices::<T> { elements: src.as_slice()?, count, len, outside: outside.cast() };
            slices.take(ctx, blend.positions, dst.into_slice()?)
        })
    }
}

pub(crate) struct ResizePlan {
    /// The memory order of `src`, which the passes take the axes in.
    order: PerAxis<usize>,
    passes: ArrayVec<Pass, MAX_RANK>,
    /// Whether plain integers are blended in `f32`, and so must be rounded.
    rounds: bool,
}

struct Pass {
    table: Table,
    /// That of the innermost axis, if the pass takes it too.
    columns: Option<Table>,
    /// The last pass writes `dst` instead.
    result: Option<TensorReservation>,
}

/// Room for the taps of one axis.
struct Table {
    sampling: Sampling,
    positions: Reservation<usize>,
    weights: Reservation<f32>,
}

impl Table {
    fn reserve(sampling: Sampling, options: &ResizeOptions, budget: &mut Budget) -> Self {
        let entries = sampling.len.saturating_mul(sampling.taps(options));
        Self { sampling, positions: budget.reserve(entries), weights: budget.reserve(entries) }
    }

    fn fill<'a>(&self, options: &ResizeOptions, run: &mut Run<'a>) -> Result<Blend<'a>> {
        let (positions, weights) = (run.claim(&self.positions)?, run.claim(&self.weights)?);
        self.sampling.tabulate(options, positions, weights);
        Ok(Blend { positions, weights, taps: self.sampling.taps(options) })
    }
}

impl Definition for Resize {
    const NAME: &str = "Resize";
    type Plan = ResizePlan;

    fn plan(&self, planner: &mut Planner<'_>) -> Result<ResizePlan> {
        let ([src], options) = (planner.inputs()?, &self.options);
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
        // Smith's rule orders the passes: shrinking first and growing last, but with the innermost
        // axis, whose taps take longer, nearer the middle.
        let urgency = |it: &Sampling| {
            let slice: usize = order[it.axis + 1..].iter().map(|&axis| src.shape()[axis]).product();
            let cost = it.taps(options) as f64 * if slice < SHORT_ROW { 4.0 } else { 1.0 };
            (1.0 - it.size as f64 / it.len as f64) / cost
        };
        samplings.reverse();
        samplings.sort_by(|a, b| urgency(a).total_cmp(&urgency(b)));
        planner.output("dst", src.dense_like(dims, src.data_type())?)?;

        let copies =
            matches!(options.interpolation, Interpolation::Nearest(_)) && !is_quantized(src);
        let (staging, data_type) = match copies {
            true => (Staging::CONTIGUOUS, src.data_type()),
            false => (Staging::F32_CONTIGUOUS, DataType::F32),
        };
        if !samplings.is_empty() {
            planner.stage_all(staging.in_order(&order));
        }
        let mut dims = PerAxis::from(&*src.permute(&order)?.shape());
        let (mut passes, budget) = (ArrayVec::new(), &mut planner.budget);
        let mut left = &samplings[..];
        while let Some(&sampling) = left.split_off_first() {
            let columns =
                left.first().filter(|next| sparse::suits([&sampling, next], dims.len(), options));
            left = &left[usize::from(columns.is_some())..];
            for sampling in [&sampling].into_iter().chain(columns) {
                dims[sampling.axis] = sampling.len;
            }
            let result = TensorInfo::new(dims, data_type)?;
            passes.push(Pass {
                table: Table::reserve(sampling, options, budget),
                columns: columns.map(|&columns| Table::reserve(columns, options, budget)),
                result: (!left.is_empty()).then(|| budget.reserve_tensor(result)),
            });
        }
        let rounds = !copies && src.data_type().is_integer() && !is_quantized(src);
        Ok(ResizePlan { order, passes, rounds })
    }

    fn compute(&self, plan: &ResizePlan, run: &mut Run<'_>) -> Result<()> {
        if plan.passes.is_empty() {
            return convert_values(run.ctx, run.input(0), run.output(0));
        }
        let mut src = run.input(0).permute(&plan.order)?;
        for Pass { table, columns, result } in &plan.passes {
            let blend = table.fill(&self.options, run)?;
            let columns = columns.as_ref().map(|it| it.fill(&self.options, run)).transpose()?;
            let mut dst = run.target(result)?;
            if result.is_none() {
                dst = dst.permute(&plan.order)?;
            }
            match columns {
                Some(columns) => sparse::resample(run.ctx, [blend, columns], &src, dst.view_mut())?,
                None => self.resample(run.ctx, &table.sampling, blend, &src, dst.view_mut())?,
            }
            if plan.rounds && result.is_none() {
                let values = dst.view_mut().into_slice::<f32>()?;
                values.iter_mut().for_each(|x| *x = x.round_ties_even());
            }
            src = dst.into_view();
        }
        Ok(())
    }
}
