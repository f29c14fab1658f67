//! mimalloc, with a count of the bytes in use, in the sizes of the blocks that it really hands out.
//! Huge blocks are `mapped` instead.

#![allow(unsafe_code)]

mod blocks;
mod forked;
mod mapped;
#[cfg(feature = "modules")]
pub mod untyped;

use std::alloc::{GlobalAlloc, Layout};
use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use libmimalloc_sys::{
    mi_collect, mi_good_size, mi_stats_print_out, mi_unsafe_heap_page_is_under_utilized,
};

use forked::Forked;
pub use forked::{is_child, use_system_allocator};
use mapped::Mapped;

/// Alone on its cache line. A block may be freed by another thread than took it, so each counter
/// wraps, and only their sum means anything.
#[repr(align(128))]
struct Counter(AtomicUsize);

/// One thread writes it, and so needs no locked instruction.
static BY_LOOP: Counter = Counter(AtomicUsize::new(0));
static BY_OTHERS: Counter = Counter(AtomicUsize::new(0));
static EXEMPT: Counter = Counter(AtomicUsize::new(0));

thread_local! {
    static IS_LOOP: Cell<bool> = const { Cell::new(false) };
}

/// Gives the calling thread the cheap counter. Only the first thread to ask gets it.
pub fn favor_this_thread() {
    static ONCE: std::sync::Once = std::sync::Once::new();
    ONCE.call_once(|| IS_LOOP.set(true));
}

/// The bytes in use.
#[inline]
pub fn used() -> usize {
    BY_LOOP
        .0
        .load(Relaxed)
        .wrapping_add(BY_OTHERS.0.load(Relaxed))
}

/// The bytes in use that count against `maxmemory`.
#[inline]
pub fn counted() -> usize {
    used().saturating_sub(exempt())
}

#[inline]
pub fn exempt() -> usize {
    EXEMPT.0.load(Relaxed)
}

/// The process's resident memory, where the system tells it.
pub fn resident() -> Option<usize> {
    memory_stats::memory_stats().map(|stats| stats.physical_mem)
}

/// The size of the block that a request for `bytes` gets.
pub fn block_size(bytes: usize) -> usize {
    // SAFETY: it only computes.
    unsafe { mi_good_size(bytes) }
}

/// Returns free pages to the system now: the calling thread's, and those that no thread holds.
pub fn purge() {
    // SAFETY: it may be called at any time, and touches no block that is in use.
    unsafe { mi_collect(true) }
}

/// Whether a copy of this block would help to empty a page that is mostly unused.
pub fn is_worth_moving(block: &[u8]) -> bool {
    const MOST_PERCENT_USED: usize = 80;
    if block.is_empty() {
        return false;
    }
    let start = block.as_ptr().cast_mut().cast();
    // SAFETY: it takes any pointer. Its docs want no other thread to use the page, but in the version that
    // Cargo.toml pins it only reads the page's counts, and the page lives as long as the block does. Another
    // thread may be changing those, which at worst makes the answer a poor one.
    unsafe { mi_unsafe_heap_page_is_under_utilized(ptr::null_mut(), start, MOST_PERCENT_USED) }
}

/// mimalloc's statistics, as text.
pub fn report() -> Vec<u8> {
    unsafe extern "C" fn append(piece: *const c_char, text: *mut c_void) {
        // SAFETY: mimalloc passes a C string, and the pointer that `report` gave it.
        unsafe { (*text.cast::<Vec<u8>>()).extend(CStr::from_ptr(piece).to_bytes()) }
    }
    let mut text = Vec::<u8>::with_capacity(16 << 10);
    // SAFETY: it calls `append` only before it returns, and on this thread.
    unsafe { mi_stats_print_out(Some(append), (&raw mut text).cast()) };
    text
}

/// While it lives, this many bytes do not count against `maxmemory`. It is for memory that evicting
/// more keys would not bring down.
pub struct Exemption(usize);

impl Exemption {
    pub fn new(bytes: usize) -> Self {
        EXEMPT.0.fetch_add(bytes, Relaxed);
        Self(bytes)
    }
}

