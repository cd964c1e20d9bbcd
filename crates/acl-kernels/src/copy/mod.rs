//! Copies between strided views, with transpositions done a square of vectors at a time.

mod bytes;
mod rows;

use std::array::from_fn;

use acl_core::internal::{PerAxis, coalesce};
use acl_core::{Result, TensorView, TensorViewMut, validate};

use self::rows::copy_rows;
pub(crate) use self::rows::copy_run;
use crate::block::{Block, BlockMut};
use crate::cpu::CpuInfo;
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{MAX_LANES, Vector, for_each_span};

/// `dst[col * dst_stride + row] = src[row * src_stride + col]` for 32-bit elements, in each plane.
#[derive(Clone, Copy)]
pub struct Transposition {
    pub(crate) src: *const f32,
    pub(crate) src_stride: isize,
    pub(crate) dst: *mut f32,
    pub(crate) dst_stride: isize,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) planes: usize,
    /// From one plane to the next, in `src` and in `dst`.
    pub(crate) plane_strides: [isize; 2],
}

impl Transposition {
    #[inline(always)]
    fn plane(self, index: usize) -> Self {
        let [from, to] = self.plane_strides.map(|stride| index as isize * stride);
        Self { src: self.src.wrapping_offset(from), dst: self.dst.wrapping_offset(to), ..self }
    }
}

pub(crate) static TRANSPOSE: Family<unsafe fn(Transposition)> =
    portable_family!("transpose_32", transpose(job: Transposition));

/// The side of the blocks that a transposition walks, so that both tensors use whole cache lines.
const BLOCK: usize = 64;

/// # Safety
/// The elements of `job` are valid, and the two sides do not overlap.
#[inline(always)]
unsafe fn transpose<V: Vector>(v: V, job: Transposition) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match (job.rows, job.dst_stride, job.cols, job.src_stride) {
            _ if V::LANES == 1 => transpose_singly::<u32>(job, 1),
            (2, 2, ..) => interleave::<V, 2>(v, job),
            (3, 3, ..) => interleave::<V, 3>(v, job),
            (4, 4, ..) => interleave::<V, 4>(v, job),
            (.., 2, 2) => separate::<V, 2>(v, job),
            (.., 3, 3) => separate::<V, 3>(v, job),
            (.., 4, 4) => separate::<V, 4>(v, job),
            _ => {
                for plane in 0..job.planes {
                    squares(v, job.plane(plane));
                }
            }
        }
    }
}

/// For each lane of a result, the vector and the lane of it that it comes from.
#[derive(Clone, Copy)]
struct Sources<V: Vector>(V::F32, V::I32);

impl<V: Vector> Sources<V> {
    #[inline(always)]
    fn take<const N: usize>(self, v: V, vectors: &[V::F32; N]) -> V::F32 {
        let mut mixed = v.shuffle(vectors[0], self.1);
        for (index, &values) in vectors.iter().enumerate().skip(1) {
            mixed = v.select(v.eq(self.0, v.splat(index as f32)), v.shuffle(values, self.1), mixed);
        }
        mixed
    }
}

/// The quotient and the remainder of whole numbers.
#[inline(always)]
fn divide<V: Vector>(v: V, x: V::F32, divisor: usize) -> (V::F32, V::F32) {
    let quotient = v.floor(v.div(x, v.splat(divisor as f32)));
    (quotient, v.mul_add(quotient, v.splat(-(divisor as f32)), x))
}

/// A few rows into one run, as for an image's colours or a channel shuffle. They would fill
/// little of a square.
#[inline(always)]
unsafe fn interleave<V: Vector, const ROWS: usize>(v: V, job: Transposition) {
    let mut sources = [Sources(v.zero(), v.splat_int(0)); ROWS];
    for (vector, source) in sources.iter_mut().enumerate() {
        let place = v.add(v.lane_numbers(), v.splat((vector * V::LANES) as f32));
        let (col, row) = divide(v, place, ROWS);
        *source = Sources(row, v.to_int(col));
    }
    for plane in 0..job.planes {
        let job = job.plane(plane);
        for_each_span(
            v,
            job.cols,
            #[inline(always)]
            // SAFETY: the span is within each row, and the run has `ROWS` elements for each column.
            |span| unsafe {
                let rows = each!(row in sources => span.load(job.src.offset(row as isize * job.src_stride)));
                for (vector, sources) in sources.iter().enumerate() {
                    let lanes = (span.len() * ROWS).saturating_sub(vector * V::LANES).min(V::LANES);
                    if lanes > 0 {
                        let to = job.dst.add(span.start() * ROWS + vector * V::LANES);
                        v.store_up_to(to, lanes, sources.take(v, &rows));
                    }
                }
            },
        );
    }
}

