//! A key, its value and its deadline, in one allocation behind one pointer.
//!
//! ```text
//! header (8) | key length (4, if 255 or more) | key | payload | deadline (12, if any)
//! ```
//!
//! The payload is the value itself (a string, or a packed collection), or a pointer to an
//! [`Object`] for a value that has outgrown that.

#![allow(unsafe_code)]

use std::alloc::{self, Layout};
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::slice;

use super::Moves;
use super::object::{Kind, Object};
use super::prefetch::{prefetch, prefetch_slice};
use super::table::Item;

/// The most bytes that a payload can have.
pub const MOST_INLINE: usize = (1 << 24) - 1;

const HEADER: usize = size_of::<Header>();
const LONG_KEY: u8 = u8::MAX;
const POINTER: usize = size_of::<*mut Object>();
const DEADLINE: usize = size_of::<Deadline>();

// The flags of a header, above the bits of `Kind::MASK`.
const HAS_DEADLINE: u8 = 1 << 3;
const HAS_OBJECT: u8 = 1 << 4;
const FORM_SHIFT: u8 = 5;

#[repr(C)]
struct Header {
    flags: u8,
    access: [u8; 3],
    key_len: u8,
    payload_len: [u8; 3],
}

/// When a key expires, and where its database lists it.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub(super) struct Deadline {
    pub at: i64,
    pub index: u32,
}

/// Always points at an initialised allocation of `size()` bytes, laid out as its header says. With
/// `HAS_OBJECT`, the payload is a `Box<Object>` that the entry owns.
pub struct Entry(NonNull<u8>);

// SAFETY: an entry owns its allocation and its object, which is `Send`, as a `Box` would.
unsafe impl Send for Entry where Object: Send {}

impl Entry {
    /// How many of its bytes [`Item::prefetch`] loads. Even so few often straddle two cache lines.
    pub(super) const PREFETCHED: usize = 48;

    /// # Panics
    /// If the payload is longer than [`MOST_INLINE`].
    pub fn new(key: &[u8], kind: Kind, payload: &[u8]) -> Self {
        let key_len = u32::try_from(key.len()).expect("a key is shorter than 4 GiB");
        let short_len = u8::try_from(key_len).unwrap_or(LONG_KEY);
        let long_len = key_len.to_ne_bytes();
        let long_len = &long_len[..if short_len == LONG_KEY { 4 } else { 0 }];
        let [a, b, c] = to_u24(payload.len());
        let header = [kind.to_bits(), 0, 0, 0, short_len, a, b, c];

        let layout = layout(HEADER + long_len.len() + key.len() + payload.len());
        // SAFETY: the size is not zero.
        let start = allocated(unsafe { alloc::alloc(layout) }, layout);
        let mut next = start.as_ptr();
        for part in [&header[..], long_len, key, payload] {
            // SAFETY: the parts' lengths add up to the new allocation's size.
            unsafe {
                ptr::copy_nonoverlapping(part.as_ptr(), next, part.len());
                next = next.add(part.len());
            }
        }
        Self(start)
    }

    pub fn with_object(key: &[u8], object: Object) -> Self {
        let mut entry = Self::new(key, object.kind(), &[0; POINTER]);
        entry.set_object(object);
        entry
    }

    /// A copy of the value under another key, with no deadline.
    pub fn copy_as(&self, key: &[u8]) -> Self {
        let mut copy = match self.object() {
            Some(object) => Self::with_object(key, object.clone()),
            None => Self::new(key, self.kind(), self.inline()),
        };
        copy.set_form(self.form());
        copy
    }

    /// The value under another key, with no deadline. An object is moved and not copied.
    pub fn rename(mut self, key: &[u8]) -> Self {
        let mut renamed = match self.take_object() {
            Some(object) => Self::with_object(key, *object),
            None => Self::new(key, self.kind(), self.inline()),
        };
        renamed.set_form(self.form());
        renamed.set_access(self.access());
        renamed
    }

    #[inline]
    pub fn key(&self) -> &[u8] {
        self.bytes(self.key_range())
    }

