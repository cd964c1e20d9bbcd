//! Softmax of rows, whole and in the piece that an online softmax needs.

use super::fold::Fold;
use super::loops::RowLoops;
use crate::block::{Block, BlockMut, RowPairs};
use crate::elementwise::formulas::{NormalizeEvenly, Scale};
use crate::elementwise::zip::{Zip, ZipLoops};
use crate::registry::{Family, Kernel, scalable_family};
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
pub static SOFTMAX: Family<SoftmaxFn> = scalable_family!(
    "softmax_f32", [Sve],
    softmax_rows(form: SoftmaxForm, rows: RowPairs)
);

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
unsafe fn softmax_rows(
    v: impl RowLoops + ZipLoops,
    SoftmaxForm { beta, log }: SoftmaxForm,
    rows: RowPairs,
) {
    let [count, len] = rows.shape;
    for row in 0..count {
        let (src, dst) = (rows.src.at(row), rows.dst.at(row));
        // SAFETY: both rows have `len` elements.
        unsafe {
            let max = v.fold_row(Fold::Max, src, len, 0.0);
            if log {
                let sum = v.fold_row(Fold::SumExp { beta }, src, len, max);
                let offset = -math::log(pulp::Scalar, sum);
                v.zip(NormalizeEvenly, &Zip::of_row(dst, [src], len), [max, beta, offset]);
            } else {
                let sum = v.exp_sum(src, dst, len, max, beta);
                v.zip(Scale, &Zip::of_row(dst, [dst], len), [1.0 / sum]);
            }
        }
    }
}

type ExpSumFn = unsafe fn(RowPairs, &[f32], &mut [f32]);

/// A variant of [`EXP_SUM`].
pub type ExpSumKernel = Kernel<ExpSumFn>;

/// The middle pass of softmax, for callers that keep the maxima and the sums themselves.
pub static EXP_SUM: Family<ExpSumFn> = scalable_family!(
    "exp_sum_f32", [Sve],
    exp_sum(rows: RowPairs, maxima: &[f32], sums: &mut [f32])
);

impl ExpSumKernel {
    /// Replaces each `x` by `e^(x - max)`, where `max` is its row's and no smaller, and adds those of
    /// each dense row to its sum. A maximum of minus infinity counts as zero.
    pub fn run(self, rows: &mut BlockMut<'_>, maxima: &[f32], sums: &mut [f32]) {
        // SAFETY: a `Kernel` has its features, and the rows stay borrowed during the call.
        unsafe { self.function()(RowPairs::new(None, rows), maxima, sums) }
    }
}

/// # Safety
/// As for [`softmax_rows`].
#[inline(always)]
unsafe fn exp_sum(v: impl RowLoops, rows: RowPairs, maxima: &[f32], sums: &mut [f32]) {
    let [count, len] = rows.shape;
    for (row, (&max, sum)) in maxima[..count].iter().zip(&mut sums[..count]).enumerate() {
        let max = if max == f32::NEG_INFINITY { 0.0 } else { max };
        // SAFETY: the row has `len` elements.
        *sum += unsafe { v.exp_sum(rows.src.at(row), rows.dst.at(row), len, max, 1.0) };
    }
}
