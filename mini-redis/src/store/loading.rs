//! Loading a snapshot. It goes into a second keyspace, which then replaces the data in use, so a
//! load that fails changes nothing.

use super::{Entry, Key, Keyspace, Use};

impl Keyspace {
    /// A keyspace with no keys, and with the same number of databases, clock and settings.
    pub fn empty_like(&self) -> Self {
        let mut empty = Self::new(self.databases.len());
        if self.has_slots {
            empty.index_slots();
        }
        empty.now = self.now;
        empty.usage = self.usage;
        empty.is_expiry_suspended = self.is_expiry_suspended;
        empty
    }

    /// Makes room for `keys` in a database, if it is empty.
    pub fn reserve(&mut self, db: usize, keys: usize) {
        self.databases[db].reserve(keys);
    }

    /// Adds an entry whose key has this `hash`, and records no change. If the key is there already,
    /// the entry comes back as the error.
    pub fn insert_loaded(
        &mut self,
        db: usize,
        hash: u64,
        mut entry: Entry,
        deadline: Option<i64>,
        used: Option<Use>,
    ) -> Result<(), Entry> {
        let database = &mut self.databases[db];
        let bytes = entry.key();
        if database.table().get(Key { bytes, hash }).is_some() {
            return Err(entry);
        }
        self.usage.initialize(&mut entry, self.now);
        self.usage.restore(&mut entry, used, self.now);
        database.insert(hash, entry, deadline);
        Ok(())
    }

    /// Adds a copy of each key of `other` that is not here. Returns how many are in both.
    pub fn copy_missing_from(&mut self, other: &Self) -> usize {
        let mut repeated = 0;
        for (db, database) in other.databases.iter().enumerate() {
            for entry in database.table().iter() {
                let (hash, copy) = (Key::new(entry.key()).hash, entry.copy_as(entry.key()));
                let inserted = self.insert_loaded(db, hash, copy, entry.expires_at(), None);
                repeated += usize::from(inserted.is_err());
            }
        }
        repeated
    }

    /// Replaces all keys by those of `loaded`, which came from [`Self::empty_like`].
    pub fn adopt(&mut self, loaded: Self) {
        for (db, database) in loaded.databases.into_iter().enumerate() {
            let old = self.replace_database(db, database);
            if self.lazy_free.reloaded {
                self.garbage.discard_database(old);
            }
        }
    }
}
