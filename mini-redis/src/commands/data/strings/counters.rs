//! Strings as numbers: INCR and its kin.

use super::lifetime::Lifetime;
use super::set::record_set;
use crate::commands::data::decimal::Decimal;
use crate::commands::{Context, Error, Outcome, parse};
use crate::store::{Entry, Event, Key, Kind, Text};

/// A missing key counts as zero.
#[inline]
pub fn digits_of(entry: Option<&Entry>) -> &[u8] {
    entry.map_or(b"0", |entry| Text::of(entry).bytes())
}

pub fn incrby(ctx: &mut Context<'_>) -> Outcome {
    add(ctx, parse::integer(ctx.args[2])?)
}

pub fn decrby(ctx: &mut Context<'_>) -> Outcome {
    let amount = parse::integer(ctx.args[2])?.checked_neg();
    let overflow = Error::new("ERR decrement would overflow");
    add(ctx, amount.ok_or(overflow)?)
}

pub fn add(ctx: &mut Context<'_>, amount: i64) -> Outcome {
    let key = ctx.key(1);
    let entry = ctx.db.write(key, Kind::String)?;
    let old = parse::integer(digits_of(entry.as_deref()))?;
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

pub fn incrbyfloat(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(1);
    let entry = ctx.db.write(key, Kind::String)?;
    let old = Decimal::parse(digits_of(entry.as_deref())).ok_or(Error::NOT_A_FLOAT)?;
    let amount = Decimal::parse(ctx.args[2]).ok_or(Error::NOT_A_FLOAT)?;
    let sum = old.add(&amount).text()?;
    store(ctx, key, sum.as_bytes());
    ctx.db.changed(key, Event::string("incrbyfloat"));
    record_set(ctx.journal, key, sum.as_bytes(), Lifetime::Unchanged);
    ctx.reply.bulk(sum);
    Ok(())
}

/// A number that changes keeps its deadline, and does not count as overwritten.
pub fn store(ctx: &mut Context<'_>, key: Key<'_>, digits: &[u8]) {
    match ctx.db.write_any(key) {
        Some(entry) => Text::Borrowed(digits).store_in(entry),
        None => _ = ctx.db.insert_string(key, Text::Borrowed(digits)),
    }
}
