//! How far a group has read, and how much is left.
//!
//! A stream does not number its entries, so a group counts those that it reads. The count is lost
//! when it passes a deleted entry, and found again at either end of the stream.

use super::{Counters, Entries, Id, MOST_COUNTED};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    pub last_delivered: Id,
    /// How many entries had been added up to that one, if that is known.
    pub entries_read: Option<u64>,
}

impl Progress {
    /// Moves on to `id`, which is the next entry.
    pub fn advance(&mut self, id: Id, entries: &Entries) {
        let is_unbroken = self.last_delivered >= entries.first_id() && !self.faces_gap(entries);
        self.entries_read = match self.entries_read {
            Some(read) if is_unbroken => Some(MOST_COUNTED.min(read.saturating_add(1))),
            _ => entries.added_up_to(id),
        };
        self.last_delivered = id;
    }

    /// How many entries are still to be delivered, if that is known.
    pub fn lag(&self, entries: &Entries) -> Option<i64> {
        let counters = entries.counters();
        let is_before_all = self.last_delivered.max(counters.max_deleted_id) < entries.first_id();
        if entries.is_empty() || is_before_all {
            return Some(entries.len() as i64);
        }
        let read = self.entries_read.filter(|_| !self.faces_gap(entries));
        let read = read.or_else(|| entries.added_up_to(self.last_delivered))?;
        Some(counters.entries_added.wrapping_sub(read) as i64)
    }

    fn faces_gap(&self, entries: &Entries) -> bool {
        let deleted = entries.counters().max_deleted_id;
        deleted != Id::ZERO && deleted >= self.last_delivered
    }
}

impl Entries {
    /// How many entries had been added up to `id`, where the counters tell. It is also the
    /// `entries_read` of a group from a file that is too old to hold one.
    pub fn added_up_to(&self, id: Id) -> Option<u64> {
        let Counters {
            last_id,
            max_deleted_id,
            entries_added,
        } = self.counters();
        if entries_added == 0 || id == last_id || (self.is_empty() && id < last_id) {
            return Some(entries_added);
        }
        let first_id = self.first_id();
        let is_known =
            id <= first_id && max_deleted_id < first_id && (id == Id::ZERO || id >= max_deleted_id);
        is_known.then(|| entries_added - self.len() as u64 + u64::from(id == first_id))
    }
}
