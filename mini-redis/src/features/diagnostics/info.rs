//! INFO's sections on each command, on each kind of error, and on the event loop.

use crate::commands::{Report, table};
use crate::server::Server;

pub fn commandstats(server: &Server, report: &mut Report) {
    for (id, stats) in server.stats.commands() {
        let (calls, micros) = (stats.calls, stats.nanos as f64 / 1000.0);
        report.field(
            format_args!("cmdstat_{}", table::get(id).name),
            format_args!(
                "calls={calls},usec={micros:.0},usec_per_call={:.2},rejected_calls={},failed_calls={}",
                micros / calls.max(1) as f64,
                stats.rejected,
                stats.failed,
            ),
        );
    }
}

pub fn errorstats(server: &Server, report: &mut Report) {
    for (code, count) in &server.stats.errors {
        report.field(
            format_args!("errorstat_{code}"),
            format_args!("count={count}"),
        );
    }
}

pub fn latencystats(server: &Server, report: &mut Report) {
    let commands = server.stats.commands();
    let timed =
        commands.filter(|(_, it)| server.config.latency_tracking && it.durations.count() > 0);
    for (id, stats) in timed {
        let percentiles = server.config.latency_percentiles.iter().map(|&percent| {
            format!(
                "p{percent}={:.3}",
                stats.durations.percentile(percent) as f64 / 1000.0
            )
        });
        report.field(
            format_args!("latency_percentiles_usec_{}", table::get(id).name),
            Vec::from_iter(percentiles).join(","),
        );
    }
}

/// Our own section: where the loop's time goes, from ae's statistics.
pub fn event_loop_info(server: &Server, report: &mut Report) {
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
