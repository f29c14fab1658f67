//! Strings and counters.

mod comparison;
mod counters;
mod increx;
mod lifetime;
mod set;

use super::expire::Time;
use super::foresight::Foresight;
use crate::commands::description::Categories;
use crate::commands::keys::Keys::{At, CountedPairs, Pairs, Rest};
use crate::commands::keys::{ACCESS, DELETE, INSERT, OW, RM, RO, RW, UPDATE};
use crate::commands::row::{FAST, GROWS, READONLY, Row, WRITE, data, family};
use crate::commands::tips::{ALL_SUCCEEDED, MULTI_SHARD};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::store::{Entry, Event, Key, Kind, Text, string};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("string", Categories::STRING, [
        data("get", 2, READONLY | FAST, get).keys(At(1), RO | ACCESS).syntax("key").doc("Returns a string."),
        data("mget", -2, READONLY | FAST, mget).keys(Rest(1), RO | ACCESS).tips(&[MULTI_SHARD])
            .syntax("key...").doc("Returns several strings."),
        data("getdel", 2, WRITE | FAST, getdel).keys(At(1), RW | ACCESS | DELETE)
            .syntax("key").doc("Returns a string and deletes it."),
        data("getex", -2, WRITE | FAST, lifetime::getex).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key [EX seconds:int | PX milliseconds:int | EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | PERSIST]")
            .doc("Returns a string and changes when it expires."),
        data("getset", 3, GROWS | FAST, set::getset).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key value").doc("Stores a string and returns the old one."),
        data("set", -3, GROWS, set::set).keys(At(1), RW | ACCESS | UPDATE).flags_by_options(set::key_flags)
            .syntax("key value [NX | XX | IFEQ old | IFNE old | IFDEQ digest | IFDNE digest] [GET] [EX seconds:int | PX milliseconds:int | EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | KEEPTTL]")
            .doc("Stores a string."),
        data("setnx", 3, GROWS | FAST, set::set_all_if_new).keys(At(1), OW | INSERT)
            .syntax("key value").doc("Stores a string if the key is new."),
        data("setex", 4, GROWS, |ctx| set::setex(ctx, Time::EX)).keys(At(1), OW | UPDATE)
            .syntax("key seconds:int value").doc("Stores a string for some seconds."),
        data("psetex", 4, GROWS, |ctx| set::setex(ctx, Time::PX)).keys(At(1), OW | UPDATE)
            .syntax("key milliseconds:int value").doc("Stores a string for some milliseconds."),
        data("mset", -3, GROWS, set::mset).keys(Pairs(1), OW | UPDATE).tips(&[MULTI_SHARD, ALL_SUCCEEDED])
            .syntax("(key value)...").doc("Stores several strings."),
        data("msetnx", -3, GROWS, set::set_all_if_new).keys(Pairs(1), OW | INSERT)
            .syntax("(key value)...").doc("Stores several strings if all the keys are new."),
        data("msetex", -4, GROWS, set::msetex).keys(CountedPairs(1), OW | UPDATE).tips(&[MULTI_SHARD, ALL_SUCCEEDED])
            .syntax("numkeys:int (key value)... [NX | XX] [EX seconds:int | PX milliseconds:int | EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | KEEPTTL]")
            .doc("Stores several strings with one deadline."),
        data("digest", 2, READONLY | FAST, comparison::digest).keys(At(1), RO | ACCESS)
            .syntax("key").doc("Returns a hash of a string, for IFDEQ and IFDNE."),
        data("delex", -2, WRITE | FAST, comparison::delex).keys(At(1), RW | DELETE).flags_by_options(comparison::delex_key_flags)
            .syntax("key [IFEQ old | IFNE old | IFDEQ digest | IFDNE digest]").doc("Deletes a key if its value passes a comparison."),
        data("delifeq", 3, WRITE | FAST, comparison::delifeq).keys(At(1), RM | DELETE)
            .syntax("key value").doc("Valkey's name for DELEX with IFEQ."),
        data("strlen", 2, READONLY | FAST, strlen).keys(At(1), RO).syntax("key").doc("Tells a string's length."),
        data("append", 3, GROWS | FAST, append).keys(At(1), RW | INSERT)
            .syntax("key value").doc("Adds bytes to the end of a string."),
        data("getrange", 4, READONLY, getrange).keys(At(1), RO | ACCESS)
            .syntax("key start:int end:int").doc("Returns part of a string."),
        data("substr", 4, READONLY, getrange).keys(At(1), RO | ACCESS)
            .syntax("key start:int end:int").doc("The old name of GETRANGE."),
        data("setrange", 4, GROWS, setrange).keys(At(1), RW | UPDATE)
            .syntax("key offset:int value").doc("Overwrites part of a string."),
        data("incr", 2, GROWS | FAST, |ctx| counters::add(ctx, 1)).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key").doc("Adds one to an integer."),
        data("decr", 2, GROWS | FAST, |ctx| counters::add(ctx, -1)).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key").doc("Takes one from an integer."),
        data("incrby", 3, GROWS | FAST, counters::incrby).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key increment:int").doc("Adds to an integer."),
        data("decrby", 3, GROWS | FAST, counters::decrby).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key decrement:int").doc("Takes from an integer."),
        data("incrbyfloat", 3, GROWS | FAST, counters::incrbyfloat).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key increment:float").doc("Adds to a decimal number."),
        data("increx", -2, GROWS | FAST, increx::increx).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key [BYFLOAT increment:float | BYINT increment:int] [SATURATE] [LBOUND lowerbound] [UBOUND upperbound] [EX seconds:int | PX milliseconds:int | EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | PERSIST] [ENX]")
            .doc("Adds to a number within bounds, and changes when it expires."),
    ])
}

