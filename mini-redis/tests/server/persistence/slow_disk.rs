//! What clients see while a sync, a child or a load is held up.

use std::fs;
use std::io::ErrorKind;
use std::net::TcpStream;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::faults::Faults;
use super::*;
use crate::support::replication::follow;
use crate::support::{Disk, Server, wait_until};

#[track_caller]
fn assert_silent(client: &Client) {
    client.stream().set_nonblocking(true).unwrap();
    let peeked = client.stream().peek(&mut [0]).map_err(|error| error.kind());
    assert_eq!(peeked, Err(ErrorKind::WouldBlock));
    client.stream().set_nonblocking(false).unwrap();
}

fn child_of(server: &Server) -> i32 {
    let log = server.log();
    let (_, rest) = log.rsplit_once("started by process ").unwrap();
    rest.lines().next().unwrap().parse().unwrap()
}

#[test]
fn no_reply_push_or_message_leaves_before_the_sync() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let server = faults.start(&disk, &format!("{ALWAYS} --notify-keyspace-events Kl"));
    let [mut writer, mut blocked, mut subscriber, mut tracker] = [(); 4].map(|()| server.client());
    blocked.send("BLPOP list 0");
    writer.wait_for_info("blocked_clients", "1");
    subscriber.check("SUBSCRIBE __keyspace@0__:list => [...");
    tracker.check("HELLO 3 => {...\nCLIENT TRACKING on => +OK\nLLEN list => 0");

    faults.turn_on("sync-waits", "incr.aof");
    writer.send("RPUSH list item");
    faults.wait_for("waiting");
    assert!(
        disk.read(FIRST_INCREMENT)
            .starts_with(&logged("SELECT 0; RPUSH list item; LPOP list"))
    );
    [&writer, &blocked, &subscriber, &tracker]
        .into_iter()
        .for_each(assert_silent);

    faults.turn_off("sync-waits");
    writer.check("=> 1");
    blocked.check(r#"=> ["list", "item"]"#);
    subscriber.check(r#"=> ["message", "__keyspace@0__:list", "rpush"]"#);
    tracker.check(r#"=> >["invalidate", ["list"]]"#);
}

#[test]
fn a_write_reaches_a_replica_and_is_acknowledged_only_after_each_sync() {
    let (disks, faults) = (
        [(); 2].map(|()| Disk::empty()),
        [(); 2].map(|()| Faults::new()),
    );
    let [master, replica] = [0, 1].map(|end| faults[end].start(&disks[end], ALWAYS));
    follow(&replica, master.port);
    let (mut writer, mut reader) = (master.client(), replica.client());
    finish_rewrite(&mut reader);
    faults
        .iter()
        .for_each(|faults| faults.turn_on("sync-waits", "incr.aof"));
    writer.send_raw(&logged("SET key value; WAIT 1 0"));
    faults[0].wait_for("waiting");
    reader.wait_for_cron();
    reader.check("EXISTS key => 0");

    faults[0].turn_off("sync-waits");
    writer.check("=> +OK");
    faults[1].wait_for("waiting");
    master.client().wait_for_cron();
    assert_silent(&writer);
    faults[1].turn_off("sync-waits");
    writer.check("=> 1");
}

/// The server is stopped while a write arrives and the subscriber's full socket then empties, so
/// that it runs the command and the write handler in one iteration, in that order.
#[test]
fn a_client_with_a_write_handler_gets_nothing_early() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let server = faults.start(&disk, &format!("{ALWAYS} --notify-keyspace-events K$"));
    let [mut writer, mut subscriber] = [(); 2].map(|()| server.client());
    subscriber.check("SUBSCRIBE __keyspace@0__:key => [...");
    let (filler, mut messages) = ("x".repeat(16 << 10), 0);
    while writer
        .call("CLIENT LIST TYPE pubsub")
        .text()
        .contains(" omem=0 ")
    {
        writer.call_words(["PUBLISH", "__keyspace@0__:key", &filler]);
        messages += 1;
    }
    server.while_stopped(|| {
        faults.turn_on("sync-fails", "incr.aof");
        writer.send("SET key value");
        (1..messages).for_each(|_| drop(subscriber.read()));
    });
    let rest = subscriber.read_to_end();
    assert!(!rest.ends_with(b"$3\r\nset\r\n"));
    assert_eq!(writer.read_to_end(), b"");
}

#[test]
fn one_sync_covers_all_clients_of_an_iteration() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    // With I/O threads there is no telling which iteration a request falls in.
    let server = faults.start(&disk, &format!("{ALWAYS} --io-threads 1"));
    let mut clients = [(); 20].map(|()| server.client());
    clients
        .iter_mut()
        .for_each(|client| client.check("GET key => nil"));
    assert_eq!(faults.trace(), "");
    faults.turn_on("sync-waits", "incr.aof");
    clients[0].send("INCR key");
    faults.wait_for("waiting");
    clients[1..]
        .iter_mut()
        .for_each(|client| client.send("INCR key"));
    faults.turn_off("sync-waits");
    assert_eq!(
        clients
            .map(|mut client| client.read().integer())
            .iter()
            .max(),
        Some(&20)
    );
    assert_eq!(faults.trace().matches("sync ").count(), 2);
}

