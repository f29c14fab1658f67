//! Memory and work in hard times, as far as they can be told without a clock.

use std::io::Write;

use crate::persistence::faults::Faults;
use crate::support::{Client, Dataset, Disk, Server, encode, wait_until};

const MIB: usize = 1 << 20;

fn start(flags: &str) -> Server {
    let flags = format!("--enable-debug-command yes {flags}");
    Server::start(&Vec::from_iter(flags.split_whitespace()))
}

fn figure(client: &mut Client, field: &str) -> usize {
    client.info(field).parse().unwrap()
}

/// A field of the server's `status` in `/proc`, in bytes.
fn memory(server: &Server, field: &str) -> usize {
    let kibibytes = server.threads()[0].status(field);
    kibibytes.trim_end_matches(" kB").parse::<usize>().unwrap() << 10
}

fn pipe(client: &mut Client, requests: impl Iterator<Item = String>) {
    for batch in Vec::from_iter(requests).chunks(200) {
        client.send_raw(&Vec::from_iter(
            batch.iter().flat_map(|it| encode(it.split(' '))),
        ));
        batch
            .iter()
            .for_each(|it| assert!(!client.read().is_error(), "{it}"));
    }
}

#[test]
fn reads_leave_keys_untouched_while_a_child_shares_them() {
    let (faults, disk) = (Faults::new(), Disk::empty());
    let server = faults.start(
        &disk,
        "--maxmemory-policy allkeys-lfu --lfu-log-factor 0 --lfu-decay-time 0",
    );
    let mut client = server.client();
    faults.turn_on("sync-waits", "temp");
    client.check("SET k 1 => +OK\nBGSAVE => +Back...\nSTRLEN k => 1\nOBJECT FREQ k => 5");
    faults.turn_off("sync-waits");
    client.wait_for_info("rdb_bgsave_in_progress", "0");
    client.check("STRLEN k => 1\nOBJECT FREQ k => 6");
}

#[test]
fn what_another_thread_has_freed_goes_back_to_the_system() {
    let server = start("");
    let (mut client, empty) = (server.client(), memory(&server, "VmRSS"));
    client.check("DEBUG POPULATE 60000 key 1000 => +OK");
    assert!(memory(&server, "VmRSS") > empty + 50 * MIB);
    client.check("FLUSHALL ASYNC => +OK");
    wait_until("it is returned", || {
        memory(&server, "VmRSS") < empty + 12 * MIB
    });
}

#[test]
fn a_long_reply_takes_little_more_than_its_size() {
    let server = start("");
    let mut client = server.client();
    let item = "v".repeat(10_000);
    pipe(&mut client, (0..4000).map(|_| format!("RPUSH list {item}")));
    let before = memory(&server, "VmHWM");
    assert_eq!(client.call("LRANGE list 0 -1").items().len(), 4000);
    assert!(memory(&server, "VmHWM") - before < 44_000_000);
}

#[test]
fn a_reply_that_repeats_one_string_past_the_limit_is_refused_in_little_memory() {
    let server = start("");
    let (mut client, value) = (server.client(), "v".repeat(30_000));
    client.check(&format!(
        "SET s {value} => +OK\nHSET h f {value} => 1\nSADD set {value} => 1"
    ));
    let before = memory(&server, "VmHWM");
    let (keys, fields) = ("s ".repeat(40_000), "f ".repeat(40_000));
    for request in [
        format!("MGET {keys}"),
        format!("HMGET h {fields}"),
        "SRANDMEMBER set -40000".into(),
    ] {
        assert_eq!(client.call(&request).to_string(), "-ERR reply is too large");
    }
    assert!(memory(&server, "VmHWM") - before < 24 * MIB);
    assert_eq!(client.call("SRANDMEMBER set -300").items().len(), 300);
}

