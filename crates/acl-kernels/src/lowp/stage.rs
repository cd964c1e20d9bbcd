//! The output stage: what turns the sums of a low-precision GEMM or convolution into its result.

use std::ops::Range;

use crate::block::Block;
use crate::elementwise::Activation;

/// `result = activation(clamp(f32(sum) * multiplier + bias + addend * factor))`.
///
/// An integer result is then rounded, with ties to even, moved by its zero point and saturated;
/// but one of `i32` is the integer sum itself. Slices have an element for each column.
#[derive(Clone, Copy, Debug)]
pub struct OutputStage<'a> {
    /// What is done first to sums that are whole numbers.
    pub integers: Option<IntegerTerms<'a>>,
    /// The value of one step of a sum, in steps of the result. Finite, if that is of integers.
    pub multipliers: &'a [f32],
    /// In steps of the result.
    pub bias: Option<&'a [f32]>,
    /// A residual.
    pub addend: Option<Addend<'a>>,
    /// In steps of the result, from its zero point.
    pub clamp: (f32, f32),
    /// One that is no clamp, for a result of floats.
    pub activation: Option<Activation>,
}

/// `sum = (sum + offset - zero_point * row_sum) ⊕ big_bias`, where only `⊕` saturates.
#[derive(Clone, Copy, Debug)]
pub struct IntegerTerms<'a> {
    /// The bias, and what takes the zero point of the left-hand side out of the sums.
    pub offsets: &'a [i32],
    /// Those of weights that are not symmetric. They need the sum of each left-hand row.
    pub zero_points: Option<&'a [i32]>,
    /// A bias that is too near the ends of `i32` to be part of the offsets.
    pub big_bias: Option<&'a [i32]>,
}

/// A matrix that is added to the result.
#[derive(Clone, Copy, Debug)]
pub struct Addend<'a> {
    /// Dense rows of `f32`.
    pub values: Block<'a>,
    /// The steps of the result in one unit of the values.
    pub factor: f32,
}

impl OutputStage<'_> {
    /// The stage of some of the rows and columns.
    #[inline]
    #[must_use]
    pub fn part(&self, ranges @ [_, cols]: &[Range<usize>; 2]) -> Self {
        let integers = self.integers.map(|terms| IntegerTerms {
            offsets: &terms.offsets[cols.clone()],
            zero_points: terms.zero_points.map(|all| &all[cols.clone()]),
            big_bias: terms.big_bias.map(|all| &all[cols.clone()]),
        });
        Self {
            integers,
            multipliers: &self.multipliers[cols.clone()],
            bias: self.bias.map(|all| &all[cols.clone()]),
            addend: self.addend.map(|all| Addend { values: all.values.part(ranges), ..all }),
            ..*self
        }
    }

    /// Whether it needs the sum of each row of the left-hand side.
    #[inline]
    pub(crate) fn needs_row_sums(&self) -> bool {
        self.integers.is_some_and(|terms| terms.zero_points.is_some())
    }

    /// Whether none of its sums saturates, or becomes NaN.
    pub(crate) fn is_plain(&self) -> bool {
        let is_finite = |bias: &[f32]| bias.iter().fold(true, |all, x| all & x.is_finite());
        self.integers.is_some_and(|terms| terms.big_bias.is_none())
            && self.bias.is_none_or(is_finite)
    }

    /// Whether kernels can apply it while their sums are in registers, for this result.
    #[inline]
    pub(crate) fn is_requantization(&self, dst: &Block<'_>) -> bool {
        self.integers.is_some()
            && !self.needs_row_sums()
            && self.addend.is_none()
            && self.activation.is_none()
            && dst.encoding().is_bytes()
            && dst.has_dense_rows()
    }
}
