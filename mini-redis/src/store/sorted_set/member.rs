//! A member of a large sorted set: its score and name in one allocation, behind one pointer.
//!
//! A general reference-counted slice spends 16 bytes on its count and length. This record has two
//! owners at most, so it spends 4, and a name of up to 20 bytes fits in 32 with its score.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ptr::{self, NonNull};
use std::slice;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::store::Item;
use crate::store::prefetch::prefetch;

const LEN_AT: usize = size_of::<AtomicU64>();
const NAME_AT: usize = LEN_AT + size_of::<AtomicU32>();

/// Set in the length while both handles are alive.
const SHARED: u32 = 1 << 31;

/// Always points at `score (8) | length (4) | name`, allocated with `layout(length)`.
pub struct Member(NonNull<u8>);

// SAFETY: the name never changes, and the rest of the record is atomic.
unsafe impl Send for Member {}

impl Member {
    /// Two handles to one new record: one for the table, and one for the tree.
    ///
    /// # Panics
    /// If the name has 2 GiB or more, which no argument can.
    pub fn pair(name: &[u8], score: f64) -> [Self; 2] {
        assert!(name.len() < SHARED as usize, "a member is below 2 GiB");
        let layout = layout(name.len());
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc(layout) });
        let start = start.unwrap_or_else(|| alloc::handle_alloc_error(layout));
        // SAFETY: the layout has room for the three parts, and aligns the first two.
        unsafe {
            start.cast().write(AtomicU64::new(score.to_bits()));
            (start.add(LEN_AT).cast()).write(AtomicU32::new(name.len() as u32 | SHARED));
            ptr::copy_nonoverlapping(name.as_ptr(), start.add(NAME_AT).as_ptr(), name.len());
        }
        [Self(start), Self(start)]
    }

    #[inline]
    pub fn name(&self) -> &[u8] {
        let len = self.len_word().load(Ordering::Relaxed) & !SHARED;
        // SAFETY: the record ends with that many bytes, which never change.
        unsafe { slice::from_raw_parts(self.0.add(NAME_AT).as_ptr(), len as usize) }
    }

    #[inline]
    pub fn score(&self) -> f64 {
        f64::from_bits(self.score_word().load(Ordering::Relaxed))
    }

    #[inline]
    pub fn item(&self) -> (&[u8], f64) {
        (self.name(), self.score())
    }

    pub(super) fn heap_bytes(&self) -> usize {
        NAME_AT + self.name().len()
    }

    /// Changes it for both handles, so the member must be out of the tree.
    pub(super) fn set_score(&self, score: f64) {
        self.score_word().store(score.to_bits(), Ordering::Relaxed);
    }

    /// Whether both are handles to one record. It reads neither.
    #[inline]
    pub(super) fn is(&self, other: &Self) -> bool {
        self.0 == other.0
    }

    #[inline]
    fn score_word(&self) -> &AtomicU64 {
        // SAFETY: the record starts with one, and lives as long as this handle.
        unsafe { self.0.cast().as_ref() }
    }

    #[inline]
    fn len_word(&self) -> &AtomicU32 {
        // SAFETY: the record has one there, and lives as long as this handle.
        unsafe { self.0.add(LEN_AT).cast().as_ref() }
    }
}

impl Item for Member {
    #[inline]
    fn key(&self) -> &[u8] {
        self.name()
    }

    #[inline]
    fn prefetch(&self) {
        prefetch(self.0.as_ptr());
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        let len = self.len_word().fetch_and(!SHARED, Ordering::AcqRel);
        if len & SHARED == 0 {
            // SAFETY: the other handle is gone, and the record was allocated with this layout.
            unsafe { alloc::dealloc(self.0.as_ptr(), layout(len as usize)) };
        }
    }
}

fn layout(name_len: usize) -> Layout {
    Layout::from_size_align(NAME_AT + name_len, align_of::<AtomicU64>())
        .expect("a member is smaller than the address space")
}
