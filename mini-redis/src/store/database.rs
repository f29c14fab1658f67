//! One numbered database: its table of keys, and what must be kept in step with that table.
//!
//! Only this file can change the table. Every key enters by [`Database::insert`] and leaves by
//! [`Database::remove_where`], whether a command, expiry, eviction or a load is the cause. So an
//! index of the keys is a field of [`Database`] that those two functions update, as they do the
//! deadline list. A flush or a swap moves a whole `Database`, and its indexes go with it.

use std::collections::BTreeSet;

use super::deadlines::{Deadlines, KeyDeadline};
use super::entry::Deadline;
use super::slots::{MARKS, SlotIndex, slot_of};
use super::{Entry, Key, Table, hash};

#[derive(Default)]
pub struct Database {
    table: Table<Entry>,
    deadlines: Deadlines,
    /// The hashes whose fields have deadlines: [when each is due](hash::due_at), and its key's hash.
    due_hashes: BTreeSet<(i64, u64)>,
    /// It is there in a cluster.
    slots: Option<SlotIndex>,
}

impl Database {
    pub(super) fn new(has_slots: bool) -> Self {
        Self {
            slots: has_slots.then(SlotIndex::default),
            ..Self::default()
        }
    }

    pub fn count_in_slot(&self, slot: u16) -> usize {
        self.slots.as_ref().map_or(0, |index| index.count(slot))
    }

    /// The entries of a slot, in a cluster.
    pub fn in_slot(&self, slot: u16) -> impl Iterator<Item = &Entry> {
        let marks = self.slots.iter().flat_map(move |index| index.marks(slot));
        marks.flat_map(move |mark| {
            let is_it = move |entry: &&Entry| {
                mark_of(&self.table, Key::new(entry.key()).hash) == mark
                    && slot_of(entry.key()) == slot
            };
            self.table
                .region(mark as usize, MARKS)
                .into_iter()
                .filter(is_it)
        })
    }

    /// Every entry, including those that have expired but are not removed yet.
    #[inline]
    pub fn table(&self) -> &Table<Entry> {
        &self.table
    }

    /// How many keys have a deadline.
    #[inline]
    pub fn expiring(&self) -> usize {
        self.deadlines.len()
    }

    /// How many hashes have a field with a deadline.
    #[inline]
    pub fn hashes_with_deadlines(&self) -> usize {
        self.due_hashes.len()
    }

    /// How many keys have a deadline that a replica's own client has set.
    pub fn local_deadlines(&self) -> usize {
        self.deadlines.local_count()
    }

    /// The memory of the deadline list.
    pub fn deadline_bytes(&self) -> usize {
        self.deadlines.len() * size_of::<KeyDeadline>()
    }

    pub fn average_deadline(&self) -> Option<i64> {
        self.deadlines.average()
    }

    /// Roughly the memory of one of its entries, with its share of the table and the deadline list.
    pub fn footprint_of(&self, entry: &Entry, samples: usize) -> usize {
        const TABLE_SHARE: usize = 16;
        let list_share = entry.deadline().map_or(0, |_| size_of::<KeyDeadline>());
        entry.footprint_by(samples) + TABLE_SHARE + list_share
    }

    /// Adds a key that is not in the table yet. `hash` is the hash of the entry's key.
    #[inline]
    pub(super) fn insert(
        &mut self,
        hash: u64,
        mut entry: Entry,
        deadline: Option<i64>,
    ) -> &mut Entry {
        debug_assert!(
            entry.deadline().is_none(),
            "a new entry has no deadline yet"
        );
        if let Some(at) = deadline {
            let index = self.deadlines.push(KeyDeadline { at, hash }, false);
            entry.set_deadline(Some(Deadline { at, index }));
        }
        if let Some(at) = hash::due_at(&entry) {
            self.due_hashes.insert((at, hash));
        }
        if let Some(index) = &mut self.slots {
            index.insert(slot_of(entry.key()), mark_of(&self.table, hash));
        }
        self.table.insert_new(hash, entry)
    }

    /// Removes the entry with this hash that `matches` accepts. The entry comes back with no
    /// deadline, so that it can go into any database.
    pub(super) fn remove_where(
        &mut self,
        hash: u64,
        matches: impl Fn(&Entry) -> bool,
    ) -> Option<Entry> {
        let mut entry = self.table.remove_where(hash, matches)?;
        entry.unlink();
        if let Some(Deadline { index, .. }) = entry.deadline() {
            entry.set_deadline(None);
            self.remove_deadline(index);
        }
        if let Some(at) = hash::due_at(&entry) {
            self.due_hashes.remove(&(at, hash));
        }
        if let Some(index) = &mut self.slots {
            index.remove(slot_of(entry.key()), mark_of(&self.table, hash));
        }
        Some(entry)
    }

