//! Products with one row or one column, as dot products along an unpacked matrix.
//!
//! Each weight is used once, so packing it would cost more than the product itself.

use acl_core::Result;

use super::{Epilogue, GemmKernel, Matrix, MatrixMut, Product, Rhs, blocks};
use crate::internal::MAX_CHAIN;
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
        for chain in blocks(0..job.depth, MAX_CHAIN * V::LANES) {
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

/// The job for the part `dst` at `[row, col]`, if the whole product is one of dot products.
pub(super) fn plan(
    product: &Product<'_>,
    [row, col]: [usize; 2],
    dst: &MatrixMut<'_>,
) -> Option<DotJob> {
    let (lhs, Rhs::Scaled(rhs, 1.0)) = (product.lhs, product.rhs) else { return None };
    let (rhs, depth) = (rhs.transposed(), lhs.cols);
    let fits = rhs.cols == depth && row + dst.rows <= lhs.rows && col + dst.cols <= rhs.rows;
    if !fits || dst.rows * dst.cols == 0 || product.epilogue.accumulate {
        return None;
    }
    let (matrix, vector, dst_stride) = match (lhs.col_stride, rhs.col_stride, lhs.rows, rhs.rows) {
        (1, 1, 1, _) => (rhs.block(col..col + dst.cols, 0..depth), lhs, 1),
        (1, 1, _, 1) => (lhs.block(row..row + dst.rows, 0..depth), rhs, dst.row_stride),
        _ => return None,
    };
    let Matrix { first, rows, row_stride, .. } = matrix;
    Some(DotJob {
        matrix: first,
        row_stride,
        rows,
        vector: vector.first,
        depth,
        dst: dst.first,
        dst_stride,
    })
}

impl GemmKernel {
    /// Runs a job that [`plan`] made for `dst`, and then an epilogue cut to `dst`.
    pub(super) fn matrix_vector(
        &self,
        job: DotJob,
        epilogue: &Epilogue<'_>,
        dst: MatrixMut<'_>,
    ) -> Result<()> {
        // SAFETY: `plan` took the job from the operands and `dst`.
        unsafe { self.gemv.function()(job) };
        self.apply_epilogue(epilogue, dst);
        Ok(())
    }

    /// Finishes the plain sums in `dst`, to which the epilogue is cut.
    pub(super) fn apply_epilogue(&self, epilogue: &Epilogue<'_>, dst: MatrixMut<'_>) {
        let (low, high) = super::bounds(epilogue.activation);
        for (row, col) in (0..dst.rows).flat_map(|row| (0..dst.cols).map(move |col| (row, col))) {
            // SAFETY: the element is within `dst`, and so within the terms.
            unsafe {
                let terms = [epilogue.bias, epilogue.addend].into_iter().flatten();
                let sum = terms.fold(*dst.at(row, col), |sum, term| sum + *term.at(row, col));
                *dst.at(row, col) = if sum.is_nan() { sum } else { sum.max(low).min(high) };
            }
        }
        // SAFETY: the block is `dst`.
        unsafe {
            self.activate(epilogue.activation, dst.first, [dst.rows, dst.cols], dst.row_stride)
        }
    }
}
