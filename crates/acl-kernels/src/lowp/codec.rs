//! Loading and storing vectors of each low-precision type.

use crate::block::RowStarts;
use crate::encoding::Encoding;
use crate::math::ROUNDER;
use crate::vector::{GROUP, Span, Vector};

/// A stored type's way to and from vectors of `f32`. Scales are the caller's business.
pub(crate) trait Codec<V: Vector>: Copy {
    /// # Safety
    /// The span's elements of `row` must be readable.
    unsafe fn load(self, v: V, span: Span<V>, row: *const u8) -> V::F32;

    /// Stores `x`, which for integers is within [`bounds`] and no NaN.
    ///
    /// # Safety
    /// The span's elements of `row` must be writable.
    unsafe fn store(self, v: V, span: Span<V>, row: *mut u8, x: V::F32);

    inlined! {
        /// [`load`](Self::load) for the spans of a group.
        ///
        /// # Safety
        /// The spans are as `for_each_group!` gives them, and readable.
        unsafe fn load_group<const N: usize>(self, v: V, spans: [Span<V>; N], row: *const u8) -> [V::F32; N] {
            // SAFETY: the caller's contract.
            each!(i in spans => unsafe { self.load(v, spans[i], row) })
        }

        /// [`store`](Self::store) for the spans of a group.
        ///
        /// # Safety
        /// The spans are as `for_each_group!` gives them, and writable.
        unsafe fn store_group<const N: usize>(self, v: V, spans: [Span<V>; N], row: *mut u8, x: [V::F32; N]) {
            // SAFETY: the caller's contract.
            each!(i in spans => unsafe { self.store(v, spans[i], row, x[i]) });
        }
    }
}

/// The least and the greatest value that can be stored, counted from the zero point.
pub(super) fn bounds(encoding: Encoding) -> (f32, f32) {
    let (_, zero_point) = encoding.scale_and_zero_point();
    match encoding.data_type.quantized_range().filter(|_| encoding.data_type.size() <= 2) {
        Some(range) => ((range.start() - zero_point) as f32, (range.end() - zero_point) as f32),
        None => (f32::NEG_INFINITY, f32::INFINITY),
    }
}

/// The ends of `clamp`, in steps from the zero point, brought within [`bounds`].
#[inline]
pub(super) fn within_bounds(clamp: (f32, f32), encoding: Encoding) -> [f32; 2] {
    let (least, most) = bounds(encoding);
    [clamp.0, clamp.1].map(|end| end.clamp(least, most))
}

/// Integers of `BYTES` bytes, less their zero point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Integers<const BYTES: usize> {
    pub(crate) zero_point: i32,
    /// The sign bit of a signed type. Flipping it makes the number unsigned, and that much larger.
    pub(crate) sign: i32,
}

impl<const BYTES: usize> Integers<BYTES> {
    #[inline(always)]
    pub(crate) fn new(encoding: Encoding) -> Self {
        let range = encoding.data_type.quantized_range();
        let sign = range.map_or(0, |range| range.start().wrapping_neg());
        Self { zero_point: encoding.scale_and_zero_point().1, sign }
    }

    /// The steps that unsigned numbers of these bits stand for.
    #[inline(always)]
    fn decode<V: Vector>(self, v: V, stored: V::I32) -> V::F32 {
        // The floats from 2^23 on count in ones, so one XOR both flips the sign and converts.
        const BASE: f32 = (1 << 23) as f32;
        let moved = v.as_float(v.xor(stored, v.splat_int(BASE.to_bits() as i32 | self.sign)));
        v.sub(moved, v.splat(BASE + (self.zero_point + self.sign) as f32))
    }

    #[inline(always)]
    pub(super) fn pack<V: Vector>(self, v: V, steps: [V::F32; GROUP]) -> V::I32 {
        v.pack_bytes(steps, self.zero_point + self.sign, self.sign)
    }

    /// Numbers whose low bits are to be stored.
    #[inline(always)]
    fn encode<V: Vector>(self, v: V, steps: V::F32) -> V::I32 {
        v.add_int(v.as_int(v.add(steps, v.splat(ROUNDER))), v.splat_int(self.zero_point))
    }
}

impl Integers<1> {
    /// [`store`](Codec::store) for one span of the first `count` of up to [`GROUP`] rows.
    ///
    /// # Safety
    /// The span of those rows must be writable.
    #[inline(always)]
    pub(crate) unsafe fn store_rows<V: Vector, const ROWS: usize>(
        self,
        v: V,
        span: Span<V>,
        (dst, count): (RowStarts<u8>, usize),
        x: [V::F32; ROWS],
    ) {
        // SAFETY: the caller's contract.
        unsafe {
            if V::PACKS_BYTES && span.len() == V::LANES {
                let bytes = self.pack(v, each!(row in ..GROUP => x[row % ROWS]));
                unrolled!(row in ..ROWS => if row < count {
                    v.store_packed(dst.at(row).add(span.start()), bytes, row..row + 1)
                });
            } else {
                unrolled!(row in ..ROWS => if row < count { self.store(v, span, dst.at(row), x[row]) });
            }
        }
    }
}

