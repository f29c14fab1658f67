//! One numbered database: its table and its deadlines, kept in step.

use super::deadlines::{Deadlines, Listed};
use super::entry::Deadline;
use super::{Entry, Key, Table};

#[derive(Default)]
pub struct Database {
    pub(super) table: Table<Entry>,
    pub(super) deadlines: Deadlines,
}

impl Database {
    /// Every entry, those that have expired but are not yet removed included.
    pub fn table(&self) -> &Table<Entry> {
        &self.table
    }

    /// How many keys have a deadline.
    pub fn expiring(&self) -> usize {
        self.deadlines.len()
    }

    pub fn average_deadline(&self) -> Option<i64> {
        self.deadlines.average()
    }

    /// Roughly the memory of one of its entries, with its share of the table and the deadline list.
    pub fn footprint_of(&self, entry: &Entry) -> usize {
        const TABLE_SHARE: usize = 16;
        entry.footprint() + TABLE_SHARE + entry.deadline().map_or(0, |_| size_of::<Listed>())
    }

    /// The entry comes back with no deadline, so that it can go into any database.
    pub(super) fn remove(&mut self, key: Key<'_>) -> Option<Entry> {
        let entry = self.table.remove(key)?;
        Some(self.unlisted(entry))
    }

    pub(super) fn remove_where(
        &mut self,
        hash: u64,
        is_it: impl Fn(&Entry) -> bool,
    ) -> Option<Entry> {
        let entry = self.table.remove_where(hash, is_it)?;
        Some(self.unlisted(entry))
    }

    /// The key in a slot of the deadline list.
    pub(super) fn listed(&self, slot: u32) -> &Entry {
        let entry = self.table.find(self.deadlines.get(slot).hash, is_in(slot));
        entry.expect("a listed key is in the table")
    }

    pub(super) fn remove_listed(&mut self, slot: u32) -> Entry {
        let entry = self.remove_where(self.deadlines.get(slot).hash, is_in(slot));
        entry.expect("a listed key is in the table")
    }

    /// Does nothing if the key is missing.
    pub(super) fn set_deadline(&mut self, key: Key<'_>, at: Option<i64>, is_local: bool) {
        let Some(entry) = self.table.get_mut(key) else {
            return;
        };
        let hash = key.hash;
        match (entry.deadline(), at) {
            (None, None) => {}
            (None, Some(at)) => {
                let slot = self.deadlines.push(Listed { at, hash }, is_local);
                entry.set_deadline(Some(Deadline { at, slot }));
            }
            (Some(Deadline { slot, .. }), Some(at)) => {
                self.deadlines.set(slot, Listed { at, hash }, is_local);
                entry.set_deadline(Some(Deadline { at, slot }));
            }
            (Some(Deadline { slot, .. }), None) => {
                entry.set_deadline(None);
                self.free_slot(slot);
            }
        }
    }

    fn unlisted(&mut self, mut entry: Entry) -> Entry {
        if let Some(Deadline { slot, .. }) = entry.deadline() {
            entry.set_deadline(None);
            self.free_slot(slot);
        }
        entry
    }

    fn free_slot(&mut self, slot: u32) {
        if let Some((hash, old_slot)) = self.deadlines.swap_remove(slot) {
            let moved = self.table.find_mut(hash, is_in(old_slot));
            let moved = moved.expect("a listed key is in the table");
            moved.set_deadline(moved.expires_at().map(|at| Deadline { at, slot }));
        }
    }
}

fn is_in(slot: u32) -> impl Fn(&Entry) -> bool {
    move |entry| entry.deadline().is_some_and(|found| found.slot == slot)
}
