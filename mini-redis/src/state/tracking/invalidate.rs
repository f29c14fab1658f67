//! Sending invalidation messages.

use crate::resp::{Protocol, Reply};
use crate::state::acl::Access;
use crate::state::{ClientId, Server};
use crate::store::{Change, Changes};

impl Server {
    /// `author` is the client whose command made the changes.
    pub(in crate::state) fn invalidate(&mut self, changes: &Changes, author: Option<ClientId>) {
        let mut is_flush = false;
        for change in changes.iter() {
            match change {
                Change::Key { key, event, .. } if event.modifies() => {
                    let author = author.filter(|_| !event.is_spontaneous());
                    self.tracking.prefixes.note_change(key, author);
                    for client in self.tracking.readers.take(key).unwrap_or_default() {
                        self.tell_reader(client, key, author);
                    }
                }
                Change::Key { .. } => {}
                Change::Database { .. } => is_flush = true,
            }
        }
        if is_flush {
            self.forget_readers();
            for client in Vec::from_iter(self.tracking.trackers.keys().copied()) {
                self.send_invalidation(client, Reply::null);
            }
        }
    }

    /// Invalidates keys that have not changed, until the table is within its limits. A lowered
    /// `tracking-table-max-keys` is approached by `steps` keys at a time.
    pub fn trim_tracking_table(&mut self, steps: usize) {
        let most_keys = match self.config.tracking_table_max_keys {
            0 => usize::MAX,
            most => most.max(self.tracking.readers.key_count().saturating_sub(steps)),
        };
        while (self.tracking.readers.key_count() > most_keys
            || self.tracking.readers.is_too_large())
            && let Some((key, clients)) = self.tracking.readers.take_random()
        {
            clients
                .into_iter()
                .for_each(|client| self.tell_reader(client, &key, None));
        }
    }

    /// Sends each BCAST client one message for each of its prefixes under which keys have changed.
    pub fn broadcast_invalidations(&mut self) {
        for (clients, changed) in self.tracking.prefixes.take_changes() {
            for client in clients {
                let user = self.clients[client].login.user.as_ref();
                let may_know = |key: &[u8]| {
                    user.is_none_or(|user| {
                        user.selectors()
                            .any(|found| found.allows_key(key, Access::empty()))
                    })
                };
                let keys: Vec<_> = (changed.iter())
                    .filter(|&(key, &author)| self.hears_from(client, author) && may_know(key))
                    .map(|(key, _)| key)
                    .collect();
                if !keys.is_empty() {
                    self.send_invalidation(client, |message| message.bulks(keys));
                }
            }
        }
    }

    /// The reader may have left, or changed to BCAST, since it read the key.
    fn tell_reader(&mut self, client: ClientId, key: &[u8], author: Option<ClientId>) {
        let tracker = self.tracking.of(client);
        if tracker.is_some_and(|found| found.mode != super::Mode::Broadcast)
            && self.hears_from(client, author)
        {
            self.send_invalidation(client, |message| message.bulks([key]));
        }
    }

    fn hears_from(&self, client: ClientId, author: Option<ClientId>) -> bool {
        author != Some(client)
            || self
                .tracking
                .of(client)
                .is_some_and(|found| !found.is_noloop)
    }

    fn send_invalidation(&mut self, client: ClientId, write_keys: impl FnOnce(&mut Reply)) {
        let redirect = self
            .tracking
            .of(client)
            .and_then(|tracker| tracker.redirect);
        let target = redirect.unwrap_or(client);
        let Some(receiver) = self.clients.get(target) else {
            return self.report_broken_redirect(client, target);
        };
        let mut message = Reply::new(receiver.protocol);
        if receiver.protocol == Protocol::Resp3 {
            message.push(2);
            message.bulk("invalidate");
        } else if redirect.is_some() && receiver.is_subscribed {
            message.push(3);
            message.bulk("message");
            message.bulk("__redis__:invalidate");
        } else {
            // It would take the message for a reply.
            return;
        }
        write_keys(&mut message);
        self.push(target, &message);
    }

    fn report_broken_redirect(&mut self, client: ClientId, target: ClientId) {
        if let Some(tracker) = self.tracking.trackers.get_mut(&client) {
            tracker.is_redirect_broken = true;
        }
        if self.clients[client].protocol == Protocol::Resp3 {
            let mut message = Reply::new(Protocol::Resp3);
            message.push(2);
            message.bulk("tracking-redir-broken");
            message.integer(target.number as i64);
            self.push(client, &message);
        }
    }
}
