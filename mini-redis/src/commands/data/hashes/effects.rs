//! What a command does to the fields that it names: to each, and then for all at once.
//!
//! The journal gets HDEL, HPEXPIREAT and HPERSIST, which every server that has deadlines on fields
//! can replay.

use smallvec::SmallVec;

use crate::commands::{Context, Outcome};
use crate::journal::Journal;
use crate::resp::Reply;
use crate::store::hash::{self, Field, Hash};
use crate::store::packed::Word;
use crate::store::{Entry, Event};

pub const DELETED: Event = Event::hash("hdel");

#[derive(Clone, Copy)]
pub enum Action {
    Nothing,
    Delete,
    SetDeadline(Option<i64>),
}

impl Action {
    /// A field whose deadline has passed is deleted at once.
    pub fn expire_at(ctx: &Context<'_>, deadline: i64) -> Self {
        match ctx.db.is_past(deadline) {
            true => Self::Delete,
            false => Self::SetDeadline(Some(deadline)),
        }
    }
}

/// A command does the same to every field that it changes.
pub struct Effects<'a> {
    action: Action,
    names: SmallVec<[&'a [u8]; 8]>,
    /// How many fields the hash has afterwards.
    left: usize,
}

impl<'a> Effects<'a> {
    pub fn new() -> Self {
        Self {
            action: Action::Nothing,
            names: SmallVec::new(),
            left: 0,
        }
    }

    /// Shows `decide` each field of the first key, or `None` for a missing one, and does as it says.
    pub fn of_each(
        ctx: &mut Context<'_>,
        names: &'a [&'a [u8]],
        decide: impl Fn(Option<&Field<'_>>, &mut Reply) -> Action,
    ) -> Outcome {
        let mut effects = Self::new();
        let edited = ctx
            .db
            .edit_hash(ctx.key(1), names.iter().copied(), |entry| {
                for name in names {
                    let field = Hash::of(entry).field(name);
                    let action = decide(field.as_ref(), ctx.reply);
                    if field.is_some() {
                        effects.apply(entry, name, action);
                    }
                }
            })?;
        if edited.is_none() {
            names.iter().for_each(|_| _ = decide(None, ctx.reply));
        }
        effects.announce(ctx);
        Ok(())
    }

    pub fn apply(&mut self, entry: &mut Entry, name: &'a [u8], action: Action) {
        match action {
            Action::Nothing => return,
            Action::Delete => _ = hash::remove(entry, name),
            Action::SetDeadline(deadline) => hash::set_deadline(entry, name, deadline),
        }
        self.names.push(name);
        (self.action, self.left) = (action, Hash::of(entry).len());
    }

    pub fn announce(self, ctx: &mut Context<'_>) {
        let key = ctx.key(1);
        ctx.db.count_items(self.names.len());
        match self.action {
            Action::Nothing => {}
            Action::Delete => {
                ctx.db.shrank(key, DELETED, self.left);
                ctx.journal
                    .record([b"HDEL", key.bytes].iter().chain(self.names.as_slice()));
            }
            Action::SetDeadline(deadline) => {
                ctx.db
                    .changed(key, Event::hash(deadline.map_or("hpersist", |_| "hexpire")));
                record_deadline(ctx.journal, key.bytes, &self.names, deadline);
            }
        }
    }
}

pub fn record_deadline(journal: &mut Journal, key: &[u8], names: &[&[u8]], deadline: Option<i64>) {
    if !journal.is_enabled() {
        return;
    }
    let (at, count) = (
        deadline.map(Word::of_integer),
        Word::of_integer(names.len() as i64),
    );
    let start: &[&[u8]] = match &at {
        Some(at) => &[b"HPEXPIREAT", key, at, b"FIELDS", &count],
        None => &[b"HPERSIST", key, b"FIELDS", &count],
    };
    journal.record(start.iter().chain(names));
}