#[test]
fn everysec_serves_clients_during_a_sync() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let server = faults.start(&disk, LOGGING);
    let mut client = server.client();
    faults.turn_on("sync-waits", "incr.aof");
    client.check("INCR key => 1");
    faults.wait_for("waiting");
    client.check("INCR key => 2");
    assert_eq!(client.info("aof_pending_bio_fsync"), "1");
    assert_eq!(
        disk.read(FIRST_INCREMENT),
        logged("SELECT 0; INCR key; INCR key")
    );
    faults.turn_off("sync-waits");
    wait_until("both writes are synced", || {
        faults.trace().matches("sync ").count() == 2
    });
}

#[test]
fn a_slow_sync_is_reported() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let server = faults.start(&disk, &format!("{ALWAYS} --latency-monitor-threshold 1"));
    let mut client = server.client();
    faults.turn_on("sync-waits", "incr.aof");
    client.send("INCR key");
    faults.wait_for("waiting");
    let held_at = std::time::Instant::now();
    wait_until("it has taken a while", || held_at.elapsed().as_millis() > 2);
    faults.turn_off("sync-waits");
    client.check("=> 1");
    assert_contains(
        &client.call("LATENCY LATEST").to_string(),
        "aof-fsync-always",
    );
}

#[test]
fn files_are_synced_before_and_after_they_get_their_names() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let server = faults.start(&disk, &format!("{LOGGING} --appendfsync no"));
    let mut client = server.client();
    client.check("SET key value => +OK\nBGREWRITEAOF => +Background...");
    finish_rewrite(&mut client);
    let expected = "
        sync 1.incr.aof, sync temp-manifest, sync appendonlydir, rename manifest, sync appendonlydir,
        sync temp-base, sync temp-manifest, rename 2.base.rdb, sync appendonlydir, sync appendonlydir,
        rename manifest, sync appendonlydir";
    let trace = faults.trace().replace("appendonly.aof.", "");
    assert_eq!(
        Vec::from_iter(trace.lines()),
        Vec::from_iter(expected.split(',').map(str::trim))
    );

    faults.forget_trace();
    client.check("SAVE => +OK");
    let (trace, folder) = (faults.trace(), disk.path(""));
    let folder = folder.file_name().unwrap().display();
    let (first, rest) = trace.split_once('\n').unwrap();
    assert_contains(first, "sync temp-");
    assert_eq!(rest, format!("rename dump.rdb\nsync {folder}\n"));
}

