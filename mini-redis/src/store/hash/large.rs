//! A large hash: a table of fields, and a schedule for as long as any of them has a deadline.

use smallvec::SmallVec;

use super::schedule::Schedule;
use super::{Field, Pair};
use crate::store::{Item, Key, Moves, Table};

pub struct LargeHash {
    table: Table<Pair>,
    schedule: Option<Box<Schedule>>,
}

impl LargeHash {
    pub(super) fn of_fields<'a>(capacity: usize, fields: impl Iterator<Item = Field<'a>>) -> Self {
        let mut hash = Self {
            table: Table::with_capacity(capacity),
            schedule: None,
        };
        for field in fields {
            hash.insert(&field.name, &field.value, field.deadline);
        }
        hash
    }

    #[inline]
    pub fn table(&self) -> &Table<Pair> {
        &self.table
    }

    pub fn heap_bytes(&self, samples: usize) -> usize {
        let schedule = self.schedule.as_deref().map_or(0, Schedule::heap_bytes);
        self.table.estimate_bytes(samples, Pair::heap_bytes) + schedule
    }

    #[inline]
    pub(super) fn due_at(&self) -> Option<i64> {
        self.schedule.as_deref().map(Schedule::earliest)
    }

    #[inline]
    pub(super) fn get(&self, name: &[u8]) -> Option<&Pair> {
        self.table.get(Key::new(name))
    }

    pub(super) fn insert(&mut self, name: &[u8], value: &[u8], deadline: Option<i64>) -> bool {
        let key = Key::new(name);
        let old = self.table.get_mut(key).map(|pair| {
            let old_deadline = pair.deadline();
            pair.set(value, deadline);
            old_deadline
        });
        if old.is_none() {
            self.table
                .insert_new(key.hash, Pair::new(name, value, deadline));
        }
        self.update_schedule(key.hash, old.flatten(), deadline);
        old.is_none()
    }

    pub(super) fn set_deadline(&mut self, name: &[u8], deadline: Option<i64>) {
        let key = Key::new(name);
        if let Some(pair) = self.table.get_mut(key) {
            let old = pair.deadline();
            pair.set_deadline(deadline);
            self.update_schedule(key.hash, old, deadline);
        }
    }

    pub(super) fn remove(&mut self, name: &[u8]) -> bool {
        let key = Key::new(name);
        let Some(pair) = self.table.remove(key) else {
            return false;
        };
        self.update_schedule(key.hash, pair.deadline(), None);
        true
    }

    pub fn relocate_some(&mut self, cursor: u64, moves: &mut Moves) -> u64 {
        self.table.scan_mut(cursor, |pair| pair.0.relocate(moves))
    }

    /// Searches one region that is due.
    pub(super) fn remove_some_expired(&mut self, now: i64, mut removed: impl FnMut(&[u8])) {
        let Some(schedule) = &mut self.schedule else {
            return;
        };
        let region = schedule.due_region(now);
        let pairs = self.table.region(region, schedule.regions());
        pairs.iter().for_each(|pair| pair.prefetch());
        let is_expired = |pair: &Pair| pair.deadline().is_some_and(|at| at < now);
        let hash_of = |pair: &Pair| Key::new(pair.key()).hash;
        let deadlines = pairs.iter().filter_map(|pair| pair.deadline());
        schedule.reset(region, deadlines.filter(|&at| at >= now).min());

        let expired = pairs.into_iter().filter(|pair| is_expired(pair));
        for hash in SmallVec::<[u64; 64]>::from_iter(expired.map(hash_of)) {
            let is_it = |pair: &Pair| is_expired(pair) && hash_of(pair) == hash;
            if let Some(pair) = self.table.remove_where(hash, is_it) {
                removed(pair.key());
                self.update_schedule(hash, pair.deadline(), None);
            }
        }
    }

    /// Call it after any change to the field with this hash, with its old and new deadlines.
    #[inline]
    fn update_schedule(&mut self, hash: u64, old: Option<i64>, new: Option<i64>) {
        if self.schedule.is_none() && new.is_none() {
            return;
        }
        let fields = self.table.len();
        let schedule = self
            .schedule
            .get_or_insert_with(|| Box::new(Schedule::new(fields)));
        schedule.fit(fields);
        if let Some(at) = new {
            schedule.add(self.table.region_of(hash, schedule.regions()), at);
            schedule.deadlines += 1;
        }
        schedule.deadlines -= usize::from(old.is_some());
        if schedule.deadlines == 0 {
            self.schedule = None;
        }
    }
}

/// The copy's table has an order of its own, and so it needs a schedule of its own.
impl Clone for LargeHash {
    fn clone(&self) -> Self {
        Self::of_fields(self.table.len(), self.table.iter().map(Pair::field))
    }
}
