//! Conversions between views and those of the ndarray crate. None copies an element.

use std::ptr::NonNull;

use ndarray::{ArrayView, ArrayViewMut, Axis, Dimension, ShapeBuilder, StrideShape};

use super::{RawView, TensorView, TensorViewMut};
use crate::{Element, Error, Result, validate};

impl RawView {
    /// The same elements as ndarray takes them: from the lowest, with strides that go forwards.
    fn forwards<T: Element, D: Dimension>(&self) -> Result<(StrideShape<D>, *mut T)> {
        let (mut lowest, info) = (self.typed::<T>()?, &self.info);
        validate::rank("the tensor", info, D::NDIM.unwrap_or(info.rank()))?;
        let (mut shape, mut strides) = (D::zeros(info.rank()), D::zeros(info.rank()));
        (0..info.rank()).for_each(|axis| shape[axis] = info.shape[axis]);
        if info.is_empty() {
            return Ok((shape.into(), NonNull::dangling().as_ptr()));
        }
        for axis in (0..info.rank()).filter(|&axis| info.shape[axis] > 1) {
            strides[axis] = info.strides[axis].unsigned_abs();
            lowest = lowest.wrapping_offset(info.strides[axis].min(0) * (shape[axis] - 1) as isize);
        }
        Ok((shape.strides(strides), lowest))
    }

    /// The axes to turn round after [`forwards`](Self::forwards).
    fn backward_axes(&self) -> impl Iterator<Item = Axis> {
        (0..self.info.rank()).filter(|&axis| self.info.strides[axis] < 0).map(Axis)
    }
}

/// Fails only for more than [`MAX_RANK`](crate::MAX_RANK) dimensions.
///
/// ```
/// use acl_core::TensorView;
/// use ndarray::{ArrayView2, array};
///
/// let matrix = array![[1, 2, 3], [4, 5, 6i32]];
/// let view = TensorView::try_from(matrix.t())?.narrow(0, 1..3)?;
/// assert_eq!(ArrayView2::<i32>::try_from(view)?, array![[2, 5], [3, 6]]);
/// # Ok::<(), acl_core::Error>(())
/// ```
impl<'a, T: Element, D: Dimension> TryFrom<ArrayView<'a, T, D>> for TensorView<'a> {
    type Error = Error;

    fn try_from(array: ArrayView<'a, T, D>) -> Result<Self> {
        let first = array.as_ptr().cast();
        // SAFETY: the array's elements may be read for `'a`.
        unsafe { Self::from_raw_parts(first, T::DATA_TYPE, array.shape(), Some(array.strides())) }
    }
}

/// Fails only for more than [`MAX_RANK`](crate::MAX_RANK) dimensions.
impl<'a, T: Element, D: Dimension> TryFrom<ArrayViewMut<'a, T, D>> for TensorViewMut<'a> {
    type Error = Error;

    fn try_from(mut array: ArrayViewMut<'a, T, D>) -> Result<Self> {
        let first = array.as_mut_ptr().cast();
        // SAFETY: the consumed array had the only access to its elements for `'a`.
        unsafe { Self::from_raw_parts(first, T::DATA_TYPE, array.shape(), Some(array.strides())) }
    }
}

/// Fails for another element type or rank. A quantised tensor gives its stored integers.
impl<'a, T: Element, D: Dimension> TryFrom<TensorView<'a>> for ArrayView<'a, T, D> {
    type Error = Error;

    fn try_from(view: TensorView<'a>) -> Result<Self> {
        let (shape, lowest) = view.raw().forwards()?;
        // SAFETY: the view's elements may be read for `'a`.
        let mut array = unsafe { Self::from_shape_ptr(shape, lowest) };
        view.raw().backward_axes().for_each(|axis| array.invert_axis(axis));
        Ok(array)
    }
}

/// Fails for another element type or rank. A quantised tensor gives its stored integers.
impl<'a, T: Element, D: Dimension> TryFrom<TensorViewMut<'a>> for ArrayViewMut<'a, T, D> {
    type Error = Error;

    fn try_from(view: TensorViewMut<'a>) -> Result<Self> {
        let (shape, lowest) = view.raw().forwards()?;
        // SAFETY: the consumed view had the only access to its distinct elements for `'a`.
        let mut array = unsafe { Self::from_shape_ptr(shape, lowest) };
        view.raw().backward_axes().for_each(|axis| array.invert_axis(axis));
        Ok(array)
    }
}
