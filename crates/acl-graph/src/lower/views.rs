//! Nodes that only describe their input in another way, and so cost no step.

use std::cmp::Reverse;
use std::ops::Range;

use acl_core::{Error, MAX_RANK, Result, Shape, TensorInfo, bail, ensure, validate};
use smallvec::smallvec;

use super::lists::{resolve_axes, sizes};
use crate::ir::ports::{SRC, expand, reshape, slice, split, squeeze};
use crate::ir::{Constant, Inputs, List};
use crate::slot::{Slot, Slots};
use crate::trace::{Piece, Trace};

/// A view if the strides allow, and else a view of a copy.
pub(super) fn reshaped(trace: &mut Trace<'_>, src: &Slot, shape: &[usize]) -> Result<Slot> {
    let (from, to) = (src.info.shape(), Shape::new(shape)?);
    ensure!(from.element_count() == to.element_count(), "{} cannot be reshaped to {to}", src.info);
    if let Some(info) = src.info.try_reshape(to) {
        return Ok(src.viewed(info));
    }
    let order = order_for_reshape(&src.info, &to);
    let dense = TensorInfo::new(from, src.info.data_type())?.with_memory_order(&order)?;
    let copy = trace.assemble(dense.clone(), &[Piece { source: src, target: dense.clone() }])?;
    Ok(copy.viewed(dense.reshape(to)?))
}

/// The memory order nearest to that of `src` in which it can be reshaped to `to`. Axes that the
/// reshape merges must lie in their logical order, and such groups keep their order in memory.
/// So channels stay innermost through a channel shuffle.
fn order_for_reshape(src: &TensorInfo, to: &Shape) -> List<usize> {
    let running_product = |product: &mut usize, &size: &usize| {
        *product *= size;
        Some(*product)
    };
    let boundaries: List<_> = to.iter().scan(1, running_product).collect();
    let shape = src.shape();
    let axes: List<_> = shape.iter().scan(1, running_product).enumerate().collect();
    let mut groups: List<_> = axes.split_inclusive(|(_, end)| boundaries.contains(end)).collect();
    groups.sort_by_key(|group| {
        let moving = group.iter().filter(|&&(axis, _)| shape[axis] > 1);
        let strides = moving.map(|&(axis, _)| src.strides()[axis].unsigned_abs());
        Reverse(strides.filter(|&stride| stride > 0).min().unwrap_or(usize::MAX))
    });
    groups.into_iter().flatten().map(|&(axis, _)| axis).collect()
}

pub(super) fn reshape(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    allow_zero: bool,
) -> Result<Slot> {
    let src = inputs.required(SRC)?;
    reshaped(trace, src, &resolve_sizes(&src.info, &inputs.integers(reshape::SHAPE)?, allow_zero)?)
}

pub(super) fn reshape_rows(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    allow_zero: bool,
    columns: usize,
) -> Result<Slot> {
    let src = inputs.required(SRC)?;
    let shape = src.info.shape();
    let Some((&depth, rows)) = shape.split_last() else { bail!("{} has no rows", src.info) };
    let layer_output = TensorInfo::new(
        List::from_iter(rows.iter().copied().chain([columns])),
        src.info.data_type(),
    )?;
    let mut dims = resolve_sizes(&layer_output, &inputs.integers(reshape::SHAPE)?, allow_zero)?;
    dims.pop();
    dims.push(depth);
    reshaped(trace, src, &dims)
}

/// The sizes that `target` stands for: -1 is whatever is left, and 0 may copy a size of `src`.
fn resolve_sizes(src: &TensorInfo, target: &[i64], allow_zero: bool) -> Result<List<usize>> {
    let impossible = || Error::invalid(format_args!("{src} cannot be reshaped to {target:?}"));
    let inferred = target.iter().position(|&size| size == -1);
    let dims = target.iter().enumerate().map(|(axis, &size)| match size {
        -1 if inferred == Some(axis) => Some(1),
        0 if !allow_zero => src.shape().get(axis).copied(),
        size => usize::try_from(size).ok(),
    });
    let mut dims: List<_> = dims.collect::<Option<_>>().ok_or_else(impossible)?;
    if let Some(axis) = inferred {
        let (count, others) = (src.element_count(), Shape::new(&dims)?.element_count());
        dims[axis] =
            count.checked_div(others).filter(|n| n * others == count).ok_or_else(impossible)?;
    }
    Ok(dims)
}

pub(super) fn flatten(trace: &mut Trace<'_>, src: &Slot, axis: isize) -> Result<Slot> {
    let shape = src.info.shape();
    let rank = shape.rank();
    let (rows, columns) =
        shape.split_at(if axis == rank as isize { rank } else { validate::axis(axis, rank)? });
    reshaped(trace, src, &[rows.iter().product(), columns.iter().product()])
}

/// An empty list of axes is an absent one, as in ONNX Runtime.
pub(super) fn squeeze(inputs: &Inputs<Slot>) -> Result<Slot> {
    let src = inputs.required(SRC)?;
    let shape = src.info.shape();
    let mut axes = match inputs.optional_integers(squeeze::AXES)?.filter(|axes| !axes.is_empty()) {
        Some(axes) => resolve_axes(&axes, shape.rank())?,
        None => (0..shape.rank()).filter(|&axis| shape[axis] == 1).collect(),
    };
    axes.sort_unstable();
    let info = axes.iter().rev().try_fold(src.info.clone(), |info, &axis| {
        ensure!(shape[axis] == 1, "axis {axis} of {} cannot be squeezed out", src.info);
        info.select(axis, 0)
    });
    Ok(src.viewed(info?))
}

