//! Blocks that are freed without their size, as C's are. They are counted like all others.

use std::ffi::c_void;
use std::ptr;

#[cfg(sanitized)]
use libc::{calloc, free as release, malloc, malloc_usable_size as usable_size, realloc};
#[cfg(not(sanitized))]
use libmimalloc_sys::{
    mi_calloc as calloc, mi_free as release, mi_malloc as malloc, mi_realloc as realloc,
    mi_usable_size as usable_size,
};

use super::{count, is_child};

/// In a forked child, a block is the system's and starts with its size, in so many bytes.
const HEADER: usize = 16;

/// Null if there is no memory.
#[inline]
pub fn allocate(len: usize, is_zeroed: bool) -> *mut u8 {
    // SAFETY: they take any length, and the block is new or null.
    unsafe {
        if is_child() {
            return allocate_in_child(len);
        }
        let block = if is_zeroed {
            calloc(1, len)
        } else {
            malloc(len)
        };
        count(usable_size(block));
        block.cast()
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
        if is_child() {
            let moved = allocate_in_child(len);
            if !moved.is_null() && !block.is_null() {
                ptr::copy_nonoverlapping(block, moved, old_len.min(len));
                free(block);
            }
            return moved;
        }
        let moved = realloc(block.cast(), len.max(1));
        if !moved.is_null() {
            count(usable_size(moved).wrapping_sub(old_len));
        }
        moved.cast()
    }
}
