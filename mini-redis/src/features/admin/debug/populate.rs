//! DEBUG POPULATE: filling a database with numbered strings.

use crate::commands::{Error, Outcome, Session, parse};
use crate::hooks;
use crate::store::{Event, Key, Text};

const MOST_KEYS: usize = 100_000_000;
const MOST_BYTES: usize = 16 << 30;
/// The record of changes holds a copy of each key, so it is emptied this often.
const KEYS_PER_ANNOUNCEMENT: usize = 1024;

/// `options` are the keys' prefix and the values' size, if given. Keys that exist are left alone.
pub fn populate(session: &mut Session<'_>, count: &[u8], options: &[&[u8]]) -> Outcome {
    let number = |word| parse::count(word, 0, "ERR value is out of range, must be positive");
    let (count, prefix) = (number(count)?, options.first().copied().unwrap_or(b"key"));
    let size = options.get(1).copied().map_or(Ok(0), number)?;
    if count > MOST_KEYS
        || size > session.server.config.proto_max_bulk_len
        || count * (prefix.len() + size) > MOST_BYTES
    {
        return Err(Error::new("ERR DEBUG POPULATE would add too much data"));
    }
    let access = session.client().access();
    for index in 0..count {
        let suffix = format!(":{index}");
        let name = [prefix, suffix.as_bytes()].concat();
        let (key, mut db) = (Key::new(&name), session.server.keyspace.view(access));
        if db.write_any(key).is_none() {
            let mut value = [b"value", suffix.as_bytes()].concat();
            if size > 0 {
                value.resize(size, 0);
            }
            db.insert_string(key, Text::Borrowed(&value));
            db.changed(key, Event::WITHOUT_NOTIFICATION);
        }
        if index % KEYS_PER_ANNOUNCEMENT == 0 {
            hooks::announce_changes(session.server);
        }
    }
    session.reply.ok();
    Ok(())
}
