//! LATENCY: the delays that the server has noticed, and their causes.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::{Outcome, Session, table};
use crate::state::Server;
use crate::state::description::Categories;
use crate::state::diagnostics::{Cause, Finding};

/// Idle wake-ups in a second, past which the loop is spinning.
const SPINNING: u64 = 2_000;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | NOSCRIPT | ANY_TIME;
    family("server", Categories::empty(), [
        server("latency|latest", 2, flags, latest).doc("Returns the latest and longest delay of each event."),
        server("latency|history", 3, flags, history).doc("Returns the recent delays of an event."),
        server("latency|histogram", -2, flags, histogram).doc("Returns how long commands have taken."),
        server("latency|reset", -2, flags, reset).doc("Forgets the delays."),
        server("latency|doctor", 2, flags, doctor).doc("Explains where time has gone, and for which client."),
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
        .filter(|(_, stats)| stats.calls > 0)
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
        reply.integer(stats.calls as i64);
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
    (latency.events).retain(|event, _| !names.is_empty() && !names.contains(&event.as_bytes()));
    session.reply.count(before - latency.events.len());
    if names.is_empty() {
        latency.findings.clear();
    }
    Ok(())
}

fn doctor(session: &mut Session<'_>) -> Outcome {
    let server = &*session.server;
    let mut findings: Vec<_> = server.diagnostics.latency.findings.iter().collect();
    findings.sort_by_key(|(_, finding)| Reverse(finding.total));
    let mut paragraphs: Vec<_> = (findings.into_iter())
        .map(|(cause, finding)| describe(server, *cause, finding))
        .collect();

    let rates = server.stats.rates();
    if rates.empty_cycles > SPINNING {
        paragraphs.push(format!(
            "A spinning loop: it wakes {} times a second with no event to handle.\n  \
             That is expected while expiry or eviction catches up. Otherwise it is a bug.",
            rates.empty_cycles,
        ));
    }
    if paragraphs.is_empty() {
        paragraphs.push(format!(
            "Nothing has held the loop for {:?} or more.",
            server.least_delay()
        ));
    }
    paragraphs.push(format!(
        "The loop is busy {}% of the time.\n",
        rates.busy_micros / 10_000
    ));
    session.reply.verbatim(paragraphs.join("\n\n"));
    Ok(())
}

fn describe(server: &Server, cause: Cause, finding: &Finding) -> String {
    let (title, advice) = match cause {
        Cause::Command => (
            "Slow commands",
            "SLOWLOG GET has their arguments. Work on fewer items at a time.",
        ),
        Cause::Read => (
            "Large reads",
            "This time is spent before a command runs, so SLOWLOG misses it. Send less in one request.",
        ),
        Cause::Write => (
            "Large writes",
            "This time is spent after a command has run, so SLOWLOG misses it. Ask for less at a time.",
        ),
        Cause::Accept => ("New connections", "Keep connections open, or use a pool."),
        Cause::Cron => (
            "Cron",
            "Many keys expiring at once is the usual reason. Spread their deadlines.",
        ),
        Cause::Eviction => ("Eviction", "Raise maxmemory, or write in smaller bursts."),
        Cause::Fork => (
            "Forking",
            "It takes longer the more memory is used. Save less often.",
        ),
        Cause::Disk => (
            "The disk",
            "Use a faster or less busy disk, or a laxer appendfsync.",
        ),
    };
    format!(
        "{title}: {} ms in {} delay(s), the last one {} s ago.\n  The longest took {} ms: {}\n  {advice}",
        finding.total.as_millis(),
        finding.count,
        (server.now() - finding.last_seen).max(0) / 1000,
        finding.longest.as_millis(),
        finding.culprit,
    )
}
