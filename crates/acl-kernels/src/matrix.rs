//! Borrowed matrices: the light, two-dimensional views that the GEMM works on.

use std::marker::PhantomData;
use std::ops::Range;

use acl_core::internal::ensure;
use acl_core::{DataType, Element, Result, TensorView, TensorViewMut, validate};

use crate::block::{Block, BlockMut};
use crate::copy::copy_run;

/// A borrowed matrix, of `f32` unless it says otherwise, with any strides.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a, T = f32> {
    pub(crate) first: *const T,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) row_stride: isize,
    pub(crate) col_stride: isize,
    borrow: PhantomData<&'a [T]>,
}

// SAFETY: a `Matrix` is a shared borrow of plain numbers.
unsafe impl<T: Element> Send for Matrix<'_, T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Element> Sync for Matrix<'_, T> {}

impl<'a> Matrix<'a> {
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
}

impl<'a, T: Element> Matrix<'a, T> {
    /// Borrows exactly `rows * cols` elements in row-major order.
    #[inline]
    pub fn new(data: &'a [T], rows: usize, cols: usize) -> Result<Self> {
        check_len(data, [rows, cols])?;
        // SAFETY: the slice has these elements.
        Ok(unsafe { Self::from_raw(data.as_ptr(), [rows, cols], [cols as isize, 1]) })
    }

    /// # Safety
    /// Every element may be read for `'a`.
    #[inline]
    pub(crate) unsafe fn from_raw(first: *const T, shape: [usize; 2], strides: [isize; 2]) -> Self {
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
    pub(crate) fn at(&self, row: usize, col: usize) -> *const T {
        self.first.wrapping_offset(row as isize * self.row_stride + col as isize * self.col_stride)
    }

    /// A block, which must lie within the matrix.
    #[inline]
    pub(crate) fn block(&self, rows: Range<usize>, cols: Range<usize>) -> Self {
        assert!(rows.end <= self.rows && cols.end <= self.cols);
        Self { first: self.at(rows.start, cols.start), rows: rows.len(), cols: cols.len(), ..*self }
    }

    /// Writes the rows `stride` apart to `to`, with zeros between them.
    pub(crate) fn copy_to(&self, to: &mut [T], stride: usize) {
        let to = &mut to[..self.rows * stride];
        assert!(self.cols <= stride);
        if self.cols < stride {
            to.fill(T::default());
        }
        for (row, to) in to.chunks_exact_mut(stride.max(1)).enumerate() {
            // SAFETY: the elements are the matrix's, and `to` has room for them.
            unsafe {
                match self.col_stride {
                    1 => copy_run(self.at(row, 0), to.as_mut_ptr(), self.cols),
                    _ => (0..self.cols).for_each(|col| to[col] = *self.at(row, col)),
                }
            }
        }
    }
}

/// Checks that `data` is exactly a matrix of this shape.
#[inline]
fn check_len<T: Element>(data: &[T], shape @ [rows, cols]: [usize; 2]) -> Result<()> {
    // Making a view takes as long as a small product, so it is left to judge the unusual cases.
    let fits = !data.is_empty() && rows.checked_mul(cols) == Some(data.len());
    if fits { Ok(()) } else { TensorView::new(data, shape).map(drop) }
}

impl<'a> From<Matrix<'a>> for Block<'a> {
    #[inline]
    fn from(Matrix { first, rows, cols, row_stride, col_stride, .. }: Matrix<'a>) -> Self {
        // SAFETY: the matrix may read these elements for `'a`.
        unsafe { Self::of_floats(first, [rows, cols], [row_stride, col_stride]) }
    }
}

impl<'a> Block<'a> {
    /// The same elements, which must be of type `T`.
    #[inline]
    pub fn matrix<T: Element>(self) -> Matrix<'a, T> {
        assert!(self.data_type() == T::DATA_TYPE);
        // SAFETY: the block may read these elements for `'a`.
        unsafe { Matrix::from_raw(self.row_address(0).cast(), self.shape(), self.strides()) }
    }
}

impl BlockMut<'_> {
    /// Lends the elements, which must be dense rows of `T`.
    #[inline]
    pub fn matrix<T: Element>(&mut self) -> MatrixMut<'_, T> {
        let block = self.as_block();
        assert!(block.data_type() == T::DATA_TYPE && block.has_dense_rows());
        // SAFETY: the elements are distinct, and the block is borrowed exclusively.
        unsafe {
            MatrixMut::from_raw(block.row_address(0).cast(), block.shape(), block.strides()[0])
        }
    }
}

/// A borrowed matrix to write, in which the elements of a row are adjacent.
#[derive(Debug)]
pub struct MatrixMut<'a, T = f32> {
    pub(crate) first: *mut T,
    pub(crate) rows: usize,
    pub(crate) cols: usize,
    pub(crate) row_stride: isize,
    borrow: PhantomData<&'a mut [T]>,
}

// SAFETY: a `MatrixMut` is an exclusive borrow of plain numbers.
unsafe impl<T: Element> Send for MatrixMut<'_, T> {}
// SAFETY: a shared `MatrixMut` gives no access to them.
unsafe impl<T: Element> Sync for MatrixMut<'_, T> {}

impl<'a> MatrixMut<'a> {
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
}

impl<'a, T: Element> MatrixMut<'a, T> {
    /// Borrows exactly `rows * cols` elements in row-major order.
    #[inline]
    pub fn new(data: &'a mut [T], rows: usize, cols: usize) -> Result<Self> {
        check_len(data, [rows, cols])?;
        // SAFETY: the slice has these elements, and is borrowed exclusively.
        Ok(unsafe { Self::from_raw(data.as_mut_ptr(), [rows, cols], cols as isize) })
    }

    /// # Safety
    /// The elements are distinct, and nothing else accesses them for `'a`.
    #[inline]
    pub(crate) unsafe fn from_raw(first: *mut T, shape: [usize; 2], row_stride: isize) -> Self {
        Self { first, rows: shape[0], cols: shape[1], row_stride, borrow: PhantomData }
    }

    /// The address of an element, which is valid if the element exists.
    #[inline]
    pub(crate) fn at(&self, row: usize, col: usize) -> *mut T {
        self.first.wrapping_offset(row as isize * self.row_stride + col as isize)
    }

    /// Lends a block, which must lie within the matrix.
    #[inline]
    pub(crate) fn block(&mut self, rows: Range<usize>, cols: Range<usize>) -> MatrixMut<'_, T> {
        assert!(rows.end <= self.rows && cols.end <= self.cols);
        Self { first: self.at(rows.start, cols.start), rows: rows.len(), cols: cols.len(), ..*self }
    }
}
