//! Where the taps of sliding windows fall along one axis.
//!
//! Kernels tell the image from its padding by comparing positions, so positions must not wrap.

use std::ops::Range;

/// No stride, dilation, origin or span is larger, so a sum of four of them is still an `isize`.
pub(crate) const MAX_DISTANCE: usize = isize::MAX as usize / 4;

/// The inputs that `outputs` neighbouring windows span, or `usize::MAX` if that is more.
#[inline]
pub(crate) fn span(outputs: usize, stride: usize, taps: usize, dilation: usize) -> usize {
    let reach = |count: usize, step: usize| count.saturating_sub(1).saturating_mul(step);
    reach(outputs, stride).saturating_add(reach(taps, dilation)).saturating_add(1)
}

/// Whether windows have taps, move on, and stay within [`MAX_DISTANCE`].
pub(crate) fn is_sliding(stride: usize, taps: usize, dilation: usize) -> bool {
    let distances = [stride, taps, dilation, span(1, stride, taps, dilation)];
    distances.iter().all(|distance| (1..=MAX_DISTANCE).contains(distance))
}

/// Whether `span` positions from `origin` on can be computed with.
#[inline]
pub(crate) fn is_addressable(origin: isize, span: usize) -> bool {
    origin.unsigned_abs().max(span) <= MAX_DISTANCE
}

/// A bit for each of `count` columns, `spacing` apart from `first` on, that is within `width`.
#[inline(always)]
pub(crate) fn present(first: isize, spacing: usize, count: usize, width: usize) -> u32 {
    let columns = taps_within(first, spacing, count, 0..width as isize);
    (1 << columns.end) - (1 << columns.start)
}

/// Of `taps` positions, `spacing` apart from `first` on, those that are within `range`.
#[inline(always)]
pub(crate) fn taps_within(
    first: isize,
    spacing: usize,
    taps: usize,
    range: Range<isize>,
) -> Range<usize> {
    let below = |limit: isize| {
        let distance = (limit - first).max(0) as usize;
        if spacing == 1 { distance } else { distance.div_ceil(spacing) }.min(taps)
    };
    below(range.start)..below(range.end)
}
