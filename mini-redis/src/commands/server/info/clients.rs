//! The section on who is connected.

use super::Report;
use crate::state::Server;
use crate::state::pause::Paused;

pub fn clients(server: &Server, report: &mut Report) {
    let replicas = server.replication.replicas.len();
    report.field(
        "connected_clients",
        server.client_count().saturating_sub(replicas),
    );
    report.field("maxclients", server.config.maxclients);
    report.field(
        "blocked_clients",
        server.blocking.client_count() + server.pause.client_count(),
    );
    report.field("tracking_clients", server.tracking.client_count());
    report.field("pubsub_clients", server.pubsub.client_count());
    report.field("watching_clients", server.watches.client_count());
    let blocked = server
        .clients
        .iter()
        .flat_map(|(_, client)| &client.blocked);
    let timed = blocked.filter(|blocked| blocked.wait.timeout.is_some());
    report.field("clients_in_timeout_table", timed.count());
    report.field("total_watched_keys", server.watches.key_count());
    let (blocking_keys, on_no_key) = server.blocking.key_counts();
    report.field("total_blocking_keys", blocking_keys);
    report.field("total_blocking_keys_on_nokey", on_no_key);
    let (input, output) = buffers(server).fold((0, 0), |most, (input, output)| {
        (input.max(most.0), output.max(most.1))
    });
    report.field("client_recent_max_input_buffer", input);
    report.field("client_recent_max_output_buffer", output);
    let (actions, reason) = match server.pause.what() {
        None => ("none", "none"),
        Some(Paused::Writes) => ("write", "client_pause"),
        Some(Paused::All) => ("all", "client_pause"),
    };
    report.field("paused_reason", reason);
    report.field("paused_actions", actions);
    let left = server.pause.time_left().unwrap_or_default();
    report.field("paused_timeout_milliseconds", left.as_millis());
}

/// The bytes of input and of output that each client has waiting.
pub fn buffers(server: &Server) -> impl Iterator<Item = (usize, usize)> {
    let connections = &server.connections;
    server.clients.iter().filter_map(|(_, client)| {
        let input = connections.unconsumed(client.connection?) + client.request_bytes();
        Some((input, connections.unsent(client.connection?)))
    })
}
