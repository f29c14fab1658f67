//! Asking the processor for memory before it is needed.

#![allow(unsafe_code)]

/// Starts loading the cache line at `address`, and returns at once. Any address is allowed.
#[inline(always)]
pub fn prefetch<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch reads nothing that the program can see, and never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: as above.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// Starts loading the items' own memory, and nothing that they point to.
#[inline(always)]
pub fn prefetch_slice<T>(items: &[T]) {
    const LINE: usize = 64;
    let std::ops::Range { start, end } = items.as_ptr_range();
    let mut line = start.map_addr(|address| address - address % LINE);
    while line < end {
        prefetch(line);
        line = line.wrapping_byte_add(LINE);
    }
}
