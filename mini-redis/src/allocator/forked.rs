//! Allocating in a forked child.
//!
//! mimalloc has no fork handlers, so a lock that one of our threads held in it at the fork stays
//! locked in the child. The system's allocator has them, and the child uses that alone. It frees
//! only what it knows to have allocated, and so never touches a block of mimalloc's.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

static IS_CHILD: AtomicBool = AtomicBool::new(false);

/// The child's live blocks. It needs about ten, and any that do not fit here are never freed.
static OWN: [AtomicPtr<u8>; 256] = [const { AtomicPtr::new(ptr::null_mut()) }; _];

/// Call it first thing after a fork, in the child. There is no way back.
pub fn use_system_allocator() {
    IS_CHILD.store(true, Relaxed);
}

#[inline]
pub fn is_child() -> bool {
    IS_CHILD.load(Relaxed)
}

/// Puts `new` in the place that holds `old`, and returns whether there is one.
fn exchange(old: *mut u8, new: *mut u8) -> bool {
    let is_it = |place: &&AtomicPtr<u8>| place.load(Relaxed) == old;
    (OWN.iter().filter(is_it))
        .any(|place| place.compare_exchange(old, new, Relaxed, Relaxed).is_ok())
}

/// The trait builds zeroing and resizing on these two.
pub(super) struct Forked;

// SAFETY: blocks come from the system's allocator, and only those go back to it.
unsafe impl GlobalAlloc for Forked {
    #[cold]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the system's requirements.
        let block = unsafe { System.alloc(layout) };
        exchange(ptr::null_mut(), block);
        block
    }

    #[cold]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if exchange(block, ptr::null_mut()) {
            // SAFETY: it was listed, so the system allocated it, and the caller promises the layout.
            unsafe { System.dealloc(block, layout) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_inherited_block_is_copied_and_never_freed() {
        let (mut inherited, layout) = (*b"inherit", Layout::new::<[u8; 7]>());
        // SAFETY: each block has the layout given. Freeing the first, on the stack, would abort.
        unsafe {
            let grown = Forked.realloc(inherited.as_mut_ptr(), layout, 64);
            assert_eq!(*grown.cast::<[u8; 7]>(), inherited);
            assert_eq!(OWN[0].load(Relaxed), grown);
            Forked.dealloc(grown, Layout::new::<[u8; 64]>());
        }
        assert!(OWN[0].load(Relaxed).is_null());
    }
}
