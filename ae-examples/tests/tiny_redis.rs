//! Talks RESP to the tiny_redis example, and checks the tutorial against its source.

mod support;

use std::io::{ErrorKind, Read, Write};
use std::net::Shutdown;
use std::process::Command;
use std::time::Instant;

use support::{Client, HANG_GUARD, Server, line, say};

const PROGRAM: &str = env!("CARGO_BIN_EXE_tiny_redis");
const SOURCE: &str = include_str!("../src/bin/tiny_redis.rs");
const MIB: usize = 1 << 20;

fn start() -> (Server, Client) {
    let server = Server::start(PROGRAM, &[]);
    let client = server.connect();
    (server, client)
}

fn bulk(text: &str) -> String {
    format!("${}\r\n{text}\r\n", text.len())
}

fn request(args: &[&str]) -> String {
    let bulks: String = args.iter().map(|arg| bulk(arg)).collect();
    format!("*{}\r\n{bulks}", args.len())
}

/// Returns the first line of the reply.
fn ask(client: &mut Client, args: &[&str]) -> String {
    say(client, &request(args));
    line(client)
}

/// Sends `input` and its end, and returns all that comes back.
fn exchange(server: &Server, input: &str) -> String {
    let mut client = server.connect();
    say(&mut client, input);
    client.get_ref().shutdown(Shutdown::Write).unwrap();
    let mut output = String::new();
    client.read_to_string(&mut output).unwrap();
    output
}

/// Returns how many bytes came first. A close that leaves input unread shows as a reset.
fn wait_for_close(client: &mut Client) -> usize {
    let mut rest = Vec::new();
    if let Err(error) = client.read_to_end(&mut rest) {
        assert_eq!(error.kind(), ErrorKind::ConnectionReset);
    }
    rest.len()
}

fn wait_until(mut condition: impl FnMut() -> bool) {
    let give_up_at = Instant::now() + HANG_GUARD;
    while !condition() {
        assert!(Instant::now() < give_up_at, "it never happened");
    }
}

#[test]
fn a_pipeline_is_answered_in_order_and_errors_change_nothing() {
    let (server, _) = start();
    let not_integer = "-ERR value is not an integer or out of range";
    let steps: &[(&[&str], &str)] = &[
        (&["ping"], "+PONG"),
        (&["ECHO", ""], "$0\r\n"),
        (&["GET", "k"], "$-1"),
        (&["SET", "k", "a\r\n\0b"], "+OK"),
        (&["INCR", "k"], not_integer),
        (&["SET", "k", "v", "PX", "0"], "-ERR invalid expire time"),
        (&["SET", "k", "v", "PX", "-1"], "-ERR invalid expire time"),
        (&["SET", "k", "v", "XP", "1"], "-ERR syntax error"),
        (&["SET", "k"], "-ERR wrong number of arguments"),
        (&["NO\r\n+OK"], "-ERR unknown command"),
        (&["GET", "k"], "$5\r\na\r\n\0b"),
        (&["DEL", "k"], ":1"),
        (&["DEL", "k"], ":0"),
        (&["INCR", "k"], ":1"),
        (&["INCR", "k"], ":2"),
        (&["SET", "k", "9223372036854775807"], "+OK"),
        (&["INCR", "k"], not_integer),
    ];
    let input: String = steps.iter().map(|(args, _)| request(args)).collect();
    let output: String = steps.iter().flat_map(|step| [step.1, "\r\n"]).collect();
    assert_eq!(exchange(&server, &input), output);
}

#[test]
fn inline_requests_mix_with_others_and_empty_ones_are_skipped() {
    let (server, _) = start();
    let input = "  set  k\tv \r\n\r\n*0\r\n*1\r\n$4\r\nPING\r\nGET k\nGET unfinished";
    assert_eq!(exchange(&server, input), "+OK\r\n+PONG\r\n$1\r\nv\r\n");
}

#[test]
fn requests_may_arrive_a_byte_at_a_time() {
    let (server, mut client) = start();
    let mut other = server.connect();
    client.get_ref().set_nodelay(true).unwrap();
    for byte in (request(&["SET", "k", "*1\r\n$"]) + "GET k\r\n").bytes() {
        client.get_mut().write_all(&[byte]).unwrap();
        // The round trip gives the server an iteration in which to read that byte alone.
        assert_eq!(ask(&mut other, &["PING"]), "+PONG");
    }
    let lines = [(); 4].map(|()| line(&mut client));
    assert_eq!(lines, ["+OK", "$5", "*1", "$"]);
}

#[test]
fn replies_larger_than_the_sockets_hold_arrive_whole_and_delay_nobody() {
    let (server, mut other) = start();
    let mut random = fastrand::Rng::with_seed(1);
    let value: String = (0..3 * MIB).map(|_| random.alphanumeric()).collect();
    assert_eq!(ask(&mut other, &["SET", "k", &value]), "+OK");
    for half_closes in [false, true] {
        let mut slow = server.connect();
        say(&mut slow, &"GET k\r\n".repeat(8));
        if half_closes {
            slow.get_ref().shutdown(Shutdown::Write).unwrap();
        }
        slow.get_ref().peek(&mut [0]).unwrap();
        assert_eq!(ask(&mut other, &["PING"]), "+PONG");
        let expected = bulk(&value).repeat(8);
        let mut received = vec![0; expected.len()];
        slow.read_exact(&mut received).unwrap();
        assert!(received == expected.as_bytes());
        if half_closes {
            assert_eq!(wait_for_close(&mut slow), 0);
        } else {
            assert_eq!(ask(&mut slow, &["PING"]), "+PONG");
        }
    }
}

