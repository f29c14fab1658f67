//! The keyspace as one command sees it: one database is selected, and expired keys are not there.

use std::mem;

use super::{Change, Database, Entry, Event, Key, Keyspace, Kind, Text, Usage, Use};

/// A command met a key that holds another type of value.
#[derive(Debug)]
pub struct WrongType;

/// How a command is to see the keyspace. That depends on who sent it.
#[derive(Clone, Copy)]
pub struct Access {
    /// The database that is selected at first.
    pub db: usize,
    /// See [`View::no_touch`].
    pub no_touch: bool,
    /// See [`View::is_replaying`].
    pub is_replaying: bool,
}

impl Access {
    /// An ordinary client's access to a database.
    pub fn to(db: usize) -> Self {
        Self {
            db,
            no_touch: false,
            is_replaying: false,
        }
    }
}

/// It lasts for one command, so nothing that a command sets here can reach the next.
pub struct View<'a> {
    pub(super) keyspace: &'a mut Keyspace,
    selected: usize,
    /// The keyspace's clock, in Unix milliseconds.
    pub now: i64,
    /// Lookups leave the keys' LRU and LFU data alone, as CLIENT NO-TOUCH asks.
    pub no_touch: bool,
    /// The command comes from the AOF or from the master. No deadline counts as past, because a
    /// DEL will follow from the same source when the key expires.
    pub is_replaying: bool,
}

impl Keyspace {
    #[inline]
    pub fn view(&mut self, access: Access) -> View<'_> {
        View {
            selected: access.db,
            now: self.now,
            no_touch: access.no_touch,
            is_replaying: access.is_replaying,
            keyspace: self,
        }
    }
}

