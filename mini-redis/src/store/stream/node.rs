//! A run of entries, packed in one allocation.
//!
//! ```text
//! node:   size of names, names, record...
//! record: size and flags, ms - base.ms, sequence, words, size of all that (written backwards)
//! ```
//!
//! The names are those of the first entry's fields, and an entry that has the same ones holds only
//! its values. Deleting an entry sets a flag; the memory goes when the whole node does.

use std::ops::Range;

use integer_encoding::VarInt;

use super::word::{self, Packing, Word};
use super::{Id, MOST_ENTRY_BYTES, weight};

const DELETED: u8 = 1;
const SHARES_NAMES: u8 = 2;
const FLAG_BITS: u32 = 2;

/// When a node is full. Zero is no limit.
#[derive(Clone, Copy)]
pub struct NodeLimits {
    pub entries: usize,
    pub bytes: usize,
}

#[derive(Clone)]
pub struct Node {
    /// The id of the first entry, even if that is deleted.
    base: Id,
    bytes: Vec<u8>,
    /// Where the first entry that is not deleted starts.
    start: usize,
    live: u32,
    deleted: u32,
    weight: usize,
}

impl Node {
    pub fn relocate(&mut self, moves: &mut crate::store::Moves) {
        if moves.wants(&self.bytes) {
            self.bytes = self.bytes.clone();
        }
    }

    pub fn new<W: AsRef<[u8]>>(id: Id, words: &[W], capacity: usize) -> Self {
        let names = (words.iter().step_by(2)).map(|name| Packing::new(name.as_ref()));
        let mut bytes = Vec::with_capacity(capacity);
        let size: usize = names.clone().map(Packing::size).sum();
        word::put_number(&mut bytes, size as u64);
        names.for_each(|name| name.put(&mut bytes));
        let mut node = Self {
            base: id,
            start: bytes.len(),
            bytes,
            live: 0,
            deleted: 0,
            weight: weight::of_header(words),
        };
        node.push(id, words);
        node
    }

    pub fn len(&self) -> usize {
        self.live as usize
    }

    pub fn capacity(&self) -> usize {
        self.bytes.capacity()
    }

    /// Whether an entry whose words have `size` bytes belongs in this node.
    #[inline]
    pub fn has_room(&self, size: usize, limits: NodeLimits) -> bool {
        let (live, deleted) = (self.live as usize, self.deleted as usize);
        let weight = self.weight + weight::of_count(live) + weight::of_count(deleted) + size;
        let is_below = |amount, limit| limit == 0 || amount < limit;
        is_below(live + deleted, limits.entries)
            && is_below(weight, limits.bytes)
            && weight < MOST_ENTRY_BYTES
    }

    /// `id` must be above that of every entry that is not deleted.
    #[inline]
    pub fn push<W: AsRef<[u8]>>(&mut self, id: Id, words: &[W]) {
        let shares_names = self.has_names_of(words);
        let (stored, step, flags) = match shares_names {
            true => (&words[1..], 2, SHARES_NAMES),
            false => (words, 1, 0),
        };
        let stored = (stored.iter().step_by(step)).map(|word| Packing::new(word.as_ref()));
        let ms = id.ms - self.base.ms;
        let seq = id.seq - if ms == 0 { self.base.seq } else { 0 };
        let size = ms.required_space()
            + seq.required_space()
            + stored.clone().map(Packing::size).sum::<usize>();
        let head = (size as u64) << FLAG_BITS | u64::from(flags);
        let size = head.required_space() + size;

        self.bytes.reserve(size + size.required_space());
        for number in [head, ms, seq] {
            word::put_number(&mut self.bytes, number);
        }
        stored.for_each(|word| word.put(&mut self.bytes));
        word::put_last_number(&mut self.bytes, size as u64);
        self.live += 1;
        self.weight += weight::of_entry(self.base, id, words, shares_names);
    }

    /// Gives back spare memory, and returns the size.
    pub fn seal(&mut self) -> usize {
        if self.bytes.capacity() > self.bytes.len() {
            // Shrinking in place would leave most blocks as large as they are.
            self.bytes = self.bytes.to_vec();
        }
        self.bytes.len()
    }

