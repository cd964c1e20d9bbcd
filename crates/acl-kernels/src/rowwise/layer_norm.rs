//! Layer and RMS normalisation of rows.

use super::fold::Fold;
use super::loops::RowLoops;
use crate::block::{Block, BlockMut, RowPairs};
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{Vector, for_each_span};

/// How to normalise each row.
#[derive(Clone, Copy, Debug)]
pub struct RowNorm<'a> {
    /// Whether to subtract the mean. RMS normalisation does not.
    pub centered: bool,
    /// Added to the variance.
    pub epsilon: f32,
    /// A factor for each column.
    pub scale: &'a [f32],
    /// An offset for each column.
    pub bias: Option<&'a [f32]>,
}

impl RowNorm<'_> {
    /// Whether `count` values should be centred on the mean of a sample: one in so many.
    ///
    /// A mean is summed from differences to a centre, which keeps the digits of data far from zero
    /// and gives constant data exactly its value. The first value may lie `sqrt(count)` deviations
    /// off, so for many it is a poor centre. The mean of one value in 32 lies within six.
    #[inline(always)]
    pub fn sampling(count: usize) -> Option<usize> {
        (count > 16 * 1024).then_some(32)
    }
}

type LayerNormFn = unsafe fn(RowNorm<'_>, RowPairs);

/// A variant of [`LAYER_NORM`].
pub type LayerNormKernel = Kernel<LayerNormFn>;

/// `(x - mean) / sqrt(variance + epsilon) * scale + bias` over each row, while it is in L1.
pub static LAYER_NORM: Family<LayerNormFn> =
    portable_family!("layer_norm_f32", normalize_rows(norm: RowNorm<'_>, rows: RowPairs));

impl LayerNormKernel {
    /// Normalises each dense row of `src`, or of `dst` itself, into `dst`.
    pub fn run(self, norm: RowNorm<'_>, src: Option<Block<'_>>, dst: &mut BlockMut<'_>) {
        let rows = RowPairs::new(src, dst);
        let len = rows.shape[1];
        assert!(norm.scale.len() == len && norm.bias.is_none_or(|bias| bias.len() == len));
        if len != 0 {
            // SAFETY: a `Kernel` has its features, and the lengths were just checked.
            unsafe { self.function()(norm, rows) }
        }
    }
}

/// # Safety
/// The rows must still be borrowed, not be empty, and be as long as the scale and the bias.
#[inline(always)]
unsafe fn normalize_rows<V: Vector>(v: V, norm: RowNorm<'_>, rows: RowPairs) {
    let [count, len] = rows.shape;
    for row in 0..count {
        let (src, dst) = (rows.src.at(row), rows.dst.at(row));
        // SAFETY: the rows and the parameters have `len` elements, and every span is within that.
        unsafe {
            let mut mean = 0.0;
            if norm.centered {
                mean = *src;
                if let Some(sample) = RowNorm::sampling(len).map(|share| len / share) {
                    mean += v.fold_row(Fold::Sum, src, sample, mean) / sample as f32;
                }
                mean += v.fold_row(Fold::Sum, src, len, mean) / len as f32;
            }
            let variance = v.fold_row(Fold::SumSquare, src, len, mean) / len as f32;
            let inverse_std = v.splat(1.0 / (variance + norm.epsilon).sqrt());
            for_each_span(
                v,
                len,
                #[inline(always)]
                |span| {
                    let x = v.mul(v.sub(span.load(src), v.splat(mean)), inverse_std);
                    let bias = span.load_or_zero(norm.bias);
                    span.store(dst, v.mul_add(x, span.load(norm.scale.as_ptr()), bias));
                },
            );
        }
    }
}
