//! How a family writes its rows of the command table.

use super::description::{Categories, Description, Flags, FlagsByOptions};
use super::keys::{KeyFlags, KeySpec, Keys};
use super::table::Command;
use super::{Context, Outcome, Session};

pub const WRITE: Flags = Flags::WRITE;
/// A write that may use more memory.
pub const GROWS: Flags = Flags::WRITE.union(Flags::DENYOOM);
pub const READONLY: Flags = Flags::READONLY;
pub const FAST: Flags = Flags::FAST;
pub const BLOCKING: Flags = Flags::BLOCKING;
pub const NOSCRIPT: Flags = Flags::NOSCRIPT;
pub const ADMIN: Flags = Flags::ADMIN;
/// Needs no data, so it works while that is loading or out of date.
pub const ANY_TIME: Flags = Flags::LOADING.union(Flags::STALE);

#[derive(Clone, Copy)]
pub enum Handler {
    Data(fn(&mut Context<'_>) -> Outcome),
    Server(fn(&mut Session<'_>) -> Outcome),
    /// One function serves all that are added while the server runs.
    Added(fn(&mut Session<'_>, &Command) -> Outcome),
}

pub struct Row {
    pub description: Description,
    pub handler: Handler,
}

/// A command that sees only the keyspace. `arity` counts the name too, and a negative one is a minimum.
pub fn data(
    name: &'static str,
    arity: i32,
    flags: Flags,
    handler: fn(&mut Context<'_>) -> Outcome,
) -> Row {
    let flags = flags | Flags::FROM_AOF | Flags::FROM_MASTER;
    Row::new(name, arity, flags, Handler::Data(handler))
}

/// A command that sees the whole server.
pub fn server(
    name: &'static str,
    arity: i32,
    flags: Flags,
    handler: fn(&mut Session<'_>) -> Outcome,
) -> Row {
    Row::new(name, arity, flags, Handler::Server(handler))
}

/// Gives rows their group in COMMAND DOCS, and an ACL category.
pub fn family(
    group: &'static str,
    category: Categories,
    rows: impl IntoIterator<Item = Row>,
) -> Vec<Row> {
    let join = |mut row: Row| {
        row.description.group = group;
        row.category(category)
    };
    rows.into_iter().map(join).collect()
}

impl Row {
    fn new(name: &'static str, arity: i32, flags: Flags, handler: Handler) -> Self {
        let mut categories = Categories::empty();
        for (flag, implied) in [
            (WRITE, Categories::WRITE),
            (READONLY, Categories::READ),
            (ADMIN, Categories::ADMIN | Categories::DANGEROUS),
            (Flags::PUBSUB, Categories::PUBSUB),
            (FAST, Categories::FAST),
            (BLOCKING, Categories::BLOCKING),
        ] {
            categories.set(implied, flags.contains(flag));
        }
        categories.set(Categories::SLOW, !flags.contains(FAST));
        let description = Description {
            name,
            arity,
            flags,
            categories,
            keys: Vec::new(),
            flags_by_options: None,
            find_keys: None,
            module: "",
            tips: &[],
            group: "",
            syntax: "",
            summary: "",
        };
        Self {
            description,
            handler,
        }
    }

    /// Says where some of its keys are, and what it does to them.
    pub fn keys(mut self, keys: Keys, flags: KeyFlags) -> Self {
        self.description.keys.push(KeySpec { keys, flags });
        self
    }

    /// For a command that does less to its key without some options, as SET does without GET.
    pub fn flags_by_options(mut self, find: FlagsByOptions) -> Self {
        for spec in &mut self.description.keys {
            spec.flags |= KeyFlags::VARIABLE_FLAGS;
        }
        self.description.flags_by_options = Some(find);
        self
    }

    pub fn tips(mut self, tips: &'static [&'static str]) -> Self {
        self.description.tips = tips;
        self
    }

    /// Spells out its arguments, in the notation of [`syntax`](super::syntax).
    pub fn syntax(mut self, syntax: &'static str) -> Self {
        self.description.syntax = syntax;
        self
    }

    pub fn category(mut self, category: Categories) -> Self {
        self.description.categories |= category;
        self
    }

    pub fn doc(mut self, summary: &'static str) -> Self {
        self.description.summary = summary;
        self
    }
}
