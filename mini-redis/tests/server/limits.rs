//! Requests that are large, or that ask for much.

use std::io::Write;

use crate::support::{Client, Server, encode};

const MIB: usize = 1 << 20;

fn number(client: &mut Client, field: &str) -> usize {
    client.info(field).parse().unwrap()
}

#[test]
fn an_announced_length_takes_no_memory_before_its_bytes_come() {
    let server = Server::start(&[]);
    let mut other = server.client();
    let before = number(&mut other, "used_memory");
    let _announcers = ["*2147483647\r\n$1\r\na", "*1\r\n$536870912\r\nabc"].map(|start| {
        let mut client = server.client();
        client.check("PING => +PONG");
        client.send_raw(format!("PING\r\n{start}").as_bytes());
        client.check("=> +PONG");
        client.send_raw(b"\r\n");
        other.check("PING => +PONG");
        client
    });
    assert_eq!(number(&mut other, "connected_clients"), 3);
    assert!(number(&mut other, "used_memory") < before + MIB);
}

#[test]
fn large_keys_and_items_work_in_every_type() {
    let server = Server::start(&[]);
    let mut client = server.client();
    for len in [32 * 1024 - 1, 32 * 1024, 3 * MIB] {
        let [key, item] = ["k", "v"].map(|letter| letter.repeat(len));
        let (key, item) = (&*key, &*item);
        for (write, read) in [
            (&["SET", key, item][..], &["GETDEL", key][..]),
            (&["RPUSH", key, item], &["LPOP", key]),
            (&["SADD", key, item], &["SPOP", key]),
            (&["ZADD", key, "1", item], &["ZRANDMEMBER", key]),
            (&["HSET", key, item, item], &["HGET", key, item]),
        ] {
            client.call_words(write);
            assert!(client.call_words(read).text() == item, "{}", write[0]);
            client.call_words(["DEL", key]);
        }
    }
}

#[test]
fn whatever_a_client_makes_the_server_hold_counts_as_its_input() {
    let server = Server::start(&["--client-query-buffer-limit", "1mb"]);
    let mut other = server.client();
    let with_names = |command: &str| -> Vec<u8> {
        let request = |number| encode([command, &format!("{number:01000}")]);
        (0..2_000).flat_map(request).collect()
    };
    let requests = [
        encode(["SET", "k", &"v".repeat(2 * MIB)]),
        encode(std::iter::repeat_n("", 200_000)),
        [encode(["MULTI"]), with_names("GET")].concat(),
        [encode(["BLPOP", "k", "0"]), with_names("GET")].concat(),
        with_names("WATCH"),
        with_names("SUBSCRIBE"),
    ];
    for (index, request) in requests.iter().enumerate() {
        let client = server.client();
        // The server may close before all of it is sent.
        let _ = client.stream().write_all(request);
        let closed = (index + 1).to_string();
        other.wait_for_info("client_query_buffer_limit_disconnections", &closed);
        other.wait_for_info("connected_clients", "1");
    }
    other.check("DBSIZE => 0 \n PUBSUB CHANNELS => []");
}

/// Each reply holds its own version of the string.
#[test]
fn the_output_limit_stops_a_pipeline_that_reads_and_changes_a_large_string() {
    let server = Server::start(&["--client-output-buffer-limit", "normal 8mb 0 0"]);
    let (mut other, mut client) = (server.client(), server.client());
    other.check("SETRANGE k 3999999 x => 4000000");
    client.send_raw(&b"GET k\r\nAPPEND k x\r\n".repeat(200));
    other.wait_for_info("client_output_buffer_limit_disconnections", "1");
    assert!(other.call("STRLEN k").integer() < 4_000_020);
}

#[test]
fn too_large_a_reply_is_an_error_only_if_nothing_has_changed() {
    let server = Server::start(&["--client-output-buffer-limit", "normal 8gb 0 0"]);
    let (mut other, mut client) = (server.client(), server.client());
    let mget = |count| format!("MGET{}", " k".repeat(count));
    client.check("SETRANGE k 1048575 x => 1048576");
    client.check(&format!("{} => -ERR reply is too large", mget(4097)));

    client.check(&format!("MULTI => +OK \n {} => +QUEUED", mget(4096)));
    client.check("GETDEL k => +QUEUED \n SET last 1 => +QUEUED \n EXEC");
    other.wait_for_info("client_output_buffer_limit_disconnections", "1");
    assert_eq!(client.read_to_end(), b"");
    other.check(r#"KEYS * => ["last"]"#);
}

#[test]
fn a_pattern_has_a_longest_length() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check("SADD s a => 1 \n HSET h a 1 => 1 \n ZADD z 1 a => 1");
    for command in [
        "KEYS",
        "SCAN 0 MATCH",
        "SSCAN s 0 MATCH",
        "HSCAN h 0 MATCH",
        "ZSCAN z 0 MATCH",
        "CONFIG GET",
        "COMMAND LIST FILTERBY PATTERN",
        "PUBSUB CHANNELS",
        "PSUBSCRIBE",
    ] {
        let command = format!("{command} {}", "?".repeat(4096));
        client.check(&format!(
            "{command}? => -ERR pattern is longer than 4096 bytes"
        ));
        client.check(&format!("{command} => [..."));
    }
}

