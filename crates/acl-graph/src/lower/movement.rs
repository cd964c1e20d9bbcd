//! Nodes that move elements without computing.

use acl_core::internal::for_element_type;
use acl_core::{Result, bail, ensure, validate};
use acl_runtime::internal::AnyRange;
use acl_runtime::ops::{Gather, Indexing, Pad, PadMode, PadOptions, Range};
use smallvec::smallvec;

use super::lists::{resolve_axes, signed};
use crate::ir::ports::{SRC, gather, pad, range};
use crate::ir::{Constant, Inputs, List};
use crate::slot::{Slot, Slots, state_info};
use crate::trace::{Piece, Role, Trace};

/// One copy for each part, so that the planner can leave out each on its own.
pub(super) fn concat(trace: &mut Trace<'_>, parts: &[&Slot], axis: isize) -> Result<Slot> {
    // The first of the largest, which also gives the result its memory order.
    let largest = parts.iter().rev().max_by_key(|it| (it.info.rank(), it.info.element_count()));
    let main = &largest.unwrap_or(&parts[0]).info;
    let (growth_axis, axis) = (Some(axis), validate::axis(axis, main.rank())?);
    let (mut dims, mut joined) = (List::from_slice(&main.shape()), List::new());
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
    // A step cannot read the memory of a state while it writes there.
    let first = parts[0];
    let appends = trace.licence.updates_state
        && joined.first().is_some_and(|&part| std::ptr::eq(part, first))
        && parts[1..].iter().all(|part| part.storage != first.storage);
    let whole = match appends {
        true => state_info(dims, main.data_type(), growth_axis)?,
        false => main.dense_like(dims, main.data_type())?,
    };
    let mut end = 0;
    let pieces = joined.into_iter().map(|part| {
        let start = end;
        end += part.info.shape()[axis];
        Ok(Piece { source: part, target: whole.narrow(axis, start..end)? })
    });
    let pieces = pieces.collect::<Result<List<_>>>()?;
    if !appends {
        return trace.assemble(whole, &pieces);
    }
    let grown = first.viewed(whole);
    trace.fill(&grown, &pieces[1..]).map(|()| grown)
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

pub(super) fn pad(trace: &mut Trace<'_>, inputs: &Inputs<Slot>, mode: PadMode) -> Result<Slots> {
    let (src, axes) = (inputs.required(SRC)?, inputs.optional_integers(pad::AXES)?);
    let amounts = pad_amounts(&inputs.integers(pad::PADS)?, axes.as_deref(), src.info.rank())?;
    if amounts.iter().all(|&amount| amount == [0; 2]) {
        return Ok(smallvec![src.clone()]);
    }
    let value =
        inputs.get(pad::VALUE).filter(|value| mode == PadMode::Constant && !value.info.is_empty());
    let options = PadOptions::new(amounts).mode(mode);
    let pad = Pad::new(trace.ctx, &src.info, value.map(|value| &value.info), &options)?;
    trace.sized_step(pad, &Vec::from_iter([src].into_iter().chain(value)))
}

/// One known index selects a view.
pub(super) fn gather(
    trace: &mut Trace<'_>,
    inputs: &Inputs<Slot>,
    indexing: Indexing,
) -> Result<Slots> {
    let (src, indices) = (inputs.required(SRC)?, inputs.required(gather::INDICES)?);
    if let Indexing::Slices { axis } = indexing
        && let Some(index) = indices.constant()
        && index.info.rank() == 0
    {
        let (axis, index) = (validate::axis(axis, src.info.rank())?, signed(&index.integers()?)[0]);
        let Ok(position) = validate::axis(index, src.info.shape()[axis]) else {
            bail!("index {index} is out of range for axis {axis} of {}", src.info);
        };
        return Ok(smallvec![src.viewed(src.info.select(axis, position)?)]);
    }
    let ctx = trace.ctx;
    trace.step(|| Gather::new(ctx, &src.info, &indices.info, indexing), &[src, indices])
}

pub(super) fn range(trace: &mut Trace<'_>, inputs: &Inputs<Slot>) -> Result<Slots> {
    let (numbers, dst) = for_element_type!(inputs.info(range::START)?.data_type(), T => {
        let number = |port| match inputs.parameter(port)?.parameters::<T>()?[..] {
            [number] => Ok(number),
            _ => bail!("{port} must be one number"),
        };
        let numbers = [number(range::START)?, number(range::LIMIT)?, number(range::STEP)?];
        (Constant::list(&numbers)?, Range::validate(numbers[0], numbers[1], numbers[2])?)
    });
    let operator = trace.operator(|| Ok(AnyRange))?;
    trace.step_into(operator, Role::Compute, &[&numbers.into()], &[dst])
}
