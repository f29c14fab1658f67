//! LATENCY DOCTOR's report.

use std::cmp::Reverse;

use super::latency::{self, Cause, Finding};
use crate::server::Server;

/// Idle wake-ups in a second, past which the loop is spinning. Catching up takes a millisecond for
/// each, so it passes this too.
const SPINNING: u64 = 200;

pub fn diagnose(server: &Server) -> String {
    let mut findings: Vec<_> = server.diagnostics.latency.findings.iter().collect();
    findings.sort_by_key(|(_, finding)| Reverse(finding.total));
    let mut paragraphs: Vec<_> = findings
        .into_iter()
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
            latency::least_delay(server)
        ));
    }
    paragraphs.push(format!(
        "The loop is busy {}% of the time.\n",
        rates.busy_micros / 10_000
    ));
    paragraphs.join("\n\n")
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

#[cfg(test)]
mod tests {
    use std::time::{Duration, Instant};

    use ae::{EventLoop, Flags, Next};

    use super::*;
    use crate::config::Config;

    #[test]
    fn a_loop_that_wakes_for_nothing_is_reported() {
        let mut server = Server::new(Config::default()).unwrap();
        let mut el = EventLoop::new().unwrap();
        el.create_time_event(Duration::from_secs(3600), |_, _, _| Next::Stop);
        el.start_stats();
        el.set_dont_wait(true);
        let is_spinning = |server: &Server| diagnose(server).contains("A spinning loop");
        assert!(!is_spinning(&server));
        let started = Instant::now();
        while !is_spinning(&server) {
            assert!(started.elapsed() < Duration::from_secs(60));
            el.process_events(&mut server, Flags::ALL_EVENTS).unwrap();
            server.stats.event_loop = el.stats().cloned();
            server.sample_rates();
        }
    }
}