#[test]
fn the_largest_clients_go_before_any_key_does() {
    let server = start("--maxmemory 30mb --maxmemory-policy allkeys-lru --maxmemory-clients 20%");
    let (mut admin, mut small, mut spared) = (server.client(), server.client(), server.client());
    admin.check("DEBUG POPULATE 10000 key 1000 => +OK");
    let request = encode(["SET", "large", &"v".repeat(1_000_000)]);
    let (half, rest) = request.split_at(500_000);
    spared.check("CLIENT NO-EVICT on => +OK");
    spared.send_raw(half);
    let slow = Vec::from_iter((0..60).map(|_| server.client()));
    for client in &slow {
        // It may be evicted before it has sent this much.
        let _ = client.stream().write_all(half);
        small.check("PING => +PONG");
    }
    wait_until("most have gone", || {
        figure(&mut admin, "evicted_clients") >= 54
    });
    spared.send_raw(rest);
    spared.check("=> +OK");
    assert_eq!(figure(&mut admin, "evicted_keys"), 0);
    admin.check(r#"CONFIG GET maxmemory-clients => ["maxmemory-clients", "20%"]"#);
}

#[test]
fn a_large_value_is_freed_in_the_background_however_it_goes_unless_that_is_turned_off() {
    let server = start("");
    let mut client = server.client();
    let fields = Vec::from_iter((0..600).map(|it| format!("{it} v"))).join(" ");
    for (directive, request) in [
        ("user-del", "DEL large"),
        ("server-del", "SET large 1"),
        ("server-del", "RENAME small large"),
        ("server-del", "COPY small large REPLACE"),
        ("server-del", "SUNIONSTORE large missing"),
        ("server-del", "BITOP NOT large small"),
        ("expire", "PEXPIREAT large 1"),
        ("expire", "PEXPIRE large 1"),
        ("user-flush", "FLUSHDB"),
    ] {
        for is_lazy in ["yes", "no"] {
            client.check(&format!(
                "FLUSHALL SYNC => +OK\nCONFIG SET lazyfree-lazy-{directive} {is_lazy} => +OK
                HSET large {fields} => 600\nSET small 1 => +OK\nCONFIG RESETSTAT => +OK"
            ));
            assert!(!client.call(request).is_error());
            wait_until("it has gone", || client.call("TYPE large").text() != "hash");
            client.wait_for_info("lazyfree_pending_objects", "0");
            let was_lazy = figure(&mut client, "lazyfreed_objects") > 0;
            assert_eq!(was_lazy, is_lazy == "yes", "{request}");
        }
    }
}

#[test]
fn defragmenting_returns_memory_and_changes_no_value() {
    let server = start(
        "--active-defrag-ignore-bytes 1mb --active-defrag-cycle-min 75 --active-defrag-cycle-max 75",
    );
    let (mut client, empty, pad) = (server.client(), memory(&server, "VmRSS"), "v".repeat(900));
    let kinds = [
        ("SET", "DEL", " v"),
        ("HSET h", "HDEL h", " v"),
        ("SADD s", "SREM s", ""),
        ("ZADD z 1", "ZREM z", ""),
    ];
    for (add, _, value) in kinds {
        pipe(
            &mut client,
            (0..10_000).map(|it| format!("{add} {it}{pad}{value}")),
        );
    }
    pipe(
        &mut client,
        (0..500).flat_map(|it| [format!("RPUSH l {it}{pad}"), format!("XADD x * f {pad}")]),
    );
    for (_, remove, _) in kinds {
        let doomed = (0..10_000).filter(|it| it % 10 > 0);
        pipe(&mut client, doomed.map(|it| format!("{remove} {it}{pad}")));
    }
    client.check(&format!(
        "EXPIRE 0{pad} 100000 => 1\nHEXPIRE h 100000 FIELDS 1 0{pad} => [1]"
    ));
    let before = Dataset::read(&mut client);
    assert!(memory(&server, "VmRSS") > empty + 36 * MIB);
    client.check("CONFIG SET activedefrag yes => +OK");
    wait_until("it is returned", || {
        memory(&server, "VmRSS") < empty + 20 * MIB
    });
    assert!(figure(&mut client, "active_defrag_hits") > 3000);
    before.assert_same(&Dataset::read(&mut client));
}

#[test]
fn randomkey_searches_only_so_far_among_expired_keys() {
    let server = start("");
    let mut client = server.client();
    client.check("DEBUG SET-ACTIVE-EXPIRE 0 => +OK");
    for (count, has_answer) in [(400, false), (600, true)] {
        pipe(&mut client, (0..count).map(|it| format!("SET {it} 1 PX 1")));
        wait_until("they expire", || client.call("KEYS *").items().is_empty());
        assert_eq!(client.call("RANDOMKEY").to_string() != "nil", has_answer);
    }
}

#[cfg(feature = "scripts")]
#[test]
fn lua_tells_long_strings_apart_by_every_byte() {
    // Keys whose hashes collide come out of a table in the order that they went in, or its reverse.
    let script = "local t, last, turns, was_rising = {}, 0, 0, true
        for i = 100, 999 do t[string.rep('x', 1001) .. i .. string.rep('x', 1000)] = i end
        for _, i in pairs(t) do
            if (i > last) ~= was_rising then turns = turns + 1 end
            was_rising, last = i > last, i
        end
        return turns";
    let server = start("");
    assert!(server.client().call_words(["EVAL", script, "0"]).integer() > 200);
}
