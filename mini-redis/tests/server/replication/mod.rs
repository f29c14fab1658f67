//! Replication between servers of ours, and with a test playing either end.

mod as_master;
mod as_replica;
mod diskless;
mod failover;
mod fork_point;
mod pairs;
mod restarts;
mod roles;
#[cfg(feature = "scripts")]
mod scripts;
mod shutdown;
mod wait_for_aof;

use crate::support::Server;
use crate::support::replication::follow;

/// `flags` are separated by spaces.
fn start(flags: &str) -> Server {
    Server::start(&Vec::from_iter(flags.split_whitespace()))
}

fn replica_of(master: &Server, flags: &str) -> Server {
    let replica = start(flags);
    follow(&replica, master.port);
    replica
}
