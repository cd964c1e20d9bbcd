//! Two-dimensional pieces of tensors: what element-wise and row-wise kernels are called on.
//!
//! A block is far smaller than a view, and cutting one costs a few instructions. Its methods panic
//! when misused, since only the workspace's own operators call them.

use std::marker::PhantomData;
use std::ops::Range;

use acl_core::internal::PerAxis;
use acl_core::{DataType, Element, TensorInfo, TensorView, TensorViewMut};

use crate::encoding::Encoding;

/// Rows of elements, to read.
#[derive(Clone, Copy, Debug)]
pub struct Block<'a> {
    // Every element is aligned and readable for `'a`.
    first: *mut u8,
    encoding: Encoding,
    shape: [usize; 2],
    strides: [isize; 2],
    borrow: PhantomData<&'a [u8]>,
}

// SAFETY: a `Block` is a shared borrow of plain numbers, and a `BlockMut` an exclusive one.
unsafe impl Send for Block<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block<'_> {}

/// Rows of distinct elements, to read and write.
#[derive(Debug)]
pub struct BlockMut<'a>(Block<'a>, PhantomData<&'a mut [u8]>);

impl<'a> Block<'a> {
    /// The last two axes of `view` at each index of the others, in row-major order. Missing axes
    /// count as of size one, and an empty view has no blocks.
    pub fn all(view: &TensorView<'a>) -> impl Iterator<Item = Self> + Clone + use<'a> {
        Self::walk(view.as_ptr().cast_mut(), view.info(), !view.info().is_empty())
    }

    /// [`all`](Self::all), with those that have no rows or no columns too.
    pub fn all_or_empty(view: &TensorView<'a>) -> impl Iterator<Item = Self> + Clone + use<'a> {
        Self::walk(view.as_ptr().cast_mut(), view.info(), true)
    }

    fn walk(
        first: *mut u8,
        info: &TensorInfo,
        has_any: bool,
    ) -> impl Iterator<Item = Self> + Clone + use<'a> {
        let (dims, outer) = (info.shape(), info.rank().saturating_sub(2));
        let mut block = Self::packed(first, Encoding::of(info), [1, 1]);
        for (place, axis) in [1, 0].into_iter().zip((outer..info.rank()).rev()) {
            (block.shape[place], block.strides[place]) = (dims[axis], info.strides()[axis]);
        }
        let count = if has_any { dims[..outer].iter().product() } else { 0 };
        let strides = PerAxis::from(&info.strides()[..outer]);
        let (len, step) = strides.last().map_or((1, 0), |&step| (dims[outer - 1], step));
        // Only the first block of each run along the innermost of the other axes needs divisions.
        let (mut indices, mut offset, mut left) = (0..count, 0, 0);
        std::iter::from_fn(move || {
            let mut index = indices.next()?;
            if left == 0 {
                (offset, left) = (-step, len);
                for axis in (0..outer).rev() {
                    offset += (index % dims[axis]) as isize * strides[axis];
                    index /= dims[axis];
                }
            }
            (offset, left) = (offset + step, left - 1);
            Some(block.moved(offset))
        })
    }

    /// The last two axes of `view`, at this index of the others.
    #[inline]
    pub fn at(view: &TensorView<'a>, index: &[usize]) -> Self {
        let (info, outer) = (view.info(), index.len());
        let (dims, strides) = (info.shape(), info.strides());
        assert!(dims.rank() == outer + 2 && index.iter().zip(dims.iter()).all(|(i, dim)| i < dim));
        let whole = Self::packed(
            view.as_ptr().cast_mut(),
            Encoding::of(info),
            [dims[outer], dims[outer + 1]],
        );
        let offset = index.iter().zip(strides).map(|(&i, stride)| i as isize * stride).sum();
        Self { strides: [strides[outer], strides[outer + 1]], ..whole.moved(offset) }
    }

    /// # Safety
    /// Every element may be read for `'a`.
    #[inline]
    pub(crate) unsafe fn of_floats(
        first: *const f32,
        shape: [usize; 2],
        strides: [isize; 2],
    ) -> Self {
        Self { strides, ..Self::packed(first.cast_mut().cast(), DataType::F32, shape) }
    }

    /// A slice as one row.
    pub fn row_of<T: Element>(values: &'a [T]) -> Self {
        Self::packed(values.as_ptr().cast_mut().cast(), T::DATA_TYPE, [1, values.len()])
    }

    #[inline]
    fn packed(first: *mut u8, encoding: impl Into<Encoding>, shape: [usize; 2]) -> Self {
        let encoding = encoding.into();
        Self { first, encoding, shape, strides: [shape[1] as isize, 1], borrow: PhantomData }
    }

    #[inline]
    fn moved(self, elements: isize) -> Self {
        Self {
            first: self.first.wrapping_offset(elements * self.data_type().size() as isize),
            ..self
        }
    }

    /// The element type.
    #[inline]
    pub fn data_type(&self) -> DataType {
        self.encoding.data_type
    }

    /// What the elements mean.
    #[inline]
    pub fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// The same elements with another scale and zero point, or none.
    #[inline]
    #[must_use]
    pub fn with_affine(self, affine: Option<(f32, i32)>) -> Self {
        Self { encoding: Encoding { affine, ..self.encoding }, ..self }
    }

    /// The same bits as plain elements of another type of the same size.
    #[inline]
    #[must_use]
    pub fn reinterpret(self, data_type: DataType) -> Self {
        assert!(data_type.size() == self.data_type().size());
        Self { encoding: data_type.into(), ..self }
    }

    /// The numbers of rows and of columns.
    #[inline]
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    /// Whether the elements of a row are adjacent.
    #[inline]
    pub fn has_dense_rows(&self) -> bool {
        self.strides[1] == 1 || self.shape[1] <= 1
    }

    /// Whether each row repeats one element.
    #[inline]
    pub fn has_constant_rows(&self) -> bool {
        self.strides[1] == 0
    }

    /// Whether the elements of a column are adjacent.
    #[inline]
    pub fn has_dense_columns(&self) -> bool {
        self.transposed().has_dense_rows()
    }

    /// The columns as rows.
    #[inline]
    #[must_use]
    pub fn transposed(self) -> Self {
        let Self { shape: [rows, cols], strides: [down, across], .. } = self;
        Self { shape: [cols, rows], strides: [across, down], ..self }
    }

    /// Some of the rows and columns.
    #[inline]
    #[must_use]
    pub fn part(self, [rows, cols]: &[Range<usize>; 2]) -> Self {
        assert!(rows.end <= self.shape[0] && cols.end <= self.shape[1]);
        assert!(rows.start <= rows.end && cols.start <= cols.end);
        let offset = rows.start as isize * self.strides[0] + cols.start as isize * self.strides[1];
        Self { shape: [rows.len(), cols.len()], ..self.moved(offset) }
    }

    /// Row `index`, whose elements must be adjacent and of type `T`.
    #[inline]
    pub fn row<T: Element>(&self, index: usize) -> &'a [T] {
        assert!(self.has_dense_rows());
        // SAFETY: the row is in the block, and its elements are adjacent `T`s.
        unsafe { &*slice_at(self.row_start(index), self.shape[1]) }
    }

