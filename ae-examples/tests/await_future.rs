//! Talks to the await_future example.

mod support;

use std::io::{self, Write};
use std::net::Shutdown;
use std::thread;

use ae::Interest;

use support::{HANG_GUARD, Server, line, say};

fn start() -> Server {
    Server::start(env!("CARGO_BIN_EXE_await_future"), &[])
}

/// Sends `requests` and half-closes, while it reads all the replies.
fn replies_to(server: &Server, requests: &str) -> String {
    let client = server.connect();
    let mut writer = client.get_ref().try_clone().unwrap();
    thread::scope(|scope| {
        scope.spawn(|| {
            writer.write_all(requests.as_bytes()).unwrap();
            writer.shutdown(Shutdown::Write).unwrap();
        });
        io::read_to_string(client).unwrap()
    })
}

#[test]
fn a_client_that_half_closes_gets_every_reply_in_order() {
    let server = start();
    assert_eq!(
        replies_to(&server, "50 slow\n0 quick\x1b\r\n65536 x\n10 last\n"),
        "1 SLOW\n2 QUICK\n3 error: say MILLISECONDS TEXT, with at most 65535 ms\n4 LAST\n"
    );
    assert_eq!(replies_to(&server, ""), "");
}

#[test]
fn a_long_pipeline_is_held_back_and_loses_nothing() {
    let requests: String = (1..=20_000).map(|n| format!("0 text{n}\n")).collect();
    let expected: String = (1..=20_000).map(|n| format!("{n} TEXT{n}\n")).collect();
    assert!(replies_to(&start(), &requests) == expected);
}

#[test]
fn a_bad_line_gets_its_error_after_the_earlier_replies() {
    for bad in ["0 unfinished".to_owned(), "x".repeat(4096) + "\n0 b\n"] {
        assert_eq!(
            replies_to(&start(), &format!("10 a\n{bad}")),
            "1 A\nerror: unfinished or overlong line\n"
        );
    }
}

#[test]
fn a_sleeping_task_holds_nobody_up_and_is_cancelled_when_its_client_goes() {
    let mut server = start();
    let (mut leaver, mut other) = (server.connect(), server.connect());
    say(&mut leaver, "0 unread\n65535 never\n");
    leaver.get_ref().peek(&mut [0]).unwrap();
    say(&mut other, "0 meanwhile\n");
    assert_eq!(line(&mut other), "2 MEANWHILE");

    // Closing with a reply unread sends a reset.
    drop(leaver);
    let printed = ae::wait(server.output.get_ref(), Interest::READABLE, HANG_GUARD).unwrap();
    assert!(printed.is_readable());
    assert_eq!(line(&mut server.output), "cancelled a task, which leaves 0");
}
