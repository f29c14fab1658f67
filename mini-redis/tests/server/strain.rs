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
fn randomkey_searches_only_so_far_among_expired_keys_that_cannot_be_removed() {
    let server = start("");
    let mut client = server.client();
    client.check("DEBUG SET-ACTIVE-EXPIRE 0 => +OK");
    for (count, has_answer) in [(400, false), (600, true)] {
        pipe(&mut client, (0..count).map(|it| format!("SET {it} 1 PX 1")));
        wait_until("they expire", || client.call("KEYS *").items().is_empty());
        client.check("CLIENT PAUSE 60000 WRITE => +OK");
        assert_eq!(client.call("RANDOMKEY").to_string() != "nil", has_answer);
        client.check("CLIENT UNPAUSE => +OK");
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

#[test]
fn garbage_whose_size_is_misjudged_costs_no_refusal() {
    let server = start("");
    let mut client = server.client();
    pipe(
        &mut client,
        (0..5000).map(|field| format!("HSET h {field} v")),
    );
    (server.client()).call_words(["HSET", "h", "large", &"x".repeat(20 * MIB)]);
    client.wait_for_info("connected_clients", "1");
    client.check("CONFIG SET maxmemory 10mb => +OK");
    client.send_raw(b"DEL h\r\nSET a 1\r\n");
    client.check("=> 1 \n => +OK");
}

#[test]
fn a_client_that_is_evicted_runs_nothing_more() {
    let server = start("--maxmemory-clients 1mb");
    let (mut client, mut greedy) = (server.client(), server.client());
    client.check("CLIENT NO-EVICT on => +OK \n SETRANGE k 30000 x => 30001");
    greedy.send_raw(format!("MGET{}\r\nINCR n\r\n", " k".repeat(1000)).as_bytes());
    client.wait_for_info("evicted_clients", "1");
    client.check("GET n => nil");
}

#[test]
fn a_header_fits_wherever_a_chunk_of_the_reply_ends() {
    let server = start("");
    let mut client = server.client();
    for len in (261_020..261_120).step_by(5) {
        client.call("DEL x");
        client.call_words(["XADD", "x", "1-1", "f", &"v".repeat(len)]);
        client.check("XGROUP CREATE x g 0 => +OK \n XREADGROUP GROUP g a STREAMS x > => [...");
        client.check(r#"XAUTOCLAIM x g b 0 0 => ["0-0", [["1-1", ["f", "vvv..."#);
    }
}

#[test]
fn randomkey_finds_the_one_live_key_among_expired_ones() {
    let server = start("");
    let mut client = server.client();
    client.check("DEBUG SET-ACTIVE-EXPIRE 0 => +OK \n SET live 1 => +OK");
    pipe(
        &mut client,
        (0..5000).map(|key| format!("SET {key} v PX 1")),
    );
    wait_until("the last has expired", || {
        client.call("EXISTS 4999").integer() == 0
    });
    (0..5).for_each(|_| client.check("RANDOMKEY => \"live\""));
}

#[test]
fn what_exec_lets_go_of_does_not_count_against_the_next_request() {
    let server = start("--io-threads 2 --client-query-buffer-limit 1mb");
    let mut client = server.client();
    let set = |len| encode(["SET", "k", &"x".repeat(len)]);
    for _ in 0..5 {
        client.check("MULTI => +OK");
        client.send_raw(&set(700_000));
        client.check("=> +QUEUED");
        client.send_raw(&[encode(["EXEC"]), set(600_000)].concat());
        client.check("=> [+OK] \n => +OK");
    }
}