impl Drop for Exemption {
    fn drop(&mut self) {
        EXEMPT.0.fetch_sub(self.0, Relaxed);
    }
}

/// `change` wraps: it is a negative number for a free.
#[inline]
fn count(change: usize) {
    if IS_LOOP.get() {
        BY_LOOP
            .0
            .store(BY_LOOP.0.load(Relaxed).wrapping_add(change), Relaxed);
    } else {
        BY_OTHERS.0.fetch_add(change, Relaxed);
    }
}

/// Counts a block that is new or resized, unless it is null.
#[inline]
fn count_block((block, change): (*mut u8, usize)) -> *mut u8 {
    if !block.is_null() {
        count(change);
    }
    block
}

pub struct Counting;

impl Counting {
    /// For a block that is mapped before or after, or that mimalloc would move to a lesser alignment.
    ///
    /// # Safety
    /// As for [`GlobalAlloc::realloc`].
    #[inline(never)]
    unsafe fn resize_unusual(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        let kept = layout.size().min(new_size);
        // SAFETY: the caller's promises. Both blocks have the bytes that are kept.
        unsafe {
            if mapped::is_for(kept, layout.align()) {
                let change = new_size.wrapping_sub(layout.size());
                return count_block((Mapped.realloc(block, layout, new_size), change));
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(new_size, layout.align()));
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, kept);
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

// SAFETY: every call goes to mimalloc or to `Mapped`, as its layout says, or in a forked child to
// `Forked`. Counting neither allocates nor panics.
unsafe impl GlobalAlloc for Counting {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are those that each of these needs.
        unsafe {
            if is_child() {
                return Forked.alloc(layout);
            } else if mapped::is_for(layout.size(), layout.align()) {
                return count_block((Mapped.alloc(layout), layout.size()));
            }
            count_block(blocks::allocate(layout))
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for `alloc`.
        unsafe {
            if is_child() {
                return Forked.alloc_zeroed(layout);
            } else if mapped::is_for(layout.size(), layout.align()) {
                return count_block((Mapped.alloc_zeroed(layout), layout.size()));
            }
            count_block(blocks::allocate_zeroed(layout))
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller promises a live block from this allocator.
        unsafe {
            if is_child() {
                return Forked.dealloc(block, layout);
            } else if mapped::is_for(layout.size(), layout.align()) {
                count(layout.size().wrapping_neg());
                return Mapped.dealloc(block, layout);
            }
            count(blocks::free(block).wrapping_neg());
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller promises a live block from this allocator.
        unsafe {
            if is_child() {
                return Forked.realloc(block, layout, new_size);
            } else if mapped::is_for(layout.size().max(new_size), layout.align())
                || layout.align() > blocks::LEAST_ALIGN
            {
                return self.resize_unusual(block, layout, new_size);
            }
            count_block(blocks::resize(block, new_size))
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::AtomicPtr;

    use super::*;

    /// The test program's own allocator is the system's, so only this test moves the count.
    #[test]
    fn the_count_returns_to_zero_whichever_thread_frees() {
        favor_this_thread();
        let mut random = fastrand::Rng::with_seed(2);
        for round in 0..300 {
            let align = 1 << random.u32(..13);
            let mut layout = || {
                Layout::from_size_align(
                    1 + (random.usize(..1 << 25) >> random.choice([0, 1, 3, 12, 20]).unwrap()),
                    align,
                )
                .unwrap()
            };
            let (first, second) = (layout(), layout());
            // SAFETY: the sizes are not zero, and the block has the layout that it is said to have.
            let block = unsafe {
                let (block, last) = (
                    Counting.alloc_zeroed(first),
                    first.size().min(second.size()) - 1,
                );
                block.add(last).write(7);
                let block = Counting.realloc(block, first, second.size());
                assert_eq!(block.add(last).read(), 7);
                block
            };
            assert!(used() >= second.size());
            let block = AtomicPtr::new(block);
            // SAFETY: the block is live, and `second` is its layout now.
            let free = move || unsafe { Counting.dealloc(block.into_inner(), second) };
            match round % 2 {
                0 => free(),
                _ => std::thread::spawn(free).join().unwrap(),
            }
            assert_eq!(used(), 0);
        }
    }
}
