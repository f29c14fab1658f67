//! mimalloc's blocks, through the calls that also tell a block's size. Asking for that afterwards would
//! look its page up a second time.

use std::alloc::Layout;
use std::ffi::c_void;

// libmimalloc-sys builds these, but does not declare them.
unsafe extern "C" {
    fn mi_umalloc(size: usize, block_size: &mut usize) -> *mut c_void;
    fn mi_umalloc_aligned(size: usize, align: usize, block_size: &mut usize) -> *mut c_void;
    fn mi_uzalloc_aligned(size: usize, align: usize, block_size: &mut usize) -> *mut c_void;
    fn mi_urealloc(
        block: *mut c_void,
        size: usize,
        old: &mut usize,
        new: &mut usize,
    ) -> *mut c_void;
    fn mi_ufree(block: *mut c_void, block_size: &mut usize);
}

/// Every block is aligned to this.
pub const LEAST_ALIGN: usize = 8;
/// What C and Lua ask for.
pub const C_ALIGN: usize = 16;

/// A block and its size, or null and 0.
#[inline]
pub fn allocate(layout: Layout) -> (*mut u8, usize) {
    let (len, align, mut size) = (layout.pad_to_align().size(), layout.align(), 0);
    // SAFETY: they take any size and any power of two. A block that is freed here is new, and unused.
    unsafe {
        // A plain block is tried first, since mimalloc takes a larger one to be sure of an alignment. One whose
        // size is a multiple of 16 is aligned to that, except on the rare page that is outside an arena.
        if align <= C_ALIGN {
            let block = mi_umalloc(len, &mut size).cast::<u8>();
            if block.addr() & (align - 1) == 0 {
                return (block, size);
            }
            free(block);
            size = 0;
        }
        (mi_umalloc_aligned(len, align, &mut size).cast(), size)
    }
}

/// A block and its size, or null and 0.
#[inline]
pub fn allocate_zeroed(layout: Layout) -> (*mut u8, usize) {
    let mut size = 0;
    // SAFETY: it takes any size and any power of two.
    let block = unsafe { mi_uzalloc_aligned(layout.size(), layout.align(), &mut size) };
    (block.cast(), size)
}

/// Returns the block, or null, and by how much it has grown. That wraps if it has shrunk.
///
/// # Safety
/// `block` must be a live one that needs no more than [`LEAST_ALIGN`]. It is gone unless this fails.
#[inline]
pub unsafe fn resize(block: *mut u8, len: usize) -> (*mut u8, usize) {
    let (mut old, mut new) = (0, 0);
    // SAFETY: the caller's promise.
    let moved = unsafe { mi_urealloc(block.cast(), len, &mut old, &mut new) };
    (moved.cast(), new.wrapping_sub(old))
}

/// Returns the block's size.
///
/// # Safety
/// `block` must be a live one, and must not be used again.
#[inline]
pub unsafe fn free(block: *mut u8) -> usize {
    let mut size = 0;
    // SAFETY: the caller's promise.
    unsafe { mi_ufree(block.cast(), &mut size) };
    size
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_blocks_come_in_steps_of_eight_and_are_aligned_as_asked() {
        for (len, align) in (1..=64_usize).flat_map(|len| [(len, 1), (len, 8), (len, C_ALIGN)]) {
            let blocks = [(); 100].map(|()| allocate(Layout::from_size_align(len, align).unwrap()));
            for (block, size) in blocks {
                assert_eq!(block.addr() % align, 0);
                assert_eq!(size, len.next_multiple_of(align.max(LEAST_ALIGN)));
                // SAFETY: it is live, and is not used again.
                assert_eq!(unsafe { free(block) }, size);
            }
        }
    }
}
