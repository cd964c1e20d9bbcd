//! The part of the vector layer that formulas are written in.
//!
//! xtask compiles this file too, to record formulas as SVE code, so it depends on nothing.

/// Marks each method `#[inline(always)]`.
macro_rules! inlined {
    ($($method:item)*) => { $(#[inline(always)] $method)* };
}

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

        /// [`scale_normal`](Self::scale_normal), given also `n + 127` in the low bits of `biased`.
        fn scale_biased(self, x: Self::F32, _n: Self::F32, biased: Self::F32) -> Self::F32 {
            self.mul(x, self.as_float(self.shl(self.as_int(biased), 23)))
        }

        /// `a / b` within 1 ULP, for a finite `b` and a result that is a normal number or NaN.
        fn quotient(self, a: Self::F32, b: Self::F32) -> Self::F32 {
            self.div(a, b)
        }

        /// [`quotient`](Self::quotient) of one and `x`.
        fn recip(self, x: Self::F32) -> Self::F32 {
            self.quotient(self.splat(1.0), x)
        }
    }
}

#[inline(always)]
fn power_of_two<V: Lanewise>(v: V, n: V::I32) -> V::F32 {
    v.as_float(v.shl(v.add_int(n, v.splat_int(127)), 23))
}