/// The reverse of [`interleave`]: one run into a few rows.
#[inline(always)]
unsafe fn separate<V: Vector, const COLS: usize>(v: V, job: Transposition) {
    let mut sources = [Sources(v.zero(), v.splat_int(0)); COLS];
    for (col, source) in sources.iter_mut().enumerate() {
        let place = v.mul_add(v.lane_numbers(), v.splat(COLS as f32), v.splat(col as f32));
        let (vector, lane) = divide(v, place, V::LANES);
        *source = Sources(vector, v.to_int(lane));
    }
    for plane in 0..job.planes {
        let job = job.plane(plane);
        for first in (0..job.rows).step_by(V::LANES) {
            let (count, mut run) = ((job.rows - first).min(V::LANES), [v.zero(); COLS]);
            for (vector, values) in run.iter_mut().enumerate() {
                let lanes = (count * COLS).saturating_sub(vector * V::LANES).min(V::LANES);
                if lanes > 0 {
                    // SAFETY: the run has `COLS` elements for each of these `count` rows.
                    *values = unsafe {
                        v.load_up_to(job.src.add(first * COLS + vector * V::LANES), lanes)
                    };
                }
            }
            for (col, sources) in sources.iter().enumerate() {
                let to = job.dst.wrapping_offset(col as isize * job.dst_stride).wrapping_add(first);
                // SAFETY: the column has those rows.
                unsafe { v.store_up_to(to, count, sources.take(v, &run)) };
            }
        }
    }
}

/// [`transpose`] for one plane.
#[inline(always)]
unsafe fn squares<V: Vector>(v: V, job: Transposition) {
    for first_row in (0..job.rows).step_by(BLOCK) {
        for col in (0..job.cols).step_by(V::LANES) {
            for row in (first_row..job.rows.min(first_row + BLOCK)).step_by(V::LANES) {
                let (rows, cols) = (job.rows - row, job.cols - col);
                // SAFETY: the square starts inside the job and is cut at its edges.
                unsafe {
                    let src = job.src.offset(row as isize * job.src_stride).add(col);
                    let dst = job.dst.offset(col as isize * job.dst_stride).add(row);
                    if rows >= V::LANES && cols >= V::LANES {
                        square(
                            v,
                            Transposition { src, dst, rows: V::LANES, cols: V::LANES, ..job },
                        );
                    } else {
                        let (rows, cols) = (rows.min(V::LANES), cols.min(V::LANES));
                        square(v, Transposition { src, dst, rows, cols, ..job });
                    }
                }
            }
        }
    }
}

/// [`transpose`] for at most one vector's length each way.
#[inline(always)]
#[allow(clippy::needless_range_loop, reason = "constant bounds keep the square in registers")]
unsafe fn square<V: Vector>(v: V, job: Transposition) {
    let mut vectors = [v.zero(); MAX_LANES];
    for row in 0..V::LANES {
        if row < job.rows {
            // SAFETY: the row is one of the job's.
            vectors[row] =
                unsafe { v.load_partial(job.src.offset(row as isize * job.src_stride), job.cols) };
        }
    }
    v.transpose(&mut vectors);
    for col in 0..V::LANES {
        if col < job.cols {
            // SAFETY: the column is one of the job's.
            unsafe {
                let to = job.dst.offset(col as isize * job.dst_stride);
                v.store_partial(to, job.rows, vectors[col]);
            }
        }
    }
}

/// The columns that [`interleave_elements`] takes at once.
const RUN: usize = 8;

/// [`interleave`] for elements of type `T`, in rows of at least [`RUN`]. The compiler makes shuffles
/// of the arrays.
unsafe fn interleave_elements<T: Copy, const ROWS: usize>(job: Transposition) {
    for plane in 0..job.planes as isize {
        let src = job.src.cast::<T>().wrapping_offset(plane * job.plane_strides[0]);
        let dst = job.dst.cast::<T>().wrapping_offset(plane * job.plane_strides[1]);
        // SAFETY: the run is within each row, and `dst` has `ROWS` elements for each column.
        let copy_run = |col: usize| unsafe {
            let row = |row: usize| *src.offset(row as isize * job.src_stride).add(col).cast();
            let rows: [[T; RUN]; ROWS] = from_fn(row);
            *dst.add(col * ROWS).cast::<[[T; ROWS]; RUN]>() =
                from_fn(|i| from_fn(|row| rows[row][i]));
        };
        // The last run may overlap the one before it.
        (0..job.cols.div_ceil(RUN)).for_each(|run| copy_run((run * RUN).min(job.cols - RUN)));
    }
}

/// [`transpose_singly`] for elements of which several fit a word.
unsafe fn transpose_narrow<T: Copy>(job: Transposition, spacing: isize) {
    let is_one_run = spacing == 1 && job.dst_stride == job.rows as isize && job.cols >= RUN;
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match job.rows {
            2 if is_one_run => interleave_elements::<T, 2>(job),
            3 if is_one_run => interleave_elements::<T, 3>(job),
            4 if is_one_run => interleave_elements::<T, 4>(job),
            _ => transpose_singly::<T>(job, spacing),
        }
    }
}

