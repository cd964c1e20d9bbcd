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
                [1, 1] => copy_run(src, dst, row.len as usize),
                [0, 1] => std::slice::from_raw_parts_mut(dst, row.len as usize).fill(*src),
                [from, to] => {
                    (0..row.len).for_each(|i| *dst.offset(i * to) = *src.offset(i * from))
                }
            }
        }
    }
}

/// `copy_nonoverlapping`, without a call if the run is short.
///
/// # Safety
/// As for that.
#[inline(always)]
pub(crate) unsafe fn copy_run<T>(src: *const T, dst: *mut T, len: usize) {
    /// The first and the last `N` bytes, which may overlap.
    #[inline(always)]
    unsafe fn ends<const N: usize>(src: *const u8, dst: *mut u8, bytes: usize) {
        for at in [0, bytes - N] {
            // SAFETY: the run has at least `N` bytes.
            unsafe { dst.add(at).copy_from_nonoverlapping(src.add(at), N) }
        }
    }
    let (src, dst, bytes) = (src.cast::<u8>(), dst.cast::<u8>(), len * size_of::<T>());
    // SAFETY: the caller's promise is passed on.
    unsafe {
        match bytes {
            65.. | 0..2 => dst.copy_from_nonoverlapping(src, bytes),
            32.. => ends::<32>(src, dst, bytes),
            16.. => ends::<16>(src, dst, bytes),
            8.. => ends::<8>(src, dst, bytes),
            4.. => ends::<4>(src, dst, bytes),
            _ => ends::<2>(src, dst, bytes),
        }
    }
}
