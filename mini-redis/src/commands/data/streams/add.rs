//! XADD, and XSETID, which moves the id that it carries on from.

use super::find;
use super::ids::{self, NewId};
use super::trim::{TRIMMED, Trim, TrimOptions};
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::Event;
use crate::store::stream::{Counters, Id, Inconsistent, NodeLimits, Stream};

const ID_TOO_LOW: Error =
    Error::new("ERR The ID specified in XADD is equal or smaller than the target stream top item");

struct Addition<'a> {
    id: NewId,
    words: &'a [&'a [u8]],
    trim: Option<Trim>,
    may_create: bool,
}

struct Added {
    id: Id,
    /// The stream's length, if entries were trimmed.
    trimmed_to: Option<usize>,
}

impl<'a> Addition<'a> {
    #[inline]
    fn parse(ctx: &Context<'a>) -> Outcome<Self> {
        let (mut options, mut words) = (TrimOptions::default(), ctx.args.from(2));
        let mut may_create = true;
        let id = loop {
            match words {
                [] => break NewId::Any,
                [word, rest @ ..] if word.eq_ignore_ascii_case(b"NOMKSTREAM") => {
                    (may_create, words) = (false, rest);
                }
                [word, rest @ ..] => {
                    if *word == b"*" || !options.take(&mut words)? {
                        words = rest;
                        break ids::new_id(word)?;
                    }
                }
            }
        };
        let trim = options.finish(ctx)?;
        if words.is_empty() || !words.len().is_multiple_of(2) {
            return Err(Error::wrong_arity("xadd"));
        }
        if matches!(id, NewId::Exactly(Id::ZERO)) {
            return Err(Error::new(
                "ERR The ID specified in XADD must be greater than 0-0",
            ));
        }
        Ok(Self {
            id,
            words,
            trim,
            may_create,
        })
    }

    #[inline]
    fn apply(&self, stream: &mut Stream, now: i64, limits: NodeLimits) -> Outcome<Added> {
        let entries = &mut stream.entries;
        let last = entries.counters().last_id;
        let lowest = last.next().ok_or(Error::new(
            "ERR The stream has exhausted the last possible ID, unable to add more items",
        ))?;
        let id = match self.id {
            NewId::Any => lowest.max(Id::new(now.max(0) as u64, 0)),
            NewId::Within(ms) if ms == lowest.ms => lowest,
            NewId::Within(ms) => Id::new(ms, 0),
            NewId::Exactly(id) => id,
        };
        (entries.append(id, self.words, limits)).map_err(|refusal| match refusal {
            Inconsistent::EntryTooLarge => Error::new("ERR Elements are too large to be stored"),
            _ => ID_TOO_LOW,
        })?;
        let trimmed = self.trim.map_or(0, |trim| trim.apply(stream));
        let trimmed_to = (trimmed > 0).then_some(stream.entries.len());
        Ok(Added { id, trimmed_to })
    }
}

pub fn xadd(ctx: &mut Context<'_>) -> Outcome {
    let addition = Addition::parse(ctx)?;
    let (key, now) = (ctx.key(1), ctx.db.now);
    let limits = NodeLimits {
        entries: ctx.config.stream_node_max_entries,
        bytes: ctx.config.stream_node_max_bytes,
    };
    let added = match find::stream_mut(ctx.db, key)? {
        Some(stream) => addition.apply(stream, now, limits)?,
        None if addition.may_create => {
            let mut stream = Stream::default();
            let added = addition.apply(&mut stream, now, limits)?;
            ctx.db.insert(key, stream.into_entry(key.bytes));
            added
        }
        None => {
            ctx.reply.null();
            return Ok(());
        }
    };
    ctx.db.changed(key, Event::stream("xadd"));
    if added.trimmed_to.is_some() {
        ctx.db.changed(key, TRIMMED);
    }

    let (id, mut digits) = (added.id.text(), itoa::Buffer::new());
    let trim = addition.trim.zip(added.trimmed_to);
    let trim = trim.map(|(trim, len)| trim.replay(digits.format(len).as_bytes()));
    let start = [b"XADD", key.bytes]
        .into_iter()
        .chain(trim.into_iter().flatten());
    (ctx.journal).record(
        start
            .chain([id.as_bytes()])
            .chain(addition.words.iter().copied()),
    );
    ctx.reply.bulk(id.as_bytes());
    Ok(())
}

pub fn xsetid(ctx: &mut Context<'_>) -> Outcome {
    let last_id = ids::exact(ctx.args[2])?;
    let (mut entries_added, mut max_deleted_id) = (None, None);
    for option in ctx.args.from(3).chunks(2) {
        match (&*parse::keyword(option[0]), option.get(1)) {
            (b"ENTRIESADDED", Some(value)) => {
                let count = u64::try_from(parse::integer(value)?);
                let negative = Error::new("ERR entries_added must be positive");
                entries_added = Some(count.map_err(|_| negative)?);
            }
            (b"MAXDELETEDID", Some(value)) => {
                let id = ids::exact(value)?;
                if last_id < id {
                    return Err(id_below("the provided max_deleted_entry_id"));
                }
                max_deleted_id = Some(id).filter(|&id| id != Id::ZERO);
            }
            _ => return Err(Error::SYNTAX),
        }
    }

    let key = ctx.key(1);
    let stream = find::stream_mut(ctx.db, key)?.ok_or(Error::NO_SUCH_KEY)?;
    let old = stream.entries.counters();
    if last_id < old.max_deleted_id {
        return Err(id_below("current max_deleted_entry_id"));
    }
    let counters = Counters {
        last_id,
        max_deleted_id: max_deleted_id.unwrap_or(old.max_deleted_id),
        entries_added: entries_added.unwrap_or(old.entries_added),
    };
    (stream.entries.set_counters(counters)).map_err(|refusal| match refusal {
        Inconsistent::EntriesAdded => Error::new(
            "ERR The entries_added specified in XSETID is smaller than the target stream length",
        ),
        _ => id_below("the target stream top item"),
    })?;
    ctx.db.changed(key, Event::stream("xsetid"));
    ctx.reply.ok();
    Ok(())
}

fn id_below(what: &str) -> Error {
    format!("ERR The ID specified in XSETID is smaller than {what}").into()
}
