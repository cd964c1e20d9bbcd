//! The sum of two quantised 8-bit tensors, in one pass: the residual of a quantised network.

use super::codec::{Codec, Integers, within_bounds};
use crate::block::{Block, BlockMut};
use crate::encoding::Encoding;
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{Vector, for_each_group};

/// `dst = clamp(a * factors[0] + b * factors[1])`, all in steps from each tensor's zero point.
#[derive(Clone, Copy, Debug)]
pub struct ByteSum {
    terms: [Integers<1>; 2],
    factors: [f32; 2],
    clamp: [f32; 2],
    result: Integers<1>,
}

impl ByteSum {
    /// `a + sign * b` within `clamp`, if all are quantised bytes whose scales are not too far apart.
    pub fn new([a, b, dst]: [Encoding; 3], sign: f32, clamp: (f32, f32)) -> Option<Self> {
        /// Larger terms could cancel to an error that is a good part of a step.
        const MAX_FACTOR: f32 = 256.0;
        let [a_scale, b_scale, step] = [a, b, dst].map(|it| it.scale_and_zero_point().0);
        let factors = [a_scale / step, sign * b_scale / step];
        let suits = [a, b, dst].iter().all(|it| it.is_bytes() && it.affine.is_some())
            && factors.iter().all(|factor| factor.abs() <= MAX_FACTOR);
        suits.then(|| Self {
            terms: [a, b].map(Integers::new),
            factors,
            clamp: within_bounds((clamp.0 / step, clamp.1 / step), dst),
            result: Integers::new(dst),
        })
    }
}

type AddFn = unsafe fn(&ByteSum, [Block<'_>; 3]);

/// A variant of [`ADD_BYTES`].
pub type AddBytesKernel = Kernel<AddFn>;

/// Computes a [`ByteSum`].
pub static ADD_BYTES: Family<AddFn> =
    portable_family!("add_i8", add(sum: &ByteSum, blocks: [Block<'_>; 3]));

impl AddBytesKernel {
    /// The blocks are dense rows of bytes, of one shape. Only `sum` says what they mean. Without a
    /// first term, that is `dst` itself.
    pub fn run(self, sum: &ByteSum, a: Option<Block<'_>>, b: Block<'_>, dst: &mut BlockMut<'_>) {
        let blocks = [a.unwrap_or(dst.as_block()), b, dst.as_block()];
        for block in &blocks {
            assert!(block.encoding().is_bytes() && block.has_dense_rows());
            assert!(block.shape() == b.shape());
        }
        // SAFETY: a `Kernel` has its features, and `dst` is borrowed exclusively.
        unsafe { self.function()(sum, blocks) }
    }
}

/// # Safety
/// The blocks are dense rows of bytes, of one shape, and the last may be written.
#[inline(always)]
unsafe fn add<V: Vector>(v: V, &sum: &ByteSum, [a, b, dst]: [Block<'_>; 3]) {
    let [rows, cols] = dst.shape();
    let are_adjacent = [a, b, dst].iter().all(|block| block.strides()[0] == cols as isize);
    let [rows, cols] = if are_adjacent { [1, rows * cols] } else { [rows, cols] };
    let factors = each!(i in ..2 => v.splat(sum.factors[i]));
    let clamp = each!(i in ..2 => v.splat(sum.clamp[i]));
    for row in 0..rows {
        let (a, b, dst) = (a.row_address(row), b.row_address(row), dst.row_address(row));
        // SAFETY: the spans are within all three rows.
        for_each_group!(v: V, cols, |spans| unsafe {
            let [a, b] = [sum.terms[0].load_group(v, spans, a), sum.terms[1].load_group(v, spans, b)];
            let steps = each!(i in spans => {
                let steps = v.add(v.mul(a[i], factors[0]), v.mul(b[i], factors[1]));
                v.clamp(steps, clamp[0], clamp[1])
            });
            sum.result.store_group(v, spans, dst, steps)
        });
    }
}
