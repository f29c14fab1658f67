//! A master, as a replica sees it on the wire.

use std::io::{BufRead, BufReader, Read, Write};
use std::{iter, thread};

use super::{replica_of, start};
use crate::support::replication::{assert_same_data, syncs};
use crate::support::{Client, Disk, Server, Value, encode, wait_until};

/// The next line that is not blank.
fn line(reader: &mut impl BufRead) -> String {
    let mut lines = reader.lines().map(Result::unwrap);
    lines.find(|line| !line.is_empty()).unwrap()
}

fn snapshot(reader: &mut impl BufRead) -> Vec<u8> {
    let mut bytes = vec![0; line(reader).strip_prefix('$').unwrap().parse().unwrap()];
    reader.read_exact(&mut bytes).unwrap();
    bytes
}

#[track_caller]
fn expect(reader: &mut impl Read, commands: &[&str]) {
    let expected = Vec::from_iter(commands.iter().flat_map(|it| encode(it.split(' '))));
    let mut bytes = vec![0; expected.len()];
    reader.read_exact(&mut bytes).unwrap();
    assert_eq!(
        bytes.escape_ascii().to_string(),
        expected.escape_ascii().to_string()
    );
}

fn asking(master: &Server, requests: &str) -> Client {
    let mut client = master.client();
    client.send_raw(requests.as_bytes());
    client
}

#[test]
fn psync_gets_a_snapshot_or_just_what_it_lacks() {
    let master = start("--repl-ping-replica-period 3600");
    let first = asking(
        &master,
        "PING\r\nREPLCONF capa psync2\r\nPSYNC ? -1\r\nPING\r\n",
    );
    let reader = &mut BufReader::new(first.stream());
    assert_eq!([line(reader), line(reader)], ["+PONG", "+OK"]);
    let (answer, id) = (line(reader), master.client().info("master_replid"));
    assert_eq!(answer, format!("+FULLRESYNC {id} 0"));
    assert!(snapshot(reader).starts_with(b"REDIS0011"));
    master
        .client()
        .check("SADD s x => 1\nSPOP s => \"x\"\nDEL missing => 0");
    expect(reader, &["SELECT 0", "SADD s x", "SREM s x"]);

    let after_select = encode(["SELECT", "0"]).len() + 1;
    let second = asking(&master, &format!("PING\r\nPSYNC {id} {after_select}\r\n"));
    let reader = &mut BufReader::new(second.stream());
    assert_eq!(
        [line(reader), line(reader)],
        ["+PONG", &format!("+CONTINUE {id}")]
    );
    expect(reader, &["SADD s x", "SREM s x"]);

    for wanted in [
        format!("{id} 0"),
        format!("{id} 999"),
        format!("{id} {}", i64::MIN),
        "other 1".into(),
    ] {
        let refused = asking(&master, &format!("PSYNC {wanted}\r\n"));
        assert!(line(&mut BufReader::new(refused.stream())).starts_with("+FULLRESYNC"));
    }
    assert_eq!(master.client().info("sync_partial_err"), "4");
}

#[test]
fn sync_gets_a_dump_that_loads_and_leaves_nothing_behind() {
    let (master, disk) = (start(""), Disk::empty());
    master.client().check("SET k v => +OK");
    let fetcher = asking(&master, "REPLCONF rdb-only 1\r\nSYNC\r\n");
    let reader = &mut BufReader::new(fetcher.stream());
    assert_eq!(line(reader), "+OK");
    disk.write("dump.rdb", snapshot(reader));
    assert_eq!(reader.read(&mut [0]).unwrap(), 0);
    disk.start("").client().check("GET k => \"v\"");
    assert_eq!(master.client().info("repl_backlog_active"), "0");
    assert_eq!(master.folder().read_dir().unwrap().count(), 0);
}

#[test]
fn the_request_to_acknowledge_follows_the_write_while_others_sync() {
    let master = start("--repl-ping-replica-period 3600 --rdbcompression no");
    let mut client = master.client();
    client.check("SETRANGE large 20000000 x => 20000001");
    let replica = asking(&master, "SYNC\r\n");
    let stream = &mut BufReader::new(replica.stream());
    snapshot(stream);
    client.check("SET k v => +OK");
    expect(stream, &["SELECT 0", "SET k v"]);
    thread::scope(|scope| {
        let syncs = scope.spawn(|| {
            for _ in 0..10 {
                snapshot(&mut BufReader::new(asking(&master, "SYNC\r\n").stream()));
            }
        });
        while !syncs.is_finished() {
            client.send_raw(b"SET k v\r\nWAIT 9 1\r\n");
            assert_eq!((client.read().text(), client.read().integer()), ("OK", 0));
            let mut commands = iter::repeat_with(|| Value::read(stream).unwrap())
                .map(|command| command.items()[0].text().to_owned())
                .filter(|name| name != "SELECT");
            assert_eq!(commands.next().unwrap(), "SET");
            assert_eq!(commands.next().unwrap(), "REPLCONF");
        }
    });
}

