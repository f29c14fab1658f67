//! Recording a command that has run: for INFO always, and for SLOWLOG, LATENCY and MONITOR if they
//! want it.

use std::borrow::Cow;
use std::io::Write;
use std::time::{Duration, SystemTime};

use super::latency::{self, Cause};
use super::redact;
use super::slowlog::SlowCommand;
use super::stopwatch::Lap;
use crate::client;
use crate::commands::description::Flags;
use crate::commands::table::Command;
use crate::commands::{Origin, Session};
use crate::resp::{Args, Reply};

/// The most arguments, and bytes of each, that are shown.
const IN_SLOWLOG: (usize, usize) = (32, 128);
const IN_MONITOR: (usize, usize) = (1024, 64 * 1024);

#[inline]
pub fn after_command(
    session: &mut Session<'_>,
    command: &'static Command,
    started: Lap,
    must_wait: bool,
) {
    let nanos = session.server.diagnostics.nanos_since(started);
    if command.is(Flags::BLOCKING) && is_unfinished(session, command, must_wait) {
        return;
    }
    let stats = &mut session.server.stats;
    stats.count_call(command.id, nanos);
    if session.origin == Origin::Client {
        stats.command_nanos += nanos;
    }
    if nanos >= session.server.diagnostics.notable_nanos {
        record_notable(session, command, Duration::from_nanos(nanos));
    }
}

/// Whether the command has left its client waiting. It is counted when that ends, but MONITOR shows
/// it at once.
#[inline(never)]
fn is_unfinished(session: &mut Session<'_>, command: &Command, must_wait: bool) -> bool {
    if is_retry(session, command) {
        return must_wait;
    }
    let begins_to_wait = must_wait || session.client().is_waiting();
    if begins_to_wait {
        show_to_monitors(session);
    }
    begins_to_wait
}

/// Whether a blocked command has run again. Only one on data does: WAIT makes its client wait itself.
fn is_retry(session: &mut Session<'_>, command: &Command) -> bool {
    command.is_data() && session.client().is_waiting()
}

#[cold]
fn record_notable(session: &mut Session<'_>, command: &'static Command, took: Duration) {
    let threshold = u128::try_from(session.server.config.slowlog_log_slower_than);
    if threshold.is_ok_and(|micros| took.as_micros() >= micros) && !command.is(Flags::SKIP_SLOWLOG)
    {
        log_as_slow(session, took);
    }
    if !command.is(Flags::ADMIN | Flags::SKIP_MONITOR) && !is_retry(session, command) {
        show_to_monitors(session);
    }
    let (server, client) = (&mut *session.server, session.id);
    if session.origin == Origin::Client {
        let event = if command.is(Flags::FAST) {
            "fast-command"
        } else {
            "command"
        };
        latency::note_delay(server, Cause::Command, event, took, |server| {
            format!(
                "{} from {}",
                command.name.to_uppercase(),
                client::identify(server, client)
            )
        });
        server.update_clock();
    }
    // None of this is the next command's time.
    server.diagnostics.stopwatch.restart();
}

fn log_as_slow(session: &mut Session<'_>, took: Duration) {
    let server = &mut *session.server;
    let entry = SlowCommand {
        id: server.diagnostics.slowlog.next_id,
        unix_seconds: server.now() / 1000,
        micros: took.as_micros() as u64,
        args: shown(session.args, IN_SLOWLOG).collect(),
        address: client::address_of(server, session.id),
        client_name: server.clients[session.id].name.clone().unwrap_or_default(),
    };
    let slowlog = &mut server.diagnostics.slowlog;
    slowlog.next_id += 1;
    slowlog.entries.push_front(entry);
    slowlog.entries.truncate(server.config.slowlog_max_len);
}

/// Shows a command to the clients that have sent MONITOR.
#[inline]
pub fn show_to_monitors(session: &mut Session<'_>) {
    if !session.server.diagnostics.monitors.is_empty() {
        tell_monitors(session);
    }
}

fn tell_monitors(session: &mut Session<'_>) {
    let server = &mut *session.server;
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let db = server.clients[session.id].db;
    let address = match session.origin {
        Origin::Script => "lua".into(),
        _ => client::address_of(server, session.id),
    };
    let mut line = format!(
        "{}.{:06} [{db} {address}]",
        now.as_secs(),
        now.subsec_micros()
    )
    .into_bytes();
    for word in shown(session.args, IN_MONITOR) {
        // A single quote needs no escape between double ones.
        let parts = word
            .split(|&byte| byte == b'\'')
            .map(|part| part.escape_ascii().to_string());
        write!(line, " \"{}\"", parts.collect::<Vec<_>>().join("'"))
            .expect("a vector takes any text");
    }
    let mut message = Reply::default();
    message.simple(line);
    for monitor in server.diagnostics.monitors.clone() {
        client::push(server, monitor, &message);
    }
}

/// The arguments without secrets, and cut short in Redis's words.
pub fn shown(
    args: Args<'_>,
    (most_words, most_bytes): (usize, usize),
) -> impl Iterator<Item = Cow<'_, [u8]>> {
    (0..args.len().min(most_words)).map(move |index| match args[index] {
        _ if index + 1 == most_words && args.len() > most_words => {
            format!("... ({} more arguments)", args.len() - index)
                .into_bytes()
                .into()
        }
        _ if redact::is_secret(&args, index) => b"(redacted)".into(),
        word if word.len() > most_bytes => {
            let rest = format!("... ({} more bytes)", word.len() - most_bytes);
            [&word[..most_bytes], rest.as_bytes()].concat().into()
        }
        word => word.into(),
    })
}