#[derive(Clone, Copy)]
pub(crate) struct F16Codec;

#[derive(Clone, Copy)]
pub(super) struct Bf16Codec;

#[derive(Clone, Copy)]
pub(super) struct F32Codec;

/// Evaluates `$body` with `$codec` being that of an encoding of one or two bytes, or else of `f32`.
macro_rules! with_codec {
    ($encoding:expr, $codec:ident => $body:expr) => {{
        use acl_core::DataType::*;
        use $crate::lowp::codec::{Bf16Codec, F16Codec, F32Codec, Integers};
        match $encoding.data_type {
            U8 | I8 => {
                let $codec = Integers::<1>::new($encoding);
                $body
            }
            U16 | I16 => {
                let $codec = Integers::<2>::new($encoding);
                $body
            }
            F16 => {
                let $codec = F16Codec;
                $body
            }
            Bf16 => {
                let $codec = Bf16Codec;
                $body
            }
            _ => {
                let $codec = F32Codec;
                $body
            }
        }
    }};
}

pub(super) use with_codec;

/// `Span::load_with` or `store_with` on one of the vector's methods.
macro_rules! through {
    ($span:ident.$with:ident($row:ident), $v:ident.$method:ident($($value:expr)?)) => {
        // SAFETY: the caller vouches for the span, and the closure is given a whole vector's worth.
        unsafe { $span.$with($row.cast(), #[inline(always)] |at| $v.$method(at $(, $value)?)) }
    };
}

impl<V: Vector, const BYTES: usize> Codec<V> for Integers<BYTES> {
    inlined! {
        unsafe fn load(self, v: V, span: Span<V>, row: *const u8) -> V::F32 {
            let stored = match BYTES {
                // SAFETY: the caller's contract.
                1 => unsafe { span.load_u8(row) },
                _ => through!(span.load_with(row), v.load_u16()),
            };
            self.decode(v, stored)
        }

        unsafe fn store(self, v: V, span: Span<V>, row: *mut u8, x: V::F32) {
            let stored = self.encode(v, x);
            match BYTES {
                // SAFETY: the caller's contract.
                1 => unsafe { span.store_u8(row, stored) },
                _ => through!(span.store_with(row), v.store_u16(stored)),
            }
        }

        unsafe fn load_group<const N: usize>(self, v: V, spans: [Span<V>; N], row: *const u8) -> [V::F32; N] {
            // SAFETY: the caller's contract. A full group is of whole, adjacent vectors.
            unsafe {
                if (BYTES, N) != (1, GROUP) {
                    return each!(i in spans => self.load(v, spans[i], row));
                }
                let stored = v.load_u8_group(row.add(spans[0].start()));
                each!(i in spans => self.decode(v, stored[i]))
            }
        }

        unsafe fn store_group<const N: usize>(self, v: V, spans: [Span<V>; N], row: *mut u8, x: [V::F32; N]) {
            // SAFETY: as above.
            unsafe {
                if (BYTES, N) == (1, GROUP) && V::PACKS_BYTES {
                    let bytes = self.pack(v, each!(i in ..GROUP => x[i]));
                    v.store(row.add(spans[0].start()).cast(), v.as_float(bytes));
                } else if (BYTES, N) == (1, GROUP) {
                    v.store_u8_group(row.add(spans[0].start()), each!(i in ..GROUP => self.encode(v, x[i])));
                } else {
                    each!(i in spans => self.store(v, spans[i], row, x[i]));
                }
            }
        }
    }
}

impl<V: Vector> Codec<V> for F16Codec {
    inlined! {
        unsafe fn load(self, v: V, span: Span<V>, row: *const u8) -> V::F32 {
            through!(span.load_with(row), v.load_f16())
        }

        unsafe fn store(self, v: V, span: Span<V>, row: *mut u8, x: V::F32) {
            through!(span.store_with(row), v.store_f16(x))
        }
    }
}

impl<V: Vector> Codec<V> for Bf16Codec {
    inlined! {
        unsafe fn load(self, v: V, span: Span<V>, row: *const u8) -> V::F32 {
            v.as_float(v.shl(through!(span.load_with(row), v.load_u16()), 16))
        }

        unsafe fn store(self, v: V, span: Span<V>, row: *mut u8, x: V::F32) {
            // Rounding could carry a NaN's payload into infinity, or into the sign.
            let bits = v.as_int(v.select(v.eq(x, x), x, v.splat(f32::NAN)));
            let odd = v.and(v.shr(bits, 16), v.splat_int(1));
            let rounded = v.shr(v.add_int(bits, v.add_int(odd, v.splat_int(0x7fff))), 16);
            through!(span.store_with(row), v.store_u16(rounded))
        }
    }
}

impl<V: Vector> Codec<V> for F32Codec {
    inlined! {
        unsafe fn load(self, _: V, span: Span<V>, row: *const u8) -> V::F32 {
            // SAFETY: the caller's contract.
            unsafe { span.load(row.cast()) }
        }

        unsafe fn store(self, _: V, span: Span<V>, row: *mut u8, x: V::F32) {
            // SAFETY: the caller's contract.
            unsafe { span.store(row.cast(), x) }
        }
    }
}
