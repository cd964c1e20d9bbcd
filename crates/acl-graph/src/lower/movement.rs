//! Nodes that move elements without computing.

use acl_core::internal::for_element_type;
use acl_core::{DataType, Result, bail, ensure, f16, validate};
use acl_runtime::ops::{Gather, Indexing, Pad, PadMode, PadOptions, Range, ResizeAxis};

use super::{Inputs, resolve_axes, signed, sizes};
use crate::ir::Aspect;
use crate::plan::trace::{Slot, Trace};

/// One copy for each part, so that the planner can leave out each on its own.
pub(super) fn concat(trace: &mut Trace<'_>, parts: &[&Slot], axis: isize) -> Result<Slot> {
    // The first of the largest, which also gives the result its memory order.
    let largest = parts.iter().rev().max_by_key(|it| (it.info.rank(), it.info.element_count()));
    let main = &largest.unwrap_or(&parts[0]).info;
    let axis = validate::axis(axis, main.rank())?;
    let (mut dims, mut joined) = (main.shape().to_vec(), Vec::new());
    dims[axis] = 0;
    for &part in parts {
        let (info, shape) = (&part.info, part.info.shape());
        let agrees = |at: usize| at == axis || shape[at] == dims[at];
        let fits = info.rank() == main.rank() && (0..main.rank()).all(agrees);
        // A list that grows in a loop starts as an empty tensor, whose other sizes mean nothing.
        let adds_nothing = *shape == [0] || info.rank() == main.rank() && shape[axis] == 0;
        ensure!(
            info.data_type() == main.data_type() && (fits || adds_nothing),
            "{main} and {info} cannot be joined along axis {axis}"
        );
        if fits {
            dims[axis] = dims[axis].saturating_add(shape[axis]);
            joined.push(part);
        }
    }
    if let [only] = joined[..] {
        return Ok(only.clone());
    }
    let whole = main.dense_like(dims, main.data_type())?;
    let mut end = 0;
    let places = joined.into_iter().map(|part| {
        let start = end;
        end += part.info.shape()[axis];
        Ok((part, whole.narrow(axis, start..end)?))
    });
    let places = places.collect::<Result<Vec<_>>>()?;
    trace.assemble(whole, &places)
}

/// The amounts before and after each of `rank` axes, from ONNX's list for `axes` or for all.
pub(crate) fn pad_amounts(
    pads: &[i64],
    axes: Option<&[i64]>,
    rank: usize,
) -> Result<Vec<[isize; 2]>> {
    let axes = axes.map_or_else(|| Ok((0..rank).collect()), |axes| resolve_axes(axes, rank))?;
    ensure!(
        pads.len() == 2 * axes.len(),
        "pads {pads:?} are not two for each of {} axes",
        axes.len()
    );
    let (pads, mut amounts) = (signed(pads), vec![[0; 2]; rank]);
    for (at, &axis) in axes.iter().enumerate() {
        amounts[axis] = [pads[at], pads[axes.len() + at]];
    }
    Ok(amounts)
}

pub(super) fn pad(trace: &mut Trace<'_>, inputs: Inputs<'_>, mode: PadMode) -> Result<Vec<Slot>> {
    let (src, axes) = (inputs.get(0)?, inputs.optional_integers(3)?);
    let amounts = pad_amounts(&inputs.integers(1)?, axes.as_deref(), src.info.rank())?;
    if amounts.iter().all(|&amount| amount == [0; 2]) {
        return Ok(vec![src.clone()]);
    }
    let value =
        inputs.optional(2).filter(|value| mode == PadMode::Constant && !value.info.is_empty());
    let options = PadOptions::new(amounts).mode(mode);
    let pad = Pad::new(trace.ctx, &src.info, value.map(|value| &value.info), &options)?;
    trace.step(pad, &Vec::from_iter([src].into_iter().chain(value)))
}

