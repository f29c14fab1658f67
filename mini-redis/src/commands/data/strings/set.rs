//! SET, and the other commands that store whole strings.

use super::comparison::{Comparison, Test};
use super::lifetime::{Lifetime, LifetimeOptions};
use super::reply_with_first_key;
use crate::commands::data::expire::{self, Time};
use crate::commands::keys::{ACCESS, KeyFlags, OW, RW, UPDATE};
use crate::commands::{Context, Error, Outcome, parse};
use crate::journal::Journal;
use crate::store::{Event, Key, Text};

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
            record_set(ctx.journal, key, text.bytes(), lifetime);
        }
    }
}

pub fn record_set(journal: &mut Journal, key: Key<'_>, value: &[u8], lifetime: Lifetime) {
    match lifetime {
        Lifetime::Forever => journal.record([b"SET", key.bytes, value]),
        Lifetime::Unchanged => journal.record([b"SET", key.bytes, value, b"KEEPTTL"]),
        Lifetime::Until(deadline) => {
            let mut digits = itoa::Buffer::new();
            let deadline = digits.format(deadline).as_bytes();
            journal.record([b"SET", key.bytes, value, b"PXAT", deadline]);
        }
    }
}

/// What a key must be like to be set.
#[derive(Default)]
struct Conditions<'a> {
    /// XX or NX.
    must_exist: Option<bool>,
    comparison: Option<Comparison<'a>>,
}

impl<'a> Conditions<'a> {
    /// Returns whether `keyword` is NX or XX, and does not follow the other.
    fn take_nx_or_xx(&mut self, keyword: &[u8]) -> bool {
        match keyword {
            b"NX" if self.must_exist != Some(true) => self.must_exist = Some(false),
            b"XX" if self.must_exist != Some(false) => self.must_exist = Some(true),
            _ => return false,
        }
        true
    }

    /// As in Redis, NX or XX may follow a comparison, but not come before it.
    fn take_comparison(&mut self, test: Test, operand: &'a [u8]) -> Outcome {
        let earlier = self.comparison.replace(Comparison { test, operand });
        if self.must_exist.is_some() || earlier.is_some_and(|earlier| earlier.test != test) {
            return Err(Error::SYNTAX);
        }
        Ok(())
    }

    #[inline]
    fn hold(&self, ctx: &mut Context<'_>, key: Key<'_>) -> Outcome<bool> {
        if self.must_exist.is_none() && self.comparison.is_none() {
            return Ok(true);
        }
        let entry = ctx.db.write_any(key).map(|entry| &*entry);
        if self.must_exist == Some(entry.is_none()) {
            return Ok(false);
        }
        self.comparison
            .map_or(Ok(true), |comparison| comparison.holds_for(entry))
    }
}

pub fn set(ctx: &mut Context<'_>) -> Outcome {
    let (mut options, mut words) = (LifetimeOptions::new(ctx), ctx.args.from(3).iter());
    let (mut conditions, mut returns_old) = (Conditions::default(), false);
    while let Some(word) = words.next() {
        match &*parse::keyword(word) {
            b"GET" => returns_old = true,
            keyword if conditions.take_nx_or_xx(keyword) => {}
            keyword => match Test::of_option(keyword) {
                Some(test) => conditions.take_comparison(test, parse::value(&mut words)?)?,
                None => options.parse(keyword, b"KEEPTTL", &mut words)?,
            },
        }
    }
    let (key, lifetime) = (ctx.key(1), options.lifetime(ctx)?);

    let applies = conditions.hold(ctx, key)?;
    if returns_old {
        reply_with_first_key(ctx)?;
    } else if applies {
        ctx.reply.ok();
    } else {
        ctx.reply.null();
    }
    if applies {
        store(ctx, key, ctx.text(2), lifetime);
        // Some replicas are older than comparisons. A deadline has had the same effect already.
        if conditions.comparison.is_some() && !matches!(lifetime, Lifetime::Until(_)) {
            record_set(ctx.journal, key, ctx.args[2], lifetime);
        }
    }
    Ok(())
}

