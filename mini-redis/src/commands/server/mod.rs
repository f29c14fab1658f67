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
mod replication;
mod saving;
#[cfg(feature = "scripts")]
mod scripts;
mod slowlog;
pub mod transaction;

use super::row::Row;
use crate::resp::REDIS_VERSION;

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
        replication::rows,
        saving::rows,
        #[cfg(feature = "scripts")]
        scripts::rows,
        slowlog::rows,
        transaction::rows,
    ];
    families.into_iter().flat_map(|rows| rows())
}
