//! Function libraries. The differential test has FUNCTION's replies.

use super::*;
use crate::support::Disk;
use crate::support::replication::{catch_up, follow};

const COUNTING: &str = "#!lua name=counting
    local calls = 0
    redis.register_function('count', function(keys) return redis.call('INCR', keys[1]) end)
    server.register_function{function_name = 'calls', flags = {'no-writes'},
        callback = function() calls = calls + 1 return calls end}
    redis.register_function{function_name = 'anyway', flags = {'allow-oom'},
        callback = function(keys) return server.call('INCR', keys[1]) end}";

fn load(client: &mut Client, source: &str) -> String {
    client
        .call_words(["FUNCTION", "LOAD", "REPLACE", source])
        .to_string()
}

#[test]
fn a_library_keeps_its_locals_and_is_replaced_whole_or_not_at_all() {
    let server = start("");
    let mut client = server.client();
    assert_eq!(load(&mut client, COUNTING), "\"counting\"");
    load(
        &mut client,
        "#!lua name=other\r\nredis.register_function('taken', function() end)",
    );
    client.check("FCALL_RO calls 0 => 1\nFLUSHALL => +OK\nSCRIPT FLUSH => +OK\nFCALL CALLS 0 => 2");
    for (code, error) in [
        (
            "redis.register_function('taken', function() end)",
            "Function taken already exists",
        ),
        (
            "redis.register_function('f', function() end) x = 1",
            "readonly table",
        ),
        ("while true do end", "FUNCTION LOAD timeout"),
        (
            "local s = ('a'):rep(99):find(('a*'):rep(30) .. 'b')",
            "FUNCTION LOAD timeout",
        ),
        (
            "redis.call('SET', 'a', 1)",
            "nonexistent global variable 'call'",
        ),
    ] {
        let reply = load(&mut client, &format!("#!lua name=counting\n{code}"));
        assert!(reply.contains(error), "{reply}");
    }
    client.check("FCALL calls 0 => 3\nFCALL f 0 => -ERR Function not found\nFCALL count 1 n => 1");
    check(&mut client, "return server.call('GET', 'n') => \"1\"");
    assert_eq!(
        ["number_of_libraries", "number_of_functions"].map(|it| client.info(it)),
        ["2", "4"]
    );
}

#[test]
fn flags_decide_whether_a_function_starts() {
    let server = start("");
    let mut client = server.client();
    load(&mut client, COUNTING);
    client.check(
        "FCALL_RO count 1 n => -ERR Can not execute a script with write flag using *_ro command.
        CONFIG SET maxmemory 1 => +OK
        FCALL count 1 n => -OOM...
        FCALL anyway 1 n => 1
        FCALL calls 0 => 1
        CONFIG SET maxmemory 0 => +OK
        CLIENT PAUSE 600000 WRITE => +OK
        FCALL calls 0 => 2",
    );
}

#[test]
fn a_busy_function_is_shown_and_killed_by_function_alone() {
    let server = start(SOON_BUSY);
    let [mut client, mut other] = [(); 2].map(|()| server.client());
    load(
        &mut client,
        &format!("#!lua name=slow\nredis.register_function('spin', function() {SPIN} end)"),
    );
    client.send("FCALL spin 0 forever");
    wait_until_busy(&mut other);
    other.check(
        r#"SCRIPT KILL => -BUSY Redis is busy running a script. You can only call FUNCTION KILL...
        FUNCTION FLUSH => -BUSY...
        FUNCTION STATS => ["running_script", ["name", "spin", "command", ["FCALL", "spin", "0", "forever"], "duration_ms"...
        FUNCTION KILL => +OK"#,
    );
    client.check("=> -ERR Script killed by user...");
}

#[test]
fn libraries_survive_a_snapshot_the_aof_and_its_rewrite() {
    let disk = Disk::empty();
    let mut server = disk.start("--appendonly yes");
    load(&mut server.client(), COUNTING);
    for round in 1..=2 {
        drop(server);
        server = disk.start("--appendonly yes");
        let mut client = server.client();
        client.check(&format!(
            "FCALL count 1 n => {round}\nSAVE => +OK\nBGREWRITEAOF => +Background..."
        ));
        client.wait_for_info("aof_rewrite_in_progress", "0");
    }
    drop(server);
    disk.start("").client().check("FCALL count 1 n => 3");
}

#[test]
fn a_replica_gets_libraries_by_snapshot_and_by_stream_and_drops_its_own() {
    let [master, replica] = [(); 2].map(|()| start(""));
    let (mut writer, mut reader) = (master.client(), replica.client());
    load(&mut writer, COUNTING);
    load(
        &mut reader,
        "#!lua name=own\nredis.register_function('own', function() end)",
    );
    follow(&replica, master.port);
    reader.check(
        "FCALL calls 0 => 1
        FCALL own 0 => -ERR Function not found
        FCALL count 1 n => -READONLY...
        FUNCTION FLUSH => -READONLY...",
    );
    let payload = writer.call("FUNCTION DUMP");
    writer.check("FUNCTION DELETE counting => +OK");
    catch_up(&master, &replica);
    reader.check("FUNCTION LIST => []");
    writer.call_words([&b"FUNCTION"[..], b"RESTORE", payload.bytes()]);
    writer.check("FCALL count 1 n => 1");
    catch_up(&master, &replica);
    reader.check("FCALL calls 0 => 1\nGET n => \"1\"");
}

#[test]
fn a_library_that_does_not_load_stops_the_start_by_name() {
    let disk = Disk::empty();
    let source = b"#!js name=lib\nx";
    disk.write(
        "dump.rdb",
        [
            b"REDIS0011\xf5",
            &[source.len() as u8][..],
            source,
            b"\xff\0\0\0\0\0\0\0\0",
        ]
        .concat(),
    );
    let refusal = disk.refusal("");
    assert!(
        refusal.contains("#!js name=lib") && refusal.contains("Engine"),
        "{refusal}"
    );
}

#[test]
fn a_stored_library_loads_though_the_memory_limit_has_been_lowered() {
    let source = "#!lua name=greedy
        local size = #('x'):rep(4 * 2^20)
        redis.register_function('size', function() return size end)";
    let disk = Disk::empty();
    let server = disk.start("--appendonly yes");
    load(&mut server.client(), source);
    server.client().check("SAVE => +OK");
    drop(server);
    for appendonly in ["yes", "no"] {
        let server = disk.start(&format!(
            "--appendonly {appendonly} --script-memory-limit 2mb"
        ));
        let mut client = server.client();
        client.check("CONFIG SET script-memory-limit 1gb => +OK\nFCALL size 0 => 4194304");
    }
}