#[test]
fn bad_requests_get_errors() {
    start("").client().check(
        r#"REPLCONF a => -ERR syntax error
        REPLCONF a b => -ERR Unrecognized REPLCONF option: a
        REPLCONF listening-port x => -ERR value is not an integer or out of range
        REPLCONF ip-address "a,port=1" => -ERR Invalid REPLCONF ip-address
        PSYNC a b => -ERR value is not an integer or out of range
        REPLCONF ACK 5
        MULTI => +OK
        SYNC => -ERR Command not allowed inside a transaction"#,
    );
}

#[test]
fn stalled_replicas_share_a_bounded_backlog_while_another_keeps_up() {
    const LIMIT: usize = 16 << 20;
    let master = Server::start(&["--client-output-buffer-limit", "replica 16mb 0 0"]);
    let (replica, mut client) = (replica_of(&master, ""), master.client());
    let _stalled = [(); 5].map(|()| asking(&master, "PSYNC ? -1\r\n"));
    wait_until("all are online", || {
        client.call("ROLE").items()[2].items().len() == 6
    });
    let used = |client: &mut Client| client.info("used_memory").parse::<usize>().unwrap();
    let (at_first, mut most, value) = (used(&mut client), 0, "x".repeat(1 << 20));
    for _ in 0..60 {
        client.call_words(["SET", "k", &value]);
        client.check("WAIT 1 0 => 1");
        most = most.max(used(&mut client));
    }
    assert!(
        (LIMIT / 2..2 * LIMIT).contains(&(most - at_first)),
        "{most} from {at_first}"
    );
    assert_eq!(
        client.info("client_output_buffer_limit_disconnections"),
        "5"
    );
    assert!(
        client
            .info("mem_total_replication_buffers")
            .parse::<usize>()
            .unwrap()
            < 2 << 20
    );
    assert_same_data(&master, &replica);
    assert_eq!(syncs(&master), [6, 0]);
}

#[test]
fn stalled_downloads_hold_only_so_many_snapshots_and_only_so_long() {
    let master = start("--rdbcompression no");
    let mut client = master.client();
    client.check("SETRANGE k 29999999 x => 30000000");
    let downloads = [(); 4].map(|()| {
        let stalled = asking(&master, "SYNC\r\n");
        assert!(line(&mut BufReader::new(stalled.stream())).starts_with('$'));
        stalled
    });
    let next = asking(&master, "SYNC\r\n");
    client.wait_for_cron();
    assert_eq!(client.info("total_forks"), "4");

    // Talking is no progress.
    client.check("CONFIG SET repl-timeout 2 => +OK");
    wait_until("one is dropped", || {
        for stalled in &downloads {
            let _ = stalled.stream().write_all(b"PING\r\n");
        }
        master.log().contains("taken none of the snapshot")
    });
    client.check("CONFIG SET repl-timeout 60 => +OK");
    assert!(snapshot(&mut BufReader::new(next.stream())).len() > 30_000_000);
}

#[test]
fn a_silent_replica_is_pinged_and_then_dropped() {
    let master = start("--repl-timeout 3 --repl-ping-replica-period 1");
    let received = asking(&master, "PSYNC ? -1\r\n").read_to_end();
    assert!(received.ends_with(&encode(["PING"])));
    assert!(master.log().contains("silent for repl-timeout"));
}

/// Redis sends nothing else while it loads a snapshot.
#[test]
fn blank_lines_keep_a_replica_alive_through_an_io_thread() {
    let master = start("--repl-timeout 3 --io-threads 2");
    let [mut loading, _silent] = [(); 2].map(|()| asking(&master, "PSYNC ? -1\r\n"));
    wait_until("one is dropped", || {
        loading.send_raw(b"\n");
        master.log().contains("silent for repl-timeout")
    });
    assert_eq!(master.client().info("connected_slaves"), "1");
}

#[test]
fn a_snapshot_that_cannot_be_written_drops_the_replica_and_nothing_else() {
    let master = start("");
    std::fs::remove_dir(master.folder()).unwrap();
    asking(&master, "SYNC\r\n").read_to_end();
    assert!(master.log().contains("cannot write a snapshot"));
    master.client().check("SET k v => +OK");
}

#[test]
fn a_replica_that_sends_other_commands_is_closed() {
    let master = start("");
    for command in ["RESET", "SET k v", "SUBSCRIBE news"] {
        let received = asking(&master, &format!("PSYNC ? -1\r\n{command}\r\n")).read_to_end();
        assert_eq!(received, b"", "{command}");
    }
    master.client().check("DBSIZE => 0");
}
