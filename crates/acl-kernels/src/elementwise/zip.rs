//! The one loop behind every element-wise kernel.

use std::marker::PhantomData;

use super::formulas::Formula;
#[cfg(target_arch = "aarch64")]
use crate::assembly::Recorded;
use crate::block::{Block, BlockMut, RowStarts};
use crate::math;
use crate::vector::{GROUP, MAX_LANES, Span, Vector, for_each_span_in};

/// An output and `N` inputs of one shape, checked so that running over them is safe.
pub struct Zip<'a, const N: usize> {
    pub(crate) shape: [usize; 2],
    pub(crate) dst: RowStarts,
    pub(crate) inputs: [RowStarts; N],
    /// The inputs that have one value for each row.
    pub(crate) constant: [bool; N],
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

    /// One row of each.
    ///
    /// # Safety
    /// For `'a`, `len` elements may be read at each input and written at `dst`.
    #[inline(always)]
    pub(crate) unsafe fn of_row(dst: *mut f32, inputs: [*mut f32; N], len: usize) -> Self {
        let row = |first| RowStarts { first, stride: 0 };
        // SAFETY: the caller's contract.
        Self { inputs: inputs.map(row), ..unsafe { Self::in_place(row(dst), [1, len]) } }
    }

    /// Writes `f` of the inputs to the output.
    #[inline(always)]
    pub(super) fn run<V: Vector>(&self, v: V, f: impl Fn([V::F32; N]) -> V::F32) {
        let Self { shape: [rows, cols], dst, inputs, constant, .. } = *self;
        // A constant is read again and again from here, so that one loop serves every
        // mix of inputs.
        let mut splats = [[0.0f32; MAX_LANES]; N];
        for row in 0..rows {
            let mut from = [std::ptr::null::<f32>(); N];
            let mut col_mask = [usize::MAX; N];
            for i in 0..N {
                from[i] = inputs[i].at(row);
                if N > 1 && constant[i] {
                    // SAFETY: a row that is not dense has elements.
                    unsafe { splats[i] = [*from[i]; MAX_LANES] };
                    (from[i], col_mask[i]) = (splats[i].as_ptr(), 0);
                }
            }
            let to = dst.at(row);
            // On NEON, a loop of single vectors would spend much of its time on counting.
            let mut done = 0;
            while const { GROUP * V::LANES == MAX_LANES } && done + MAX_LANES <= cols {
                // SAFETY: the group is within a row, or is a whole splat.
                unsafe {
                    let from = each!(i in from => from[i].add(done & col_mask[i]));
                    let span = |j: usize| Span::whole(v, j * V::LANES);
                    let mut results = [v.zero(); GROUP];
                    unrolled!(j in ..GROUP => results[j] = f(each!(i in from => span(j).load(from[i]))));
                    unrolled!(j in ..GROUP => span(j).store(to.add(done), results[j]));
                }
                done += MAX_LANES;
            }
            for_each_span_in(
                v,
                done..cols,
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

/// Only Arm has code that is recorded from a formula.
#[cfg(not(target_arch = "aarch64"))]
use std::any::Any as Recorded;

/// An instruction set's way to run a formula over a [`Zip`].
pub(crate) trait ZipLoops: Copy {
    fn zip<F: Formula<N, P> + Recorded, const N: usize, const P: usize>(
        self,
        formula: F,
        args: &Zip<'_, N>,
        parameters: [f32; P],
    );

    /// Runs a formula that holds up to [`math::TRIG_LIMIT`], and `exact` on larger angles.
    fn zip_angles<F: Formula<1, 0> + Recorded>(
        self,
        formula: F,
        args: &Zip<'_, 1>,
        exact: fn(f64) -> f64,
    );
}

impl<V: Vector> ZipLoops for V {
    #[inline(always)]
    fn zip<F: Formula<N, P>, const N: usize, const P: usize>(
        self,
        _: F,
        args: &Zip<'_, N>,
        parameters: [f32; P],
    ) {
        let mut splats = [self.zero(); P];
        for (splat, parameter) in splats.iter_mut().zip(parameters) {
            *splat = self.splat(parameter);
        }
        args.run(
            self,
            #[inline(always)]
            |inputs| F::apply(self, inputs, splats),
        );
    }

    #[inline(always)]
    fn zip_angles<F: Formula<1, 0>>(self, _: F, args: &Zip<'_, 1>, exact: fn(f64) -> f64) {
        args.run(
            self,
            #[inline(always)]
            |[x]| mend_huge_angles(self, x, F::apply(self, [x], []), exact),
        );
    }
}

/// `fast`, with `exact` of the angle in the lanes where that is beyond [`math::TRIG_LIMIT`].
#[inline(always)]
fn mend_huge_angles<V: Vector>(v: V, x: V::F32, fast: V::F32, exact: fn(f64) -> f64) -> V::F32 {
    #[cold]
    #[inline(never)]
    fn each(angles: &mut [f32], exact: fn(f64) -> f64) {
        angles.iter_mut().for_each(|angle| *angle = exact(f64::from(*angle)) as f32);
    }

    let huge = v.lt(v.splat(math::TRIG_LIMIT), v.abs(x));
    if !v.any(huge) {
        return fast;
    }
    let mut lanes = [0.0; MAX_LANES];
    // SAFETY: `lanes` holds a vector.
    unsafe {
        v.store(lanes.as_mut_ptr(), x);
        each(&mut lanes[..V::LANES], exact);
        v.select(huge, v.load(lanes.as_ptr()), fast)
    }
}