impl View<'_> {
    #[inline]
    pub fn select(&mut self, db: usize) {
        self.selected = db;
    }

    #[inline]
    pub fn selected(&self) -> usize {
        self.selected
    }

    /// The selected database.
    #[inline]
    pub fn database(&self) -> &Database {
        &self.keyspace.databases[self.selected]
    }

    #[inline]
    pub(super) fn database_mut(&mut self) -> &mut Database {
        &mut self.keyspace.databases[self.selected]
    }

    /// Looks a key up to read its value. That counts as a hit or a miss, and touches the key: it
    /// updates its LRU or LFU data.
    #[inline]
    pub fn read(&mut self, key: Key<'_>, kind: Kind) -> Result<Option<&Entry>, WrongType> {
        of_kind(self.read_any(key), kind)
    }

    /// Like [`Self::read`], for a value of any type.
    #[inline]
    pub fn read_any(&mut self, key: Key<'_>) -> Option<&Entry> {
        self.lookup_for_read(key, true)
    }

    /// Looks a key up as TYPE or TTL does. That counts as a hit or a miss, but does not touch it.
    pub fn inspect(&mut self, key: Key<'_>) -> Option<&Entry> {
        self.lookup_for_read(key, false)
    }

    /// Like [`Self::inspect`], but a miss has no notification.
    pub fn inspect_quietly(&mut self, key: Key<'_>) -> Option<&Entry> {
        if self.peek(key).is_none() {
            self.keyspace.stats.misses += 1;
            return None;
        }
        self.inspect(key)
    }

    /// Looks at a key with no effect at all. It is for holding several entries at once, after each
    /// has been [read](Self::read).
    pub fn peek(&self, key: Key<'_>) -> Option<&Entry> {
        let entry = self.database().table().get(key);
        entry.filter(|entry| !self.has_expired(entry))
    }

    /// Looks a key up to change it. Whoever does change it must then call [`Self::changed`]. A hash
    /// is changed through [`Self::edit_hash`].
    #[inline]
    pub fn write(&mut self, key: Key<'_>, kind: Kind) -> Result<Option<&mut Entry>, WrongType> {
        of_kind(self.write_any(key), kind)
    }

    /// Like [`Self::write`], for a value of any type.
    #[inline]
    pub fn write_any(&mut self, key: Key<'_>) -> Option<&mut Entry> {
        self.remove_if_expired(key);
        let entry = self.keyspace.databases[self.selected].get_mut(key)?;
        if !self.no_touch {
            self.keyspace.usage.touch(entry, self.now);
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
        match self.write_any(key).map(|old| (old.access(), old.kind())) {
            Some((access, old_kind)) => {
                self.overwritten(key, old_kind, entry.kind());
                entry.set_access(access);
                if let Some(old) = self
                    .database_mut()
                    .edit(key, |old| mem::replace(old, entry))
                {
                    old.unlink();
                    self.discard(old);
                }
            }
            None => _ = self.insert_new(key, entry),
        }
    }

    /// Stores a string over any old value, and keeps the deadline. Returns whether there is one.
    #[inline]
    pub fn insert_string(&mut self, key: Key<'_>, text: Text<'_>) -> bool {
        let Some(entry) = self.write_any(key) else {
            self.insert_new(key, text.to_entry(key.bytes));
            return false;
        };
        let (old_kind, has_deadline) = (entry.kind(), entry.expires_at().is_some());
        if old_kind == Kind::Hash || entry.object().is_some() {
            self.store_over_large(key, text);
        } else {
            text.store_in(entry);
        }
        self.overwritten(key, old_kind, Kind::String);
        has_deadline
    }

    /// A hash may be in the index of due fields, and an object may be slow to free.
    #[inline(never)]
    fn store_over_large(&mut self, key: Key<'_>, text: Text<'_>) {
        let old = self.database_mut().edit(key, |entry| {
            entry.unlink();
            let old = entry.take_object();
            text.store_in(entry);
            old
        });
        if self.keyspace.lazy_free.displaced {
            self.keyspace.garbage.discard(old.flatten());
        }
    }

    /// Records that a key's whole value was replaced. The two `insert` functions do so themselves.
    #[inline]
    pub fn overwritten(&mut self, key: Key<'_>, old: Kind, new: Kind) {
        if self.keyspace.records_new_and_missed {
            self.keyspace
                .record(self.selected, key.bytes, Event::OVERWRITTEN);
            if old != new {
                self.keyspace
                    .record(self.selected, key.bytes, Event::TYPE_CHANGED);
            }
        }
    }

    pub(super) fn insert_new(&mut self, key: Key<'_>, mut entry: Entry) -> &mut Entry {
        if self.keyspace.records_new_and_missed {
            self.keyspace.record(self.selected, key.bytes, Event::NEW);
        }
        self.keyspace.usage.initialize(&mut entry, self.now);
        self.database_mut().insert(key.hash, entry, None)
    }

    /// Takes a key out, without its deadline. The caller must call [`Self::changed`].
    pub fn remove(&mut self, key: Key<'_>) -> Option<Entry> {
        self.remove_if_expired(key);
        self.database_mut().remove(key)
    }

    /// Removes a key and records that, as DEL does and as emptying a collection must.
    /// Returns whether it was there.
    pub fn delete(&mut self, key: Key<'_>) -> bool {
        self.delete_lazily_if(key, self.keyspace.lazy_free.displaced)
    }

    pub fn delete_lazily_if(&mut self, key: Key<'_>, is_lazy: bool) -> bool {
        let Some(entry) = self.remove(key) else {
            return false;
        };
        self.changed(key, Event::DEL);
        self.keyspace.discard(entry, is_lazy);
        true
    }

    /// Sets or clears a key's deadline, if the key exists. The caller must call [`Self::changed`].
    pub fn set_deadline(&mut self, key: Key<'_>, at: Option<i64>) {
        self.remove_if_expired(key);
        let is_local = self.keyspace.is_replica && !self.is_replaying;
        self.database_mut().set_deadline(key, at, is_local);
    }

    /// Records that the command has changed a key, and counts that as a write.
    #[inline]
    pub fn changed(&mut self, key: Key<'_>, event: Event) {
        self.keyspace.writes += 1;
        self.keyspace.record(self.selected, key.bytes, event);
    }

    /// Records that a key may have changed, for a module, which says itself what counts as a write.
    #[inline]
    pub fn note_change(&mut self, key: Key<'_>) {
        self.keyspace
            .record(self.selected, key.bytes, Event::WITHOUT_NOTIFICATION);
    }

    /// [`Self::changed`], for a collection that has `left` items now. An empty one is deleted.
    #[inline]
    pub fn shrank(&mut self, key: Key<'_>, event: Event, left: usize) {
        self.changed(key, event);
        if left == 0 {
            self.delete(key);
        }
    }

    /// The change that is being recorded was to so many items. Save points count each.
    #[inline]
    pub fn count_items(&mut self, items: usize) {
        self.keyspace.writes += items.saturating_sub(1) as u64;
    }

    /// Counts a write that only the AOF and replicas need, such as XACK's. It leaves every key's
    /// value as it was, so no change is recorded.
    pub fn count_write(&mut self) {
        self.keyspace.writes += 1;
    }

    /// Whether a command that only reads must change nothing. See [`Keyspace::is_frozen`].
    pub fn is_frozen(&self) -> bool {
        self.keyspace.is_frozen() && !self.is_replaying
    }

    pub fn usage(&self) -> Usage {
        self.keyspace.usage
    }

    /// Overwrites a key's LRU or LFU data, as RESTORE can.
    pub fn set_use(&mut self, key: Key<'_>, used: Option<Use>) {
        if let Some(entry) = self.keyspace.databases[self.selected].get_mut(key) {
            self.keyspace.usage.restore(entry, used, self.now);
        }
    }

    /// Drops an entry that a command has replaced, on another thread if that would take long.
    pub fn discard(&mut self, entry: Entry) {
        self.keyspace
            .discard(entry, self.keyspace.lazy_free.displaced);
    }

    /// Drops what [`Self::take_database`] returned, on another thread.
    pub fn discard_database(&mut self, database: Database) {
        self.keyspace.garbage.discard_database(database);
    }

    /// Empties a database, and returns what it held.
    pub fn take_database(&mut self, db: usize) -> Database {
        self.keyspace.writes += self.keyspace.databases[db].table().len().max(1) as u64;
        self.keyspace
            .replace_database(db, Database::new(self.keyspace.has_slots))
    }

    /// Every database has been taken.
    pub fn note_emptied(&mut self) {
        self.keyspace.was_emptied = true;
    }

    pub fn swap_databases(&mut self, first: usize, second: usize) {
        self.keyspace.writes += 1;
        if first != second {
            self.keyspace.databases.swap(first, second);
            for db in [first, second] {
                self.keyspace.changes.record(Change::Database { db });
            }
        }
    }

    #[inline]
    fn lookup_for_read(&mut self, key: Key<'_>, touches: bool) -> Option<&Entry> {
        // An expired key may still be in the table, on a replica or during a pause.
        let has_expired = self.expire_if_due(key);
        let database = &mut self.keyspace.databases[self.selected];
        let Some(entry) = database.get_mut(key).filter(|_| !has_expired) else {
            self.keyspace.stats.misses += 1;
            if self.keyspace.records_new_and_missed {
                self.keyspace.changes.record(Change::Key {
                    db: self.selected,
                    key: key.bytes,
                    event: Event::MISS,
                });
            }
            return None;
        };
        self.keyspace.stats.hits += 1;
        let touches = touches && !self.no_touch && !self.keyspace.is_forked;
        if touches && self.keyspace.usage != Usage::Modification {
            self.keyspace.usage.touch(entry, self.now);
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

#[cfg(test)]
mod tests {
    use super::*;

    /// It has one key, in database 1, which was last used 10 seconds ago.
    fn keyspace_with(key: Key<'_>, deadline: Option<i64>) -> Keyspace {
        let mut keyspace = Keyspace::new(2);
        let mut view = keyspace.view(Access::to(1));
        view.insert_string(key, Text::Borrowed(b"value"));
        view.set_deadline(key, deadline);
        keyspace.now = 10_000;
        keyspace
    }

    #[test]
    fn no_touch_holds_for_its_own_view_only() {
        let key = Key::new(b"key");
        let mut keyspace = keyspace_with(key, None);
        for (no_touch, idle) in [(true, 10), (false, 0)] {
            let mut view = keyspace.view(Access {
                no_touch,
                ..Access::to(1)
            });
            let entry = view.read_any(key).unwrap();
            assert_eq!(Usage::Recency.idle_seconds(entry, 10_000), Some(idle));
        }
    }

    #[test]
    fn an_expired_key_stays_for_a_replayed_command_and_while_expiry_is_suspended() {
        let key = Key::new(b"key");
        let mut keyspace = keyspace_with(key, Some(5_000));
        let replaying = Access {
            is_replaying: true,
            ..Access::to(1)
        };
        assert!(keyspace.view(replaying).write_any(key).is_some());

        keyspace.is_expiry_suspended = true;
        assert!(keyspace.view(Access::to(1)).read_any(key).is_some());

        keyspace.is_expiry_suspended = false;
        assert!(keyspace.view(Access::to(1)).read_any(key).is_none());
        assert!(keyspace.databases()[1].table().is_empty());
        let expiry = Change::Key {
            db: 1,
            key: key.bytes,
            event: Event::EXPIRED,
        };
        assert!(keyspace.changes.iter().eq([expiry]));
    }
}