/// One known index selects a view.
pub(super) fn gather(
    trace: &mut Trace<'_>,
    src: &Slot,
    indices: &Slot,
    indexing: Indexing,
) -> Result<Vec<Slot>> {
    if let (Indexing::Slices { axis }, Some(index), 0) =
        (indexing, indices.constant(), indices.info.rank())
    {
        let (axis, index) = (validate::axis(axis, src.info.rank())?, signed(&index.integers()?)[0]);
        let Ok(position) = validate::axis(index, src.info.shape()[axis]) else {
            bail!("index {index} is out of range for axis {axis} of {}", src.info);
        };
        return Ok(vec![src.viewed(src.info.select(axis, position)?)]);
    }
    trace.step(Gather::new(trace.ctx, &src.info, &indices.info, indexing)?, &[src, indices])
}

pub(super) fn range(trace: &mut Trace<'_>, inputs: Inputs<'_>) -> Result<Vec<Slot>> {
    let range = for_element_type!(inputs.get(0)?.info.data_type(), T => {
        let [start, limit, step] = [0, 1, 2].map(|at| match inputs.parameter(at)?.parameters::<T>()?[..] {
            [number] => Ok(number),
            _ => bail!("input {at} must be one number"),
        });
        Range::new(trace.ctx, start?, limit?, step?)?
    });
    trace.step(range, &[])
}

/// From the inputs after the first: the region, the scales and the sizes. An empty one is absent.
pub(super) fn resized_axes(
    inputs: Inputs<'_>,
    axes: Option<&[i64]>,
    aspect: Aspect,
) -> Result<Vec<ResizeAxis>> {
    let shape = inputs.get(0)?.info.shape();
    let all = || Ok((0..shape.rank()).collect());
    let axes = axes.map_or_else(all, |axes| resolve_axes(axes, shape.rank()))?;
    let given = |at| inputs.optional_info(at).is_some_and(|info| !info.is_empty());
    ensure!(given(2) != given(3), "it needs either scales or sizes");
    let count = inputs.get(if given(2) { 2 } else { 3 })?.info.element_count();
    ensure!(count == axes.len(), "it has {count} scales or sizes for {} axes", axes.len());

    let mut resized: Vec<_> = if given(2) {
        let scales = floats(inputs, 2)?;
        ensure!(scales.iter().all(|&scale| scale > 0.0), "scales {scales:?} must be positive");
        let scaled = |(&axis, scale): (&usize, f64)| {
            ResizeAxis::to_len(axis as isize, scaled_len(shape[axis], scale)).scale(scale)
        };
        axes.iter().zip(scales).map(scaled).collect()
    } else {
        let lens = sizes(&inputs.integers(3)?)?;
        let ratios = axes.iter().zip(&lens).map(|(&axis, &len)| Ratio { len, size: shape[axis] });
        let ratios = ratios.filter(|ratio| ratio.size > 0);
        let order = |a: &Ratio, b: &Ratio| a.scale().total_cmp(&b.scale());
        let common = match aspect {
            Aspect::Stretch => None,
            Aspect::NotLarger => ratios.min_by(order),
            Aspect::NotSmaller => ratios.max_by(order),
        };
        let sized = |(&axis, &len): (&usize, &usize)| {
            let len = common.map_or(len, |ratio| ratio.of(shape[axis]));
            ResizeAxis::to_len(axis as isize, len).scale(common.map(Ratio::scale))
        };
        axes.iter().zip(&lens).map(sized).collect()
    };
    // ONNX Runtime and PyTorch copy a tensor whose shape stays, whatever the scales.
    if axes.iter().zip(&resized).all(|(&axis, target)| target.len == Some(shape[axis])) {
        resized.iter_mut().for_each(|axis| axis.scale = None);
    }
    if given(1) {
        let region = floats(inputs, 1)?;
        ensure!(region.len() == 2 * count, "region {region:?} has not two ends for each axis");
        for (at, axis) in resized.iter_mut().enumerate() {
            axis.region = [region[at], region[count + at]];
        }
    }
    Ok(resized)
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

fn floats(inputs: Inputs<'_>, position: usize) -> Result<Vec<f64>> {
    let list = inputs.parameter(position)?;
    Ok(match list.info.data_type() {
        DataType::F64 => list.parameters()?,
        DataType::F16 => list.parameters::<f16>()?.into_iter().map(f64::from).collect(),
        _ => list.parameters::<f32>()?.into_iter().map(f64::from).collect(),
    })
}
