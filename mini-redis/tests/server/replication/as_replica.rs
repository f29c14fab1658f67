//! A replica, with the test as a master that misbehaves.

use std::io::{BufReader, Write};
use std::net::{TcpListener, TcpStream};

use super::start;
use crate::support::{Disk, PATIENCE, Server, Value, encode, wait_until};

const ID: &str = "0123456789012345678901234567890123456789";
const MARK: &str = "abcdefghijabcdefghijabcdefghijabcdefghij";

struct Rig {
    listener: TcpListener,
    replica: Server,
    /// Of the one key `new`.
    snapshot: Vec<u8>,
}

struct Link(BufReader<TcpStream>);

impl Rig {
    /// The replica has the one key `old`.
    fn new(flags: &str) -> Self {
        let (listener, disk) = (TcpListener::bind("127.0.0.1:0").unwrap(), Disk::empty());
        disk.start("")
            .client()
            .check("SET new value => +OK\nSAVE => +OK");
        let (replica, port) = (start(flags), listener.local_addr().unwrap().port());
        (replica.client()).check(&format!(
            "SET old value => +OK\nREPLICAOF 127.0.0.1 {port} => +OK"
        ));
        let snapshot = disk.read("dump.rdb");
        Self {
            listener,
            replica,
            snapshot,
        }
    }

    /// Answers the handshake up to PSYNC, which must be `expected`.
    #[track_caller]
    fn accept(&self, expected: &str) -> Link {
        self.listener.set_nonblocking(true).unwrap();
        let mut accepted = None;
        wait_until("the replica connects", || {
            accepted = self.listener.accept().ok();
            accepted.is_some()
        });
        let (stream, _) = accepted.unwrap();
        stream.set_nonblocking(false).unwrap();
        stream.set_nodelay(true).unwrap();
        stream.set_read_timeout(Some(PATIENCE)).unwrap();
        let mut link = Link(BufReader::new(stream));
        loop {
            match link.request() {
                request if request.starts_with("REPLCONF") => link.send(b"+OK\r\n"),
                request => break assert_eq!(request, expected),
            }
        }
        link
    }

    /// At offset 100.
    fn synced(&self) -> Link {
        let mut link = self.accept("PSYNC ? -1");
        link.send(&sized(&self.snapshot));
        self.replica
            .client()
            .wait_for_info("master_link_status", "up");
        link
    }
}

impl Link {
    fn request(&mut self) -> String {
        let request = Value::read(&mut self.0).unwrap();
        Vec::from_iter(request.items().iter().map(Value::text)).join(" ")
    }

    fn send(&mut self, bytes: &[u8]) {
        self.0.get_ref().write_all(bytes).unwrap();
    }
}

fn sized(snapshot: &[u8]) -> Vec<u8> {
    let header = format!("\n+FULLRESYNC {ID} 100\r\n\n\n${}\r\n", snapshot.len());
    [header.as_bytes(), snapshot].concat()
}

fn marked(snapshot: &[u8]) -> Vec<u8> {
    let header = format!("+FULLRESYNC {ID} 100\r\n$EOF:{MARK}\r\n");
    [header.as_bytes(), snapshot, MARK.as_bytes()].concat()
}

fn stream(commands: &[&str]) -> Vec<u8> {
    commands
        .iter()
        .flat_map(|it| encode(it.split(' ')))
        .collect()
}

#[test]
fn both_framings_work_at_once_and_byte_by_byte() {
    for frame in [sized, marked] {
        for piece in [1, usize::MAX] {
            let rig = Rig::new("");
            let (mut link, commands) =
                (rig.accept("PSYNC ? -1"), stream(&["APPEND new s", "PING"]));
            let bytes = [frame(&rig.snapshot), commands.clone()].concat();
            let mut client = rig.replica.client();
            for piece in bytes.chunks(piece) {
                link.send(piece);
                client.check("PING => +PONG");
            }
            client.wait_for_info("slave_repl_offset", &(100 + commands.len()).to_string());
            client.check("KEYS * => [\"new\"]\nGET new => \"values\"");
        }
    }
}