    #[inline]
    pub fn kind(&self) -> Kind {
        Kind::from_bits(self.header().flags & Kind::MASK).expect("a header holds a kind")
    }

    /// Three bits that are the value type's own, to tell its forms apart. They start at 0.
    pub fn form(&self) -> u8 {
        self.header().flags >> FORM_SHIFT
    }

    pub fn set_form(&mut self, form: u8) {
        let flags = &mut self.header_mut().flags;
        *flags = *flags & ((1 << FORM_SHIFT) - 1) | form << FORM_SHIFT;
    }

    /// 24 bits that record when, or how often, the key was used.
    #[inline]
    pub fn access(&self) -> u32 {
        from_u24(self.header().access) as u32
    }

    #[inline]
    pub fn set_access(&mut self, access: u32) {
        let [a, b, c, _] = access.to_le_bytes();
        self.header_mut().access = [a, b, c];
    }

    /// The value's bytes. They are empty if the value is an object.
    #[inline]
    pub fn inline(&self) -> &[u8] {
        self.bytes(self.inline_range())
    }

    pub fn inline_mut(&mut self) -> &mut [u8] {
        let range = self.inline_range();
        // SAFETY: the range is in the allocation, and holds no length, flag or pointer.
        unsafe { slice::from_raw_parts_mut(self.at(range.start), range.len()) }
    }

    /// Replaces `range` of the inline bytes by `len` zeros, and returns those to be filled in. An
    /// object is dropped first, leaving no bytes.
    ///
    /// # Panics
    /// If the range is out of bounds, or the result is longer than [`MOST_INLINE`].
    pub fn splice(&mut self, range: Range<usize>, len: usize) -> &mut [u8] {
        drop(self.take_object());
        let payload = self.payload_range();
        assert!(range.start <= range.end && range.end <= payload.len());
        assert!(len <= MOST_INLINE);
        let new_len = to_u24(payload.len() - range.len() + len);
        self.replace_raw(payload.start + range.start..payload.start + range.end, len);
        self.header_mut().payload_len = new_len;
        &mut self.inline_mut()[range.start..][..len]
    }

    /// Replaces the value, and keeps the key and deadline. At the same size it allocates nothing.
    #[inline]
    pub fn set_inline(&mut self, kind: Kind, payload: &[u8]) {
        if self.has(HAS_OBJECT) || self.payload_range().len() != payload.len() {
            self.splice(0..self.inline().len(), payload.len());
        }
        self.inline_mut().copy_from_slice(payload);
        let flags = &mut self.header_mut().flags;
        *flags = *flags & HAS_DEADLINE | kind.to_bits();
    }

    /// Replaces the value, and keeps the key and deadline.
    pub fn set_object(&mut self, object: Object) {
        self.set_inline(object.kind(), &[0; POINTER]);
        let place = self.at(self.payload_range().start).cast::<*mut Object>();
        // SAFETY: the payload has just been given the size of a pointer.
        unsafe { place.write_unaligned(Box::into_raw(Box::new(object))) };
        self.header_mut().flags |= HAS_OBJECT;
    }

    #[inline]
    pub fn object(&self) -> Option<&Object> {
        // SAFETY: the entry owns the object, and is borrowed for as long.
        self.object_pointer().map(|object| unsafe { &*object })
    }

    #[inline]
    pub fn object_mut(&mut self) -> Option<&mut Object> {
        // SAFETY: the entry owns the object, and is mutably borrowed for as long.
        self.object_pointer().map(|object| unsafe { &mut *object })
    }

    /// Takes the object out, and leaves an empty inline value.
    pub fn take_object(&mut self) -> Option<Box<Object>> {
        let object = self.object_pointer()?;
        self.header_mut().flags &= !HAS_OBJECT;
        self.splice(0..POINTER, 0);
        // SAFETY: the pointer came from `Box::into_raw`, and the entry has just forgotten it.
        Some(unsafe { Box::from_raw(object) })
    }

    /// When the key expires, in Unix milliseconds.
    #[inline]
    pub fn expires_at(&self) -> Option<i64> {
        self.deadline().map(|deadline| deadline.at)
    }

