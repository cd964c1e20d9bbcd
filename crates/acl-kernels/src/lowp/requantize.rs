//! The output stage of 8-bit networks, for kernels to apply while their sums are in registers.

use super::codec::{Integers, within_bounds};
use super::stage::OutputStage;
use crate::block::{Block, RowStarts};
use crate::vector::{GROUP, MAX_LANES, Span, Vector};

/// An [`OutputStage`] from integer sums to bytes with no zero points or addend, and the
/// dense rows that it writes. Every slice has an element for each of their columns.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Requantization<'a> {
    pub(super) offsets: &'a [i32],
    big_bias: Option<&'a [i32]>,
    pub(super) multipliers: &'a [f32],
    pub(super) bias: Option<&'a [f32]>,
    pub(super) clamp: [f32; 2],
    pub(super) codec: Integers<1>,
    pub(crate) dst: RowStarts<u8>,
}

impl<'a> Requantization<'a> {
    #[inline]
    pub(crate) fn new(stage: &OutputStage<'a>, dst: &Block<'_>) -> Option<Self> {
        let cols = dst.shape()[1];
        let integers = stage.integers.filter(|_| stage.is_requantization(dst))?;
        Some(Self {
            offsets: &integers.offsets[..cols],
            big_bias: integers.big_bias.map(|bias| &bias[..cols]),
            multipliers: &stage.multipliers[..cols],
            bias: stage.bias.map(|bias| &bias[..cols]),
            clamp: within_bounds(stage.clamp, dst.encoding()),
            codec: Integers::new(dst.encoding()),
            dst: RowStarts::new(dst.row_address(0), dst.strides()[0]),
        })
    }

    /// What the sums in a vector of columns start from, for [`store_tile`](Self::store_tile).
    ///
    /// # Safety
    /// The vector is within the columns.
    #[inline(always)]
    pub(crate) unsafe fn offsets<V: Vector>(&self, v: V, vector: usize) -> V::F32 {
        // SAFETY: the caller's contract.
        unsafe { v.load(self.offsets.as_ptr().add(vector * V::LANES).cast()) }
    }

    /// Writes the results of a plain stage from row `top` on, for integer sums with their offsets.
    ///
    /// # Safety
    /// The tile is within the rows and the columns, and the instruction set packs bytes.
    #[inline(always)]
    pub(crate) unsafe fn store_tile<V: Vector, const ROWS: usize, const VECTORS: usize>(
        &self,
        v: V,
        top: usize,
        sums: [[V::F32; VECTORS]; ROWS],
    ) {
        static NO_BIAS: [f32; GROUP * MAX_LANES] = [0.0; _];
        let Self { multipliers, clamp: [low, high], codec, dst, .. } = *self;
        let bias = self.bias.map_or(NO_BIAS.as_ptr(), <[f32]>::as_ptr);
        // As many whole rows as make a group.
        unrolled!(first in ..ROWS => if first.is_multiple_of(GROUP / VECTORS) {
            let steps = each!(i in ..GROUP => {
                let (row, vector) = ((first + i / VECTORS).min(ROWS - 1), i % VECTORS);
                let row = if row < first + GROUP / VECTORS { row } else { first };
                let col = vector * V::LANES;
                // SAFETY: the caller's contract.
                let [multipliers, bias] = unsafe { [v.load(multipliers.as_ptr().add(col)), v.load(bias.add(col))] };
                let steps = v.add(v.mul(v.to_float(v.as_int(sums[row][vector])), multipliers), bias);
                v.clamp(steps, v.splat(low), v.splat(high))
            });
            let bytes = codec.pack(v, steps);
            unrolled!(row in ..GROUP / VECTORS => if first + row < ROWS {
                let vectors = row * VECTORS..(row + 1) * VECTORS;
                // SAFETY: the caller's contract.
                unsafe { v.store_packed(dst.at(top + first + row), bytes, vectors) }
            });
        });
    }

    /// The stage of the columns in `span`, for sums that are too large by `excess`.
    ///
    /// # Safety
    /// The span is within the columns.
    #[inline(always)]
    pub(crate) unsafe fn of_span<V: Vector>(&self, v: V, span: Span<V>, excess: i32) -> Lanes<V> {
        // SAFETY: the caller's contract.
        unsafe {
            let offsets = v.as_int(span.load(self.offsets.as_ptr().cast()));
            Lanes {
                v,
                span,
                offsets: v.sub_int(offsets, v.splat_int(excess)),
                big_bias: self.big_bias.map(<[i32]>::as_ptr),
                multipliers: span.load(self.multipliers.as_ptr()),
                bias: self.bias.map(<[f32]>::as_ptr),
                clamp: [v.splat(self.clamp[0]), v.splat(self.clamp[1])],
                codec: self.codec,
            }
        }
    }
}

/// A [`Requantization`] of one vector's columns.
#[derive(Clone, Copy)]
pub(crate) struct Lanes<V: Vector> {
    v: V,
    span: Span<V>,
    offsets: V::I32,
    big_bias: Option<*const i32>,
    multipliers: V::F32,
    bias: Option<*const f32>,
    clamp: [V::F32; 2],
    codec: Integers<1>,
}

impl<V: Vector> Lanes<V> {
    /// Writes the results of the first `count` of `sums` to as many rows of `dst`.
    ///
    /// # Safety
    /// The span of those rows may be written, and the stage's slices are still borrowed.
    #[inline(always)]
    pub(crate) unsafe fn store<const ROWS: usize>(
        &self,
        mut sums: [V::I32; ROWS],
        count: usize,
        dst: RowStarts<u8>,
    ) {
        let Self { v, span, clamp: [low, high], .. } = *self;
        unrolled!(row in ..ROWS => sums[row] = v.add_int(sums[row], self.offsets));
        if let Some(bias) = self.big_bias {
            // SAFETY: the span is within the slice.
            let bias = v.as_int(unsafe { span.load(bias.cast()) });
            unrolled!(row in ..ROWS => sums[row] = saturating_add(v, bias, sums[row]));
        }
        let mut steps = [v.zero(); ROWS];
        unrolled!(row in ..ROWS => steps[row] = v.mul(v.to_float(sums[row]), self.multipliers));
        if let Some(bias) = self.bias {
            // SAFETY: the span is within the slice.
            let bias = unsafe { span.load(bias) };
            unrolled!(row in ..ROWS => {
                let x = v.add(steps[row], bias);
                steps[row] = v.select(v.eq(x, x), x, v.zero());
            });
        }
        unrolled!(row in ..ROWS => steps[row] = v.clamp(steps[row], low, high));
        // SAFETY: the caller's contract.
        unsafe { self.codec.store_rows(v, span, (dst, count), steps) }
    }
}

/// The bounds depend on `bias` alone, so the rows of a tile share them.
#[inline(always)]
pub(super) fn saturating_add<V: Vector>(v: V, bias: V::I32, sum: V::I32) -> V::I32 {
    let negative = v.and(bias, v.shr(bias, 31));
    let low = v.sub_int(v.splat_int(i32::MIN), negative);
    let high = v.sub_int(v.splat_int(i32::MAX), v.sub_int(bias, negative));
    v.add_int(v.clamp_int(sum, low, high), bias)
}
