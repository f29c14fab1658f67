//! Where a command's keys are, and what it does to them.

use std::iter::StepBy;
use std::ops::Range;

use bitflags::bitflags;

use super::parse::keyword;
use crate::resp::number::parse_integer;

#[derive(Clone, Copy)]
pub struct KeySpec {
    pub keys: Keys,
    pub flags: KeyFlags,
}

bitflags! {
    /// Redis's key flags. A key has one of the first four. The next four are what ACL goes by.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct KeyFlags: u16 {
        /// The key is only read.
        const RO = 1;
        /// Its value is read and changed.
        const RW = 1 << 1;
        /// Its value is overwritten, unread.
        const OW = 1 << 2;
        /// The key is removed.
        const RM = 1 << 3;
        /// The client gets to see or copy its data, and not only a length, a type or the like.
        const ACCESS = 1 << 4;
        /// Data that is there may change.
        const UPDATE = 1 << 5;
        /// Data is added, and what is there stays.
        const INSERT = 1 << 6;
        /// Some of its data is deleted.
        const DELETE = 1 << 7;
        /// It is a shard channel, which is routed like a key.
        const NOT_KEY = 1 << 8;
        /// A request's options may rule out some of the other flags.
        const VARIABLE_FLAGS = 1 << 9;
        /// A client that goes by the specification may miss some.
        const INCOMPLETE = 1 << 10;
    }
}

// For the rows, which have no room for the type's name.
pub const RO: KeyFlags = KeyFlags::RO;
pub const RW: KeyFlags = KeyFlags::RW;
pub const OW: KeyFlags = KeyFlags::OW;
pub const RM: KeyFlags = KeyFlags::RM;
pub const ACCESS: KeyFlags = KeyFlags::ACCESS;
pub const UPDATE: KeyFlags = KeyFlags::UPDATE;
pub const INSERT: KeyFlags = KeyFlags::INSERT;
pub const DELETE: KeyFlags = KeyFlags::DELETE;
pub const NOT_KEY: KeyFlags = KeyFlags::NOT_KEY;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Keys {
    At(usize),
    /// At this index and the next.
    Two(usize),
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
    /// Keys that are named only once a pattern is filled in, as by SORT's BY and GET.
    Patterns,
    /// At this index, unless MIGRATE's option KEYS lists them.
    AtUnlessListed(usize),
    /// All that follow that option.
    Listed,
    /// As a module has described them.
    Described(&'static Search),
}

/// Redis's key specification: where to begin, and how to find the keys from there.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Search {
    pub begin: Begin,
    pub find: Find,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Begin {
    Index(usize),
    /// After this word. It is looked for from an index on, or from a negative one backwards.
    Keyword(&'static str, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Find {
    /// A negative `last` counts from the end. With a `limit` of 2, only half of what is left counts.
    Range {
        last: i32,
        step: usize,
        limit: usize,
    },
    Counted {
        count_at: usize,
        first: usize,
        step: usize,
    },
}

impl Search {
    pub const fn range(first: usize, last: i32, step: usize) -> Self {
        Self {
            begin: Begin::Index(first),
            find: Find::Range {
                last,
                step,
                limit: 0,
            },
        }
    }

    #[inline(never)]
    fn indexes(&self, args: &[&[u8]]) -> Option<(Range<usize>, usize)> {
        let start = match self.begin {
            Begin::Index(index) => index,
            Begin::Keyword(word, from) => {
                let is_it = |&index: &usize| args[index].eq_ignore_ascii_case(word.as_bytes());
                let found = match usize::try_from(from) {
                    Ok(from) => (from..args.len()).find(is_it),
                    Err(_) => (1..args.len().saturating_add_signed(from as isize + 1)).rfind(is_it),
                };
                found.map_or(args.len(), |index| index + 1)
            }
        };
        let left = args.len().saturating_sub(start);
        let (range, step) = match self.find {
            _ if left == 0 => (0..0, 1),
            Find::Range {
                last: last @ 0..,
                step,
                ..
            } => (start..start + left.min(last as usize + 1), step),
            Find::Range { last, step, limit } => (
                start..start + (left / limit.max(1)).saturating_add_signed(last as isize + 1),
                step,
            ),
            Find::Counted {
                count_at,
                first,
                step,
            } => {
                let count = usize::try_from(parse_integer(args.get(start + count_at)?)?).ok()?;
                // One that claims more keys than it has still has those.
                (
                    start + first
                        ..count
                            .saturating_mul(step)
                            .saturating_add(start + first)
                            .min(args.len()),
                    step,
                )
            }
        };
        Some((range, step))
    }
}

impl Keys {
    /// The indexes of the keys, or `None` if the arguments do not add up.
    pub fn indexes(self, args: &[&[u8]]) -> Option<StepBy<Range<usize>>> {
        let (range, step) = match self {
            Self::At(index) => (index..index + 1, 1),
            Self::Two(first) => (first..first + 2, 1),
            Self::Rest(first) => (first..args.len(), 1),
            Self::AllButLast(first) => (first..args.len() - 1, 1),
            Self::Pairs(first) => (first..args.len(), 2),
            Self::Counted(index) => (counted(args, index, 1)?, 1),
            Self::CountedPairs(index) => (counted(args, index, 2)?, 2),
            Self::After(option, first) => {
                let found = option_value(args, option, first);
                (found.map_or(0..0, |index| index..index + 1), 1)
            }
            Self::Patterns => (0..0, 1),
            Self::Described(search) => search.indexes(args)?,
            Self::AtUnlessListed(index) => match listed(args) {
                None => (index..index + 1, 1),
                Some(_) if args[index].is_empty() => (0..0, 1),
                Some(_) => return None,
            },
            Self::Listed => (listed(args).unwrap_or(0..0), 1),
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

/// A password may be spelled `keys`.
fn listed(args: &[&[u8]]) -> Option<Range<usize>> {
    let mut index = 6;
    loop {
        index += match &*keyword(args.get(index)?) {
            b"KEYS" => return Some(index + 1..args.len()),
            b"AUTH" => 2,
            b"AUTH2" => 3,
            _ => 1,
        };
    }
}
