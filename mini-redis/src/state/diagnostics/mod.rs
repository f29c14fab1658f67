//! Finding out why the server is slow: what it keeps for SLOWLOG, MONITOR and LATENCY.

mod doctor;
mod histogram;
mod latency;
mod phases;
mod slowlog;
mod stopwatch;

use std::collections::BTreeSet;

pub use histogram::Histogram;
pub use latency::{Cause, Latency};
pub use slowlog::{SlowCommand, Slowlog};
#[cfg(feature = "scripts")]
pub use stopwatch::Lap;
pub use stopwatch::Stopwatch;

use super::{ClientId, Server};

#[derive(Default)]
pub struct Diagnostics {
    pub stopwatch: Stopwatch,
    /// A command that takes fewer nanoseconds than this is of no interest to anything below.
    pub notable_nanos: u64,
    pub slowlog: Slowlog,
    pub latency: Latency,
    pub monitors: BTreeSet<ClientId>,
    phases: phases::Phases,
}

impl Server {
    /// Call it when a threshold or the set of monitors has changed.
    pub fn update_diagnostics(&mut self) {
        let slow_micros = u64::try_from(self.config.slowlog_log_slower_than).unwrap_or(u64::MAX);
        let least_delay = self.least_delay().as_nanos().try_into().unwrap_or(u64::MAX);
        let diagnostics = &mut self.diagnostics;
        diagnostics
            .slowlog
            .entries
            .truncate(self.config.slowlog_max_len);
        diagnostics.notable_nanos = if diagnostics.monitors.is_empty() {
            slow_micros.saturating_mul(1000).min(least_delay)
        } else {
            0
        };
    }

    pub fn stop_monitoring(&mut self, client: ClientId) {
        if self.diagnostics.monitors.remove(&client) {
            self.update_diagnostics();
        }
    }
}
