//! Asking for memory before it is needed.

use acl_core::internal::ALIGNMENT;

/// Starts to bring `value` into the cache, but not what it points to. Where the instruction set has
/// no such hint, it does nothing.
#[inline]
pub fn prefetch<T: ?Sized>(value: &T) {
    let first = std::ptr::from_ref(value).cast::<i8>();
    let skipped = first.addr() % ALIGNMENT;
    for offset in (0..skipped + size_of_val(value)).step_by(ALIGNMENT) {
        #[allow(unused_variables, reason = "some targets only")]
        let line = first.wrapping_sub(skipped).wrapping_add(offset);
        #[cfg(all(target_arch = "x86_64", not(miri)))]
        // SAFETY: a hint reads nothing, and every x86-64 has it.
        unsafe {
            std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T1 }>(line);
        }
        #[cfg(all(target_arch = "aarch64", not(miri)))]
        // SAFETY: a hint reads nothing.
        unsafe {
            std::arch::asm!("prfm pldl2keep, [{}]", in(reg) line, options(nostack, readonly, preserves_flags));
        }
    }
}
