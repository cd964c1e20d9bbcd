//! Slots of memory between pages that may not be touched.
//!
//! A touch is recorded and then allowed, so the test that made it fails with a message and the
//! others still run.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::OnceLock;
use std::{mem, ptr};

use super::{SLOT_BYTES, SLOTS};

/// Guards and slots alternate, and are all of one size.
const TOTAL_BYTES: usize = (2 * SLOTS + 1) * SLOT_BYTES;

/// What a touch raises on Linux, and on macOS.
const SIGNALS: [c_int; 2] = [libc::SIGSEGV, libc::SIGBUS];

static FORMER_HANDLERS: OnceLock<[libc::sigaction; 2]> = OnceLock::new();

thread_local! {
    static MAPPING: Cell<*mut u8> = const { Cell::new(ptr::null_mut()) };
    static TOUCHED: Cell<Option<usize>> = const { Cell::new(None) };
}

/// The calling thread's one mapping.
pub struct Pages(*mut u8);

impl Pages {
    /// The guards can never be written, and can be read only if `readable`.
    pub fn new(readable: bool) -> Self {
        FORMER_HANDLERS.get_or_init(|| SIGNALS.map(install_handler));
        let access = if readable { libc::PROT_READ } else { libc::PROT_NONE };
        let flags = libc::MAP_PRIVATE | libc::MAP_ANON;
        // SAFETY: this asks for new memory.
        let start = unsafe { libc::mmap(ptr::null_mut(), TOTAL_BYTES, access, flags, -1, 0) };
        assert!(start != libc::MAP_FAILED && MAPPING.replace(start.cast()).is_null());
        let pages = Self(start.cast());
        // SAFETY: the slots are in the mapping.
        assert!((0..SLOTS).all(|index| unsafe { open(pages.slot(index)) }));
        pages
    }

    pub fn slot(&self, index: usize) -> *mut u8 {
        self.0.wrapping_add((2 * index + 1) * SLOT_BYTES)
    }

    /// The first address that was touched in a guard.
    pub fn touched(&self) -> Option<usize> {
        TOUCHED.get()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        MAPPING.set(ptr::null_mut());
        TOUCHED.set(None);
        // SAFETY: whatever points into the mapping also keeps `self` alive.
        unsafe { libc::munmap(self.0.cast(), TOTAL_BYTES) };
    }
}

/// # Safety
/// A slot or a guard starts at `start`.
unsafe fn open(start: *mut u8) -> bool {
    // SAFETY: the pages are the mapping's own.
    unsafe { libc::mprotect(start.cast(), SLOT_BYTES, libc::PROT_READ | libc::PROT_WRITE) == 0 }
}

fn install_handler(signal: c_int) -> libc::sigaction {
    // SAFETY: zeros are a valid action, and the handler has the form that `SA_SIGINFO` asks for.
    unsafe {
        let [mut action, mut former] = mem::zeroed::<[libc::sigaction; 2]>();
        action.sa_sigaction = on_fault as *const () as usize;
        action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
        assert_eq!(libc::sigaction(signal, &action, &mut former), 0);
        former
    }
}

/// On return the faulting instruction runs again: on an open page, or into the former handler.
extern "C" fn on_fault(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    // SAFETY: the system passes the fault's description.
    let (address, mapping) = (unsafe { (*info).si_addr() }.addr(), MAPPING.get());
    let offset = address.wrapping_sub(mapping.addr());
    let is_ours = !mapping.is_null() && offset < TOTAL_BYTES;
    // SAFETY: that is the start of the guard which holds the address.
    if is_ours && unsafe { open(mapping.add(offset - offset % SLOT_BYTES)) } {
        return TOUCHED.set(TOUCHED.get().or(Some(address)));
    }
    for (&signal, former) in SIGNALS.iter().zip(FORMER_HANDLERS.get().into_iter().flatten()) {
        // SAFETY: the system gave this action out.
        unsafe { libc::sigaction(signal, former, ptr::null_mut()) };
    }
}
