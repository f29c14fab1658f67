//! Setting, changing and removing fields.

use std::iter::once;

use super::arguments;
use super::effects::{self, DELETED, Effects};
use crate::commands::data::decimal::Decimal;
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::number::parse_integer;
use crate::store::Event;
use crate::store::hash::{self, Hash};
use crate::store::packed::Word;

/// Stores the arguments' fields without deadlines, and returns how many are new.
#[inline]
fn store_arguments(ctx: &mut Context<'_>, command: &str) -> Outcome<usize> {
    let (pairs, []) = ctx.args.from(2).as_chunks() else {
        return Err(Error::wrong_arity(command));
    };
    let (key, names) = (ctx.key(1), pairs.iter().map(|&[name, _]| name));
    let added = ctx.db.edit_or_create_hash(key, names, |entry| {
        hash::insert_all(entry, pairs, ctx.config)
    })?;
    ctx.db.changed(key, Event::hash("hset"));
    ctx.db.count_items(pairs.len());
    Ok(added)
}

pub fn hset(ctx: &mut Context<'_>) -> Outcome {
    store_arguments(ctx, "hset").map(|added| ctx.reply.count(added))
}

pub fn hmset(ctx: &mut Context<'_>) -> Outcome {
    store_arguments(ctx, "hmset").map(|_| ctx.reply.ok())
}

pub fn hsetnx(ctx: &mut Context<'_>) -> Outcome {
    let (key, name) = (ctx.key(1), ctx.args[2]);
    let is_new = ctx.db.edit_or_create_hash(key, once(name), |entry| {
        Hash::of(entry).get(name).is_none()
            && hash::insert(entry, name, ctx.args[3], None, ctx.config)
    })?;
    if is_new {
        ctx.db.changed(key, Event::hash("hset"));
    }
    ctx.reply.integer(is_new.into());
    Ok(())
}

pub fn hdel(ctx: &mut Context<'_>) -> Outcome {
    let (key, names) = (ctx.key(1), ctx.args.from(2).iter().copied());
    let counts = ctx.db.edit_hash(key, names.clone(), |entry| {
        let removed = names.filter(|name| hash::remove(entry, name)).count();
        (removed, Hash::of(entry).len())
    })?;
    let (removed, left) = counts.unwrap_or_default();
    if removed > 0 {
        ctx.db.shrank(key, DELETED, left);
        ctx.db.count_items(removed);
    }
    ctx.reply.count(removed);
    Ok(())
}

pub fn hgetdel(ctx: &mut Context<'_>) -> Outcome {
    arguments::check_type(ctx)?;
    let names = arguments::only_fields(ctx)?;
    ctx.reply.array(names.len());
    Effects::of_each(ctx, names, |field, reply| {
        reply.bulk_or_null(field.map(|field| &field.value));
        effects::Action::Delete
    })
}

/// Replaces the value of the field in `args[2]`, which is 0 if it is new, and keeps its deadline.
/// Returns the new value, and that deadline.
fn update<T: AsRef<[u8]>>(
    ctx: &mut Context<'_>,
    event: &'static str,
    change: impl Fn(&[u8]) -> Outcome<T>,
) -> Outcome<(T, Option<i64>)> {
    let (key, name) = (ctx.key(1), ctx.args[2]);
    let edit = |entry: &mut _| -> Outcome<_> {
        let old = Hash::of(entry).field(name);
        let new = change(old.as_ref().map_or(b"0", |old| &old.value))?;
        let deadline = old.and_then(|old| old.deadline);
        hash::insert(entry, name, new.as_ref(), deadline, ctx.config);
        Ok((new, deadline))
    };
    let updated = match ctx.db.edit_hash(key, once(name), edit)? {
        Some(updated) => updated?,
        None => {
            // The key must not be created for a change that fails.
            change(b"0")?;
            ctx.db.edit_or_create_hash(key, once(name), edit)??
        }
    };
    ctx.db.changed(key, Event::hash(event));
    Ok(updated)
}

pub fn hincrby(ctx: &mut Context<'_>) -> Outcome {
    let amount = parse::integer(ctx.args[3])?;
    let (sum, _) = update(ctx, "hincrby", |old| {
        let old = parse_integer(old).ok_or(Error::new("ERR hash value is not an integer"))?;
        Ok(Word::of_integer(
            old.checked_add(amount).ok_or(Error::OVERFLOW)?,
        ))
    })?;
    ctx.reply.integer(parse::integer(&sum)?);
    Ok(())
}

pub fn hincrbyfloat(ctx: &mut Context<'_>) -> Outcome {
    let amount = Decimal::parse(ctx.args[3]).ok_or(Error::NOT_A_FLOAT)?;
    if amount.is_infinite() {
        return Err(Error::new("ERR value is NaN or Infinity"));
    }
    let (sum, deadline) = update(ctx, "hincrbyfloat", |old| {
        let old = Decimal::parse(old).ok_or(Error::new("ERR hash value is not a float"))?;
        old.add(&amount).text()
    })?;
    let (key, name) = (ctx.args[1], ctx.args[2]);
    ctx.journal.record([b"HSET", key, name, sum.as_bytes()]);
    if deadline.is_some() {
        effects::record_deadline(ctx.journal, key, &[name], deadline);
    }
    ctx.reply.bulk(sum);
    Ok(())
}
