//! The two types that floats are computed in, for code that serves both.

use super::Number;

/// `f32` or `f64`.
pub(crate) trait Real: Number + num_traits::Float + Default {
    /// A constant or an option.
    #[inline(always)]
    fn of(number: f32) -> Self {
        super::Convert::cast(number)
    }

    /// A size or a position.
    #[inline(always)]
    fn of_size(size: usize) -> Self {
        super::Convert::cast(size as i64)
    }

    /// The position at or below, and zero for a negative number or NaN.
    #[inline(always)]
    fn to_size(self) -> usize {
        usize::try_from(self.cast::<u64>()).unwrap_or(usize::MAX)
    }
}

impl Real for f32 {}
impl Real for f64 {}
