//! What goes into the append-only file, and its life in a working server.

use super::*;
use crate::support::{Dataset, Disk, wait_until};

#[test]
fn the_log_holds_effects_with_several_in_one_transaction() {
    let disk = Disk::empty();
    let server = disk.start(LOGGING);
    let [mut client, mut blocked] = [(); 2].map(|()| server.client());
    blocked.send("BLPOP list 0");
    client.wait_for_info("blocked_clients", "1");
    for command in
        "SET a 1; GET a; SET a 2 NX; DEL none; LPUSH a wrong; PUBLISH news x; SADD s m; SPOP s;
        INCRBYFLOAT a 0.5; EXPIRE a -1; MULTI; GET a; EXEC; MULTI; INCR n; GET n; EXEC;
        MULTI; RPUSH list x; SELECT 2; INCR n; EXEC; SET t v EX 100"
            .split(';')
    {
        client.call(command);
    }
    let deadline = client.call("PEXPIRETIME t");
    let expected = logged(&format!(
        "SELECT 0; SET a 1; SADD s m; SREM s m; SET a 1.5 KEEPTTL; DEL a; INCR n;
        MULTI; RPUSH list x; SELECT 2; INCR n; EXEC; SELECT 0; LPOP list; SELECT 2; SET t v PXAT {deadline}"
    ));
    assert_eq!(
        disk.read(FIRST_INCREMENT).escape_ascii().to_string(),
        expected.escape_ascii().to_string()
    );
}

#[test]
fn expiry_and_eviction_are_logged_as_deletions() {
    let disk = Disk::empty();
    let server = disk.start(LOGGING);
    let mut client = server.client();
    client.check("SET swept 1 PX 1 => +OK");
    wait_until("it is swept", || {
        disk.read(FIRST_INCREMENT).ends_with(&logged("DEL swept"))
    });
    client.check("SET counter 7 PX 1 => +OK");
    wait_until("it is found expired", || {
        client.call("SETNX counter 1").integer() == 1
    });
    assert!(
        disk.read(FIRST_INCREMENT)
            .ends_with(&logged("DEL counter; SETNX counter 1"))
    );
    client.check("CONFIG SET maxmemory 1 maxmemory-policy allkeys-lru => +OK\nDBSIZE => 0");
    assert!(
        disk.read(FIRST_INCREMENT)
            .ends_with(&logged("SETNX counter 1; DEL counter"))
    );
}

#[test]
fn nothing_expires_during_the_replay() {
    let disk = Disk::empty();
    let commands =
        "SET kept 1 PXAT 5; INCR kept; PERSIST kept; SET gone 1; PEXPIREAT gone 5; INCR gone";
    disk.write("appendonly.aof", logged(commands));
    disk.start(LOGGING)
        .client()
        .check("MGET kept gone => [\"2\", nil]");

    // The base has a key that has expired since, and the increment rescues it.
    let disk = Disk::empty();
    disk.write(
        "appendonly.aof",
        [
            b"REDIS0011\xfc\x05\0\0\0\0\0\0\0\0\x01k\x01v\xff\0\0\0\0\0\0\0\0",
            &logged("PERSIST k")[..],
        ]
        .concat(),
    );
    disk.start(LOGGING).client().check("GET k => \"v\"");
}

#[test]
fn a_rewrite_replaces_the_files_and_keeps_the_writes_meanwhile() {
    let disk = Disk::empty();
    let server = disk.start(LOGGING);
    let mut client = server.client();
    client.check("SELECT 3 => +OK");
    client.send_raw(&logged("INCR n; BGREWRITEAOF; INCR n"));
    client.check("=> 1\n=> +Background append only file rewriting started\n=> 2");
    finish_rewrite(&mut client);
    let (base, increment) = (
        FIRST_BASE.replace('1', "2"),
        FIRST_INCREMENT.replace('1', "2"),
    );
    assert_eq!(disk.names(), [&base, &increment, MANIFEST]);
    let manifest = "file appendonly.aof.2.base.rdb seq 2 type b\nfile appendonly.aof.2.incr.aof seq 2 type i\n";
    assert_eq!(disk.read(MANIFEST), manifest.as_bytes());
    assert_eq!(disk.read(&increment), logged("SELECT 3; INCR n"));
    let size = disk.read(&base).len() + disk.read(&increment).len();
    assert_eq!(client.info("aof_current_size"), size.to_string());
    drop(server);
    disk.start(LOGGING)
        .client()
        .check("SELECT 3 => +OK\nGET n => \"2\"");
}

