//! Aligned memory whose allocation can fail without ending the process.
#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::fmt;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use crate::{Error, ErrorKind, Result};

/// The alignment of every buffer: a cache line, and the widest x86 vector.
pub const ALIGNMENT: usize = 64;

/// Zero-initialised elements, aligned to [`ALIGNMENT`].
pub struct Buffer<T = u8> {
    data: NonNull<T>,
    len: usize,
    allocation: NonNull<u8>,
    layout: Layout,
}

// SAFETY: a buffer owns its elements, as a `Box<[T]>` does.
unsafe impl<T: Send> Send for Buffer<T> {}
// SAFETY: as for `Send`.
unsafe impl<T: Sync> Sync for Buffer<T> {}

impl<T: bytemuck::Pod> Buffer<T> {
    /// Allocates `len` zeros. Large buffers take no physical memory until they are written.
    pub fn zeroed(len: usize) -> Result<Self> {
        const { assert!(align_of::<T>() <= ALIGNMENT) };
        let bytes = len.saturating_mul(size_of::<T>());
        // The alignment is made by hand: asked for it, the system allocator clears the memory
        // itself instead of handing over fresh pages.
        let alignment = if bytes >= HUGE_PAGE { HUGE_PAGE } else { ALIGNMENT };
        // A checker of memory must see where the elements end, so it gets no spare bytes.
        let layout = match cfg!(any(miri, acl_sanitize)) {
            true => Layout::from_size_align(bytes.max(1), alignment),
            false => Layout::array::<u8>(bytes.saturating_add(alignment)),
        };
        let layout = layout.map_err(|_| out_of_memory(bytes))?;
        // SAFETY: the layout's size is not zero.
        let allocation = unsafe { alloc::alloc_zeroed(layout) };
        let allocation = NonNull::new(allocation).ok_or_else(|| out_of_memory(bytes))?;
        // SAFETY: the allocation is aligned or has `alignment` spare bytes, and fewer are skipped.
        let data = unsafe { allocation.add(allocation.addr().get().wrapping_neg() % alignment) };
        // SAFETY: the range is ours, and this advice leaves its contents as they are.
        unsafe { advise(data, bytes - bytes % HUGE_PAGE, Advice::HugePages) };
        Ok(Self { data: data.cast(), len, allocation, layout })
    }

    /// Gives the system the pages that only served to align it, which the allocator may have cleared.
    pub fn return_spare_pages(&mut self) {
        let before = self.data.addr().get() - self.allocation.addr().get();
        for spare in [0..before, before + size_of_val(&**self)..self.layout.size()] {
            // SAFETY: these bytes are initialised, in the allocation, and no part of the elements.
            return_pages(unsafe {
                std::slice::from_raw_parts_mut(
                    self.allocation.add(spare.start).as_ptr(),
                    spare.len(),
                )
            });
        }
    }

    /// Allocates a copy of `items`.
    pub fn copy_of(items: &[T]) -> Result<Self> {
        let mut buffer = Self::zeroed(items.len())?;
        buffer.copy_from_slice(items);
        Ok(buffer)
    }
}

/// Gives the system most pages of `bytes`, whose values are then arbitrary. It is for memory that is
/// about to be freed, since an allocator may keep the pages of a freed block for good.
pub fn return_pages(bytes: &mut [u8]) {
    let skipped = bytes.as_ptr().addr().wrapping_neg() % LARGEST_PAGE;
    if let Some(pages) = bytes.get_mut(skipped..) {
        let len = pages.len() - pages.len() % LARGEST_PAGE;
        // SAFETY: the pages are borrowed exclusively, and any value suits a byte.
        unsafe { advise(NonNull::from(pages).cast(), len, Advice::Discard) };
    }
}

/// Has glibc give the system the free pages amid its heap, which it would otherwise keep.
pub fn return_free_pages() {
    #[cfg(all(target_os = "linux", target_env = "gnu", not(miri)))]
    // SAFETY: it touches no memory that is in use, and may be called from any thread.
    unsafe {
        libc::malloc_trim(0);
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: `zeroed` made `len` aligned elements, and all-zero bytes are a valid `Pod`.
        unsafe { std::slice::from_raw_parts(self.data.as_ptr(), self.len) }
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`, and the borrow is exclusive.
        unsafe { std::slice::from_raw_parts_mut(self.data.as_ptr(), self.len) }
    }
}

impl<T> Drop for Buffer<T> {
    fn drop(&mut self) {
        // SAFETY: `zeroed` got this pointer for this layout.
        unsafe { alloc::dealloc(self.allocation.as_ptr(), self.layout) }
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Buffer").field("len", &self.len).finish()
    }
}

/// An empty vector with room for `capacity` items, or an error.
pub fn try_vec<T>(capacity: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    let bytes = capacity.saturating_mul(size_of::<T>());
    items.try_reserve_exact(capacity).map_err(|_| out_of_memory(bytes))?;
    Ok(items)
}

/// Makes sure of memory for many small allocations, which would abort if they failed, by one large
/// one that is never touched.
pub fn check_room(bytes: u64) -> Result<()> {
    let mut room = try_vec::<u8>(usize::try_from(bytes).unwrap_or(usize::MAX))?;
    // An allocation that is never used may be optimised away.
    std::hint::black_box(&mut room);
    // Once glibc has freed a large block, it takes all smaller ones from its heap. Weights that lie
    // there do not go back to the system when they have been packed.
    room.shrink_to(1);
    std::hint::black_box(room);
    Ok(())
}

fn out_of_memory(bytes: usize) -> Error {
    Error::new(ErrorKind::OutOfMemory, format_args!("out of memory: cannot allocate {bytes} bytes"))
}

const HUGE_PAGE: usize = 2 << 20;
/// Of the ordinary pages of any system.
const LARGEST_PAGE: usize = 64 << 10;

enum Advice {
    /// Weights are streamed once a run, and on small pages each 4 KiB of them costs a TLB miss.
    HugePages,
    Discard,
}

/// Advises the system on whole pages. A refusal does no harm.
///
/// # Safety
/// The range is a buffer's, whose contents may be lost if they are discarded.
#[cfg(all(any(target_os = "linux", target_os = "android"), not(miri)))]
unsafe fn advise(start: NonNull<u8>, bytes: usize, advice: Advice) {
    let advice = match advice {
        Advice::HugePages => libc::MADV_HUGEPAGE,
        Advice::Discard => libc::MADV_DONTNEED,
    };
    if bytes > 0 {
        // SAFETY: the caller vouches for the range.
        unsafe { libc::madvise(start.as_ptr().cast(), bytes, advice) };
    }
}

#[cfg(not(all(any(target_os = "linux", target_os = "android"), not(miri))))]
unsafe fn advise(_: NonNull<u8>, _: usize, _: Advice) {}
