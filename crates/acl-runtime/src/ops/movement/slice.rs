//! Slicing by Python's rules.

use crate::operator::prelude::*;

/// What a strided slice takes of one axis. Negative positions count from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AxisSlice {
    /// Python's `start:end:step`. Positions beyond the axis are brought to its ends.
    Range {
        /// The first position, or `None` for all from the start of the walk: a begin mask.
        start: Option<isize>,
        /// The position to stop before, or `None` for all to the end of the walk: an end mask.
        end: Option<isize>,
        /// The distance between positions. A negative one walks backwards.
        step: isize,
    },
    /// One position, after which the axis is dropped: a shrink mask.
    Index(isize),
}

impl AxisSlice {
    /// The whole axis.
    pub const ALL: Self = Self::Range { start: None, end: None, step: 1 };

    /// The first position among `size`, their number, and the step.
    pub(super) fn resolve(self, size: usize) -> Result<(usize, usize, isize)> {
        let (start, end, step) = match self {
            Self::Range { start, end, step } => (start, end, step),
            Self::Index(index) => match validate::axis(index, size) {
                Ok(position) => return Ok((position, 1, 1)),
                Err(_) => bail!("index {index} is out of range for an axis of {size}"),
            },
        };
        ensure!(step != 0, "a slice's step cannot be zero");
        let size = size as isize;
        let (from, to) = if step > 0 { (0, size) } else { (size - 1, -1) };
        let place =
            |at: isize| (if at < 0 { at + size } else { at }).clamp(from.min(to), from.max(to));
        let (start, end) = (start.map_or(from, place), end.map_or(to, place));
        let distance = ((end - start) * step.signum()).max(0) as usize;
        Ok((start.max(0) as usize, distance.div_ceil(step.unsigned_abs()), step))
    }

    /// Describes the slices of the leading axes of `src`.
    pub(super) fn describe(slices: &[Self], src: &TensorInfo) -> Result<TensorInfo> {
        let count = slices.len();
        ensure!(count <= src.rank(), "src is {src}, but there are slices of {count} axes");
        let part = slices.iter().enumerate().try_rfold(src.clone(), |info, (axis, slice)| {
            let (start, len, step) = slice.resolve(info.shape()[axis])?;
            match slice {
                Self::Index(_) => info.select(axis, start),
                Self::Range { .. } => info.step_along(axis, start, len, step),
            }
        })?;
        part.dense_like(part.shape(), part.data_type())
    }
}

impl From<std::ops::Range<isize>> for AxisSlice {
    fn from(range: std::ops::Range<isize>) -> Self {
        Self::Range { start: Some(range.start), end: Some(range.end), step: 1 }
    }
}
