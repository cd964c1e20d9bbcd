//! Scaling and masking attention's scores in one pass.

use acl_core::DataType;

use crate::block::{Block, BlockMut};
use crate::registry::{Family, Kernel, portable_family};
use crate::vector::{Vector, for_each_span};

/// What a mask does to the scores.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MaskRule {
    /// Its floats are added.
    Add,
    /// Its booleans select. No sum does the same, since a score may be huge, infinite or NaN.
    Fill {
        /// The boolean at which a score is replaced.
        when: bool,
        /// What replaces it.
        value: f32,
    },
}

/// A mask with an element for each score.
#[derive(Clone, Copy, Debug)]
pub struct Mask<'a> {
    /// What it does.
    pub rule: MaskRule,
    /// `f32` to add, or `Bool` to select by.
    pub elements: Block<'a>,
}

type MaskFn = unsafe fn(f32, Mask<'_>, &mut BlockMut<'_>);

/// A variant of [`MASK`].
pub type MaskKernel = Kernel<MaskFn>;

/// A factor and then a mask, in place.
pub static MASK: Family<MaskFn> =
    portable_family!("mask_f32", mask_rows(factor: f32, mask: Mask<'_>, scores: &mut BlockMut<'_>));

impl MaskKernel {
    /// Multiplies `scores` by `factor`, and applies `mask` to the rounded products. Both blocks have
    /// one shape and dense rows.
    pub fn run(self, factor: f32, mask: Mask<'_>, scores: &mut BlockMut<'_>) {
        // SAFETY: a `Kernel` has its features.
        unsafe { self.function()(factor, mask, scores) }
    }
}

#[inline(always)]
fn mask_rows<V: Vector>(v: V, factor: f32, mask: Mask<'_>, scores: &mut BlockMut<'_>) {
    let Mask { rule, elements } = mask;
    let (shape @ [rows, len], scores) = scores.f32_rows();
    let data_type = if rule == MaskRule::Add { DataType::F32 } else { DataType::Bool };
    assert!(elements.data_type() == data_type);
    assert!(elements.shape() == shape && elements.has_dense_rows());
    let factor = v.splat(factor);
    for row in 0..rows {
        let (scores, elements) = (scores.at(row), elements.row_address(row));
        // SAFETY: both rows have `len` elements, and the mask's are of the type that its rule reads.
        unsafe {
            match rule {
                MaskRule::Add => add(v, scores, factor, elements.cast(), len),
                MaskRule::Fill { when: true, value } => {
                    fill::<V, true>(v, scores, factor, elements, v.splat(value), len)
                }
                MaskRule::Fill { when: false, value } => {
                    fill::<V, false>(v, scores, factor, elements, v.splat(value), len)
                }
            }
        }
    }
}

/// # Safety
/// `len` elements must be writable at `scores` and readable at `terms`.
#[inline(always)]
unsafe fn add<V: Vector>(v: V, scores: *mut f32, factor: V::F32, terms: *const f32, len: usize) {
    for_each_span(
        v,
        len,
        #[inline(always)]
        // SAFETY: the span is within both rows.
        |span| unsafe {
            // A fused multiply-add would bring back a product that has overflowed.
            span.store(scores, v.add(v.mul(span.load(scores), factor), span.load(terms)));
        },
    );
}

/// # Safety
/// `len` elements must be writable at `scores` and readable at `conditions`.
#[inline(always)]
unsafe fn fill<V: Vector, const WHEN: bool>(
    v: V,
    scores: *mut f32,
    factor: V::F32,
    conditions: *const u8,
    value: V::F32,
    len: usize,
) {
    for_each_span(
        v,
        len,
        #[inline(always)]
        // SAFETY: the span is within both rows.
        |span| unsafe {
            let is_false = v.eq(v.to_float(span.load_u8(conditions)), v.zero());
            let score = v.mul(span.load(scores), factor);
            let (if_false, if_true) = if WHEN { (score, value) } else { (value, score) };
            span.store(scores, v.select(is_false, if_false, if_true));
        },
    );
}
