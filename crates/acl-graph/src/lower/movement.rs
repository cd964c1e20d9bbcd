//! Nodes that move elements without computing.

use acl_core::internal::for_element_type;
use acl_core::{Result, bail, ensure, validate};
use acl_runtime::ops::{Gather, Indexing, Pad, PadMode, PadOptions, Range};

use super::lists::{resolve_axes, signed};
use crate::ir::Inputs;
use crate::ir::ports::{SRC, gather, pad, range};
use crate::slot::Slot;
use crate::trace::{Piece, Trace};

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
    let pieces = joined.into_iter().map(|part| {
        let start = end;
        end += part.info.shape()[axis];
        Ok(Piece { source: part, target: whole.narrow(axis, start..end)? })
    });
    let pieces = pieces.collect::<Result<Vec<_>>>()?;
    trace.assemble(whole, &pieces)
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

pub(super) fn pad(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    mode: PadMode,
) -> Result<Vec<Slot>> {
    let (src, axes) = (inputs.required(SRC)?, inputs.optional_integers(pad::AXES)?);
    let amounts = pad_amounts(&inputs.integers(pad::PADS)?, axes.as_deref(), src.info.rank())?;
    if amounts.iter().all(|&amount| amount == [0; 2]) {
        return Ok(vec![src.clone()]);
    }
    let value =
        inputs.get(pad::VALUE).filter(|value| mode == PadMode::Constant && !value.info.is_empty());
    let options = PadOptions::new(amounts).mode(mode);
    let pad = Pad::new(trace.ctx, &src.info, value.map(|value| &value.info), &options)?;
    trace.step(pad, &Vec::from_iter([src].into_iter().chain(value)))
}

/// One known index selects a view.
pub(super) fn gather(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    indexing: Indexing,
) -> Result<Vec<Slot>> {
    let (src, indices) = (inputs.required(SRC)?, inputs.required(gather::INDICES)?);
    if let Indexing::Slices { axis } = indexing
        && let Some(index) = indices.constant()
        && index.info.rank() == 0
    {
        let (axis, index) = (validate::axis(axis, src.info.rank())?, signed(&index.integers()?)[0]);
        let Ok(position) = validate::axis(index, src.info.shape()[axis]) else {
            bail!("index {index} is out of range for axis {axis} of {}", src.info);
        };
        return Ok(vec![src.viewed(src.info.select(axis, position)?)]);
    }
    trace.step(Gather::new(trace.ctx, &src.info, &indices.info, indexing)?, &[src, indices])
}

pub(super) fn range(trace: &mut Trace<'_>, inputs: &Inputs<Slot>) -> Result<Vec<Slot>> {
    let range = for_element_type!(inputs.info(range::START)?.data_type(), T => {
        let number = |port| match inputs.parameter(port)?.parameters::<T>()?[..] {
            [number] => Ok(number),
            _ => bail!("{port} must be one number"),
        };
        Range::new(trace.ctx, number(range::START)?, number(range::LIMIT)?, number(range::STEP)?)?
    });
    trace.step(range, &[])
}
