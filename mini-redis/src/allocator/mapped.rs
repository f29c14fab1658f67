//! Huge blocks, each in a mapping of its own.
//!
//! Linux moves a mapping without copying it. So a buffer that doubles takes no longer, and no more
//! memory, than the bytes that are written to it. The pages go back to the system when it is freed.

use std::alloc::{GlobalAlloc, Layout};
use std::ptr;

/// Below this, reusing pages saves more time than copying them costs.
const LEAST_SIZE: usize = 8 << 20;
/// No system has smaller pages.
const PAGE: usize = 4096;

#[inline]
pub(super) fn is_for(size: usize, align: usize) -> bool {
    size >= LEAST_SIZE && align <= PAGE
}

/// It is for the layouts that [`is_for`] accepts.
pub(super) struct Mapped;

fn checked(start: *mut libc::c_void) -> *mut u8 {
    if start == libc::MAP_FAILED {
        return ptr::null_mut();
    }
    start.cast()
}

// SAFETY: each block is a private mapping of its layout's size, and starts on a page.
unsafe impl GlobalAlloc for Mapped {
    #[cold]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the kernel chooses an address that is not in use.
        checked(unsafe { libc::mmap(ptr::null_mut(), layout.size(), access, kind, -1, 0) })
    }

    #[cold]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same, and new pages are zero.
        unsafe { self.alloc(layout) }
    }

    #[cold]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller promises a live block with this layout.
        unsafe { libc::munmap(block.cast(), layout.size()) };
    }

    #[cfg(target_os = "linux")]
    #[cold]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: as for `dealloc`. A failure leaves the block as it was.
        checked(unsafe {
            libc::mremap(block.cast(), layout.size(), new_size, libc::MREMAP_MAYMOVE)
        })
    }
}
