//! What reaches a replica.

use nix::sys::signal::Signal;

use super::{replica_of, start};
use crate::support::replication::{
    FALSE_COUNTS, assert_same_data, catch_up, follow, run_through_cuts, syncs,
};
use crate::support::workload::Workload;
use crate::support::{Dataset, Disk, Server, seeds, wait_until};

#[test]
fn the_workload_arrives_whole_through_cuts_and_passes_down_a_chain() {
    for seed in seeds() {
        let [master, replica, last] = [(); 3].map(|()| Server::start(&Workload::flags(seed)));
        follow(&last, replica.port);
        let workload = Workload::new(seed).avoiding(FALSE_COUNTS);
        run_through_cuts(&master, &replica, seed, workload, || {
            assert_same_data(&master, &replica);
            assert_same_data(&master, &last);
        });
        assert_eq!(replica.client().info("master_unapplied_commands"), "0");
    }
}

#[test]
fn a_replica_of_a_replica_starts_in_the_database_that_the_stream_has_selected() {
    let master = start("");
    let middle = replica_of(&master, "");
    let mut writer = master.client();
    writer.check("SELECT 5 => +OK\nSET a 1 => +OK\nWAIT 1 0 => 1");
    let last = replica_of(&middle, "");
    writer.check("SET b 2 => +OK");
    assert_same_data(&master, &last);
}

#[test]
fn large_values_arrive_whatever_the_replica_allows_its_clients() {
    let master = start("");
    let replica = replica_of(
        &master,
        "--client-query-buffer-limit 1mb --proto-max-bulk-len 1mb",
    );
    let (mut writer, large) = (master.client(), "x".repeat(9 << 20));
    writer.call_words(["SET", "alone", &large]);
    writer.check("MULTI => +OK\nINCR n => +QUEUED");
    writer.call_words(["RPUSH", "queued", &large, "y"]);
    writer.check("EXEC => [1, 2]");
    assert_same_data(&master, &replica);
    assert_eq!(syncs(&master), [1, 0]);
}

