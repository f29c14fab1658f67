//! Explaining the time that goes outside commands, where SLOWLOG cannot see.
//!
//! `ae` reports each phase of an iteration as it ends. The counters that moved meanwhile tell what
//! the phase did.

use std::mem;
use std::os::fd::RawFd;
use std::time::Duration;

use ae::{Phase, Span};
use ahash::AHashMap;

use super::latency::{self, Cause};
use crate::client::{self, ClientId};
use crate::server::Server;

/// A read or write of this much is part of something large.
const LARGE: u64 = 16 * 1024;

#[derive(Default)]
pub struct Phases {
    /// Time in this phase that has been put down to something already.
    pub explained: Duration,
    before: Counters,
    /// A large transfer or a storm of connections comes in many short turns, which add up here, with
    /// their bytes or connections, for up to a second.
    ongoing: AHashMap<(RawFd, &'static str), (Duration, u64)>,
}

#[derive(Clone, Copy, Default)]
struct Counters {
    read: u64,
    written: u64,
    accepted: u64,
    commands: u64,
    command_nanos: u64,
}

/// The loop's observer.
pub fn observe_phase(server: &mut Server, span: &Span) {
    let (read, written) = server.connections.main_thread_traffic();
    let now = Counters {
        read,
        written,
        accepted: server.stats.connections_received + server.stats.connections_rejected,
        commands: server.stats.commands_processed,
        command_nanos: server.stats.command_nanos,
    };
    let phases = &mut server.diagnostics.phases;
    let (before, explained) = (
        mem::replace(&mut phases.before, now),
        mem::take(&mut phases.explained),
    );
    let moved = |of: fn(&Counters) -> u64| of(&now).saturating_sub(of(&before));
    let took = || {
        let in_commands = Duration::from_nanos(moved(|counters| counters.command_nanos));
        span.own_time.saturating_sub(explained + in_commands)
    };

    match span.phase {
        Phase::File { fd, .. } => {
            if let accepted @ 1.. = moved(|counters| counters.accepted) {
                add_turn(server, fd, Cause::Accept, "accept", took(), accepted);
            } else if let written @ LARGE.. = moved(|counters| counters.written) {
                add_turn(server, fd, Cause::Write, "large-write", took(), written);
            } else if let read @ LARGE.. = moved(|counters| counters.read)
                && moved(|counters| counters.commands) <= 1
            {
                add_turn(server, fd, Cause::Read, "large-read", took(), read);
            }
        }
        Phase::BeforeSleep if moved(|counters| counters.written) >= LARGE => {
            let written = moved(|counters| counters.written);
            latency::note_delay(server, Cause::Write, "large-write", took(), |server| {
                let furthest_behind =
                    furthest_behind(server).map(|client| client::identify(server, client));
                let client =
                    furthest_behind.map(|client| format!(", with the most left for {client}"));
                format!(
                    "{written} bytes written before one sleep{}",
                    client.unwrap_or_default()
                )
            });
        }
        Phase::Timer { .. } => {
            latency::note_delay(server, Cause::Cron, "cron", took(), |_| "cron".into())
        }
        _ => {}
    }
}

/// Call it once a second, so that light traffic never adds up to a delay.
pub fn forget_short_turns(server: &mut Server) {
    server.diagnostics.phases.ongoing = AHashMap::new();
}

fn add_turn(
    server: &mut Server,
    fd: RawFd,
    cause: Cause,
    event: &'static str,
    took: Duration,
    amount: u64,
) {
    let least = latency::least_delay(server);
    let sum = server
        .diagnostics
        .phases
        .ongoing
        .entry((fd, event))
        .or_default();
    *sum = (sum.0 + took, sum.1 + amount);
    if sum.0 < least {
        return;
    }
    let (took, amount) = mem::take(sum);
    latency::note_delay(server, cause, event, took, |server| {
        let (what, client) = match cause {
            Cause::Accept => (
                "connections, the newest being",
                server.clients.iter().map(|(id, _)| id).max(),
            ),
            Cause::Write => ("bytes to", server.connections.client_on(fd)),
            _ => ("bytes from", server.connections.client_on(fd)),
        };
        let client = client.map_or("a client that has gone".into(), |client| {
            client::identify(server, client)
        });
        format!("{amount} {what} {client}")
    });
}

fn furthest_behind(server: &Server) -> Option<ClientId> {
    let unsent = server
        .connections
        .main
        .iter()
        .map(|(connection, &client)| (server.connections.main.unsent(connection), client));
    unsent
        .filter(|&(bytes, _)| bytes > 0)
        .max()
        .map(|(_, client)| client)
}
