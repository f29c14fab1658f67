//! A replica's link to its master: `connect`, the `handshake`, a `snapshot` unless the master can
//! continue, and then its `stream` of commands. Any failure starts it again.

mod connect;
mod handshake;
mod snapshot;
mod stream;

use std::time::Instant;

use ae::net::{CloseReason, Input};
use anyhow::{Result, ensure};

use super::Loop;
use crate::resp::Reply;
use crate::state::connections::ConnectionId;
use crate::state::replication::Phase;
use crate::state::{ClientId, Server};

pub use handshake::begin as on_connect;

const LONGEST_LINE: usize = 4096;

pub fn on_data(el: &mut Loop, server: &mut Server, master: ClientId, input: &mut Input) {
    server.clients[master].active_at = server.now();
    if must_hold(server)
        && let Some(ConnectionId::Main(connection)) = server.clients[master].connection
        && let Some(link) = server.link_of(master)
    {
        link.is_held = true;
        return server.connections.main.pause_reading(connection);
    }
    while !input.is_empty()
        && let Some(link) = server.link_of(master)
    {
        let before = input.len();
        let result = match link.phase {
            Phase::Handshake(_) => handshake::take_answer(server, master, input),
            Phase::Downloading(_) => snapshot::take(el, server, master, input),
            Phase::Up(_) => stream::take(el, server, master, input),
            _ => Ok(()),
        };
        match result {
            Err(error) => return server.fail_link(error),
            Ok(()) if input.len() == before => return,
            Ok(()) => {}
        }
    }
}

/// A script that is turning the loop must not see its data change, and what a failing log cannot
/// take would pile up in memory. The master keeps its stream until cron resumes reading.
fn must_hold(server: &Server) -> bool {
    let is_log_failing = server.persistence.log_error.is_some();
    server.journal.is_in_command() || (is_log_failing && !server.replication.is_stale())
}

pub fn on_close(server: &mut Server, master: ClientId, reason: &CloseReason) {
    if server.link_of(master).is_some() {
        server.fail_link(format_args!("the connection has ended: {reason}"));
    }
}

/// Cron's part. `is_second` is true once a second.
pub fn tend(el: &mut Loop, server: &mut Server, is_second: bool) {
    let must_hold = must_hold(server);
    let Some(link) = &mut server.replication.link else {
        return;
    };
    let Some(master) = link.client else {
        if matches!(link.phase, Phase::Waiting { until } if until <= Instant::now()) {
            connect::start(el, server);
        }
        return;
    };
    let Some(ConnectionId::Main(connection)) = server.clients[master].connection else {
        return;
    };
    if let Phase::Loading = link.phase {
        // We are not listening, and a blank line tells the master that we are still here.
        server.clients[master].active_at = server.keyspace.now;
        if is_second {
            server.connections.main.write(connection, b"\n");
        }
        return;
    }
    let heard_since = server.keyspace.now - server.config.repl_timeout * 1000;
    if link.is_held && !must_hold {
        link.is_held = false;
        server.connections.main.resume_reading(connection);
    } else if !link.is_held && server.clients[master].active_at < heard_since {
        server.fail_link("it has been silent for repl-timeout");
    } else if is_second && link.is_up() {
        acknowledge(server, master);
    }
}

/// The data is the master's as of our offset, and the stream follows.
fn go_up(server: &mut Server, master: ClientId) {
    server.clients[master].db = server.replication.stream_db;
    if let Some(link) = server.link_of(master) {
        (link.phase, link.failure) = (Phase::Up(Some(Box::default())), None);
    }
    // A master that sent its snapshot with a mark waits for this.
    acknowledge(server, master);
}

/// Like any reply, it leaves only after our own log is written.
fn acknowledge(server: &mut Server, master: ClientId) {
    let offset = server.replication.offset.to_string();
    send(server, master, &["REPLCONF", "ACK", &offset]);
}

fn send(server: &mut Server, master: ClientId, words: &[impl AsRef<[u8]>]) {
    let mut request = Reply::default();
    request.bulks(words);
    server.queue_replies(master, &mut request);
}

/// Takes a line of the master's, without its ending. Blank ones only say that it is still there.
fn take_line(input: &mut Input) -> Result<Option<String>> {
    while let Some(end) = memchr::memchr(b'\n', &input[..input.len().min(LONGEST_LINE)]) {
        let line = String::from_utf8_lossy(input[..end].trim_ascii_end()).into_owned();
        input.consume(end + 1);
        if !line.is_empty() {
            return Ok(Some(line));
        }
    }
    ensure!(input.len() < LONGEST_LINE, "its answer has no end of line");
    Ok(None)
}
