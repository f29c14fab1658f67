//! Loading what some requests will read, before they run: first their keys, and then the parts of their
//! values. It only guesses. A wrong guess wastes a load, and changes nothing.

use arrayvec::ArrayVec;

use super::sorted_set::SortedSet;
use super::{Entry, Key, MOST_PREFETCHED, Object, Table};

/// A request, as far as a guess needs it.
#[derive(Clone, Copy)]
pub struct Lookup<'a> {
    pub keys: &'a Table<Entry>,
    /// The hash of its key.
    pub hash: u64,
    /// The words after its key, if they are at hand.
    pub rest: &'a [&'a [u8]],
}

/// Starts loading what the first [`MOST_PREFETCHED`] of these requests will read.
#[inline]
pub fn load_ahead<'a>(lookups: impl Iterator<Item = Lookup<'a>>) {
    let (mut rests, mut entries) = (
        ArrayVec::<_, MOST_PREFETCHED>::new(),
        ArrayVec::<_, MOST_PREFETCHED>::new(),
    );
    let hashes = lookups.map(|Lookup { keys, hash, rest }| {
        rests.push(rest);
        (keys, hash)
    });
    Table::prefetch_with(hashes, |index, entry| entries.push((entry, index)));

    // Looking at an entry stalls until it has loaded. Requests that come together are mostly alike, so if
    // the first entry is small, the others are not looked at.
    let is_loaded =
        |entry: &Entry| entry.object().is_none() && entry.size() <= 2 * Entry::PREFETCHED;
    if entries.first().is_none_or(|(entry, _)| is_loaded(entry)) {
        return;
    }
    let mut objects = ArrayVec::<_, MOST_PREFETCHED>::new();
    for &(entry, index) in &entries {
        match entry.object() {
            Some(object) => objects.push((object, rests[index])),
            None if entry.size() > Entry::PREFETCHED => entry.prefetch_value(),
            None => {}
        }
    }
    if !objects.is_empty() {
        load_members(&objects);
    }
}

/// A hash's commands name a field right after the key. Those of sets and sorted sets end with a member.
#[inline(never)]
fn load_members(objects: &[(&Object, &[&[u8]])]) {
    let hash_of = |word: Option<&&[u8]>| word.map(|word| Key::new(word).hash);
    Table::prefetch(objects.iter().filter_map(|(object, rest)| match object {
        Object::Hash(hash) => Some((hash.table(), hash_of(rest.first())?)),
        _ => None,
    }));
    Table::prefetch(objects.iter().filter_map(|(object, rest)| match object {
        Object::Set(table) => Some((table, hash_of(rest.last())?)),
        _ => None,
    }));
    Table::prefetch(objects.iter().filter_map(|(object, rest)| match object {
        Object::SortedSet(set) => Some((SortedSet::Large(set).table()?, hash_of(rest.last())?)),
        _ => None,
    }));
}
