//! MULTI, EXEC and WATCH.

use crate::support::{Client, Server, wait_until};

#[track_caller]
fn exec_runs(client: &mut Client) -> bool {
    client.check("MULTI => +OK \n PING => +QUEUED");
    match &*client.call("EXEC").to_string() {
        "[+PONG]" => true,
        "nil-array" => false,
        other => panic!("EXEC replied {other}"),
    }
}

#[test]
fn queued_commands_run_at_exec_and_a_failure_stops_none() {
    let server = Server::start(&[]);
    let (mut client, mut other) = (server.client(), server.client());
    client.check(
        "EXEC => -ERR EXEC without MULTI
        DISCARD => -ERR DISCARD without MULTI
        MULTI => +OK
        SET k a => +QUEUED
        MULTI => -ERR MULTI calls can not be nested
        WATCH k => -ERR WATCH inside MULTI is not allowed
        INCR k => +QUEUED
        SELECT 1 => +QUEUED
        INCR k => +QUEUED",
    );
    other.check("GET k => nil");
    client.check(
        r#"EXEC => [+OK, -ERR value is not an integer or out of range, +OK, 1]
        MULTI => +OK
        DEL k => +QUEUED
        DISCARD => +OK
        GET k => "1""#,
    );
    other.check(r#"GET k => "a""#);
}

#[test]
fn an_error_while_queueing_spoils_the_transaction() {
    let server = Server::start(&[]);
    let mut client = server.client();
    for refused in ["NOPE", "GET", "CLIENT NOPE", "SHUTDOWN"] {
        client.check(&format!(
            "MULTI => +OK
            SET k v => +QUEUED
            {refused} => -ERR...
            SET k v => +QUEUED
            EXEC => -EXECABORT Transaction discarded because of previous errors.
            EXISTS k => 0"
        ));
    }
    client.check(
        "MULTI => +OK
        EXEC now => -EXECABORT Transaction discarded because of: wrong number of arguments...
        PING => +PONG",
    );
}

#[test]
fn exec_runs_only_if_no_watched_key_has_changed() {
    let server = Server::start(&[]);
    let (mut client, mut other) = (server.client(), server.client());
    for (key, command, runs) in [
        ("here", "SET here v", false),
        ("here", "EXPIRE here 100000", false),
        ("here", "RENAME here absent", false),
        ("here", "MOVE here 1", false),
        ("here", "FLUSHDB", false),
        ("here", "FLUSHALL ASYNC", false),
        ("here", "SWAPDB 0 1", false),
        ("absent", "RENAME here absent", false),
        ("absent", "XGROUP CREATE absent g 0 MKSTREAM", false),
        ("there", "SWAPDB 1 0", false),
        ("here", "GET here", true),
        ("here", "SETNX here w", true),
        ("here", "INCR here", true),
        ("here", "PERSIST here", true),
        ("here", "COPY here here DB 1", true),
        ("here", "SWAPDB 1 2", true),
        ("absent", "DEL absent", true),
        ("absent", "FLUSHALL", true),
        ("absent", "SWAPDB 0 1", true),
    ] {
        other.check("FLUSHALL => +OK \n MSET here v there v => +OK \n MOVE there 1 => 1");
        client.check(&format!("WATCH {key} => +OK"));
        other.call(command);
        assert_eq!(exec_runs(&mut client), runs, "WATCH {key}, then {command}");
    }
}

#[test]
fn a_watch_ends_with_the_transaction_or_the_connection() {
    let server = Server::start(&[]);
    let mut client = server.client();
    for ending in [
        "UNWATCH => +OK",
        "RESET => +RESET",
        "MULTI => +OK \n DISCARD => +OK",
        "MULTI => +OK \n EXEC => nil-array",
    ] {
        client.check(&format!("WATCH k => +OK \n SET k v => +OK \n {ending}"));
        client.check("SET k v => +OK");
        assert!(exec_runs(&mut client), "{ending}");
    }
    let mut leaver = server.client();
    leaver.check("WATCH k => +OK \n MULTI => +OK \n DEL k => +QUEUED");
    assert_eq!(client.info("watching_clients"), "1");
    drop(leaver);
    client.wait_for_info("watching_clients", "0");
    client.check("EXISTS k => 1");
}

#[test]
fn a_watched_key_that_expires_has_changed_unless_it_had_expired_before() {
    let server = Server::start(&["--hz", "1", "--enable-debug-command", "yes"]);
    let mut client = server.client();
    wait_until("the key is watched in time", || {
        client.check("UNWATCH => +OK \n SET k v PX 50 => +OK \n WATCH k => +OK");
        client.call("EXISTS k").integer() == 1
    });
    client.check("DEBUG SLEEP 0.06 => +OK");
    assert!(!exec_runs(&mut client));

    client.check("SET k v PX 1 => +OK \n DEBUG SLEEP 0.003 => +OK \n WATCH k => +OK");
    assert!(exec_runs(&mut client));
}
