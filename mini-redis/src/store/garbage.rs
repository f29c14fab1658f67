//! Leaving what is slow to free to another thread.

use super::{Database, Entry, Object, SAMPLES};
use crate::allocator::{self, Exemption};

/// A value of more allocations than this is freed lazily, on a background thread.
const LAZY_FREE_THRESHOLD: usize = 64;

/// So is a larger one than this, since returning pages to the system takes time too.
const LAZY_FREE_BYTES: usize = 4 << 20;
/// With this much waiting, a script or pipeline that makes and drops large values frees its own.
const MOST_GARBAGE_BYTES: usize = 1 << 30;

/// Which values may be left to the background thread, by why they go.
#[derive(Clone, Copy, Default)]
pub struct LazyFree {
    pub evicted: bool,
    pub expired: bool,
    /// Replaced or removed as a side effect of a command.
    pub displaced: bool,
    /// Replaced by a master's snapshot.
    pub reloaded: bool,
}

/// What is slow to drop. The server hands it to a background thread before it sleeps.
#[derive(Default)]
pub struct Garbage {
    items: Vec<Box<dyn Send>>,
    /// How many keys' values are in it, and their size.
    pub values: u64,
    bytes: usize,
}

impl Garbage {
    pub fn push(&mut self, item: impl Send + 'static) {
        self.items.push(Box::new(item));
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Until they are dropped, their `bytes` do not count against `maxmemory`. Otherwise more keys
    /// would be evicted to win memory that is about to be free.
    fn push_values(&mut self, item: impl Send + 'static, values: usize, bytes: usize) {
        if self.bytes < MOST_GARBAGE_BYTES {
            self.values += values as u64;
            self.bytes += bytes;
            self.push((item, Exemption::new(bytes.min(allocator::counted()))));
        }
    }

    /// Drops it now unless that would take long.
    pub(super) fn discard(&mut self, object: Option<Box<Object>>) {
        let Some(object) = object else { return };
        // A module alone says which of its values another thread may free.
        let is_large = || {
            !matches!(*object, Object::Module(_)) && object.heap_bytes(SAMPLES) > LAZY_FREE_BYTES
        };
        if object.free_effort() > LAZY_FREE_THRESHOLD || is_large() {
            let bytes = object.heap_bytes(SAMPLES);
            self.push_values(object, 1, bytes);
        }
    }

    pub(super) fn discard_database(&mut self, database: Database) {
        let table = database.table();
        let (values, bytes) = (table.len(), table.estimate_bytes(SAMPLES, Entry::footprint));
        if values > 0 {
            self.push_values(database, values, bytes);
        }
    }
}
