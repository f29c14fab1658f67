//! The module in `probe.c`, and what it answers in any server.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::sync::LazyLock;

use super::{Server, wait_until};

/// Its path.
pub static PROBE: LazyLock<String> = LazyLock::new(|| {
    let folder = env!("CARGO_TARGET_TMPDIR");
    let draft = tempfile::NamedTempFile::new_in(folder).unwrap();
    let built = Command::new("cc")
        .args(["-shared", "-fPIC", "-pthread", "-Wall", "-Werror", "-o"])
        .arg(draft.path())
        .arg(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/support/probe.c"
        ))
        .status();
    assert!(built.unwrap().success());
    // Redis loads only what may be executed.
    fs::set_permissions(&draft, Permissions::from_mode(0o755)).unwrap();
    let path = format!("{folder}/probe.so");
    draft.persist(&path).unwrap();
    path
});

pub fn check_commands(server: &Server) {
    server.client().check(
        r#"PROBE.PUT b hello => +OK
        probe.get b => "hello"
        PROBE.GET nothing => nil
        probe.get => -ERR wrong number of arguments for 'probe.get' command
        SET s v => +OK
        PROBE.PUT s x => -WRONGTYPE s is no blob
        GET b => -WRONGTYPE...
        TYPE b => +probeblob
        SCAN 0 TYPE probeblob COUNT 100 => ["0", ["b"]]
        COPY b c => 1
        RENAME c d => +OK
        PROBE.GET d => "hello"
        PEXPIREAT d 1 => 1
        PROBE.GET d => nil
        PROBE.SWAP f 1 h => nil
        PROBE.SWAP f 2 h => "1"
        COMMAND GETKEYS PROBE.SWAP f 2 h => ["h"]
        COMMAND GETKEYS PROBE.PUT b x => ["b"]
        PROBE.GROUP ONE => +OK
        PROBE.GROUP TWO => -ERR unknown subcommand...
        PROBE.CALL HGETALL h => ["f", "2"]
        PROBE.CALL INCR s => -ERR value is not an integer or out of range
        PROBE.CALL NOTHING => -ERR errno 2
        PROBE.CALL GET => -ERR errno 22
        PROBE.SHAPES => [["key-7", "1.5"], 1]
        MULTI => +OK
        PROBE.PUT b again => +QUEUED
        PROBE.GET b => +QUEUED
        PROBE.TAKE nothing 0 => +QUEUED
        EXEC => [+OK, "again", -ERR Blocking module command called from transaction]
        CONFIG GET probe.level => ["probe.level", "3"]
        CONFIG SET probe.level 10 => -ERR CONFIG SET failed (possibly related to argument 'probe.level') - argument must be between 0 and 9 inclusive
        CONFIG SET probe.level 5 => +OK
        HELLO 3 => {...
        PROBE.SHAPES => [{"key-7": ,1.5}, #t]
        PROBE.CALL HGETALL h => {"f": "2"}"#,
    );
    assert_eq!(server.client().info("probe_level"), "5");
}

pub fn check_waits(server: &Server) {
    let [mut client, mut first, mut second] = [(); 3].map(|()| server.client());
    client.check("PROBE.TAKE k 1 => +late");
    for (count, waiter) in [("1", &mut first), ("2", &mut second)] {
        waiter.check("PROBE.TAKE k 0\nPING");
        client.wait_for_info("blocked_clients", count);
    }
    client.check("PROBE.PUT k one => +OK\nEXISTS k => 0\nPROBE.PUT k two => +OK");
    first.check("=> \"one\"\n=> +PONG");
    second.check("=> \"two\"\n=> +PONG");

    first.send("PROBE.TAKE elsewhere 0");
    client.wait_for_info("blocked_clients", "1");
    server
        .client()
        .check("SELECT 1 => +OK\nPROBE.PUT elsewhere x => +OK\nSWAPDB 0 1 => +OK");
    first.check("=> \"x\"");

    // Two threads and a client count in one key, and no step is lost.
    first.send("PROBE.COUNT n 300");
    second.send("PROBE.COUNT n 300");
    (0..300).for_each(|_| _ = client.call("INCR n"));
    assert!(first.read().integer() >= 300 && second.read().integer() >= 300);
    client.check("GET n => \"900\"");

    first.send("PROBE.COUNT abandoned 100");
    drop(first);
    client.wait_for_info("probe_freed_waits", "3");
    client.check("GET abandoned => \"100\"");
}

pub fn check_events(server: &Server) {
    let (mut client, mut listener) = (server.client(), server.client());
    let never = client.call("PROBE.TIMER 1000000").integer();
    client.call("PROBE.TIMER 1");
    wait_until("the timer fires", || {
        client.call("HGET {probe} timers").to_string() == "\"1\""
    });
    client.check(&format!(
        "PROBE.STOP {never} => 0\nPROBE.STOP {never} => 1\nPROBE.PIPE => +OK"
    ));
    client.wait_for_info("probe_piped", "5");
    client.wait_for_info("probe_shots", "1");

    client.check(
        "SET watched 1 => +OK\nSET other 1 => +OK\nINCR watched => 2\nHGET {probe} writes => \"2\"",
    );
    client.check("CONFIG SET notify-keyspace-events Kg => +OK");
    listener.check("SUBSCRIBE __keyspace@0__:told => [...");
    client.check("PROBE.PUT told x => +OK");
    listener.check(r#"=> ["message", "__keyspace@0__:told", "probe.put"]"#);

    for field in ["probe_sleeps", "probe_wakes"] {
        let before = client.info(field);
        wait_until("the loop has slept again", || client.info(field) != before);
    }
}
