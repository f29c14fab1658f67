//! The sections on each command and each kind of error.

use super::Report;
use crate::commands::table;
use crate::state::Server;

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
    for (id, stats) in server.stats.commands().filter(|(_, stats)| stats.calls > 0) {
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
