//! What indices select: checked, and turned into numbers of slices of a contiguous tensor.

use crate::operator::prelude::*;

/// How indices select from a tensor. A negative index or axis counts from the end, and an index
/// out of range is an error.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Indexing {
    /// Each index selects a whole slice along the axis, as in ONNX's Gather.
    Slices {
        /// The axis that the indices' axes replace.
        axis: isize,
    },
    /// Each index selects one element: the one at its own place, but for the axis. This is
    /// ONNX's GatherElements and ScatterElements.
    Elements {
        /// The axis that is indexed.
        axis: isize,
    },
    /// The last axis of the indices holds coordinates of leading axes, as in ONNX's GatherND and
    /// ScatterND.
    Coordinates {
        /// The axes before those, which the tensor and the indices have in common.
        batch_axes: usize,
    },
}

/// The tensor as `[outer, slices, slice_len]`, from which `count` slices are selected for each
/// outer index.
#[derive(Clone, Copy, Debug)]
pub(super) struct Selection {
    /// The shape of all that is selected.
    pub(super) shape: Shape,
    pub(super) slices: usize,
    pub(super) slice_len: usize,
    pub(super) count: usize,
}

fn joined(parts: &[&[usize]]) -> Result<Shape> {
    let rank: usize = parts.iter().map(|part| part.len()).sum();
    ensure!(rank <= acl_core::MAX_RANK, "rank {rank} is above the limit of {}", acl_core::MAX_RANK);
    Shape::new(parts.iter().flat_map(|part| part.iter().copied()).collect::<PerAxis<_>>())
}

impl Indexing {
    pub(super) fn select(self, data: &TensorInfo, indices: &TensorInfo) -> Result<Selection> {
        validate::data_type("indices", indices, &[DataType::I64, DataType::I32, DataType::U32])?;
        let (dims, places) = (data.shape(), indices.shape());
        let product = |dims: &[usize]| dims.iter().product::<usize>();
        let (shape, indexed, count) = match self {
            Self::Slices { axis } => {
                let axis = validate::axis(axis, data.rank())?;
                let shape = joined(&[&dims[..axis], &places, &dims[axis + 1..]])?;
                (shape, axis..axis + 1, product(&places))
            }
            Self::Elements { axis } => {
                let axis = validate::axis(axis, data.rank())?;
                let fits = |other: usize| other == axis || places[other] <= dims[other];
                ensure!(
                    places.rank() == dims.rank() && (0..dims.rank()).all(fits),
                    "indices are {indices}, which do not fit within {data} beside axis {axis}"
                );
                (places, 0..dims.rank(), product(&places))
            }
            Self::Coordinates { batch_axes } => {
                let (&depth, tuples) = places.split_last().unwrap_or((&usize::MAX, &[]));
                let end = batch_axes.saturating_add(depth);
                ensure!(
                    end <= dims.rank() && tuples.get(..batch_axes) == dims.get(..batch_axes),
                    "indices are {indices}, which are no coordinates in {data} after {batch_axes} batch axes"
                );
                (joined(&[tuples, &dims[end..]])?, 0..end, product(tuples))
            }
        };
        let slice_len = product(&dims[indexed.end..]);
        Ok(Selection { shape, slices: product(&dims[indexed]), slice_len, count })
    }
}

/// Turns contiguous indices into the numbers of the slices that they select.
pub(super) struct Locator<'a> {
    pub indexing: Indexing,
    /// The shape of the tensor that they select from.
    pub dims: Shape,
    pub indices: &'a TensorView<'a>,
    /// Whether an index out of range gives `usize::MAX`, rather than an error.
    pub lenient: bool,
}