#[test]
fn a_client_with_too_much_unsent_output_is_closed() {
    let (server, mut other) = start();
    assert_eq!(ask(&mut other, &["SET", "k", &"x".repeat(MIB)]), "+OK");
    let mut greedy = server.connect();
    say(&mut greedy, &"GET k\r\n".repeat(100));
    assert!(wait_for_close(&mut greedy) < 32 * MIB);
    assert_eq!(ask(&mut other, &["PING"]), "+PONG");
}

#[test]
fn a_deadline_survives_incr_but_not_set() {
    let (_server, mut client) = start();
    say(&mut client, "SET kept 1 PX 50\nSET kept 2\n");
    say(&mut client, "SET later 1 PX 3600000\nSET n 10 px 50\n");
    assert_eq!([(); 4].map(|()| line(&mut client)), ["+OK"; 4]);
    wait_until(|| ask(&mut client, &["INCR", "n"]) == ":1");
    assert_eq!(ask(&mut client, &["INCR", "kept"]), ":3");
    assert_eq!(ask(&mut client, &["INCR", "later"]), ":2");
}

#[test]
fn memory_is_limited_and_cron_frees_keys_that_nobody_looks_up() {
    let (_server, mut client) = start();
    let value = "x".repeat(MIB);
    for key in 0..64 {
        assert_eq!(ask(&mut client, &["SET", &key.to_string(), &value]), "+OK");
    }
    assert!(ask(&mut client, &["SET", "small", "v"]).starts_with("-OOM"));
    // Full again, with a key that only cron can remove.
    assert_eq!(ask(&mut client, &["DEL", "0"]), ":1");
    assert_eq!(ask(&mut client, &["SET", "0", &value, "PX", "1"]), "+OK");
    wait_until(|| ask(&mut client, &["SET", "small", "v"]) == "+OK");
}

#[test]
fn malformed_or_oversized_input_gets_an_error_and_a_close() {
    let (server, mut other) = start();
    let two_large = format!("*2\r\n{}${}\r\n", bulk(&"x".repeat(3 * MIB)), MIB + 1);
    for (input, why) in [
        ("*x\r\n", "invalid multibulk length"),
        ("*-1\r\n", "invalid multibulk length"),
        ("*1025\r\n", "invalid multibulk length"),
        ("*1\r\n$-1\r\n", "invalid bulk length"),
        ("*1\r\n$4194305\r\n", "invalid bulk length"),
        ("*1\r\n$18446744073709551615\r\n", "invalid bulk length"),
        (&two_large, "invalid bulk length"),
        ("*1\r\nPING\r\n", "expected '$'"),
        ("*1\r\n$1\r\nPING\r\n", "expected CRLF"),
        (&"x".repeat(16 << 10), "line too long"),
    ] {
        let mut client = server.connect();
        say(&mut client, &format!("PING\r\n{input}"));
        assert_eq!(line(&mut client), "+PONG");
        assert_eq!(line(&mut client), format!("-ERR Protocol error: {why}"));
        assert_eq!(wait_for_close(&mut client), 0);
    }
    let largest = "x".repeat(4 * MIB - "SETk".len());
    assert_eq!(ask(&mut other, &["SET", "k", &largest]), "+OK");
}

#[test]
fn random_input_does_not_stop_the_server() {
    let (server, mut other) = start();
    let pieces: Vec<_> = "*|$|*2\r\n|$1\r\n|\r\n|\n| | |0|1|-|é|SET |GET |DEL |INCR | PX "
        .split('|')
        .collect();
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let input: String = (0..30).map(|_| *random.choice(&pieces).unwrap()).collect();
        let mut client = server.connect();
        say(&mut client, &input);
        // The server may have closed first.
        let _ = client.get_ref().shutdown(Shutdown::Write);
        wait_for_close(&mut client);
        assert_eq!(ask(&mut other, &["PING"]), "+PONG", "after {input:?}");
    }
}

#[test]
fn it_accepts_again_after_running_out_of_descriptors() {
    let script = r#"ulimit -n 16 && exec "$0" 0"#;
    let server = Server::spawn(Command::new("sh").args(["-c", script, PROGRAM]));
    let mut clients: Vec<_> = (0..20).map(|_| server.connect()).collect();
    let mut last = clients.pop().unwrap();
    for _ in 0..20 {
        // The server accepts one client an iteration, so this takes it to its limit.
        assert_eq!(ask(&mut clients[0], &["PING"]), "+PONG");
    }
    drop(clients);
    assert_eq!(ask(&mut last, &["PING"]), "+PONG");
}

#[test]
fn the_source_stays_within_300_lines() {
    let lines = SOURCE.lines().count();
    assert!(lines <= 300, "it has {lines}");
}

#[test]
fn the_tutorial_quotes_the_source_as_it_is() {
    let unindented = |code: &'static str| code.lines().map(str::trim_start).collect::<Vec<_>>();
    let source = unindented(SOURCE);
    let page = include_str!("../../docs/mini-redis/tutorial.md");
    let blocks: Vec<_> = page.split("```rust\n").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let (code, _) = block.split_once("```").unwrap();
        let excerpt = unindented(code);
        let is_quoted = source.windows(excerpt.len()).any(|lines| lines == excerpt);
        assert!(is_quoted, "this is not in the source:\n{code}");
    }
}
