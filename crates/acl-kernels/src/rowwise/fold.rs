//! What each reduction computes, apart from the loops that it runs in.
//!
//! xtask compiles this file too, and records each fold as SVE code.

use crate::math;
use crate::vector::Lanewise;

/// Independent running totals along a row, enough to hide the latency of an addition.
pub(crate) const CHAINS: usize = 4;

/// A way to combine many values into one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fold {
    /// The sum.
    Sum,
    /// The sum of magnitudes.
    SumAbs,
    /// The sum of squares.
    SumSquare,
    /// The sum of `e^(beta * x)`, for products that are not positive.
    SumExp {
        /// The factor on each value.
        beta: f32,
    },
    /// The product.
    Product,
    /// The largest, or NaN if any is.
    Max,
    /// The smallest, or NaN if any is.
    Min,
}

impl Fold {
    /// The result for no values.
    #[inline(always)]
    pub fn identity(self) -> f32 {
        match self {
            Self::Product => 1.0,
            Self::Max => f32::NEG_INFINITY,
            Self::Min => f32::INFINITY,
            _ => 0.0,
        }
    }

    /// The fold that combines partial results of this one.
    #[inline(always)]
    #[must_use]
    pub fn of_partials(self) -> Self {
        match self {
            Self::Product | Self::Max | Self::Min => self,
            _ => Self::Sum,
        }
    }

    /// Whether partial results are added up.
    #[inline(always)]
    pub fn is_sum(self) -> bool {
        matches!(self.of_partials(), Self::Sum)
    }

    /// The parameter of [`step`](Self::step), which most folds ignore.
    #[inline(always)]
    pub(crate) fn beta(self) -> f32 {
        if let Self::SumExp { beta } = self { beta } else { 1.0 }
    }

    #[inline(always)]
    pub(crate) fn step<V: Lanewise>(self, v: V, total: V::F32, x: V::F32, beta: V::F32) -> V::F32 {
        match self {
            Self::Sum => v.add(total, x),
            Self::SumAbs => v.add(total, v.abs(x)),
            Self::SumSquare => v.mul_add(x, x, total),
            Self::SumExp { .. } => v.add(total, scaled_exp(v, x, beta)),
            Self::Product => v.mul(total, x),
            Self::Max => v.max(total, x),
            Self::Min => v.min(total, x),
        }
    }

    #[inline(always)]
    pub(crate) fn merge<V: Lanewise>(self, v: V, a: V::F32, b: V::F32) -> V::F32 {
        self.of_partials().step(v, a, b, v.zero())
    }
}

/// `e^(scale * x)`, for a product that is not positive.
#[inline(always)]
pub(crate) fn scaled_exp<V: Lanewise>(v: V, x: V::F32, scale: V::F32) -> V::F32 {
    math::exp_nonpositive(v, v.mul(x, scale))
}
