//! All databases, and the state that they share. A command works on them through a
//! [`View`](super::View).

use std::mem;

use super::eviction::EvictionPool;
use super::expiry::ExpiryCursor;
use super::{Change, Changes, Database, Entry, Event, Garbage, LazyFree, Usage};

/// How many buckets of each table one call of [`Keyspace::resize_some`] rehashes.
const BUCKETS_PER_RESIZE_STEP: usize = 64;

#[derive(Clone, Copy, Default)]
pub struct KeyspaceStats {
    pub hits: u64,
    pub misses: u64,
    pub expired: u64,
    pub expired_fields: u64,
    pub evicted: u64,
}

pub struct Keyspace {
    pub(super) databases: Vec<Database>,
    /// Unix milliseconds. It stands still during a command, so no key expires half-way through one.
    pub now: i64,
    /// The changes that the server has not announced yet.
    pub changes: Changes,
    /// Counts the changes that commands have made. A command that raises it goes to the AOF and
    /// to replicas.
    pub writes: u64,
    /// Whether to record the events that only notifications need, such as [`Event::MISS`].
    pub records_new_and_missed: bool,
    /// Whether entries keep LRU or LFU data.
    pub usage: Usage,
    /// Clients are paused, so expiry and eviction must not change the data either.
    pub is_paused: bool,
    pub(super) is_replica: bool,
    /// Whether each database has an index of its keys by slot.
    pub(super) has_slots: bool,
    /// No deadline counts as past, whoever looks. It is set while the AOF or a master's snapshot
    /// loads, since a command that is still to come may need the key or extend its life.
    pub is_expiry_suspended: bool,
    /// A child shares the memory, so writing to an entry would copy its page. Reads then touch none.
    pub is_forked: bool,
    pub garbage: Garbage,
    pub lazy_free: LazyFree,
    /// FLUSHALL has run, and the server has not acted on that yet.
    pub was_emptied: bool,
    pub stats: KeyspaceStats,
    pub(super) expiry_cursor: ExpiryCursor,
    pub(super) eviction_pool: EvictionPool,
}

impl Keyspace {
    pub fn new(databases: usize) -> Self {
        Self {
            databases: (0..databases).map(|_| Database::default()).collect(),
            now: 0,
            changes: Changes::default(),
            writes: 0,
            records_new_and_missed: false,
            usage: Usage::default(),
            is_paused: false,
            is_replica: false,
            has_slots: false,
            is_expiry_suspended: false,
            is_forked: false,
            garbage: Garbage::default(),
            lazy_free: LazyFree::default(),
            was_emptied: false,
            stats: KeyspaceStats::default(),
            expiry_cursor: ExpiryCursor::default(),
            eviction_pool: EvictionPool::default(),
        }
    }

    pub fn databases(&self) -> &[Database] {
        &self.databases
    }

    #[inline]
    pub(super) fn record(&mut self, db: usize, key: &[u8], event: Event) {
        self.changes.record(Change::Key { db, key, event });
    }

    /// Records that a key has expired or been evicted, and frees it. This does not count in
    /// `writes`, or a GET that met an expired key would go to the AOF.
    pub(super) fn record_removal(&mut self, db: usize, entry: Entry, event: Event) {
        self.record(db, entry.key(), event);
        let LazyFree {
            evicted, expired, ..
        } = self.lazy_free;
        self.discard(
            entry,
            if event == Event::EVICTED {
                evicted
            } else {
                expired
            },
        );
    }

    /// Drops an entry: if `is_lazy`, on another thread if it would take long.
    #[inline]
    pub(super) fn discard(&mut self, mut entry: Entry, is_lazy: bool) {
        if is_lazy && entry.object().is_some() {
            self.garbage.discard(entry.take_object());
        }
    }

    /// Replaces all keys of a database at once, as a flush or a load does. Returns the old ones.
    pub(super) fn replace_database(&mut self, db: usize, new: Database) -> Database {
        self.changes.record(Change::Database { db });
        mem::replace(&mut self.databases[db], new)
    }

    /// Moves a few buckets of each table that is being resized. Returns whether there are more.
    pub fn resize_some(&mut self) -> bool {
        let mut has_more = false;
        for database in &mut self.databases {
            has_more |= database.resize_some(BUCKETS_PER_RESIZE_STEP);
        }
        has_more
    }
}
