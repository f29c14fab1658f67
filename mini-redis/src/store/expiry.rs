//! Removing keys whose time is up: when they are looked up, and by a sweep for the rest.

use std::time::Instant;

use super::{Entry, Event, Key, Keyspace, View};

/// How many keys or blocks the sweep handles between looks at the clock.
const STEPS_PER_CLOCK_READ: usize = 64;

impl View<'_> {
    #[inline]
    pub fn has_expired(&self, entry: &Entry) -> bool {
        entry.expires_at().is_some_and(|at| {
            at < self.now && !self.is_replaying && !self.keyspace.is_expiry_suspended
        })
    }

    /// Whether a command that sets this deadline should delete the key instead.
    pub fn is_past(&self, deadline: i64) -> bool {
        self.keyspace.is_past(deadline) && !self.is_replaying
    }

    /// Returns whether the key has expired. It is then gone, unless the keyspace is frozen.
    #[inline]
    pub fn expire_if_due(&mut self, key: Key<'_>) -> bool {
        let is_due = self.is_due(key);
        if is_due && !self.keyspace.is_frozen() {
            self.expire(key);
        }
        is_due
    }

    /// Before a write, which must not build on an expired value.
    #[inline]
    pub(super) fn remove_if_expired(&mut self, key: Key<'_>) {
        if self.is_due(key) {
            self.expire(key);
        }
    }

    #[inline]
    fn is_due(&self, key: Key<'_>) -> bool {
        let database = self.database();
        database.expiring() > 0
            && (database.table().get(key)).is_some_and(|entry| self.has_expired(entry))
    }

    #[cold]
    fn expire(&mut self, key: Key<'_>) {
        if let Some(entry) = self.database_mut().remove(key) {
            self.keyspace.record_expiry(self.selected(), entry);
        }
    }
}

impl Keyspace {
    /// If so, no key is evicted, and an expired one is only hidden until a command writes to it.
    /// A replica's sweep still removes those whose deadlines its own clients have set.
    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.is_paused || self.is_replica
    }

    pub fn set_replica(&mut self, is_replica: bool) {
        // A master's replicas get all of its keys, and one of them may be its master later.
        if self.is_replica && !is_replica {
            for database in &mut self.databases {
                database.forget_which_deadlines_are_local();
            }
        }
        self.is_replica = is_replica;
    }

    /// Whether a key with this deadline should be deleted, and not stored.
    pub fn is_past(&self, deadline: i64) -> bool {
        deadline <= self.now && !self.is_expiry_suspended
    }

    /// Carries on a pass over all databases, removing expired keys. Returns false if `give_up_at`
    /// came before the end of the pass.
    pub fn sweep_expired(&mut self, give_up_at: Instant) -> bool {
        if self.is_paused {
            return true;
        }
        loop {
            for _ in 0..STEPS_PER_CLOCK_READ {
                let (db, block) = self.sweep;
                let Some(database) = self.databases.get_mut(db) else {
                    self.sweep = (0, 0);
                    return true;
                };
                if let Some(entry) = database.remove_expired(block, self.now, self.is_replica) {
                    self.record_expiry(db, entry);
                } else if block + 1 < database.deadline_blocks() {
                    self.sweep = (db, block + 1);
                } else {
                    self.sweep = (db + 1, 0);
                }
            }
            if Instant::now() >= give_up_at {
                return false;
            }
        }
    }

    #[cold]
    fn record_expiry(&mut self, db: usize, entry: Entry) {
        self.stats.expired += 1;
        self.record_removal(db, entry, Event::EXPIRED);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::time::Duration;

    use super::*;
    use crate::store::{Access, Text};

    #[test]
    fn a_replica_sweeps_exactly_the_keys_whose_last_deadline_is_its_own() {
        let mut random = fastrand::Rng::with_seed(6);
        let mut keyspace = Keyspace::new(1);
        keyspace.set_replica(true);
        let mut is_masters: HashMap<[u8; 2], bool> = HashMap::new();
        for round in 0..50 {
            for _ in 0..500 {
                let name = random.u16(..1_000).to_le_bytes();
                let is_replaying = random.bool();
                let mut view = keyspace.view(Access {
                    is_replaying,
                    ..Access::to(0)
                });
                view.insert_string(Key::new(&name), Text::Borrowed(b""));
                view.set_deadline(Key::new(&name), Some(view.now));
                is_masters.insert(name, is_replaying);
            }
            if round % 10 == 9 {
                keyspace.set_replica(false);
                keyspace.set_replica(true);
                is_masters.values_mut().for_each(|it| *it = true);
            }
            keyspace.now += 1;
            assert!(keyspace.sweep_expired(Instant::now() + Duration::from_secs(600)));
            is_masters.retain(|_, is_masters| *is_masters);
            let table = keyspace.databases()[0].table();
            assert_eq!(table.len(), is_masters.len());
            assert!(table.iter().all(|it| is_masters.contains_key(it.key())));
        }
    }

    #[test]
    fn a_sweep_removes_exactly_the_expired_keys() {
        let mut random = fastrand::Rng::with_seed(5);
        let mut keyspace = Keyspace::new(2);
        let mut model: HashMap<[u8; 2], Option<i64>> = HashMap::new();
        for _ in 0..200 {
            for _ in 0..200 {
                let name = random.u16(..2_000).to_le_bytes();
                let key = Key::new(&name);
                let mut view = keyspace.view(Access::to(1));
                if random.u8(..5) == 0 {
                    assert_eq!(view.remove(key).is_some(), model.remove(&name).is_some());
                    continue;
                }
                let deadline = (random.u8(..4) > 0).then(|| view.now + random.i64(0..300));
                view.insert_string(key, Text::Borrowed(&[0; 50][..random.usize(..50)]));
                view.set_deadline(key, deadline);
                model.insert(name, deadline);
            }
            keyspace.now += 10;
            model.retain(|_, deadline| deadline.is_none_or(|at| at >= keyspace.now));
            assert!(keyspace.sweep_expired(Instant::now() + Duration::from_secs(600)));

            let database = &keyspace.databases()[1];
            assert_eq!(database.table().len(), model.len());
            let deadlines: Vec<i64> = model.values().flatten().copied().collect();
            assert_eq!(database.expiring(), deadlines.len());
            let average = deadlines
                .iter()
                .sum::<i64>()
                .checked_div(deadlines.len() as i64);
            assert_eq!(database.average_deadline(), average);
            for entry in database.table().iter() {
                assert_eq!(model[entry.key()], entry.expires_at());
            }
        }
    }
}
