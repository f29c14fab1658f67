//! XINFO: what a stream, its groups and their consumers look like.

use std::ops::Bound;

use super::{find, replies};
use crate::commands::{Context, Error, Outcome, parse};
use crate::resp::Reply;
use crate::store::stream::{Consumer, Entries, Group, Id, Stream};

/// How many items of each list FULL shows, unless it is told.
const DEFAULT_COUNT: usize = 10;

pub fn stream(ctx: &mut Context<'_>) -> Outcome {
    let key = ctx.key(2);
    let stream = find::stream(ctx.db, key)?.ok_or(Error::NO_SUCH_KEY)?;
    let is = |word: &[u8], option: &[u8]| word.eq_ignore_ascii_case(option);
    match ctx.args.from(3) {
        [] => brief_stream(ctx.reply, stream),
        [full] if is(full, b"FULL") => full_stream(ctx.reply, stream, DEFAULT_COUNT),
        [full, option, count] if is(full, b"FULL") && is(option, b"COUNT") => {
            let count = match parse::integer(count)? {
                ..0 => DEFAULT_COUNT,
                0 => usize::MAX,
                count => count as usize,
            };
            full_stream(ctx.reply, stream, count);
        }
        _ => return Err(Error::subcommand_syntax(&ctx.args)),
    }
    Ok(())
}

pub fn groups(ctx: &mut Context<'_>) -> Outcome {
    let (key, reply) = (ctx.key(2), &mut *ctx.reply);
    let stream = find::stream(ctx.db, key)?.ok_or(Error::NO_SUCH_KEY)?;
    reply.array(stream.groups.len());
    for (name, group) in &stream.groups {
        reply.map(6);
        field(reply, "name").bulk(name);
        field(reply, "consumers").count(group.consumers().len());
        field(reply, "pending").count(group.pending().len());
        progress(reply, group, &stream.entries);
    }
    Ok(())
}

pub fn consumers(ctx: &mut Context<'_>) -> Outcome {
    let (key, name, now, reply) = (ctx.key(2), ctx.args[3], ctx.db.now, &mut *ctx.reply);
    let stream = find::stream(ctx.db, key)?.ok_or(Error::NO_SUCH_KEY)?;
    let group = (stream.groups.get(name)).ok_or_else(|| find::no_group(key.bytes, name))?;
    let since = |time| now.saturating_sub(time).max(0);
    reply.array(group.consumers().len());
    for consumer in group.consumers() {
        reply.map(4);
        field(reply, "name").bulk(consumer.name());
        field(reply, "pending").count(consumer.pending().len());
        field(reply, "idle").integer(since(consumer.seen_at));
        field(reply, "inactive").integer(consumer.active_at.map_or(-1, since));
    }
    Ok(())
}

fn brief_stream(reply: &mut Reply, stream: &Stream) {
    let entries = &stream.entries;
    start_stream(reply, entries, 3);
    field(reply, "groups").count(stream.groups.len());
    for (name, entry) in [
        ("first-entry", entries.first()),
        ("last-entry", entries.last()),
    ] {
        match entry {
            Some(entry) => replies::entry(field(reply, name), entry),
            None => field(reply, name).null(),
        }
    }
}

fn full_stream(reply: &mut Reply, stream: &Stream, count: usize) {
    let entries = &stream.entries;
    start_stream(reply, entries, 2);
    replies::entries(field(reply, "entries"), entries.after(Id::ZERO).take(count));
    field(reply, "groups").array(stream.groups.len());
    for (name, group) in &stream.groups {
        reply.map(7);
        field(reply, "name").bulk(name);
        progress(reply, group, entries);
        field(reply, "pel-count").count(group.pending().len());
        field(reply, "pending").array(group.pending().len().min(count));
        for (&id, pending) in group.pending().iter().take(count) {
            reply.array(4);
            replies::id(reply, id);
            reply.bulk(&pending.consumer);
            reply.integer(pending.delivery.at);
            reply.integer(pending.delivery.count as i64);
        }
        field(reply, "consumers").array(group.consumers().len());
        for consumer in group.consumers() {
            full_consumer(reply, group, consumer, count);
        }
    }
}

fn full_consumer(reply: &mut Reply, group: &Group, consumer: &Consumer, count: usize) {
    reply.map(5);
    field(reply, "name").bulk(consumer.name());
    field(reply, "seen-time").integer(consumer.seen_at);
    field(reply, "active-time").integer(consumer.active_at.unwrap_or(-1));
    field(reply, "pel-count").count(consumer.pending().len());
    field(reply, "pending").array(consumer.pending().len().min(count));
    for (&id, pending) in (group.pending_of(consumer.name(), Bound::Unbounded)).take(count) {
        reply.array(3);
        replies::id(reply, id);
        reply.integer(pending.delivery.at);
        reply.integer(pending.delivery.count as i64);
    }
}

/// Starts a stream's map, with room for `more` fields.
fn start_stream(reply: &mut Reply, entries: &Entries, more: usize) {
    let (counters, nodes) = (entries.counters(), entries.nodes().len());
    reply.map(7 + more);
    field(reply, "length").count(entries.len());
    // There is no radix tree, but clients expect the fields.
    field(reply, "radix-tree-keys").count(nodes);
    field(reply, "radix-tree-nodes").count(nodes + 1);
    replies::id(field(reply, "last-generated-id"), counters.last_id);
    replies::id(
        field(reply, "max-deleted-entry-id"),
        counters.max_deleted_id,
    );
    field(reply, "entries-added").integer(counters.entries_added as i64);
    replies::id(field(reply, "recorded-first-entry-id"), entries.first_id());
}

/// Three fields.
fn progress(reply: &mut Reply, group: &Group, entries: &Entries) {
    let progress = group.progress;
    replies::id(field(reply, "last-delivered-id"), progress.last_delivered);
    let read = progress.entries_read.map(|read| read as i64);
    for (name, value) in [("entries-read", read), ("lag", progress.lag(entries))] {
        match value {
            Some(value) => field(reply, name).integer(value),
            None => field(reply, name).null(),
        }
    }
}

/// Writes a field's name. Its value must follow.
fn field<'a>(reply: &'a mut Reply, name: &str) -> &'a mut Reply {
    reply.bulk(name);
    reply
}
