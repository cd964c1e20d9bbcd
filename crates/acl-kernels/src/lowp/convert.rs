//! Rows of low-precision elements to `f32`, and back.

use acl_core::DataType;

use super::codec::{Codec, bounds, with_codec};
use crate::block::{Block, BlockMut};
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{Vector, for_each_group};

type ConvertFn = unsafe fn(Block<'_>, &mut BlockMut<'_>);

/// A variant of [`CONVERT`].
pub type ConvertKernel = Kernel<ConvertFn>;

/// Conversions between `f32` and f16, bf16 or quantised integers of 8 or 16 bits.
pub static CONVERT: Family<ConvertFn> =
    portable_family!("convert_f32", convert(src: Block<'_>, dst: &mut BlockMut<'_>));

impl ConvertKernel {
    /// Whether [`run`](Self::run) takes these blocks.
    #[inline]
    pub fn accepts(src: &Block<'_>, dst: &Block<'_>) -> bool {
        let pair = |wide: &Block<'_>, low: &Block<'_>| {
            wide.data_type() == DataType::F32 && low.encoding().is_low_precision()
        };
        (pair(src, dst) || pair(dst, src)) && src.has_dense_rows() && dst.has_dense_rows()
    }

    /// Writes the values of `src` to `dst`. To quantise is to divide by the scale, round with ties
    /// to even, add the zero point and saturate. NaN becomes the zero point.
    pub fn run(self, src: Block<'_>, dst: &mut BlockMut<'_>) {
        assert!(Self::accepts(&src, &dst.as_block()) && src.shape() == dst.as_block().shape());
        // SAFETY: a `Kernel` has its features, and the blocks were checked.
        unsafe { self.function()(src, dst) }
    }
}

/// # Safety
/// The kernel accepts the blocks, and they have one shape.
#[inline(always)]
unsafe fn convert<V: Vector>(v: V, src: Block<'_>, dst: &mut BlockMut<'_>) {
    let dst = dst.as_block();
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match src.data_type() {
            DataType::F32 => with_codec!(dst.encoding(), codec => encode(v, codec, src, dst)),
            _ => with_codec!(src.encoding(), codec => decode(v, codec, src, dst)),
        }
    }
}

#[inline(always)]
unsafe fn decode<V: Vector>(v: V, codec: impl Codec<V>, src: Block<'_>, dst: Block<'_>) {
    let ([rows, cols], scale) = (src.shape(), v.splat(src.encoding().scale_and_zero_point().0));
    for row in 0..rows {
        let (from, to) = (src.row_address(row), dst.row_address(row));
        // SAFETY: the spans are within both rows.
        for_each_group!(v: V, cols, |spans| unsafe {
            let x = codec.load_group(v, spans, from);
            each!(i in spans => spans[i].store(to.cast(), v.mul(x[i], scale)))
        });
    }
}

#[inline(always)]
unsafe fn encode<V: Vector>(v: V, codec: impl Codec<V>, src: Block<'_>, dst: Block<'_>) {
    let ([rows, cols], (low, high)) = (src.shape(), bounds(dst.encoding()));
    let scale = dst.encoding().affine.map(|(scale, _)| scale);
    let divisor =
        scale.filter(|_| V::DIVIDES_SLOWLY).and_then(|it| Divisor::new(v, it, [low, high]));
    for row in 0..rows {
        let (from, to) = (src.row_address(row), dst.row_address(row));
        // SAFETY: the spans are within both rows.
        for_each_group!(v: V, cols, |spans| unsafe {
            let mut x = each!(i in spans => spans[i].load(from.cast()));
            if let Some(divisor) = divisor {
                x = each!(i in spans => divisor.steps(v, x[i]));
            } else if let Some(scale) = scale {
                x = each!(i in spans => {
                    let steps = v.div(x[i], v.splat(scale));
                    let steps = v.select(v.eq(steps, steps), steps, v.zero());
                    v.clamp(steps, v.splat(low), v.splat(high))
                });
            }
            codec.store_group(v, spans, to, x)
        });
    }
}

/// A scale to divide by, with a multiplication and two fused multiply-adds. From the nearest
/// inverse, Markstein's correction gives the very bits of a division.
#[derive(Clone, Copy)]
struct Divisor<V: Vector> {
    negated: V::F32,
    inverse: V::F32,
    /// The values whose steps are the bounds.
    bounds: [V::F32; 2],
}

impl<V: Vector> Divisor<V> {
    inlined! {
        /// It is `None` for a scale with which something could overflow or underflow.
        fn new(v: V, scale: f32, [low, high]: [f32; 2]) -> Option<Self> {
            (1e-25..1e25).contains(&scale).then_some(Self {
                negated: v.splat(-scale),
                inverse: v.splat(1.0 / scale),
                bounds: [v.splat(low * scale), v.splat(high * scale)],
            })
        }

        /// `x / scale`, which rounds to within the bounds. NaN gives zero.
        fn steps(self, v: V, x: V::F32) -> V::F32 {
            let x = v.clamp(v.select(v.eq(x, x), x, v.zero()), self.bounds[0], self.bounds[1]);
            let estimate = v.mul(x, self.inverse);
            v.mul_add(v.mul_add(estimate, self.negated, x), self.inverse, estimate)
        }
    }
}
