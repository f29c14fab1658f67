//! Delays, and what caused them.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use crate::server::Server;

/// What LATENCY DOCTOR takes for a delay while `latency-monitor-threshold` is off.
const DEFAULT_THRESHOLD: Duration = Duration::from_millis(10);
const HISTORY: usize = 160;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Command,
    Read,
    Write,
    Accept,
    Cron,
    Eviction,
    Fork,
    Disk,
}

#[derive(Default)]
pub struct Latency {
    /// By Redis's names for events. They are kept only while the threshold is set.
    pub events: BTreeMap<&'static str, Series>,
    /// For LATENCY DOCTOR. They are always kept.
    pub findings: BTreeMap<Cause, Finding>,
}

#[derive(Default)]
pub struct Series {
    /// Unix seconds and milliseconds of delay, oldest first, with one for each second.
    pub samples: VecDeque<(i64, u64)>,
    pub longest: u64,
}

#[derive(Default)]
pub struct Finding {
    pub count: u64,
    pub total: Duration,
    pub longest: Duration,
    /// What the longest was, and for whom.
    pub culprit: String,
    pub last_seen: i64,
}

pub fn least_delay(server: &Server) -> Duration {
    match server.config.latency_monitor_threshold {
        0 => DEFAULT_THRESHOLD,
        milliseconds => Duration::from_millis(milliseconds),
    }
}

/// Reports work outside any command that held the loop, such as a sync.
pub fn note_work(server: &mut Server, cause: Cause, event: &'static str, took: Duration) {
    server.diagnostics.phases.explained += took;
    note_delay(server, cause, event, took, |_| event.to_owned());
}

/// Records `took` if it is long enough. Only then is `culprit` asked.
pub fn note_delay(
    server: &mut Server,
    cause: Cause,
    event: &'static str,
    took: Duration,
    culprit: impl FnOnce(&Server) -> String,
) {
    if took < least_delay(server) {
        return;
    }
    let (culprit, now) = (culprit(server), server.now());
    let latency = &mut server.diagnostics.latency;
    let finding = latency.findings.entry(cause).or_default();
    finding.count += 1;
    finding.total += took;
    finding.last_seen = now;
    if took >= finding.longest {
        (finding.longest, finding.culprit) = (took, culprit);
    }
    if server.config.latency_monitor_threshold > 0 {
        (latency.events.entry(event).or_default()).add(now / 1000, took.as_millis() as u64);
    }
}

impl Series {
    fn add(&mut self, second: i64, milliseconds: u64) {
        self.longest = self.longest.max(milliseconds);
        let same_second = self.samples.pop_back_if(|(last, _)| *last == second);
        self.samples
            .drain(..self.samples.len().saturating_sub(HISTORY - 1));
        self.samples.push_back((
            second,
            milliseconds.max(same_second.map_or(0, |(_, earlier)| earlier)),
        ));
    }
}
