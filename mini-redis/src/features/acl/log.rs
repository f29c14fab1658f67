//! The record of what was denied.

use std::collections::VecDeque;

/// A denial that repeats one of the latest few, within a minute, only adds to its count.
const GROUPED_ENTRIES: usize = 10;
const GROUPED_MILLISECONDS: i64 = 60_000;
/// Clients choose these names, unauthenticated ones included.
const LONGEST_NAME: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    Auth,
    Command,
    Key,
    Channel,
}

impl Reason {
    pub fn name(self) -> &'static str {
        ["auth", "command", "key", "channel"][self as usize]
    }
}

#[derive(PartialEq, Eq)]
pub struct Incident {
    pub reason: Reason,
    /// Where the command came from, such as `multi`.
    pub context: &'static str,
    /// The command, key or channel.
    pub object: Vec<u8>,
    pub username: Vec<u8>,
}

impl Incident {
    pub fn new(reason: Reason, context: &'static str, object: &[u8], username: &[u8]) -> Self {
        let [object, username] =
            [object, username].map(|name| name[..name.len().min(LONGEST_NAME)].into());
        Self {
            reason,
            context,
            object,
            username,
        }
    }
}

pub struct LogEntry {
    pub id: u64,
    pub incident: Incident,
    pub count: usize,
    /// The latest client's line of CLIENT LIST.
    pub client: Vec<u8>,
    pub created_at: i64,
    pub updated_at: i64,
}

#[derive(Default)]
pub struct Log {
    /// The latest first.
    pub entries: VecDeque<LogEntry>,
    next_id: u64,
}

impl Log {
    pub fn record(&mut self, incident: Incident, client: Vec<u8>, now: i64, most_entries: usize) {
        let repeated = self.entries.iter().take(GROUPED_ENTRIES).position(|entry| {
            entry.incident == incident && now - entry.updated_at <= GROUPED_MILLISECONDS
        });
        let (id, count, created_at) = match repeated.and_then(|index| self.entries.remove(index)) {
            Some(entry) => (entry.id, entry.count + 1, entry.created_at),
            None => {
                self.next_id += 1;
                (self.next_id - 1, 1, now)
            }
        };
        self.entries.push_front(LogEntry {
            id,
            incident,
            count,
            client,
            created_at,
            updated_at: now,
        });
        self.entries.truncate(most_entries);
    }
}
