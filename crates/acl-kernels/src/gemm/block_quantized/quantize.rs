//! Rounds rows of `f32` to bytes, with a scale for each block.
//!
//! A quantised row has, for each block in turn, a [`Header`] and then a signed byte for each input.

use bytemuck::{cast_slice, cast_slice_mut};

use super::layout::{Format, STEP};
use crate::gemm::microkernel::Word;
use crate::registry::{Family, portable_family};
use crate::vector::{Vector, for_each_span};

/// What the largest magnitude in a block becomes. Without -128, a pair of products with signed
/// bytes fits 16 bits.
const LARGEST: f32 = 127.0;

/// The words of a header, and those of the bytes of one step.
pub(super) const UNIT: usize = STEP / size_of::<Word>();

/// What comes before a block's bytes.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Header {
    /// NaN if any input is not finite.
    pub scale: f32,
    /// The sum of the bytes, times minus the middle code. A dot product with unsigned codes that
    /// starts from it is one with codes around zero.
    pub offset: i32,
}

/// The words of one quantised block.
#[inline(always)]
pub(super) fn quantized_len(block_size: usize) -> usize {
    (1 + block_size / STEP) * UNIT
}

pub(super) type QuantizeFn = unsafe fn(&[f32], Format, &mut [Word]);

pub(crate) static BLOCK_QUANTIZE: Family<QuantizeFn> = portable_family!(
    "block_quantize_f32",
    quantize(row: &[f32], format: Format, to: &mut [Word])
);

/// Scales are found first, so that no block waits for its own reduction and division.
#[inline(always)]
fn quantize<V: Vector>(v: V, row: &[f32], format: Format, to: &mut [Word]) {
    let (size, len) = (format.block_size, quantized_len(format.block_size));
    for (x, to) in row.chunks(size).zip(to.chunks_exact_mut(len)) {
        cast_slice_mut(&mut to[..UNIT]).copy_from_slice(&scale_and_inverse(v, x));
    }
    for (x, to) in row.chunks(size).zip(to.chunks_exact_mut(len)) {
        let (header, bytes) = to.split_at_mut(UNIT);
        let inverse = v.splat(cast_slice(header)[1]);
        let (bytes, padding) = cast_slice_mut::<_, u8>(bytes).split_at_mut(x.len());
        let mut sum = v.zero();
        for_each_span(
            v,
            x.len(),
            #[inline(always)]
            |span| {
                // SAFETY: the span is within the inputs, and there are as many bytes.
                unsafe {
                    let rounded = v.to_int(v.mul(span.load(x.as_ptr()), inverse));
                    span.store_u8(bytes.as_mut_ptr(), rounded);
                    sum = v.add(sum, v.to_float(rounded));
                }
            },
        );
        if !padding.is_empty() {
            padding.fill(0);
        }
        header[1] = Word((-format.middle() * v.sum_lanes(sum)) as i32 as u32);
    }
}

#[inline(always)]
fn scale_and_inverse<V: Vector>(v: V, x: &[f32]) -> [f32; 2] {
    let mut largest = v.zero();
    for_each_span(
        v,
        x.len(),
        #[inline(always)]
        // SAFETY: the span is within the inputs.
        |span| largest = v.max(largest, v.abs(unsafe { span.load(x.as_ptr()) })),
    );
    match v.max_lanes(largest) {
        // The scale would be subnormal, and its inverse might overflow.
        largest if largest < LARGEST * f32::MIN_POSITIVE => [0.0; 2],
        largest if largest <= f32::MAX => [largest / LARGEST, LARGEST / largest],
        _ => [f32::NAN, 0.0],
    }
}

/// Makes one row of two, with a unit of each in turn. `spare` has the length of one.
pub(super) fn interleave(pair: &mut [Word], spare: &mut [Word]) {
    spare.copy_from_slice(&pair[..spare.len()]);
    let (first, pair) = (spare.as_chunks::<UNIT>().0, pair.as_chunks_mut::<UNIT>().0);
    for (index, &unit) in first.iter().enumerate() {
        (pair[2 * index], pair[2 * index + 1]) = (unit, pair[first.len() + index]);
    }
}
