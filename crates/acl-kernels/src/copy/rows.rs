//! Copies that need no transposition, a row at a time.

use acl_core::internal::PerAxis;
use acl_core::{TensorView, TensorViewMut};

/// An axis of two views of one shape.
#[derive(Clone, Copy, Default)]
struct Axis {
    len: isize,
    /// In the source and in the destination.
    strides: [isize; 2],
}

/// Copies between views of one shape and type, whose rank is at least one.
pub(super) fn copy_rows(src: &TensorView<'_>, mut dst: TensorViewMut<'_>) {
    if dst.info().is_empty() {
        return;
    }
    let (from, to, info) = (src.as_ptr(), dst.as_mut_ptr(), dst.info());
    let axes = PerAxis::from_iter((0..info.rank()).map(|axis| Axis {
        len: info.shape()[axis] as isize,
        strides: [src.info().strides()[axis], info.strides()[axis]],
    }));
    let (&row, outer) = axes.split_last().expect("there is an axis");
    // SAFETY: the axes describe the two views, and a mutable view overlaps no other.
    unsafe {
        match info.data_type().size() {
            1 => copy_along::<u8>(from.cast(), to.cast(), outer, row),
            2 => copy_along::<u16>(from.cast(), to.cast(), outer, row),
            4 => copy_along::<u32>(from.cast(), to.cast(), outer, row),
            _ => copy_along::<u64>(from.cast(), to.cast(), outer, row),
        }
    }
}

/// # Safety
/// The elements along the axes are valid, and the two sides do not overlap.
unsafe fn copy_along<T: Copy>(src: *const T, dst: *mut T, outer: &[Axis], row: Axis) {
    let only_row = Axis { len: 1, strides: [0; 2] };
    let (axis, inner) = outer.split_first().unwrap_or((&only_row, &[]));
    for index in 0..axis.len {
        // SAFETY: the caller's promise is passed on.
        unsafe {
            let src = src.offset(index * axis.strides[0]);
            let dst = dst.offset(index * axis.strides[1]);
            match row.strides {
                _ if !inner.is_empty() => copy_along(src, dst, inner, row),
                [1, 1] => dst.copy_from_nonoverlapping(src, row.len as usize),
                [0, 1] => std::slice::from_raw_parts_mut(dst, row.len as usize).fill(*src),
                [from, to] => {
                    (0..row.len).for_each(|i| *dst.offset(i * to) = *src.offset(i * from))
                }
            }
        }
    }
}