    #[inline]
    pub(super) fn deadline(&self) -> Option<Deadline> {
        self.has(HAS_DEADLINE).then(|| {
            // SAFETY: `HAS_DEADLINE` says that one follows the payload, and it needs no alignment.
            unsafe { self.at(self.payload_range().end).cast::<Deadline>().read() }
        })
    }

    /// Starts loading its inline value. It waits for the header, so prefetch that well before.
    #[inline]
    pub fn prefetch_value(&self) {
        /// Past this, the processor has noticed that a value is being read, and loads the rest itself.
        const MOST_BYTES: usize = 1024;
        let value = self.inline();
        prefetch_slice(&value[..value.len().min(MOST_BYTES)]);
        // The deadline is at the far end.
        prefetch(self.at(self.size() - 1));
    }

    pub(super) fn set_deadline(&mut self, deadline: Option<Deadline>) {
        let start = self.payload_range().end;
        if self.has(HAS_DEADLINE) != deadline.is_some() {
            self.replace_raw(start..self.size(), deadline.map_or(0, |_| DEADLINE));
            self.header_mut().flags ^= HAS_DEADLINE;
        }
        if let Some(deadline) = deadline {
            // SAFETY: there is room for a deadline after the payload, and it needs no alignment.
            unsafe { self.at(start).cast::<Deadline>().write(deadline) };
        }
    }

    /// Moves it, and the head of its object, to other blocks if `moves` wants that.
    pub(super) fn relocate(&mut self, moves: &mut Moves) {
        if !moves.wants(self.bytes(0..HEADER)) {
            return;
        }
        if let Some(object) = self.take_object() {
            let form = self.form();
            self.set_object(*object);
            self.set_form(form);
        }
        let (old, layout) = (self.0.as_ptr(), layout(self.size()));
        // SAFETY: both blocks have this layout, and nothing else points to the old one.
        unsafe {
            self.0 = allocated(alloc::alloc(layout), layout);
            ptr::copy_nonoverlapping(old, self.0.as_ptr(), layout.size());
            alloc::dealloc(old, layout);
        }
    }

    /// The size of the allocation, without any object.
    #[inline]
    pub fn size(&self) -> usize {
        self.payload_range().end + if self.has(HAS_DEADLINE) { DEADLINE } else { 0 }
    }

    /// Replaces `range` of the allocation by `len` zeros. The caller must then make the header
    /// agree with the new size, before anything can panic.
    fn replace_raw(&mut self, range: Range<usize>, len: usize) {
        let old_size = self.size();
        let (new_size, tail) = (old_size - range.len() + len, old_size - range.end);
        let new_layout = layout(new_size);
        let reallocate = |start: NonNull<u8>| {
            // SAFETY: `start` was allocated with this layout, and `new_size` makes a valid one.
            let moved = unsafe { alloc::realloc(start.as_ptr(), layout(old_size), new_size) };
            allocated(moved, new_layout)
        };
        if new_size > old_size {
            self.0 = reallocate(self.0);
        }
        // SAFETY: the allocation has the larger of the two sizes, which covers both ends of the
        // move and the new bytes.
        unsafe {
            ptr::copy(self.at(range.end), self.at(range.start + len), tail);
            ptr::write_bytes(self.at(range.start), 0, len);
        }
        if new_size < old_size {
            self.0 = reallocate(self.0);
        }
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: the allocation starts with a header, which needs no alignment.
        unsafe { self.0.cast().as_ref() }
    }

    #[inline]
    fn header_mut(&mut self) -> &mut Header {
        // SAFETY: as in `header`.
        unsafe { self.0.cast().as_mut() }
    }

    #[inline]
    fn has(&self, flag: u8) -> bool {
        self.header().flags & flag != 0
    }

    #[inline]
    fn at(&self, offset: usize) -> *mut u8 {
        self.0.as_ptr().wrapping_add(offset)
    }

    /// `range` must be the header, or come from one of the methods below.
    #[inline]
    fn bytes(&self, range: Range<usize>) -> &[u8] {
        // SAFETY: those ranges are in the allocation.
        unsafe { slice::from_raw_parts(self.at(range.start), range.end - range.start) }
    }

