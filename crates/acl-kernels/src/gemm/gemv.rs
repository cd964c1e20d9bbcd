//! GEMV: results of one row or one column, as dot products along an unpacked matrix.
//!
//! Each weight is used once, so packing it would cost more than the multiplication.

use crate::chunks::chunks;
use crate::math::MAX_CHAIN;
use crate::matrix::{Matrix, MatrixMut};
use crate::registry::{Family, portable_family};
use crate::vector::Vector;

/// `dst[row * dst_stride] = dot(matrix[row], vector)`.
#[derive(Clone, Copy)]
pub struct DotJob {
    matrix: *const f32,
    row_stride: isize,
    rows: usize,
    vector: *const f32,
    depth: usize,
    dst: *mut f32,
    dst_stride: isize,
}

pub(crate) static GEMV: Family<unsafe fn(DotJob)> = portable_family!("gemv_f32", dots(job: DotJob));

/// Rows read side by side, to share the vector's loads and keep several streams in flight.
const ROWS: usize = 4;

/// # Safety
/// The job's elements are valid.
#[inline(always)]
unsafe fn dots<V: Vector>(v: V, job: DotJob) {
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
                        let weights = job.matrix.offset(row as isize * job.row_stride).add(k);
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

impl DotJob {
    /// The job for the part `dst` at `[row, col]` of `lhs * rhs`, if the whole is one row or one
    /// column, and both sides are adjacent along the depth.
    pub(super) fn new(
        lhs: Matrix<'_>,
        rhs: Matrix<'_>,
        [row, col]: [usize; 2],
        dst: &MatrixMut<'_>,
    ) -> Option<Self> {
        let (rhs, depth) = (rhs.transposed(), lhs.cols);
        let fits = rhs.cols == depth && row + dst.rows <= lhs.rows && col + dst.cols <= rhs.rows;
        if !fits || dst.rows * dst.cols == 0 || lhs.col_stride != 1 || rhs.col_stride != 1 {
            return None;
        }
        let (matrix, vector, dst_stride) = match (lhs.rows, rhs.rows) {
            (1, _) => (rhs.block(col..col + dst.cols, 0..depth), lhs.first, 1),
            (_, 1) => (lhs.block(row..row + dst.rows, 0..depth), rhs.first, dst.row_stride),
            _ => return None,
        };
        let Matrix { first: matrix, rows, row_stride, .. } = matrix;
        Some(Self { matrix, row_stride, rows, vector, depth, dst: dst.first, dst_stride })
    }
}
