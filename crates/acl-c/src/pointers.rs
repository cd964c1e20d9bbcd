//! The caller's pointers, checked as far as a pointer can be.
//!
//! Each function names the argument in its errors. Each unsafe one needs a pointer that is null,
//! misaligned, or valid for what is asked of it and for `'a`.

use std::ffi::{CStr, CString, c_char};
use std::mem::MaybeUninit;
use std::{ptr, slice};

use acl_onnx::{Error, Result};

use crate::status::{acl_status, guarded};

/// The error for an argument that breaks a rule.
pub(crate) fn invalid<T>(message: impl std::fmt::Display) -> Result<T> {
    Err(Error::invalid(message))
}

fn check<T>(pointer: *const T, name: &str) -> Result<()> {
    if pointer.is_null() {
        return invalid(format_args!("{name} is null"));
    }
    if !pointer.is_aligned() {
        return invalid(format_args!("{name} is not aligned to {} bytes", align_of::<T>()));
    }
    Ok(())
}

pub(crate) unsafe fn reference<'a, T>(pointer: *const T, name: &str) -> Result<&'a T> {
    check(pointer, name)?;
    // SAFETY: it is aligned and not null, and so valid.
    Ok(unsafe { &*pointer })
}

/// The place for a result, which may hold anything until then.
pub(crate) unsafe fn place<'a, T>(pointer: *mut T, name: &str) -> Result<&'a mut MaybeUninit<T>> {
    check(pointer, name)?;
    // SAFETY: it is aligned and not null, and so valid.
    Ok(unsafe { &mut *pointer.cast() })
}

pub(crate) unsafe fn array<'a, T>(first: *const T, count: usize, name: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    check(first, name)?;
    if std::alloc::Layout::array::<T>(count).is_err() {
        return invalid(format_args!("{name} cannot have {count} items"));
    }
    // SAFETY: it is aligned and not null, and so valid. Its size fits an `isize`.
    Ok(unsafe { slice::from_raw_parts(first, count) })
}

pub(crate) unsafe fn text<'a>(first: *const c_char, name: &str) -> Result<&'a str> {
    check(first, name)?;
    // SAFETY: it is not null, and so ends with a zero.
    let text = unsafe { CStr::from_ptr(first) };
    text.to_str().or_else(|_| invalid(format_args!("{name} is not UTF-8")))
}

pub(crate) unsafe fn texts<'a>(
    first: *const *const c_char,
    count: usize,
    name: &str,
) -> Result<Vec<&'a str>> {
    // SAFETY: the array's validity includes that of its items.
    unsafe { array(first, count, name)?.iter().map(|&item| text(item, name)).collect() }
}

/// Reads a struct that starts with its size, from a caller whose header may be older or newer.
/// Fields that the caller lacks are zero, and all are if the pointer is null.
///
/// Any bytes must make a valid `T`. It must not end in padding, where a later field would hide.
pub(crate) unsafe fn growable<T>(pointer: *const T, name: &str) -> Result<T> {
    /// Far above any such struct, so a larger size was never set.
    const MAX_SIZE: usize = 4096;
    let mut known = MaybeUninit::<T>::zeroed();
    if !pointer.is_null() {
        // SAFETY: the struct starts with its size.
        let size = *unsafe { reference(pointer.cast::<usize>(), name) }?;
        if size == 0 || size > MAX_SIZE || !size.is_multiple_of(size_of::<usize>()) {
            return invalid(format_args!("{name} has a struct_size of {size}, not its sizeof"));
        }
        let (first, shared) = (pointer.cast::<u8>(), size.min(size_of::<T>()));
        // SAFETY: the caller's struct has `size` bytes, and both have `shared`.
        let unknown = unsafe {
            ptr::copy_nonoverlapping(first, known.as_mut_ptr().cast(), shared);
            slice::from_raw_parts(first.add(shared), size - shared)
        };
        if unknown.iter().any(|&byte| byte != 0) {
            return Err(Error::unsupported(format_args!("{name} sets a field of a newer acl")));
        }
    }
    // SAFETY: any bytes make a `T`.
    Ok(unsafe { known.assume_init() })
}

/// Gives the caller a handle on what `make` makes, or else null.
pub(crate) unsafe fn create<T>(
    handle: *mut *mut T,
    name: &str,
    make: impl FnOnce() -> Result<T>,
) -> acl_status {
    guarded(|| {
        // SAFETY: passed on from the caller.
        let handle = unsafe { place(handle, name) }?.write(ptr::null_mut());
        *handle = Box::into_raw(Box::new(make()?));
        Ok(())
    })
}

/// Drops what [`create`] made. Null is nothing to drop.
pub(crate) unsafe fn free<T>(handle: *mut T) -> acl_status {
    guarded(|| {
        if !handle.is_null() {
            check(handle, "the handle")?;
            // SAFETY: a valid handle is a box that nothing else uses.
            drop(unsafe { Box::from_raw(handle) });
        }
        Ok(())
    })
}

/// C's text cannot hold a zero, so each becomes the replacement character.
pub(crate) fn c_string(text: &str) -> CString {
    CString::new(text.replace('\0', "\u{fffd}")).unwrap_or_default()
}

/// Owns text that the caller is given pointers to.
#[derive(Default)]
pub(crate) struct Strings(Vec<CString>);

impl Strings {
    /// A copy that stays where it is for as long as `self` lives.
    pub(crate) fn keep(&mut self, text: &str) -> *const c_char {
        self.0.push(c_string(text));
        self.0[self.0.len() - 1].as_ptr()
    }
}
