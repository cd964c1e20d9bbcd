//! The microkernel of `f64` and `i32`, and of plain matrices of `f32` that are too small to repay any
//! preparation. It reads both sides by their strides, and has no epilogue.

use acl_core::Element;

use super::microkernel::Tile;
use crate::chunks::chunks;
use crate::cpu::Isa;
use crate::matrix::{Matrix, MatrixMut};
use crate::registry::{Family, Kernel, Variant, entry_point};
use crate::vector::Numbers;

/// `c = a * b`, or `c += a * b`. The sizes agree, and the rows of `b` are dense.
pub struct StridedJob<'a, T> {
    a: Matrix<'a, T>,
    b: Matrix<'a, T>,
    c: MatrixMut<'a, T>,
    accumulates: bool,
}

/// A row of the tables below.
pub struct Strided<T> {
    run: unsafe fn(&StridedJob<'_, T>),
    tile: Tile,
}

const MR: usize = 6;

/// `family!("name", element; "architecture": Level vectors x lanes, ..)`.
macro_rules! family {
    ($name:literal, $element:ident; $($($arch:literal:)? $isa:ident $vectors:literal x $lanes:literal),+) => {
        Family::new($name, &[$(
            $(#[cfg(target_arch = $arch)])?
            Variant {
                name: Isa::$isa.name(),
                requires: Isa::$isa.required(),
                function: Strided {
                    run: entry_point!($isa, panels::<_, $element, $vectors>(job: &StridedJob<'_, $element>)),
                    tile: Tile { mr: MR, lanes: $lanes, vectors: $vectors },
                },
                cost: |_| 1.0 / $lanes as f32,
            },
        )+])
    };
}

pub(crate) static GEMM_SMALL: Family<Strided<f32>> = family!(
    "gemm_small_f32", f32;
    Scalar 2 x 1, "x86_64": Avx2 2 x 8, "x86_64": Avx512 4 x 16, "aarch64": Neon 4 x 4,
    "wasm32": Simd128 2 x 4
);

pub(crate) static GEMM_F64: Family<Strided<f64>> = family!(
    "gemm_f64", f64;
    Scalar 2 x 1, "x86_64": Avx2 2 x 4, "x86_64": Avx512 4 x 8, "aarch64": Neon 4 x 2,
    "wasm32": Simd128 2 x 2
);

pub(crate) static GEMM_I32: Family<Strided<i32>> = family!(
    "gemm_i32", i32;
    Scalar 2 x 1, "x86_64": Avx2 2 x 8, "x86_64": Avx512 2 x 16, "aarch64": Neon 2 x 4,
    "wasm32": Simd128 2 x 4
);

impl<T: Element> Kernel<Strided<T>> {
    /// The columns of a panel.
    pub(super) fn nr(self) -> usize {
        self.function().tile.nr()
    }

    /// `c = a * b`, or `c += a * b` if it `accumulates`, for a `b` with dense rows.
    #[inline]
    pub(super) fn run(self, [a, b]: [Matrix<'_, T>; 2], c: MatrixMut<'_, T>, accumulates: bool) {
        assert!((a.rows, a.cols, b.cols, b.col_stride) == (c.rows, b.rows, c.cols, 1));
        // SAFETY: a `Kernel` has its features, and the job is as its documentation says.
        unsafe { (self.function().run)(&StridedJob { a, b, c, accumulates }) }
    }
}

/// # Safety
/// The job is as its documentation says.
#[inline(always)]
unsafe fn panels<V: Numbers<T>, T: Element, const VECTORS: usize>(v: V, job: &StridedJob<'_, T>) {
    for cols in chunks(0..job.c.cols, VECTORS * V::LANES) {
        let (first, last) = (cols.start, (cols.len() - 1) % V::LANES + 1);
        // SAFETY: the panel has so many vectors, and so many lanes in the last.
        unsafe {
            match cols.len().div_ceil(V::LANES) {
                // A constant leaves the usual loop without a mask.
                _ if cols.len() == VECTORS * V::LANES => {
                    tiles::<V, T, VECTORS>(v, job, first, V::LANES)
                }
                1 => tiles::<V, T, 1>(v, job, first, last),
                2 if VECTORS > 2 => tiles::<V, T, 2>(v, job, first, last),
                3 if VECTORS > 3 => tiles::<V, T, 3>(v, job, first, last),
                _ => tiles::<V, T, VECTORS>(v, job, first, last),
            }
        }
    }
}

#[inline(always)]
unsafe fn tiles<V: Numbers<T>, T: Element, const VECTORS: usize>(
    v: V,
    job: &StridedJob<'_, T>,
    col: usize,
    last: usize,
) {
    let mut row = 0;
    while row < job.c.rows {
        // SAFETY: the tile is within the rows that are left.
        row += unsafe {
            match job.c.rows - row {
                // A narrow tile needs more rows to hide the latency of a multiply-add.
                8.. if VECTORS == 1 => tile::<V, T, 8, 1>(v, job, [row, col], last),
                1 => tile::<V, T, 1, VECTORS>(v, job, [row, col], last),
                2 | 3 => tile::<V, T, 2, VECTORS>(v, job, [row, col], last),
                4 | 5 | 8 => tile::<V, T, 4, VECTORS>(v, job, [row, col], last),
                _ => tile::<V, T, MR, VECTORS>(v, job, [row, col], last),
            }
        };
    }
}

/// Computes the tile at a corner, whose last vector has `last` lanes. Returns its height.
#[inline(always)]
unsafe fn tile<V: Numbers<T>, T: Element, const ROWS: usize, const VECTORS: usize>(
    v: V,
    StridedJob { a, b, c, accumulates }: &StridedJob<'_, T>,
    [top, col]: [usize; 2],
    last: usize,
) -> usize {
    const AHEAD: isize = 4;
    let line = 64 / size_of::<T>();
    let lines = if ROWS == MR { VECTORS * V::LANES / line } else { 0 };
    let lanes = |j: usize| if j + 1 < VECTORS { V::LANES } else { last };
    let (rows, results) =
        (each!(i in ..ROWS => a.at(top + i, 0)), each!(i in ..ROWS => c.at(top + i, col)));
    let (mut weights, down, across, mut offset) = (b.at(0, col), b.row_stride, a.col_stride, 0);
    let mut sums = [[v.splat(T::default()); VECTORS]; ROWS];
    if *accumulates {
        unrolled!(i in ..ROWS => (0..lines).for_each(|at| v.prefetch(results[i].wrapping_add(at * line))));
    }
    // SAFETY: every access is to the tile's rows and columns.
    unsafe {
        for _ in 0..a.cols {
            for at in 0..lines {
                v.prefetch(weights.wrapping_offset(AHEAD * down).wrapping_add(at * line));
            }
            let row = each!(j in ..VECTORS => v.load_up_to(weights.add(j * V::LANES), lanes(j)));
            unrolled!(i in ..ROWS => {
                let factor = v.splat(*rows[i].offset(offset));
                unrolled!(j in ..VECTORS => sums[i][j] = v.mul_add(factor, row[j], sums[i][j]));
            });
            (weights, offset) = (weights.wrapping_offset(down), offset + across);
        }
        if *accumulates {
            unrolled!(i in ..ROWS => unrolled!(j in ..VECTORS => {
                sums[i][j] = v.add(sums[i][j], v.load_up_to(results[i].add(j * V::LANES), lanes(j)));
            }));
        }
        unrolled!(i in ..ROWS => unrolled!(j in ..VECTORS => {
            v.store_up_to(results[i].add(j * V::LANES), lanes(j), sums[i][j]);
        }));
    }
    ROWS
}
