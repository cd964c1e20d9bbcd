//! Typed access to a view, one run of evenly spaced elements at a time.

use std::marker::PhantomData;

use crate::{Element, MAX_RANK, TensorInfo};

/// `len` elements, `stride` apart. `len` is at least one.
#[derive(Clone, Copy, Debug)]
pub(super) struct RawRow<T> {
    first: *mut T,
    len: usize,
    stride: isize,
}

// SAFETY: elements are plain data. The types that wrap a `RawRow` decide who may access them.
unsafe impl<T: Element> Send for RawRow<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Element> Sync for RawRow<T> {}

impl<T> RawRow<T> {
    #[inline]
    fn at(&self, index: usize) -> *mut T {
        assert!(index < self.len, "index {index} is outside a row of {}", self.len);
        self.first.wrapping_offset(index as isize * self.stride)
    }

    #[inline]
    fn slice(&self) -> Option<*mut [T]> {
        (self.stride == 1 || self.len == 1)
            .then(|| std::ptr::slice_from_raw_parts_mut(self.first, self.len))
    }
}

/// An odometer over all axes but the last.
pub(super) struct RawRows<T> {
    next: RawRow<T>,
    remaining: usize,
    /// Innermost first.
    wheels: [Wheel; MAX_RANK - 1],
}

#[derive(Clone, Copy, Default)]
struct Wheel {
    index: usize,
    extent: usize,
    stride: isize,
}

impl<T> RawRows<T> {
    #[inline]
    pub(super) fn new(first: *mut T, info: &TensorInfo) -> Self {
        let mut axes = info.shape.iter().zip(info.strides()).rev();
        let (&len, &stride) = axes.next().unwrap_or((&1, &1));
        let mut wheels = [Wheel::default(); MAX_RANK - 1];
        let mut remaining = len.min(1);
        for (wheel, (&extent, &stride)) in wheels.iter_mut().zip(axes) {
            *wheel = Wheel { index: 0, extent, stride };
            remaining *= extent;
        }
        Self { next: RawRow { first, len, stride }, remaining, wheels }
    }
}

impl<T: Copy> Iterator for RawRows<T> {
    type Item = RawRow<T>;

    #[inline]
    fn next(&mut self) -> Option<RawRow<T>> {
        self.remaining = self.remaining.checked_sub(1)?;
        let row = self.next;
        for wheel in &mut self.wheels {
            wheel.index += 1;
            self.next.first = self.next.first.wrapping_offset(wheel.stride);
            if wheel.index != wheel.extent {
                break;
            }
            wheel.index = 0;
            self.next.first =
                self.next.first.wrapping_offset(-wheel.stride * wheel.extent as isize);
        }
        Some(row)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl<T: Copy> ExactSizeIterator for RawRows<T> {}

/// One or more evenly spaced elements of a view, to read.
#[derive(Clone, Copy, Debug)]
pub struct Row<'a, T> {
    raw: RawRow<T>,
    borrow: PhantomData<&'a [T]>,
}

#[allow(clippy::len_without_is_empty, reason = "a row is never empty")]
impl<'a, T: Element> Row<'a, T> {
    /// # Safety
    /// The elements may be read for `'a`.
    #[inline]
    pub(super) unsafe fn from_raw(raw: RawRow<T>) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.raw.len
    }

    /// The distance between neighbours, in elements. It is zero in a broadcast row.
    #[inline]
    pub fn stride(&self) -> isize {
        self.raw.stride
    }

    /// The elements, if they are adjacent.
    #[inline]
    pub fn as_slice(&self) -> Option<&'a [T]> {
        // SAFETY: the slice covers just this row.
        self.raw.slice().map(|slice| unsafe { &*slice })
    }

    /// One element.
    ///
    /// # Panics
    /// If `index` is outside the row.
    #[inline]
    pub fn at(&self, index: usize) -> T {
        // SAFETY: `at` checked the index.
        unsafe { *self.raw.at(index) }
    }

    /// The elements in order.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = T> + DoubleEndedIterator + use<'a, T> {
        let row = *self;
        (0..row.len()).map(move |index| row.at(index))
    }
}

/// One or more evenly spaced elements of a view, to read and write.
#[derive(Debug)]
pub struct RowMut<'a, T> {
    raw: RawRow<T>,
    borrow: PhantomData<&'a mut [T]>,
}

#[allow(clippy::len_without_is_empty, reason = "a row is never empty")]
impl<T: Element> RowMut<'_, T> {
    /// # Safety
    /// The elements are distinct, and nothing else accesses them while the row lives.
    #[inline]
    pub(super) unsafe fn from_raw(raw: RawRow<T>) -> Self {
        Self { raw, borrow: PhantomData }
    }

    /// The number of elements.
    #[inline]
    pub fn len(&self) -> usize {
        self.raw.len
    }

    /// Lends the elements, to read.
    #[inline]
    pub fn as_row(&self) -> Row<'_, T> {
        // SAFETY: the shared borrow of `self` keeps writers away.
        unsafe { Row::from_raw(self.raw) }
    }

    /// The elements, if they are adjacent.
    #[inline]
    pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
        // SAFETY: the slice covers just this row, which is borrowed exclusively.
        self.raw.slice().map(|slice| unsafe { &mut *slice })
    }

    /// One element.
    ///
    /// # Panics
    /// If `index` is outside the row.
    #[inline]
    pub fn at_mut(&mut self, index: usize) -> &mut T {
        // SAFETY: `at` checked the index, and the row is borrowed exclusively.
        unsafe { &mut *self.raw.at(index) }
    }

    /// The elements in order.
    #[inline]
    pub fn iter_mut(&mut self) -> impl ExactSizeIterator<Item = &mut T> + DoubleEndedIterator {
        let raw = self.raw;
        // SAFETY: each of the distinct elements is yielded once.
        (0..raw.len).map(move |index| unsafe { &mut *raw.at(index) })
    }
}
