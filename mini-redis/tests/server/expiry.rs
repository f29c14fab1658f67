//! Deadlines: setting them, reading them, and what happens when they pass.

use crate::support::{Server, wait_until};

#[test]
fn conditions_treat_no_deadline_as_the_latest() {
    Server::start(&[]).client().check(
        "EXPIRE k 100 => 0
        TTL k => -2
        SET k v => +OK
        PTTL k => -1
        EXPIREAT k 4000000000 XX => 0
        EXPIREAT k 4000000000 GT => 0
        EXPIREAT k 4000000000 LT => 1
        EXPIREAT k 4000000001 NX => 0
        EXPIREAT k 4000000000 GT => 0
        PEXPIREAT k 4000000000600 XX GT => 1
        PEXPIRETIME k => 4000000000600
        EXPIRETIME k => 4000000001
        EXPIRE k 1 NX GT => -ERR NX and XX, GT or LT options at the same time are not compatible
        EXPIRE k 1 soon => -ERR Unsupported option soon
        EXPIRE k 9223372036854775807 => -ERR invalid expire time in 'expire' command
        PEXPIRE k 9223372036854775807 => -ERR invalid expire time in 'pexpire' command
        PERSIST k => 1
        PERSIST k => 0
        EXPIRE k -1 => 1
        DBSIZE => 0",
    );
}

#[test]
fn changing_a_value_keeps_its_deadline_and_replacing_it_does_not() {
    let server = Server::start(&[]);
    let mut client = server.client();
    for (command, deadline) in [
        ("INCR k", 4_000_000_000),
        ("INCRBYFLOAT k 1.5", 4_000_000_000),
        ("APPEND k 0", 4_000_000_000),
        ("SETRANGE k 50000 x", 4_000_000_000),
        ("SET k 2 KEEPTTL", 4_000_000_000),
        ("GETEX k", 4_000_000_000),
        ("GETEX k EXAT 4000000007", 4_000_000_007),
        ("GETEX k PERSIST", -1),
        ("SET k 2", -1),
        ("MSET k 2", -1),
        ("GETSET k 2", -1),
        ("GETEX k PXAT 1", -2),
        ("SET k 2 EXAT 1", -2),
    ] {
        client.check("SET k 1 EXAT 4000000000 => +OK");
        assert!(!client.call(command).is_error(), "{command}");
        assert_eq!(client.call("EXPIRETIME k").integer(), deadline, "{command}");
    }
}

#[test]
fn the_clock_stands_still_in_a_transaction() {
    let server = Server::start(&["--enable-debug-command", "yes"]);
    let mut client = server.client();
    client.check("MULTI => +OK");
    for command in ["SETEX a 7 v", "PSETEX b 1 v", "DEBUG SLEEP 0.01"] {
        client.check(&format!("{command} => +QUEUED"));
    }
    client.check(
        "TTL a => +QUEUED
        PTTL b => +QUEUED
        EXEC => [+OK, +OK, +OK, 7, 1]
        EXISTS b => 0",
    );
}

#[test]
fn no_command_sees_an_expired_key() {
    // Cron is rare, so it is the command that meets the key.
    let server = Server::start(&["--hz", "1", "--enable-debug-command", "yes"]);
    let mut client = server.client();
    for line in [
        "GET k => nil",
        "TYPE k => +none",
        "KEYS * => []",
        "SCAN 0 => [\"0\", []]",
        "RANDOMKEY => nil",
        "DEL k => 0",
        "PERSIST k => 0",
        "RENAME k j => -ERR no such key",
        "MOVE k 1 => 0",
        "SETNX k v => 1",
        "INCR k => 1 \n TTL k => -1",
        "SET k v KEEPTTL => +OK \n TTL k => -1",
    ] {
        client.check("SET k 5 PX 1 => +OK \n DEBUG SLEEP 0.003 => +OK");
        client.check(line);
    }
}

#[test]
fn keys_that_nobody_asks_for_are_removed_too() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check("SELECT 9 => +OK \n SET lasting v EX 100000 => +OK");
    (0..2_000).for_each(|key| client.send(&format!("SET {key} v PX 20")));
    (0..2_000).for_each(|_| client.check("=> +OK"));
    wait_until("they are gone", || client.call("DBSIZE").integer() == 1);
    assert_eq!(client.info("expired_keys"), "2000");
}