#[test]
fn a_replica_tells_its_own_clients_what_the_master_did() {
    let disk = Disk::empty();
    let master = disk.start("--appendonly yes");
    let replica = replica_of(&master, "--notify-keyspace-events E$");
    let [mut listener, mut watcher, mut reader] = [(); 3].map(|()| replica.client());
    listener.check("PSUBSCRIBE * => [...");
    watcher.check("WATCH k => +OK\nMULTI => +OK");
    reader.send("XREAD BLOCK 0 STREAMS s $");
    replica.client().wait_for_info("blocked_clients", "1");
    master.client().check(
        "PUBLISH news hello => 0
        SET k v => +OK
        XADD s 1 f v => \"1-0\"",
    );
    listener.check(
        r#"=> ["pmessage", "*", "news", "hello"]
        => ["pmessage", "*", "__keyevent@0__:set", "k"]"#,
    );
    reader.check(r#"=> [["s", [["1-0", ["f", "v"]]]]]"#);
    assert!(watcher.call("EXEC").to_string().contains("nil"));
    let log = String::from_utf8(disk.read("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
    assert!(log.contains("XADD") && !log.contains("PUBLISH"), "{log}");
}

#[test]
fn a_replica_hides_expired_keys_and_leaves_their_removal_to_the_master() {
    let master = start("");
    let replica = replica_of(&master, "--maxmemory 1 --maxmemory-policy allkeys-lru");
    let (mut writer, mut reader) = (master.client(), replica.client());
    writer.check(
        "MULTI => +OK
        SET k v PX 50 => +QUEUED
        CLIENT PAUSE 600000 WRITE => +QUEUED
        EXEC => [+OK, +OK]",
    );
    catch_up(&master, &replica);
    wait_until("the key is hidden", || {
        reader.call("EXISTS k").integer() == 0
    });
    reader.check("CLIENT PAUSE 1 WRITE => +OK");
    reader.wait_for_cron();
    reader.check("GET k => nil\nDBSIZE => 1");
    writer.check("CLIENT UNPAUSE => +OK");
    wait_until("the key is gone", || reader.call("DBSIZE").integer() == 0);
}

#[test]
fn a_writable_replica_removes_the_keys_that_it_has_given_a_deadline() {
    let master = start("");
    let replica = replica_of(&master, "--replica-read-only no");
    master.client().check(
        "MULTI => +OK
        SET masters v PX 1 => +QUEUED
        CLIENT PAUSE 600000 WRITE => +QUEUED
        EXEC => [+OK, +OK]",
    );
    catch_up(&master, &replica);
    let mut client = replica.client();
    client.check("SET own v PX 20 => +OK\nSADD set a => 1\nPEXPIRE set 20 => 1");
    client.wait_for_info("expired_keys", "2");
    client.check("DBSIZE => 1");
}

#[test]
fn a_late_replica_runs_commands_on_keys_that_were_alive_at_the_time() {
    let master = start("");
    let replica = replica_of(&master, "");
    let mut writer = master.client();
    replica.signal(Signal::SIGSTOP);
    writer.check(
        "MULTI => +OK
        SET n 5 PX 20 => +QUEUED
        SET timer x PX 20 => +QUEUED
        INCR n => +QUEUED
        PERSIST n => +QUEUED
        EXEC => [+OK, +OK, 6, 1]",
    );
    wait_until("the time is up", || {
        writer.call("EXISTS timer").integer() == 0
    });
    replica.signal(Signal::SIGCONT);
    assert_same_data(&master, &replica);
    replica.client().check("GET n => \"6\"");
}

#[test]
fn a_replica_keeps_its_own_log_right() {
    let (master, disk) = (Server::start(&Workload::flags(2)), Disk::empty());
    let flags = format!("--appendonly yes {}", Workload::flags(2).join(" "));
    let (mut workload, mut writer) = (Workload::new(2).avoiding(FALSE_COUNTS), master.client());
    workload.run(&mut writer, 1000);
    let replica = disk.start(&flags);
    replica.client().check("SET before-the-sync x => +OK");
    follow(&replica, master.port);
    workload.run(&mut writer, 1000);
    writer.check("WAIT 1 0 => 1");
    drop(replica);
    let restarted = disk.start(&flags);
    Dataset::read(&mut master.client()).assert_same(&Dataset::read(&mut restarted.client()));
}

#[test]
fn a_replica_logs_in_and_says_why_it_cannot() {
    let master = start("--requirepass secret");
    let replica = start(&format!("--replicaof localhost {}", master.port));
    let (mut writer, mut client) = (master.client(), replica.client());
    writer.check(
        "AUTH secret => +OK
        SET k v => +OK
        ACL SETUSER copier on >other +psync +replconf => +OK",
    );
    wait_until("it is refused", || {
        replica.log().contains("PSYNC with -NOAUTH")
    });
    client.check("CONFIG SET masterauth wrong => +OK");
    wait_until("it is refused", || {
        replica.log().contains("AUTH with -WRONGPASS")
    });
    for (user, password) in [("\"\"", "secret"), ("copier", "other")] {
        client.check(&format!(
            "CONFIG SET masteruser {user} masterauth {password} => +OK"
        ));
        client.call("CLIENT KILL TYPE master");
        writer.check("APPEND k v => ...\nWAIT 1 0 => 1");
    }
    wait_until("it has logged in anew", || {
        writer
            .call("CLIENT LIST TYPE replica")
            .text()
            .contains("user=copier")
    });
    client.check("GET k => \"vvv\"");
    assert!(!replica.log().contains("secret"));
}

#[test]
fn a_replica_serves_its_old_data_while_it_loads_and_keeps_it_if_promoted() {
    const KEYS: usize = 100_000;
    let (master, replica) = (start(""), start(""));
    let pairs = (0..KEYS).flat_map(|number| [format!("key:{number}"), "x".repeat(100)]);
    (master.client()).call_words(std::iter::once("MSET".to_owned()).chain(pairs));
    let mut client = replica.client();
    client.check(&format!(
        "SET old 1 => +OK\nREPLICAOF 127.0.0.1 {} => +OK",
        master.port
    ));
    // The load takes many iterations, but a starved test may still miss them all.
    wait_until("the snapshot is all there", || {
        let info = client.call("INFO replication");
        let has = |text| info.text().contains(text);
        has("link_status:up") || (has("sync_in_progress:1") && !has("sync_read_bytes"))
    });
    client.check("MULTI => +OK\nROLE => +QUEUED\nDBSIZE => +QUEUED\nREPLICAOF NO ONE => +QUEUED");
    let replies = client.call("EXEC");
    let is_loading = replies.items()[0].items()[3].text() == "sync";
    let expected = if is_loading { 1 } else { KEYS as i64 };
    assert_eq!(replies.items()[1].integer(), expected);
    client.wait_for_cron();
    assert_eq!(client.call("DBSIZE").integer(), expected);
}
