//! Strings and counters.

use super::decimal::Decimal;
use super::expire::{self, Time};
use crate::commands::description::Categories;
use crate::commands::keys::Keys::{At, Pairs, Rest};
use crate::commands::keys::{ACCESS, DELETE, INSERT, OW, RO, RW, UPDATE};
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
        data("getex", -2, WRITE | FAST, getex).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key [EX seconds:int | PX milliseconds:int | EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | PERSIST]")
            .doc("Returns a string and changes when it expires."),
        data("getset", 3, GROWS | FAST, getset).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key value").doc("Stores a string and returns the old one."),
        data("set", -3, GROWS, set).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key value [NX | XX | IFEQ old | IFNE old | IFDEQ digest | IFDNE digest] [GET] [EX seconds:int | PX milliseconds:int | EXAT unix-time-seconds:time | PXAT unix-time-milliseconds:time | KEEPTTL]")
            .doc("Stores a string."),
        data("setnx", 3, GROWS | FAST, set_all_if_new).keys(At(1), OW | INSERT)
            .syntax("key value").doc("Stores a string if the key is new."),
        data("setex", 4, GROWS, |ctx| setex(ctx, Time::EX)).keys(At(1), OW | UPDATE)
            .syntax("key seconds:int value").doc("Stores a string for some seconds."),
        data("psetex", 4, GROWS, |ctx| setex(ctx, Time::PX)).keys(At(1), OW | UPDATE)
            .syntax("key milliseconds:int value").doc("Stores a string for some milliseconds."),
        data("mset", -3, GROWS, mset).keys(Pairs(1), OW | UPDATE).tips(&[MULTI_SHARD, ALL_SUCCEEDED])
            .syntax("(key value)...").doc("Stores several strings."),
        data("msetnx", -3, GROWS, set_all_if_new).keys(Pairs(1), OW | INSERT)
            .syntax("(key value)...").doc("Stores several strings if all the keys are new."),
        data("strlen", 2, READONLY | FAST, strlen).keys(At(1), RO).syntax("key").doc("Tells a string's length."),
        data("append", 3, GROWS | FAST, append).keys(At(1), RW | INSERT)
            .syntax("key value").doc("Adds bytes to the end of a string."),
        data("getrange", 4, READONLY, getrange).keys(At(1), RO | ACCESS)
            .syntax("key start:int end:int").doc("Returns part of a string."),
        data("substr", 4, READONLY, getrange).keys(At(1), RO | ACCESS)
            .syntax("key start:int end:int").doc("The old name of GETRANGE."),
        data("setrange", 4, GROWS, setrange).keys(At(1), RW | UPDATE)
            .syntax("key offset:int value").doc("Overwrites part of a string."),
        data("incr", 2, GROWS | FAST, |ctx| add(ctx, 1)).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key").doc("Adds one to an integer."),
        data("decr", 2, GROWS | FAST, |ctx| add(ctx, -1)).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key").doc("Takes one from an integer."),
        data("incrby", 3, GROWS | FAST, incrby).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key increment:int").doc("Adds to an integer."),
        data("decrby", 3, GROWS | FAST, decrby).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key decrement:int").doc("Takes from an integer."),
        data("incrbyfloat", 3, GROWS | FAST, incrbyfloat).keys(At(1), RW | ACCESS | UPDATE)
            .syntax("key increment:float").doc("Adds to a decimal number."),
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
    for index in 1..ctx.args.len() {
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

/// What becomes of a key's deadline.
#[derive(Clone, Copy)]
enum Lifetime {
    Forever,
    Unchanged,
    Until(i64),
}

/// The options that SET and GETEX share. Each may be repeated, but not mixed with another.
#[derive(Default)]
struct LifetimeOptions<'a> {
    timed: Option<(Time, &'a [u8])>,
    /// KEEPTTL for SET, or PERSIST for GETEX.
    has_flag: bool,
}

impl<'a> LifetimeOptions<'a> {
    fn parse(
        &mut self,
        keyword: &[u8],
        flag: &[u8],
        rest: &mut impl Iterator<Item = &'a &'a [u8]>,
    ) -> Outcome {
        match Time::of_option(keyword) {
            Some(time)
                if !self.has_flag && self.timed.is_none_or(|(earlier, _)| earlier == time) =>
            {
                self.timed = Some((time, parse::value(rest)?));
            }
            None if keyword == flag && self.timed.is_none() => self.has_flag = true,
            _ => return Err(Error::SYNTAX),
        }
        Ok(())
    }
}

fn getex(ctx: &mut Context<'_>) -> Outcome {
    let (mut options, mut words) = (LifetimeOptions::default(), ctx.args.from(2).iter());
    while let Some(word) = words.next() {
        options.parse(&parse::keyword(word), b"PERSIST", &mut words)?;
    }
    if !reply_with_first_key(ctx)? {
        return Ok(());
    }
    let key = ctx.key(1);
    if let Some((time, word)) = options.timed {
        expire::expire_at(ctx, key, time.deadline(ctx, word, 1)?);
    } else if options.has_flag && expire::clear_deadline(ctx, key) {
        ctx.journal.record([b"PERSIST", key.bytes]);
    }
    Ok(())
}

#[inline]
fn store(ctx: &mut Context<'_>, key: Key<'_>, text: Text<'_>, lifetime: Lifetime) {
    if matches!(lifetime, Lifetime::Until(deadline) if ctx.db.is_past(deadline)) {
        return expire::delete_as_expired(ctx, key);
    }
    let has_deadline = ctx.db.insert_string(key, text);
    ctx.db.changed(key, Event::string("set"));
    match lifetime {
        Lifetime::Forever if has_deadline => ctx.db.set_deadline(key, None),
        Lifetime::Forever | Lifetime::Unchanged => {}
        Lifetime::Until(deadline) => {
            ctx.db.set_deadline(key, Some(deadline));
            ctx.db.changed(key, Event::EXPIRE);
            let mut digits = itoa::Buffer::new();
            let deadline = digits.format(deadline).as_bytes();
            (ctx.journal).record([b"SET", key.bytes, text.bytes(), b"PXAT", deadline]);
        }
    }
}

fn set(ctx: &mut Context<'_>) -> Outcome {
    let (mut options, mut words) = (LifetimeOptions::default(), ctx.args.from(3).iter());
    let (mut must_exist, mut returns_old) = (None, false);
    while let Some(word) = words.next() {
        match &*parse::keyword(word) {
            b"NX" if must_exist != Some(true) => must_exist = Some(false),
            b"XX" if must_exist != Some(false) => must_exist = Some(true),
            b"GET" => returns_old = true,
            other => options.parse(other, b"KEEPTTL", &mut words)?,
        }
    }
    let lifetime = match options.timed {
        Some((time, word)) => Lifetime::Until(time.deadline(ctx, word, 1)?),
        None if options.has_flag => Lifetime::Unchanged,
        None => Lifetime::Forever,
    };

    let key = ctx.key(1);
    let applies = must_exist.is_none_or(|wanted| ctx.db.write_any(key).is_some() == wanted);
    if returns_old {
        reply_with_first_key(ctx)?;
    } else if applies {
        ctx.reply.ok();
    } else {
        ctx.reply.null();
    }
    if applies {
        store(ctx, key, ctx.text(2), lifetime);
    }
    Ok(())
}

fn getset(ctx: &mut Context<'_>) -> Outcome {
    reply_with_first_key(ctx)?;
    store(ctx, ctx.key(1), ctx.text(2), Lifetime::Forever);
    Ok(())
}

fn setex(ctx: &mut Context<'_>, time: Time) -> Outcome {
    let deadline = time.deadline(ctx, ctx.args[2], 1)?;
    store(ctx, ctx.key(1), ctx.text(3), Lifetime::Until(deadline));
    ctx.reply.ok();
    Ok(())
}

/// The indexes of the keys in `key value [key value ...]`.
fn pair_indexes(
    ctx: &Context<'_>,
    name: &str,
) -> Outcome<impl Iterator<Item = usize> + Clone + use<>> {
    if ctx.args.len().is_multiple_of(2) {
        return Err(Error::wrong_arity(name));
    }
    Ok((1..ctx.args.len()).step_by(2))
}

fn mset(ctx: &mut Context<'_>) -> Outcome {
    for index in pair_indexes(ctx, "mset")? {
        store(ctx, ctx.key(index), ctx.text(index + 1), Lifetime::Forever);
    }
    ctx.reply.ok();
    Ok(())
}

fn set_all_if_new(ctx: &mut Context<'_>) -> Outcome {
    let indexes = pair_indexes(ctx, "msetnx")?;
    let all_new = (indexes.clone()).all(|index| ctx.db.write_any(ctx.key(index)).is_none());
    for index in indexes.filter(|_| all_new) {
        store(ctx, ctx.key(index), ctx.text(index + 1), Lifetime::Forever);
    }
    ctx.reply.integer(all_new.into());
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

fn incrby(ctx: &mut Context<'_>) -> Outcome {
    add(ctx, parse::integer(ctx.args[2])?)
}

fn decrby(ctx: &mut Context<'_>) -> Outcome {
    let amount = parse::integer(ctx.args[2])?.checked_neg();
    add(
        ctx,
        amount.ok_or(Error::new("ERR decrement would overflow"))?,
    )
}

fn add(ctx: &mut Context<'_>, amount: i64) -> Outcome {
    let key = ctx.key(1);
    let entry = ctx.db.write(key, Kind::String)?;
    let old = (entry.as_deref()).map_or(Ok(0), |entry| parse::integer(Text::of(entry).bytes()))?;
    let sum = old.checked_add(amount).ok_or(Error::OVERFLOW)?;
    let mut digits = itoa::Buffer::new();
    let text = Text::Borrowed(digits.format(sum).as_bytes());
    match entry {
        Some(entry) => text.store_in(entry),
        None => _ = ctx.db.insert_string(key, text),
    }
    ctx.db.changed(key, Event::string("incrby"));
    ctx.reply.integer(sum);
    Ok(())
}

fn incrbyfloat(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(1);
    let entry = ctx.db.write(key, Kind::String)?;
    let old = entry.map_or(Some(Decimal::zero()), |entry| {
        Decimal::parse(Text::of(entry).bytes())
    });
    let (old, amount) = old
        .zip(Decimal::parse(ctx.args[2]))
        .ok_or(Error::NOT_A_FLOAT)?;
    let sum = old.add(amount)?;
    ctx.db.insert_string(key, Text::Borrowed(sum.as_bytes()));
    ctx.db.changed(key, Event::string("incrbyfloat"));
    (ctx.journal).record([b"SET", key.bytes, sum.as_bytes(), b"KEEPTTL"]);
    ctx.reply.bulk(sum);
    Ok(())
}