    pub fn entries(&self) -> impl DoubleEndedIterator<Item = StreamEntry<'_>> {
        self.records().filter(|entry| entry.flags & DELETED == 0)
    }

    /// The id of the entry that was pushed last, even if that is deleted.
    pub fn last_pushed(&self) -> Id {
        (self.records().next_back()).map_or(self.base, |entry| entry.id)
    }

    pub fn remove(&mut self, id: Id) -> bool {
        let found = self.entries().find(|entry| entry.id >= id);
        let Some(offset) = found.and_then(|entry| (entry.id == id).then_some(entry.offset)) else {
            return false;
        };
        self.remove_at(offset);
        true
    }

    pub fn remove_first(&mut self) {
        self.remove_at(self.start);
    }

    fn remove_at(&mut self, offset: usize) {
        // A varint starts with its lowest bits, which are the flags.
        self.bytes[offset] |= DELETED;
        self.live -= 1;
        self.deleted += 1;
        let first = self.entries().next();
        self.start = first.map_or(self.bytes.len(), |entry| entry.offset);
    }

    #[inline]
    fn names(&self) -> &[u8] {
        let mut bytes = &self.bytes[..];
        let size = word::take_number(&mut bytes);
        &bytes[..size as usize]
    }

    #[inline]
    fn has_names_of<W: AsRef<[u8]>>(&self, words: &[W]) -> bool {
        let mut names = self.names();
        let is_next =
            |name: &W| !names.is_empty() && word::take_word(&mut names).as_ref() == name.as_ref();
        words.iter().step_by(2).all(is_next) && names.is_empty()
    }

    fn records(&self) -> Records<'_> {
        Records {
            node: self,
            names: self.names(),
            unread: self.start..self.bytes.len(),
        }
    }
}

/// A node's entries, deleted ones included.
struct Records<'a> {
    node: &'a Node,
    names: &'a [u8],
    unread: Range<usize>,
}

impl<'a> Records<'a> {
    /// The entry at `offset`, and its size.
    #[inline]
    fn read(&self, offset: usize) -> (StreamEntry<'a>, usize) {
        let (base, mut bytes) = (self.node.base, &self.node.bytes[offset..]);
        let head = word::take_number(&mut bytes);
        let size = (head >> FLAG_BITS) as usize;
        let mut words = &bytes[..size];
        let (ms, seq) = (word::take_number(&mut words), word::take_number(&mut words));
        let entry = StreamEntry {
            id: Id::new(base.ms + ms, seq + if ms == 0 { base.seq } else { 0 }),
            flags: head as u8,
            offset,
            names: self.names,
            words,
        };
        let size = head.required_space() + size;
        (entry, size + size.required_space())
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = StreamEntry<'a>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        if self.unread.is_empty() {
            return None;
        }
        let (entry, size) = self.read(self.unread.start);
        self.unread.start += size;
        Some(entry)
    }
}

impl DoubleEndedIterator for Records<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Self::Item> {
        if self.unread.is_empty() {
            return None;
        }
        let mut bytes = &self.node.bytes[..self.unread.end];
        let size = word::take_last_number(&mut bytes) as usize;
        self.unread.end = bytes.len() - size;
        Some(self.read(self.unread.end).0)
    }
}

/// An entry, borrowed from its node.
#[derive(Clone, Copy)]
pub struct StreamEntry<'a> {
    pub id: Id,
    flags: u8,
    offset: usize,
    names: &'a [u8],
    words: &'a [u8],
}

impl<'a> StreamEntry<'a> {
    /// Each field's name and value, in the order in which they were given.
    #[inline]
    pub fn fields(self) -> impl Iterator<Item = (Word<'a>, Word<'a>)> {
        let (mut names, mut words) = (self.names, self.words);
        std::iter::from_fn(move || {
            if words.is_empty() {
                return None;
            }
            let name = match self.flags & SHARES_NAMES {
                0 => word::take_word(&mut words),
                _ => word::take_word(&mut names),
            };
            Some((name, word::take_word(&mut words)))
        })
    }
}
