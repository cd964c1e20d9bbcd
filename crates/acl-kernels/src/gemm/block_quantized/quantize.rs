//! Rounds rows of `f32` to bytes, with a scale for each block.
//!
//! A quantised row has, for each block in turn, a [`Header`] and then a signed byte for each input.

use bytemuck::{cast_slice, cast_slice_mut};

use super::layout::{Format, STEP, USUAL_BLOCK};
use crate::gemm::microkernel::Word;
use crate::registry::{Family, portable_family};
use crate::vector::{Vector, for_each_group, for_each_span};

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

/// Scales are found first, so that no block waits for its own reduction and division. Meanwhile
/// the inverse of each takes the place of the offset.
#[inline(always)]
fn quantize<V: Vector>(v: V, row: &[f32], format: Format, to: &mut [Word]) {
    for_each_block(
        row,
        format.block_size,
        to,
        #[inline(always)]
        |x, to| {
            cast_slice_mut(&mut to[..UNIT]).copy_from_slice(&scale_and_inverse(v, x));
        },
    );
    for_each_block(
        row,
        format.block_size,
        to,
        #[inline(always)]
        |x, to| {
            let (header, bytes) = to.split_at_mut(UNIT);
            let sum = round_block(v, x, cast_slice(header)[1], cast_slice_mut(bytes));
            header[1] = Word((-format.middle() * sum) as i32 as u32);
        },
    );
}

/// Visits the inputs and the words of each block. Those of the usual size have constant lengths.
#[inline(always)]
fn for_each_block(
    mut row: &[f32],
    size: usize,
    mut to: &mut [Word],
    visit: impl Fn(&[f32], &mut [Word]),
) {
    while size == USUAL_BLOCK && row.len() >= USUAL_BLOCK {
        let (x, words);
        (x, row) = row.split_at(USUAL_BLOCK);
        (words, to) = to.split_at_mut(quantized_len(USUAL_BLOCK));
        visit(x, words);
    }
    for (x, words) in row.chunks(size).zip(to.chunks_exact_mut(quantized_len(size))) {
        visit(x, words);
    }
}

/// Fills `bytes` with `x * inverse` and then zeros, and returns their sum.
#[inline(always)]
fn round_block<V: Vector>(v: V, x: &[f32], inverse: f32, bytes: &mut [u8]) -> f32 {
    let (bytes, padding) = bytes.split_at_mut(x.len());
    let mut sum = v.splat_int(0);
    // SAFETY: the spans are within the inputs, and there are as many bytes.
    for_each_group!(v: V, x.len(), |spans| unsafe {
        let rounded = each!(i in spans => v.to_int(v.mul(spans[i].load(x.as_ptr()), v.splat(inverse))));
        match rounded[..].try_into() {
            Ok(group) => v.store_u8_group(bytes.as_mut_ptr().add(spans[0].start()), group),
            Err(_) => spans[0].store_u8(bytes.as_mut_ptr(), rounded[0]),
        }
        for vector in rounded {
            sum = v.add_int(sum, vector);
        }
    });
    if !padding.is_empty() {
        padding.fill(0);
    }
    v.sum_lanes(v.to_float(sum))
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
