//! The section on who is connected.

use super::Report;
use crate::state::Server;
use crate::state::pause::Paused;

pub fn clients(server: &Server, report: &mut Report) {
    report.field("connected_clients", server.connections.len());
    report.field("maxclients", server.config.maxclients);
    report.field(
        "blocked_clients",
        server.blocking.client_count() + server.pause.client_count(),
    );
    report.field("tracking_clients", server.tracking.client_count());
    report.field("pubsub_clients", server.pubsub.client_count());
    report.field("watching_clients", server.watches.client_count());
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
