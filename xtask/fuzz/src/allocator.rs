//! An allocator that stands in for a machine with little memory.
//!
//! A size that comes from the input must be allocated in a way that can fail. Any other way aborts
//! here, which the fuzzer reports.

use std::alloc::{GlobalAlloc, Layout, System};

#[global_allocator]
static ALLOCATOR: Scarce = Scarce;

/// The system's allocator, but for requests of over 32 MiB, which it refuses.
struct Scarce;

const LARGEST: usize = 32 << 20;

// SAFETY: each call goes to the system's allocator unchanged, or reports failure.
unsafe impl GlobalAlloc for Scarce {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        if layout.size() > LARGEST { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: `alloc` had this pointer from the system.
        unsafe { System.dealloc(pointer, layout) }
    }
}
