//! LATENCY: the delays that the server has noticed, and their causes.

use std::collections::BTreeMap;

use super::{doctor, graph};
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::tips::{AGG_SUM, ALL_NODES, NONDETERMINISTIC, SPECIAL_RESPONSE};
use crate::commands::{Error, Outcome, Session, table};

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | NOSCRIPT | ANY_TIME;
    family("server", Categories::empty(), [
        server("latency|latest", 2, flags, latest).tips(&[NONDETERMINISTIC, ALL_NODES, SPECIAL_RESPONSE])
            .doc("Returns the latest and longest delay of each event."),
        server("latency|history", 3, flags, history).tips(&[NONDETERMINISTIC, ALL_NODES, SPECIAL_RESPONSE])
            .syntax("event").doc("Returns the recent delays of an event."),
        server("latency|graph", 3, flags, graph).tips(&[NONDETERMINISTIC, ALL_NODES, SPECIAL_RESPONSE])
            .syntax("event").doc("Draws the recent delays of an event."),
        server("latency|histogram", -2, flags, histogram).tips(&[NONDETERMINISTIC, ALL_NODES, SPECIAL_RESPONSE])
            .syntax("[command]...").doc("Returns how long commands have taken."),
        server("latency|reset", -2, flags, reset).tips(&[ALL_NODES, AGG_SUM]).syntax("[event]...").doc("Forgets the delays."),
        server("latency|doctor", 2, flags, doctor).tips(&[NONDETERMINISTIC, ALL_NODES, SPECIAL_RESPONSE])
            .doc("Explains where time has gone, and for which client."),
    ])
}

fn latest(session: &mut Session<'_>) -> Outcome {
    let events = &session.server.diagnostics.latency.events;
    session.reply.array(events.len());
    for (name, series) in events {
        let (second, milliseconds) = series.samples.back().copied().unwrap_or_default();
        session.reply.array(4);
        session.reply.bulk(name);
        for number in [second, milliseconds as i64, series.longest as i64] {
            session.reply.integer(number);
        }
    }
    Ok(())
}

fn history(session: &mut Session<'_>) -> Outcome {
    let events = &session.server.diagnostics.latency.events;
    let series = str::from_utf8(session.args[2])
        .ok()
        .and_then(|name| events.get(name));
    session
        .reply
        .array(series.map_or(0, |series| series.samples.len()));
    for &(second, milliseconds) in series.iter().flat_map(|series| &series.samples) {
        session.reply.array(2);
        session.reply.integer(second);
        session.reply.integer(milliseconds as i64);
    }
    Ok(())
}

fn graph(session: &mut Session<'_>) -> Outcome {
    let (events, word) = (&session.server.diagnostics.latency.events, session.args[2]);
    let found = str::from_utf8(word)
        .ok()
        .and_then(|name| events.get_key_value(name));
    let (name, series) =
        found.ok_or_else(|| Error::quoting("ERR No samples available for event '", word, "'"))?;
    session
        .reply
        .verbatim(graph::draw(name, series, session.server.now() / 1000));
    Ok(())
}

fn histogram(session: &mut Session<'_>) -> Outcome {
    let asked = session.args.from(2);
    let is_asked = |name: &str| {
        asked
            .iter()
            .any(|word| word.eq_ignore_ascii_case(name.as_bytes()))
    };
    let (reply, mut shown) = (&mut *session.reply, 0);
    let start = reply.mark();
    for (id, stats) in session
        .server
        .stats
        .commands()
        .filter(|(_, stats)| stats.durations.count() > 0)
    {
        let name = table::get(id).name;
        if !(asked.is_empty() || is_asked(name) || name.split('|').next().is_some_and(is_asked)) {
            continue;
        }
        let in_microseconds =
            |(nanos, count): (u64, u64)| (nanos.div_ceil(1024).next_power_of_two(), count);
        let buckets: BTreeMap<u64, u64> =
            stats.durations.cumulative().map(in_microseconds).collect();
        reply.bulk(name);
        reply.map(2);
        reply.bulk("calls");
        reply.integer(stats.durations.count() as i64);
        reply.bulk("histogram_usec");
        reply.map(buckets.len());
        for (micros, count) in buckets {
            reply.integer(micros as i64);
            reply.integer(count as i64);
        }
        shown += 1;
    }
    reply.insert_at(start, |reply| reply.map(shown));
    Ok(())
}

fn reset(session: &mut Session<'_>) -> Outcome {
    let (latency, names) = (
        &mut session.server.diagnostics.latency,
        session.args.from(2),
    );
    let before = latency.events.len();
    latency
        .events
        .retain(|event, _| !names.is_empty() && !names.contains(&event.as_bytes()));
    session.reply.count(before - latency.events.len());
    if names.is_empty() {
        latency.findings.clear();
    }
    Ok(())
}

fn doctor(session: &mut Session<'_>) -> Outcome {
    session.reply.verbatim(doctor::diagnose(session.server));
    Ok(())
}
