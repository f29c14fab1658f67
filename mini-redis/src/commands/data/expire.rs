//! Setting and reading deadlines.

use crate::commands::description::Categories;
use crate::commands::keys::Keys::At;
use crate::commands::keys::{ACCESS, RO, RW, UPDATE};
use crate::commands::row::{FAST, READONLY, Row, WRITE, data, family};
use crate::commands::tips::NONDETERMINISTIC;
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::{Event, Key};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("generic", Categories::KEYSPACE, [
        data("expire", -3, WRITE | FAST, |ctx| expire(ctx, Time::EX)).keys(At(1), RW | UPDATE)
            .syntax("key seconds:int [NX | XX | GT | LT]").doc("Makes a key expire in some seconds."),
        data("pexpire", -3, WRITE | FAST, |ctx| expire(ctx, Time::PX)).keys(At(1), RW | UPDATE)
            .syntax("key milliseconds:int [NX | XX | GT | LT]").doc("Makes a key expire in some milliseconds."),
        data("expireat", -3, WRITE | FAST, |ctx| expire(ctx, Time::EXAT)).keys(At(1), RW | UPDATE)
            .syntax("key unix-time-seconds:time [NX | XX | GT | LT]").doc("Makes a key expire at a Unix second."),
        data("pexpireat", -3, WRITE | FAST, |ctx| expire(ctx, Time::PXAT)).keys(At(1), RW | UPDATE)
            .syntax("key unix-time-milliseconds:time [NX | XX | GT | LT]").doc("Makes a key expire at a Unix millisecond."),
        data("ttl", 2, READONLY | FAST, |ctx| ttl(ctx, Time::EX)).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key").doc("Tells how many seconds a key has left."),
        data("pttl", 2, READONLY | FAST, |ctx| ttl(ctx, Time::PX)).keys(At(1), RO | ACCESS).tips(&[NONDETERMINISTIC])
            .syntax("key").doc("Tells how many milliseconds a key has left."),
        data("expiretime", 2, READONLY | FAST, |ctx| ttl(ctx, Time::EXAT)).keys(At(1), RO | ACCESS)
            .syntax("key").doc("Tells the Unix second at which a key expires."),
        data("pexpiretime", 2, READONLY | FAST, |ctx| ttl(ctx, Time::PXAT)).keys(At(1), RO | ACCESS)
            .syntax("key").doc("Tells the Unix millisecond at which a key expires."),
        data("persist", 2, WRITE | FAST, persist).keys(At(1), RW | UPDATE).syntax("key").doc("Stops a key from expiring."),
    ])
}

/// One of the four ways to write a deadline, named as the options of SET.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Time {
    pub milliseconds_per_unit: i64,
    is_relative: bool,
}

impl Time {
    pub const EX: Self = Self::new(1000, true);
    pub const PX: Self = Self::new(1, true);
    pub const EXAT: Self = Self::new(1000, false);
    pub const PXAT: Self = Self::new(1, false);

    const fn new(milliseconds_per_unit: i64, is_relative: bool) -> Self {
        Self {
            milliseconds_per_unit,
            is_relative,
        }
    }

    pub fn of_option(keyword: &[u8]) -> Option<Self> {
        match keyword {
            b"EX" => Some(Self::EX),
            b"PX" => Some(Self::PX),
            b"EXAT" => Some(Self::EXAT),
            b"PXAT" => Some(Self::PXAT),
            _ => None,
        }
    }

    /// In Unix milliseconds. `word` must be at least `least`.
    pub fn deadline(self, ctx: &Context<'_>, word: &[u8], least: i64) -> Outcome<i64> {
        let amount = Some(parse::integer(word)?).filter(|&amount| amount >= least);
        amount
            .and_then(|amount| amount.checked_mul(self.milliseconds_per_unit))
            .and_then(|milliseconds| milliseconds.checked_add(self.origin(ctx.db.now)))
            .ok_or_else(|| Self::invalid(ctx))
    }

    pub fn invalid(ctx: &Context<'_>) -> Error {
        let name = ctx.args[0].to_ascii_lowercase();
        Error::quoting("ERR invalid expire time in '", &name, "' command")
    }

