//! OBJECT: how a value is stored, and how it has been used.

use crate::commands::description::Categories;
use crate::commands::keys::Keys::At;
use crate::commands::keys::RO;
use crate::commands::row::{READONLY, Row, data, family};
use crate::commands::tips::NONDETERMINISTIC;
use crate::commands::{Context, Error, Outcome};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("generic", Categories::KEYSPACE, [
        data("object|encoding", 3, READONLY, encoding).keys(At(2), RO).tips(&[NONDETERMINISTIC])
            .syntax("key").doc("Names the form in which a value is stored."),
        data("object|freq", 3, READONLY, frequency).keys(At(2), RO).tips(&[NONDETERMINISTIC])
            .syntax("key").doc("Tells a key's logarithmic count of uses, under an LFU policy."),
        data("object|idletime", 3, READONLY, idle_time).keys(At(2), RO).tips(&[NONDETERMINISTIC])
            .syntax("key").doc("Tells the seconds since a key was last used."),
        data("object|refcount", 3, READONLY, reference_count).keys(At(2), RO).tips(&[NONDETERMINISTIC])
            .syntax("key").doc("Tells how many keys hold a value, which is 1."),
    ])
}

fn encoding(ctx: &mut Context<'_>) -> Outcome {
    match ctx.db.inspect_quietly(ctx.key(2)) {
        Some(entry) => ctx.reply.bulk(entry.encoding()),
        None => ctx.reply.null(),
    }
    Ok(())
}

fn frequency(ctx: &mut Context<'_>) -> Outcome {
    let (usage, now) = (ctx.db.usage(), ctx.db.now);
    let untracked = || untracked("not selected, access frequency");
    match ctx.db.inspect_quietly(ctx.key(2)) {
        Some(entry) => ctx.reply.integer(i64::from(
            usage.frequency(entry, now).ok_or_else(untracked)?,
        )),
        None => ctx.reply.null(),
    }
    Ok(())
}

fn idle_time(ctx: &mut Context<'_>) -> Outcome {
    let (usage, now) = (ctx.db.usage(), ctx.db.now);
    let untracked = || untracked("selected, idle time");
    match ctx.db.inspect_quietly(ctx.key(2)) {
        Some(entry) => ctx.reply.integer(i64::from(
            usage.idle_seconds(entry, now).ok_or_else(untracked)?,
        )),
        None => ctx.reply.null(),
    }
    Ok(())
}

fn untracked(what: &str) -> Error {
    Error::from(format!(
        "ERR An LFU maxmemory policy is {what} not tracked. Please note that when switching \
         between policies at runtime LRU and LFU data will take some time to adjust."
    ))
}

fn reference_count(ctx: &mut Context<'_>) -> Outcome {
    match ctx.db.inspect_quietly(ctx.key(2)) {
        Some(_) => ctx.reply.integer(1),
        None => ctx.reply.null(),
    }
    Ok(())
}
