//! Keyspace notifications: publishing what happens to keys.

use super::{Scope, publish};
use crate::server::Server;
use crate::store::Event;

pub fn notify(server: &mut Server, db: usize, key: &[u8], event: Event) {
    let (wanted, name) = (server.config.notify_keyspace_events, event.name.as_bytes());
    if !wanted.has(event.class) {
        return;
    }
    for (letter, prefix, subject, message) in
        [(b'K', "keyspace", key, name), (b'E', "keyevent", name, key)]
    {
        if wanted.has(letter) {
            let channel = [format!("__{prefix}@{db}__:").as_bytes(), subject].concat();
            publish(server, Scope::Channel, &channel, message);
        }
    }
}

pub fn apply_config(server: &mut Server) {
    let events = server.config.notify_keyspace_events;
    server.keyspace.records_new_and_missed = b"nmoc".iter().any(|&letter| events.has(letter));
}