#[inline]
fn reply_with(reply: &mut Reply, entry: Option<&Entry>) {
    match entry.map(Text::of) {
        None => reply.null(),
        Some(Text::Borrowed(bytes)) => reply.bulk(bytes),
        Some(Text::Shared(bytes)) => reply.bulk_shared(bytes),
    }
}

/// Replies as GET does, and returns whether the key exists.
#[inline]
fn reply_with_first_key(ctx: &mut Context<'_>) -> Outcome<bool> {
    let entry = ctx.db.read(ctx.key(1), Kind::String)?;
    reply_with(ctx.reply, entry);
    Ok(entry.is_some())
}

fn get(ctx: &mut Context<'_>) -> Outcome {
    reply_with_first_key(ctx).map(drop)
}

fn mget(ctx: &mut Context<'_>) -> Outcome {
    ctx.reply.array(ctx.args.len() - 1);
    let mut foresight = Foresight::default();
    for index in 1..ctx.args.len() {
        ctx.fetch_keys_ahead(index, 1);
        let copied_len = |key: &&[u8]| {
            let entry = ctx
                .db
                .peek(Key::new(key))
                .filter(|it| it.kind() == Kind::String);
            entry.map_or(0, |entry| entry.inline().len())
        };
        foresight.check(ctx.reply, || ctx.args.from(index).iter().map(copied_len))?;
        let entry = ctx.db.read(ctx.key(index), Kind::String).unwrap_or(None);
        reply_with(ctx.reply, entry);
    }
    Ok(())
}

fn getdel(ctx: &mut Context<'_>) -> Outcome {
    if reply_with_first_key(ctx)? {
        ctx.db.delete(ctx.key(1));
    }
    Ok(())
}

/// A missing key is an empty string.
pub fn bytes_of(entry: Option<&Entry>) -> &[u8] {
    entry.map_or(&[], |entry| Text::of(entry).bytes())
}

fn strlen(ctx: &mut Context<'_>) -> Outcome {
    let entry = ctx.db.read(ctx.key(1), Kind::String)?;
    ctx.reply.count(bytes_of(entry).len());
    Ok(())
}

fn getrange(ctx: &mut Context<'_>) -> Outcome {
    let (first, last) = (parse::integer(ctx.args[2])?, parse::integer(ctx.args[3])?);
    let bytes = bytes_of(ctx.db.read(ctx.key(1), Kind::String)?);
    let len = bytes.len() as i64;
    let resolve = |index: i64| {
        if index < 0 {
            (len + index).max(0)
        } else {
            index
        }
    };
    let range = resolve(first) as usize..(resolve(last).min(len - 1) + 1) as usize;
    let is_backwards = first < 0 && last < first;
    (ctx.reply).bulk(
        bytes
            .get(range)
            .filter(|_| !is_backwards)
            .unwrap_or_default(),
    );
    Ok(())
}

/// Writes `bytes` at `offset`, growing the string as needed, and replies with its length.
fn overwrite(ctx: &mut Context<'_>, offset: usize, bytes: &[u8], event: &'static str) -> Outcome {
    let (key, end) = (ctx.key(1), offset.saturating_add(bytes.len()));
    if end > ctx.longest_string() {
        return Err(Error::new(
            "ERR string exceeds maximum allowed size (proto-max-bulk-len)",
        ));
    }
    let string = string::edit(ctx.db.write_or_create(key, Kind::String)?, end);
    string[offset..end].copy_from_slice(bytes);
    ctx.reply.count(string.len());
    ctx.db.changed(key, Event::string(event));
    Ok(())
}

fn append(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(1);
    if let Some(entry) = ctx.db.write(key, Kind::String)? {
        let len = Text::of(entry).bytes().len();
        return overwrite(ctx, len, ctx.args[2], "append");
    }
    ctx.db.insert_string(key, ctx.text(2));
    ctx.db.changed(key, Event::string("append"));
    ctx.reply.count(ctx.args[2].len());
    Ok(())
}

fn setrange(ctx: &mut Context<'_>) -> Outcome {
    let offset = usize::try_from(parse::integer(ctx.args[2])?);
    let offset = offset.or(Err(Error::new("ERR offset is out of range")))?;
    let entry = ctx.db.write(ctx.key(1), Kind::String)?;
    if ctx.args[3].is_empty() {
        ctx.reply.count(bytes_of(entry.as_deref()).len());
        return Ok(());
    }
    overwrite(ctx, offset, ctx.args[3], "setrange")
}
