//! MEMORY.

use crate::allocator;
use crate::commands::description::{Categories, Flags};
use crate::commands::keys::Keys::At;
use crate::commands::keys::RO;
use crate::commands::row::{READONLY, Row, data, family, server};
use crate::commands::tips::{ALL_SHARDS, ALL_SUCCEEDED, NONDETERMINISTIC, SPECIAL_RESPONSE};
use crate::commands::{Context, Error, Outcome, Session, parse};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    family("server", Categories::empty(), [
        data("memory|usage", -3, READONLY, usage).keys(At(2), RO)
            .syntax("key [SAMPLES count:int]").doc("Estimates the bytes that a key and its value take."),
        server("memory|stats", 2, Flags::empty(), stats).tips(&[NONDETERMINISTIC, ALL_SHARDS, SPECIAL_RESPONSE])
            .doc("Tells where memory goes."),
        server("memory|purge", 2, Flags::empty(), purge).tips(&[ALL_SHARDS, ALL_SUCCEEDED])
            .doc("Returns free memory to the system."),
    ])
}

/// SAMPLES is checked and not used: the estimate always takes constant time.
fn usage(ctx: &mut Context<'_>) -> Outcome {
    for option in ctx.args.from(3).chunks(2) {
        match option {
            [name, count]
                if name.eq_ignore_ascii_case(b"samples") && parse::integer(count)? >= 0 => {}
            _ => return Err(Error::SYNTAX),
        }
    }
    match ctx.db.peek(ctx.key(2)) {
        Some(entry) => ctx
            .reply
            .integer(ctx.db.database().footprint_of(entry) as i64),
        None => ctx.reply.null(),
    }
    Ok(())
}

fn stats(session: &mut Session<'_>) -> Outcome {
    let (memory, used) = (&session.server.memory, allocator::used());
    let databases = session.server.keyspace.databases();
    let keys: usize = databases
        .iter()
        .map(|database| database.table().len())
        .sum();
    let figures = [
        ("peak.allocated", memory.peak().max(used)),
        ("total.allocated", used),
        ("startup.allocated", memory.at_start),
        ("keys.count", keys),
        (
            "keys.bytes-per-key",
            used.saturating_sub(memory.at_start)
                .checked_div(keys)
                .unwrap_or(0),
        ),
    ];
    session.reply.map(figures.len());
    for (name, value) in figures {
        session.reply.bulk(name);
        session.reply.integer(value as i64);
    }
    Ok(())
}

fn purge(session: &mut Session<'_>) -> Outcome {
    allocator::purge();
    session.reply.ok();
    Ok(())
}
