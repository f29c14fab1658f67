//! The section on who is connected.

use super::Report;
use crate::state::Server;

pub fn clients(server: &Server, report: &mut Report) {
    report.field("connected_clients", server.connections.len());
    report.field("maxclients", server.config.maxclients);
    report.field("blocked_clients", server.blocking.client_count());
    report.field("pubsub_clients", server.pubsub.client_count());
    report.field("watching_clients", server.watches.client_count());
}
