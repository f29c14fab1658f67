//! The section of counters and rates.

use crate::commands::Report;
use crate::features::{pubsub, tracking};
use crate::server::Server;
use crate::store::Database;

pub fn stats(server: &Server, report: &mut Report) {
    let (stats, totals, rates) = (&server.stats, server.totals(), server.stats.rates());
    let kilobytes = |bytes: u64| format!("{:.2}", bytes as f64 / 1024.0);
    report.field("total_connections_received", stats.connections_received);
    report.field("total_commands_processed", totals.commands);
    report.field("instantaneous_ops_per_sec", rates.commands);
    report.field("total_net_input_bytes", totals.bytes_read);
    report.field("total_net_output_bytes", totals.bytes_written);
    report.field("total_net_repl_input_bytes", totals.bytes_from_master);
    report.field("total_net_repl_output_bytes", totals.bytes_to_replicas);
    report.field("instantaneous_input_kbps", kilobytes(rates.bytes_read));
    report.field("instantaneous_output_kbps", kilobytes(rates.bytes_written));
    report.field(
        "instantaneous_input_repl_kbps",
        kilobytes(rates.bytes_from_master),
    );
    report.field(
        "instantaneous_output_repl_kbps",
        kilobytes(rates.bytes_to_replicas),
    );
    report.field("rejected_connections", stats.connections_rejected);
    report.field("sync_full", stats.full_syncs);
    report.field("sync_partial_ok", stats.partial_syncs);
    report.field("sync_partial_err", stats.partial_syncs_refused);
    report.field("expired_subkeys", server.keyspace.stats.expired_fields);
    report.field("expired_keys", server.keyspace.stats.expired);
    report.field("expired_time_cap_reached_count", stats.expiry_overruns);
    report.field(
        "expire_cycle_cpu_milliseconds",
        stats.expiry_time.as_millis(),
    );
    #[cfg(feature = "scripts")]
    report.field("evicted_scripts", server.scripting.evicted_count());
    report.field("evicted_keys", server.keyspace.stats.evicted);
    report.field("evicted_clients", server.stats.evicted_clients);
    report.field("active_defrag_hits", server.stats.defrag_hits);
    report.field("active_defrag_misses", server.stats.defrag_misses);
    report.field(
        "total_active_defrag_time",
        server.stats.defrag_time.as_millis(),
    );
    let over_limit = server.memory.time_over_limit();
    report.field(
        "total_eviction_exceeded_time",
        (stats.time_over_limit + over_limit).as_millis(),
    );
    report.field("current_eviction_exceeded_time", over_limit.as_millis());
    report.field("keyspace_hits", server.keyspace.stats.hits);
    report.field("keyspace_misses", server.keyspace.stats.misses);
    pubsub::info(server, report);
    report.field("latest_fork_usec", stats.latest_fork.as_micros());
    report.field("total_forks", stats.forks);
    tracking::info(server, report);
    let local_deadlines = server
        .keyspace
        .databases()
        .iter()
        .map(Database::local_deadlines);
    report.field("slave_expires_tracked_keys", local_deadlines.sum::<usize>());
    report.field(
        "migrate_cached_sockets",
        server.migration.idle_connection_count(),
    );
    report.field("unexpected_error_replies", stats.unexpected_error_replies);
    report.field("total_error_replies", stats.error_replies);
    let traffic = server.traffic();
    report.field("total_reads_processed", traffic.reads);
    report.field("total_writes_processed", traffic.writes);
    report.field("io_threaded_reads_processed", traffic.reads_on_io_threads);
    report.field("io_threaded_writes_processed", traffic.writes_on_io_threads);
    report.field(
        "client_query_buffer_limit_disconnections",
        stats.input_limit_disconnections,
    );
    report.field(
        "client_output_buffer_limit_disconnections",
        stats.output_limit_disconnections,
    );
    for (what, count) in ["auth", "cmd", "key", "channel"]
        .iter()
        .zip(stats.acl_denials)
    {
        report.field(format_args!("acl_access_denied_{what}"), count);
    }
    report.field("eventloop_cycles", totals.cycles);
    report.field("eventloop_duration_sum", totals.busy_micros);
    report.field("eventloop_duration_cmd_sum", stats.command_nanos / 1000);
    report.field("instantaneous_eventloop_cycles_per_sec", rates.cycles);
    report.field(
        "instantaneous_eventloop_duration_usec",
        rates.busy_micros / rates.cycles.max(1),
    );
}