pub(super) fn unsqueeze(inputs: &Inputs<Slot>) -> Result<Slot> {
    let (src, axes) = (inputs.required(SRC)?, inputs.integers(squeeze::AXES)?);
    let rank = src.info.rank() + axes.len();
    ensure!(rank <= MAX_RANK, "rank {rank} is above the limit of {MAX_RANK}");
    let mut axes = resolve_axes(&axes, rank)?;
    axes.sort_unstable();
    Ok(src.viewed(axes.iter().try_fold(src.info.clone(), |info, &axis| info.insert_axis(axis))?))
}

pub(super) fn transpose(src: &Slot, order: Option<&[usize]>) -> Result<Slot> {
    let reversed: List<_> = (0..src.info.rank()).rev().collect();
    Ok(src.viewed(src.info.permute(order.unwrap_or(&reversed))?))
}

pub(super) fn transpose_matrices(src: &Slot) -> Result<Slot> {
    let mut order: List<_> = (0..src.info.rank()).collect();
    order[src.info.rank().saturating_sub(2)..].reverse();
    transpose(src, Some(&order))
}

pub(super) fn expand(inputs: &Inputs<Slot>) -> Result<Slot> {
    let (src, shape) = (inputs.required(SRC)?, Shape::new(inputs.sizes(expand::SHAPE)?)?);
    src.broadcast_to(src.info.shape().broadcast(&shape)?)
}

pub(super) fn slice(inputs: &Inputs<Slot>) -> Result<Slot> {
    let src = inputs.required(SRC)?;
    let (starts, ends) = (inputs.integers(slice::STARTS)?, inputs.integers(slice::ENDS)?);
    let count = starts.len();
    let axes =
        inputs.optional_integers(slice::AXES)?.unwrap_or_else(|| (0..count as i64).collect());
    let steps = inputs.optional_integers(slice::STEPS)?.unwrap_or_else(|| smallvec![1; count]);
    ensure!(
        [&ends, &axes, &steps].iter().all(|list| list.len() == count),
        "starts {starts:?}, ends {ends:?}, axes {axes:?} and steps {steps:?} differ in length"
    );
    let mut info = src.info.clone();
    for (at, axis) in resolve_axes(&axes, info.rank())?.into_iter().enumerate() {
        let (size, step) = (info.shape()[axis] as i64, steps[at]);
        let [start, end] = [starts[at], ends[at]].map(|i| if i < 0 { i + size } else { i });
        // Exporters write the largest integer for "to the end", whichever way the slice runs.
        let is_open = [i32::MAX.into(), i64::MAX].contains(&ends[at]);
        let end = if is_open && step < 0 { -1 } else { end };
        let (start, distance) = match step {
            0 => bail!("a slice's step cannot be zero"),
            _ if size == 0 => (0, 0),
            1.. => (start.clamp(0, size), end.clamp(0, size) - start.clamp(0, size)),
            _ => (start.clamp(0, size - 1), start.clamp(0, size - 1) - end.clamp(-1, size - 1)),
        };
        let len = (distance.max(0) as u64).div_ceil(step.unsigned_abs()) as usize;
        info =
            info.step_along(axis, start as usize, len, if len > 1 { step as isize } else { 1 })?;
    }
    Ok(src.viewed(info))
}

/// Without a list of sizes the parts are equal, but for a smaller last one.
pub(super) fn split(inputs: &Inputs<Slot>, axis: isize, parts: usize) -> Result<Slots> {
    let src = inputs.required(SRC)?;
    let axis = validate::axis(axis, src.info.rank())?;
    let total = src.info.shape()[axis];
    let lengths = match inputs.optional_integers(split::SIZES)? {
        Some(lengths) => sizes(&lengths)?,
        None => {
            let each = total.div_ceil(parts);
            (0..parts).map(|part| each.min(total.saturating_sub(part * each))).collect()
        }
    };
    let sum = lengths.iter().try_fold(0usize, |sum, &length| sum.checked_add(length));
    ensure!(
        lengths.len() == parts && sum == Some(total),
        "axis {axis} of {} cannot be split into {parts} parts of sizes {lengths:?}",
        src.info
    );
    let mut end = 0;
    let part = |length: usize| {
        end += length;
        Ok(src.viewed(src.info.narrow(axis, end - length..end)?))
    };
    lengths.into_iter().map(part).collect()
}

/// The axes whose sizes a `Shape` node lists.
pub(crate) fn shape_axes(rank: usize, start: isize, end: isize) -> Range<usize> {
    let rank = rank as isize;
    let [start, end] =
        [start, end].map(|i| if i < 0 { i + rank } else { i }.clamp(0, rank) as usize);
    start..end.max(start)
}

pub(super) fn shape(src: &Slot, start: isize, end: isize) -> Result<Slot> {
    let sizes = &src.info.shape()[shape_axes(src.info.rank(), start, end)];
    Ok(Constant::list(&List::from_iter(sizes.iter().map(|&size| size as i64)))?.into())
}
