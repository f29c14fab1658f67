//! The protocol, byte for byte, with each request sent whole and then a byte at a time.

use std::io::Write;
use std::net::Shutdown;

use crate::support::{Server, encode};

#[derive(Clone, Copy, PartialEq)]
enum Then {
    StaysOpen,
    Closes,
    ClientHalfCloses,
}

use Then::*;

#[track_caller]
fn exchange(server: &Server, request: &[u8], reply: &[u8], then: Then) {
    let mut other = server.client();
    for piece_len in [request.len(), 1.max(request.len() / 100)] {
        other.check("FLUSHALL => +OK");
        let mut client = server.client();
        for piece in request.chunks(piece_len) {
            // The server may have closed already. What it sent is still judged.
            let _ = client.stream().write_all(piece);
            // A round trip on another connection lets the server read this piece on its own.
            other.check("PING => +PONG");
        }
        let mut expected = reply.to_vec();
        match then {
            StaysOpen => {
                client.send("QUIT");
                expected.extend(b"+OK\r\n");
            }
            ClientHalfCloses => client.stream().shutdown(Shutdown::Write).unwrap(),
            Closes => {}
        }
        let received = client.read_to_end();
        let start = |bytes: &[u8]| bytes[..bytes.len().min(200)].escape_ascii().to_string();
        assert!(
            received == expected,
            "{} in pieces of {piece_len} got {}",
            start(request),
            start(&received)
        );
    }
}

#[test]
fn inline_and_empty_requests() {
    let server = Server::start(&[]);
    for (request, reply) in [
        ("PING\n", "+PONG\r\n"),
        ("\r\n  \r\nping\r\n", "+PONG\r\n"),
        ("\r\n*1\r\n$4\r\nPING\r\n", "+PONG\r\n"),
        ("*0\r\n*-1\r\nPING\r\n", "+PONG\r\n"),
        ("ECHO \"\\x41\\n\\q b\"\r\n", "$5\r\nA\nq b\r\n"),
        ("ECHO 'a\\n\\'c'\r\n", "$5\r\na\\n'c\r\n"),
        ("ECHO a\0b\r\n", "$3\r\na\0b\r\n"),
        (
            "*2\r\n$4\r\nECHO\r\n$6\r\n*1\r\n$1\r\n",
            "$6\r\n*1\r\n$1\r\n",
        ),
    ] {
        exchange(&server, request.as_bytes(), reply.as_bytes(), StaysOpen);
    }
}

#[test]
fn a_command_error_leaves_the_connection_open() {
    let server = Server::start(&[]);
    for (request, reply) in [
        (
            "nope a b",
            "-ERR unknown command 'nope', with args beginning with: 'a' 'b' ",
        ),
        ("\"no\\r\\n+OK\"", "-ERR unknown command 'no  +OK'"),
        (
            "CLIENT nope",
            "-ERR unknown subcommand 'nope'. Try CLIENT HELP.",
        ),
        ("GET", "-ERR wrong number of arguments for 'get' command"),
        (
            "CLIENT ID 1",
            "-ERR wrong number of arguments for 'client|id' command",
        ),
        ("HELLO 4", "-NOPROTO unsupported protocol version"),
        (
            "SET k v\r\nEXPIRE k 18446744073709561\r\nEXISTS k",
            "+OK\r\n-ERR invalid expire time in 'expire' command\r\n:1",
        ),
        (
            "INCRBYFLOAT k 0.1\r\nINCRBYFLOAT k 0.2",
            "$3\r\n0.1\r\n$3\r\n0.3",
        ),
    ] {
        let [request, reply] = [request, reply].map(|text| format!("{text}\r\n").into_bytes());
        exchange(&server, &request, &reply, StaysOpen);
    }
}

#[test]
fn a_protocol_error_closes_the_connection() {
    let server = Server::start(&[]);
    let endless = "1".repeat(70_000);
    for (request, reason) in [
        ("ECHO \"abc\r\n", "unbalanced quotes in request"),
        ("ECHO 'a'b\r\n", "unbalanced quotes in request"),
        ("*+1\r\n", "invalid multibulk length"),
        ("*2147483648\r\n", "invalid multibulk length"),
        (&endless, "too big inline request"),
        (&format!("*{endless}"), "too big mbulk count string"),
        (&format!("*1\r\n${endless}"), "too big bulk count string"),
        ("*1\r\n$-1\r\n", "invalid bulk length"),
        ("*1\r\n$536870913\r\n", "invalid bulk length"),
        ("*1\r\n+PING\r\n", "expected '$', got '+'"),
        ("*1\r\n$4\r\nPINGxx", "invalid CRLF in request"),
    ] {
        let reply = format!("-ERR Protocol error: {reason}\r\n");
        exchange(&server, request.as_bytes(), reply.as_bytes(), Closes);
    }
}

#[test]
fn nothing_runs_after_quit_or_http() {
    let server = Server::start(&[]);
    exchange(
        &server,
        b"PING\r\nQUIT\r\nPING\r\n",
        b"+PONG\r\n+OK\r\n",
        Closes,
    );
    exchange(&server, b"CLIENT REPLY OFF\r\nQUIT\r\n", b"", Closes);
    exchange(&server, b"POST / HTTP/1.1\r\nPING\r\n", b"", Closes);
    exchange(&server, b"Host: example\r\nPING\r\n", b"", Closes);
}

#[test]
fn a_client_that_half_closes_gets_every_reply() {
    let server = Server::start(&[]);
    exchange(
        &server,
        b"INCR n\r\nINCR n\r\n",
        b":1\r\n:2\r\n",
        ClientHalfCloses,
    );

    let value = "v".repeat(1_000_000);
    let request = [encode(["SET", "k", &value]), b"GET k\r\n".repeat(20)].concat();
    let reply = "+OK\r\n".to_owned() + &format!("$1000000\r\n{value}\r\n").repeat(20);
    exchange(&server, &request, reply.as_bytes(), ClientHalfCloses);
}