    #[inline]
    fn key_range(&self) -> Range<usize> {
        match self.header().key_len {
            LONG_KEY => {
                // SAFETY: `LONG_KEY` says that the length follows the header.
                let len = unsafe { self.at(HEADER).cast::<u32>().read_unaligned() };
                HEADER + 4..HEADER + 4 + len as usize
            }
            len => HEADER..HEADER + usize::from(len),
        }
    }

    #[inline]
    fn payload_range(&self) -> Range<usize> {
        let start = self.key_range().end;
        start..start + from_u24(self.header().payload_len)
    }

    #[inline]
    fn inline_range(&self) -> Range<usize> {
        if self.has(HAS_OBJECT) {
            0..0
        } else {
            self.payload_range()
        }
    }

    #[inline]
    fn object_pointer(&self) -> Option<*mut Object> {
        self.has(HAS_OBJECT).then(|| {
            let place = self.at(self.payload_range().start).cast::<*mut Object>();
            // SAFETY: `HAS_OBJECT` says that the payload is a pointer.
            unsafe { place.read_unaligned() }
        })
    }
}

impl Item for Entry {
    #[inline]
    fn key(&self) -> &[u8] {
        self.key()
    }

    #[inline]
    fn prefetch(&self) {
        prefetch(self.at(0));
        prefetch(self.at(Self::PREFETCHED - 1));
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        if let Some(object) = self.object_pointer() {
            // SAFETY: the pointer came from `Box::into_raw`, and is not used again.
            drop(unsafe { Box::from_raw(object) });
        }
        // SAFETY: the allocation has this layout, and is not used again.
        unsafe { alloc::dealloc(self.0.as_ptr(), layout(self.size())) };
    }
}

fn layout(size: usize) -> Layout {
    Layout::array::<u8>(size).expect("an entry is smaller than the address space")
}

fn allocated(pointer: *mut u8, layout: Layout) -> NonNull<u8> {
    NonNull::new(pointer).unwrap_or_else(|| alloc::handle_alloc_error(layout))
}

#[inline]
fn to_u24(len: usize) -> [u8; 3] {
    assert!(len <= MOST_INLINE, "an inline value is below 16 MiB");
    let [a, b, c, _] = (len as u32).to_le_bytes();
    [a, b, c]
}

#[inline]
fn from_u24([a, b, c]: [u8; 3]) -> usize {
    u32::from_le_bytes([a, b, c, 0]) as usize
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    #[test]
    fn every_change_keeps_the_other_parts() {
        let mut random = fastrand::Rng::with_seed(3);
        for key_len in [0, 1, 254, 255, 256, 70_000] {
            let key = vec![b'k'; key_len];
            let mut entry = Entry::new(&key, Kind::String, b"");
            let shared = Arc::new(b"object".to_vec());
            let (mut inline, mut deadline, mut has_object) = (Vec::new(), None, false);
            for step in 0..2_000 {
                let bytes = vec![step as u8; random.usize(..40)];
                match random.u8(..6) {
                    0 => {
                        entry.set_inline(Kind::String, &bytes);
                        (inline, has_object) = (bytes, false);
                    }
                    1 => {
                        entry.set_object(Object::String(shared.clone()));
                        (inline, has_object) = (Vec::new(), true);
                    }
                    2 => {
                        deadline = random.bool().then_some(step);
                        entry.set_deadline(deadline.map(|at| Deadline { at, index: 9 }));
                    }
                    _ => {
                        let end = random.usize(..=inline.len());
                        let range = random.usize(..=end)..end;
                        (entry.splice(range.clone(), bytes.len())).copy_from_slice(&bytes);
                        inline.splice(range, bytes);
                        has_object = false;
                    }
                }
                assert_eq!((entry.key(), entry.inline()), (&key[..], &inline[..]));
                assert_eq!(entry.expires_at(), deadline);
                assert_eq!(entry.object().is_some(), has_object);
                assert_eq!(Arc::strong_count(&shared), 1 + usize::from(has_object));
            }
            drop(entry.rename(b"other"));
            assert_eq!(Arc::strong_count(&shared), 1);
        }
    }
}
