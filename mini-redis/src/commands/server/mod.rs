//! Commands that see the whole server.

mod client;
mod config;
mod connection;
mod info;
mod pubsub;
pub mod transaction;

use super::row::Row;

/// The version of Redis that we announce. Clients refuse an older one, or turn features off.
const REDIS_VERSION: &str = "7.4.0";

pub fn rows() -> impl Iterator<Item = Row> {
    let families = [
        client::rows,
        config::rows,
        connection::rows,
        info::rows,
        pubsub::rows,
        transaction::rows,
    ];
    families.into_iter().flat_map(|rows| rows())
}
