//! Whole products of plain matrices, which find their own scratch memory.

use acl_core::internal::{Buffer, ensure};
use acl_core::{Element, Result};

use super::epilogue::Epilogue;
use super::kernel::GemmKernel;
use super::matmul::{GemmArgs, Rhs};
use super::pack::PackedMatrix;
use crate::matrix::{Matrix, MatrixMut};

impl GemmKernel {
    /// `c = a * b`. It allocates a little scratch memory.
    pub fn multiply(&self, a: Matrix<'_>, b: Matrix<'_>, c: MatrixMut<'_>) -> Result<()> {
        check_sizes([a.rows, a.cols], [b.rows, b.cols], [c.rows, c.cols])?;
        // No panel is wider than the matrix.
        let panel_len = b.rows.min(self.micro.kc) * self.micro.tile.padded(b.cols.min(self.micro.tile.nr()));
        self.multiply_whole(a, Rhs::Scaled(b, 1.0), panel_len, c)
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
        self.multiply_whole(a, Rhs::Packed(b.panels()), 0, c)
    }

    #[inline]
    fn multiply_whole(
        &self,
        lhs: Matrix<'_>,
        rhs: Rhs<'_>,
        panel_len: usize,
        c: MatrixMut<'_>,
    ) -> Result<()> {
        let args = GemmArgs { lhs, rhs, epilogue: Epilogue::default() };
        let len = self.scratch_len(lhs.cols, lhs.col_stride == 1, true) + panel_len;
        with_scratch(len, |scratch| self.run_part(&args, [0, 0], c, scratch))
    }
}

#[inline]
pub(super) fn check_sizes([m, k]: [usize; 2], [depth, n]: [usize; 2], [rows, cols]: [usize; 2]) -> Result<()> {
    let agree = (m, k, n) == (rows, depth, cols);
    ensure!(agree, "GemmKernel: {m}x{k} times {depth}x{n} does not give {rows}x{cols}");
    Ok(())
}

/// Lends `body` at least `len` elements, from the stack if they are few.
#[inline]
pub(super) fn with_scratch<T: Element>(len: usize, body: impl FnOnce(&mut [T]) -> Result<()>) -> Result<()> {
    #[repr(align(64))]
    struct Few<T>([T; 256]);
    let (mut few, mut many);
    body(match len {
        0 => &mut [],
        1..=256 => {
            few = Few([T::default(); _]);
            &mut few.0
        }
        _ => {
            many = Buffer::zeroed(len)?;
            &mut many
        }
    })
}
