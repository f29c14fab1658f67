//! Streams: entries in packed nodes, and the groups that read them.
//!
//! To rebuild one from a file, [append](Entries::append) its entries and [set its
//! counters](Entries::set_counters). Then [add each group](Stream::add_group), [its
//! consumers](Group::add_consumer) and [their pending entries](Group::add_pending). Each step
//! refuses what does not fit the steps before it.

mod entries;
mod group;
mod id;
mod node;
mod progress;
mod references;
#[cfg(test)]
mod tests;
mod weight;
mod word;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry::Vacant;
use std::{error, fmt};

pub use entries::{Counters, Entries, Keep};
pub use group::{Consumer, Delivery, Group, Pending};
pub use id::{Id, IdText};
pub use node::{NodeLimits, StreamEntry};
pub use progress::Progress;

use super::{Entry, Object, SAMPLES};

/// The most bytes in one entry's names and values.
pub const MOST_ENTRY_BYTES: usize = 1 << 30;

/// Counts stop here, because replies and arguments are signed.
const MOST_COUNTED: u64 = i64::MAX as u64;

#[derive(Clone, Default)]
pub struct Stream {
    pub entries: Entries,
    pub groups: BTreeMap<Box<[u8]>, Group>,
}

impl Stream {
    pub fn add_group(
        &mut self,
        name: &[u8],
        progress: Progress,
    ) -> Result<&mut Group, Inconsistent> {
        match self.groups.entry(name.into()) {
            Vacant(place) => Ok(place.insert(Group::new(progress))),
            _ => Err(Inconsistent::RepeatedGroup),
        }
    }

    pub fn into_entry(self, key: &[u8]) -> Entry {
        Entry::with_object(key, Object::Stream(Box::new(self)))
    }

    pub(super) fn heap_bytes(&self, samples: usize) -> usize {
        let groups = estimate_sum(self.groups.iter(), samples, |(name, group)| {
            name.len() + 2 * size_of::<Group>() + group.heap_bytes()
        });
        size_of::<Self>() + self.entries.heap_bytes(samples) + groups
    }

    pub(super) fn free_effort(&self) -> usize {
        self.entries.nodes().len() + estimate_sum(self.groups.values(), SAMPLES, Group::free_effort)
    }
}

impl Entry {
    #[inline]
    pub fn stream(&self) -> Option<&Stream> {
        match self.object()? {
            Object::Stream(stream) => Some(stream),
            _ => None,
        }
    }

    #[inline]
    pub fn stream_mut(&mut self) -> Option<&mut Stream> {
        match self.object_mut()? {
            Object::Stream(stream) => Some(stream),
            _ => None,
        }
    }
}

/// The sum over all items, going by the first `samples`.
fn estimate_sum<T>(
    items: impl ExactSizeIterator<Item = T>,
    samples: usize,
    measure: impl Fn(T) -> usize,
) -> usize {
    let count = items.len();
    let sum: usize = items.take(samples).map(measure).sum();
    sum.saturating_mul(count) / count.clamp(1, samples)
}

/// Why a stream refused a change. It is then as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inconsistent {
    IdOutOfOrder,
    UnpairedFields,
    EntryTooLarge,
    LastIdBelowEntry,
    LastIdBelowDeleted,
    EntriesAdded,
    RepeatedGroup,
    RepeatedConsumer,
    RepeatedPending,
    UnknownConsumer,
}

impl fmt::Display for Inconsistent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::IdOutOfOrder => "a stream entry's id is not above the one before it",
            Self::UnpairedFields => "a stream entry has no fields, or one without a value",
            Self::EntryTooLarge => "a stream entry is larger than 1 GiB",
            Self::LastIdBelowEntry => "a stream's last id is below that of its last entry",
            Self::LastIdBelowDeleted => "a stream's last id is below its highest deleted id",
            Self::EntriesAdded => "a stream's count of added entries is out of range",
            Self::RepeatedGroup => "a stream has two groups of one name",
            Self::RepeatedConsumer => "a stream's group has two consumers of one name",
            Self::RepeatedPending => "a stream entry is pending twice in one group",
            Self::UnknownConsumer => "a stream entry is pending for an unknown consumer",
        })
    }
}

impl error::Error for Inconsistent {}
