//! Scripts and the append-only file.

use super::*;
use crate::support::Disk;

const FLAGS: &str = "--appendonly yes --appendfsync always --busy-reply-threshold 5";

/// The words of the log, without RESP's headers.
fn logged(disk: &Disk) -> String {
    let log = String::from_utf8(disk.read("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
    Vec::from_iter(log.lines().filter(|line| !line.starts_with(['*', '$']))).join(" ")
}

#[test]
fn a_script_is_logged_as_its_effects_in_one_transaction() {
    let disk = Disk::empty();
    let server = disk.start(FLAGS);
    let mut client = server.client();
    check(&mut client, "
        return redis.call('get', 'a') => nil
        redis.call('sadd', 's', 'm') redis.call('spop', 's') redis.call('select', 2) redis.call('incr', 'n') error() => -ERR nil...
    ");
    client.check("INCR n => 1");
    assert_eq!(
        logged(&disk),
        "SELECT 0 MULTI sadd s m SREM s m SELECT 2 incr n EXEC SELECT 0 INCR n"
    );
}

#[test]
fn the_writes_that_wait_for_a_scripts_end_are_bounded_and_all_kept() {
    let disk = Disk::empty();
    let server = disk.start("--appendonly yes --script-memory-limit 4mb");
    let mut client = server.client();
    check(&mut client, "
        local key = string.rep('k', 2^16) for i = 1, 999 do redis.call('incr', key) end => -ERR the writes that wait for the log...
        return redis.call('incr', string.rep('k', 2^16)) => 65
    ");
    drop(server);
    check(
        &mut disk.start(FLAGS).client(),
        "return redis.call('incr', string.rep('k', 2^16)) => 66",
    );
}

#[test]
fn shutdown_nosave_loses_the_busy_script_and_nothing_else() {
    let script = [
        "EVAL",
        "redis.call('rpush', 'list', 'a') redis.call('incr', 'n') while true do end",
        "0",
    ];
    let alone = [encode(script), encode(["INCR", "n"])].concat();
    let queued = [
        encode(["MULTI"]),
        encode(script),
        alone.clone(),
        encode(["EXEC"]),
    ]
    .concat();
    for requests in [alone, queued] {
        let disk = Disk::empty();
        let mut server = disk.start(FLAGS);
        let [mut client, mut other, mut blocked] = [(); 3].map(|()| server.client());
        blocked.send("BLPOP list 0");
        other.wait_for_info("blocked_clients", "1");
        client.send_raw(&[encode(["INCR", "n"]), requests].concat());
        wait_until_busy(&mut other);
        assert_eq!(logged(&disk), "SELECT 0 INCR n");
        other.send("SHUTDOWN NOSAVE");
        assert!(server.wait_for_exit().success());
        assert_eq!(blocked.read_to_end(), b"");
        assert!(b":1\r\n".starts_with(&client.read_to_end()));
        assert_eq!(logged(&disk), "SELECT 0 INCR n");
        disk.start(FLAGS)
            .client()
            .check("GET n => \"1\"\nDBSIZE => 1");
    }
}

#[test]
fn nobody_hears_of_a_busy_scripts_writes_before_they_are_logged() {
    let disk = Disk::empty();
    let mut server = disk.start(&format!("{FLAGS} --notify-keyspace-events K$"));
    let [
        mut client,
        mut other,
        mut listener,
        mut watcher,
        mut tracker,
    ] = [(); 5].map(|()| server.client());
    listener.check("SUBSCRIBE news => [...");
    watcher.check("SUBSCRIBE __keyspace@0__:n => [...");
    tracker.check("HELLO 3 => {...\nCLIENT TRACKING on => +OK\nGET n => nil");

    // It turns the loop and then ends, so its message arrives.
    let slow =
        "redis.call('incr', 'm') redis.call('publish', 'news', 'kept') for i = 1, 5e6 do end";
    client.call_words(["EVAL", slow, "0"]);
    listener.check(r#"=> ["message", "news", "kept"]"#);

    let endless = "redis.call('incr', 'n') redis.call('publish', 'news', 'lost') while true do end";
    client.send_raw(&encode(["EVAL", endless, "0"]));
    wait_until_busy(&mut other);
    other.send("SHUTDOWN NOSAVE");
    assert!(server.wait_for_exit().success());
    for mut told in [listener, watcher, tracker] {
        assert_eq!(told.read_to_end(), b"");
    }
}

#[test]
fn an_old_aof_of_scripts_in_place_of_their_effects_is_replayed() {
    let (disk, script) = (Disk::empty(), "return redis.call('INCR', KEYS[1])");
    let sha = start("").client().call_words(["SCRIPT", "LOAD", script]);
    let mut early_function = b"\xf6\x01f\x0a\x00".to_vec();
    let checksum = crc_fast::checksum(crc_fast::CrcAlgorithm::Crc64Redis, &early_function);
    early_function.extend(checksum.to_le_bytes());
    let mut commands = vec![
        encode(["EVAL", script, "1", "n"]),
        encode([&b"FUNCTION"[..], b"RESTORE", &early_function]),
        encode(["FUNCTION", "LOAD", "Lua", "lib", "return 1"]),
        encode(["FUNCTION", "DELETE", "lib"]),
    ];
    commands.extend((0..600).map(|number| encode(["EVAL", &format!("return {number}"), "0"])));
    commands.push(encode(["EVALSHA", sha.text(), "1", "n"]));
    disk.write("appendonly.aof", commands.concat());
    let server = disk.start("--appendonly yes --maxmemory 1 --min-replicas-to-write 1");
    server.client().check("GET n => \"2\"");
    assert!(server.log().contains("Skipping a FUNCTION RESTORE"));
}
