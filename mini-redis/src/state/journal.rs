//! What a command did, where replaying the command itself would do something else.

use crate::resp::OwnedArgs;

/// A command that changes the keyspace and records nothing here is logged as it was sent. One that
/// records anything is logged as just that: SPOP as SREM, a relative TTL as an absolute one.
#[derive(Default)]
pub struct Journal {
    /// Whether anybody keeps a log.
    pub is_enabled: bool,
    effects: Vec<OwnedArgs>,
}

impl Journal {
    /// Records one command. `words` is not even read while nobody keeps a log.
    #[inline]
    pub fn record(&mut self, words: impl IntoIterator<Item: AsRef<[u8]>>) {
        if self.is_enabled {
            self.effects.push(words.into_iter().collect());
        }
    }
}