/// Backtracking would take eight billion steps.
#[test]
fn the_longest_pattern_gets_through_a_large_key() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let (pattern, key) = (
        format!("*{}b", "a?".repeat(2047)),
        "a".repeat(2 * MIB) + "b",
    );
    client.call_words(["SET", &key, "v"]);
    assert_eq!(client.call_words(["KEYS", &pattern]).items().len(), 1);
}

#[test]
fn a_consumers_name_has_a_longest_length() {
    let server = Server::start(&[]);
    let mut client = server.client();
    client.check("XGROUP CREATE s g 0 MKSTREAM => +OK");
    for command in [
        "XGROUP CREATECONSUMER s g NAME",
        "XREADGROUP GROUP g NAME STREAMS s >",
        "XCLAIM s g NAME 0 1",
        "XAUTOCLAIM s g NAME 0 0",
    ] {
        let [longest, longer] = [4096, 4097].map(|len| command.replace("NAME", &"c".repeat(len)));
        assert!(!client.call(&longest).is_error());
        client.check(&format!(
            "{longer} => -ERR consumer name is longer than 4096 bytes"
        ));
    }
}

#[test]
fn strangers_cannot_fill_the_log() {
    let server = Server::start(&["--requirepass", "secret"]);
    for _ in 0..30 {
        let mut client = server.client();
        client.send_raw(b"POST / HTTP/1.1\r\n");
        assert_eq!(client.read_to_end(), b"");
    }
    assert_eq!(server.log().matches("which sent HTTP").count(), 10);
    assert!(server.log().contains("no more of these"));
}

#[test]
fn naming_a_large_key_many_times_does_not_multiply_the_work() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let repeated = |name: &str, count| format!(" {name}").repeat(count);
    let missing: String = (0..50_000).map(|number| format!(" m{number}")).collect();
    client.check("SETBIT b 7999999 1 => 0");
    for (operator, sources, ones) in [
        ("AND", repeated("b", 50_000), 1),
        ("OR", repeated("b", 50_000), 1),
        ("XOR", repeated("b", 50_000), 0),
        ("XOR", repeated("b", 50_001), 1),
        ("AND", format!(" b{missing}"), 0),
        ("OR", format!(" b{missing}"), 1),
    ] {
        client.check(&format!("BITOP {operator} d{sources} => 1000000"));
        assert_eq!(client.call("BITCOUNT d").integer(), ones);
    }

    client.check(&format!("SADD s{missing} => 50000"));
    for command in ["SUNIONSTORE", "SINTERSTORE"] {
        client.check(&format!("{command} d{} => 50000", repeated("s", 50_000)));
    }

    client.check("ZADD z 1 a => 1");
    for command in ["ZUNIONSTORE d", "ZINTER", "ZDIFF", "ZINTERCARD"] {
        let error = "-ERR an input key is named more than 100 times";
        client.check(&format!("{command} 101{} => {error}", repeated("z", 101)));
    }
    let sources = repeated("z", 100);
    client.check(&format!(
        r#"ZUNION 100{sources} WITHSCORES => ["a", "100"]"#
    ));
}

#[test]
fn data_outlives_any_change_of_the_packing_thresholds() {
    let server = Server::start(&[]);
    let mut client = server.client();
    let mut len = 0;
    for limit in ["2147483647", "0", "1", "2147483647", "128"] {
        for directive in [
            "list-max-listpack-size",
            "hash-max-listpack-entries",
            "hash-max-listpack-value",
            "set-max-intset-entries",
            "set-max-listpack-entries",
            "set-max-listpack-value",
            "zset-max-listpack-entries",
            "zset-max-listpack-value",
            "stream-node-max-entries",
            "stream-node-max-bytes",
        ] {
            client.check(&format!("CONFIG SET {directive} {limit} => +OK"));
        }
        // The first round's keys stay, and each round fills new ones past any packed size.
        for round in [0, len + 1] {
            for number in len..len + 80 {
                let item = format!("{number:02000}");
                let expected = if round == 0 { number } else { number - len } + 1;
                client.check(&format!(
                    "LPUSH l{round} {item} => {expected}
                     HSET h{round} {item} {item} => 1
                     HLEN h{round} => {expected}
                     SADD s{round} {item} => 1
                     SCARD s{round} => {expected}
                     ZADD z{round} {number} {item} => 1
                     ZREVRANGE z{round} 0 0 => [\"{item}\"]
                     XADD x{round} * a {item} => \"...
                     XLEN x{round} => {expected}"
                ));
            }
        }
        len += 80;
    }
}
