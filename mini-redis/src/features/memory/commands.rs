//! MEMORY.

use super::breakdown::Breakdown;
use crate::allocator;
use crate::commands::description::{Categories, Flags};
use crate::commands::keys::Keys::At;
use crate::commands::keys::RO;
use crate::commands::row::{READONLY, Row, data, family, server};
use crate::commands::tips::{ALL_SHARDS, ALL_SUCCEEDED, NONDETERMINISTIC, SPECIAL_RESPONSE};
use crate::commands::{Context, Error, Outcome, Session, parse};
use crate::resp::Reply;
use crate::store::SAMPLES;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::empty(), [
        data("memory|usage", -3, READONLY, usage).keys(At(2), RO)
            .syntax("key [SAMPLES count:int]").doc("Estimates the bytes that a key and its value take."),
        server("memory|stats", 2, Flags::empty(), stats).tips(&[NONDETERMINISTIC, ALL_SHARDS, SPECIAL_RESPONSE])
            .doc("Tells where memory goes."),
        server("memory|doctor", 2, Flags::empty(), doctor).tips(&[NONDETERMINISTIC, ALL_SHARDS, SPECIAL_RESPONSE])
            .doc("Explains what takes memory besides the data."),
        server("memory|malloc-stats", 2, Flags::empty(), malloc_stats).tips(&[NONDETERMINISTIC, ALL_SHARDS, SPECIAL_RESPONSE])
            .doc("Returns the allocator's own report."),
        server("memory|purge", 2, Flags::empty(), purge).tips(&[ALL_SHARDS, ALL_SUCCEEDED])
            .doc("Returns free memory to the system."),
    ])
}

fn usage(ctx: &mut Context<'_>) -> Outcome {
    let mut samples = SAMPLES;
    for option in ctx.args.from(3).chunks(2) {
        samples = match option {
            [name, count] if name.eq_ignore_ascii_case(b"samples") => {
                parse::unlimited_if_zero(parse::integer(count)?.try_into().or(Err(Error::SYNTAX))?)
            }
            _ => return Err(Error::SYNTAX),
        };
    }
    match ctx.db.peek(ctx.key(2)) {
        Some(entry) => ctx
            .reply
            .count(ctx.db.database().footprint_of(entry, samples)),
        None => ctx.reply.null(),
    }
    Ok(())
}

/// A map whose length is counted as it is written.
struct Figures<'a> {
    reply: &'a mut Reply,
    len: usize,
}

impl Figures<'_> {
    /// The value must follow.
    fn name(&mut self, name: &str) -> &mut Reply {
        self.len += 1;
        self.reply.bulk(name);
        self.reply
    }
}

fn stats(session: &mut Session<'_>) -> Outcome {
    let (memory, start) = (Breakdown::of(session.server), session.reply.mark());
    let mut figures = Figures {
        reply: session.reply,
        len: 0,
    };
    figures.name("peak.allocated").count(memory.peak);
    figures.name("total.allocated").count(memory.used);
    figures.name("startup.allocated").count(memory.at_start);
    figures.name("replication.backlog").count(memory.backlog);
    figures.name("clients.slaves").count(memory.replicas);
    figures.name("clients.normal").count(memory.other_clients);
    figures.name("aof.buffer").count(memory.aof_buffer);
    figures.name("lua.caches").count(memory.scripts);
    figures.name("functions.caches").count(memory.functions);
    for tables in &memory.databases {
        let reply = figures.name(&format!("db.{}", tables.db));
        reply.map(2);
        reply.bulk("overhead.hashtable.main");
        reply.count(tables.buckets + tables.old_buckets.unwrap_or(0));
        reply.bulk("overhead.hashtable.expires");
        reply.count(tables.deadlines);
    }
    let keys = memory.sum(|it| it.keys);
    figures
        .name("overhead.db.hashtable.lut")
        .count(memory.sum(|it| it.buckets));
    figures
        .name("overhead.db.hashtable.rehashing")
        .count(memory.sum(|it| it.old_buckets.unwrap_or(0)));
    figures.name("overhead.total").count(memory.overhead());
    // Redis has `db.dict.rehashing.count` here. Older clients take it for a database, and fail.
    figures.name("keys.count").count(keys);
    figures
        .name("keys.bytes-per-key")
        .count(memory.net().checked_div(keys).unwrap_or(0));
    figures.name("dataset.bytes").count(memory.dataset());
    figures
        .name("dataset.percentage")
        .double(memory.dataset_percentage());
    figures
        .name("peak.percentage")
        .double(memory.peak_percentage());
    if let Some((ratio, bytes)) = memory.fragmentation() {
        figures.name("fragmentation").double(ratio);
        figures.name("fragmentation.bytes").integer(bytes);
    }
    let len = figures.len;
    session.reply.insert_at(start, |reply| reply.map(len));
    Ok(())
}

fn doctor(session: &mut Session<'_>) -> Outcome {
    session
        .reply
        .verbatim(super::doctor::diagnose(&Breakdown::of(session.server)));
    Ok(())
}

fn malloc_stats(session: &mut Session<'_>) -> Outcome {
    session.reply.verbatim(allocator::report());
    Ok(())
}

fn purge(session: &mut Session<'_>) -> Outcome {
    allocator::purge();
    session.reply.ok();
    Ok(())
}
