//! SLOWLOG and MONITOR: seeing the commands that others send.

use super::apply_config;
use crate::commands::description::Categories;
use crate::commands::row::{ADMIN, ANY_TIME, NOSCRIPT, Row, family, server};
use crate::commands::tips::{AGG_SUM, ALL_NODES, ALL_SUCCEEDED, NONDETERMINISTIC};
use crate::commands::{Error, Origin, Outcome, Session};
use crate::resp::number::parse_integer;

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    let flags = ADMIN | ANY_TIME;
    family("server", Categories::empty(), [
        server("slowlog|get", -2, flags, get).tips(&[ALL_NODES, NONDETERMINISTIC])
            .syntax("[count:int]").doc("Returns the latest slow commands."),
        server("slowlog|len", 2, flags, len).tips(&[ALL_NODES, AGG_SUM, NONDETERMINISTIC])
            .doc("Counts the slow commands that are kept."),
        server("slowlog|reset", 2, flags, reset).tips(&[ALL_NODES, ALL_SUCCEEDED]).doc("Forgets the slow commands."),
        server("monitor", 1, flags | NOSCRIPT, monitor).doc("Shows every command that the server runs."),
    ])
}

fn get(session: &mut Session<'_>) -> Outcome {
    let count = match session.args.from(2) {
        [] => 10,
        [count] => match parse_integer(count) {
            Some(-1) => usize::MAX,
            Some(count @ 0..) => count as usize,
            _ => {
                return Err(Error::new(
                    "ERR count should be greater than or equal to -1",
                ));
            }
        },
        _ => return Err(Error::subcommand_syntax(&session.args)),
    };
    let (entries, reply) = (
        session
            .server
            .diagnostics
            .slowlog
            .entries
            .iter()
            .take(count),
        &mut *session.reply,
    );
    reply.array(entries.len());
    for entry in entries {
        reply.array(6);
        reply.integer(entry.id as i64);
        reply.integer(entry.unix_seconds);
        reply.integer(entry.micros as i64);
        reply.bulks(entry.args.iter());
        reply.bulk(&entry.address);
        reply.bulk(&*entry.client_name);
    }
    Ok(())
}

fn len(session: &mut Session<'_>) -> Outcome {
    session
        .reply
        .count(session.server.diagnostics.slowlog.entries.len());
    Ok(())
}

fn reset(session: &mut Session<'_>) -> Outcome {
    session.server.diagnostics.slowlog.entries.clear();
    session.reply.ok();
    Ok(())
}

fn monitor(session: &mut Session<'_>) -> Outcome {
    if session.origin != Origin::Client {
        return Err(Error::new(
            "ERR MONITOR isn't allowed for DENY BLOCKING client",
        ));
    }
    session.server.diagnostics.monitors.insert(session.id);
    session.client().is_monitor = true;
    apply_config(session.server);
    session.reply.ok();
    Ok(())
}