#[test]
fn a_sync_that_is_cut_or_corrupt_leaves_the_old_data() {
    let snapshot = Rig::new("").snapshot;
    let (whole, mut flipped) = (sized(&snapshot), snapshot.clone());
    let in_value = flipped.len() - 11;
    flipped[in_value] ^= 1;
    for (bytes, hangs_up, why) in [
        (
            whole[..whole.len() - 1].to_vec(),
            true,
            "the connection has ended",
        ),
        (sized(&flipped), false, "the checksum is wrong"),
        (marked(&snapshot[..30]), false, "cut short"),
        (
            sized(&[&snapshot[..], b"x"].concat()),
            false,
            "more bytes follow its end",
        ),
        (
            format!("+FULLRESYNC {ID} 1\r\n$-5\r\n").into(),
            false,
            "in place of a snapshot",
        ),
        (
            b"+CONTINUE\r\n".into(),
            false,
            "answers PSYNC with +CONTINUE",
        ),
        (vec![b'x'; 5000], false, "no end of line"),
    ] {
        // One that has failed before would wait longer each time.
        let rig = Rig::new("");
        let mut link = rig.accept("PSYNC ? -1");
        link.send(&bytes);
        let _kept_open = (!hangs_up).then_some(link);
        wait_until(why, || rig.replica.log().contains(why));
        let mut client = rig.replica.client();
        assert!(client.info("master_link_error").contains(why));
        client.check("KEYS * => [\"old\"]");
        let _link = rig.synced();
        client.check("KEYS * => [\"new\"]");
        assert_eq!(rig.replica.folder().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_transaction_that_is_cut_neither_runs_nor_counts() {
    let rig = Rig::new("");
    let (mut link, before) = (rig.synced(), stream(&["SELECT 2", "INCR n"]));
    link.send(&[before.clone(), stream(&["MULTI", "INCR n", "SELECT 4"])].concat());
    let (mut client, offset) = (rig.replica.client(), 100 + before.len());
    client.wait_for_info("slave_repl_offset", &offset.to_string());
    drop(link);
    let mut link = rig.accept(&format!("PSYNC {ID} {}", offset + 1));
    client.check("SELECT 2 => +OK\nGET n => \"1\"");
    let rest = stream(&["MULTI", "INCR n", "SELECT 4", "EXEC", "REPLCONF GETACK *"]);
    link.send(&[b"+CONTINUE\r\n", &rest[..]].concat());
    while link.request() != format!("REPLCONF ACK {}", offset + rest.len()) {}
    client.check("GET n => \"2\"");
}

#[test]
fn it_stops_at_a_write_that_it_cannot_apply_until_a_full_sync() {
    for (failing, why) in [
        (&["ARSET a 0 private"][..], "unknown command 'ARSET'"),
        (&["SET new private NEWOPTION"], "syntax error"),
        (&["LPUSH new private"], "WRONGTYPE"),
        (&["SHUTDOWN"], "not a command on data"),
        (&["MULTI", "SET half 1", "ARSET a 0 1", "EXEC"], "ARSET"),
    ] {
        let rig = Rig::new("");
        let mut link = rig.synced();
        link.send(&stream(
            &[failing, &["SET after 1", "REPLCONF GETACK *"]].concat(),
        ));
        let mut next = rig.accept("PSYNC ? -1");
        while let Ok(request) = Value::read(&mut link.0) {
            assert_eq!(request.items()[2].text(), "100");
        }
        let mut client = rig.replica.client();
        client.check("KEYS * => [\"new\"]");
        assert!(client.info("master_link_error").contains(why));
        let fields = [
            "master_link_status",
            "slave_priority",
            "master_unapplied_commands",
            "unexpected_error_replies",
        ];
        assert_eq!(fields.map(|it| client.info(it)), ["down", "0", "1", "1"]);
        assert!(!rig.replica.log().contains("private"));

        next.send(&sized(&rig.snapshot));
        client.wait_for_info("master_link_status", "up");
        assert_eq!(fields.map(|it| client.info(it)), ["up", "100", "0", "1"]);
    }
}

#[test]
fn nobody_resumes_across_a_gap_after_a_promotion() {
    let rig = Rig::new("");
    let mut link = rig.synced();
    link.send(&stream(&["ARSET a 0 1"]));
    let _next = rig.accept("PSYNC ? -1");
    let mut client = rig.replica.client();
    client.check("REPLICAOF NO ONE => +OK");
    assert_eq!(client.info("master_unapplied_commands"), "1");
    // The first makes a backlog, which the second might be served from.
    let _replicas = [(); 2].map(|()| {
        let mut replica = rig.replica.client();
        replica.check(&format!("PSYNC {ID} 101 => +FULLRESYNC ..."));
        replica
    });
}

#[test]
fn a_writable_replica_goes_on_past_conflicts_alone() {
    let rig = Rig::new("--replica-read-only no --propagation-error-behavior panic-on-replicas");
    let (mut link, mut client) = (rig.synced(), rig.replica.client());
    client.check("SET mine text => +OK");
    link.send(&stream(&[
        "LPUSH mine x",
        "INCR mine",
        "SET after 1",
        "ARSET a 0 1",
        "SET late 1",
    ]));
    let _next = rig.accept("PSYNC ? -1");
    client.check("EXISTS after => 1\nEXISTS late => 0");
    assert_eq!(client.info("master_unapplied_commands"), "3");
}

#[test]
fn the_panic_values_end_the_server_at_a_failure() {
    for flags in ["panic-on-replicas", "panic --replica-read-only no"] {
        let mut rig = Rig::new(&format!("--propagation-error-behavior {flags}"));
        let mut link = rig.synced();
        link.send(&stream(&["LPUSH new x"]));
        assert_eq!(rig.replica.wait_for_exit().code(), Some(1));
        assert!(rig.replica.log().contains("LPUSH: WRONGTYPE"));
    }
}

#[test]
fn another_master_does_not_hide_that_the_link_is_down() {
    let rig = Rig::new("");
    let (_link, mut client) = (rig.synced(), rig.replica.client());
    let port = rig.listener.local_addr().unwrap().port();
    // It is the same listener, which now answers nothing.
    for host in ["localhost", "127.0.0.1"] {
        client.check(&format!("REPLICAOF {host} {port} => +OK"));
        assert_ne!(client.info("master_link_down_since_seconds"), "-1");
    }
}

#[test]
fn a_damaged_stream_is_replaced_by_a_snapshot() {
    let rig = Rig::new("");
    let mut link = rig.synced();
    link.send(b"*1\r\n:5\r\n");
    rig.accept("PSYNC ? -1");
    assert!(rig.replica.log().contains("its stream is damaged"));
}

#[test]
fn a_silent_master_is_given_up_on() {
    let rig = Rig::new("");
    let mut stalled = rig.accept("PSYNC ? -1");
    stalled.send(&marked(&rig.snapshot)[..150]);
    rig.replica
        .client()
        .check("CONFIG SET repl-timeout 1 => +OK");
    wait_until("it gives up", || {
        rig.replica.log().contains("silent for repl-timeout")
    });
    rig.replica
        .client()
        .check("CONFIG SET repl-timeout 60 => +OK");
    rig.synced();
}

#[test]
fn a_database_that_it_lacks_ends_the_link_and_changes_no_other() {
    let rig = Rig::new("");
    let mut link = rig.synced();
    link.send(&stream(&["SELECT 20", "SET new other", "FLUSHDB"]));
    rig.accept("PSYNC ? -1");
    let mut client = rig.replica.client();
    client.check("GET new => \"value\"");
    assert!(rig.replica.log().contains("`databases` is 16"));

    // Only a full sync clears the count.
    let port = rig.listener.local_addr().unwrap().port();
    client.check(&format!("REPLICAOF localhost {port} => +OK"));
    assert_eq!(client.info("master_unapplied_commands"), "1");
}

#[test]
fn a_master_that_repeats_the_password_does_not_get_it_logged() {
    let rig = Rig::new("--masterauth hunter2");
    let mut link = rig.accept("AUTH hunter2");
    link.send(b"-ERR unknown command 'AUTH', with args beginning with: 'hunter2'\r\n");
    wait_until("the link fails", || {
        rig.replica.log().contains("AUTH with -ERR")
    });
    let info = rig.replica.client().call("INFO replication");
    assert!(!(rig.replica.log() + info.text()).contains("hunter2"));
}
