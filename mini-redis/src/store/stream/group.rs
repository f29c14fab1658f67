//! A consumer group: who has been given which entries, and has not yet acknowledged them.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::sync::Arc;

use super::{Id, Inconsistent, MOST_COUNTED, Progress, SAMPLES, estimate_sum};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Delivery {
    /// The latest, in Unix milliseconds.
    pub at: i64,
    pub count: u64,
}

impl Delivery {
    /// Milliseconds since it was made.
    pub fn idle(self, now: i64) -> i64 {
        now.saturating_sub(self.at).max(0)
    }

    /// The count after one more.
    pub fn next_count(self) -> u64 {
        MOST_COUNTED.min(self.count.saturating_add(1))
    }
}

/// An entry that was delivered and is not yet acknowledged. It may have left the stream since.
#[derive(Clone)]
pub struct Pending {
    pub consumer: Arc<[u8]>,
    pub delivery: Delivery,
}

#[derive(Clone)]
pub struct Consumer {
    name: Arc<[u8]>,
    /// When it last tried to read or claim, in Unix milliseconds.
    pub seen_at: i64,
    /// When it last got something.
    pub active_at: Option<i64>,
    pending: BTreeSet<Id>,
}

impl Consumer {
    pub fn name(&self) -> &[u8] {
        &self.name
    }

    pub fn pending(&self) -> &BTreeSet<Id> {
        &self.pending
    }
}

/// Each pending entry is listed twice: here, and by the one consumer that has it.
#[derive(Clone)]
pub struct Group {
    pub progress: Progress,
    pending: BTreeMap<Id, Pending>,
    consumers: BTreeMap<Arc<[u8]>, Consumer>,
}

impl Group {
    pub(super) fn new(progress: Progress) -> Self {
        Self {
            progress,
            pending: BTreeMap::new(),
            consumers: BTreeMap::new(),
        }
    }

    pub fn pending(&self) -> &BTreeMap<Id, Pending> {
        &self.pending
    }

    /// One consumer's pending entries from `start` on.
    pub fn pending_of(
        &self,
        consumer: &[u8],
        start: Bound<Id>,
    ) -> impl Iterator<Item = (&Id, &Pending)> {
        (self.consumer(consumer).into_iter())
            .flat_map(move |consumer| consumer.pending.range((start, Bound::Unbounded)))
            .map(|id| (id, &self.pending[id]))
    }

    /// In the order of their names.
    pub fn consumers(&self) -> impl ExactSizeIterator<Item = &Consumer> {
        self.consumers.values()
    }

    pub fn consumer(&self, name: &[u8]) -> Option<&Consumer> {
        self.consumers.get(name)
    }

    pub fn consumer_mut(&mut self, name: &[u8]) -> Option<&mut Consumer> {
        self.consumers.get_mut(name)
    }

    pub fn add_consumer(
        &mut self,
        name: &[u8],
        seen_at: i64,
        active_at: Option<i64>,
    ) -> Result<(), Inconsistent> {
        if self.consumers.contains_key(name) {
            return Err(Inconsistent::RepeatedConsumer);
        }
        let consumer = Consumer {
            name: name.into(),
            seen_at,
            active_at,
            pending: BTreeSet::new(),
        };
        self.consumers.insert(consumer.name.clone(), consumer);
        Ok(())
    }

    /// Its pending entries go with it. Returns how many there were.
    pub fn remove_consumer(&mut self, name: &[u8]) -> Option<usize> {
        let consumer = self.consumers.remove(name)?;
        for id in &consumer.pending {
            self.pending.remove(id);
        }
        Some(consumer.pending.len())
    }

    /// Like [`Self::assign`], for an entry that nobody may have yet.
    pub fn add_pending(
        &mut self,
        id: Id,
        consumer: &[u8],
        delivery: Delivery,
    ) -> Result<(), Inconsistent> {
        if self.pending.contains_key(&id) {
            return Err(Inconsistent::RepeatedPending);
        }
        self.assign(id, consumer, delivery)
    }

    /// Makes an entry pending for `consumer`, and takes it from any other.
    pub fn assign(
        &mut self,
        id: Id,
        consumer: &[u8],
        delivery: Delivery,
    ) -> Result<(), Inconsistent> {
        let owner = (self.consumers.get_mut(consumer)).ok_or(Inconsistent::UnknownConsumer)?;
        let changes_hands = owner.pending.insert(id);
        let consumer = owner.name.clone();
        if let Some(old) = self.pending.insert(id, Pending { consumer, delivery })
            && changes_hands
        {
            self.take_from(&old.consumer, id);
        }
        Ok(())
    }

    /// Returns whether the entry was pending.
    pub fn acknowledge(&mut self, id: Id) -> bool {
        let Some(pending) = self.pending.remove(&id) else {
            return false;
        };
        self.take_from(&pending.consumer, id);
        true
    }

    fn take_from(&mut self, consumer: &[u8], id: Id) {
        if let Some(consumer) = self.consumers.get_mut(consumer) {
            consumer.pending.remove(&id);
        }
    }

    pub(super) fn heap_bytes(&self) -> usize {
        // A tree that is filled in order is about half empty.
        let pending = 2 * self.pending.len() * size_of::<(Id, Pending, Id)>();
        let of_consumer = |consumer: &Consumer| consumer.name.len() + 2 * size_of::<Consumer>();
        pending + estimate_sum(self.consumers(), SAMPLES, of_consumer)
    }

    pub(super) fn free_effort(&self) -> usize {
        1 + self.consumers.len() + self.pending.len() / 4
    }
}
