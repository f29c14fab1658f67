//! maxmemory, and the commands that report on memory.

use std::ops::Range;

use crate::support::{Client, Server, encode, wait_until};

const MIB: usize = 1 << 20;
const OOM: &str = "OOM command not allowed when used memory > 'maxmemory'.";

fn figure(client: &mut Client, field: &str) -> usize {
    client.info(field).parse().unwrap()
}

/// Sets a key for each number, and returns how many were refused.
fn fill(client: &mut Client, numbers: Range<usize>, size: usize, options: &[&str]) -> usize {
    let (numbers, value, mut refused) = (Vec::from_iter(numbers), "v".repeat(size), 0);
    for batch in numbers.chunks(100) {
        let set = |number| encode([&["SET", &format!("key:{number}"), &value], options].concat());
        client.send_raw(&batch.iter().flat_map(set).collect::<Vec<_>>());
        for _ in batch {
            let reply = client.read();
            assert!(["OK", OOM].contains(&reply.text()), "{reply}");
            refused += usize::from(reply.text() == OOM);
        }
    }
    refused
}

#[test]
fn every_policy_holds_memory_at_the_limit() {
    for policy in "allkeys-lru allkeys-lfu allkeys-random volatile-lru volatile-lfu volatile-random volatile-ttl".split(' ') {
        let server = Server::start(&["--maxmemory", "3mb", "--maxmemory-policy", policy]);
        let mut client = server.client();
        assert_eq!(fill(&mut client, 0..10_000, 1000, &["EX", "100000"]), 0);
        let used = figure(&mut client, "used_memory");
        assert!(used.abs_diff(3 * MIB) < MIB / 8, "{policy}: {used}");
        let held = client.call("DBSIZE").integer() as usize;
        assert!(held > 2_000, "{policy}: {held}");
        assert!(figure(&mut client, "evicted_keys") >= 10_000 - held);
        assert_eq!(client.info("maxmemory_policy"), policy);
    }
}

#[test]
fn writes_are_refused_when_no_key_may_go() {
    for policy in ["noeviction", "volatile-lru"] {
        let server = Server::start(&["--maxmemory", "2mb", "--maxmemory-policy", policy]);
        let mut client = server.client();
        let refused = fill(&mut client, 0..4_000, 1000, &[]);
        assert!((2_000..3_000).contains(&refused), "{refused}");
        assert_eq!(client.call("DBSIZE").integer() as usize, 4_000 - refused);
        client.check("STRLEN key:0 => 1000\nFLUSHALL ASYNC => +OK\nSET a 1 => +OK");
    }
}

#[test]
fn a_transaction_is_refused_whole() {
    let server = Server::start(&[]);
    let (mut client, mut admin) = (server.client(), server.client());
    client.check("SET a 1 => +OK\nMULTI => +OK\nSET a 2 => +QUEUED");
    admin.check("CONFIG SET maxmemory 1 => +OK");
    client.check(&format!(
        r#"
        EXEC => -EXECABORT Transaction discarded because of: {OOM}
        MULTI => +OK
        SET a 3 => -{OOM}
        EXEC => -EXECABORT Transaction discarded because of previous errors.
        MULTI => +OK
        GET a => +QUEUED
        DEL a => +QUEUED
        EXEC => ["1", 1]
        CONFIG SET maxmemory 0 => +OK
        SET a 4 => +OK
        "#
    ));
}