pub fn key_flags(args: &[&[u8]]) -> KeyFlags {
    let keywords = || args.iter().skip(3).map(|word| parse::keyword(word));
    if keywords().any(|keyword| &*keyword == b"GET") {
        RW | ACCESS | UPDATE
    } else if keywords().any(|keyword| Test::of_option(&keyword).is_some()) {
        RW | UPDATE
    } else {
        OW | UPDATE
    }
}

pub fn getset(ctx: &mut Context<'_>) -> Outcome {
    reply_with_first_key(ctx)?;
    store(ctx, ctx.key(1), ctx.text(2), Lifetime::Forever);
    Ok(())
}

pub fn setex(ctx: &mut Context<'_>, time: Time) -> Outcome {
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

pub fn mset(ctx: &mut Context<'_>) -> Outcome {
    for index in pair_indexes(ctx, "mset")? {
        ctx.fetch_keys_ahead(index, 2);
        store(ctx, ctx.key(index), ctx.text(index + 1), Lifetime::Forever);
    }
    ctx.reply.ok();
    Ok(())
}

pub fn set_all_if_new(ctx: &mut Context<'_>) -> Outcome {
    let indexes = pair_indexes(ctx, "msetnx")?;
    let is_new = |index| ctx.db.write_any(ctx.key(index)).is_none();
    let all_new = indexes.clone().all(is_new);
    for index in indexes.filter(|_| all_new) {
        store(ctx, ctx.key(index), ctx.text(index + 1), Lifetime::Forever);
    }
    ctx.reply.integer(all_new.into());
    Ok(())
}

pub fn msetex(ctx: &mut Context<'_>) -> Outcome {
    const BAD_COUNT: &str = "ERR invalid numkeys value";
    let count = parse::count(ctx.args[1], 1, BAD_COUNT)?;
    if count > i32::MAX as usize {
        return Err(Error::new(BAD_COUNT));
    }
    let end = 2 + 2 * count;
    if end > ctx.args.len() {
        return Err(Error::new("ERR wrong number of key-value pairs"));
    }
    let (mut options, mut words) = (LifetimeOptions::new(ctx), ctx.args.from(end).iter());
    let mut conditions = Conditions::default();
    while let Some(word) = words.next() {
        let keyword = parse::keyword(word);
        if !conditions.take_nx_or_xx(&keyword) {
            options.parse(&keyword, b"KEEPTTL", &mut words)?;
        }
    }
    let (lifetime, indexes) = (options.lifetime(ctx)?, (2..end).step_by(2));

    for index in indexes.clone() {
        if !conditions.hold(ctx, ctx.key(index))? {
            ctx.reply.integer(0);
            return Ok(());
        }
    }
    for index in indexes {
        store_one_of_many(ctx, ctx.key(index), ctx.text(index + 1), lifetime);
    }
    ctx.reply.integer(1);
    Ok(())
}

/// Unlike SET, MSETEX announces the deadline first. The journal gets a SET, which any replica knows.
fn store_one_of_many(ctx: &mut Context<'_>, key: Key<'_>, text: Text<'_>, lifetime: Lifetime) {
    match lifetime {
        Lifetime::Until(deadline) if ctx.db.is_past(deadline) => {
            return expire::delete_as_expired(ctx, key);
        }
        Lifetime::Until(deadline) => {
            ctx.db.insert_string(key, text);
            ctx.db.set_deadline(key, Some(deadline));
            ctx.db.changed(key, Event::EXPIRE);
            ctx.db.changed(key, Event::string("set"));
        }
        Lifetime::Forever | Lifetime::Unchanged => store(ctx, key, text, lifetime),
    }
    record_set(ctx.journal, key, text.bytes(), lifetime);
}
