//! Commands that see the whole server.

mod acl;
mod admin;
pub mod client;
mod command;
mod config;
mod connection;
mod info;
mod latency;
mod memory;
mod pubsub;
mod saving;
mod slowlog;
pub mod transaction;

use super::row::Row;

/// The version of Redis that we announce. Clients refuse an older one, or turn features off.
const REDIS_VERSION: &str = "7.4.0";

pub fn rows() -> impl Iterator<Item = Row> {
    let families = [
        acl::rows,
        admin::rows,
        client::rows,
        command::rows,
        config::rows,
        connection::rows,
        info::rows,
        latency::rows,
        memory::rows,
        pubsub::rows,
        saving::rows,
        slowlog::rows,
        transaction::rows,
    ];
    families.into_iter().flat_map(|rows| rows())
}
