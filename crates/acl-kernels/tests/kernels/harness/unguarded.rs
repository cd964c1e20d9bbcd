//! Slots in ordinary memory, for systems without `mprotect`. Stray reads go unnoticed there.

use std::cell::Cell;

use super::{SLOT_BYTES, SLOTS};

pub struct Pages(Vec<Cell<u64>>);

impl Pages {
    pub fn new(_readable: bool) -> Self {
        Self(vec![Cell::new(0); SLOTS * SLOT_BYTES / size_of::<u64>()])
    }

    pub fn slot(&self, index: usize) -> *mut u8 {
        self.0.as_ptr().cast_mut().cast::<u8>().wrapping_add(index * SLOT_BYTES)
    }

    pub fn touched(&self) -> Option<usize> {
        None
    }
}
