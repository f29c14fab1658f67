//! Removing keys whose deadlines have passed.
//!
//! Lazy expiry removes a key when a command looks it up. Active expiry finds the keys that nobody
//! looks up, by sweeping through each database's deadline list a little at a time.

use std::time::Instant;

use super::{Entry, Event, Key, Keyspace, View};

/// How many keys active expiry removes, or blocks it skips, before it reads the clock again.
const STEPS_PER_CLOCK_READ: usize = 64;
/// Removing a few fields of a hash counts as this many of those steps.
const STEPS_FOR_FIELDS: usize = 8;

/// Where active expiry carries on: a database, and a block of its deadline list.
#[derive(Clone, Copy, Default)]
pub(super) struct ExpiryCursor {
    db: usize,
    block: usize,
}

impl View<'_> {
    #[inline]
    pub fn has_expired(&self, entry: &Entry) -> bool {
        entry
            .expires_at()
            .is_some_and(|at| at < self.expiry_clock())
    }

    /// The deadlines before this have passed.
    #[inline]
    pub(super) fn expiry_clock(&self) -> i64 {
        match self.is_replaying || self.keyspace.is_expiry_suspended {
            true => i64::MIN,
            false => self.now,
        }
    }

    /// Whether a command that sets this deadline should delete the key instead.
    pub fn is_past(&self, deadline: i64) -> bool {
        self.keyspace.is_past(deadline) && !self.is_replaying
    }

    /// Returns whether the key has expired. It is then removed too, unless the keyspace
    /// [is frozen](Keyspace::is_frozen).
    #[inline]
    pub fn expire_if_due(&mut self, key: Key<'_>) -> bool {
        let is_due = self.is_due(key);
        if is_due && !self.keyspace.is_frozen() {
            self.expire(key);
        }
        is_due
    }

    /// A write must not build on an expired value, so this removes it even from a frozen keyspace.
    #[inline]
    pub(super) fn remove_if_expired(&mut self, key: Key<'_>) {
        if self.is_due(key) {
            self.expire(key);
        }
    }

    #[inline]
    fn is_due(&self, key: Key<'_>) -> bool {
        let database = self.database();
        // A database with no deadlines is spared the lookup.
        if database.expiring() == 0 {
            return false;
        }
        let entry = database.table().get(key);
        entry.is_some_and(|entry| self.has_expired(entry))
    }

    #[cold]
    fn expire(&mut self, key: Key<'_>) {
        if let Some(entry) = self.database_mut().remove(key) {
            self.keyspace.record_expiry(self.selected(), entry);
        }
    }
}

impl Keyspace {
    /// Whether the server must not remove keys by itself, because clients are paused or because
    /// that is the master's job. No key is evicted then. An expired key is hidden from reads, and
    /// stays until a command writes to it.
    #[inline]
    pub fn is_frozen(&self) -> bool {
        self.is_paused || self.is_replica
    }

    pub fn set_replica(&mut self, is_replica: bool) {
        // Once promoted, this server sends all of its keys to its replicas. If one of those becomes
        // its master later, that master knows every deadline, so none is local any more.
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

    /// Active expiry: carries on a pass over all databases, and removes the expired keys and
    /// fields. Returns false if `give_up_at` came before the end of the pass.
    ///
    /// A replica removes only the keys whose deadlines its own clients have set. For the others it
    /// waits for the master's DEL.
    pub fn sweep_expired(&mut self, give_up_at: Instant) -> bool {
        if self.is_paused {
            return true;
        }
        loop {
            let mut steps = 0;
            while steps < STEPS_PER_CLOCK_READ {
                let ExpiryCursor { db, block } = self.expiry_cursor;
                if db == self.databases.len() {
                    self.expiry_cursor = ExpiryCursor::default();
                    return true;
                }
                let has_due_fields = self.sweep_fields(db);
                steps += if has_due_fields { STEPS_FOR_FIELDS } else { 1 };
                let database = &mut self.databases[db];
                if let Some(entry) = database.remove_expired(block, self.now, self.is_replica) {
                    self.record_expiry(db, entry);
                } else if block + 1 < database.deadline_blocks() {
                    self.expiry_cursor.block += 1;
                } else if !has_due_fields {
                    self.expiry_cursor = ExpiryCursor {
                        db: db + 1,
                        block: 0,
                    };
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
        let mut set_by_master: HashMap<[u8; 2], bool> = HashMap::new();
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
                set_by_master.insert(name, is_replaying);
            }
            if round % 10 == 9 {
                keyspace.set_replica(false);
                keyspace.set_replica(true);
                set_by_master.values_mut().for_each(|it| *it = true);
            }
            keyspace.now += 1;
            assert!(keyspace.sweep_expired(Instant::now() + Duration::from_secs(600)));
            set_by_master.retain(|_, set_by_master| *set_by_master);
            let table = keyspace.databases()[0].table();
            assert_eq!(table.len(), set_by_master.len());
            assert!(table.iter().all(|it| set_by_master.contains_key(it.key())));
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
