//! WAITAOF.

use super::{replica_of, start};
use crate::persistence::faults::Faults;
use crate::support::Disk;
use crate::support::replication::follow;

#[test]
fn it_needs_an_aof_for_the_local_count() {
    let master = start("");
    master.client().check(
        "WAITAOF 0 0 0 => [0, 0]
        WAITAOF 1 0 0 => -ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.
        WAITAOF 2 0 0 => -ERR value is out of range, value must between 0 and 1
        WAITAOF 0 -1 0 => -ERR value is out of range, must be positive
        WAITAOF 0 0 -1 => -ERR timeout is negative
        INCR n => 1
        CONFIG SET appendonly yes => +OK
        WAITAOF 1 0 0 => [1, 0]
        CONFIG SET appendonly no => +OK
        WAITAOF 0 0 0 => [0, 0]",
    );
    let reply = replica_of(&master, "").client().call("WAITAOF 0 0 0");
    assert!(reply.to_string().contains("cannot be used with replica"));
}

#[test]
fn it_waits_for_the_sync_here_and_on_a_replica() {
    let (faults, disks) = (
        [Faults::new(), Faults::new()],
        [Disk::empty(), Disk::empty()],
    );
    let [master, replica] = [0, 1].map(|it| faults[it].start(&disks[it], "--appendonly yes"));
    follow(&replica, master.port);
    let _without_aof = replica_of(&master, "");
    let mut client = master.client();
    client.check("WAITAOF 1 1 0 => [1, 1]");
    faults
        .iter()
        .for_each(|it| it.turn_on("sync-waits", "incr"));
    client.check("INCR n => 1\nWAIT 2 0 => 2");
    faults.iter().for_each(|it| it.wait_for("waiting"));
    client.check("WAITAOF 1 1 1 => [0, 0]");
    master.client().check("WAITAOF 1 0 0 => [1, 1]");
    faults[0].turn_off("sync-waits");
    client.check("WAITAOF 1 0 0 => [1, 0]");
    faults[1].turn_off("sync-waits");
    client.check("WAITAOF 1 1 0 => [1, 1]\nWAITAOF 1 2 1 => [1, 1]");
}

#[test]
fn a_failed_sync_does_not_count() {
    let (faults, disk) = (Faults::new(), Disk::empty());
    let server = faults.start(&disk, "--appendonly yes");
    let mut client = server.client();
    faults.turn_on("sync-fails", "incr");
    client.check("INCR n => 1");
    client.wait_for_info("aof_last_write_status", "err");
    client.check("WAITAOF 1 0 1 => [0, 0]");
    faults.turn_off("sync-fails");
    client.check("WAITAOF 1 0 0 => [1, 0]");
}

#[test]
fn turning_the_aof_off_ends_the_wait() {
    let server = start("--appendonly yes --appendfsync no");
    let (mut waiter, mut admin) = (server.client(), server.client());
    waiter.check("INCR n => 1\nWAITAOF 1 0 0");
    admin.wait_for_info("blocked_clients", "1");
    admin.check("CONFIG SET appendonly no => +OK");
    waiter.check("=> -ERR WAITAOF cannot be used when numlocal is set...");
}
