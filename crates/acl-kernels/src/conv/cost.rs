//! Which methods can compute a convolution, and which is fastest by a model of arithmetic and of
//! weight traffic.
//!
//! In a network, each layer's weights come from memory once a run. A transform method trades
//! multiplications for larger weights, so on small maps with many channels it loses.

use super::tiled::Scheme;
use super::{ConvMethod, ConvShape};
use crate::gemm::GemmKernel;
use crate::vector::MAX_LANES;

/// Weights that one core streams in a cycle, from memory and from the shared cache.
const FROM_MEMORY: f32 = 1.1;
const FROM_L3: f32 = 2.0;

/// The widest that transforms run, counted as two pipes. On Arm they use NEON, which has four
/// pipes at most, however fast SVE or SME2 make the GEMMs.
const TRANSFORM_LANES: usize = if cfg!(target_arch = "aarch64") { 8 } else { MAX_LANES };

/// Below this many words of channels, a tap is too short an inner loop.
const FEW_CHANNELS: usize = 16;

/// A transform has to earn its memory and its rounding error.
const MIN_GAIN: f32 = 1.1;

/// A transform that loses by less than this is not worth a second copy of the weights.
const MAX_LOSS: f32 = 1.5;

impl ConvShape {
    /// Whether `method` can compute this.
    pub fn allows(&self, method: ConvMethod) -> bool {
        match method {
            ConvMethod::Gemm => self.taps() == 1,
            ConvMethod::Indirect => true,
            ConvMethod::Direct => {
                self.groups == 1 && self.group_inputs > 0 && self.dilations[2] == 1
            }
            ConvMethod::Depthwise => {
                self.group_inputs == self.group_outputs
                    && matches!(self.group_inputs, 1 | 2 | 4 | 8)
            }
            ConvMethod::Winograd { .. } | ConvMethod::Fft => Scheme::of(self, method).is_some(),
        }
    }
}

/// See [`ConvKernel::choose_method`](super::ConvKernel::choose_method). The shape is in words.
pub(super) fn cheapest(
    gemm: &GemmKernel,
    shape: &ConvShape,
    allows: impl Fn(ConvMethod) -> bool,
    outputs: [usize; 4],
    room: usize,
) -> ConvMethod {
    let plain = if shape.groups > 1 && allows(ConvMethod::Depthwise) {
        return ConvMethod::Depthwise;
    } else if allows(ConvMethod::Gemm) {
        return ConvMethod::Gemm;
    } else if shape.group_inputs < FEW_CHANNELS && allows(ConvMethod::Direct) {
        ConvMethod::Direct
    } else {
        ConvMethod::Indirect
    };
    let transformed = ConvMethod::ALL.iter().filter_map(|&method| {
        let fits =
            |scheme: &Scheme| matrix_len(gemm, shape).saturating_mul(scheme.points()) <= room;
        let scheme = Scheme::of(shape, method).filter(fits).filter(|_| allows(method))?;
        Some((method, MIN_GAIN * transformed_cycles(gemm, shape, &scheme, outputs)))
    });
    let all = [(plain, plain_cycles(gemm, shape, outputs))].into_iter().chain(transformed);
    all.min_by(|a, b| a.1.total_cmp(&b.1)).map_or(plain, |(method, _)| method)
}

/// Whether `scheme` takes far longer than the indirect method for these outputs.
pub(super) fn is_wasteful(
    gemm: &GemmKernel,
    shape: &ConvShape,
    scheme: &Scheme,
    outputs: [usize; 4],
) -> bool {
    transformed_cycles(gemm, shape, scheme, outputs) > MAX_LOSS * plain_cycles(gemm, shape, outputs)
}

/// The packed weights of one tap or one point.
fn matrix_len(gemm: &GemmKernel, shape: &ConvShape) -> usize {
    gemm.layout(shape.group_inputs, shape.group_outputs).storage_len()
}

fn plain_cycles(gemm: &GemmKernel, shape: &ConvShape, outputs: [usize; 4]) -> f32 {
    let pixels: f32 = outputs.iter().map(|&n| n as f32).product();
    let weights = matrix_len(gemm, shape) as f32 * shape.taps() as f32;
    overlapped(pixels * weights / gemm.micro.rate, weights / FROM_MEMORY)
}

fn transformed_cycles(
    gemm: &GemmKernel,
    shape: &ConvShape,
    scheme: &Scheme,
    outputs: [usize; 4],
) -> f32 {
    let [batch, depth, height, width] = outputs.map(|n| n as f32);
    let [rows, cols] = scheme.outputs().map(|n| n as f32);
    let tiles = batch * depth * (height / rows).ceil() * (width / cols).ceil();
    let (points, passes) =
        (scheme.points() as f32, (tiles / scheme.batch(gemm, shape) as f32).ceil());
    let weights = matrix_len(gemm, shape) as f32 * points;
    let repeats = if weights > gemm.micro.l2_words as f32 / 2.0 { passes - 1.0 } else { 0.0 };
    let traffic = weights / FROM_MEMORY + repeats * weights / FROM_L3;
    let lanes = (gemm.micro.rate / 2.0).clamp(1.0, TRANSFORM_LANES as f32);
    let vectors = [shape.group_inputs, shape.group_outputs].map(|n| (n as f32 / lanes).ceil());
    let transforms = tiles * points * (vectors[0] + vectors[1]) * scheme.cycles_per_point();
    overlapped(tiles * weights / gemm.micro.rate, traffic) + transforms
}

/// Prefetching hides most of the shorter behind the longer.
fn overlapped(arithmetic: f32, traffic: f32) -> f32 {
    arithmetic.max(traffic) + 0.25 * arithmetic.min(traffic)
}
