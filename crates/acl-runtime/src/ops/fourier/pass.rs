//! The transform of every line along one axis, by `rustfft`.

use std::fmt;

use num_complex::Complex;
use rustfft::{FftDirection, FftNum};

use super::plans::{Plan, for_plan};
use crate::numeric::Real;
use crate::operator::prelude::*;
use crate::parallel::parts_for;

/// Lines that are transformed together. As columns, they fill whole cache lines.
const LINES: usize = 16;

/// The work for a number.
const COST: usize = 8;

/// What is done along one axis.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Transform {
    pub axis: usize,
    /// The number of points.
    pub len: usize,
    pub inverse: bool,
    /// Whether the signal is real, and the spectrum is only its first half.
    pub one_sided: bool,
}

impl Transform {
    /// The shape of the result.
    pub(super) fn applied_to(self, shape: Shape) -> Result<Shape> {
        let mut dims = PerAxis::from(&*shape);
        dims[self.axis] = if self.one_sided && !self.inverse { self.len / 2 + 1 } else { self.len };
        dims[shape.rank() - 1] = if self.one_sided && self.inverse { 1 } else { 2 };
        Shape::new(dims)
    }
}

/// Numbers as `[size, columns, parts]`.
#[derive(Clone, Copy)]
struct Plane<'a, T> {
    values: &'a [T],
    columns: usize,
    parts: usize,
}

#[derive(Clone)]
pub(super) struct Pass {
    pub transform: Transform,
    pub plan: Plan,
}

impl fmt::Debug for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} points along axis {}", self.transform.len, self.transform.axis)
    }
}

impl Pass {
    pub(super) fn new(data_type: DataType, transform: Transform) -> Result<Self> {
        let direction =
            if transform.inverse { FftDirection::Inverse } else { FftDirection::Forward };
        Ok(Self { transform, plan: Plan::new(data_type, transform.len, direction)? })
    }

    /// The lines in a batch.
    fn lines(&self, dst: Shape) -> usize {
        dst[self.transform.axis + 1..dst.rank() - 1].iter().product::<usize>().min(LINES)
    }

    /// Room for a batch of lines on each thread.
    pub(super) fn reserve(&self, dst: Shape, budget: &mut Budget) -> SlotReservation<f64> {
        let work = dst.element_count().saturating_mul(COST / 2);
        self.plan.reserve(self.lines(dst) * self.transform.len, work, budget)
    }

    /// Both tensors are contiguous and of the plan's type, and `dst` is not empty.
    pub(super) fn run(
        &self,
        ctx: &Context,
        src: &TensorView<'_>,
        dst: TensorViewMut<'_>,
        slots: Slots<'_, f64>,
    ) -> Result<()> {
        for_plan!(&self.plan, fft => self.run_with(fft, ctx, src, dst, slots))
    }

    fn run_with<T: Real + FftNum>(
        &self,
        fft: &dyn rustfft::Fft<T>,
        ctx: &Context,
        src: &TensorView<'_>,
        dst: TensorViewMut<'_>,
        slots: Slots<'_, f64>,
    ) -> Result<()> {
        let Transform { axis, len, .. } = self.transform;
        let (from, to, last) = (src.shape(), dst.shape(), src.info().rank() - 1);
        let outer = to[..axis].iter().product();
        let inner: usize = to[axis + 1..last].iter().product();
        let (size, src_parts, dst_parts) = (from[axis], from[last], to[last]);
        let (lines, threads) = (self.lines(to), slots.count());

        let src = src.as_slice::<T>()?;
        let dst = dst.reshape([outer, to[axis], inner * dst_parts])?;
        let window = Window::from(dst.shape()).with_step(2, lines * dst_parts)?;
        let tiles = Tiles::new(dst, Grid::new(window).cut_until(parts_for(threads), [0, 2]))?;
        ctx.for_each_with(slots, tiles, |(cell, mut tile), scratch| {
            let scratch: &mut [Complex<T>] = bytemuck::cast_slice_mut(scratch);
            let (buffer, scratch) = scratch.split_at_mut(lines * len);
            let (first, count) = (cell[2].start() / dst_parts, cell[2].range().len() / dst_parts);
            for (place, outer) in cell[0].range().enumerate() {
                let values = &src[outer * size * inner * src_parts..][..size * inner * src_parts];
                let plane = Plane { values, columns: inner, parts: src_parts };
                for start in (0..count).step_by(lines) {
                    let end = count.min(start + lines);
                    let buffer = &mut buffer[..(end - start) * len];
                    for (line, column) in buffer.chunks_exact_mut(len).zip(first + start..) {
                        self.load(plane, column, line);
                    }
                    fft.process_with_scratch(buffer, scratch);
                    let columns = start * dst_parts..end * dst_parts;
                    let dst = tile.view_mut().select(0, place)?.narrow(1, columns)?;
                    match dst_parts {
                        1 => self.store::<T, 1>(buffer, dst)?,
                        _ => self.store::<T, 2>(buffer, dst)?,
                    }
                }
            }
            Ok(())
        })
    }

    /// Fills `line` from a column of a plane.
    fn load<T: Real>(&self, plane: Plane<'_, T>, column: usize, line: &mut [Complex<T>]) {
        let Plane { values: plane, columns, parts } = plane;
        let (len, is_half) = (line.len(), self.transform.one_sided && self.transform.inverse);
        let given = (plane.len() / (columns * parts)).min(if is_half { len / 2 + 1 } else { len });
        let (values, rest) = line.split_at_mut(given);
        rest.fill(T::zero().into());
        if parts == 1 {
            let rows = plane.chunks_exact(columns);
            values.iter_mut().zip(rows).for_each(|(y, row)| *y = row[column].into());
        } else if columns == 1 {
            values.copy_from_slice(&bytemuck::cast_slice(plane)[..given]);
        } else {
            let rows = bytemuck::cast_slice::<_, Complex<T>>(plane).chunks_exact(columns);
            values.iter_mut().zip(rows).for_each(|(y, row)| *y = row[column]);
        }
        if is_half {
            (1..len.div_ceil(2)).for_each(|k| line[len - k] = line[k].conj());
        }
    }

    /// Writes the start of each of the `lines` to a column of `dst`, with `N` parts of each number.
    fn store<T: Real, const N: usize>(
        &self,
        lines: &[Complex<T>],
        mut dst: TensorViewMut<'_>,
    ) -> Result<()> {
        let points = if self.transform.inverse { self.transform.len } else { 1 };
        let scale = T::of_size(points).recip();
        let parts = |x: &Complex<T>| std::array::from_fn(|part| [x.re, x.im][part] * scale);
        if lines.len() == self.transform.len && dst.info().is_contiguous() {
            let numbers = dst.into_slice::<T>()?.as_chunks_mut::<N>().0;
            numbers.iter_mut().zip(lines).for_each(|(y, x)| *y = parts(x));
            return Ok(());
        }
        for (at, mut row) in dst.rows_mut::<T>()?.enumerate() {
            let numbers = row.as_mut_slice().expect("dst is contiguous").as_chunks_mut::<N>().0;
            let lines = lines.chunks_exact(self.transform.len);
            numbers.iter_mut().zip(lines).for_each(|(y, line)| *y = parts(&line[at]));
        }
        Ok(())
    }
}
