//! The parts that replies about streams are made of.

use crate::resp::{MOST_REPLY_BYTES, Reply};
use crate::store::stream::{Id, StreamEntry};

/// More than an id, or the headers around a list of entries, can take.
const SMALL_PART: usize = 64;

#[inline]
pub fn id(reply: &mut Reply, id: Id) {
    reply.bulk(id.text().as_bytes());
}

pub fn entry(reply: &mut Reply, entry: StreamEntry<'_>) {
    reply.array(2);
    id(reply, entry.id);
    reply.array(2 * entry.fields().count());
    for (name, value) in entry.fields() {
        reply.bulk(name);
        reply.bulk(value);
    }
}

/// An array of entries. Returns its length.
pub fn entries<'a>(reply: &mut Reply, entries: impl Iterator<Item = StreamEntry<'a>>) -> usize {
    array_of(reply, entries, entry)
}

/// An array whose length is not known beforehand. Returns that length.
pub fn array_of<T>(
    reply: &mut Reply,
    items: impl Iterator<Item = T>,
    mut write: impl FnMut(&mut Reply, T),
) -> usize {
    let (start, mut len) = (reply.mark(), 0);
    for item in items {
        write(reply, item);
        len += 1;
        if reply.is_overflowing() {
            break;
        }
    }
    reply.insert_at(start, |reply| reply.array(len));
    len
}

/// Writes a part of a reply, unless that leaves no room for the headers and `ids_to_come` ids.
///
/// A command that hands entries out stops at the first that does not fit. An error in place of its
/// reply would lose those that it had already marked as delivered.
pub fn if_room(reply: &mut Reply, ids_to_come: usize, write: impl FnOnce(&mut Reply)) -> bool {
    let start = reply.mark();
    write(reply);
    let fits = reply.copied_len() + SMALL_PART * (2 + ids_to_come) <= MOST_REPLY_BYTES;
    if !fits {
        reply.rewind(start);
    }
    fits
}
