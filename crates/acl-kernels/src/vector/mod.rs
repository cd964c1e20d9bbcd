//! The thin layer between algorithms and instruction sets.
//!
//! Both traits are implemented on pulp's zero-sized tokens, whose existence proves that the CPU has
//! the instructions. Code that is generic over them must be `#[inline(always)]`, closures included,
//! so that it lands in the entry point that enables those instructions.

/// Marks each method `#[inline(always)]`.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
#[cfg(target_arch = "aarch64")]
mod neon;
mod scalar;
mod span;

pub(crate) use span::{Span, for_each_span};

/// `unrolled!(i in ..N => body)` is `for i in 0..N { body }` written out, for `N` up to 20.
///
/// An array of vectors stays in registers only if every index is a constant, and the optimiser
/// gives up on unrolling loops with large bodies.
macro_rules! unrolled {
    ($index:ident in ..$count:expr => $body:expr) => {
        $crate::vector::unrolled!(@ $index, $count, $body; 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19)
    };
    (@ $index:ident, $count:expr, $body:expr; $($value:literal)+) => {{
        const { assert!($count <= 20) };
        $(#[allow(unused_assignments)]
        if const { $value < $count } {
            let $index = $crate::vector::index($value);
            $body;
        })+
    }};
}

pub(crate) use unrolled;

/// Hides a constant from the lint against indices out of bounds, which looks into dead branches.
#[inline(always)]
pub(crate) const fn index(value: usize) -> usize {
    value
}

/// The most f32 lanes that any [`Vector`] has.
pub const MAX_LANES: usize = 16;

/// Arithmetic in which each lane of the result depends only on the same lane of the operands.
///
/// Code over this trait cannot see a lane count or branch on a value, so it also describes an
/// instruction sequence for vectors of unknown length.
pub trait Lanewise: Copy {
    /// Lanes of f32.
    type F32: Copy;
    /// As many lanes of i32.
    type I32: Copy;
    /// As many truth values.
    type Mask: Copy;

    /// `x` in every lane.
    fn splat(self, x: f32) -> Self::F32;
    /// `a + b`.
    fn add(self, a: Self::F32, b: Self::F32) -> Self::F32;
    /// `a - b`.
    fn sub(self, a: Self::F32, b: Self::F32) -> Self::F32;
    /// `a * b`.
    fn mul(self, a: Self::F32, b: Self::F32) -> Self::F32;
    /// `a / b`.
    fn div(self, a: Self::F32, b: Self::F32) -> Self::F32;
    /// `a * b + c`, fused where the hardware can.
    fn mul_add(self, a: Self::F32, b: Self::F32, c: Self::F32) -> Self::F32;
    /// The square root.
    fn sqrt(self, x: Self::F32) -> Self::F32;
    /// The smaller, or NaN if either is.
    fn min(self, a: Self::F32, b: Self::F32) -> Self::F32;
    /// The larger, or NaN if either is.
    fn max(self, a: Self::F32, b: Self::F32) -> Self::F32;
    /// The nearest integer, ties to even.
    fn round(self, x: Self::F32) -> Self::F32;
    /// The integer at or below.
    fn floor(self, x: Self::F32) -> Self::F32;
    /// The integer at or above.
    fn ceil(self, x: Self::F32) -> Self::F32;

    /// `a == b`, false for NaN.
    fn eq(self, a: Self::F32, b: Self::F32) -> Self::Mask;
    /// `a < b`, false for NaN.
    fn lt(self, a: Self::F32, b: Self::F32) -> Self::Mask;
    /// `a <= b`, false for NaN.
    fn le(self, a: Self::F32, b: Self::F32) -> Self::Mask;
    /// True where both are.
    fn both(self, a: Self::Mask, b: Self::Mask) -> Self::Mask;
    /// True where either is.
    fn either(self, a: Self::Mask, b: Self::Mask) -> Self::Mask;
    /// `yes` where the mask is true, else `no`.
    fn select(self, mask: Self::Mask, yes: Self::F32, no: Self::F32) -> Self::F32;

