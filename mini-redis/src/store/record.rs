//! A byte string in the space of one pointer, for the slots of a table.
//!
//! ```text
//! short:  the pointer's own bytes: the lowest is length * 2 + 1, and the rest are the string
//! other:  an even pointer to   length (1) | length (8, if 255 or more) | string
//! ```

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ops::{Deref, DerefMut};
use std::{ptr, slice};

use super::Moves;
use super::prefetch::prefetch;
use super::table::Item;

const POINTER: usize = size_of::<usize>();
/// Where a short string starts among the pointer's bytes.
const SHORT_START: usize = cfg!(target_endian = "little") as usize;
const LONG: u8 = u8::MAX;

/// Unless it is odd, the pointer owns an initialised allocation of `layout(len)`.
pub struct Record(*mut u8);

// SAFETY: a record owns its bytes, as a `Box<[u8]>` would.
unsafe impl Send for Record {}

impl Record {
    /// The parts, end to end.
    #[inline]
    pub fn new(parts: &[&[u8]]) -> Self {
        let mut record = Self::zeroed(parts.iter().map(|part| part.len()).sum());
        let (bytes, mut offset) = (&mut *record, 0);
        for part in parts {
            bytes[offset..][..part.len()].copy_from_slice(part);
            offset += part.len();
        }
        record
    }

    /// The size of its allocation, if it has one.
    pub fn heap_bytes(&self) -> usize {
        if self.is_short() {
            return 0;
        }
        layout(self.len()).size()
    }

    pub(super) fn relocate(&mut self, moves: &mut Moves) {
        if !self.is_short() && moves.wants(self) {
            *self = self.clone();
        }
    }

    #[inline]
    fn zeroed(len: usize) -> Self {
        if len < POINTER {
            return Self(ptr::without_provenance_mut(len << 1 | 1));
        }
        let layout = layout(len);
        // SAFETY: the size is not zero.
        let start = unsafe { alloc::alloc_zeroed(layout) };
        if start.is_null() {
            alloc::handle_alloc_error(layout);
        }
        // SAFETY: the layout has room for this header.
        unsafe {
            start.write(u8::try_from(len).unwrap_or(LONG));
            if len >= LONG.into() {
                start.add(1).cast::<usize>().write_unaligned(len);
            }
        }
        Self(start)
    }

    #[inline]
    fn is_short(&self) -> bool {
        self.0.addr() & 1 == 1
    }

    /// The string's start and length. `own` is the address of `self`.
    #[inline]
    fn locate(&self, own: *mut u8) -> (*mut u8, usize) {
        if self.is_short() {
            return (own.wrapping_add(SHORT_START), (self.0.addr() & 0xff) >> 1);
        }
        // SAFETY: the allocation starts with the header that `zeroed` wrote.
        let len = unsafe {
            match self.0.read() {
                LONG => self.0.add(1).cast::<usize>().read_unaligned(),
                len => len.into(),
            }
        };
        (self.0.wrapping_add(header_len(len)), len)
    }
}

#[inline]
fn header_len(len: usize) -> usize {
    if len < LONG.into() { 1 } else { 1 + POINTER }
}

#[inline]
fn layout(len: usize) -> Layout {
    Layout::from_size_align(header_len(len) + len, 2)
        .expect("a record is smaller than the address space")
}

impl Deref for Record {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        let (start, len) = self.locate(ptr::from_ref(self).cast_mut().cast());
        // SAFETY: the bytes are in `self` or in its allocation, and `self` is borrowed for as long.
        unsafe { slice::from_raw_parts(start, len) }
    }
}

impl DerefMut for Record {
    #[inline]
    fn deref_mut(&mut self) -> &mut [u8] {
        let own = ptr::from_mut(self);
        // SAFETY: as in `deref`, and the borrow is exclusive. The bytes hold no length.
        unsafe {
            let (start, len) = (*own).locate(own.cast());
            slice::from_raw_parts_mut(start, len)
        }
    }
}

impl Item for Record {
    #[inline]
    fn key(&self) -> &[u8] {
        self
    }

    #[inline]
    fn prefetch(&self) {
        if !self.is_short() {
            prefetch(self.0);
        }
    }
}

impl Default for Record {
    fn default() -> Self {
        Self::new(&[])
    }
}

impl Clone for Record {
    fn clone(&self) -> Self {
        Self::new(&[self])
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if !self.is_short() {
            // SAFETY: the allocation has this layout, and is not used again.
            unsafe { alloc::dealloc(self.0, layout(self.len())) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_is_kept_and_can_be_overwritten() {
        for len in (0..300).chain([70_000]) {
            let bytes: Vec<u8> = (0..len).map(|index| !index as u8).collect();
            let mut record = Record::new(&[&bytes[..len / 2], &bytes[len / 2..]]);
            let copy = record.clone();
            record.fill(0xfe);
            assert_eq!((&*copy, &*record), (&bytes[..], &vec![0xfe; len][..]));
            assert_eq!(record.heap_bytes() == 0, len < POINTER);
        }
    }
}
