//! Snapshots and the append-only file. Dropping a server kills it with SIGKILL.

mod check;
mod crashes;
mod damage;
mod dump;
#[cfg(target_os = "linux")]
mod failing_disk;
#[cfg(target_os = "linux")]
pub mod faults;
mod fixtures;
mod log;
mod round_trips;
#[cfg(target_os = "linux")]
mod slow_disk;
mod snapshots;

use crate::support::{Client, encode};

const LOGGING: &str = "--appendonly yes";
const ALWAYS: &str = "--appendonly yes --appendfsync always";

const MANIFEST: &str = "appendonlydir/appendonly.aof.manifest";
const FIRST_BASE: &str = "appendonlydir/appendonly.aof.1.base.rdb";
const FIRST_INCREMENT: &str = "appendonlydir/appendonly.aof.1.incr.aof";

/// Commands separated by semicolons, as a log has them.
fn logged(commands: &str) -> Vec<u8> {
    let commands = commands.split(';').map(str::split_whitespace);
    commands.flat_map(encode).collect()
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

#[track_caller]
fn finish_rewrite(client: &mut Client) {
    client.wait_for_info("aof_rewrite_scheduled", "0");
    client.wait_for_info("aof_rewrite_in_progress", "0");
    assert_eq!(client.info("aof_last_bgrewrite_status"), "ok");
}
