//! The section on who is connected.

use crate::client;
use crate::commands::Report;
use crate::features::pause;
use crate::server::Server;

pub fn clients(server: &Server, report: &mut Report) {
    let replicas = server.replication.replica_count();
    report.field(
        "connected_clients",
        client::count(server).saturating_sub(replicas),
    );
    report.field("cluster_connections", server.cluster.link_count());
    report.field("maxclients", server.config.maxclients);
    let waits = || {
        server
            .clients
            .iter()
            .flat_map(|(_, client)| &client.waiting)
    };
    report.field("blocked_clients", waits().count());
    report.field("tracking_clients", server.tracking.client_count());
    report.field("pubsub_clients", server.pubsub.client_count());
    report.field("watching_clients", server.transactions.client_count());
    let timed = waits().filter(|waiting| waiting.has_timeout);
    report.field("clients_in_timeout_table", timed.count());
    report.field("total_watched_keys", server.transactions.key_count());
    let (blocking_keys, on_no_key) = server.blocking.key_counts();
    report.field("total_blocking_keys", blocking_keys);
    report.field("total_blocking_keys_on_nokey", on_no_key);
    let (input, output) = client::buffers(server).fold((0, 0), |most, (input, output)| {
        (input.max(most.0), output.max(most.1))
    });
    report.field("client_recent_max_input_buffer", input);
    report.field("client_recent_max_output_buffer", output);
    pause::info(server, report);
}
