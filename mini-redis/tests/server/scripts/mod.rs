//! Lua scripts. What Redis can confirm is in the interop suite's `scripts.txt` as well.

mod busy;
mod calls;
mod functions;
mod libraries;
mod log;
mod sandbox;

use crate::support::{Client, Server, Value, encode};

const SOON_BUSY: &str = "--busy-reply-threshold 5";
const SPIN: &str = "while true do end";
/// Makes `t` a table of 30 elements, whose length is 2^29.
const SPARSE: &str = "local keys = '' for i = 0, 29 do keys = keys .. '[' .. 2^i .. '] = 1,' end \
    local t = loadstring('return {' .. keys .. '}')() assert(#t == 2^29)";

fn start(flags: &str) -> Server {
    Server::start(&flags.split_whitespace().collect::<Vec<_>>())
}

fn eval(client: &mut Client, script: &str) -> Value {
    client.call_words(["EVAL", script, "0"])
}

fn begin(client: &mut Client, script: &str) {
    client.send_raw(&encode(["EVAL", script, "0"]));
}

/// Runs lines of `script => reply`. A reply that ends in `...` is a prefix.
#[track_caller]
fn check(client: &mut Client, lines: &str) {
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (script, expected) = line.split_once(" => ").unwrap();
        let reply = eval(client, script).to_string();
        let matches = (expected.strip_suffix("..."))
            .map_or(reply == expected, |start| reply.starts_with(start));
        assert!(matches, "{line}\n    but the reply is {reply:.500}");
    }
}

#[track_caller]
fn wait_until_busy(client: &mut Client) {
    crate::support::wait_until("the server is busy", || {
        client.call("PING").to_string().starts_with("-BUSY")
    });
}
