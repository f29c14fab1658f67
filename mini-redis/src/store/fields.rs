//! Hashes as a command sees them, and removing their fields whose deadlines have passed.
//!
//! As with keys, a field is removed when a command names it, and by a sweep otherwise. Commands that
//! read a whole hash only pass over the expired fields, since there may be millions.

use smallvec::SmallVec;

use super::hash::{self, Hash};
use super::{Change, Entry, Event, Key, Keyspace, Kind, View, WrongType};

impl View<'_> {
    /// Looks a hash up to read it. A missing key is an empty hash. `names` are the fields that the
    /// command asks for, if it does not read all.
    #[inline]
    pub fn read_hash(&mut self, key: Key<'_>, names: &[&[u8]]) -> Result<Hash<'_>, WrongType> {
        if self.database().hashes_with_deadlines() > 0 && !self.keyspace.is_frozen() {
            self.expire_fields(key, names.iter().copied());
        }
        let now = self.expiry_clock();
        Ok(Hash::as_of(self.read(key, Kind::Hash)?, now))
    }

    /// Changes a hash, if it exists. `names` are the fields that may change, and none of them has
    /// expired when `edit` runs. Whoever does change it must then call [`Self::changed`].
    #[inline]
    pub fn edit_hash<'n, R>(
        &mut self,
        key: Key<'_>,
        names: impl Iterator<Item = &'n [u8]>,
        edit: impl FnOnce(&mut Entry) -> R,
    ) -> Result<Option<R>, WrongType> {
        if self.database().hashes_with_deadlines() > 0 {
            self.expire_fields(key, names);
        }
        self.remove_if_expired(key);
        let (usage, now, touches) = (self.keyspace.usage, self.now, !self.no_touch);
        let edited = self.database_mut().edit(key, |entry| {
            if touches {
                usage.touch(entry, now);
            }
            (entry.kind() == Kind::Hash).then(|| edit(entry))
        });
        edited.map(|result| result.ok_or(WrongType)).transpose()
    }

    /// Like [`Self::edit_hash`], and creates a missing key. It must not be left empty.
    #[inline]
    pub fn edit_or_create_hash<'n, R>(
        &mut self,
        key: Key<'_>,
        names: impl Iterator<Item = &'n [u8]>,
        mut edit: impl FnMut(&mut Entry) -> R,
    ) -> Result<R, WrongType> {
        if let Some(result) = self.edit_hash(key, names, &mut edit)? {
            return Ok(result);
        }
        let mut entry = Entry::new(key.bytes, Kind::Hash, &[]);
        let result = edit(&mut entry);
        self.insert_new(key, entry);
        Ok(result)
    }

    fn expire_fields<'n>(&mut self, key: Key<'_>, names: impl Iterator<Item = &'n [u8]>) {
        let now = self.expiry_clock();
        let is_due = |entry: &&Entry| hash::due_at(entry).is_some_and(|at| at < now);
        let Some(hash) = self.peek(key).filter(is_due).map(Hash::of) else {
            return;
        };
        let has_expired = |name: &&[u8]| hash.field(name).is_some_and(|it| it.has_expired(now));
        let expired: SmallVec<[_; 8]> = names.filter(has_expired).collect();
        self.keyspace
            .remove_fields(self.selected(), key, |entry, removed| {
                for name in expired {
                    if hash::remove(entry, name) {
                        removed(name);
                    }
                }
            });
    }
}

impl Keyspace {
    /// Active expiry: removes a few fields of one hash. Returns false if none is due.
    pub(super) fn sweep_fields(&mut self, db: usize) -> bool {
        let now = self.now;
        let Some(entry) = self.databases[db]
            .due_hash(now)
            .filter(|_| !self.is_frozen())
        else {
            return false;
        };
        let name = SmallVec::<[u8; 64]>::from_slice(entry.key());
        self.remove_fields(db, Key::new(&name), |entry, removed| {
            hash::remove_some_expired(entry, now, removed);
        });
        true
    }

    /// `remove` takes expired fields out, and names each to the function that it is given.
    fn remove_fields(
        &mut self,
        db: usize,
        key: Key<'_>,
        remove: impl FnOnce(&mut Entry, &mut dyn FnMut(&[u8])),
    ) {
        let mut count = 0;
        let is_empty = self.databases[db].edit(key, |entry| {
            remove(entry, &mut |name| {
                self.changes.record(Change::ExpiredField { name });
                count += 1;
            });
            Hash::of(entry).is_empty()
        });
        if count > 0 {
            self.stats.expired_fields += count;
            self.record(db, key.bytes, Event::FIELDS_EXPIRED);
        }
        if is_empty == Some(true)
            && let Some(entry) = self.databases[db].remove(key)
        {
            self.record_removal(db, entry, Event::DEL);
        }
    }
}
