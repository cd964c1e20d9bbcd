//! Whole products of plain matrices, which find their own scratch memory.

use acl_core::internal::{Buffer, ensure};
use acl_core::{Element, Result};

use super::epilogue::Epilogue;
use super::kernel::GemmKernel;
use super::matmul::{GemmArgs, Rhs};
use super::pack::PackedMatrix;
use super::strided::GEMM_SMALL;
use crate::math::MAX_CHAIN;
use crate::matrix::{Matrix, MatrixMut};

impl GemmKernel {
    /// `c = a * b`. Unless `b` is small, it allocates a little scratch memory.
    #[inline]
    pub fn multiply(&self, a: Matrix<'_>, b: Matrix<'_>, c: MatrixMut<'_>) -> Result<()> {
        check_sizes([a.rows, a.cols], [b.rows, b.cols], [c.rows, c.cols])?;
        // On Arm, the usual microkernels multiply by lane, which soon makes up for their calls.
        if is_small(b) && (cfg!(target_arch = "x86_64") || b.rows * b.cols <= 256) {
            GEMM_SMALL.widest(self.features).run([a, b], c, false);
            return Ok(());
        }
        self.multiply_whole(a, Rhs::Scaled(b, 1.0), c)
    }

    /// [`multiply`](Self::multiply) for `f64`.
    ///
    /// ```
    /// use acl_kernels::{GemmKernel, Matrix, MatrixMut};
    ///
    /// let (a, b, mut c) = ([1.0, 1e-12], [1.0, 1.0], [0.0]);
    /// let (a, b) = (Matrix::new(&a, 1, 2)?, Matrix::new(&b, 2, 1)?);
    /// GemmKernel::default().multiply_f64(a, b, MatrixMut::new(&mut c, 1, 1)?)?;
    /// assert_eq!(c, [1.000000000001]);
    /// # Ok::<(), acl_core::Error>(())
    /// ```
    #[inline]
    pub fn multiply_f64(
        &self,
        a: Matrix<'_, f64>,
        b: Matrix<'_, f64>,
        c: MatrixMut<'_, f64>,
    ) -> Result<()> {
        let gemm = self.of_f64();
        let len = if is_small(b) { 0 } else { gemm.scratch_len([a.rows, a.cols, b.cols]) };
        with_scratch(len, |scratch| gemm.run([a, b], c, scratch))
    }

    /// `c = a * b`. It allocates only if the columns of `a` are not adjacent.
    ///
    /// ```
    /// use acl_kernels::{GemmKernel, Matrix, MatrixMut};
    ///
    /// let (kernel, mut c) = (GemmKernel::default(), [0.0; 2]);
    /// let b = kernel.pack(Matrix::new(&[1.0, 2.0, 3.0, 4.0], 2, 2)?, 0.5)?;
    /// kernel.multiply_packed(Matrix::new(&[2.0, 4.0], 1, 2)?, &b, MatrixMut::new(&mut c, 1, 2)?)?;
    /// assert_eq!(c, [7.0, 10.0]);
    /// # Ok::<(), acl_core::Error>(())
    /// ```
    pub fn multiply_packed(&self, a: Matrix<'_>, b: &PackedMatrix, c: MatrixMut<'_>) -> Result<()> {
        check_sizes([a.rows, a.cols], [b.rows(), b.cols()], [c.rows, c.cols])?;
        self.multiply_whole(a, Rhs::Packed(b.panels()), c)
    }

    fn multiply_whole(&self, lhs: Matrix<'_>, rhs: Rhs<'_>, c: MatrixMut<'_>) -> Result<()> {
        let args = GemmArgs { lhs, rhs, epilogue: Epilogue::default() };
        let len = self.scratch_len(lhs.cols, lhs.col_stride == 1, matches!(rhs, Rhs::Packed(_)));
        with_scratch(len, |scratch| self.run_part(&args, [0, 0], c, scratch))
    }
}

/// Whether a right-hand side is best read where it lies, in one pass: a panel of it stays in L1.
#[inline]
pub(super) fn is_small<T: Element>(b: Matrix<'_, T>) -> bool {
    const MAX_BYTES: usize = 96 << 10;
    let span = b.rows.saturating_mul(b.row_stride.unsigned_abs());
    b.col_stride == 1 && b.rows <= MAX_CHAIN && span <= MAX_BYTES / size_of::<T>()
}

#[inline]
pub(super) fn check_sizes(
    [m, k]: [usize; 2],
    [depth, n]: [usize; 2],
    [rows, cols]: [usize; 2],
) -> Result<()> {
    let agree = (m, k, n) == (rows, depth, cols);
    ensure!(agree, "GemmKernel: {m}x{k} times {depth}x{n} does not give {rows}x{cols}");
    Ok(())
}

/// Lends `body` so many elements.
#[inline]
fn with_scratch<T: Element>(len: usize, body: impl FnOnce(&mut [T]) -> Result<()>) -> Result<()> {
    if len == 0 { body(&mut []) } else { body(&mut Buffer::zeroed(len)?) }
}
