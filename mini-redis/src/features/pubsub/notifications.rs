//! Keyspace notifications: publishing what happens to keys.

use super::{Scope, publish};
use crate::server::Server;

/// `class` is the letter of `notify-keyspace-events` that turns it on.
pub fn notify(server: &mut Server, db: usize, key: &[u8], class: u8, name: &[u8]) {
    let wanted = server.config.notify_keyspace_events;
    if !wanted.has(class) {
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
