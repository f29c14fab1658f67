//! All databases, as a command sees them: one is selected, and expired keys are not there.

use std::mem;

use super::eviction::Pool;
use super::{Change, Changes, Database, Entry, Event, Key, Kind, Text, Usage};
use crate::allocator::{self, Exemption};

/// A value that takes more effort than this to free is worth sending to another thread.
const CHEAP_TO_FREE: usize = 64;

/// A command met a key that holds another type of value.
#[derive(Debug)]
pub struct WrongType;

/// Something that is slow to drop.
pub type Garbage = Box<dyn Send>;

#[derive(Clone, Copy, Default)]
pub struct KeyspaceStats {
    pub hits: u64,
    pub misses: u64,
    pub expired: u64,
    pub evicted: u64,
}

pub struct Keyspace {
    pub(super) databases: Vec<Database>,
    pub(super) selected: usize,
    /// Unix milliseconds. It stands still during a command, so no key expires half-way through one.
    pub now: i64,
    /// What has happened since somebody last took it.
    pub changes: Changes,
    /// Counts the changes that commands have made. A command that moves it has to be logged.
    pub writes: u64,
    /// Whether to record [`Event::NEW`] and [`Event::MISS`] too.
    pub records_new_and_missed: bool,
    /// What entries record of their use.
    pub usage: Usage,
    /// Lookups do not count as uses of their keys, as CLIENT NO-TOUCH asks.
    pub no_touch: bool,
    /// Clients are paused.
    pub is_paused: bool,
    pub(super) is_replica: bool,
    /// The commands come from a log. No deadline counts as past: the log says when a key went.
    pub is_replaying: bool,
    /// Left for a background thread.
    pub garbage: Vec<Garbage>,
    pub stats: KeyspaceStats,
    /// The database and block at which the sweep for expired keys carries on.
    pub(super) sweep: (usize, usize),
    pub(super) eviction_pool: Pool,
}

impl Keyspace {
    pub fn new(databases: usize) -> Self {
        Self {
            databases: (0..databases).map(|_| Database::default()).collect(),
            selected: 0,
            now: 0,
            changes: Changes::default(),
            writes: 0,
            records_new_and_missed: false,
            usage: Usage::default(),
            no_touch: false,
            is_paused: false,
            is_replica: false,
            is_replaying: false,
            garbage: Vec::new(),
            stats: KeyspaceStats::default(),
            sweep: (0, 0),
            eviction_pool: Pool::default(),
        }
    }

    pub fn databases(&self) -> &[Database] {
        &self.databases
    }

    #[inline]
    pub fn select(&mut self, db: usize) {
        self.selected = db;
    }

    pub fn selected(&self) -> usize {
        self.selected
    }

    /// The selected database.
    #[inline]
    pub fn database(&self) -> &Database {
        &self.databases[self.selected]
    }

    #[inline]
    fn database_mut(&mut self) -> &mut Database {
        &mut self.databases[self.selected]
    }

    /// Looks a key up to read its value. That counts as a hit or a miss, and as a use.
    #[inline]
    pub fn read(&mut self, key: Key<'_>, kind: Kind) -> Result<Option<&Entry>, WrongType> {
        of_kind(self.read_any(key), kind)
    }

    #[inline]
    pub fn read_any(&mut self, key: Key<'_>) -> Option<&Entry> {
        self.count_lookup(key, true)
    }

    /// Looks a key up to read about it. That counts as a hit or a miss, but not as a use.
    pub fn inspect(&mut self, key: Key<'_>) -> Option<&Entry> {
        self.count_lookup(key, false)
    }

    /// Looks at a key with no effect at all. It is for holding several entries at once, after each
    /// has been [read](Self::read).
    pub fn peek(&self, key: Key<'_>) -> Option<&Entry> {
        let entry = self.database().table().get(key);
        entry.filter(|entry| !self.has_expired(entry))
    }

    /// Looks a key up to change it. Whoever does change it must then call [`Self::changed`].
    #[inline]
    pub fn write(&mut self, key: Key<'_>, kind: Kind) -> Result<Option<&mut Entry>, WrongType> {
        of_kind(self.write_any(key), kind)
    }

    #[inline]
    pub fn write_any(&mut self, key: Key<'_>) -> Option<&mut Entry> {
        self.remove_if_expired(key);
        let entry = self.databases[self.selected].get_mut(key)?;
        if !self.no_touch {
            self.usage.touch(entry, self.now);
        }
        Some(entry)
    }

    /// Like [`Self::write`], and creates a missing key with an empty inline value. Check all that
    /// can fail first: an empty collection must not stay behind.
    pub fn write_or_create(&mut self, key: Key<'_>, kind: Kind) -> Result<&mut Entry, WrongType> {
        if self.write(key, kind)?.is_none() {
            return Ok(self.insert_new(key, Entry::new(key.bytes, kind, &[])));
        }
        self.database_mut().get_mut(key).ok_or(WrongType)
    }

    /// Stores `entry`, which must have this key, over any old value and deadline.
    pub fn insert(&mut self, key: Key<'_>, mut entry: Entry) {
        self.set_deadline(key, None);
        match self.write_any(key) {
            Some(old) => {
                entry.set_access(old.access());
                *old = entry;
            }
            None => _ = self.insert_new(key, entry),
        }
    }

