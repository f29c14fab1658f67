//! Throwaway servers on loopback, and a client that speaks raw RESP to them.

mod client;
pub mod cluster;
mod dataset;
mod disk;
pub mod probe;
mod process;
pub mod replication;
pub mod rolling;
mod value;
pub mod workload;

use std::time::{Duration, Instant};

pub use client::{Client, encode};
pub use dataset::{Dataset, restore_every_key};
pub use disk::Disk;
pub use process::{MINI_REDIS, Server, failure_to_start, free_port};
pub use value::Value;

/// Only a hang takes this long.
pub const PATIENCE: Duration = Duration::from_secs(60);

/// Polls until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(
            started.elapsed() < PATIENCE,
            "timed out waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// The workload's seeds, as many as `SEEDS` says.
pub fn seeds() -> std::ops::Range<u64> {
    0..std::env::var("SEEDS").map_or(3, |count| count.parse().unwrap())
}
