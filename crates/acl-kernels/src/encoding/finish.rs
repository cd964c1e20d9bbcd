//! The last step of a product of narrow elements: from its sums to its result.

use std::ops::Range;

use acl_core::DataType;

use super::codec::{Codec, bounds, with_codec, within_bounds};
use super::requantize::{Requantization, saturating_add};
use crate::block::{Block, BlockMut};
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{Span, Vector, for_each_span};

/// What a block of sums holds. Its type is `f32` whatever the bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sums {
    /// The bits of `i32`.
    Integers,
    /// Whole numbers as `f32`.
    WholeFloats,
    /// Any `f32`. The integer terms of the stage are not used.
    Floats,
}

/// What takes the zero points of weights out of sums: their product with the sum of each row.
#[derive(Clone, Copy, Debug)]
pub struct RowCorrection<'a> {
    /// One for each column.
    pub zero_points: &'a [i32],
    /// One for each row.
    pub row_sums: &'a [i32],
}

/// `result = clamp(f32(sum + offset - correction ⊕ big_bias) * multiplier + bias + addend * k)`,
/// where `⊕` saturates. An integer result is then rounded, with ties to even, moved by its zero
/// point and saturated; but one of `i32` is the integer sum itself.
///
/// Slices have an element for each column.
#[derive(Clone, Copy, Debug)]
pub struct OutputStage<'a> {
    /// What the sums are.
    pub sums: Sums,
    /// Added with wrapping.
    pub offsets: &'a [i32],
    /// For weights that are not symmetric.
    pub correction: Option<RowCorrection<'a>>,
    /// A bias that is too near the ends of `i32` to be part of the offsets.
    pub big_bias: Option<&'a [i32]>,
    /// The value of one step of a sum, in steps of the result.
    pub multipliers: &'a [f32],
    /// In steps of the result.
    pub bias: Option<&'a [f32]>,
    /// Dense rows of `f32`, and `k`.
    pub addend: Option<(Block<'a>, f32)>,
    /// In steps of the result, from its zero point.
    pub clamp: (f32, f32),
}

impl OutputStage<'_> {
    /// The stage of some of the rows and columns.
    #[inline]
    #[must_use]
    pub fn part(&self, ranges @ [rows, cols]: &[Range<usize>; 2]) -> Self {
        Self {
            offsets: &self.offsets[cols.clone()],
            correction: self.correction.map(|correction| RowCorrection {
                zero_points: &correction.zero_points[cols.clone()],
                row_sums: &correction.row_sums[rows.clone()],
            }),
            big_bias: self.big_bias.map(|bias| &bias[cols.clone()]),
            multipliers: &self.multipliers[cols.clone()],
            bias: self.bias.map(|bias| &bias[cols.clone()]),
            addend: self.addend.map(|(addend, factor)| (addend.part(ranges), factor)),
            ..*self
        }
    }
}

