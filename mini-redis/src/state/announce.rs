//! Telling everybody who cares what has happened to the keyspace.

use std::mem;

use super::pubsub::Scope;
use super::{ClientId, Server};
use crate::store::{Change, Event};

impl Server {
    /// Call it after anything that may have changed a key, a lookup included.
    #[inline]
    pub fn announce_changes(&mut self) {
        self.announce_changes_by(None);
    }

    /// `author` is the client whose command made them.
    #[inline]
    pub fn announce_changes_by(&mut self, author: Option<ClientId>) {
        if self.keyspace.changes.is_empty() {
            return;
        }
        if self.journal.is_enabled {
            self.journal.log_removals(&self.keyspace.changes);
        }
        let has_audience = !self.watches.is_empty()
            || !self.blocking.is_empty()
            || !self.tracking.is_empty()
            || !self.config.notify_keyspace_events.is_empty();
        if has_audience {
            let changes = mem::take(&mut self.keyspace.changes);
            changes.iter().for_each(|change| self.announce(change));
            if !self.tracking.is_empty() {
                self.invalidate(&changes, author);
            }
            self.keyspace.changes = changes;
        }
        self.keyspace.changes.clear();
    }

    fn announce(&mut self, change: Change<&[u8]>) {
        match change {
            Change::Key { db, key, event } => {
                if event.modifies() {
                    self.watches.touch_key(db, key);
                }
                if event.modifies() || event == Event::GROUP_DESTROYED {
                    self.blocking.signal_key(db, key);
                }
                self.notify(db, key, event);
            }
            Change::Database { db } => {
                (self.watches).touch_database(db, &self.keyspace.databases()[db]);
                self.blocking.signal_database(db);
            }
        }
    }

    /// Publishes a keyspace notification.
    fn notify(&mut self, db: usize, key: &[u8], event: Event) {
        let (wanted, name) = (self.config.notify_keyspace_events, event.name.as_bytes());
        if !wanted.has(event.class) {
            return;
        }
        for (letter, prefix, subject, message) in
            [(b'K', "keyspace", key, name), (b'E', "keyevent", name, key)]
        {
            if wanted.has(letter) {
                let channel = [format!("__{prefix}@{db}__:").as_bytes(), subject].concat();
                self.publish(Scope::Channel, &channel, message);
            }
        }
    }
}
