//! Borrowed matrices: the light, two-dimensional views that the GEMM works on.

use std::marker::PhantomData;
use std::ops::Range;

use acl_core::internal::ensure;
use acl_core::{DataType, Result, TensorView, TensorViewMut, validate};

use crate::block::{Block, BlockMut};

/// A borrowed matrix of `f32`, with any strides.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a> {
    pub(crate) first: *const f32,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) row_stride: isize,
    pub(crate) col_stride: isize,
    borrow: PhantomData<&'a [f32]>,
}

// SAFETY: a `Matrix` is a shared borrow of plain numbers.
unsafe impl Send for Matrix<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Matrix<'_> {}

impl<'a> Matrix<'a> {
    /// Borrows exactly `rows * cols` elements in row-major order.
    pub fn new(data: &'a [f32], rows: usize, cols: usize) -> Result<Self> {
        Self::from_view(&TensorView::new(data, [rows, cols])?)
    }

    /// Borrows an `f32` view of rank two.
    pub fn from_view(view: &TensorView<'a>) -> Result<Self> {
        validate::data_type("the matrix", view.info(), &[DataType::F32])?;
        validate::rank("the matrix", view.info(), 2)?;
        let (shape, strides) = (view.shape(), view.info().strides());
        // SAFETY: the view may read these elements for `'a`.
        Ok(unsafe {
            Self::from_raw(view.as_ptr().cast(), [shape[0], shape[1]], [strides[0], strides[1]])
        })
    }

    /// # Safety
    /// Every element may be read for `'a`.
    pub(crate) unsafe fn from_raw(
        first: *const f32,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Self {
        // A stride that is never stepped is free, and one is what the fast paths look for.
        let [row_stride, col_stride] = [0, 1].map(|i| if shape[i] > 1 { strides[i] } else { 1 });
        Self { first, rows: shape[0], cols: shape[1], row_stride, col_stride, borrow: PhantomData }
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn cols(&self) -> usize {
        self.cols
    }

    /// The transpose. No element moves.
    #[must_use]
    pub fn transposed(self) -> Self {
        let Self { rows, cols, row_stride, col_stride, .. } = self;
        Self { rows: cols, cols: rows, row_stride: col_stride, col_stride: row_stride, ..self }
    }

    /// The address of an element, which is valid if the element exists.
    #[inline]
    pub(crate) fn at(&self, row: usize, col: usize) -> *const f32 {
        self.first.wrapping_offset(row as isize * self.row_stride + col as isize * self.col_stride)
    }

    /// A block, which must lie within the matrix.
    #[inline]
    pub(crate) fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && cols.end <= self.cols);
        Self { first: self.at(rows.start, cols.start), rows: rows.len(), cols: cols.len(), ..*self }
    }
}

impl<'a> From<Matrix<'a>> for Block<'a> {
    #[inline]
    fn from(Matrix { first, rows, cols, row_stride, col_stride, .. }: Matrix<'a>) -> Self {
        // SAFETY: the matrix may read these elements for `'a`.
        unsafe { Self::of_floats(first, [rows, cols], [row_stride, col_stride]) }
    }
}

impl<'a> Block<'a> {
    /// The same elements, which must be `f32`.
    #[inline]
    pub fn matrix(self) -> Matrix<'a> {
        assert!(self.data_type() == DataType::F32);
        // SAFETY: the block may read these elements for `'a`.
        unsafe { Matrix::from_raw(self.row_address(0).cast(), self.shape(), self.strides()) }
    }
}

impl BlockMut<'_> {
    /// Lends the elements, which must be dense rows of `f32`.
    #[inline]
    pub fn matrix(&mut self) -> MatrixMut<'_> {
        let (shape, rows) = self.f32_rows();
        // SAFETY: the elements are distinct, and the block is borrowed exclusively.
        unsafe { MatrixMut::from_raw(rows.first, shape, rows.stride) }
    }
}

/// A borrowed matrix of `f32` to write, in which the elements of a row are adjacent.
#[derive(Debug)]
pub struct MatrixMut<'a> {
    pub(crate) first: *mut f32,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) row_stride: isize,
    borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: a `MatrixMut` is an exclusive borrow of plain numbers.
unsafe impl Send for MatrixMut<'_> {}
// SAFETY: a shared `MatrixMut` gives no access to them.
unsafe impl Sync for MatrixMut<'_> {}

impl<'a> MatrixMut<'a> {
    /// Borrows exactly `rows * cols` elements in row-major order.
    pub fn new(data: &'a mut [f32], rows: usize, cols: usize) -> Result<Self> {
        Self::from_view(TensorViewMut::new(data, [rows, cols])?)
    }

    /// Borrows an `f32` view of rank two whose last stride is one.
    pub fn from_view(mut view: TensorViewMut<'a>) -> Result<Self> {
        let Matrix { rows, cols, row_stride, col_stride, .. } = Matrix::from_view(&view.view())?;
        ensure!(
            col_stride == 1 || rows == 0,
            "the rows of a result must be contiguous, not have a stride of {col_stride}"
        );
        // SAFETY: the view, which is consumed, may write these elements for `'a`.
        Ok(unsafe { Self::from_raw(view.as_mut_ptr().cast(), [rows, cols], row_stride) })
    }

    /// # Safety
    /// The elements are distinct, and nothing else accesses them for `'a`.
    pub(crate) unsafe fn from_raw(first: *mut f32, shape: [usize; 2], row_stride: isize) -> Self {
        Self { first, rows: shape[0], cols: shape[1], row_stride, borrow: PhantomData }
    }

    /// The address of an element, which is valid if the element exists.
    #[inline]
    pub(crate) fn at(&self, row: usize, col: usize) -> *mut f32 {
        self.first.wrapping_offset(row as isize * self.row_stride + col as isize)
    }

    /// Lends a block, which must lie within the matrix.
    #[inline]
    pub(crate) fn block(&mut self, rows: Range<usize>, cols: Range<usize>) -> MatrixMut<'_> {
        assert!(rows.end <= self.rows && cols.end <= self.cols);
        Self { first: self.at(rows.start, cols.start), rows: rows.len(), cols: cols.len(), ..*self }
    }
}
