//! A sequence of strings in one buffer, at a cost of one byte each.
//!
//! ```text
//! count (2) | seam | body | seam | body | ... | seam
//! ```
//!
//! An element has a one-byte *tag*, which tells how to read its body. A *seam* is the XOR of the
//! tags on its two sides, with 0 beyond the ends. So whoever comes from one side learns the tag on
//! the other, and the same byte serves walks in both directions.

mod element;
#[cfg(test)]
mod tests;

use std::ops::Range;

pub use element::{Element, Word};
pub(super) use element::{integer_width, read_integer, write_integer};

use super::Entry;

/// Whatever the config says, a collection stops being packed at this size, since every operation on
/// it may read or move all of it.
pub const MOST_BYTES: usize = 128 * 1024;
const MOST_ELEMENTS: usize = u16::MAX as usize;

const COUNT: usize = size_of::<u16>();
const EMPTY: &[u8] = &[0; COUNT + 1];

/// Where a sequence is kept. No bytes at all are an empty sequence.
pub trait Buffer {
    fn bytes(&self) -> &[u8];

    /// Replaces `range` by `len` bytes that are yet to be written, and returns the whole.
    fn resize_range(&mut self, range: Range<usize>, len: usize) -> &mut [u8];
}

impl Buffer for Entry {
    #[inline]
    fn bytes(&self) -> &[u8] {
        self.inline()
    }

    fn resize_range(&mut self, range: Range<usize>, len: usize) -> &mut [u8] {
        if range.len() != len {
            self.splice(range, len);
        }
        self.inline_mut()
    }
}

/// A run of neighbouring elements, and an iterator over them.
#[derive(Clone)]
pub struct Packed<'a> {
    bytes: &'a [u8],
    span: Span,
}

/// Where a run is. It borrows nothing, so that it can be [replaced](splice), and it is good until
/// the buffer changes.
#[derive(Clone, Copy)]
pub struct Span {
    /// The offsets of the first and last seams.
    start: usize,
    end: usize,
    /// The tags just outside them.
    before: u8,
    after: u8,
    len: usize,
}

impl<'a> Packed<'a> {
    #[inline]
    pub fn of(buffer: &'a impl Buffer) -> Self {
        Self::new(buffer.bytes())
    }

    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        let bytes = if bytes.is_empty() { EMPTY } else { bytes };
        let span = Span {
            start: COUNT,
            end: bytes.len() - 1,
            before: 0,
            after: 0,
            len: u16::from_le_bytes([bytes[0], bytes[1]]).into(),
        };
        Self { bytes, span }
    }

    #[inline]
    pub fn span(&self) -> Span {
        self.span
    }

    /// The size of a buffer that holds just this run.
    #[inline]
    pub fn size(&self) -> usize {
        EMPTY.len() + self.span.end - self.span.start
    }

    /// The first `index` elements, and the rest. It walks from the nearer end.
    #[inline]
    pub fn split_at(self, index: usize) -> (Self, Self) {
        let (mut front, mut back) = (self.clone(), self);
        let rest = front.len() - index;
        if index <= rest {
            (0..index).for_each(|_| _ = back.next());
            front.span.end = back.span.start;
            front.span.after = back.bytes[back.span.start] ^ back.span.before;
            front.span.len = index;
        } else {
            (0..rest).for_each(|_| _ = front.next_back());
            back.span.start = front.span.end;
            back.span.before = front.bytes[front.span.end] ^ front.span.after;
            back.span.len = rest;
        }
        (front, back)
    }

    #[inline]
    pub fn slice(self, range: Range<usize>) -> Self {
        self.split_at(range.end).0.split_at(range.start).1
    }

    /// Takes the elements in groups of `width`, and finds the group that starts with `wanted`.
    #[inline]
    pub fn find_group(mut self, width: usize, wanted: Element<'_>) -> Option<Self> {
        loop {
            let from_here = self.clone();
            if self.next()? == wanted {
                return Some(from_here.split_at(width).0);
            }
            (1..width).for_each(|_| _ = self.next());
        }
    }

    /// Whether adding these would keep the run within [`within_limits`].
    pub fn has_room_for(&self, elements: &[Element<'_>]) -> bool {
        let added: usize = elements.iter().map(|element| element.size()).sum();
        within_limits(self.len() + elements.len(), self.size() + added)
    }
}

/// Whether so many elements, of so many bytes in all, may share a buffer.
#[inline]
pub fn within_limits(len: usize, size: usize) -> bool {
    len <= MOST_ELEMENTS && size <= MOST_BYTES
}

impl<'a> Iterator for Packed<'a> {
    type Item = Element<'a>;

    #[inline(always)]
    fn next(&mut self) -> Option<Element<'a>> {
        let span = &mut self.span;
        span.len = span.len.checked_sub(1)?;
        let tag = self.bytes[span.start] ^ span.before;
        let rest = &self.bytes[span.start + 1..];
        let body = &rest[..element::body_len(tag, || rest.first_chunk())];
        span.start += 1 + body.len();
        span.before = tag;
        Some(Element::read(tag, body))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.span.len, Some(self.span.len))
    }
}

impl<'a> DoubleEndedIterator for Packed<'a> {
    #[inline(always)]
    fn next_back(&mut self) -> Option<Element<'a>> {
        let span = &mut self.span;
        span.len = span.len.checked_sub(1)?;
        let tag = self.bytes[span.end] ^ span.after;
        let rest = &self.bytes[..span.end];
        let body = &rest[rest.len() - element::body_len(tag, || rest.last_chunk())..];
        span.end -= 1 + body.len();
        span.after = tag;
        Some(Element::read(tag, body))
    }
}

impl ExactSizeIterator for Packed<'_> {}

/// Replaces a run by `elements`.
///
/// # Panics
/// If that makes more elements than [`within_limits`] allows.
#[inline]
pub fn splice<'a>(
    buffer: &mut impl Buffer,
    span: Span,
    elements: impl IntoIterator<Item = Element<'a>, IntoIter: Clone>,
) {
    if buffer.bytes().is_empty() {
        buffer.resize_range(0..0, EMPTY.len()).fill(0);
    }
    let elements = elements.into_iter();
    let (mut count, mut size) = (Packed::of(buffer).len() - span.len, 0);
    for element in elements.clone() {
        count += 1;
        size += element.size();
    }
    let count = u16::try_from(count).expect("the caller has checked the limits");

    let bytes = buffer.resize_range(span.start..span.end + 1, size + 1);
    bytes[..COUNT].copy_from_slice(&count.to_le_bytes());
    let (mut seam, mut before) = (span.start, span.before);
    for element in elements {
        let next_seam = seam + element.size();
        let tag = element.write(&mut bytes[seam + 1..next_seam]);
        bytes[seam] = before ^ tag;
        (seam, before) = (next_seam, tag);
    }
    bytes[seam] = before ^ span.after;
}

/// Adds elements at the end, as [`splice`] would.
pub fn extend<'a>(
    buffer: &mut impl Buffer,
    elements: impl IntoIterator<Item = Element<'a>, IntoIter: Clone>,
) {
    let whole = Packed::of(buffer);
    let len = whole.len();
    let end = whole.split_at(len).1.span();
    splice(buffer, end, elements);
}
