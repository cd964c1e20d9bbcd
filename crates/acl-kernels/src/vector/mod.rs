//! The thin layer between algorithms and instruction sets.
//!
//! The traits are implemented on zero-sized tokens, mostly pulp's, whose existence proves that the CPU has
//! the instructions. Code that is generic over them must be `#[inline(always)]`, closures included,
//! so that it lands in the entry point that enables those instructions.

#[macro_use]
mod lanewise;
#[macro_use]
mod unroll;

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod floats;
#[cfg(target_arch = "aarch64")]
mod neon;
#[cfg(target_arch = "aarch64")]
mod neon_half;
mod numbers;
mod scalar;
mod scalar_half;
#[cfg(target_arch = "wasm32")]
mod simd128;
mod span;

use std::ops::Range;

pub(crate) use floats::{Floats, Halves};
pub use lanewise::Lanewise;
#[cfg(target_arch = "aarch64")]
pub(crate) use neon_half::NeonHalf;
pub(crate) use numbers::Numbers;
pub(crate) use scalar_half::ScalarHalf;
#[cfg(target_arch = "wasm32")]
pub(crate) use simd128::Simd128;
pub(crate) use span::{GROUP, Span, for_each_group, for_each_span, for_each_span_in};
pub(crate) use unroll::{from_fn, from_fn_like, index};

/// `value`, which the optimiser cannot see through. What follows from it is then computed where
/// it is used, in an instruction or two, rather than ahead of the loop and kept on the stack.
#[inline(always)]
pub(crate) fn opaque(#[allow(unused_mut, reason = "some targets only")] mut value: isize) -> isize {
    #[cfg(all(any(target_arch = "x86_64", target_arch = "aarch64"), not(miri)))]
    // SAFETY: the assembly is only a comment.
    unsafe {
        std::arch::asm!("/* {} */", inout(reg) value, options(nomem, nostack, preserves_flags));
    }
    value
}

/// The most f32 lanes that any [`Vector`] has.
pub const MAX_LANES: usize = 16;

/// Vectors of a known length: memory access and operations across lanes.
pub trait Vector: Lanewise {
    /// How many f32 a vector holds.
    const LANES: usize;

    /// Whether [`pack_bytes`](Self::pack_bytes) is the quickest way from floats to bytes.
    const PACKS_BYTES: bool = false;

    /// Whether a division takes longer than a few fused multiply-adds.
    const DIVIDES_SLOWLY: bool = false;

    /// `x` within bounds that do not cross.
    fn clamp_int(self, x: Self::I32, low: Self::I32, high: Self::I32) -> Self::I32;

    /// Reads a vector.
    ///
    /// # Safety
    /// `LANES` elements must be readable at `from`.
    unsafe fn load(self, from: *const f32) -> Self::F32;

    /// Writes a vector.
    ///
    /// # Safety
    /// `LANES` elements must be writable at `to`.
    unsafe fn store(self, to: *mut f32, x: Self::F32);

    /// Reads the first `count` lanes and zeroes the rest.
    ///
    /// # Safety
    /// `count` must be at most `LANES`, and that many elements readable at `from`.
    unsafe fn load_partial(self, from: *const f32, count: usize) -> Self::F32;

    /// Writes the first `count` lanes.
    ///
    /// # Safety
    /// `count` must be at most `LANES`, and that many elements writable at `to`.
    unsafe fn store_partial(self, to: *mut f32, count: usize, x: Self::F32);

    /// Reads `LANES` bytes as unsigned numbers.
    ///
    /// # Safety
    /// As for [`load`](Self::load), here and in the next five.
    unsafe fn load_u8(self, from: *const u8) -> Self::I32;
    /// Writes the low byte of each lane.
    #[allow(clippy::missing_safety_doc)]
    unsafe fn store_u8(self, to: *mut u8, x: Self::I32);
    /// Reads `LANES` unsigned 16-bit numbers.
    #[allow(clippy::missing_safety_doc)]
    unsafe fn load_u16(self, from: *const u16) -> Self::I32;
    /// Writes the low 16 bits of each lane.
    #[allow(clippy::missing_safety_doc)]
    unsafe fn store_u16(self, to: *mut u16, x: Self::I32);
    /// Reads `LANES` half-precision numbers.
    #[allow(clippy::missing_safety_doc)]
    unsafe fn load_f16(self, from: *const u16) -> Self::F32;
    /// Writes each lane rounded to half precision, ties to even.
    #[allow(clippy::missing_safety_doc)]
    unsafe fn store_f16(self, to: *mut u16, x: Self::F32);

