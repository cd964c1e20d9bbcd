//! Arithmetic that never panics, on the types that operators compute in.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use acl_core::DataType;

use super::Convert;

/// The type in which elements of `data_type` are computed.
pub(crate) fn compute_type(data_type: DataType) -> DataType {
    match data_type {
        DataType::Bool => DataType::U8,
        DataType::F16 | DataType::Bf16 => DataType::F32,
        other => other,
    }
}

/// Integers wrap on overflow, and dividing them by zero gives zero.
pub(crate) trait Number: Convert + PartialOrd {
    const ZERO: Self;
    const ONE: Self;
    /// Minus infinity, or the smallest integer.
    const LOWEST: Self;
    /// Infinity, or the largest integer.
    const HIGHEST: Self;

    fn add(self, other: Self) -> Self;
    fn sub(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    /// Integers round towards zero.
    fn div(self, other: Self) -> Self;
    /// The remainder with the sign of `self`.
    fn rem(self, other: Self) -> Self;
    fn pow(self, exponent: Self) -> Self;
    fn neg(self) -> Self;
    fn abs(self) -> Self;
    /// Zero, with the sign of `self` if the type has signed zeros.
    fn signed_zero(self) -> Self;

    /// The remainder with the sign of `other`.
    #[inline]
    fn modulo(self, other: Self) -> Self {
        match self.rem(other) {
            rem if rem == Self::ZERO => other.signed_zero(),
            rem if (rem < Self::ZERO) != (other < Self::ZERO) => rem.add(other),
            rem => rem,
        }
    }

    #[inline]
    fn square(self) -> Self {
        self.mul(self)
    }

    #[inline]
    fn sign(self) -> Self {
        if self > Self::ZERO {
            Self::ONE
        } else if self < Self::ZERO {
            Self::ONE.neg()
        } else {
            self
        }
    }

    #[inline]
    fn is_nan(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// NaN if either is.
    #[inline]
    fn larger(self, other: Self) -> Self {
        if self > other || self.is_nan() { self } else { other }
    }

    /// NaN if either is.
    #[inline]
    fn smaller(self, other: Self) -> Self {
        if self < other || self.is_nan() { self } else { other }
    }
}

/// A shift by the width or more, or by a negative count, shifts every bit out.
pub(crate) trait Integer:
    Number + BitAnd<Output = Self> + BitOr<Output = Self> + BitXor<Output = Self> + Not<Output = Self>
{
    fn shift_left(self, count: Self) -> Self;
    fn shift_right(self, count: Self) -> Self;
    fn saturating_add(self, other: Self) -> Self;
    fn saturating_sub(self, other: Self) -> Self;
    fn saturating_mul(self, other: Self) -> Self;
}

macro_rules! integers {
    ($($type:ty),+) => {$(
        impl Number for $type {
            const ZERO: Self = 0;
            const ONE: Self = 1;
            const LOWEST: Self = Self::MIN;
            const HIGHEST: Self = Self::MAX;

            fn add(self, other: Self) -> Self { self.wrapping_add(other) }
            fn sub(self, other: Self) -> Self { self.wrapping_sub(other) }
            fn mul(self, other: Self) -> Self { self.wrapping_mul(other) }
            fn div(self, other: Self) -> Self {
                if other == 0 { 0 } else { self.wrapping_div(other) }
            }
            fn rem(self, other: Self) -> Self { self.checked_rem(other).unwrap_or(0) }
            fn neg(self) -> Self { self.wrapping_neg() }
            fn abs(self) -> Self { if self < Self::ZERO { self.wrapping_neg() } else { self } }
            fn signed_zero(self) -> Self { 0 }

            fn pow(self, exponent: Self) -> Self {
                // A negative power is a power of the rounded reciprocal.
                let mut base = if exponent < Self::ZERO { Number::div(1, self) } else { self };
                let (mut bits, mut power) = (exponent.abs_diff(0), Self::ONE);
                while bits != 0 {
                    if bits & 1 == 1 {
                        power = power.wrapping_mul(base);
                    }
                    (base, bits) = (base.square(), bits >> 1);
                }
                power
            }
        }

        impl Integer for $type {
            fn shift_left(self, count: Self) -> Self {
                self.unbounded_shl(count.try_into().unwrap_or(u32::MAX))
            }
            fn shift_right(self, count: Self) -> Self {
                self.unbounded_shr(count.try_into().unwrap_or(u32::MAX))
            }
            fn saturating_add(self, other: Self) -> Self { self.saturating_add(other) }
            fn saturating_sub(self, other: Self) -> Self { self.saturating_sub(other) }
            fn saturating_mul(self, other: Self) -> Self { self.saturating_mul(other) }
        }
    )+};
}

integers!(u8, i8, u16, i16, u32, i32, u64, i64);

macro_rules! floats {
    ($($type:ty),+) => {$(
        impl Number for $type {
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const LOWEST: Self = Self::NEG_INFINITY;
            const HIGHEST: Self = Self::INFINITY;

            fn add(self, other: Self) -> Self { self + other }
            fn sub(self, other: Self) -> Self { self - other }
            fn mul(self, other: Self) -> Self { self * other }
            fn div(self, other: Self) -> Self { self / other }
            fn rem(self, other: Self) -> Self { self % other }
            fn pow(self, exponent: Self) -> Self { self.powf(exponent) }
            fn neg(self) -> Self { -self }
            fn abs(self) -> Self { self.abs() }
            fn signed_zero(self) -> Self { Self::ZERO.copysign(self) }
        }
    )+};
}

floats!(f32, f64);

/// Evaluates `$body` with `$T` naming an [`Integer`] type, or else the other arms.
macro_rules! for_integer_type {
    ($data_type:expr, $T:ident => $body:expr $(, $pattern:pat => $other:expr)*) => {
        match $data_type {
            acl_core::DataType::U8 => { type $T = u8; $body }
            acl_core::DataType::I8 => { type $T = i8; $body }
            acl_core::DataType::U16 => { type $T = u16; $body }
            acl_core::DataType::I16 => { type $T = i16; $body }
            acl_core::DataType::U32 => { type $T = u32; $body }
            acl_core::DataType::I32 => { type $T = i32; $body }
            acl_core::DataType::U64 => { type $T = u64; $body }
            acl_core::DataType::I64 => { type $T = i64; $body }
            $($pattern => $other,)*
            other => unreachable!("validation lets no {other} through"),
        }
    };
}

/// Evaluates `$body` with `$T` naming the [`Number`] type of a [`compute_type`].
macro_rules! for_number_type {
    ($data_type:expr, $T:ident => $body:expr) => {
        $crate::numeric::for_integer_type!($data_type, $T => $body,
            acl_core::DataType::F32 => { type $T = f32; $body },
            acl_core::DataType::F64 => { type $T = f64; $body })
    };
}

pub(crate) use {for_integer_type, for_number_type};