    pub(super) fn remove(&mut self, key: Key<'_>) -> Option<Entry> {
        self.remove_where(key.hash, |entry| key.is(entry.key()))
    }

    /// Removes one key that expired before `now`, from one block of the deadline list.
    pub(super) fn remove_expired(
        &mut self,
        block: usize,
        now: i64,
        only_local: bool,
    ) -> Option<Entry> {
        let index = self.deadlines.expired_in(block, now, only_local)?;
        let entry = self.remove_where(self.deadlines.get(index).hash, has_deadline_index(index));
        Some(entry.expect("every deadline has its key in the table"))
    }

    /// Changes a value that may be a hash, before or after.
    #[inline]
    pub(super) fn edit<R>(
        &mut self,
        key: Key<'_>,
        edit: impl FnOnce(&mut Entry) -> R,
    ) -> Option<R> {
        let entry = self.table.get_mut(key)?;
        let old = hash::due_at(entry);
        let result = edit(entry);
        let new = hash::due_at(entry);
        if old != new {
            old.map(|at| self.due_hashes.remove(&(at, key.hash)));
            self.due_hashes.extend(new.map(|at| (at, key.hash)));
        }
        Some(result)
    }

    /// A hash in which a field may have expired before `now`.
    pub(super) fn due_hash(&self, now: i64) -> Option<&Entry> {
        let &(at, hash) = self.due_hashes.first().filter(|(at, _)| *at < now)?;
        let is_it =
            |entry: &Entry| hash::due_at(entry) == Some(at) && Key::new(entry.key()).hash == hash;
        Some(
            self.table
                .find(hash, is_it)
                .expect("every due hash is in the table"),
        )
    }

    /// The caller must leave the entry's key and deadline as they are. It may change the value,
    /// unless that is a hash or becomes one: see [`Self::edit`].
    #[inline]
    pub(super) fn get_mut(&mut self, key: Key<'_>) -> Option<&mut Entry> {
        self.table.get_mut(key)
    }

    /// See [`Table::scan`]. The caller may move entries in memory, and must change nothing else.
    pub(super) fn scan_to_move(&mut self, cursor: u64, visit: impl FnMut(&mut Entry)) -> u64 {
        self.table.scan_mut(cursor, visit)
    }

    /// Sizes the table for `keys`. Does nothing unless it is empty.
    pub(super) fn reserve(&mut self, keys: usize) {
        if self.table.is_empty() {
            self.table = Table::with_capacity(keys);
        }
    }

    /// See [`Table::resize_some`].
    pub(super) fn resize_some(&mut self, buckets: usize) -> bool {
        self.table.resize_some(buckets)
    }

    pub(super) fn deadline_blocks(&self) -> usize {
        self.deadlines.block_count()
    }

    pub(super) fn forget_which_deadlines_are_local(&mut self) {
        self.deadlines.forget_which_are_local();
    }

    /// The entry whose deadline is at this index of the deadline list.
    pub(super) fn entry_with_deadline(&self, index: u32) -> &Entry {
        let hash = self.deadlines.get(index).hash;
        let entry = self.table.find(hash, has_deadline_index(index));
        entry.expect("every deadline has its key in the table")
    }

    /// Sets or clears a key's deadline, and does nothing if the key is missing. A local deadline is
    /// one that a replica's own client has set, and that the master does not know of.
    pub(super) fn set_deadline(&mut self, key: Key<'_>, at: Option<i64>, is_local: bool) {
        let Some(entry) = self.table.get_mut(key) else {
            return;
        };
        let hash = key.hash;
        match (entry.deadline(), at) {
            (None, None) => {}
            (None, Some(at)) => {
                let index = self.deadlines.push(KeyDeadline { at, hash }, is_local);
                entry.set_deadline(Some(Deadline { at, index }));
            }
            (Some(Deadline { index, .. }), Some(at)) => {
                self.deadlines
                    .set(index, KeyDeadline { at, hash }, is_local);
                entry.set_deadline(Some(Deadline { at, index }));
            }
            (Some(Deadline { index, .. }), None) => {
                entry.set_deadline(None);
                self.remove_deadline(index);
            }
        }
    }

    /// The last deadline of the list fills the gap, so its entry has to learn the new index.
    fn remove_deadline(&mut self, index: u32) {
        if let Some((hash, old_index)) = self.deadlines.swap_remove(index) {
            let moved = self.table.find_mut(hash, has_deadline_index(old_index));
            let moved = moved.expect("every deadline has its key in the table");
            moved.set_deadline(moved.expires_at().map(|at| Deadline { at, index }));
        }
    }
}

fn mark_of(table: &Table<Entry>, hash: u64) -> u32 {
    table.region_of(hash, MARKS) as u32
}

fn has_deadline_index(index: u32) -> impl Fn(&Entry) -> bool {
    move |entry| entry.deadline().is_some_and(|found| found.index == index)
}
