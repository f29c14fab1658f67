//! Changing roles, and what clients may do in each.

use std::fs;

use nix::sys::signal::Signal;
use tempfile::TempDir;

use super::{replica_of, start};
use crate::support::replication::{Relay, assert_same_data, catch_up, follow, syncs};
use crate::support::{MINI_REDIS, Server, wait_until};

const READONLY: &str = "-READONLY You can't write against a read only replica.";
/// Pings would move a master's offset at moments that a test cannot choose.
const QUIET: &str = "--repl-ping-replica-period 3600";

#[test]
fn both_ends_describe_the_link() {
    let master = start(&format!("{QUIET} --timeout 1"));
    let replica = replica_of(&master, "--timeout 1 --replica-priority 7");
    master.client().check("SET k v => +OK\nWAIT 1 0 => 1");
    replica.client().wait_for_cron();
    let (mut writer, mut reader) = (master.client(), replica.client());
    let (offset, port) = (writer.info("master_repl_offset"), replica.port);
    let line = format!("ip=127.0.0.1,port={port},state=online,offset={offset},lag=");
    assert!(writer.info("slave0").starts_with(&line));
    writer.check(&format!(
        r#"ROLE => ["master", {offset}, [["127.0.0.1", "{port}", "{offset}"]]]"#
    ));
    let mut reader_sees = |field| reader.info(field);
    assert_eq!(reader_sees("role"), "slave");
    assert_eq!(reader_sees("slave_priority"), "7");
    reader.check(&format!(
        r#"ROLE => ["slave", "127.0.0.1", {0}, "connected", {offset}]
        SLAVEOF 127.0.0.1 {0} => +OK Already connected to specified master
        REPLICAOF host 65536 => -ERR Invalid master port
        REPLICAOF "a\r\nrole:master" 1 => -ERR Invalid master host"#,
        master.port
    ));
    assert!(
        reader
            .call("HELLO")
            .to_string()
            .contains(r#""role", "replica""#)
    );
    assert!(
        reader
            .call("CLIENT LIST TYPE master")
            .text()
            .contains("flags=M")
    );
    assert!(
        master
            .client()
            .call("CLIENT LIST TYPE replica")
            .text()
            .contains("flags=S")
    );
    assert_eq!(syncs(&master), [1, 0], "an idle link was closed");
}

#[test]
fn a_replica_refuses_writes_and_may_refuse_stale_reads() {
    let master = start("");
    let replica = replica_of(&master, "");
    let mut client = replica.client();
    client.check(&format!(
        "SET k v => {READONLY}
        BLPOP list 0 => {READONLY}
        WAIT 0 0 => -ERR WAIT cannot be used with replica instances...
        CONFIG SET replica-read-only no replica-serve-stale-data no => +OK
        SET k v => +OK"
    ));
    drop(master);
    client.wait_for_info("master_link_status", "down");
    client.check(
        r#"GET k => -MASTERDOWN Link with MASTER is down and replica-serve-stale-data is set to 'no'.
        PSYNC ? -1 => -MASTERDOWN...
        CONFIG SET replica-serve-stale-data yes => +OK
        PSYNC ? -1 => -NOMASTERLINK Can't SYNC while not connected with my master
        GET k => "v""#,
    );
    assert_ne!(client.info("master_link_down_since_seconds"), "-1");
}

#[test]
fn no_write_that_began_on_a_master_ends_on_a_replica() {
    let (server, next) = (start(""), start(""));
    let [mut blocked, mut queued, mut admin] = [(); 3].map(|()| server.client());
    blocked.send("BLPOP list 0");
    queued.check("MULTI => +OK\nSET k v => +QUEUED");
    admin.wait_for_info("blocked_clients", "1");
    admin.check(&format!(
        "MULTI => +OK
        REPLICAOF 127.0.0.1 {} => +QUEUED
        SET k v => +QUEUED
        EXEC => [+OK, {READONLY}]",
        next.port
    ));
    assert!(
        blocked
            .read_to_end()
            .starts_with(b"-UNBLOCKED force unblock")
    );
    queued.check("EXEC => -EXECABORT Transaction discarded because of: READONLY...");
}

#[test]
fn after_a_promotion_all_carry_on_without_a_snapshot() {
    let old = start(QUIET);
    let [new, sibling] = [(); 2].map(|()| replica_of(&old, QUIET));
    let below = replica_of(&new, "");
    old.client()
        .check("SELECT 3 => +OK\nSET a 1 => +OK\nWAIT 2 0 => 2");
    catch_up(&old, &new);
    let old_id = old.client().info("master_replid");
    new.client()
        .check("REPLICAOF NO ONE => +OK\nSET b 2 => +OK\nSET c 3 PX 1 => +OK");
    assert_eq!(new.client().info("master_replid2"), old_id);
    new.client().wait_for_info("expired_keys", "1");
    follow(&sibling, new.port);
    follow(&old, new.port);
    for replica in [&old, &sibling, &below] {
        assert_same_data(&new, replica);
    }
    assert_eq!(syncs(&new), [1, 3]);
}

#[test]
fn a_master_with_writes_that_its_successor_lacks_starts_afresh() {
    for in_transaction in [false, true] {
        let old = start(QUIET);
        let new = replica_of(&old, QUIET);
        new.client()
            .check("REPLICAOF NO ONE => +OK\nSET kept a-longer-value-than-the-other => +OK");
        let demotion = format!(
            "SET lost x => +...\nREPLICAOF 127.0.0.1 {} => +...",
            new.port
        );
        old.client().check(&match in_transaction {
            true => format!("MULTI => +OK\n{demotion}\nEXEC => [+OK, +OK]"),
            false => demotion,
        });
        assert_same_data(&new, &old);
        assert_eq!(syncs(&new), [1, 0]);
    }
}

#[test]
fn the_role_survives_a_rewrite_and_a_restart() {
    let (master, folder) = (start(""), TempDir::new().unwrap());
    let file = folder.path().join("redis.conf");
    fs::write(&file, "SLAVEOF no one\r\n").unwrap();
    let launch = || Server::launch(&[MINI_REDIS, file.to_str().unwrap()], &[]);
    follow_and_rewrite(&launch(), &format!("127.0.0.1 {}", master.port));
    let restarted = launch();
    master.client().check("SET k v => +OK");
    assert_same_data(&master, &restarted);
    follow_and_rewrite(&restarted, "NO ONE");
    assert_eq!(launch().client().info("role"), "master");
}

/// As Sentinel does it.
fn follow_and_rewrite(server: &Server, master: &str) {
    server.client().check(&format!(
        "MULTI => +OK
        SLAVEOF {master} => +QUEUED
        CONFIG REWRITE => +QUEUED
        CLIENT KILL TYPE normal => +QUEUED
        EXEC => [+OK, +OK, ..."
    ));
}

#[test]
fn wait_counts_the_replicas_that_have_the_clients_own_writes() {
    let master = start("");
    let [_prompt, stalled] = [(); 2].map(|()| replica_of(&master, ""));
    let (mut early, mut late) = (master.client(), master.client());
    early.check(
        "SET a 1 => +OK\nWAIT 2 0 => 2\nWAIT 3 10 => 2\nWAIT 1 -1 => -ERR timeout is negative",
    );
    stalled.signal(Signal::SIGSTOP);
    late.check(
        "SET b 2 => +OK
        WAIT 1 0 => 1
        WAIT 2 10 => 1
        MULTI => +OK
        WAIT 2 0 => +QUEUED
        EXEC => [1]
        CLIENT REPLY SKIP
        WAIT 2 10
        PING => +PONG
        WAIT 2 0
        PING",
    );
    early.check("WAIT 2 0 => 2");
    early.wait_for_info("blocked_clients", "1");
    stalled.signal(Signal::SIGCONT);
    late.check("=> 2\n=> +PONG");
}

#[test]
fn min_replicas_to_write_needs_replicas_that_keep_up() {
    let master = start("--min-replicas-to-write 1 --min-replicas-max-lag 1");
    let mut client = master.client();
    client.check("SET k v => -NOREPLICAS Not enough good replicas to write.\nGET k => nil");
    let replica = replica_of(&master, "--min-replicas-to-write 5");
    wait_until("writes work", || !client.call("SET k v").is_error());
    assert_same_data(&master, &replica);
    replica.signal(Signal::SIGSTOP);
    client.wait_for_info("min_slaves_good_slaves", "0");
    client.check("DEL k => -NOREPLICAS...\nCONFIG SET min-replicas-max-lag 0 => +OK\nDEL k => 1");
}

#[test]
fn a_backlog_that_has_been_freed_continues_nobody() {
    let master = start("--repl-backlog-ttl 1");
    let (relay, replica) = (Relay::to(master.port), start(""));
    follow(&replica, relay.port);
    relay.hold(true);
    let mut client = master.client();
    client.check("CLIENT KILL TYPE replica => 1");
    client.wait_for_info("repl_backlog_active", "0");
    client.check("SET uncounted x => +OK");
    relay.hold(false);
    assert_same_data(&master, &replica);
    assert_eq!(syncs(&master), [2, 0]);
}