#[test]
fn growth_starts_a_rewrite() {
    let disk = Disk::empty();
    let server = disk.start(&format!("{LOGGING} --auto-aof-rewrite-min-size 2kb"));
    let mut client = server.client();
    (0..50).for_each(|_| drop(client.call("INCR n")));
    assert_eq!(client.info("aof_rewrites"), "0");
    (0..50).for_each(|_| drop(client.call("INCR n")));
    client.wait_for_info("aof_rewrites", "1");
    finish_rewrite(&mut client);
    assert!(client.info("aof_current_size").parse::<u32>().unwrap() < 1000);
}

#[test]
fn config_set_switches_the_log_on_and_off() {
    let disk = Disk::empty();
    let server = disk.start("");
    let mut client = server.client();
    client.check("INCR n => 1\nCONFIG SET appendonly yes => +OK\nINCR n => 2");
    finish_rewrite(&mut client);
    client.check("CONFIG SET appendonly no => +OK\nINCR n => 3");
    disk.start(LOGGING).client().check("GET n => \"2\"");

    // The snapshot waits for the transaction's end, and the older files do not come back.
    client.send_raw(&logged(
        "MULTI; INCR n; CONFIG SET appendonly yes; INCR n; BGSAVE; EXEC; INCR n",
    ));
    (0..5).for_each(|_| drop(client.read()));
    client.check("=> [4, +OK, 5, +Background saving scheduled]\n=> 6");
    finish_rewrite(&mut client);
    client.check("INCR n => 7");
    drop(server);
    disk.start(LOGGING).client().check("GET n => \"7\"");
}

#[test]
fn a_snapshot_or_a_lone_log_becomes_the_first_base() {
    let disk = Disk::empty();
    disk.start("")
        .client()
        .check("SET from snapshot => +OK\nSAVE => +OK");
    disk.start(LOGGING).client().check("APPEND from + => 9");
    disk.start(LOGGING)
        .client()
        .check("GET from => \"snapshot+\"");

    std::fs::remove_dir_all(disk.path("appendonlydir")).unwrap();
    let redis_forms = "set from log; HSETEX h KEEPTTL FIELDS 1 f 2.5; SCRIPT LOAD return;
        XADD s MAXLEN = 1 LIMIT 5 1-1 f v; XADD s MINID = 2-0 LIMIT 5 2-1 f v;
        XADD s 3-1 f v; XTRIM s MINID = 3-0 LIMIT 5";
    disk.write(
        "appendonly.aof",
        [b"#TS:1700000000\r\n", &logged(redis_forms)[..]].concat(),
    );
    disk.start(LOGGING).client().check("APPEND from + => 4");
    disk.start(LOGGING)
        .client()
        .check("GET from => \"log+\"\nHGET h f => \"2.5\"\nXLEN s => 1");
}

#[test]
fn two_servers_cannot_share_a_folder() {
    let disk = Disk::empty();
    let _first = disk.start(LOGGING);
    assert_contains(
        &disk.refusal(LOGGING),
        "appendonlydir: another server has locked it",
    );
    let second = disk.start("");
    let mut client = second.client();
    for command in ["CONFIG SET appendonly yes", "BGREWRITEAOF"] {
        assert_contains(client.call(command).text(), "another server has locked it");
    }
    client.check("CONFIG GET appendonly => [\"appendonly\", \"no\"]\nSET key value => +OK");
}

#[test]
fn the_names_can_be_chosen_but_are_not_paths() {
    let disk = Disk::empty();
    let flags = format!("{LOGGING} --appenddirname logs --appendfilename é.aof --dbfilename data");
    disk.start(&flags)
        .client()
        .check("INCR n => 1\nSAVE => +OK");
    assert_eq!(
        disk.names(),
        [
            "data",
            "logs/é.aof.1.base.rdb",
            "logs/é.aof.1.incr.aof",
            "logs/é.aof.manifest"
        ]
    );
    disk.start(&flags).client().check("INCR n => 2");
    assert_contains(&disk.refusal("--dbfilename ../data"), "just a name");
}

