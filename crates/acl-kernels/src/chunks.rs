//! Cutting ranges into pieces.

use std::ops::Range;

/// `range` in pieces of `size`, of which the last may be shorter.
#[inline]
pub(crate) fn chunks(
    range: Range<usize>,
    size: usize,
) -> impl Iterator<Item = Range<usize>> + Clone {
    let end = range.end;
    range.step_by(size).map(move |start| start..end.min(start + size))
}

/// The size that cuts `len` into as few pieces of at most `limit` as can be, evenly.
#[inline]
pub(crate) fn even_chunk(len: usize, limit: usize) -> usize {
    len.div_ceil(len.div_ceil(limit.max(1)).max(1)).max(1)
}
