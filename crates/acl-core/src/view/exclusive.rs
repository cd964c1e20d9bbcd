//! Views that write.

use std::marker::PhantomData;
use std::ops::Range;
use std::ptr::NonNull;

use super::{RawView, RowMut, TensorView};
use crate::{DataType, Element, Quantization, Result, Shape, TensorInfo, Window, validate};

/// Borrowed elements, to read and write. No two indices name the same element.
///
/// Rearranging consumes the view; call [`view_mut`](Self::view_mut) first to keep it.
#[derive(Debug)]
pub struct TensorViewMut<'a> {
    raw: RawView,
    borrow: PhantomData<&'a mut [u8]>,
}

impl<'a> TensorViewMut<'a> {
    /// Borrows a slice of exactly as many row-major elements as `shape` has.
    pub fn new<T: Element>(data: &'a mut [T], shape: impl AsRef<[usize]>) -> Result<Self> {
        let info = RawView::contiguous_info::<T>(data.len(), shape.as_ref())?;
        Self::with_info(data, info)
    }

    /// Borrows a slice that holds at least the storage of `info`.
    pub fn with_info<T: Element>(data: &'a mut [T], info: TensorInfo) -> Result<Self> {
        validate::data_type("the info", &info, &[T::DATA_TYPE])?;
        Self::from_bytes(bytemuck::cast_slice_mut(data), info)
    }

    /// Borrows bytes, which must be aligned to the size of an element.
    pub fn from_bytes(bytes: &'a mut [u8], info: TensorInfo) -> Result<Self> {
        Ok(Self { raw: RawView::new(NonNull::from(bytes), info)?.distinct()?, borrow: PhantomData })
    }

    /// Like [`TensorView::from_raw_parts`], but it also fails for strides by which two indices
    /// might name one element.
    ///
    /// # Safety
    /// If it succeeds, the elements must be initialised and writable, and lie in one allocation.
    /// They stay allocated, and nothing else reads or writes them, for `'a`.
    pub unsafe fn from_raw_parts(
        first: *mut u8,
        data_type: DataType,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        let raw = RawView::around(first, data_type, shape, strides)?.distinct()?;
        Ok(Self { raw, borrow: PhantomData })
    }

    /// # Safety
    /// The elements are distinct and writable, and nothing else accesses them for `'a`.
    #[inline]
    pub(crate) unsafe fn from_raw(raw: RawView) -> Self {
        Self { raw, borrow: PhantomData }
    }

    pub(crate) fn raw(&self) -> &RawView {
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
    pub fn as_mut_ptr(&mut self) -> *mut u8 {
        self.raw.first()
    }

    /// Lends the elements, to read.
    #[inline]
    pub fn view(&self) -> TensorView<'_> {
        // SAFETY: the shared borrow of `self` keeps writers away.
        unsafe { TensorView::from_raw(self.raw.clone()) }
    }

    /// Lends the elements, to write.
    #[inline]
    pub fn view_mut(&mut self) -> TensorViewMut<'_> {
        // SAFETY: `self` is borrowed exclusively for as long as the result lives.
        unsafe { TensorViewMut::from_raw(self.raw.clone()) }
    }

    /// Gives up the right to write.
    pub fn into_view(self) -> TensorView<'a> {
        // SAFETY: the only writer is consumed.
        unsafe { TensorView::from_raw(self.raw) }
    }

    /// The elements of a contiguous view.
    pub fn into_slice<T: Element>(self) -> Result<&'a mut [T]> {
        // SAFETY: the slice covers just the elements that the consumed view owned for `'a`.
        self.raw.slice().map(|slice| unsafe { &mut *slice })
    }

    /// Writes one element.
    pub fn set<T: Element>(&mut self, index: &[usize], value: T) -> Result<()> {
        // SAFETY: `element` checked the index and the type.
        self.raw.element(index).map(|element| unsafe { *element = value })
    }

    /// The runs of elements along the last axis: see [`TensorView::rows`].
    #[inline]
    pub fn rows_mut<T: Element>(&mut self) -> Result<impl ExactSizeIterator<Item = RowMut<'_, T>>> {
        // SAFETY: the rows are disjoint parts of this view, and each is yielded once.
        Ok(self.raw.rows()?.map(|row| unsafe { RowMut::from_raw(row) }))
    }

    /// The elements before `index` along `axis`, and the rest.
    pub fn split_at(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let extent = validate::extent(&self.shape(), axis)?;
        let head = self.info().narrow(axis, 0..index)?;
        let tail = self.info().narrow(axis, index..extent)?;
        // SAFETY: the two ranges are disjoint, and the source is consumed.
        let tail = unsafe { Self::from_raw(self.raw.described_as(tail)) };
        Ok((self.rearranged(head), tail))
    }

    /// See [`TensorInfo::narrow`].
    pub fn narrow(self, axis: usize, range: Range<usize>) -> Result<Self> {
        self.info().narrow(axis, range).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::step_along`].
    pub fn step_along(self, axis: usize, start: usize, len: usize, step: isize) -> Result<Self> {
        self.info().step_along(axis, start, len, step).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::window`].
    pub fn window(self, window: &Window) -> Result<Self> {
        self.info().window(window).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::select`].
    pub fn select(self, axis: usize, index: usize) -> Result<Self> {
        self.info().select(axis, index).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::insert_axis`].
    pub fn insert_axis(self, axis: usize) -> Result<Self> {
        self.info().insert_axis(axis).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::permute`].
    pub fn permute(self, order: &[usize]) -> Result<Self> {
        self.info().permute(order).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::reshape`].
    pub fn reshape(self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.info().reshape(shape).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::reinterpret`].
    pub fn reinterpret(self, data_type: DataType) -> Result<Self> {
        self.info().reinterpret(data_type).map(|info| self.rearranged(info))
    }

    /// See [`TensorInfo::with_quantization`].
    pub fn with_quantization(self, quantization: Quantization) -> Result<Self> {
        self.info().clone().with_quantization(quantization).map(|info| self.rearranged(info))
    }

    /// `info` must be a rearrangement of this view's, and no broadcast.
    #[inline]
    pub(super) fn rearranged(self, info: TensorInfo) -> Self {
        // SAFETY: such a rearrangement names no new element and none twice, and the source is
        // consumed.
        unsafe { Self::from_raw(self.raw.described_as(info)) }
    }
}

impl AsRef<TensorInfo> for TensorViewMut<'_> {
    fn as_ref(&self) -> &TensorInfo {
        self.info()
    }
}

/// No elements, of type `u8`.
impl Default for TensorViewMut<'_> {
    fn default() -> Self {
        Self::new::<u8>(&mut [], [0]).expect("the shape matches the slice")
    }
}
