//! The part of the vector layer that convolution is written in, which serves half precision too.

use super::{Lanewise, Vector};

/// Vectors of floats. Memory is counted in 32-bit words, which hold one `f32` or two f16.
pub trait Floats: Copy {
    /// One vector.
    type Lanes: Copy;
    /// A sum of vectors that has the range of `f32`.
    type Total: Copy;
    /// The words in a vector.
    const WORDS: usize;
    /// What squares are divided by in a lane, so that sums of them stay within its range.
    const SQUARE_DIVISOR: f32 = 1.0;

    /// `x` in every lane.
    fn splat(self, x: f32) -> Self::Lanes;
    /// `a + b`.
    fn add(self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    /// `a - b`.
    fn sub(self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    /// `a * b`.
    fn mul(self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    /// `a * b + c`, fused where the hardware can.
    fn mul_add(self, a: Self::Lanes, b: Self::Lanes, c: Self::Lanes) -> Self::Lanes;
    /// `x` within bounds that are not NaN; `high` if they cross. A NaN in `x` stays.
    fn clamp(self, x: Self::Lanes, low: Self::Lanes, high: Self::Lanes) -> Self::Lanes;

    /// The sum of no vectors.
    fn empty_total(self) -> Self::Total;
    /// `total + x`.
    fn add_to_total(self, total: Self::Total, x: Self::Lanes) -> Self::Total;
    /// The sum of all the lanes in `total`.
    fn sum_total(self, total: Self::Total) -> f32;

    /// Reads the first `count` words and zeroes the rest.
    ///
    /// # Safety
    /// `count` is from one to `WORDS`, and that many words are readable at `from`, which is
    /// aligned for one element.
    unsafe fn load_words(self, from: *const f32, count: usize) -> Self::Lanes;

    /// Writes the first `count` words.
    ///
    /// # Safety
    /// As for [`load_words`](Self::load_words), but they are writable.
    unsafe fn store_words(self, to: *mut f32, count: usize, x: Self::Lanes);

    inlined! {
        /// Zero in every lane.
        fn zero(self) -> Self::Lanes {
            self.splat(0.0)
        }

        /// `squares` plus the square of `x` over [`SQUARE_DIVISOR`](Self::SQUARE_DIVISOR).
        fn add_square(self, squares: Self::Lanes, x: Self::Lanes) -> Self::Lanes {
            let is_plain = Self::SQUARE_DIVISOR == 1.0;
            let part = if is_plain { x } else { self.mul(x, self.splat(1.0 / Self::SQUARE_DIVISOR)) };
            self.mul_add(part, x, squares)
        }

        /// The sum of all the squares that went into `total`.
        fn sum_squares(self, total: Self::Total) -> f32 {
            self.sum_total(total) * Self::SQUARE_DIVISOR
        }

        /// Reads a whole vector.
        ///
        /// # Safety
        /// As for [`load_words`](Self::load_words).
        unsafe fn load(self, from: *const f32) -> Self::Lanes {
            // SAFETY: the caller's contract.
            unsafe { self.load_words(from, Self::WORDS) }
        }

        /// Writes a whole vector.
        ///
        /// # Safety
        /// As for [`store_words`](Self::store_words).
        unsafe fn store(self, to: *mut f32, x: Self::Lanes) {
            // SAFETY: the caller's contract.
            unsafe { self.store_words(to, Self::WORDS, x) }
        }
    }
}

impl<V: Vector> Floats for V {
    type Lanes = V::F32;
    type Total = V::F32;
    const WORDS: usize = V::LANES;

    inlined! {
        fn splat(self, x: f32) -> V::F32 { Lanewise::splat(self, x) }
        fn add(self, a: V::F32, b: V::F32) -> V::F32 { Lanewise::add(self, a, b) }
        fn sub(self, a: V::F32, b: V::F32) -> V::F32 { Lanewise::sub(self, a, b) }
        fn mul(self, a: V::F32, b: V::F32) -> V::F32 { Lanewise::mul(self, a, b) }
        fn mul_add(self, a: V::F32, b: V::F32, c: V::F32) -> V::F32 { Lanewise::mul_add(self, a, b, c) }
        fn clamp(self, x: V::F32, low: V::F32, high: V::F32) -> V::F32 { Lanewise::clamp(self, x, low, high) }

        fn empty_total(self) -> V::F32 { Lanewise::zero(self) }
        fn add_to_total(self, total: V::F32, x: V::F32) -> V::F32 { Lanewise::add(self, total, x) }
        fn sum_total(self, total: V::F32) -> f32 { self.sum_lanes(total) }

        unsafe fn load(self, from: *const f32) -> V::F32 {
            // SAFETY: the caller's contract, here and below.
            unsafe { Vector::load(self, from) }
        }
        unsafe fn store(self, to: *mut f32, x: V::F32) {
            // SAFETY: as above.
            unsafe { Vector::store(self, to, x) }
        }
        unsafe fn load_words(self, from: *const f32, count: usize) -> V::F32 {
            // SAFETY: as above.
            unsafe { self.load_partial(from, count) }
        }
        unsafe fn store_words(self, to: *mut f32, count: usize, x: V::F32) {
            // SAFETY: as above.
            unsafe { self.store_partial(to, count, x) }
        }
    }
}

/// The squares of a tile of 6x6 then overflow once its values are near 700. Larger ones would leave
/// Winograd's points little room in f16, so it suits that they count as outliers.
pub(super) const HALF_SQUARE_DIVISOR: f32 = 256.0;

/// What the other kernels of half precision need besides.
pub trait Halves: Floats {
    /// `a / b`.
    fn div(self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    /// The larger, or NaN if either is.
    fn max(self, a: Self::Lanes, b: Self::Lanes) -> Self::Lanes;
    /// Each of the first two lanes of `x`, in every lane.
    fn splat_pair(self, x: Self::Lanes) -> [Self::Lanes; 2];
    /// The number whose exponent field is the low five bits of `x`, and whose other bits are zero.
    fn low_bits_as_exponent(self, x: Self::Lanes) -> Self::Lanes;
}
