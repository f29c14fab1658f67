//! Servers that restart from their snapshots.

use super::replica_of;
use crate::support::replication::{assert_same_data, catch_up, follow, syncs};
use crate::support::{Disk, MINI_REDIS, Server, rolling, wait_until};

fn save_and_stop(mut server: Server) {
    server.client().send("SHUTDOWN SAVE");
    assert!(server.wait_for_exit().success());
}

#[test]
fn a_replica_continues_in_the_database_where_it_stopped() {
    let (master, disk) = (Server::start(&[]), Disk::empty());
    let (replica, mut writer) = (disk.start(""), master.client());
    follow(&replica, master.port);
    writer.check("SELECT 3 => +OK\nINCR n => 1");
    catch_up(&master, &replica);
    save_and_stop(replica);
    writer.check("INCR n => 2");
    let replica = disk.start(&format!("--replicaof 127.0.0.1 {}", master.port));
    assert_same_data(&master, &replica);
    assert_eq!(syncs(&master), [1, 1]);
}

#[test]
fn a_master_is_continued_from_and_tells_what_expired_meanwhile() {
    let disk = Disk::empty();
    let master = disk.start("--enable-debug-command yes");
    let replica = replica_of(&master, "");
    let mut writer = master.client();
    writer.check("DEBUG SET-ACTIVE-EXPIRE 0 => +OK\nINCR n => 1\nSET brief 1 PX 1 => +OK");
    catch_up(&master, &replica);
    let mut reader = replica.client();
    wait_until("it expires", || reader.call("EXISTS brief").integer() == 0);
    save_and_stop(master);
    reader.check("DBSIZE => 2");

    let master = disk.start("");
    master.client().check("INCR n => 2");
    follow(&replica, master.port);
    wait_until("it is deleted", || reader.call("DBSIZE").integer() == 1);
    assert_same_data(&master, &replica);
    assert_eq!(syncs(&master), [0, 1]);
}

#[test]
fn a_replica_that_is_ahead_of_the_masters_snapshot_takes_a_full_sync() {
    let disk = Disk::empty();
    let master = disk.start("");
    let replica = replica_of(&master, "");
    master
        .client()
        .check("INCR n => 1\nSAVE => +OK\nINCR n => 2");
    catch_up(&master, &replica);
    drop(master);
    let master = disk.start("");
    // This takes the offset past the replica's.
    master.client().check("INCR a => 1\nINCR b => 1");
    follow(&replica, master.port);
    assert_same_data(&master, &replica);
    assert_eq!(syncs(&master), [1, 0]);
}

#[test]
fn idle_times_and_frequencies_outlive_a_restart_and_a_full_sync() {
    for (policy, option) in [("lru", "IDLETIME"), ("lfu", "FREQ")] {
        let flags = format!("--maxmemory-policy allkeys-{policy} --lfu-decay-time 0");
        let disk = Disk::empty();
        let first = disk.start(&flags);
        let mut client = first.client();
        client.check("SET model value => +OK");
        let payload = client.call("DUMP model");
        client.call_words([
            b"RESTORE",
            &b"key"[..],
            b"0",
            payload.bytes(),
            option.as_bytes(),
            b"200",
        ]);
        save_and_stop(first);
        let master = disk.start(&flags);
        for server in [&master, &replica_of(&master, &flags)] {
            let found = server
                .client()
                .call(&format!("OBJECT {option} key"))
                .integer();
            assert!((200..1000).contains(&found), "{policy}: {found}");
        }
    }
}

#[test]
fn a_replica_does_not_continue_over_local_writes_or_into_a_panic() {
    for (local, flags) in [
        (
            "CONFIG SET replica-read-only no => +OK
            FLUSHALL => +OK
            CONFIG SET replica-read-only yes => +OK",
            "",
        ),
        ("", "--propagation-error-behavior panic"),
    ] {
        let (master, disk) = (Server::start(&[]), Disk::empty());
        master.client().check("INCR n => 1");
        let replica = disk.start("");
        follow(&replica, master.port);
        replica.client().check(local);
        save_and_stop(replica);
        let replica = disk.start(&format!("--replicaof 127.0.0.1 {} {flags}", master.port));
        replica.client().wait_for_info("master_link_status", "up");
        assert_same_data(&master, &replica);
        assert_eq!(syncs(&master), [2, 0]);
    }
}

#[test]
fn a_rolling_restart_loses_no_write_and_takes_no_full_sync() {
    assert_eq!(rolling::replace_all(MINI_REDIS, rolling::by_failover), 0);
}