    /// `a * b`, wrapping.
    fn mul_int(self, a: Self::I32, b: Self::I32) -> Self::I32;
    /// True in the first `count` lanes, for a `count` of at most `LANES`.
    fn first(self, count: usize) -> Self::Mask;
    /// Whether any lane is true.
    fn any(self, mask: Self::Mask) -> bool;
    /// Lane `i` of the result is lane `lanes[i]` of `x`, for numbers below `LANES`.
    fn shuffle(self, x: Self::F32, lanes: Self::I32) -> Self::F32;
    /// The sum of the lanes.
    fn sum_lanes(self, x: Self::F32) -> f32;
    /// The largest lane, or NaN if any is.
    fn max_lanes(self, x: Self::F32) -> f32;
    /// Transposes the square formed by the first `LANES` vectors.
    fn transpose(self, rows: &mut [Self::F32; MAX_LANES]);

    inlined! {
        /// Each lane's number: 0, 1, 2 and so on.
        fn lane_numbers(self) -> Self::F32 {
            const NUMBERS: [f32; MAX_LANES] =
                [0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.];
            // SAFETY: no vector has more lanes.
            unsafe { self.load(NUMBERS.as_ptr()) }
        }

        /// [`load_partial`](Self::load_partial) for a count that is usually `LANES`.
        ///
        /// # Safety
        /// As for `load_partial`.
        unsafe fn load_up_to(self, from: *const f32, count: usize) -> Self::F32 {
            // SAFETY: the caller's contract.
            unsafe { if count == Self::LANES { self.load(from) } else { self.load_partial(from, count) } }
        }

        /// [`store_partial`](Self::store_partial) for a count that is usually `LANES`.
        ///
        /// # Safety
        /// As for `store_partial`.
        unsafe fn store_up_to(self, to: *mut f32, count: usize, x: Self::F32) {
            // SAFETY: the caller's contract.
            unsafe { if count == Self::LANES { self.store(to, x) } else { self.store_partial(to, count, x) } }
        }

        /// The low half of each byte, and the high half.
        fn nibbles(self, bytes: Self::I32) -> [Self::I32; 2] {
            let mask = self.splat_int(0x0f0f_0f0f);
            [self.and(bytes, mask), self.and(self.shr(bytes, 4), mask)]
        }

        /// Reads `LANES` bf16 numbers.
        ///
        /// # Safety
        /// As for [`load`](Self::load).
        unsafe fn load_bf16(self, from: *const u16) -> Self::F32 {
            // SAFETY: the caller's contract.
            self.as_float(self.shl(unsafe { self.load_u16(from) }, 16))
        }

        /// [`load_u8`](Self::load_u8) for several adjacent vectors.
        ///
        /// # Safety
        /// As for [`load`](Self::load).
        unsafe fn load_u8_group(self, from: *const u8) -> [Self::I32; GROUP] {
            // SAFETY: the caller's contract.
            each!(i in ..GROUP => unsafe { self.load_u8(from.add(i * Self::LANES)) })
        }

        /// [`store_u8`](Self::store_u8) for several adjacent vectors.
        ///
        /// # Safety
        /// As for [`store`](Self::store).
        unsafe fn store_u8_group(self, to: *mut u8, x: [Self::I32; GROUP]) {
            // SAFETY: the caller's contract.
            unrolled!(i in ..GROUP => unsafe { self.store_u8(to.add(i * Self::LANES), x[i]) });
        }

        /// Four vectors as one of bytes, `(round(x) + offset) ^ flip`, where each sum is a `u8`.
        fn pack_bytes(self, _x: [Self::F32; GROUP], _offset: i32, _flip: i32) -> Self::I32 {
            unreachable!("this instruction set stores bytes a vector at a time")
        }

        /// Writes the bytes that [`pack_bytes`](Self::pack_bytes) made of some of its `vectors`.
        ///
        /// # Safety
        /// `LANES` bytes for each must be writable at `to`.
        unsafe fn store_packed(self, _to: *mut u8, _bytes: Self::I32, _vectors: Range<usize>) {
            unreachable!("this instruction set stores bytes a vector at a time")
        }

        /// [`load_u8`](Self::load_u8) for the first `count` lanes. The rest are zero.
        ///
        /// # Safety
        /// As for [`load_partial`](Self::load_partial).
        unsafe fn load_u8_partial(self, from: *const u8, count: usize) -> Self::I32 {
            // SAFETY: the caller's contract, and the copy holds a vector.
            unsafe { self.load_u8(span::padded(from, count).as_ptr()) }
        }

        /// [`store_u8`](Self::store_u8) for the first `count` lanes.
        ///
        /// # Safety
        /// As for [`store_partial`](Self::store_partial).
        unsafe fn store_u8_partial(self, to: *mut u8, count: usize, x: Self::I32) {
            let mut copy = [0; MAX_LANES];
            // SAFETY: the copy holds a vector, and the caller vouches for `count` bytes.
            unsafe {
                self.store_u8(copy.as_mut_ptr(), x);
                to.copy_from_nonoverlapping(copy.as_ptr(), count);
            }
        }

        /// Asks for the line at `address`, which need not be valid, to be brought into L1.
        fn prefetch_l1(self, _address: *const f32) {}

        /// Asks for the line at `address`, which need not be valid, to be brought into L2.
        fn prefetch_l2(self, _address: *const f32) {}
    }
}

