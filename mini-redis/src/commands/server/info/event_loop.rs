//! Our own section: where the loop's time goes, from `ae`'s statistics.

use super::Report;
use crate::state::Server;

pub fn event_loop(server: &Server, report: &mut Report) {
    let stats = server.stats.event_loop.clone().unwrap_or_default();
    let slowest = stats.slowest_callback.map(|span| span.own_time);
    report.field("ae_iterations", stats.iterations);
    report.field("ae_empty_wakeups", stats.empty_wakeups);
    report.field("ae_file_events", stats.file_events);
    report.field("ae_time_events", stats.time_events);
    report.field("ae_asleep_usec", stats.asleep.as_micros());
    report.field("ae_hooks_usec", stats.in_hooks.as_micros());
    report.field("ae_callbacks_usec", stats.in_callbacks.as_micros());
    report.field(
        "ae_timer_lateness_sum_usec",
        stats.total_lateness.as_micros(),
    );
    report.field("ae_timer_lateness_max_usec", stats.max_lateness.as_micros());
    report.field(
        "ae_slowest_callback_usec",
        slowest.unwrap_or_default().as_micros(),
    );
}