impl Locator<'_> {
    /// Fills in all the positions.
    pub(super) fn locate_all(&self, ctx: &Context, positions: &mut [usize]) -> Result<()> {
        const CHUNK: usize = 4096;
        ctx.for_each(4 * positions.len(), Chunks::new(positions, CHUNK), |(chunk, positions)| {
            self.locate(chunk * CHUNK, positions)
        })
    }

    /// Fills in the positions from number `first` on.
    pub(super) fn locate(&self, first: usize, positions: &mut [usize]) -> Result<()> {
        match self.indices.info().data_type() {
            DataType::I64 => self.locate_as::<i64>(first, positions),
            DataType::I32 => self.locate_as::<i32>(first, positions),
            _ => self.locate_as::<u32>(first, positions),
        }
    }

    fn locate_as<I: Convert>(&self, first: usize, positions: &mut [usize]) -> Result<()> {
        let Self { indexing, dims, indices, lenient } = *self;
        let (places, values) = (indices.shape(), indices.as_slice::<I>()?);
        let resolve = |index: I, size: usize| match index.cast::<i64>() {
            index if (index as u64) < size as u64 => Ok(index as usize),
            index => resolve_unusual(index, size, lenient),
        };
        match indexing {
            Indexing::Slices { axis } => {
                let size = dims[validate::axis(axis, dims.rank())?];
                for (position, &index) in positions.iter_mut().zip(&values[first..]) {
                    *position = resolve(index, size)?;
                }
            }
            Indexing::Elements { axis } => {
                let axis = validate::axis(axis, dims.rank())?;
                let (size, step) = (dims[axis], dims[axis + 1..].iter().product::<usize>());
                let col_step = usize::from(axis + 1 < dims.rank());
                let (mut indices, mut unwritten) = (&values[first..], positions);
                for (start, len) in row_starts(dims, places, axis, first) {
                    let row =
                        unwritten.split_off_mut(..len.min(unwritten.len())).unwrap_or_default();
                    let own = indices.split_off(..row.len()).unwrap_or_default();
                    // Without a multiplication, the loop is vectorised.
                    let are_usual = match (step, col_step) {
                        (1, 0) => offset_all(own, size, [start, 1, 0], row),
                        _ => offset_all(own, size, [start, step, col_step], row),
                    };
                    for (col, &index) in if are_usual { &[] } else { own }.iter().enumerate() {
                        let offset = resolve(index, size)?.saturating_mul(step);
                        row[col] = offset.saturating_add(start + col * col_step);
                    }
                    if unwritten.is_empty() {
                        break;
                    }
                }
            }
            Indexing::Coordinates { batch_axes } => {
                let (&depth, tuples) = places.split_last().unwrap_or((&0, &[]));
                let per_batch: usize = tuples[batch_axes..].iter().product();
                for (number, position) in (first..).zip(positions) {
                    *position = number / per_batch;
                    let coordinates =
                        values[number * depth..][..depth].iter().zip(&dims[batch_axes..]);
                    for (&index, &size) in coordinates {
                        *position =
                            position.saturating_mul(size).saturating_add(resolve(index, size)?);
                    }
                }
            }
        }
        Ok(())
    }
}

/// For the rows of `places`, from element number `first` on, where each would start in a tensor of
/// `dims` if it were at zero along `axis`, and how long it is.
fn row_starts(
    dims: Shape,
    places: Shape,
    axis: usize,
    first: usize,
) -> impl Iterator<Item = (usize, usize)> {
    let (rank, mut rest) = (dims.rank(), first);
    let [mut index, mut strides, mut lens] = [[0; MAX_RANK]; 3];
    for at in (0..rank).rev() {
        lens[at] = places[at].max(1);
        strides[at] = if at == axis { 0 } else { dims[at + 1..].iter().product() };
        (index[at], rest) = (rest % lens[at], rest / lens[at]);
    }
    let mut col = std::mem::take(&mut index[rank - 1]);
    let mut start: usize = index.iter().zip(strides).map(|(at, step)| at * step).sum();
    std::iter::repeat_with(move || {
        let row = (start + col * strides[rank - 1], lens[rank - 1] - col);
        col = 0;
        for at in (0..rank - 1).rev() {
            (index[at], start) = (index[at] + 1, start + strides[at]);
            if index[at] < lens[at] {
                break;
            }
            (index[at], start) = (0, start - lens[at] * strides[at]);
        }
        row
    })
}

/// Writes `start + index * step + col * col_step` for each index, and says whether all were in
/// `0..size`.
#[inline(always)]
fn offset_all<I: Convert>(
    indices: &[I],
    size: usize,
    [mut start, step, col_step]: [usize; 3],
    positions: &mut [usize],
) -> bool {
    let mut signs = 0;
    for (position, index) in positions.iter_mut().zip(indices.iter().map(|&it| it.cast::<i64>())) {
        signs |= index | (size as i64 - 1).wrapping_sub(index);
        *position = start.wrapping_add((index as usize).wrapping_mul(step));
        start += col_step;
    }
    signs >= 0
}

/// An index that counts from the end, or is out of range. Kept apart, it leaves the loops small.
#[inline(never)]
fn resolve_unusual(index: i64, size: usize, lenient: bool) -> Result<usize> {
    if (-(size as i64)..0).contains(&index) {
        return Ok((index + size as i64) as usize);
    }
    ensure!(lenient, "index {index} is out of range for an axis of {size}");
    Ok(usize::MAX)
}
