//! What becomes of a result that is not an integer of its type.

use acl_core::DataType;

use crate::numeric::{Convert, Number, for_integer_type};

/// What becomes of an integer that is too large for its type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Overflow {
    /// Its low bits are kept.
    #[default]
    Wrap,
    /// It becomes the nearest value that the type has.
    Saturate,
}

impl Overflow {
    /// The range to keep a `T` within, before it is converted to the integer type `to` by wrapping.
    pub(super) fn bounds<T: Number>(self, to: DataType) -> (T, T) {
        if self == Self::Wrap {
            return (T::LOWEST, T::HIGHEST);
        }
        let (low, high): (i64, u64) =
            for_integer_type!(to, D => (D::LOWEST.cast(), D::HIGHEST.cast()));
        (low.max(T::LOWEST.cast()).cast(), high.min(T::HIGHEST.cast()).cast())
    }
}

/// Which integer stands for a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Rounding {
    /// The nearest, and of two the lower.
    HalfDown,
    /// The nearest, and of two the higher.
    HalfUp,
    /// The one at or below.
    Floor,
    /// The one at or above.
    Ceil,
    /// The nearest, and of two the even one.
    #[default]
    HalfEven,
    /// The nearest, and of two the one further from zero: ACL's TO_NEAREST_UP.
    HalfAway,
    /// The number without its fraction.
    TowardsZero,
}

impl Rounding {
    #[inline]
    pub(crate) fn apply(self, x: f64) -> f64 {
        match self {
            Self::HalfDown => (x - 0.5).ceil(),
            Self::HalfUp => (x + 0.5).floor(),
            Self::Floor => x.floor(),
            Self::Ceil => x.ceil(),
            Self::HalfEven => x.round_ties_even(),
            Self::HalfAway => x.round(),
            Self::TowardsZero => x.trunc(),
        }
    }

    /// What to add to an integer, so that a division that rounds down rounds this way. There are
    /// three cases: it is not negative, it is negative, and a further amount if its quotient is odd.
    pub(super) fn biases(self, divisor: u16) -> [u16; 3] {
        let (up, half_up, half_down) = (divisor - 1, divisor / 2, (divisor - 1) / 2);
        match self {
            Self::HalfDown => [half_down, half_down, 0],
            Self::HalfUp => [half_up, half_up, 0],
            Self::Floor => [0, 0, 0],
            Self::Ceil => [up, up, 0],
            Self::HalfEven => [half_down, half_down, half_up - half_down],
            Self::HalfAway => [half_up, half_down, 0],
            Self::TowardsZero => [0, up, 0],
        }
    }
}
