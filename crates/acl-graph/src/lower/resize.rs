//! The sizes that a resize goes to, from the inputs of its node.

use acl_core::{Result, Shape, ensure};
use acl_runtime::ops::ResizeAxis;

use super::lists::resolve_axes;
use crate::ir::ports::SRC;
use crate::ir::ports::resize::{REGION, SCALES, SIZES};
use crate::ir::{Aspect, Inputs};
use crate::slot::Slot;

/// What becomes of each of `axes`, or of all. An empty input is an absent one.
pub(super) fn resized_axes(
    inputs: &Inputs<Slot>,
    axes: Option<&[i64]>,
    aspect: Aspect,
) -> Result<Vec<ResizeAxis>> {
    let shape = inputs.info(SRC)?.shape();
    let all = || Ok((0..shape.rank()).collect());
    let axes = axes.map_or_else(all, |axes| resolve_axes(axes, shape.rank()))?;
    let has_scales = inputs.has_elements(SCALES);
    ensure!(has_scales != inputs.has_elements(SIZES), "it needs either scales or sizes");
    let count = inputs.info(if has_scales { SCALES } else { SIZES })?.element_count();
    ensure!(count == axes.len(), "it has {count} scales or sizes for {} axes", axes.len());

    let mut resized = match has_scales {
        true => by_scales(&shape, &axes, &inputs.floats(SCALES)?)?,
        false => to_sizes(&shape, &axes, &inputs.sizes(SIZES)?, aspect),
    };
    // ONNX Runtime and PyTorch copy a tensor whose shape stays, whatever the scales.
    if axes.iter().zip(&resized).all(|(&axis, target)| target.len == Some(shape[axis])) {
        resized.iter_mut().for_each(|axis| axis.scale = None);
    }
    if inputs.has_elements(REGION) {
        let region = inputs.floats(REGION)?;
        ensure!(region.len() == 2 * count, "region {region:?} has not two ends for each axis");
        for (at, axis) in resized.iter_mut().enumerate() {
            axis.region = [region[at], region[count + at]];
        }
    }
    Ok(resized)
}

fn by_scales(shape: &Shape, axes: &[usize], scales: &[f64]) -> Result<Vec<ResizeAxis>> {
    ensure!(scales.iter().all(|&scale| scale > 0.0), "scales {scales:?} must be positive");
    let scaled = axes.iter().zip(scales).map(|(&axis, &scale)| {
        ResizeAxis::to_len(axis as isize, scaled_len(shape[axis], scale)).scale(scale)
    });
    Ok(scaled.collect())
}

fn to_sizes(shape: &Shape, axes: &[usize], lens: &[usize], aspect: Aspect) -> Vec<ResizeAxis> {
    let ratios = axes.iter().zip(lens).map(|(&axis, &len)| Ratio { len, size: shape[axis] });
    let ratios = ratios.filter(|ratio| ratio.size > 0);
    let order = |a: &Ratio, b: &Ratio| a.scale().total_cmp(&b.scale());
    let common = match aspect {
        Aspect::Stretch => None,
        Aspect::NotLarger => ratios.min_by(order),
        Aspect::NotSmaller => ratios.max_by(order),
    };
    let sized = axes.iter().zip(lens).map(|(&axis, &len)| {
        let len = common.map_or(len, |ratio| ratio.of(shape[axis]));
        ResizeAxis::to_len(axis as isize, len).scale(common.map(Ratio::scale))
    });
    sized.collect()
}

/// The product is rounded to f32, as in ONNX Runtime, so that 10 times 0.7 is 7. A size that f32
/// cannot hold is not rounded.
fn scaled_len(size: usize, scale: f64) -> usize {
    let exact = size as f64 * scale;
    let fits = exact.max(size as f64) < f64::from(1u32 << f32::MANTISSA_DIGITS);
    if fits { exact as f32 as usize } else { exact as usize }
}

/// The scale that takes `size` to `len`.
#[derive(Clone, Copy)]
struct Ratio {
    len: usize,
    size: usize,
}

impl Ratio {
    fn scale(self) -> f64 {
        self.len as f64 / self.size as f64
    }

    /// Another size at this scale, with a half rounded up.
    fn of(self, other: usize) -> usize {
        let [len, size, other] = [self.len, self.size, other].map(|n| n as u128);
        usize::try_from((2 * len * other + size) / (2 * size)).unwrap_or(usize::MAX)
    }
}
