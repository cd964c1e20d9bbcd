//! The one loop behind every element-wise kernel.

use std::marker::PhantomData;

use crate::block::{Block, BlockMut, RowStarts};
use crate::vector::{MAX_LANES, Vector, for_each_span};

/// An output and `N` inputs of one shape, checked so that running over them is safe.
pub struct Zip<'a, const N: usize> {
    shape: [usize; 2],
    dst: RowStarts,
    inputs: [RowStarts; N],
    /// The inputs that have one value for each row.
    constant: [bool; N],
    borrow: PhantomData<&'a mut [f32]>,
}

impl<'a, const N: usize> Zip<'a, N> {
    /// Rows must be dense f32. Those of an input may be constant instead, unless it is alone.
    #[inline]
    pub(super) fn new(dst: &'a mut BlockMut<'_>, inputs: [Option<Block<'a>>; N]) -> Self {
        let (shape, dst) = dst.f32_rows();
        Self {
            shape,
            dst,
            inputs: inputs.map(|input| input.map_or(dst, |block| block.f32_rows(shape, N > 1))),
            constant: inputs.map(|input| input.is_some_and(|block| !block.has_dense_rows())),
            borrow: PhantomData,
        }
    }

    /// # Safety
    /// The rows may be read and written for `'a`.
    #[inline]
    pub(super) unsafe fn in_place(rows: RowStarts, shape: [usize; 2]) -> Self {
        Self { shape, dst: rows, inputs: [rows; N], constant: [false; N], borrow: PhantomData }
    }

    /// Writes `f` of the inputs to the output.
    #[inline(always)]
    pub(super) fn run<V: Vector>(&self, v: V, f: impl Fn([V::F32; N]) -> V::F32) {
        let Self { shape: [rows, cols], dst, inputs, constant, .. } = *self;
        // A constant is read again and again from one vector here, so that one loop serves every
        // mix of inputs.
        let mut splats = [[0.0f32; MAX_LANES]; N];
        for row in 0..rows {
            let mut from = [std::ptr::null::<f32>(); N];
            let mut col_mask = [usize::MAX; N];
            for i in 0..N {
                from[i] = inputs[i].at(row);
                if N > 1 && constant[i] {
                    // SAFETY: a row that is not dense has elements, and a splat holds a vector.
                    unsafe { v.store(splats[i].as_mut_ptr(), v.splat(*from[i])) };
                    (from[i], col_mask[i]) = (splats[i].as_ptr(), 0);
                }
            }
            let to = dst.at(row);
            for_each_span(
                v,
                cols,
                #[inline(always)]
                |span| {
                    let mut operands = [v.zero(); N];
                    for i in 0..N {
                        // SAFETY: the span is within a row, or at the start of a splat.
                        operands[i] = unsafe { span.masked(col_mask[i]).load(from[i]) };
                    }
                    // SAFETY: the span is within a row.
                    unsafe { span.store(to, f(operands)) }
                },
            );
        }
    }
}

/// `zip!(v, args, |x, y| expression)` is [`Zip::run`] with a closure that is sure to be inlined.
macro_rules! zip {
    ($v:ident, $zip:ident, |$($x:ident),+| $body:expr) => {
        $zip.run($v, #[inline(always)] |[$($x),+]| $body)
    };
}

pub(super) use zip;
