//! An allocator that stands in for a machine with little memory.
//!
//! A size that comes from the input must be allocated in a way that can fail. Any other way aborts
//! here, which the fuzzer reports.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;

#[global_allocator]
static ALLOCATOR: Scarce = Scarce;

/// The system's allocator, but for requests of over 32 MiB, which it refuses.
struct Scarce;

const LARGEST: usize = 32 << 20;

// SAFETY: each call goes to the system's allocator unchanged, or reports failure.
unsafe impl GlobalAlloc for Scarce {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        if layout.size() > LARGEST { null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for `alloc`.
        if layout.size() > LARGEST { null_mut() } else { unsafe { System.alloc_zeroed(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the pointer came from the system.
        unsafe { System.dealloc(pointer, layout) }
    }
}