#[test]
fn an_eviction_is_announced() {
    let server = Server::start(&[
        "--maxmemory-policy",
        "allkeys-random",
        "--notify-keyspace-events",
        "Ee",
    ]);
    let (mut subscriber, mut watcher) = (server.client(), server.client());
    subscriber.check("SUBSCRIBE __keyevent@2__:evicted => [...");
    watcher.check("SELECT 2 => +OK\nSET a 1 => +OK\nWATCH a => +OK");
    server.client().check("CONFIG SET maxmemory 1 => +OK");
    subscriber.check(r#"=> ["message", "__keyevent@2__:evicted", "a"]"#);
    watcher.check("MULTI => +OK\nEXEC => nil-array");
}

#[test]
fn nothing_is_evicted_during_a_pause() {
    Server::start(&["--maxmemory-policy", "allkeys-lru"])
        .client()
        .check(
            r#"
        SET a 1 => +OK
        CLIENT PAUSE 1000000 WRITE => +OK
        CONFIG SET maxmemory 1 => +OK
        GET a => "1"
        CLIENT UNPAUSE => +OK
        GET a => nil
        "#,
        );
}

#[test]
fn a_lowered_limit_is_reached_without_refusing_writes() {
    let server = Server::start(&["--maxmemory-policy", "allkeys-lru"]);
    let mut client = server.client();
    fill(&mut client, 0..50_000, 200, &[]);
    client.check("CONFIG SET maxmemory 2mb => +OK");
    assert_eq!(fill(&mut client, 50_000..51_000, 200, &[]), 0);
    wait_until("memory is at the limit", || {
        figure(&mut client, "used_memory") < 2 * MIB + MIB / 8
    });
    assert!(client.call("DBSIZE").integer() > 3_000);
}

#[test]
fn values_freed_in_the_background_cost_no_other_keys() {
    let server = Server::start(&["--maxmemory-policy", "allkeys-random"]);
    let mut client = server.client();
    fill(&mut client, 0..8, 8 * MIB, &[]);
    client.check("CONFIG SET maxmemory 45mb => +OK");
    wait_until("the values are freed", || {
        figure(&mut client, "used_memory") < 45 * MIB
    });
    // Only the allocator's rounding decides between these.
    assert!((4..=5).contains(&client.call("DBSIZE").integer()));
}

#[test]
fn used_memory_agrees_with_memory_usage_and_comes_back() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let before = figure(&mut client, "used_memory");
    fill(&mut client, 10_000..30_000, 300, &[]);
    let each = (figure(&mut client, "used_memory") - before) / 20_000;
    let usage = client.call("MEMORY USAGE key:10000 SAMPLES 0").integer() as usize;
    assert!(
        usage > 309 && usage.abs_diff(each) < 20,
        "{usage} and {each}"
    );
    client.check(
        r#"
        MEMORY USAGE missing => nil
        MEMORY USAGE key:10000 SAMPLES -1 => -ERR syntax error
        MEMORY USAGE key:10000 SAMPLES => -ERR syntax error
        MEMORY STATS => ["peak.allocated", ...
        FLUSHALL ASYNC => +OK
        MEMORY PURGE => +OK
        "#,
    );
    wait_until("the keys are freed", || {
        figure(&mut client, "used_memory") < before + MIB / 4
    });
    assert!(figure(&mut client, "used_memory_rss") > before);
}

#[test]
fn an_idle_server_returns_what_deleted_keys_held() {
    let server = Server::start(&[]);
    let mut client = server.client();
    fill(&mut client, 0..300, MIB, &[]);
    client.wait_for_cron();
    let full = figure(&mut client, "used_memory_rss");
    client.check("FLUSHALL => +OK");
    wait_until("the system has most of it back", || {
        figure(&mut client, "used_memory_rss") < full / 2
    });
}

#[test]
fn object_reports_what_the_policy_tracks() {
    let server = Server::start(&["--lfu-log-factor", "0", "--lfu-decay-time", "0"]);
    let mut client = server.client();
    client.check(
        "SET old 1 => +OK\nOBJECT FREQ old => -ERR An LFU maxmemory policy is not selected...",
    );
    // Asking is not a use, or this would never end.
    wait_until("the key is idle", || {
        client.call("OBJECT IDLETIME old").integer() > 0
    });
    client.check(
        r#"
        CONFIG SET maxmemory-policy allkeys-lfu => +OK
        OBJECT IDLETIME old => -ERR An LFU maxmemory policy is selected...
        OBJECT FREQ a => nil
        SET a 1 => +OK
        OBJECT FREQ a => 5
        GET a => "1"
        EXISTS a => 1
        OBJECT FREQ a => 6
        SET a 2 => +OK
        OBJECT FREQ a => 7
        RENAME a b => +OK
        "#,
    );
    assert!(client.call("OBJECT FREQ b").integer() >= 7);
}