    /// Stores a string over any old value, and keeps the deadline. Returns whether there is one.
    #[inline]
    pub fn insert_string(&mut self, key: Key<'_>, text: Text<'_>) -> bool {
        match self.write_any(key) {
            Some(entry) => {
                text.store_in(entry);
                entry.expires_at().is_some()
            }
            None => {
                self.insert_new(key, text.to_entry(key.bytes));
                false
            }
        }
    }

    fn insert_new(&mut self, key: Key<'_>, mut entry: Entry) -> &mut Entry {
        if self.records_new_and_missed {
            self.record(self.selected, key.bytes, Event::NEW);
        }
        self.usage.welcome(&mut entry, self.now);
        self.database_mut().insert(key.hash, entry, None)
    }

    /// Takes a key out, without its deadline. The caller must call [`Self::changed`].
    pub fn remove(&mut self, key: Key<'_>) -> Option<Entry> {
        self.remove_if_expired(key);
        self.database_mut().remove(key)
    }

    /// Removes a key and records that, as DEL does and as emptying a collection must.
    pub fn delete(&mut self, key: Key<'_>) -> Option<Entry> {
        let entry = self.remove(key)?;
        self.changed(key, Event::DEL);
        Some(entry)
    }

    /// Does nothing if the key is missing. The caller must call [`Self::changed`].
    pub fn set_deadline(&mut self, key: Key<'_>, at: Option<i64>) {
        self.remove_if_expired(key);
        let is_local = self.is_replica && !self.is_replaying;
        self.database_mut().set_deadline(key, at, is_local);
    }

    /// Records that the command has changed a key, and counts that as a write.
    #[inline]
    pub fn changed(&mut self, key: Key<'_>, event: Event) {
        self.writes += 1;
        self.record(self.selected, key.bytes, event);
    }

    #[inline]
    pub(super) fn record(&mut self, db: usize, key: &[u8], event: Event) {
        self.changes.record(Change::Key { db, key, event });
    }

    /// Records that a key has expired or been evicted, and frees it. That is no command's write.
    pub(super) fn record_removal(&mut self, db: usize, entry: Entry, event: Event) {
        self.record(db, entry.key(), event);
        self.discard(entry);
    }

    /// [`Self::changed`], for a collection that has `left` items now. An empty one is deleted.
    #[inline]
    pub fn shrank(&mut self, key: Key<'_>, event: Event, left: usize) {
        self.changed(key, event);
        if left == 0 {
            self.delete(key);
        }
    }

    /// Drops an entry, on another thread if that would take long.
    pub fn discard(&mut self, entry: Entry) {
        if (entry.object()).is_some_and(|object| object.free_effort() > CHEAP_TO_FREE) {
            self.free_later(entry.footprint(), entry);
        }
    }

    /// Drops what [`Self::take_database`] returned, on another thread.
    pub fn discard_database(&mut self, database: Database) {
        self.free_later(database.table().estimate_bytes(Entry::footprint), database);
    }

    /// Its memory is as good as free, so no more keys should be evicted on its account.
    fn free_later(&mut self, bytes: usize, garbage: impl Send + 'static) {
        let exemption = Exemption::new(bytes.min(allocator::counted()));
        self.garbage.push(Box::new((garbage, exemption)));
    }

    /// Empties a database, and returns what it held.
    pub fn take_database(&mut self, db: usize) -> Database {
        self.writes += 1;
        self.replace_database(db, Database::default())
    }

    /// Replaces all keys of a database at once, as a flush or a load does. Returns the old ones.
    pub(super) fn replace_database(&mut self, db: usize, new: Database) -> Database {
        self.changes.record(Change::Database { db });
        mem::replace(&mut self.databases[db], new)
    }

    pub fn swap_databases(&mut self, first: usize, second: usize) {
        self.writes += 1;
        if first != second {
            self.databases.swap(first, second);
            self.changes.record(Change::Database { db: first });
            self.changes.record(Change::Database { db: second });
        }
    }

    /// Moves a few buckets of each table that is being resized. Returns whether there are more.
    pub fn resize_some(&mut self) -> bool {
        let mut has_more = false;
        for database in &mut self.databases {
            has_more |= database.resize_some(64);
        }
        has_more
    }

    #[inline]
    fn count_lookup(&mut self, key: Key<'_>, is_use: bool) -> Option<&Entry> {
        let is_hidden = self.expire_if_due(key);
        let database = &mut self.databases[self.selected];
        let Some(entry) = database.get_mut(key).filter(|_| !is_hidden) else {
            self.stats.misses += 1;
            if self.records_new_and_missed {
                self.changes.record(Change::Key {
                    db: self.selected,
                    key: key.bytes,
                    event: Event::MISS,
                });
            }
            return None;
        };
        self.stats.hits += 1;
        if is_use && !self.no_touch {
            self.usage.touch(entry, self.now);
        }
        Some(entry)
    }
}

#[inline]
fn of_kind<E: std::ops::Deref<Target = Entry>>(
    entry: Option<E>,
    kind: Kind,
) -> Result<Option<E>, WrongType> {
    match entry {
        Some(entry) if entry.kind() != kind => Err(WrongType),
        entry => Ok(entry),
    }
}