/// [`transpose`] for elements of type `T`, into rows whose elements are `spacing` apart.
unsafe fn transpose_singly<T: Copy>(job: Transposition, spacing: isize) {
    for plane in 0..job.planes as isize {
        let [from, to] = job.plane_strides.map(|stride| plane * stride);
        for first in (0..job.rows as isize).step_by(BLOCK) {
            let end = (first + BLOCK as isize).min(job.rows as isize);
            for col in 0..job.cols as isize {
                let src = job.src.cast::<T>().wrapping_offset(from + col);
                let dst = job.dst.cast::<T>().wrapping_offset(to + col * job.dst_stride);
                for row in first..end {
                    let src = src.wrapping_offset(row * job.src_stride);
                    // SAFETY: both elements are the job's.
                    unsafe { dst.wrapping_offset(row * spacing).write(src.read()) };
                }
            }
        }
    }
}

/// Copies elements of any type between views of any strides.
#[derive(Clone, Copy, Debug)]
pub struct CopyKernel(pub(crate) Kernel<unsafe fn(Transposition)>);

impl CopyKernel {
    /// The best variant for `cpu`.
    pub fn select(cpu: &CpuInfo) -> Self {
        Self(TRANSPOSE.select(cpu))
    }

    /// The variant's name.
    pub fn name(self) -> &'static str {
        self.0.name()
    }

    /// Copies `src`, broadcast to the shape of `dst`.
    pub fn run(self, src: &TensorView<'_>, dst: TensorViewMut<'_>) -> Result<()> {
        validate::data_type("src", src.info(), &[dst.info().data_type()])?;
        let (dst, [src]) = coalesce(dst, [src])?;
        let last = src.info().rank() - 1;
        let src_inner = src.info().strides().iter().position(|&stride| stride == 1);
        match src_inner {
            Some(axis) if axis != last && !matches!(src.info().strides()[last], -1..=1) => {
                let outer = (0..last).filter(|&other| other != axis);
                let order: PerAxis<usize> = outer.chain([axis, last]).collect();
                self.transpose_planes(&src.permute(&order)?, dst.permute(&order)?)
            }
            _ => {
                copy_rows(&src, dst);
                Ok(())
            }
        }
    }

    /// Copies a block of 32-bit elements whose columns are adjacent to one whose rows are. It does
    /// nothing with any others, and says whether it has.
    pub fn transposes(self, src: Block<'_>, dst: &mut BlockMut<'_>) -> bool {
        let (to, shape @ [rows, cols]) = (dst.as_block(), src.shape());
        let suits = [src, to].iter().all(|it| it.data_type().size() == 4 && it.shape() == shape)
            && src.strides()[0] == 1
            && to.strides()[1] == 1
            && rows.min(cols) > 1;
        if suits {
            let job = Transposition {
                src: src.row_address(0).cast(),
                src_stride: src.strides()[1],
                dst: to.row_address(0).cast(),
                dst_stride: to.strides()[0],
                rows: cols,
                cols: rows,
                planes: 1,
                plane_strides: [0; 2],
            };
            // SAFETY: the job describes the two blocks, and `dst` is borrowed exclusively.
            unsafe { self.0.function()(job) };
        }
        suits
    }

    /// `src` is adjacent along the last axis but one, and `dst` has its smallest stride last.
    fn transpose_planes(self, src: &TensorView<'_>, mut dst: TensorViewMut<'_>) -> Result<()> {
        let last = src.info().rank() - 1;
        if last > 2 {
            return (0..src.shape()[0]).try_for_each(|index| {
                self.transpose_planes(&src.select(0, index)?, dst.view_mut().select(0, index)?)
            });
        }
        let (cols, rows) = (src.shape()[last - 1], src.shape()[last]);
        let job = Transposition {
            src: src.as_ptr().cast(),
            src_stride: src.info().strides()[last],
            dst: dst.as_mut_ptr().cast(),
            dst_stride: dst.info().strides()[last - 1],
            rows,
            cols,
            planes: src.shape()[..last - 1].iter().product(),
            plane_strides: [src.info().strides()[0], dst.info().strides()[0]],
        };
        // SAFETY: the job describes the two views, and a mutable view overlaps no other.
        unsafe {
            match (dst.info().data_type().size(), dst.info().strides()[last]) {
                (1, 1) if rows.min(cols) >= bytes::SIDE => bytes::transpose(job),
                (1, spacing) => transpose_narrow::<u8>(job, spacing),
                (2, spacing) => transpose_narrow::<u16>(job, spacing),
                (4, 1) => self.0.function()(job),
                (4, spacing) => transpose_singly::<u32>(job, spacing),
                (_, spacing) => transpose_singly::<u64>(job, spacing),
            }
        }
        Ok(())
    }
}
