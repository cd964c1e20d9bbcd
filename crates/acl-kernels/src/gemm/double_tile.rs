//! The microkernel of `f64`. Its left-hand side has any strides, and it has no epilogue.

use super::microkernel::Tile;
use crate::block::RowStarts;
use crate::cpu::Isa;
use crate::registry::{Family, Variant, entry_point};
use crate::vector::Doubles;

/// `c = a * b`, or `c += a * b`, for any number of rows and one panel of columns.
#[derive(Clone, Copy)]
pub struct DoubleJob {
    /// Rows and columns are at least one, and the columns at most NR.
    pub(super) size: [usize; 3],
    pub(super) a: *const f64,
    pub(super) a_strides: [isize; 2],
    /// Each row is readable up to whole vectors.
    pub(super) b: RowStarts<f64>,
    pub(super) c: RowStarts<f64>,
    pub(super) accumulates: bool,
}

/// A row of [`GEMM_F64`].
pub struct DoubleMicrokernel {
    pub(super) run: unsafe fn(&DoubleJob),
    pub(super) tile: Tile,
}

const MR: usize = 6;

macro_rules! row {
    ($isa:ident, nr: $vectors:literal x $lanes:literal) => {
        Variant {
            name: Isa::$isa.name(),
            requires: Isa::$isa.required(),
            function: DoubleMicrokernel {
                run: entry_point!($isa, panel::<_, $vectors>(job: &DoubleJob)),
                tile: Tile { mr: MR, lanes: $lanes, vectors: $vectors },
            },
            cost: |_| 1.0 / $lanes as f32,
        }
    };
}

pub(crate) static GEMM_F64: Family<DoubleMicrokernel> = Family::new(
    "gemm_f64",
    &[
        row!(Scalar, nr: 2 x 1),
        #[cfg(target_arch = "x86_64")]
        row!(Avx2, nr: 2 x 4),
        #[cfg(target_arch = "x86_64")]
        row!(Avx512, nr: 4 x 8),
        #[cfg(target_arch = "aarch64")]
        row!(Neon, nr: 4 x 2),
    ],
);

/// # Safety
/// The job's pointers cover what its documentation says.
#[inline(always)]
unsafe fn panel<V: Doubles, const VECTORS: usize>(v: V, job: &DoubleJob) {
    // SAFETY: the caller's promise is passed on, with the width that the columns need.
    unsafe {
        match job.size[2].div_ceil(V::LANES) {
            1 => tiles::<V, 1>(v, job),
            2 if VECTORS > 2 => tiles::<V, 2>(v, job),
            3 if VECTORS > 3 => tiles::<V, 3>(v, job),
            _ => tiles::<V, VECTORS>(v, job),
        }
    }
}

#[inline(always)]
unsafe fn tiles<V: Doubles, const VECTORS: usize>(v: V, job: &DoubleJob) {
    let mut row = 0;
    while row < job.size[0] {
        // SAFETY: the tile is within the rows that are left.
        row += unsafe {
            match job.size[0] - row {
                1 => tile::<V, 1, VECTORS>(v, job, row),
                2 | 3 => tile::<V, 2, VECTORS>(v, job, row),
                // Two tiles of four hide latency better than one of six and one of two.
                4 | 5 | 8 => tile::<V, 4, VECTORS>(v, job, row),
                _ => tile::<V, MR, VECTORS>(v, job, row),
            }
        };
    }
}

/// Returns its height.
#[inline(always)]
unsafe fn tile<V: Doubles, const ROWS: usize, const VECTORS: usize>(
    v: V,
    job: &DoubleJob,
    top: usize,
) -> usize {
    const AHEAD: isize = 4;
    const LINE: usize = 8;
    let DoubleJob { size: [_, depth, cols], a, a_strides: [down, across], b, c, .. } = *job;
    let rows = each!(i in ..ROWS => a.wrapping_offset((top + i) as isize * down));
    let (c, lines) = (c.skip(top), (VECTORS * V::LANES).div_ceil(LINE));
    let mut sums = [[v.splat(0.0); VECTORS]; ROWS];
    unrolled!(i in ..ROWS => (0..lines).for_each(|line| v.prefetch(c.at(i).wrapping_add(line * LINE))));
    // SAFETY: every access is to the tile's rows and the job's columns, except in `b`, whose rows
    // are whole vectors.
    unsafe {
        let (mut b, stride, mut offset) = (b.first, b.stride, 0);
        for _ in 0..depth {
            for line in 0..if ROWS == MR { lines } else { 0 } {
                v.prefetch(b.wrapping_offset(AHEAD * stride).wrapping_add(line * LINE));
            }
            let weights = each!(j in ..VECTORS => v.load_up_to(b.add(j * V::LANES), V::LANES));
            unrolled!(i in ..ROWS => {
                let factor = v.splat(*rows[i].offset(offset));
                unrolled!(j in ..VECTORS => sums[i][j] = v.mul_add(factor, weights[j], sums[i][j]));
            });
            (b, offset) = (b.wrapping_offset(stride), offset + across);
        }
        unrolled!(i in ..ROWS => unrolled!(j in ..VECTORS => {
            let lanes = if j + 1 < VECTORS { V::LANES } else { cols - j * V::LANES };
            let (to, sum) = (c.at(i).add(j * V::LANES), sums[i][j]);
            let total = if job.accumulates { v.add(sum, v.load_up_to(to, lanes)) } else { sum };
            v.store_up_to(to, lanes, total);
        }));
    }
    ROWS
}
