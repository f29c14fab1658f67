//! The entries that groups still *refer* to: those that are pending, or not yet delivered.
//!
//! Each question is asked for many ids at once. Asking every group about every id would take the
//! product of two numbers that a client chooses.

use std::collections::BTreeSet;

use super::{Group, Id, Keep, Stream};

impl Stream {
    /// Those of `ids` that some group refers to.
    pub fn referenced(&self, ids: &BTreeSet<Id>) -> BTreeSet<Id> {
        let delivered = self.delivered_to_all();
        let undelivered = ids.iter().copied().filter(|&id| id > delivered);
        let groups = self.groups.values();
        let pending = groups.flat_map(|group| pending_among(group, ids));
        undelivered.chain(pending).collect()
    }

    /// Acknowledges `ids` in every group. Returns whether any was pending.
    pub fn drop_references(&mut self, ids: &BTreeSet<Id>) -> bool {
        let mut has_dropped = false;
        for group in self.groups.values_mut() {
            for id in pending_among(group, ids) {
                has_dropped |= group.acknowledge(id);
            }
        }
        has_dropped
    }

    /// Trims up to `limit` entries, and their references too. Returns how many that was.
    pub fn trim_with_references(&mut self, keep: Keep, limit: usize) -> usize {
        let ids = self.trimmable(keep).take(self.excess(keep).min(limit));
        let ids: BTreeSet<Id> = ids.collect();
        self.drop_references(&ids);
        self.entries
            .trim(Keep::Newest(self.entries.len() - ids.len()))
    }

    /// Trims up to `limit` entries, and passes over those that a group refers to.
    pub fn trim_unreferenced(&mut self, keep: Keep, limit: usize) -> usize {
        let (wanted, delivered) = (self.excess(keep).min(limit), self.delivered_to_all());
        let mut candidates = self.trimmable(keep).take_while(|&id| id <= delivered);
        let (mut chosen, mut batch_len) = (Vec::new(), wanted);
        while chosen.len() < wanted {
            let batch: BTreeSet<Id> = candidates.by_ref().take(batch_len).collect();
            if batch.is_empty() {
                break;
            }
            chosen.extend(batch.difference(&self.referenced(&batch)).copied());
            batch_len = batch_len.saturating_mul(2);
        }
        drop(candidates);
        chosen.truncate(wanted);
        for &id in &chosen {
            self.entries.trim_one(id);
        }
        chosen.len()
    }

    /// Every group has read as far as this.
    fn delivered_to_all(&self) -> Id {
        let groups = self.groups.values();
        let positions = groups.map(|group| group.progress.last_delivered);
        positions.min().unwrap_or(Id::MAX)
    }

    /// The most entries that a trim may remove.
    fn excess(&self, keep: Keep) -> usize {
        match keep {
            Keep::Newest(count) => self.entries.len().saturating_sub(count),
            Keep::From(_) => self.entries.len(),
        }
    }

    /// The ids that a trim may choose from, oldest first.
    fn trimmable(&self, keep: Keep) -> impl Iterator<Item = Id> {
        let ids = self.entries.nodes().flatten().map(|entry| entry.id);
        ids.take_while(move |&id| !matches!(keep, Keep::From(first) if id >= first))
    }
}

/// It walks the shorter of the two lists.
fn pending_among(group: &Group, ids: &BTreeSet<Id>) -> Vec<Id> {
    let pending = group.pending();
    if pending.len() < ids.len() {
        Vec::from_iter(pending.keys().copied().filter(|id| ids.contains(id)))
    } else {
        Vec::from_iter(ids.iter().copied().filter(|id| pending.contains_key(id)))
    }
}
