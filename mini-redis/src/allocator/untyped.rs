//! Blocks that are freed without their size, as C's are. They are counted like all others.

use std::alloc::Layout;
use std::ffi::c_void;
use std::ptr;

#[cfg(sanitized)]
use libc::{free as release, malloc_usable_size as usable_size};
#[cfg(not(sanitized))]
use libmimalloc_sys::{mi_free as release, mi_usable_size as usable_size};

use super::{blocks, count, is_child};

/// In a forked child, a block is the system's and starts with its size, in so many bytes.
const HEADER: usize = 16;

/// Null if there is no memory.
#[inline]
pub fn allocate(len: usize, is_zeroed: bool) -> *mut u8 {
    if is_child() {
        return allocate_in_child(len);
    }
    let Ok(layout) = Layout::from_size_align(len.max(1), blocks::C_ALIGN) else {
        return ptr::null_mut();
    };
    // SAFETY: the system takes any length, and the block is new or null.
    unsafe {
        let block: *mut u8 = match (cfg!(sanitized), is_zeroed) {
            (false, false) => blocks::allocate(layout).0,
            (false, true) => blocks::allocate_zeroed(layout).0,
            (true, false) => libc::malloc(len).cast(),
            (true, true) => libc::calloc(1, len).cast(),
        };
        count(usable_size(block.cast()));
        block
    }
}

#[cold]
fn allocate_in_child(len: usize) -> *mut u8 {
    // SAFETY: it takes any length, and a block that it gives has room for the header.
    unsafe {
        let start = libc::calloc(1, len.saturating_add(HEADER)).cast::<usize>();
        if start.is_null() {
            return ptr::null_mut();
        }
        start.write(len);
        start.byte_add(HEADER).cast()
    }
}

/// Whether this is a child, and the block is one that it has allocated itself.
fn is_childs_own(block: *mut u8) -> bool {
    // SAFETY: it only looks the address up.
    is_child()
        && !block.is_null()
        && !cfg!(sanitized)
        && !unsafe { libmimalloc_sys::mi_is_in_heap_region(block.cast()) }
}

/// # Safety
/// `block` must be null, or a live block from this module.
#[inline]
pub unsafe fn size(block: *mut u8) -> usize {
    // SAFETY: the caller's promise. Measuring takes no lock, so a child may do it too.
    unsafe {
        match is_childs_own(block) {
            true => block.sub(HEADER).cast::<usize>().read(),
            false => usable_size(block.cast::<c_void>()),
        }
    }
}

/// # Safety
/// As for [`size`], and the block must not be used again.
#[inline]
pub unsafe fn free(block: *mut u8) {
    // SAFETY: the caller's promises. A child leaves the server's blocks alone.
    unsafe {
        if !is_child() {
            count(usable_size(block.cast()).wrapping_neg());
            release(block.cast());
        } else if is_childs_own(block) {
            libc::free(block.sub(HEADER).cast());
        }
    }
}

/// Null if there is no memory, and then `block` is as it was.
///
/// # Safety
/// As for [`free`], unless it fails.
pub unsafe fn resize(block: *mut u8, len: usize) -> *mut u8 {
    // SAFETY: the caller's promises. Both blocks have the bytes that are copied.
    unsafe {
        let old_len = size(block);
        if (old_len / 2..=old_len).contains(&len) && !block.is_null() {
            return block;
        }
        let moved = allocate(len, false);
        if !moved.is_null() && !block.is_null() {
            ptr::copy_nonoverlapping(block, moved, old_len.min(len));
            free(block);
        }
        moved
    }
}