    /// The nearest integer, ties to even. Unspecified for NaN and beyond i32.
    fn to_int(self, x: Self::F32) -> Self::I32;
    /// The nearest f32.
    fn to_float(self, x: Self::I32) -> Self::F32;
    /// The same bits as integers.
    fn as_int(self, x: Self::F32) -> Self::I32;
    /// The same bits as floats.
    fn as_float(self, x: Self::I32) -> Self::F32;
    /// `x` in every lane.
    fn splat_int(self, x: i32) -> Self::I32;
    /// `a + b`, wrapping.
    fn add_int(self, a: Self::I32, b: Self::I32) -> Self::I32;
    /// `a - b`, wrapping.
    fn sub_int(self, a: Self::I32, b: Self::I32) -> Self::I32;
    /// `a & b`.
    fn and(self, a: Self::I32, b: Self::I32) -> Self::I32;
    /// `a | b`.
    fn or(self, a: Self::I32, b: Self::I32) -> Self::I32;
    /// `a ^ b`.
    fn xor(self, a: Self::I32, b: Self::I32) -> Self::I32;
    /// `x << bits`, for a constant below 32.
    fn shl(self, x: Self::I32, bits: i32) -> Self::I32;
    /// `x >> bits` with the sign copied in, for a constant below 32.
    fn shr(self, x: Self::I32, bits: i32) -> Self::I32;

    inlined! {
        /// Zero in every lane.
        fn zero(self) -> Self::F32 {
            self.splat(0.0)
        }

        /// `a * b + c` with the product unrounded even without FMA, for results that cancel.
        fn exact_mul_add(self, a: Self::F32, b: Self::F32, c: Self::F32) -> Self::F32 {
            self.mul_add(a, b, c)
        }

        /// The magnitude.
        fn abs(self, x: Self::F32) -> Self::F32 {
            self.as_float(self.and(self.as_int(x), self.splat_int(i32::MAX)))
        }

        /// `-x`.
        fn neg(self, x: Self::F32) -> Self::F32 {
            self.as_float(self.xor(self.as_int(x), self.splat_int(i32::MIN)))
        }

        /// `x`, negated where the sign bit of `sign` is set.
        fn flip_sign(self, x: Self::F32, sign: Self::F32) -> Self::F32 {
            let sign = self.and(self.as_int(sign), self.splat_int(i32::MIN));
            self.as_float(self.xor(self.as_int(x), sign))
        }

        /// `max` in one instruction, for a `low` that is not NaN. A NaN in `x` stays.
        fn at_least(self, x: Self::F32, low: Self::F32) -> Self::F32 {
            self.max(x, low)
        }

        /// `min` in one instruction, for a `high` that is not NaN. A NaN in `x` stays.
        fn at_most(self, x: Self::F32, high: Self::F32) -> Self::F32 {
            self.min(x, high)
        }

        /// `x` within bounds that are not NaN; `high` if they cross. A NaN in `x` stays.
        fn clamp(self, x: Self::F32, low: Self::F32, high: Self::F32) -> Self::F32 {
            self.at_most(self.at_least(x, low), high)
        }

        /// `x * 2^n` for whole `n` in -252..=254, overflowing and underflowing as a product does.
        fn scale(self, x: Self::F32, n: Self::F32) -> Self::F32 {
            let n = self.to_int(n);
            let half = self.shr(n, 1);
            let x = self.mul(x, power_of_two(self, half));
            self.mul(x, power_of_two(self, self.sub_int(n, half)))
        }

        /// A cheaper [`scale`](Self::scale) for `n` in -126..=127.
        fn scale_normal(self, x: Self::F32, n: Self::F32) -> Self::F32 {
            self.mul(x, power_of_two(self, self.to_int(n)))
        }

        /// `1 / x` within 1 ULP for magnitudes from 2^-126 to 2^126, and NaN for NaN.
        fn recip(self, x: Self::F32) -> Self::F32 {
            self.div(self.splat(1.0), x)
        }
    }
}

#[inline(always)]
fn power_of_two<V: Lanewise>(v: V, n: V::I32) -> V::F32 {
    v.as_float(v.shl(v.add_int(n, v.splat_int(127)), 23))
}

/// Vectors of a known length: memory access and operations across lanes.
pub trait Vector: Lanewise {
    /// How many f32 a vector holds.
    const LANES: usize;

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

        /// Asks for the line at `address`, which need not be valid, to be brought into L1.
        fn prefetch_l1(self, _address: *const f32) {}

        /// Asks for the line at `address`, which need not be valid, to be brought into L2.
        fn prefetch_l2(self, _address: *const f32) {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;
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