    /// The bytes of row `index`, whose elements must be adjacent.
    #[inline]
    pub fn row_bytes(&self, index: usize) -> &'a [u8] {
        // SAFETY: the bytes are those of elements of the block.
        unsafe { &*self.dense_row(index) }
    }

    #[inline]
    fn dense_row(&self, index: usize) -> *mut [u8] {
        assert!(self.has_dense_rows() && index < self.shape[0]);
        let len = self.shape[1] * self.data_type().size();
        slice_at(self.row_address(index), len)
    }

    /// The elements of row `index`, which must be of type `T`.
    #[inline]
    pub fn elements<T: Element>(&self, index: usize) -> impl Iterator<Item = T> + use<'a, T> {
        let (start, stride) = (self.row_start::<T>(index), self.strides[1]);
        // SAFETY: the row and the column are in the block, and the elements are `T`s.
        (0..self.shape[1] as isize).map(move |col| unsafe { *start.offset(col * stride) })
    }

    #[inline]
    fn row_start<T: Element>(&self, index: usize) -> *mut T {
        assert!(self.data_type() == T::DATA_TYPE && index < self.shape[0]);
        self.first.cast::<T>().wrapping_offset(index as isize * self.strides[0])
    }

    /// From one row to the next and from one column to the next, in elements.
    #[inline(always)]
    pub(crate) fn strides(&self) -> [isize; 2] {
        self.strides
    }

    /// Where row `index` starts, if it exists.
    #[inline(always)]
    pub(crate) fn row_address(&self, index: usize) -> *mut u8 {
        self.first
            .wrapping_offset(index as isize * self.strides[0] * self.data_type().size() as isize)
    }

    /// Where the rows start, for a block of f32 of the given shape whose rows are dense or, if
    /// `constant` allows, constant.
    #[inline]
    pub(crate) fn f32_rows(&self, shape: [usize; 2], constant: bool) -> RowStarts {
        assert!(self.data_type() == DataType::F32 && self.shape == shape);
        assert!(self.has_dense_rows() || (constant && self.has_constant_rows()));
        RowStarts { first: self.first.cast(), stride: self.strides[0] }
    }
}

