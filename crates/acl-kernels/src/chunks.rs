//! Cutting ranges into pieces.

use std::ops::Range;

/// `range` in pieces of `size`, of which the last may be shorter.
#[inline]
pub(crate) fn chunks(
    range: Range<usize>,
    size: usize,
) -> impl Iterator<Item = Range<usize>> + Clone {
    // `step_by` would start with a division.
    assert!(size > 0);
    let Range { mut start, end } = range;
    std::iter::from_fn(move || {
        let chunk = (start < end).then(|| start..start + size.min(end - start))?;
        start = chunk.end;
        Some(chunk)
    })
}

/// The size that cuts `len` into as few pieces of at most `limit` as can be, evenly.
#[inline]
pub(crate) fn even_chunk(len: usize, limit: usize) -> usize {
    if len <= limit { len.max(1) } else { len.div_ceil(len.div_ceil(limit.max(1)).max(1)).max(1) }
}
