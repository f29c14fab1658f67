//! The record of what has happened to the keyspace.
//!
//! The store only records a change. After the command, the server reads the record and passes it on
//! to WATCH, blocked clients, tracking, keyspace notifications, the AOF and replicas.

/// What happened to a key, in the words of keyspace notifications.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Event {
    /// The letter in `notify-keyspace-events` that turns its notification on.
    pub class: u8,
    pub name: &'static str,
}

impl Event {
    pub const DEL: Self = Self::generic("del");
    pub const EXPIRE: Self = Self::generic("expire");
    pub const PERSIST: Self = Self::generic("persist");
    pub const EXPIRED: Self = Self::new(b'x', "expired");
    pub const EVICTED: Self = Self::new(b'e', "evicted");
    pub const FIELDS_EXPIRED: Self = Self::hash("hexpired");
    pub const GROUP_DESTROYED: Self = Self::stream("xgroup-destroy");
    /// A change that has no keyspace notification: no letter turns its class on. WATCH, tracking
    /// and blocked clients still see it.
    pub const WITHOUT_NOTIFICATION: Self = Self::new(0, "");
    /// Its slot has gone to another node of the cluster. It has no notification either.
    pub const DROPPED: Self = Self::new(1, "");

    /// These are only for notifications: they change nothing themselves.
    pub const NEW: Self = Self::new(b'n', "new");
    pub const MISS: Self = Self::new(b'm', "keymiss");
    pub const OVERWRITTEN: Self = Self::new(b'o', "overwritten");
    pub const TYPE_CHANGED: Self = Self::new(b'c', "type_changed");

    pub const fn generic(name: &'static str) -> Self {
        Self::new(b'g', name)
    }

    pub const fn string(name: &'static str) -> Self {
        Self::new(b'$', name)
    }

    pub const fn list(name: &'static str) -> Self {
        Self::new(b'l', name)
    }

    pub const fn set(name: &'static str) -> Self {
        Self::new(b's', name)
    }

    pub const fn hash(name: &'static str) -> Self {
        Self::new(b'h', name)
    }

    pub const fn sorted_set(name: &'static str) -> Self {
        Self::new(b'z', name)
    }

    pub const fn stream(name: &'static str) -> Self {
        Self::new(b't', name)
    }

    const fn new(class: u8, name: &'static str) -> Self {
        Self { class, name }
    }

    /// Whether the key's value or deadline is different now. As in Redis, a stream's groups and
    /// counters are no part of its value.
    pub fn modifies(self) -> bool {
        match self.class {
            b'n' | b'm' | b'o' | b'c' => false,
            b't' => !self.name.starts_with("xgroup-") && self.name != "xsetid",
            _ => true,
        }
    }

    /// Whether the key was removed for expiry, eviction or the loss of its slot, and not by a command.
    pub fn is_spontaneous(self) -> bool {
        matches!(self.class, b'x' | b'e') || self.class == Self::DROPPED.class
    }
}

/// `K` is the key's bytes, or only its length while the change is stored in [`Changes`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change<K> {
    Key {
        db: usize,
        key: K,
        event: Event,
    },
    /// A field of the hash that the next [`Event::FIELDS_EXPIRED`] names.
    ExpiredField {
        name: K,
    },
    /// The database was flushed, replaced by a load, or swapped with another.
    Database {
        db: usize,
    },
}

#[derive(Default)]
pub struct Changes {
    /// Oldest first. Each holds the length of its key in `keys`.
    list: Vec<Change<usize>>,
    /// The keys, end to end, so that recording one allocates nothing.
    keys: Vec<u8>,
}

impl Changes {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// The one point that every change passes: a command's, an expiry, an eviction or a flush.
    #[inline]
    pub(super) fn record(&mut self, change: Change<&[u8]>) {
        self.list.push(match change {
            Change::ExpiredField { name } => {
                self.keys.extend_from_slice(name);
                Change::ExpiredField { name: name.len() }
            }
            Change::Database { db } => Change::Database { db },
            Change::Key { db, key, event } => {
                self.keys.extend_from_slice(key);
                let key = key.len();
                Change::Key { db, key, event }
            }
        });
    }

    pub fn iter(&self) -> impl Iterator<Item = Change<&[u8]>> {
        let mut keys = &self.keys[..];
        self.list.iter().map(move |change| match *change {
            Change::ExpiredField { name } => {
                let name = keys.split_off(..name).unwrap_or_default();
                Change::ExpiredField { name }
            }
            Change::Database { db } => Change::Database { db },
            Change::Key { db, key, event } => {
                let key = keys.split_off(..key).unwrap_or_default();
                Change::Key { db, key, event }
            }
        })
    }

    /// Keeps room for the next command's changes, but not all that one huge command needed.
    #[inline]
    pub fn clear(&mut self) {
        const KEPT_CHANGES: usize = 4096;
        const KEPT_KEY_BYTES: usize = 16 * KEPT_CHANGES;
        self.list.clear();
        self.keys.clear();
        self.list.shrink_to(KEPT_CHANGES);
        self.keys.shrink_to(KEPT_KEY_BYTES);
    }
}
