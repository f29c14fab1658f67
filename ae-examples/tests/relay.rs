//! Puts the relay example between two standard sockets.

mod support;

use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;
use std::thread;

use support::{HANG_GUARD, Server};

/// The relay, its client, and the server's end.
fn start() -> (Server, TcpStream, TcpStream) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let mut command = Command::new(env!("CARGO_BIN_EXE_relay"));
    let relay = Server::spawn(command.args(["localhost", &port, "0"]));
    let (client, server) = (relay.connect().into_inner(), listener.accept().unwrap().0);
    server.set_read_timeout(Some(HANG_GUARD)).unwrap();
    (relay, client, server)
}

#[test]
fn a_large_answer_comes_back_after_the_end_of_the_question() {
    let (_relay, mut client, mut server) = start();
    client.write_all(b"question").unwrap();
    client.shutdown(Shutdown::Write).unwrap();
    assert_eq!(io::read_to_string(&server).unwrap(), "question");

    // More than the output limit, so it arrives only if the relay holds the server back.
    const ANSWER: u64 = 100 << 20;
    let answering = thread::spawn(move || io::copy(&mut io::repeat(7).take(ANSWER), &mut server));
    assert_eq!(io::copy(&mut client, &mut io::sink()).unwrap(), ANSWER);
    answering.join().unwrap().unwrap();
}

#[test]
fn an_early_answer_arrives_and_a_reset_stays_a_reset() {
    let (_relay, mut client, mut server) = start();
    client.write_all(b"upload").unwrap();
    server.peek(&mut [0]).unwrap();
    server.write_all(b"too large").unwrap();
    // With its input unread, closing resets.
    drop(server);
    let mut answer = Vec::new();
    let end = client.read_to_end(&mut answer).unwrap_err();
    assert_eq!(
        (&answer[..], end.kind()),
        (&b"too large"[..], ErrorKind::ConnectionReset)
    );
}

#[test]
fn the_guide_lists_the_relay_as_it_is() {
    let listing = format!(
        "```rust,no_run\n{}```\n",
        include_str!("../src/bin/relay.rs")
    );
    assert!(include_str!("../../docs/ae/guide.md").contains(&listing));
}
