//! Views that read.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use super::{RawView, Row};
use crate::buffer::try_vec;
use crate::{DataType, Element, Quantization, Result, Shape, TensorInfo, Window, validate};

/// Borrowed elements, to read. Cloning and rearranging a view copy no element and never allocate.
#[derive(Clone, Debug)]
pub struct TensorView<'a> {
    raw: RawView,
    borrow: PhantomData<&'a [u8]>,
}

impl<'a> TensorView<'a> {
    /// Borrows a slice of exactly as many row-major elements as `shape` has.
    pub fn new<T: Element>(data: &'a [T], shape: impl AsRef<[usize]>) -> Result<Self> {
        Self::with_info(data, RawView::contiguous_info::<T>(data.len(), shape.as_ref())?)
    }

    /// Borrows a slice that holds at least the storage of `info`.
    pub fn with_info<T: Element>(data: &'a [T], info: TensorInfo) -> Result<Self> {
        validate::data_type("the info", &info, &[T::DATA_TYPE])?;
        Self::from_bytes(bytemuck::cast_slice(data), info)
    }

    /// Borrows bytes, which must be aligned to the size of an element.
    pub fn from_bytes(bytes: &'a [u8], info: TensorInfo) -> Result<Self> {
        Ok(Self { raw: RawView::new(NonNull::from(bytes), info)?, borrow: PhantomData })
    }

    /// Borrows memory that another language or library owns. `first` points to the element whose
    /// indices are all zero. `strides` count elements and may be negative or zero; without them
    /// the elements are in row-major order.
    ///
    /// It fails if `first` is null or misaligned, unless there are no elements, and if the
    /// strides do not suit the shape or reach outside the address space.
    ///
    /// ```
    /// use acl_core::{DataType, TensorView};
    ///
    /// let data = [1, 2, 3i32];
    /// let last = data.as_ptr().wrapping_add(2).cast();
    /// // SAFETY: the strides stay inside `data`, which outlives the view.
    /// let view = unsafe { TensorView::from_raw_parts(last, DataType::I32, &[2, 3], Some(&[0, -1]))? };
    /// assert_eq!(view.to_vec::<i32>()?, [3, 2, 1, 3, 2, 1]);
    /// # Ok::<(), acl_core::Error>(())
    /// ```
    ///
    /// # Safety
    /// If it succeeds, the elements must be initialised and lie in one allocation. They stay
    /// allocated, and nothing writes them, for `'a`. The gaps between them are never touched.
    pub unsafe fn from_raw_parts(
        first: *const u8,
        data_type: DataType,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        let raw = RawView::around(first.cast_mut(), data_type, shape, strides)?;
        Ok(Self { raw, borrow: PhantomData })
    }

    /// # Safety
    /// The elements stay allocated, and nothing writes them, for `'a`.
    #[inline]
    pub(crate) unsafe fn from_raw(raw: RawView) -> Self {
        Self { raw, borrow: PhantomData }
    }

    #[cfg(feature = "ndarray")]
    pub(super) fn raw(&self) -> &RawView {
        &self.raw
    }

    /// The description.
    #[inline]
    pub fn info(&self) -> &TensorInfo {
        &self.raw.info
    }

    /// The dimensions.
    #[inline]
    pub fn shape(&self) -> Shape {
        self.raw.info.shape
    }

    /// The address of the element whose indices are all zero.
    #[inline]
    pub fn as_ptr(&self) -> *const u8 {
        self.raw.first()
    }

    /// The elements of a contiguous view.
    pub fn as_slice<T: Element>(&self) -> Result<&'a [T]> {
        // SAFETY: the slice covers just the elements that this view may read for `'a`.
        self.raw.slice().map(|slice| unsafe { &*slice })
    }

    /// One element.
    pub fn get<T: Element>(&self, index: &[usize]) -> Result<T> {
        // SAFETY: `element` checked the index and the type.
        self.raw.element(index).map(|element| unsafe { *element })
    }

    /// The runs of elements along the last axis, in row-major order. A scalar has one row, and
    /// an empty tensor none.
    #[inline]
    pub fn rows<T: Element>(
        &self,
    ) -> Result<impl ExactSizeIterator<Item = Row<'a, T>> + use<'a, T>> {
        // SAFETY: each row is part of what this view may read for `'a`.
        Ok(self.raw.rows()?.map(|row| unsafe { Row::from_raw(row) }))
    }

    /// Copies the elements in row-major order.
    pub fn to_vec<T: Element>(&self) -> Result<Vec<T>> {
        let rows = self.rows::<T>()?;
        let mut elements = try_vec(self.info().element_count())?;
        rows.for_each(|row| elements.extend(row.iter()));
        Ok(elements)
    }

    /// See [`TensorInfo::narrow`].
    pub fn narrow(&self, axis: usize, range: Range<usize>) -> Result<Self> {
        self.info().narrow(axis, range).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::step_along`].
    pub fn step_along(&self, axis: usize, start: usize, len: usize, step: isize) -> Result<Self> {
        self.info().step_along(axis, start, len, step).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::window`].
    pub fn window(&self, window: &Window) -> Result<Self> {
        self.info().window(window).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::select`].
    pub fn select(&self, axis: usize, index: usize) -> Result<Self> {
        self.info().select(axis, index).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::insert_axis`].
    pub fn insert_axis(&self, axis: usize) -> Result<Self> {
        self.info().insert_axis(axis).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::permute`].
    pub fn permute(&self, order: &[usize]) -> Result<Self> {
        self.info().permute(order).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::reshape`].
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.info().reshape(shape).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::broadcast_to`].
    pub fn broadcast_to(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.info().broadcast_to(shape).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::reinterpret`].
    pub fn reinterpret(&self, data_type: DataType) -> Result<Self> {
        self.info().reinterpret(data_type).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::with_quantization`].
    pub fn with_quantization(&self, quantization: Quantization) -> Result<Self> {
        self.info().clone().with_quantization(quantization).map(|info| self.rearranged(info))
    }

    /// `info` must be a rearrangement of this view's.
    #[inline]
    pub(super) fn rearranged(&self, info: TensorInfo) -> Self {
        // SAFETY: a rearrangement names no new element.
        unsafe { Self::from_raw(self.raw.described_as(info)) }
    }
}

impl AsRef<TensorInfo> for TensorView<'_> {
    fn as_ref(&self) -> &TensorInfo {
        self.info()
    }
}
