//! ConvTranspose, as one ordinary convolution for each phase of the stride.
//!
//! The outputs whose position has one remainder modulo the stride all use the same taps. They are
//! a convolution with those taps reversed, written to a strided view, so no zero is multiplied.

use acl_core::Granularity;
use acl_kernels::internal::{ConvParams, ConvShape};

use super::sliding::Slide;
use crate::gemm::{ConvChoice, GemmPlan, Layer, Operands, PackedGemm};
use crate::operator::prelude::*;

/// One of the convolutions.
#[derive(Clone, Debug)]
pub(super) struct Phase {
    /// Absent for the phase that has no inputs and covers all outputs.
    pub taps: Option<Taps>,
    /// The dimensions of its weights.
    weights: [usize; 5],
    pub gemm: PackedGemm,
}

impl Phase {
    /// Plans the phase, with a budget of its own. Infos are in the kernels' form.
    pub(super) fn plan(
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
        Ok((self.gemm.plan(&operands, dst, &mut budget)?, budget))
    }
}

/// The taps that reach one phase of the outputs: along each axis, `count` of them, `step` apart
/// and ending at `last`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Taps {
    last: [usize; 3],
    count: [usize; 3],
    step: [usize; 3],
}

/// Those taps out of regrouped weights, reversed. For none, it is no inputs but all the scales.
pub(super) fn select<'a>(weights: &TensorView<'a>, taps: Option<Taps>) -> Result<TensorView<'a>> {
    let Some(Taps { last, count, step }) = taps else {
        return (1..4).try_fold(weights.narrow(4, 0..0)?, |view, axis| view.narrow(axis, 0..1));
    };
    (0..3).try_fold(weights.clone(), |view, i| {
        view.step_along(1 + i, last[i], count[i], -(step[i] as isize))
    })
}

/// The outputs of a phase along one axis, and where its first window starts.
pub(super) struct Outputs {
    pub first: usize,
    pub count: usize,
    pub stride: isize,
    pub origin: isize,
}

/// Where the windows of one run lie.
pub(super) struct Placement {
    pub slides: [Slide; 3],
    /// What is cut off the start of each axis. It is negative if the result is larger.
    pub cut: [isize; 3],
}

impl Placement {
    /// The outputs of a phase, among those of a result of these five dimensions.
    pub(super) fn outputs(&self, taps: Option<Taps>, dst: &[usize]) -> [Outputs; 3] {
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

fn greatest_common_divisor(a: usize, b: usize) -> usize {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}

/// Copies `[inputs, kernel.., group outputs]` to `[outputs, kernel.., group inputs]`.
pub(super) fn regroup<'a>(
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
    let scales = shared.scales().repeat(groups);
    let zero_points = shared.zero_points().repeat(groups);
    let per_output = Granularity::PerChannel { axis: 0 };
    copy.with_quantization(Quantization::new(per_output, scales, zero_points)?)
}

/// The phases of a layer whose weights, if they are constant, have been regrouped.
pub(super) fn phases(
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
        let choice = ConvChoice { shape, gemms: firsts.element_count().max(1), ..choice };
        let own = weights.map(|weights| select(weights, taps)).transpose()?;
        let gemm = PackedGemm::conv(ctx, layer, choice, own.as_ref())?;
        let [depth, height, width] = shape.kernel;
        Ok(Phase { taps, weights: [outputs, depth, height, width, shape.group_inputs], gemm })
    };
    has_gaps.then_some(None).into_iter().chain(all_taps).map(phase).collect()
}