#[test]
fn the_log_opens_under_a_lower_limit_on_strings() {
    let disk = Disk::empty();
    disk.start(LOGGING).client().check(
        "SETRANGE a 2000000 x => 2000001
        APPEND a y => 2000002
        SETBIT b 16000000 1 => 0
        BITFIELD c SET u8 16000000 1 => [0]",
    );
    let server = disk.start(&format!("{LOGGING} --proto-max-bulk-len 1mb"));
    server.client().check(
        "STRLEN a => 2000002
        EXISTS b c => 2
        APPEND a z => -ERR string exceeds...",
    );
}

#[test]
fn dir_cannot_move_away_from_the_log() {
    let (old, new) = (Disk::empty(), Disk::empty());
    let server = old.start(&format!("{LOGGING} --enable-protected-configs yes"));
    let (mut client, path) = (server.client(), new.path(""));
    let enter = ["CONFIG", "SET", "dir", path.to_str().unwrap()];
    assert_contains(client.call_words(enter).text(), "turn appendonly off first");
    client.check("CONFIG SET dir . => +OK\nINCR n => 1\nCONFIG SET appendonly no => +OK");
    assert_eq!(client.call_words(enter).text(), "OK");
    client.check("CONFIG SET appendonly yes => +OK\nINCR n => 2");
    finish_rewrite(&mut client);
    drop(server);
    new.start(LOGGING).client().check(r#"GET n => "2""#);
}

#[test]
fn one_command_does_not_log_a_long_key_over_and_over() {
    let (disk, key) = (Disk::empty(), "k".repeat(50_000));
    let server = disk.start(LOGGING);
    let mut client = server.client();
    let members = Vec::from_iter((0..8000).map(|member| member.to_string()));
    client.call(&format!("SADD {key} {}", members.join(" ")));
    let check_growth = |client: &mut Client, command: String| {
        let before = disk.read(FIRST_INCREMENT).len();
        assert!(!client.call(&command).is_error());
        assert!(disk.read(FIRST_INCREMENT).len() - before < 3 * key.len());
    };
    check_growth(&mut client, format!("SPOP {key} 8000"));

    client.check("XGROUP CREATE s g 0 MKSTREAM => +OK");
    for id in 1..=20 {
        client.call(&format!("XADD s {id} f v"));
        client.call(&format!("XCLAIM s g a 0 {id} FORCE RETRYCOUNT {id}"));
    }
    client.check(&format!("XADD s 21 f v => \"21-0\"\nRENAME s {key} => +OK"));
    for command in [
        format!("XREADGROUP GROUP g a STREAMS {key} 0"),
        format!("XAUTOCLAIM {key} g b 0 0 JUSTID"),
        format!("XAUTOCLAIM {key} g c 0 0"),
        format!("XCLAIM {key} g d 0 1 1 2 3 4 5 21 FORCE"),
    ] {
        check_growth(&mut client, command);
    }
    let mentions = "s ".repeat(2000) + &"0 ".repeat(2000);
    let reply = client.call(&format!("XREADGROUP GROUP {key} a STREAMS {mentions}"));
    assert_contains(reply.text(), "names are too long for so many streams");

    let data = Dataset::read(&mut client);
    drop(server);
    data.assert_same(&Dataset::read(&mut disk.start(LOGGING).client()));
}

#[test]
fn timestamps_go_before_commands_and_are_passed_over_when_loading() {
    let disk = Disk::empty();
    let server = disk.start(&format!("{ALWAYS} --aof-timestamp-enabled yes"));
    let mut client = server.client();
    let seconds = |client: &mut Client| client.call("TIME").items()[0].text().to_owned();
    let (before, _, after) = (
        seconds(&mut client),
        client.call("INCR n"),
        seconds(&mut client),
    );
    let text = String::from_utf8(disk.read("appendonlydir/appendonly.aof.1.incr.aof")).unwrap();
    let (stamp, rest) = text
        .strip_prefix("#TS:")
        .unwrap()
        .split_once("\r\n")
        .unwrap();
    assert!((&*before..=&*after).contains(&stamp));
    assert_eq!(rest.as_bytes(), logged("SELECT 0; INCR n"));
    drop(server);
    disk.start(ALWAYS).client().check("INCR n => 2");
}