impl<'a> BlockMut<'a> {
    /// See [`Block::all`].
    pub fn all(view: &'a mut TensorViewMut<'_>) -> impl Iterator<Item = Self> + use<'a> {
        let (first, has_any) = (view.as_mut_ptr(), !view.info().is_empty());
        Block::walk(first, view.info(), has_any).map(|block| Self(block, PhantomData))
    }

    /// A slice as one row.
    pub fn row_of<T: Element>(values: &'a mut [T]) -> Self {
        let shape = [1, values.len()];
        Self(Block::packed(values.as_mut_ptr().cast(), T::DATA_TYPE, shape), PhantomData)
    }

    /// Packed rows at the start of `words`, which must hold them.
    pub fn within(words: &'a mut [u64], data_type: DataType, shape: [usize; 2]) -> Self {
        let capacity = size_of_val(words) / data_type.size();
        assert!(shape[0].checked_mul(shape[1]).is_some_and(|count| count <= capacity));
        Self(Block::packed(words.as_mut_ptr().cast(), data_type, shape), PhantomData)
    }

    /// Rows that start `stride` apart in `values`, which must hold them.
    #[inline]
    pub fn strided<T: Element>(
        values: &'a mut [T],
        shape @ [rows, cols]: [usize; 2],
        stride: usize,
    ) -> Self {
        assert!(cols <= stride && rows.checked_mul(stride).is_some_and(|len| len <= values.len()));
        let block = Block::packed(values.as_mut_ptr().cast(), T::DATA_TYPE, shape);
        Self(Block { strides: [stride as isize, 1], ..block }, PhantomData)
    }

    /// See [`Block::with_affine`].
    #[inline]
    pub fn with_affine(&mut self, affine: Option<(f32, i32)>) -> BlockMut<'_> {
        BlockMut(self.0.with_affine(affine), PhantomData)
    }

    /// See [`Block::reinterpret`].
    #[inline]
    pub fn reinterpret(&mut self, data_type: DataType) -> BlockMut<'_> {
        BlockMut(self.0.reinterpret(data_type), PhantomData)
    }

    /// Lends the elements, to read.
    #[inline]
    pub fn as_block(&self) -> Block<'_> {
        self.0
    }

    /// Gives up the right to write.
    #[inline]
    pub fn into_block(self) -> Block<'a> {
        self.0
    }

    /// See [`Block::transposed`].
    #[inline]
    pub fn transposed(&mut self) -> BlockMut<'_> {
        BlockMut(self.0.transposed(), PhantomData)
    }

    /// Lends some of the rows and columns.
    #[inline]
    pub fn part(&mut self, ranges: &[Range<usize>; 2]) -> BlockMut<'_> {
        BlockMut(self.0.part(ranges), PhantomData)
    }

    /// See [`Block::row`].
    #[inline]
    pub fn row<T: Element>(&mut self, index: usize) -> &mut [T] {
        assert!(self.0.has_dense_rows());
        // SAFETY: as for `Block::row`, and the block is borrowed exclusively.
        unsafe { &mut *slice_at(self.0.row_start(index), self.0.shape[1]) }
    }

    /// See [`Block::row_bytes`].
    #[inline]
    pub fn row_bytes(&mut self, index: usize) -> &mut [u8] {
        // SAFETY: the block is borrowed exclusively, and any bits are an element of any type.
        unsafe { &mut *self.0.dense_row(index) }
    }

    /// See [`Block::elements`].
    #[inline]
    pub fn elements<T: Element>(&mut self, index: usize) -> impl Iterator<Item = &mut T> {
        let (start, stride) = (self.0.row_start::<T>(index), self.0.strides[1]);
        // SAFETY: as for `Block::elements`, and each distinct element is yielded once.
        (0..self.0.shape[1] as isize).map(move |col| unsafe { &mut *start.offset(col * stride) })
    }

    /// The shape of a block of f32 with dense rows, and where they start.
    #[inline]
    pub(crate) fn f32_rows(&mut self) -> ([usize; 2], RowStarts) {
        (self.0.shape, self.0.f32_rows(self.0.shape, false))
    }
}

/// `len` elements from `first` on. The address of none can be anything, so it is not used.
#[inline(always)]
fn slice_at<T>(first: *mut T, len: usize) -> *mut [T] {
    std::ptr::slice_from_raw_parts_mut(if len == 0 { std::ptr::dangling_mut() } else { first }, len)
}

/// The addresses of evenly spaced rows.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct RowStarts<T = f32> {
    pub first: *mut T,
    /// In elements.
    pub stride: isize,
}

impl<T: Copy> RowStarts<T> {
    /// What stands for an operand that is not there.
    pub const NULL: Self = Self { first: std::ptr::null_mut(), stride: 0 };

    /// Rows of any elements of the size of `T`.
    #[inline(always)]
    pub fn new<U>(first: *const U, stride: isize) -> Self {
        const { assert!(size_of::<U>() == size_of::<T>()) };
        Self { first: first.cast_mut().cast(), stride }
    }

    #[inline(always)]
    pub fn at(self, row: usize) -> *mut T {
        self.first.wrapping_offset(row as isize * self.stride)
    }

    /// The rows from `row` on.
    #[inline(always)]
    pub fn skip(self, row: usize) -> Self {
        Self { first: self.at(row), ..self }
    }
}

/// Input and output rows of one shape, which may be the same rows.
pub struct RowPairs {
    pub(crate) shape: [usize; 2],
    pub(crate) src: RowStarts,
    pub(crate) dst: RowStarts,
}

impl RowPairs {
    pub(crate) fn new(src: Option<Block<'_>>, dst: &mut BlockMut<'_>) -> Self {
        let (shape, dst) = dst.f32_rows();
        Self { shape, src: src.map_or(dst, |src| src.f32_rows(shape, false)), dst }
    }
}
