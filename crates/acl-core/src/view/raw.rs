//! What shared and mutable views have in common: storage that was checked against an info.

use std::ptr::NonNull;

use super::rows::{RawRow, RawRows};
use crate::{DataType, Element, Result, Shape, TensorInfo, bail, ensure, validate};

/// Every element that `info` names lies in the allocation that `storage` points into. `storage`
/// is aligned for the elements, even if there are none.
#[derive(Clone, Debug)]
pub(crate) struct RawView {
    storage: NonNull<u8>,
    pub(crate) info: TensorInfo,
}

// SAFETY: elements are plain data. The types that wrap a `RawView` decide who may access them.
unsafe impl Send for RawView {}
// SAFETY: as for `Send`.
unsafe impl Sync for RawView {}

/// As aligned as any element.
#[repr(align(8))]
struct Aligned;

impl RawView {
    /// Checks the length and the alignment.
    pub(crate) fn new(storage: NonNull<[u8]>, info: TensorInfo) -> Result<Self> {
        let (needed, given, size) = (info.storage_bytes(), storage.len(), info.data_type.size());
        ensure!(needed <= given, "{info} needs {needed} bytes, but its memory has {given}");
        // Empty bytes may be anywhere, but even a slice of no elements must be aligned.
        let storage =
            if needed == 0 { NonNull::<Aligned>::dangling().cast() } else { storage.cast() };
        ensure!(
            storage.addr().get().is_multiple_of(size),
            "the memory of {info} is not aligned to {size} bytes"
        );
        Ok(Self { storage, info: TensorInfo { dynamic: 0, ..info } })
    }

    /// Checks all but that the memory is there. `first` is the element whose indices are all zero.
    pub(super) fn around(
        first: *mut u8,
        data_type: DataType,
        shape: &[usize],
        strides: Option<&[isize]>,
    ) -> Result<Self> {
        let mut info = TensorInfo::new(shape, data_type)?;
        if let Some(strides) = strides {
            let (shape, rank) = (info.shape, info.rank());
            ensure!(strides.len() == rank, "shape {shape} cannot have strides {strides:?}");
            if !info.is_empty() {
                let backwards = shape.iter().zip(strides).filter(|(_, stride)| **stride < 0);
                let offset = backwards
                    .map(|(dim, stride)| (dim - 1).saturating_mul(stride.unsigned_abs()))
                    .fold(0, usize::saturating_add);
                info = info.with_strides(strides, offset)?;
            }
        }
        if info.is_empty() {
            return Self::new(NonNull::slice_from_raw_parts(NonNull::dangling(), 0), info);
        }
        ensure!(!first.is_null(), "the memory of {info} is a null pointer");
        let (before, bytes) = (info.offset * data_type.size(), info.storage_bytes());
        let fits =
            first.addr().checked_sub(before).and_then(|low| low.checked_add(bytes)).is_some();
        let Some(lowest) = NonNull::new(first.wrapping_sub(before)).filter(|_| fits) else {
            bail!("{info} with strides {:?} at {first:p} reaches outside memory", info.strides);
        };
        Self::new(NonNull::slice_from_raw_parts(lowest, bytes), info)
    }

    /// Fails if two indices might name one element.
    pub(super) fn distinct(self) -> Result<Self> {
        let info = &self.info;
        ensure!(!info.may_overlap(), "{info} with strides {:?} overlaps itself", info.strides);
        Ok(self)
    }

    /// The info of `len` row-major elements.
    pub(super) fn contiguous_info<T: Element>(len: usize, shape: &[usize]) -> Result<TensorInfo> {
        let shape = Shape::new(shape)?;
        let count = shape.element_count();
        ensure!(count == len, "shape {shape} has {count} elements, but the slice has {len}");
        Ok(TensorInfo::contiguous(shape, T::DATA_TYPE))
    }

    /// The same storage under another description.
    ///
    /// # Safety
    /// `info` names only elements that `self.info` names.
    #[inline]
    pub(crate) unsafe fn described_as(&self, info: TensorInfo) -> Self {
        Self { storage: self.storage, info }
    }

    /// The element whose indices are all zero. It is aligned, but dangles if the view is empty.
    #[inline]
    pub(super) fn first(&self) -> *mut u8 {
        self.storage
            .as_ptr()
            .wrapping_add(self.info.offset.wrapping_mul(self.info.data_type.size()))
    }

    #[inline]
    pub(super) fn typed<T: Element>(&self) -> Result<*mut T> {
        if self.info.data_type != T::DATA_TYPE {
            validate::data_type("the tensor", &self.info, &[T::DATA_TYPE])?;
        }
        Ok(self.first().cast())
    }

    /// All the elements of a contiguous view.
    pub(super) fn slice<T: Element>(&self) -> Result<*mut [T]> {
        let (first, info) = (self.typed::<T>()?, &self.info);
        ensure!(info.is_contiguous(), "{info} with strides {:?} is not contiguous", info.strides);
        let first = if info.is_empty() { NonNull::dangling().as_ptr() } else { first };
        Ok(std::ptr::slice_from_raw_parts_mut(first, info.element_count()))
    }

    /// One element.
    pub(super) fn element<T: Element>(&self, index: &[usize]) -> Result<*mut T> {
        let shape = self.info.shape;
        ensure!(
            index.len() == shape.rank() && index.iter().zip(shape.iter()).all(|(i, dim)| i < dim),
            "index {index:?} is outside shape {shape}"
        );
        let distance = index.iter().zip(self.info.strides()).map(|(&i, s)| i as isize * s).sum();
        Ok(self.typed::<T>()?.wrapping_offset(distance))
    }

    #[inline]
    pub(super) fn rows<T: Element>(
        &self,
    ) -> Result<impl ExactSizeIterator<Item = RawRow<T>> + use<T>> {
        Ok(RawRows::new(self.typed()?, &self.info))
    }
}
