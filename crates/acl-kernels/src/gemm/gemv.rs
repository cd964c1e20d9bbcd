//! GEMV: results of one row or one column, from an unpacked matrix in the order in which it lies.
//!
//! Each weight is used once, so packing it would cost more than the multiplication.

use crate::block::RowStarts;
use crate::chunks::chunks;
use crate::math::MAX_CHAIN;
use crate::matrix::{Matrix, MatrixMut};
use crate::registry::{Family, portable_family};
use crate::vector::{Vector, for_each_group};

/// `dst[row * dst_stride] = dot(matrix[row], vector)`.
#[derive(Clone, Copy)]
pub struct GemvJob {
    matrix: *const f32,
    /// Between the rows and along the depth. One of them is one.
    strides: [isize; 2],
    rows: usize,
    vector: *const f32,
    depth: usize,
    dst: *mut f32,
    dst_stride: isize,
}

pub(crate) static GEMV: Family<unsafe fn(GemvJob)> =
    portable_family!("gemv_f32", gemv(job: GemvJob));

/// # Safety
/// The job's elements are valid.
#[inline(always)]
unsafe fn gemv<V: Vector>(v: V, job: GemvJob) {
    // SAFETY: the caller's promise is passed on.
    unsafe { if job.strides[1] == 1 { dots(v, job) } else { weighted_sum(v, job) } }
}

/// For a matrix whose columns are adjacent: their sum, each times its element of the vector.
#[inline(always)]
unsafe fn weighted_sum<V: Vector>(v: V, job: GemvJob) {
    /// The sums that stay in L1, and the columns that are added to them in one pass.
    const SUMS: usize = 1024;
    const COLUMNS: usize = 8;
    for rows in chunks(0..job.rows, SUMS) {
        let mut totals = [0.0; SUMS];
        for chain in chunks(0..job.depth, MAX_CHAIN) {
            let mut sums = [0.0; SUMS];
            let to = sums.as_mut_ptr();
            for ks in chunks(chain, COLUMNS) {
                let first = job.matrix.wrapping_offset(ks.start as isize * job.strides[1]);
                let columns = RowStarts::<f32>::new(first.wrapping_add(rows.start), job.strides[1]);
                // SAFETY: the spans are within the sums, and the columns and factors exist.
                for_each_group!(v: V, rows.len(), |spans| unsafe {
                    let mut group = each!(i in spans => spans[i].load(to));
                    for (column, k) in ks.clone().enumerate() {
                        let factor = v.splat(*job.vector.add(k));
                        group = each!(i in spans => v.mul_add(factor, spans[i].load(columns.at(column)), group[i]));
                    }
                    each!(i in spans => spans[i].store(to, group[i]))
                });
            }
            let terms = totals.iter_mut().zip(&sums[..rows.len()]);
            terms.for_each(|(total, &sum)| *total += f64::from(sum));
        }
        for (row, total) in rows.zip(totals) {
            // SAFETY: the row exists.
            unsafe { *job.dst.offset(row as isize * job.dst_stride) = total as f32 };
        }
    }
}

/// Rows read side by side, to share the vector's loads and keep several streams in flight.
const ROWS: usize = 4;

/// For a matrix whose rows are adjacent.
#[inline(always)]
unsafe fn dots<V: Vector>(v: V, job: GemvJob) {
    for first in (0..job.rows).step_by(ROWS) {
        // A short last group repeats its last row.
        let rows: [usize; ROWS] = std::array::from_fn(|i| (first + i).min(job.rows - 1));
        let mut totals = [0.0; ROWS];
        for chain in chunks(0..job.depth, MAX_CHAIN * V::LANES) {
            let mut sums = [v.zero(); ROWS];
            for k in chain.step_by(V::LANES) {
                let lanes = (job.depth - k).min(V::LANES);
                // SAFETY: the rows exist, and `k + lanes` is within the depth.
                unsafe {
                    let x = v.load_up_to(job.vector.add(k), lanes);
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        let weights = job.matrix.offset(row as isize * job.strides[0]).add(k);
                        *sum = v.mul_add(x, v.load_up_to(weights, lanes), *sum);
                    }
                }
            }
            for (total, sum) in totals.iter_mut().zip(sums) {
                *total += f64::from(v.sum_lanes(sum));
            }
        }
        for (total, row) in totals.into_iter().zip(rows) {
            // SAFETY: the row exists.
            unsafe { *job.dst.offset(row as isize * job.dst_stride) = total as f32 };
        }
    }
}

impl GemvJob {
    /// The job for the part `dst` at `[row, col]` of `lhs * rhs`, if the whole is one row or one
    /// column, and its vector and its matrix suit.
    #[inline]
    pub(super) fn new(
        lhs: Matrix<'_>,
        rhs: Matrix<'_>,
        [row, col]: [usize; 2],
        dst: &MatrixMut<'_>,
    ) -> Option<Self> {
        let (rhs, depth) = (rhs.transposed(), lhs.cols);
        let fits = rhs.cols == depth && row + dst.rows <= lhs.rows && col + dst.cols <= rhs.rows;
        if !fits || dst.rows * dst.cols == 0 {
            return None;
        }
        let (whole, own, vector, dst_stride) = match (lhs.rows, rhs.rows) {
            (1, _) => (rhs, col..col + dst.cols, lhs, 1),
            (_, 1) => (lhs, row..row + dst.rows, rhs, dst.row_stride),
            _ => return None,
        };
        // A GEMM reads short columns as well, and keeps their sums in registers.
        const MIN_COLUMN: usize = 128;
        let suits = whole.col_stride == 1 || whole.row_stride == 1 && whole.rows > MIN_COLUMN;
        let Matrix { first: matrix, rows, row_stride, col_stride, .. } = whole.block(own, 0..depth);
        (suits && vector.col_stride == 1).then_some(Self {
            matrix,
            strides: [row_stride, col_stride],
            rows,
            vector: vector.first,
            depth,
            dst: dst.first,
            dst_stride,
        })
    }
}
