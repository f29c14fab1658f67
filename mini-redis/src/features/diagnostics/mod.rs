//! Seeing what the server does, and why it is slow: SLOWLOG, MONITOR, LATENCY and `--explain`.

mod doctor;
mod explain;
mod graph;
mod info;
mod latency;
mod latency_commands;
mod observe;
mod phases;
mod redact;
mod slowlog;
mod slowlog_commands;
mod stopwatch;

use std::collections::BTreeSet;

use self::latency::Latency;
use self::slowlog::Slowlog;
use self::stopwatch::Stopwatch;
use crate::client::ClientId;
use crate::commands::row::Row;
use crate::server::{Loop, Server};

pub use explain::{Step, explain};
pub use info::{commandstats, errorstats, event_loop_info, latencystats};
pub use latency::{Cause, note_work};
pub use observe::after_command;
#[cfg(feature = "scripts")]
pub use observe::show_to_monitors;
pub use phases::{forget_short_turns, observe_phase};
pub use stopwatch::Lap;

#[derive(Default)]
pub struct Diagnostics {
    stopwatch: Stopwatch,
    /// A command that takes fewer nanoseconds than this is of no interest to anything below.
    notable_nanos: u64,
    slowlog: Slowlog,
    latency: Latency,
    monitors: BTreeSet<ClientId>,
    phases: phases::Phases,
    narration: explain::Narration,
}

impl Diagnostics {
    /// When the command that is about to run began, which is when the last one ended.
    #[inline]
    pub fn command_start(&self) -> Lap {
        self.stopwatch.last_lap()
    }

    /// The next command's time also counts from here.
    #[inline]
    pub fn nanos_since(&mut self, start: Lap) -> u64 {
        self.stopwatch.lap(start)
    }

    /// Keeps the time so far from counting as the next command's.
    pub fn restart_stopwatch(&mut self) {
        self.stopwatch.restart();
    }
}

pub fn rows() -> Vec<Row> {
    let groups = [latency_commands::rows(), slowlog_commands::rows()];
    groups.into_iter().flatten().collect()
}

/// Call it before a run of commands. It also keeps the clock fresh through a long iteration.
#[inline]
pub fn start_timing(server: &mut Server) {
    const STALE_AFTER_NANOS: u64 = 100_000;
    server.diagnostics.stopwatch.restart();
    if server.diagnostics.stopwatch.ticks(STALE_AFTER_NANOS) {
        server.update_clock();
    }
}

/// Copies the loop's own statistics to where commands can read them.
pub fn after_sleep(el: &mut Loop, server: &mut Server) {
    if server.stats.event_loop.is_none() {
        el.start_stats();
    }
    server.stats.event_loop = el.stats().cloned();
    server.diagnostics.narration.next_iteration();
}

/// Call it when a threshold or the set of monitors has changed.
pub fn apply_config(server: &mut Server) {
    let slow_micros = u64::try_from(server.config.slowlog_log_slower_than).unwrap_or(u64::MAX);
    let least_delay = latency::least_delay(server)
        .as_nanos()
        .try_into()
        .unwrap_or(u64::MAX);
    let diagnostics = &mut server.diagnostics;
    diagnostics
        .slowlog
        .entries
        .truncate(server.config.slowlog_max_len);
    diagnostics.notable_nanos = if diagnostics.monitors.is_empty() {
        slow_micros.saturating_mul(1000).min(least_delay)
    } else {
        0
    };
}

pub fn stop_monitoring(server: &mut Server, client: ClientId) {
    if server.diagnostics.monitors.remove(&client) {
        server.clients[client].is_monitor = false;
        apply_config(server);
    }
}
