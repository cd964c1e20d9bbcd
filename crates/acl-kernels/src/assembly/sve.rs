//! The element-wise and row-wise loops on SVE, as calls of recorded routines.

use std::marker::PhantomData;
use std::{ptr, slice};

use pulp::aarch64::Neon;

use super::generated::{EXP_SUM, along_row, down_columns};
use crate::block::RowStarts;
use crate::elementwise::formulas::Formula;
use crate::elementwise::zip::{Zip, ZipLoops};
use crate::math::TRIG_LIMIT;
use crate::rowwise::fold::{CHAINS, Fold};
use crate::rowwise::loops::{EXP_RUN, RUN, RowLoops};

/// The lanes of the shortest SVE vector.
const MIN_LANES: usize = 4;

/// The block that a routine runs over. It has at least one row and one column.
#[repr(C)]
pub(crate) struct Job {
    pub(super) shape: [usize; 2],
    pub(super) dst: RowStarts,
    pub(super) inputs: [RowStarts; 4],
    /// Bit `i` is set if input `i` has one value for each row.
    pub(super) constant: usize,
}

impl Job {
    #[inline(always)]
    fn new(shape: [usize; 2], dst: RowStarts, inputs: &[RowStarts]) -> Self {
        let mut job = Self { shape, dst, inputs: [one_row(ptr::null()); _], constant: 0 };
        job.inputs[..inputs.len()].copy_from_slice(inputs);
        job
    }
}

fn one_row(first: *const f32) -> RowStarts {
    RowStarts { first: first.cast_mut(), stride: 0 }
}

/// Generated code and the constants that it loads.
#[derive(Clone, Copy)]
pub(crate) struct Routine {
    /// For SVE and for SVE2. The arguments are the job, the constants and the parameters.
    pub(super) code: [unsafe extern "C" fn(&Job, *const u32, *const f32) -> f32; 2],
    pub(super) constants: &'static [u32],
}

/// A formula that xtask has recorded.
#[diagnostic::on_unimplemented(note = "run `cargo xtask codegen`")]
pub(crate) trait Recorded {
    const ROUTINE: Routine;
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
    unsafe fn fold_runs(
        self,
        (fold, routine): (Fold, Routine),
        (src, dst): (*const f32, *mut f32),
        (len, run): (usize, usize),
        parameters: [f32; 2],
    ) -> f32 {
        (0..len).step_by(run).fold(fold.identity(), |total, start| {
            let [src, dst] = [src, dst].map(|row| one_row(row.wrapping_add(start)));
            let job = Job::new([1, run.min(len - start)], dst, &[src]);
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
        let (rows, run) = ((row, ptr::null_mut()), RUN * CHAINS * MIN_LANES);
        // SAFETY: the caller's contract, and these routines write nothing.
        unsafe { self.fold_runs((fold, along_row(fold)), rows, (len, run), [fold.beta(), center]) }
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

    #[inline(always)]
    unsafe fn exp_sum_piece(
        self,
        src: *const f32,
        dst: *mut f32,
        len: usize,
        max: f32,
        scale: f32,
    ) -> f32 {
        // SAFETY: the caller's contract.
        unsafe {
            self.fold_runs(
                (Fold::Sum, EXP_SUM),
                (src, dst),
                (len, EXP_RUN * MIN_LANES),
                [scale, max],
            )
        }
    }
}
