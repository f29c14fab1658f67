//! Full syncs that go through no file on the master.

use std::fs;
use std::io::{BufRead, BufReader};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::{replica_of, start};
use crate::support::replication::{assert_same_data, syncs};
use crate::support::{Client, Disk, Server, wait_until};

/// Its snapshot is more than the sockets on its way can hold.
fn large_master(flags: &str) -> Server {
    let master = start(&format!("--rdbcompression no {flags}"));
    master
        .client()
        .check("SETRANGE large 40000000 x => 40000001");
    master
}

/// A replica that takes no more than the start of its snapshot, and the mark that it expects.
fn stalled_replica(master: &Server) -> (Client, String) {
    let mut replica = master.client();
    replica.check("REPLCONF capa eof => +OK");
    replica.send("PSYNC ? -1");
    let mut lines = BufReader::new(replica.stream()).lines();
    let mark = lines.find_map(|line| Some(line.unwrap().strip_prefix("$EOF:")?.to_owned()));
    (replica, mark.unwrap())
}

#[test]
fn a_master_that_can_create_no_file_serves_replicas() {
    let disk = Disk::empty();
    let master = disk.start("");
    // Root can write to a folder whatever its mode, but not to one that is gone.
    fs::remove_dir(disk.path("")).unwrap();
    let mut client = master.client();
    client.check("SETRANGE large 3000000 x => 3000001\nSAVE => -ERR...");
    let replica = replica_of(&master, "");
    client.check("INCR n => 1\nWAIT 1 0 => 1");
    assert_same_data(&master, &replica);
}

#[test]
fn a_stalled_replica_costs_little_memory_and_is_dropped_in_the_end() {
    let master = large_master("");
    let mut client = master.client();
    let used = |client: &mut Client| client.info("used_memory").parse::<u64>().unwrap();
    let before = used(&mut client);
    let _stalled = stalled_replica(&master);
    client.wait_for_cron();
    assert_eq!(client.info("rdb_bgsave_in_progress"), "1");
    client.check("BGSAVE => -ERR Background save already in progress");
    assert!(used(&mut client) < before + 2_000_000);
    client.check("CONFIG SET repl-timeout 1 => +OK");
    client.wait_for_info("connected_slaves", "0");
    client.check("CONFIG SET repl-timeout 60 => +OK");
    replica_of(&master, "")
        .client()
        .check("STRLEN large => 40000001");
    assert_eq!(syncs(&master), [2, 0]);
}

#[test]
fn a_snapshot_that_is_cut_short_gets_no_mark() {
    let master = large_master("");
    let (mut replica, mark) = stalled_replica(&master);
    const STARTED: &str = "started by process ";
    wait_until("it has forked", || master.log().contains(STARTED));
    let log = master.log();
    let child = log.split_once(STARTED).unwrap().1.lines().next().unwrap();
    kill(Pid::from_raw(child.parse().unwrap()), Signal::SIGKILL).unwrap();
    assert!(!replica.read_to_end().ends_with(mark.as_bytes()));
    assert!(master.log().contains("the child was ended by SIGKILL"));
}

#[test]
fn through_a_file_a_stalled_replica_holds_up_no_other() {
    let master = large_master("--repl-diskless-sync no");
    let mut stalled = master.client();
    stalled.check("REPLCONF capa eof => +OK");
    stalled.send("PSYNC ? -1");
    wait_until("it downloads", || master.log().contains("started by"));
    replica_of(&master, "")
        .client()
        .check("STRLEN large => 40000001");
}