type FinishFn = unsafe fn(&OutputStage<'_>, Block<'_>, Block<'_>);

/// A variant of [`FINISH`].
pub type FinishKernel = Kernel<FinishFn>;

/// Applies an [`OutputStage`].
pub static FINISH: Family<FinishFn> = portable_family!(
    "output_stage",
    finish(stage: &OutputStage<'_>, sums: Block<'_>, dst: Block<'_>)
);

impl FinishKernel {
    /// Writes the result of `sums`, or of those that `dst` holds, to the dense rows of `dst`.
    pub fn run(self, stage: &OutputStage<'_>, sums: Option<Block<'_>>, dst: &mut BlockMut<'_>) {
        let dst = dst.as_block();
        let (sums, shape @ [rows, cols]) = (sums.unwrap_or(dst), dst.shape());
        let stage = stage.part(&[0..rows, 0..cols]);
        for block in [Some(sums), stage.addend.map(|(addend, _)| addend)].iter().flatten() {
            block.f32_rows(shape, false);
        }
        assert!(dst.has_dense_rows() && dst.data_type() != DataType::Bool);
        assert!(dst.data_type().size() <= 4);
        // SAFETY: a `Kernel` has its features, and everything has the shape of `dst`, which is
        // borrowed exclusively.
        unsafe { self.function()(&stage, sums, dst) }
    }
}

/// # Safety
/// All blocks and slices have the shape of `dst`, which may be written.
#[inline(always)]
unsafe fn finish<V: Vector>(v: V, stage: &OutputStage<'_>, sums: Block<'_>, dst: Block<'_>) {
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match Requantization::new(stage, &dst) {
            Some(plain) => requantize(v, plain, (sums, stage.sums)),
            None => with_codec!(dst.encoding(), codec => rows(v, codec, stage, sums, dst)),
        }
    }
}

#[inline(always)]
unsafe fn requantize<V: Vector>(v: V, stage: Requantization<'_>, (sums, kind): (Block<'_>, Sums)) {
    const ROWS: usize = 4;
    let [rows, cols] = sums.shape();
    for top in (0..rows).step_by(ROWS) {
        let to = (stage.first.wrapping_offset(top as isize * stage.stride), stage.stride);
        for_each_span(
            v,
            cols,
            #[inline(always)]
            // SAFETY: the span is within every row and slice.
            |span| unsafe {
                let mut column = [v.splat_int(0); ROWS];
                unrolled!(row in ..ROWS => if top + row < rows {
                    column[row] = integers(v, span.load(sums.row_address(top + row).cast()), kind);
                });
                stage.of_span(v, span, 0).store(column, rows - top, to)
            },
        );
    }
}

#[inline(always)]
fn integers<V: Vector>(v: V, sums: V::F32, kind: Sums) -> V::I32 {
    if kind == Sums::Integers { v.as_int(sums) } else { v.to_int(sums) }
}

#[inline(always)]
unsafe fn rows<V: Vector>(
    v: V,
    codec: impl Codec<V>,
    stage: &OutputStage<'_>,
    sums: Block<'_>,
    dst: Block<'_>,
) {
    let (stage, [rows, cols], (least, _)) = (*stage, dst.shape(), bounds(dst.encoding()));
    let [low, high] = within_bounds(stage.clamp, dst.encoding());
    for row in 0..rows {
        let (from, to) = (sums.row_address(row), dst.row_address(row));
        for_each_span(
            v,
            cols,
            #[inline(always)]
            // SAFETY: the span is within every row and slice.
            |span| unsafe {
                let mut x = span.load(from.cast());
                if stage.sums != Sums::Floats {
                    let sum = integer_sum(v, &stage, x, row, span);
                    if dst.data_type() == DataType::I32 {
                        return span.store(to.cast(), v.as_float(sum));
                    }
                    x = v.to_float(sum);
                }
                x = v.mul(x, span.load(stage.multipliers.as_ptr()));
                if let Some(bias) = stage.bias {
                    x = v.add(x, span.load(bias.as_ptr()));
                }
                if let Some((addend, factor)) = stage.addend {
                    let addend = span.load(addend.row_address(row).cast());
                    x = v.add(x, v.mul(addend, v.splat(factor)));
                }
                if least.is_finite() {
                    x = v.select(v.eq(x, x), x, v.zero());
                }
                codec.store(v, span, to, v.clamp(x, v.splat(low), v.splat(high)))
            },
        );
    }
}

#[inline(always)]
unsafe fn integer_sum<V: Vector>(
    v: V,
    stage: &OutputStage<'_>,
    x: V::F32,
    row: usize,
    span: Span<V>,
) -> V::I32 {
    macro_rules! load {
        ($values:expr) => {
            // SAFETY: the caller vouches for the span.
            v.as_int(unsafe { span.load($values.as_ptr().cast()) })
        };
    }
    let mut sum = v.add_int(integers(v, x, stage.sums), load!(stage.offsets));
    if let Some(RowCorrection { zero_points, row_sums }) = stage.correction {
        sum = v.sub_int(sum, v.mul_int(load!(zero_points), v.splat_int(row_sums[row])));
    }
    if let Some(bias) = stage.big_bias {
        sum = saturating_add(v, load!(bias), sum);
    }
    sum
}
