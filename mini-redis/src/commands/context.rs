//! All that a data command can see.

use std::time::Duration;

use crate::config::Config;
use crate::journal::Journal;
use crate::resp::{Args, OwnedArgs, Reply};
use crate::store::{Key, Kind, Lookup, MOST_PREFETCHED, Text, View, load_ahead};

pub struct Context<'a> {
    /// `args[0]` is the command's name. There are as many as its arity says.
    pub args: Args<'a>,
    /// The keyspace, with the client's database selected. It has the clock.
    pub db: &'a mut View<'a>,
    pub reply: &'a mut Reply,
    pub journal: &'a mut Journal,
    pub config: &'a Config,
    /// False in a transaction or a script, where a blocking command answers at once.
    pub may_block: bool,
    /// For a command whose patterns name keys: whether its user may read every key.
    pub may_read_any_key: bool,
    pub(super) wait: &'a mut Option<Box<Wait>>,
    /// The hash of `args[1]`, if the look-ahead has computed it.
    pub(super) first_hash: Option<u64>,
}

impl<'a> Context<'a> {
    /// How far a command may grow a string. One from an AOF or a master may have run under any setting.
    #[inline]
    pub fn longest_string(&self) -> usize {
        match self.db.is_replaying {
            true => i32::MAX as usize,
            false => self.config.proto_max_bulk_len,
        }
    }

    /// For a command that has a key at every `step`th argument from the first. Called before each in turn,
    /// it has the next so many loaded together, so that their waits for memory overlap.
    #[inline]
    pub fn fetch_keys_ahead(&self, index: usize, step: usize) {
        if index % (MOST_PREFETCHED * step) == 1 && index + step < self.args.len() {
            let (keys, names) = (
                self.db.database().table(),
                self.args.from(index).iter().step_by(step),
            );
            load_ahead(names.map(|name| Lookup {
                keys,
                hash: Key::new(name).hash,
                rest: &[],
            }));
        }
    }

    #[inline]
    pub fn key(&self, index: usize) -> Key<'a> {
        let bytes = self.args[index];
        match self.first_hash {
            Some(hash) if index == 1 => Key { bytes, hash },
            _ => Key::new(bytes),
        }
    }

    /// An argument as a string to store, which for a large one takes no copy.
    #[inline]
    pub fn text(&self, index: usize) -> Text<'a> {
        let word = self.args[index];
        (self.args.buffer_of(word)).map_or(Text::Borrowed(word), Text::Shared)
    }

    /// Instead of replying, waits for one of `keys` to hold a `kind`, and then runs the command
    /// again. A timeout answers with a null array. Check [`Self::may_block`] first.
    pub fn block(&mut self, keys: &[&[u8]], kind: Kind, timeout: Option<Duration>) -> &mut Wait {
        self.wait.insert(Box::new(Wait {
            keys: keys.iter().collect(),
            kind,
            wakes_on_any_change: false,
            timeout,
            retry: self.args.to_owned(),
        }))
    }
}

/// What a command that found nothing asks to wait for.
pub struct Wait {
    pub keys: OwnedArgs,
    /// The command runs again when one of the keys changes and holds this type.
    pub kind: Kind,
    /// Or when one changes at all, for a command to which a missing key is an error.
    pub wakes_on_any_change: bool,
    pub timeout: Option<Duration>,
    /// The arguments to run it with.
    pub retry: OwnedArgs,
}