    /// What it counts from.
    pub fn origin(self, now: i64) -> i64 {
        if self.is_relative { now } else { 0 }
    }
}

/// The options that say which old deadlines a new one may replace.
#[derive(Clone, Copy, Default)]
pub struct Conditions {
    nx: bool,
    xx: bool,
    gt: bool,
    lt: bool,
}

impl Conditions {
    /// Returns whether `keyword` is one of them.
    pub fn take(&mut self, keyword: &[u8]) -> bool {
        match keyword {
            b"NX" => self.nx = true,
            b"XX" => self.xx = true,
            b"GT" => self.gt = true,
            b"LT" => self.lt = true,
            _ => return false,
        }
        true
    }

    pub fn count(self) -> usize {
        [self.nx, self.xx, self.gt, self.lt]
            .map(usize::from)
            .iter()
            .sum()
    }

    /// No deadline counts as an infinitely late one.
    pub fn allow(self, old: Option<i64>, new: i64) -> bool {
        match old {
            None => !(self.xx || self.gt),
            Some(old) => !(self.nx || (self.gt && new <= old) || (self.lt && new >= old)),
        }
    }
}

/// Gives an existing key a deadline, or deletes it if that has passed.
pub fn expire_at(ctx: &mut Context<'_>, key: Key<'_>, deadline: i64) {
    if ctx.db.is_past(deadline) {
        return delete_as_expired(ctx, key);
    }
    ctx.db.set_deadline(key, Some(deadline));
    ctx.db.changed(key, Event::EXPIRE);
    let mut digits = itoa::Buffer::new();
    (ctx.journal).record([b"PEXPIREAT", key.bytes, digits.format(deadline).as_bytes()]);
}

pub fn delete_as_expired(ctx: &mut Context<'_>, key: Key<'_>) {
    if ctx
        .db
        .delete_lazily_if(key, ctx.config.lazyfree_lazy_expire)
    {
        ctx.journal.record([b"DEL", key.bytes]);
    }
}

/// Returns whether the key had a deadline.
pub fn clear_deadline(ctx: &mut Context<'_>, key: Key<'_>) -> bool {
    let had_one = (ctx.db.write_any(key)).is_some_and(|entry| entry.expires_at().is_some());
    if had_one {
        ctx.db.set_deadline(key, None);
        ctx.db.changed(key, Event::PERSIST);
    }
    had_one
}

fn expire(ctx: &mut Context<'_>, time: Time) -> Outcome {
    let mut conditions = Conditions::default();
    for word in ctx.args.from(3) {
        if !conditions.take(&parse::keyword(word)) {
            return Err(Error::quoting("ERR Unsupported option ", word, ""));
        }
    }
    if conditions.nx && conditions.count() > 1 {
        return Err(Error::new(
            "ERR NX and XX, GT or LT options at the same time are not compatible",
        ));
    }
    if conditions.gt && conditions.lt {
        return Err(Error::new(
            "ERR GT and LT options at the same time are not compatible",
        ));
    }
    let (key, new) = (ctx.key(1), time.deadline(ctx, ctx.args[2], i64::MIN)?);
    let entry = ctx.db.write_any(key);
    let applies = entry.is_some_and(|entry| conditions.allow(entry.expires_at(), new));
    if applies {
        expire_at(ctx, key, new);
    }
    ctx.reply.integer(applies.into());
    Ok(())
}

fn ttl(ctx: &mut Context<'_>, time: Time) -> Outcome {
    let (origin, unit) = (time.origin(ctx.db.now), time.milliseconds_per_unit);
    let key = ctx.key(1);
    ctx.reply
        .integer(match ctx.db.inspect(key).map(|entry| entry.expires_at()) {
            None => -2,
            Some(None) => -1,
            Some(Some(deadline)) => (deadline - origin).max(0).saturating_add(unit / 2) / unit,
        });
    Ok(())
}

fn persist(ctx: &mut Context<'_>) -> Outcome {
    let had_deadline = clear_deadline(ctx, ctx.key(1));
    ctx.reply.integer(had_deadline.into());
    Ok(())
}
