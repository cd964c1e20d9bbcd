//! Softmax of rows, whole and in the piece that an online softmax needs.

use super::reduce::{Fold, fold_row};
use crate::block::{Block, BlockMut, RowPairs};
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{Vector, for_each_span};
use crate::{CpuInfo, math};

/// Replaces `values` by their softmax, on the calling thread.
///
/// ```
/// let mut values = [1000.0, 1000.0, f32::NEG_INFINITY];
/// acl_kernels::softmax(&mut values);
/// assert_eq!(values, [0.5, 0.5, 0.0]);
/// ```
pub fn softmax(values: &mut [f32]) {
    let form = SoftmaxForm { beta: 1.0, log: false };
    SOFTMAX.select(CpuInfo::host()).run(form, None, &mut BlockMut::row_of(values));
}

/// Which softmax to compute.
#[derive(Clone, Copy, Debug)]
pub struct SoftmaxForm {
    /// A positive factor on the inputs.
    pub beta: f32,
    /// Whether to give logarithms.
    pub log: bool,
}

type SoftmaxFn = unsafe fn(SoftmaxForm, RowPairs);

/// A variant of [`SOFTMAX`].
pub type SoftmaxKernel = Kernel<SoftmaxFn>;

/// Softmax and log-softmax of each row.
pub static SOFTMAX: Family<SoftmaxFn> =
    portable_family!("softmax_f32", softmax_rows(form: SoftmaxForm, rows: RowPairs));

impl SoftmaxKernel {
    /// Writes the softmax of each dense row of `src`, or of `dst` itself, to `dst`.
    pub fn run(self, form: SoftmaxForm, src: Option<Block<'_>>, dst: &mut BlockMut<'_>) {
        // SAFETY: a `Kernel` has its features, and the rows stay borrowed during the call.
        unsafe { self.function()(form, RowPairs::new(src, dst)) }
    }
}

/// # Safety
/// The blocks that `rows` was made from must still be borrowed.
#[inline(always)]
unsafe fn softmax_rows<V: Vector>(v: V, SoftmaxForm { beta, log }: SoftmaxForm, rows: RowPairs) {
    let [count, len] = rows.shape;
    for row in 0..count {
        let (src, dst) = (rows.src.at(row), rows.dst.at(row));
        // SAFETY: both rows have `len` elements, and every span is within that.
        unsafe {
            let max = fold_row(v, Fold::Max, src, len, 0.0);
            if log {
                let sum = fold_row(v, Fold::SumExp { beta }, src, len, max);
                let offset = v.neg(math::log(v, v.splat(sum)));
                for_each_span(
                    v,
                    len,
                    #[inline(always)]
                    |span| {
                        let shifted = v.sub(span.load(src), v.splat(max));
                        span.store(dst, v.mul_add(shifted, v.splat(beta), offset));
                    },
                );
            } else {
                let inverse = v.splat(1.0 / exp_sum(v, src, dst, len, max, beta));
                for_each_span(
                    v,
                    len,
                    #[inline(always)]
                    |span| {
                        span.store(dst, v.mul(span.load(dst), inverse));
                    },
                );
            }
        }
    }
}

type ExpSumFn = unsafe fn(*const f32, *mut f32, usize, f32, f32) -> f32;

/// A variant of [`EXP_SUM`].
pub type ExpSumKernel = Kernel<ExpSumFn>;

/// The middle pass of softmax, for callers that keep the maximum and the sum themselves.
pub static EXP_SUM: Family<ExpSumFn> = portable_family!(
    "exp_sum_f32",
    exp_sum(src: *const f32, dst: *mut f32, len: usize, max: f32, scale: f32) -> f32
);

impl ExpSumKernel {
    /// Replaces each `x`, which is at most `max`, by `e^(scale * (x - max))` and returns their sum.
    pub fn run(self, row: &mut [f32], max: f32, scale: f32) -> f32 {
        let (len, first) = (row.len(), row.as_mut_ptr());
        // SAFETY: a `Kernel` has its features, and the row has `len` elements.
        unsafe { self.function()(first, first, len, max, scale) }
    }
}

/// Writes `e^(scale * (x - max))` for each `x` and returns their sum. Subtracting before scaling
/// keeps the largest exponent exactly zero, however large a mask has made `max`.
///
/// # Safety
/// `len` elements must be readable at `src` and writable at `dst`, which may be the same.
#[inline(always)]
pub(crate) unsafe fn exp_sum<V: Vector>(
    v: V,
    src: *const f32,
    dst: *mut f32,
    len: usize,
    max: f32,
    scale: f32,
) -> f32 {
    // Summing in runs keeps the rounding error of a long row near that of a short one.
    let run = 256 * V::LANES;
    let mut total = v.zero();
    for start in (0..len).step_by(run) {
        let mut sum = v.zero();
        for_each_span(
            v,
            run.min(len - start),
            #[inline(always)]
            |span| {
                // SAFETY: the span is within both rows.
                unsafe {
                    let shifted = v.sub(span.load(src.add(start)), v.splat(max));
                    let e = math::exp_nonpositive(v, v.mul(shifted, v.splat(scale)));
                    span.store(dst.add(start), e);
                    sum = span.blend(v.add(sum, e), sum);
                }
            },
        );
        total = v.add(total, sum);
    }
    v.sum_lanes(total)
}
