//! Redis Cluster's hash slots, and the index that finds the keys of one.
//!
//! The index keeps a *mark* for each key: the first 32 bits of its position in the table. That takes
//! four bytes, never changes, and leads to the one bucket that holds the key. The table knows nothing
//! of slots, so lookups and SCAN are the same with or without them.

use crc::{CRC_16_XMODEM, Crc, Table};
use smallvec::SmallVec;

use super::{Database, Entry, Event, Key, Keyspace};

const SLOTS: usize = 16_384;

/// How many regions of the table a mark tells apart.
pub(super) const MARKS: usize = 1 << 32;

/// A run is split at this length, so that an insertion moves little even if one slot has every key.
const LONGEST_RUN: usize = 512;

static CRC: Crc<u16, Table<16>> = Crc::<u16, Table<16>>::new(&CRC_16_XMODEM);

/// Only what is between the first braces counts, unless that is nothing. So keys can be kept together.
#[inline]
pub fn slot_of(key: &[u8]) -> u16 {
    CRC.checksum(hash_tag(key).unwrap_or(key)) % SLOTS as u16
}

#[inline]
pub fn hash_tag(key: &[u8]) -> Option<&[u8]> {
    let rest = &key[memchr::memchr(b'{', key)? + 1..];
    Some(&rest[..memchr::memchr(b'}', rest)?]).filter(|tag| !tag.is_empty())
}

/// For each slot, its marks in order, in runs that are never empty. Two keys may have the same mark.
#[derive(Default)]
pub(super) struct SlotIndex(Vec<SmallVec<[Vec<u32>; 1]>>);

impl SlotIndex {
    pub fn insert(&mut self, slot: u16, mark: u32) {
        if self.0.is_empty() {
            self.0.resize(SLOTS, SmallVec::new());
        }
        let runs = &mut self.0[usize::from(slot)];
        let index = run_for(runs, mark);
        let Some(run) = runs.get_mut(index) else {
            return runs.push(vec![mark]);
        };
        if run.len() == run.capacity() {
            run.reserve_exact(run.len() / 4 + 2);
        }
        run.insert(run.partition_point(|&other| other < mark), mark);
        if run.len() >= LONGEST_RUN {
            let upper = run.split_off(run.len() / 2);
            run.shrink_to_fit();
            runs.insert(index + 1, upper);
        }
    }

    pub fn remove(&mut self, slot: u16, mark: u32) {
        let runs = &mut self.0[usize::from(slot)];
        let index = run_for(runs, mark);
        let run = &mut runs[index];
        run.remove(run.binary_search(&mark).expect("every key has its mark"));
        if run.is_empty() {
            runs.remove(index);
        } else if run.len() < run.capacity() / 2 {
            run.shrink_to_fit();
        }
    }

    pub fn count(&self, slot: u16) -> usize {
        self.runs(slot).iter().map(Vec::len).sum()
    }

    /// Each once.
    pub fn marks(&self, slot: u16) -> impl Iterator<Item = u32> {
        let (marks, mut last) = (self.runs(slot).iter().flatten().copied(), None);
        marks.filter(move |&mark| last.replace(mark) != Some(mark))
    }

    fn runs(&self, slot: u16) -> &[Vec<u32>] {
        self.0.get(usize::from(slot)).map_or(&[], |runs| runs)
    }
}

/// The last run that starts at or before `mark`, or else the first.
fn run_for(runs: &[Vec<u32>], mark: u32) -> usize {
    runs.get(1..)
        .map_or(0, |later| later.partition_point(|run| run[0] <= mark))
}

impl Keyspace {
    /// Has the databases keep an index of slots. They must be empty.
    pub fn index_slots(&mut self) {
        self.has_slots = true;
        self.databases.fill_with(|| Database::new(true));
    }

    /// Removes up to `most` keys of a slot from the first database, and returns how many.
    pub fn drop_from_slot(&mut self, slot: u16, most: usize) -> usize {
        let entries = self.databases[0].in_slot(slot).take(most);
        self.drop_keys(entries.map(|entry| entry.key().into()).collect())
    }

    /// The same for any keys, by looking at them all.
    pub fn drop_where(&mut self, is_unwanted: impl Fn(&[u8]) -> bool) {
        let keys = self.databases[0].table().iter().map(Entry::key);
        self.drop_keys(keys.filter(|key| is_unwanted(key)).map(Box::from).collect());
    }

    fn drop_keys(&mut self, keys: Vec<Box<[u8]>>) -> usize {
        for key in &keys {
            if let Some(entry) = self.databases[0].remove(Key::new(key)) {
                self.record_removal(0, entry, Event::DROPPED);
            }
        }
        keys.len()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::super::{Access, Text};
    use super::*;

    #[test]
    fn a_tag_decides_the_slot_unless_it_is_empty() {
        assert_eq!(slot_of(b"123456789"), 0x31c3);
        assert_eq!(slot_of(b"a{b}{c}"), slot_of(b"b"));
        assert_eq!(slot_of(b"a{{b}}"), slot_of(b"{b"));
        assert!(
            [&b"a{}{b}"[..], b"}b{", b""]
                .iter()
                .all(|key| hash_tag(key).is_none())
        );
    }

    #[test]
    fn the_index_lists_just_the_keys_of_a_slot_while_the_table_grows_and_shrinks() {
        let (mut keyspace, mut random) = (Keyspace::new(1), fastrand::Rng::with_seed(1));
        let (mut model, crowded) = (BTreeSet::new(), slot_of(b"tag"));
        keyspace.index_slots();
        for step in 0..40_000 {
            let name =
                format!("{}{}", ["", "{tag}"][random.usize(..2)], random.u32(..5000)).into_bytes();
            let mut view = keyspace.view(Access::to(0));
            if random.u32(..40_000) > step {
                view.insert_string(Key::new(&name), Text::Borrowed(b""));
                model.insert(name);
            } else {
                assert_eq!(view.delete(Key::new(&name)), model.remove(&name));
            }
            if step % 1999 == 0 {
                let database = &keyspace.databases()[0];
                let listed = (0..SLOTS as u16)
                    .flat_map(|slot| database.in_slot(slot).map(move |it| (slot, it.key())));
                let mut listed = Vec::from_iter(
                    listed
                        .inspect(|&(slot, key)| assert_eq!(slot, slot_of(key)))
                        .map(|(_, key)| key),
                );
                listed.sort_unstable();
                assert!(listed.into_iter().eq(&model));
            }
        }
        let count = model.iter().filter(|key| slot_of(key) == crowded).count();
        assert_eq!(keyspace.databases()[0].count_in_slot(crowded), count);
        assert_eq!(keyspace.drop_from_slot(crowded, usize::MAX), count);
        assert_eq!(keyspace.databases()[0].table().len(), model.len() - count);
    }

    #[test]
    fn equal_marks_may_span_runs() {
        let mut index = SlotIndex::default();
        (0..2000).for_each(|number| index.insert(7, number % 3));
        assert_eq!(Vec::from_iter(index.marks(7)), [0, 1, 2]);
        (0..2000).for_each(|number| index.remove(7, number % 3));
        assert_eq!(index.count(7), 0);
    }
}
