//! Writes and syncs that fail.

use nix::sys::signal::Signal;

use super::faults::Faults;
use super::*;
use crate::support::replication::{assert_same_data, follow};
use crate::support::{Disk, MINI_REDIS, wait_until};

#[test]
fn with_always_a_failure_ends_the_server_before_any_reply() {
    for fault in ["write-fails", "sync-fails"] {
        let (disk, faults) = (Disk::empty(), Faults::new());
        let mut server = faults.start(&disk, ALWAYS);
        let [mut writer, mut blocked] = [(); 2].map(|()| server.client());
        blocked.send("BLPOP list 0");
        writer.wait_for_info("blocked_clients", "1");
        writer.check("SET key kept => +OK");
        faults.turn_on(fault, "incr.aof");
        writer.send_raw(&logged("RPUSH list a b; LRANGE list 0 -1"));
        assert_eq!([writer.read_to_end(), blocked.read_to_end()], [b""; 2]);
        assert_eq!(server.wait_for_exit().code(), Some(1));
        assert_contains(
            &server.log(),
            "appendfsync is always and the append-only file has failed",
        );
        disk.start(ALWAYS).client().check(r#"GET key => "kept""#);
    }
}

#[test]
fn leaving_always_does_not_let_an_earlier_reply_out() {
    for fault in ["write-fails", "sync-fails"] {
        let (disk, faults) = (Disk::empty(), Faults::new());
        let server = faults.start(&disk, ALWAYS);
        let mut client = server.client();
        faults.turn_on(fault, "incr.aof");
        client.send_raw(&logged("SET key lost; CONFIG SET appendfsync no; QUIT"));
        assert_eq!(client.read_to_end(), b"");
    }
}

#[test]
fn a_replica_with_a_full_disk_takes_no_more_from_its_master_until_there_is_room() {
    let (disks, faults) = ([(); 2].map(|()| Disk::empty()), Faults::new());
    let (master, replica) = (disks[0].start(""), faults.start(&disks[1], LOGGING));
    follow(&replica, master.port);
    let (mut writer, mut reader) = (master.client(), replica.client());
    finish_rewrite(&mut reader);
    faults.turn_on("write-fails", "appendonlydir");
    writer.check("INCR key => 1");
    reader.wait_for_info("aof_last_write_status", "err");
    writer.check("INCR key => 2\nWAIT 1 300 => 0");
    reader.check(r#"GET key => "1""#);
    writer.check("CONFIG SET min-replicas-to-write 1 min-replicas-max-lag 1 => +OK");
    writer.wait_for_info("min_slaves_good_slaves", "0");
    writer.check("INCR key => -NOREPLICAS ...");
    faults.turn_off("write-fails");
    assert_same_data(&master, &replica);
    drop(replica);
    disks[1].start(LOGGING).client().check(r#"GET key => "2""#);
}

#[test]
fn a_full_sync_that_the_log_cannot_take_fails_and_loses_nothing() {
    for (fault, file) in [("write-fails", "aof.sync"), ("sync-fails", "manifest")] {
        let (disks, faults) = ([(); 2].map(|()| Disk::empty()), Faults::new());
        let (master, replica) = (disks[0].start(""), faults.start(&disks[1], ALWAYS));
        master.client().check("SET new 1 => +OK");
        let mut client = replica.client();
        client.check("SET old 1 => +OK");
        faults.turn_on(fault, file);
        client.check(&format!("REPLICAOF 127.0.0.1 {} => +OK", master.port));
        wait_until("the sync fails", || {
            replica
                .log()
                .contains("the append-only file cannot take it")
        });
        client.check(r#"KEYS * => ["old"]"#);
        faults.turn_off(fault);
        assert_same_data(&master, &replica);
        drop(replica);
        (disks[1].start(ALWAYS).client()).check(r#"KEYS * => ["new"]"#);
    }
}

#[test]
fn a_full_disk_refuses_writes_until_there_is_room() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let server = faults.start(&disk, LOGGING);
    let [mut client, mut queueing] = [(); 2].map(|()| server.client());
    queueing.check("MULTI => +OK\nINCR key => +QUEUED");
    client.check("INCR key => 1");
    faults.turn_on("write-fails", "appendonlydir");
    client.check(
        r#"INCR key => 2
        INCR key => -MISCONF Errors writing to the AOF file: No space left on device...
        PING => -MISCONF...
        GET key => "2"
        BGREWRITEAOF => -ERR Can't execute an AOF background rewriting...
        SHUTDOWN => -ERR Errors trying to SHUTDOWN. Check logs."#,
    );
    queueing.check("EXEC => -EXECABORT Transaction discarded because of: MISCONF...");
    assert_eq!(client.info("aof_last_write_status"), "err");
    let whole = logged("SELECT 0; INCR key");
    wait_until("the torn bytes are cut off", || {
        disk.read(FIRST_INCREMENT) == whole
    });

    faults.turn_off("write-fails");
    client.wait_for_info("aof_last_write_status", "ok");
    client.check("INCR key => 3");
    drop(server);
    disk.start(LOGGING).client().check(r#"GET key => "3""#);
}

#[test]
fn a_failed_sync_refuses_writes_until_the_log_is_rewritten() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let server = faults.start(&disk, LOGGING);
    let mut client = server.client();
    faults.turn_on("sync-fails", "appendonlydir");
    client.check("INCR key => 1");
    client.wait_for_info("aof_last_bgrewrite_status", "err");
    client.check("INCR key => -MISCONF Errors writing to the AOF file: Input/output error...");
    faults.turn_off("sync-fails");
    client.wait_for_info("aof_last_write_status", "ok");
    assert!(!disk.path(FIRST_INCREMENT).exists());
    client.check("INCR key => 2");
    drop(server);
    disk.start(LOGGING).client().check(r#"GET key => "2""#);
}

#[test]
fn a_rewrite_that_fails_at_any_step_loses_nothing() {
    for (fault, file) in [
        ("write-fails", "aof.base"),
        ("sync-fails", "aof.base"),
        ("sync-fails", "manifest"),
    ] {
        for is_early in [true, false] {
            let (disk, faults) = (Disk::empty(), Faults::new());
            let server = faults.start(&disk, ALWAYS);
            let mut client = server.client();
            client.check("INCR key => 1");
            let is_late = !is_early && fault == "sync-fails";
            if is_late {
                faults.turn_on("sync-waits", "aof.base");
                client.call("BGREWRITEAOF");
            }
            faults.turn_on(fault, file);
            match is_late {
                true => faults.turn_off("sync-waits"),
                false => _ = client.call("BGREWRITEAOF"),
            }
            client.check("INCR key => 2");
            client.wait_for_info("aof_last_bgrewrite_status", "err");
            client.check("INCR key => 3");
            drop(server);
            disk.start(LOGGING).client().check(r#"GET key => "3""#);
        }
    }
}

#[test]
fn a_failed_save_keeps_the_old_file_and_refuses_writes_and_stopping() {
    for fault in ["write-fails", "sync-fails"] {
        let (disk, faults) = (Disk::empty(), Faults::new());
        let mut server = faults.start(&disk, "--save 3600 1");
        let mut client = server.client();
        client.check("INCR key => 1\nSAVE => +OK\nINCR key => 2");
        let saved = disk.read("dump.rdb");
        faults.turn_on(fault, "temp-");
        client.check("BGSAVE => +Background saving started");
        client.wait_for_info("rdb_last_bgsave_status", "err");
        client.check(
            "INCR key => -MISCONF Redis is configured to save RDB snapshots...
            SHUTDOWN => -ERR Errors trying to SHUTDOWN. Check logs.
            CONFIG SET stop-writes-on-bgsave-error no => +OK
            INCR key => 3",
        );
        server.signal(Signal::SIGTERM);
        wait_until("it refuses again", || {
            server.log().matches("Not shutting down").count() == 2
        });
        assert_eq!(disk.read("dump.rdb"), saved);

        if fault == "write-fails" {
            client.send("SHUTDOWN FORCE");
            assert!(server.wait_for_exit().success());
            assert_eq!(disk.names(), ["dump.rdb"]);
        } else {
            faults.turn_off(fault);
            client.wait_for_info("rdb_last_bgsave_status", "ok");
            disk.start("").client().check(r#"GET key => "3""#);
        }
    }
}

#[test]
fn the_limit_on_file_sizes_counts_as_a_full_disk() {
    let disk = Disk::empty();
    let server = disk.launch(
        &["sh", "-c", r#"ulimit -f 64; exec "$0" "$@""#, MINI_REDIS],
        LOGGING,
    );
    let mut client = server.client();
    client.check("SET small kept => +OK");
    client.call_words(["SET", "large", &"x".repeat(100_000)]);
    client.check("SET more 1 => -MISCONF Errors writing to the AOF file: File too large...");
    client.check("CONFIG SET appendonly no => +OK\nSET more 1 => +OK");
    assert_eq!(
        disk.read(FIRST_INCREMENT),
        logged("SELECT 0; SET small kept")
    );
}

#[test]
fn a_share_that_neither_syncs_folders_nor_locks_still_keeps_the_data() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    faults.turn_on("is-share", "/");
    let server = faults.start(&disk, ALWAYS);
    let mut client = server.client();
    client.check("SET key kept => +OK\nSAVE => +OK\nBGREWRITEAOF => +Background...");
    finish_rewrite(&mut client);
    assert!(server.log().contains("Cannot lock"));
    drop(server);
    for flags in [ALWAYS, ""] {
        (faults.start(&disk, flags).client()).check(r#"GET key => "kept""#);
    }
}

#[test]
fn a_background_save_works_though_sigchld_was_left_ignored() {
    let disk = Disk::empty();
    let ignoring = ["bash", "-c", r#"trap "" CHLD; exec "$0" "$@""#, MINI_REDIS];
    let server = disk.launch(&ignoring, "");
    let mut client = server.client();
    client.check("SET key kept => +OK\nBGSAVE => +Background...");
    client.wait_for_info("rdb_bgsave_in_progress", "0");
    assert_eq!(client.info("rdb_last_bgsave_status"), "ok");
}
