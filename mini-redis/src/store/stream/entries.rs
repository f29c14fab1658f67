//! A stream's entries in the order of their ids, and the counters that outlive them.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::node::{Node, NodeLimits, StreamEntry};
use super::{Id, Inconsistent, MOST_COUNTED, MOST_ENTRY_BYTES, estimate_sum};
use crate::store::Moves;

/// The most that a new node reserves because the one before it was that large.
const MOST_RESERVED: usize = 4096;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// New entries must be above it.
    pub last_id: Id,
    /// The highest id that was deleted by name. Trimming does not move it.
    pub max_deleted_id: Id,
    /// How many entries there have ever been.
    pub entries_added: u64,
}

/// Which entries a trim keeps.
#[derive(Clone, Copy, Debug)]
pub enum Keep {
    Newest(usize),
    From(Id),
}

#[derive(Clone, Default)]
pub struct Entries {
    /// By the first id that each has held. None is empty.
    nodes: BTreeMap<Id, Node>,
    len: usize,
    counters: Counters,
}

impl Entries {
    /// The cursor is the first part of an id. Of the nodes that share it, only the first few move.
    pub fn relocate_some(&mut self, cursor: u64, moves: &mut Moves) -> u64 {
        let mut next = 0;
        for (id, node) in self.nodes.range_mut(Id::new(cursor, 0)..).take(64) {
            node.relocate(moves);
            next = id.ms.wrapping_add(1);
        }
        next
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn counters(&self) -> Counters {
        self.counters
    }

    /// Overwrites the counters, if they agree with the entries and with each other.
    pub fn set_counters(&mut self, counters: Counters) -> Result<(), Inconsistent> {
        if counters.last_id < counters.max_deleted_id {
            return Err(Inconsistent::LastIdBelowDeleted);
        }
        if self.last().is_some_and(|last| counters.last_id < last.id) {
            return Err(Inconsistent::LastIdBelowEntry);
        }
        if !(self.len as u64..=MOST_COUNTED).contains(&counters.entries_added) {
            return Err(Inconsistent::EntriesAdded);
        }
        self.counters = counters;
        Ok(())
    }

    /// Adds an entry at the end. `words` are its fields' names and values in turn.
    #[inline]
    pub fn append<W: AsRef<[u8]>>(
        &mut self,
        id: Id,
        words: &[W],
        limits: NodeLimits,
    ) -> Result<(), Inconsistent> {
        let size = words.iter().map(|word| word.as_ref().len()).sum();
        if id <= self.counters.last_id {
            return Err(Inconsistent::IdOutOfOrder);
        }
        if words.is_empty() || !words.len().is_multiple_of(2) {
            return Err(Inconsistent::UnpairedFields);
        }
        if size > MOST_ENTRY_BYTES {
            return Err(Inconsistent::EntryTooLarge);
        }
        match self.nodes.last_entry().map(|last| last.into_mut()) {
            Some(last) if last.has_room(size, limits) => last.push(id, words),
            full => {
                let capacity = full.map_or(0, Node::seal).min(MOST_RESERVED);
                self.nodes.insert(id, Node::new(id, words, capacity));
            }
        }
        self.len += 1;
        self.counters.last_id = id;
        self.counters.entries_added = MOST_COUNTED.min(self.counters.entries_added + 1);
        Ok(())
    }

    pub fn first(&self) -> Option<StreamEntry<'_>> {
        self.nodes.first_key_value()?.1.entries().next()
    }

    pub fn last(&self) -> Option<StreamEntry<'_>> {
        self.nodes.last_key_value()?.1.entries().next_back()
    }

    /// Zero if there is no entry.
    pub fn first_id(&self) -> Id {
        self.first().map_or(Id::ZERO, |entry| entry.id)
    }

    pub fn get(&self, id: Id) -> Option<StreamEntry<'_>> {
        let (_, node) = self.nodes.range(..=id).next_back()?;
        (node.entries().find(|entry| entry.id >= id)).filter(|entry| entry.id == id)
    }

    /// Oldest first.
    pub fn range(&self, ids: RangeInclusive<Id>) -> impl Iterator<Item = StreamEntry<'_>> {
        let (start, end) = ids.into_inner();
        let holder = self.nodes.range(..=start).next_back();
        let nodes = self.nodes.range(holder.map_or(start, |(&base, _)| base)..);
        (nodes.flat_map(|(_, node)| node.entries()))
            .skip_while(move |entry| entry.id < start)
            .take_while(move |entry| entry.id <= end)
    }

    /// Newest first.
    pub fn reverse_range(&self, ids: RangeInclusive<Id>) -> impl Iterator<Item = StreamEntry<'_>> {
        let (start, end) = ids.into_inner();
        (self.nodes.range(..=end).rev())
            .flat_map(|(_, node)| node.entries().rev())
            .skip_while(move |entry| entry.id > end)
            .take_while(move |entry| entry.id >= start)
    }

    /// The entries above `id`, oldest first.
    pub fn after(&self, id: Id) -> impl Iterator<Item = StreamEntry<'_>> {
        let start = id.next().filter(|_| id < self.counters.last_id);
        (start.into_iter()).flat_map(|start| self.range(start..=Id::MAX))
    }

    /// Every entry, a node at a time.
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = impl Iterator<Item = StreamEntry<'_>>> {
        self.nodes.values().map(Node::entries)
    }

    pub fn remove(&mut self, id: Id) -> bool {
        let is_removed = self.trim_one(id);
        if is_removed {
            self.counters.max_deleted_id = self.counters.max_deleted_id.max(id);
        }
        is_removed
    }

    /// Like [`Self::remove`], but as part of a trim, which leaves the counters alone.
    pub(super) fn trim_one(&mut self, id: Id) -> bool {
        let Some((&base, node)) = self.nodes.range_mut(..=id).next_back() else {
            return false;
        };
        if !node.remove(id) {
            return false;
        }
        if node.len() == 0 {
            self.nodes.remove(&base);
        }
        self.len -= 1;
        true
    }

    /// Removes all that `keep` does not keep, and returns how many entries that was.
    pub fn trim(&mut self, keep: Keep) -> usize {
        let before = self.len;
        self.trim_nodes(keep, usize::MAX);
        while let Some(mut first) = self.nodes.first_entry() {
            let node = first.get_mut();
            let is_kept = match keep {
                Keep::Newest(count) => self.len <= count,
                Keep::From(id) => node.entries().next().is_some_and(|entry| entry.id >= id),
            };
            if is_kept {
                break;
            }
            node.remove_first();
            self.len -= 1;
            if node.len() == 0 {
                first.remove();
            }
        }
        before - self.len
    }

    /// Like [`Self::trim`], but removes only whole nodes, and no more than `limit` entries.
    pub fn trim_nodes(&mut self, keep: Keep, limit: usize) -> usize {
        let mut removed = 0;
        while let Some(first) = self.nodes.first_entry() {
            let len = first.get().len();
            let is_kept = match keep {
                Keep::Newest(count) => self.len - len < count,
                Keep::From(id) => first.get().last_pushed() >= id,
            };
            if is_kept || removed + len > limit {
                break;
            }
            first.remove();
            self.len -= len;
            removed += len;
        }
        removed
    }

    pub(super) fn heap_bytes(&self, samples: usize) -> usize {
        estimate_sum(self.nodes.values(), samples, |node| {
            node.capacity() + 2 * size_of::<(Id, Node)>()
        })
    }
}