#[test]
fn a_crash_just_before_the_first_manifest_leaves_a_folder_that_opens() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    disk.start("")
        .client()
        .check("SET key saved => +OK\nSAVE => +OK");
    // Only the syncs of the folder itself wait, the first of them after the files have their names.
    let folder = disk.path("appendonlydir");
    fs::create_dir(&folder).unwrap();
    faults.turn_on("sync-waits", "appendonlydir$");
    let server = Server::spawn(&faults.command(), &disk.flags(LOGGING));
    wait_until("the base has its name", || disk.path(FIRST_BASE).exists());
    drop(server);
    assert!(!disk.path(MANIFEST).exists());
    disk.start(LOGGING).client().check(r#"GET key => "saved""#);
}

#[test]
fn servers_in_one_folder_leave_each_others_drafts_alone_until_they_are_abandoned() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let (slow, other) = (faults.start(&disk, ""), disk.start(""));
    let mut client = other.client();
    // That of a Redis in another container, with the same process id.
    let foreign = format!("temp-{}.rdb", client.info("process_id"));
    disk.write(&foreign, "REDIS");
    faults.turn_on("sync-waits", "temp-");
    slow.client().check("BGSAVE => +Background saving started");
    faults.wait_for("waiting");
    client.check("SAVE => +OK");
    assert_eq!(disk.names().len(), 3);
    drop(slow);
    wait_until("the draft is removed", || {
        client.check("SAVE => +OK");
        disk.names() == ["dump.rdb", &foreign]
    });
}

#[test]
fn a_replicas_log_is_whole_from_the_moment_that_its_link_is_up() {
    let (disk, faults, master) = (Disk::empty(), Faults::new(), Server::start(&[]));
    let replica = faults.start(&disk, ALWAYS);
    let (mut writer, mut client) = (master.client(), replica.client());
    client.check("SET old 1 => +OK");
    writer.check("SET synced 1 => +OK");
    // No rewrite can end.
    faults.turn_on("sync-waits", "aof.base");
    client.check("BGREWRITEAOF => +Background...");
    follow(&replica, master.port);
    writer.check("SET streamed 1 => +OK\nWAIT 1 0 => 1");
    client.check("REPLICAOF NO ONE => +OK\nSET promoted 1 => +OK");
    drop(replica);
    (disk.start(ALWAYS).client()).check("EXISTS synced streamed promoted => 3\nDBSIZE => 3");
}

#[test]
fn the_child_has_no_sockets_and_dies_with_the_server() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let server = faults.start(&disk, LOGGING);
    faults.turn_on("sync-waits", "temp-");
    server
        .client()
        .check("BGSAVE => +Background saving started");
    faults.wait_for("waiting");
    let child = child_of(&server);
    // The standard three, the draft, and for a moment the shim's trace.
    wait_until("it has four descriptors", || {
        fs::read_dir(format!("/proc/{child}/fd")).unwrap().count() == 4
    });
    drop(server);
    wait_until("the child has ended", || {
        fs::read_to_string(format!("/proc/{child}/stat"))
            .ok()
            .is_none_or(|stat| stat.contains(") Z "))
    });
    assert!(!disk.path("dump.rdb").exists());
}

#[test]
fn one_child_runs_at_a_time_and_sees_the_moment_of_its_fork() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let server = faults.start(&disk, "");
    let mut client = server.client();
    faults.turn_on("sync-waits", "temp-");
    client.check(
        "SET key before => +OK
        BGSAVE => +Background saving started
        SET key after => +OK
        BGSAVE SCHEDULE => -ERR Background save already in progress
        SAVE => -ERR Background save already in progress
        BGREWRITEAOF => +Background append only file rewriting scheduled",
    );
    assert_eq!(client.info("rdb_bgsave_in_progress"), "1");
    faults.turn_off("sync-waits");
    finish_rewrite(&mut client);
    assert_eq!(client.info("rdb_changes_since_last_save"), "1");
    Disk::copy_of(&disk.path(""))
        .start("")
        .client()
        .check(r#"GET key => "before""#);

    faults.turn_on("sync-waits", "aof.base");
    client.check(
        "BGREWRITEAOF => +Background append only file rewriting started
        BGREWRITEAOF => -ERR Background append only file rewriting already in progress
        BGSAVE => -ERR Another child process is active...
        BGSAVE SCHEDULE => +Background saving scheduled",
    );
    faults.turn_off("sync-waits");
    client.wait_for_info("rdb_changes_since_last_save", "0");
}

