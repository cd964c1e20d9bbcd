//! The element-wise and row-wise loops on SVE, as calls of recorded routines.

use std::marker::PhantomData;
use std::{ptr, slice};

use pulp::aarch64::Neon;

use super::generated::{EXP_SUM, along_row, down_columns};
use super::routine::{Job, Recorded, Routine, one_row};
use crate::block::RowStarts;
use crate::elementwise::formulas::Formula;
use crate::elementwise::zip::{Zip, ZipLoops};
use crate::math::TRIG_LIMIT;
use crate::rowwise::fold::{CHAINS, Fold};
use crate::rowwise::loops::{EXP_RUN, RUN, RowLoops};

/// The lanes of the shortest SVE vector.
const MIN_LANES: usize = 4;

/// A row that a routine takes `piece` elements at a time.
struct Pieces {
    src: *const f32,
    /// Null, unless the routine writes.
    dst: *mut f32,
    len: usize,
    piece: usize,
}

/// Proof that the CPU has SVE, or SVE2.
#[derive(Clone, Copy)]
pub(crate) struct Sve<const SVE2: bool>(PhantomData<()>);

impl<const SVE2: bool> Sve<SVE2> {
    /// # Safety
    /// The CPU has the instructions.
    pub(crate) unsafe fn new_unchecked() -> Self {
        Self(PhantomData)
    }

    /// # Safety
    /// The job and the parameters are what the routine was recorded for.
    #[inline(always)]
    unsafe fn call(self, routine: Routine, job: &Job, parameters: &[f32]) -> f32 {
        let code = routine.code[usize::from(SVE2)];
        // SAFETY: `self` proves the instructions, and the caller vouches for the rest.
        unsafe { code(job, routine.constants.as_ptr(), parameters.as_ptr()) }
    }

    /// Merges what `routine` returns for each piece of a row.
    ///
    /// # Safety
    /// `src` has `len` elements, and so has `dst` if the routine writes.
    #[inline(always)]
    unsafe fn fold_pieces(
        self,
        fold: Fold,
        routine: Routine,
        Pieces { src, dst, len, piece }: Pieces,
        parameters: [f32; 2],
    ) -> f32 {
        (0..len).step_by(piece).fold(fold.identity(), |total, start| {
            let [src, dst] = [src, dst].map(|row| one_row(row.wrapping_add(start)));
            let job = Job::new([1, piece.min(len - start)], dst, &[src]);
            // SAFETY: the piece is within the rows.
            fold.merge(pulp::Scalar, total, unsafe { self.call(routine, &job, &parameters) })
        })
    }
}

impl<const SVE2: bool> ZipLoops for Sve<SVE2> {
    #[inline(always)]
    fn zip<F: Formula<N, P> + Recorded, const N: usize, const P: usize>(
        self,
        _: F,
        args: &Zip<'_, N>,
        parameters: [f32; P],
    ) {
        if !args.shape.contains(&0) {
            let constant = (0..N).map(|i| usize::from(args.constant[i]) << i).sum();
            let job = Job { constant, ..Job::new(args.shape, args.dst, &args.inputs) };
            // SAFETY: a `Zip` is safe to run over, and has the formula's inputs.
            unsafe { self.call(F::ROUTINE, &job, &parameters) };
        }
    }

    fn zip_angles<F: Formula<1, 0> + Recorded>(
        self,
        formula: F,
        args: &Zip<'_, 1>,
        exact: fn(f64) -> f64,
    ) {
        let [rows, cols] = args.shape;
        let has_huge = |row| {
            // SAFETY: a lone input has dense rows.
            let angles = unsafe { slice::from_raw_parts(args.inputs[0].at(row), cols) };
            angles.iter().fold(false, |found, angle| found | (angle.abs() > TRIG_LIMIT))
        };
        // A routine cannot call back, so the rare block with a huge angle goes to NEON.
        if cols > 0 && (0..rows).any(has_huge) {
            // SAFETY: the level of SVE includes NEON.
            unsafe { Neon::new_unchecked() }.zip_angles(formula, args, exact);
        } else {
            self.zip(formula, args, []);
        }
    }
}

impl<const SVE2: bool> RowLoops for Sve<SVE2> {
    #[inline(always)]
    unsafe fn fold_piece(self, fold: Fold, row: *const f32, len: usize, center: f32) -> f32 {
        let row = Pieces { src: row, dst: ptr::null_mut(), len, piece: RUN * CHAINS * MIN_LANES };
        // SAFETY: the caller's contract, and these routines write nothing.
        unsafe { self.fold_pieces(fold, along_row(fold), row, [fold.beta(), center]) }
    }

    #[inline(always)]
    unsafe fn fold_columns(
        self,
        fold: Fold,
        src: RowStarts,
        rows: usize,
        centers: Option<&[f32]>,
        totals: &mut [f32],
    ) {
        if !totals.is_empty() {
            let centers = one_row(centers.map_or(ptr::null(), <[f32]>::as_ptr));
            let job = Job::new([rows, totals.len()], one_row(totals.as_mut_ptr()), &[src, centers]);
            // SAFETY: the caller's contract.
            unsafe { self.call(down_columns(fold), &job, &[fold.beta()]) };
        }
    }

    unsafe fn sum_half_columns(self, src: RowStarts<u16>, rows: usize, totals: &mut [f32]) {
        // SAFETY: the level of SVE includes NEON, and the caller's promise is passed on.
        unsafe { Neon::new_unchecked().sum_half_columns(src, rows, totals) }
    }

    #[inline(always)]
    unsafe fn exp_sum_piece(
        self,
        src: *const f32,
        dst: *mut f32,
        len: usize,
        max: f32,
        scale: f32,
    ) -> f32 {
        let row = Pieces { src, dst, len, piece: EXP_RUN * MIN_LANES };
        // SAFETY: the caller's contract.
        unsafe { self.fold_pieces(Fold::Sum, EXP_SUM, row, [scale, max]) }
    }
}
