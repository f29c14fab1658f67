//! A small sorted set, in its entry's own bytes.
//!
//! ```text
//! count (2) | for each member, in order: name's length (1 or 3) | name | score (1 to 9)
//! ```
//!
//! No bytes at all are an empty set too, which is how a new key starts.

use std::ops::Range;

use arrayvec::ArrayVec;

use crate::store::Entry;
use crate::store::packed::{integer_width, read_integer, write_integer};

/// The most bytes, whatever the configuration says. It keeps every operation short, and counts and
/// lengths within 16 bits.
const MOST_BYTES: usize = u16::MAX as usize;

const HEADER: usize = size_of::<u16>();

/// In place of a name's length, says that two more bytes have it.
const LONG_NAME: u8 = u8::MAX;

/// A score's first byte is the score itself up to this. Above, the excess is how many bytes follow:
/// up to seven of an integer, or eight of a double.
const LARGEST_TINY: u8 = u8::MAX - 8;

/// The most bytes that a member takes beside its name.
const MOST_OVERHEAD: usize = 3 + 9;

pub fn len(bytes: &[u8]) -> usize {
    (bytes.first_chunk()).map_or(0, |&count| u16::from_le_bytes(count).into())
}

/// Whether a member with this name could be added.
pub fn has_room(bytes: &[u8], name: &[u8]) -> bool {
    bytes.len().max(HEADER) + name.len() + MOST_OVERHEAD <= MOST_BYTES
}

/// Walks the members, and knows where it is.
#[derive(Clone)]
pub struct Reader<'a> {
    bytes: &'a [u8],
    offset: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let offset = HEADER;
        Self { bytes, offset }
    }

    pub fn skipping(mut self, count: usize) -> Self {
        (0..count).for_each(|_| _ = self.next_encoded());
        self
    }

    /// The next name, and its score as it is stored.
    #[inline]
    fn next_encoded(&mut self) -> Option<(&'a [u8], &'a [u8])> {
        let (name, rest) = match self.bytes.get(self.offset..)? {
            [LONG_NAME, low, high, rest @ ..] => {
                rest.split_at(u16::from_le_bytes([*low, *high]).into())
            }
            [len, rest @ ..] => rest.split_at(usize::from(*len)),
            [] => return None,
        };
        let (score, rest) = rest.split_at(1 + usize::from(rest[0].saturating_sub(LARGEST_TINY)));
        self.offset = self.bytes.len() - rest.len();
        Some((name, score))
    }
}

impl<'a> Iterator for Reader<'a> {
    type Item = (&'a [u8], f64);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (name, score) = self.next_encoded()?;
        Some((name, decode_score(score)))
    }
}

pub struct Found {
    pub rank: usize,
    pub score: f64,
    /// The bytes that the member takes.
    pub place: Range<usize>,
}

#[inline]
pub fn find(bytes: &[u8], name: &[u8]) -> Option<Found> {
    let (mut reader, mut rank) = (Reader::new(bytes), 0);
    loop {
        let start = reader.offset;
        let (other, score) = reader.next_encoded()?;
        // Names tend to share their beginning, and seldom their end.
        if other.last() == name.last() && other == name {
            let (score, place) = (decode_score(score), start..reader.offset);
            return Some(Found { rank, score, place });
        }
        rank += 1;
    }
}

/// The name must be new, and there must be [room](has_room).
pub fn insert(entry: &mut Entry, name: &[u8], score: f64) {
    let count = len(entry.inline());
    if entry.inline().is_empty() {
        entry.splice(0..0, HEADER);
    }
    let mut reader = Reader::new(entry.inline());
    let mut offset = reader.offset;
    while (reader.next()).is_some_and(|(other, its_score)| (its_score, other) < (score, name)) {
        offset = reader.offset;
    }
    let parts = [&encode_len(name)[..], name, &encode_score(score)];
    let mut room = entry.splice(offset..offset, parts.iter().map(|part| part.len()).sum());
    for part in parts {
        let (here, rest) = room.split_at_mut(part.len());
        here.copy_from_slice(part);
        room = rest;
    }
    set_len(entry.inline_mut(), count + 1);
}

/// Removes the `count` members that take up `place`.
pub fn remove(entry: &mut Entry, place: Range<usize>, count: usize) {
    let left = len(entry.inline()) - count;
    entry.splice(place, 0);
    set_len(entry.inline_mut(), left);
}

/// The bytes that the members at these ranks take.
pub fn place_of(bytes: &[u8], ranks: &Range<usize>) -> Range<usize> {
    let reader = Reader::new(bytes).skipping(ranks.start);
    reader.offset..reader.skipping(ranks.len()).offset
}

/// Packs members that are in order, unless they take too many bytes.
pub fn pack(items: &[(&[u8], f64)]) -> Option<Vec<u8>> {
    // Room for short names, which most are.
    let mut bytes = Vec::with_capacity(HEADER + 32 * items.len());
    bytes.resize(HEADER, 0);
    for &(name, score) in items {
        if !has_room(&bytes, name) {
            return None;
        }
        for part in [&encode_len(name)[..], name, &encode_score(score)] {
            bytes.extend_from_slice(part);
        }
    }
    set_len(&mut bytes, items.len());
    Some(bytes)
}

fn set_len(bytes: &mut [u8], count: usize) {
    bytes[..HEADER].copy_from_slice(&(count as u16).to_le_bytes());
}

fn encode_len(name: &[u8]) -> ArrayVec<u8, 3> {
    match (name.len() as u16).to_le_bytes() {
        [short, 0] if short != LONG_NAME => [short].into_iter().collect(),
        [low, high] => [LONG_NAME, low, high].into(),
    }
}

/// -0 becomes 0, as it does in Redis's small sorted sets.
fn encode_score(score: f64) -> ArrayVec<u8, 9> {
    let (integer, mut encoded) = (score as i64, ArrayVec::new());
    let is_integer = integer as f64 == score;
    if is_integer && (0..=LARGEST_TINY.into()).contains(&integer) {
        encoded.push(integer as u8);
        return encoded;
    }
    let width = if is_integer {
        integer_width(integer)
    } else {
        8
    };
    encoded.push(LARGEST_TINY + width as u8);
    encoded.extend(score.to_le_bytes());
    if width < 8 {
        encoded.truncate(1 + width);
        write_integer(integer, &mut encoded[1..]);
    }
    encoded
}

#[inline]
fn decode_score(encoded: &[u8]) -> f64 {
    match &encoded[1..] {
        [] => encoded[0].into(),
        rest => (rest.try_into()).map_or_else(|_| read_integer(rest) as f64, f64::from_le_bytes),
    }
}