#[cfg(test)]
mod tests {
    use super::{MAX_LANES, Vector};
    use crate::registry::{Family, portable_family};

    #[inline(always)]
    fn check<V: Vector>(v: V) {
        let n = V::LANES;
        let numbers: Vec<f32> = (1..=n * n).map(|i| i as f32).collect();
        let lanes = |x: V::F32| {
            let mut out = vec![0.0; n];
            // SAFETY: `out` holds a vector.
            unsafe { v.store(out.as_mut_ptr(), x) };
            out
        };

        let mut rows = [v.zero(); MAX_LANES];
        for (row, values) in rows.iter_mut().zip(numbers.chunks(n)) {
            // SAFETY: `values` holds a vector.
            *row = unsafe { v.load(values.as_ptr()) };
        }
        let ramp = rows[0];
        v.transpose(&mut rows);
        for i in 0..n {
            assert_eq!(lanes(rows[i]), numbers[i..].iter().copied().step_by(n).collect::<Vec<_>>());
        }

        for count in 0..=n {
            let mut stored = vec![0.0; n];
            // SAFETY: both buffers hold at least `count` elements.
            let loaded = unsafe {
                v.store_partial(stored.as_mut_ptr(), count, ramp);
                v.load_partial(numbers.as_ptr(), count)
            };
            let expected = [&numbers[..count], &vec![0.0; n - count]].concat();
            assert_eq!((&stored, &lanes(loaded)), (&expected, &expected));
            assert_eq!(v.sum_lanes(loaded), (count * (count + 1) / 2) as f32);
            assert_eq!(v.max_lanes(loaded), count as f32);
            assert_eq!(v.any(v.first(count)), count > 0);
        }

        let nan = v.splat(f32::NAN);
        for &lane in &numbers[..n] {
            assert!(v.max_lanes(v.select(v.eq(ramp, v.splat(lane)), nan, ramp)).is_nan());
        }
        let clamped = v.clamp(nan, v.zero(), ramp);
        for x in [v.min(nan, ramp), v.min(ramp, nan), v.max(nan, ramp), v.max(ramp, nan), clamped] {
            assert!(lanes(x).iter().all(|lane| lane.is_nan()));
        }
        assert_eq!(lanes(v.to_float(v.to_int(v.splat(-2.5)))), vec![-2.0; n]);
        assert_eq!(lanes(v.scale(v.splat(1.0), v.splat(-149.0))), vec![f32::from_bits(1); n]);
    }

    #[test]
    fn every_vector_type_keeps_the_contracts() {
        static CHECK: Family<unsafe fn()> = portable_family!("check", check());
        for kernel in CHECK.runnable() {
            // SAFETY: a `Kernel` has its features, and `check` asks for nothing else.
            unsafe { kernel.function()() }
        }
    }
}
