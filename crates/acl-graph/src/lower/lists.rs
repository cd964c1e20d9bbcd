//! Checking lists of sizes and axes, which nodes give as `i64`.

use acl_core::{Error, Result, ensure, validate};

use crate::ir::List;

pub(super) fn signed(integers: &[i64]) -> List<isize> {
    integers.iter().map(|&n| n.clamp(isize::MIN as i64, isize::MAX as i64) as isize).collect()
}

pub(super) fn sizes(integers: &[i64]) -> Result<List<usize>> {
    let sizes = integers.iter().map(|&size| usize::try_from(size)).collect::<Result<_, _>>();
    sizes.map_err(|_| Error::invalid(format_args!("sizes {integers:?} cannot be negative")))
}

/// Distinct axes, counted from the start.
pub(super) fn resolve_axes(axes: &[i64], rank: usize) -> Result<List<usize>> {
    let mut resolved = List::new();
    for axis in signed(axes) {
        let axis = validate::axis(axis, rank)?;
        ensure!(!resolved.contains(&axis), "axes {axes:?} name axis {axis} twice");
        resolved.push(axis);
    }
    Ok(resolved)
}
