//! What is known about a command without running it.

use std::iter::StepBy;
use std::ops::Range;

use bitflags::bitflags;

use crate::resp::number::parse_integer;

/// A command's index in the table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CommandId(pub u16);

#[derive(Clone)]
pub struct Description {
    /// In lower case. A subcommand's is like `client|id`.
    pub name: &'static str,
    /// The number of words, the name included. A negative arity is a minimum.
    pub arity: i32,
    pub flags: Flags,
    pub categories: Categories,
    pub keys: Vec<KeySpec>,
    pub group: &'static str,
    pub summary: &'static str,
}

bitflags! {
    /// COMMAND INFO gives these in lower case, as far as `ALLOW_BUSY`.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        const WRITE = 1;
        const READONLY = 1 << 1;
        /// May use more memory, so it is refused when there is none.
        const DENYOOM = 1 << 2;
        const ADMIN = 1 << 3;
        const PUBSUB = 1 << 4;
        const NOSCRIPT = 1 << 5;
        const BLOCKING = 1 << 6;
        /// Allowed while data is being loaded.
        const LOADING = 1 << 7;
        /// Allowed on a replica that has lost its master.
        const STALE = 1 << 8;
        const SKIP_MONITOR = 1 << 9;
        const SKIP_SLOWLOG = 1 << 10;
        const FAST = 1 << 11;
        const NO_AUTH = 1 << 12;
        const NO_MULTI = 1 << 13;
        /// Allowed while a script is running too long.
        const ALLOW_BUSY = 1 << 14;

        /// Runs at once between MULTI and EXEC.
        const NEVER_QUEUED = 1 << 16;
        /// Allowed to a RESP2 client that is subscribed.
        const WHILE_SUBSCRIBED = 1 << 17;
        /// Answers with pushes, which CLIENT REPLY does not turn off.
        const ANSWERS_BY_PUSH = 1 << 18;
        /// Not a write, but it may reach replicas, so a pause of writes holds it too.
        const MAY_REPLICATE = 1 << 24;
        /// An append-only file may hold it. Every command on data has this flag and the next.
        const FROM_AOF = 1 << 25;
        /// A replica runs it when its master sends it.
        const FROM_MASTER = 1 << 26;
        /// A replica may send it to its master, on the connection that carries the stream.
        const FROM_REPLICA = 1 << 27;
    }

    /// The ACL categories.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Categories: u32 {
        const KEYSPACE = 1;
        const READ = 1 << 1;
        const WRITE = 1 << 2;
        const SET = 1 << 3;
        const SORTEDSET = 1 << 4;
        const LIST = 1 << 5;
        const HASH = 1 << 6;
        const STRING = 1 << 7;
        const BITMAP = 1 << 8;
        const HYPERLOGLOG = 1 << 9;
        const GEO = 1 << 10;
        const STREAM = 1 << 11;
        const PUBSUB = 1 << 12;
        const ADMIN = 1 << 13;
        const FAST = 1 << 14;
        const SLOW = 1 << 15;
        const BLOCKING = 1 << 16;
        const DANGEROUS = 1 << 17;
        const CONNECTION = 1 << 18;
        const TRANSACTION = 1 << 19;
        const SCRIPTING = 1 << 20;
    }
}

/// Where some of a command's keys are, and what it does to them.
#[derive(Clone, Copy)]
pub struct KeySpec {
    pub keys: Keys,
    /// Whether the client gets to see, or copy, their values.
    pub reads: bool,
    pub writes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    At(usize),
    /// From this index to the end.
    Rest(usize),
    /// From this index up to the last argument, which is a timeout.
    AllButLast(usize),
    /// Every second argument from this index.
    Pairs(usize),
    /// The argument at this index says how many follow it.
    Counted(usize),
    /// The first half of what follows the option STREAMS, which is at this index or later.
    Streams(usize),
    /// The argument at this index says how many pairs of a key and a value follow it.
    CountedPairs(usize),
    /// The value of the last option of this name, such as STORE, if any. Options begin at the index.
    After(&'static str, usize),
}

impl Keys {
    /// The indexes of the keys, or `None` if the arguments do not add up.
    pub fn indexes(self, args: &[&[u8]]) -> Option<StepBy<Range<usize>>> {
        let (range, step) = match self {
            Self::At(index) => (index..index + 1, 1),
            Self::Rest(first) => (first..args.len(), 1),
            Self::AllButLast(first) => (first..args.len() - 1, 1),
            Self::Pairs(first) => (first..args.len(), 2),
            Self::Counted(index) => (counted(args, index, 1)?, 1),
            Self::CountedPairs(index) => (counted(args, index, 2)?, 2),
            Self::After(option, first) => {
                let found = option_value(args, option, first);
                (found.map_or(0..0, |index| index..index + 1), 1)
            }
            Self::Streams(_) => {
                let first = streams_option(args)? + 1;
                (first..first + (args.len() - first) / 2, 1)
            }
        };
        (range.end <= args.len()).then(|| range.step_by(step))
    }
}

fn counted(args: &[&[u8]], index: usize, width: usize) -> Option<Range<usize>> {
    let count = usize::try_from(parse_integer(args.get(index)?)?).ok()?;
    Some(index + 1..count.checked_mul(width)?.checked_add(index + 1)?)
}

/// Another option's value may be spelled like `option`, as in `SORT key BY store`.
fn option_value(args: &[&[u8]], option: &str, first: usize) -> Option<usize> {
    const WITH_VALUE: [&str; 4] = ["BY", "GET", "STORE", "STOREDIST"];
    let (mut index, mut found) = (first, None);
    while index + 1 < args.len() {
        let is = |name: &str| args[index].eq_ignore_ascii_case(name.as_bytes());
        if is(option) {
            found = Some(index + 1);
        }
        index += if WITH_VALUE.into_iter().any(is) { 2 } else { 1 };
    }
    found
}

/// A group or a consumer may be named `streams` too, wherever the GROUP option stands.
fn streams_option(args: &[&[u8]]) -> Option<usize> {
    let mut index = 1;
    while !args.get(index)?.eq_ignore_ascii_case(b"streams") {
        let is_group = args[index].eq_ignore_ascii_case(b"group");
        index += if is_group { 3 } else { 1 };
    }
    Some(index)
}

impl Description {
    #[inline]
    pub fn is(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    #[inline]
    pub fn accepts(&self, word_count: usize) -> bool {
        let arity = self.arity.unsigned_abs() as usize;
        word_count == arity || (self.arity < 0 && word_count > arity)
    }

    /// The keys among `args`. Arguments that do not add up have none, and the command will fail.
    pub fn keys_in<'a>(&self, args: &[&'a [u8]]) -> impl Iterator<Item = (&'a [u8], KeySpec)> {
        self.keys.iter().flat_map(move |&spec| {
            let indexes = spec.keys.indexes(args).into_iter().flatten();
            indexes.map(move |index| (args[index], spec))
        })
    }
}