#[test]
fn a_killed_child_loses_nothing() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let server = faults.start(&disk, LOGGING);
    let mut client = server.client();
    faults.turn_on("sync-waits", "aof.base");
    client.check("INCR key => 1\nBGREWRITEAOF => +Background...\nINCR key => 2");
    faults.wait_for("waiting");
    kill(Pid::from_raw(child_of(&server)), Signal::SIGTERM).unwrap();
    client.wait_for_info("aof_last_bgrewrite_status", "err");
    client.check("INCR key => 3");
    assert!(disk.names().iter().all(|name| !name.contains("temp-")));
    drop(server);
    disk.start(LOGGING).client().check(r#"GET key => "3""#);
}

#[test]
fn a_shutdown_finishes_the_first_log_itself() {
    let (disk, faults) = (Disk::empty(), Faults::new());
    let mut server = faults.start(&disk, "");
    let mut client = server.client();
    faults.turn_on("sync-waits", "aof.base");
    client.check("INCR key => 1\nCONFIG SET appendonly yes => +OK\nINCR key => 2");
    faults.wait_for("waiting");
    faults.forget_trace();
    client.send("SHUTDOWN");
    faults.wait_for("waiting");
    faults.turn_off("sync-waits");
    assert!(server.wait_for_exit().success());
    disk.start(LOGGING).client().check(r#"GET key => "2""#);
}

/// A server that is stuck in loading 2 MB from `file`, and a client of it.
fn loading(disk: &Disk, faults: &Faults, flags: &str, file: &str) -> (Server, Client) {
    let server = disk.start(&format!("{LOGGING} --rdbcompression no"));
    let mut client = server.client();
    for index in 0..2000 {
        client.call_words(["SET", &index.to_string(), &"x".repeat(1000)]);
    }
    client.check("SAVE => +OK");
    drop(server);
    faults.turn_on("read-crawls", file);
    let server = Server::spawn(&faults.command(), &disk.flags(flags));
    wait_until("it listens", || {
        TcpStream::connect(("127.0.0.1", server.port)).is_ok()
    });
    let client = server.client();
    (server, client)
}

#[test]
fn a_long_load_answers_loading_and_shows_progress() {
    for (flags, file) in [("", "dump.rdb"), (LOGGING, "incr.aof")] {
        let (disk, faults) = (Disk::empty(), Faults::new());
        let flags = format!("{flags} --maxmemory 1 --maxmemory-policy allkeys-random");
        let (server, mut client) = loading(&disk, &faults, &flags, file);
        client.check(
            "GET 1 => -LOADING Redis is loading the dataset in memory
            PING => -LOADING...
            BGSAVE => -LOADING...
            CONFIG SET appendonly no => -ERR CONFIG SET failed...",
        );
        assert_eq!(client.info("loading"), "1");
        wait_until("there is progress", || {
            client.info("loading_loaded_perc") != "0.00"
        });
        client.check("CONFIG SET maxmemory 0 => +OK");
        wait_until("the log shows progress", || server.log().contains("% done"));
        faults.turn_off("read-crawls");
        client.wait_for_info("loading", "0");
        client.check("DBSIZE => 2000");
    }
}

#[test]
fn stopping_during_a_load_leaves_the_files_alone() {
    for (flags, file) in [("--save 1 1", "dump.rdb"), (LOGGING, "incr.aof")] {
        let (disk, faults) = (Disk::empty(), Faults::new());
        let (mut server, mut client) = loading(&disk, &faults, flags, file);
        let before = disk.files();
        match file {
            "dump.rdb" => server.signal(Signal::SIGTERM),
            _ => client.send("SHUTDOWN SAVE"),
        }
        assert!(server.wait_for_exit().success());
        assert!(disk.files() == before);
    }
}
