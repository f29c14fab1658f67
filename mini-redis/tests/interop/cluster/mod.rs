//! Redis Cluster with real tools, real clients, and Redis's and Valkey's nodes.

#[cfg(feature = "scripts")]
mod clients;
mod peers;
#[cfg(feature = "scripts")]
mod tool;

use crate::programs::run_tool;
use crate::support::cluster::{Node, settle};

/// Runs `redis-cli --cluster` with these words, and returns what it printed.
#[track_caller]
fn manage(node: &Node, words: &str) -> String {
    let args = ["--cluster-yes", "--cluster"]
        .into_iter()
        .chain(words.split(' '));
    run_tool("redis-cli", node.server(), &Vec::from_iter(args), b"")
}

#[track_caller]
fn reshard(nodes: &[Node], from: usize, to: usize, slots: usize) {
    let (source, target) = (&nodes[from], &nodes[to]);
    settle(nodes);
    manage(
        source,
        &format!(
            "reshard {} --cluster-from {} --cluster-to {} --cluster-slots {slots}",
            source.address(),
            source.id,
            target.id
        ),
    );
    settle(nodes);
}
