//! Filling a keyspace from a file, apart from the one in use, and switching to it.

use super::{Entry, Key, Keyspace, Use};

impl Keyspace {
    /// One with the same databases, clock and settings, and no keys.
    pub fn empty_like(&self) -> Self {
        let mut empty = Self::new(self.databases.len());
        empty.now = self.now;
        empty.usage = self.usage;
        empty.is_expiry_suspended = self.is_expiry_suspended;
        empty
    }

    /// Makes room for `keys` in a database, if it is empty.
    pub fn reserve(&mut self, db: usize, keys: usize) {
        self.databases[db].reserve(keys);
    }

    /// Adds a key whose hash is `hash`, and tells nobody. If it is there already, the entry comes back.
    pub fn insert_loaded(
        &mut self,
        db: usize,
        hash: u64,
        mut entry: Entry,
        deadline: Option<i64>,
        used: Option<Use>,
    ) -> Result<(), Entry> {
        let database = &mut self.databases[db];
        if database
            .table()
            .get(Key {
                bytes: entry.key(),
                hash,
            })
            .is_some()
        {
            return Err(entry);
        }
        self.usage.welcome(&mut entry, self.now);
        self.usage.restore(&mut entry, used, self.now);
        database.insert(hash, entry, deadline);
        Ok(())
    }

    /// Replaces all keys by those of `loaded`, which came from [`Self::empty_like`].
    pub fn adopt(&mut self, loaded: Self) {
        for (db, database) in loaded.databases.into_iter().enumerate() {
            let old = self.replace_database(db, database);
            if !old.table().is_empty() {
                self.discard_database(old);
            }
        }
    }
}
