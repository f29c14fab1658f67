//! A replica's link to its master: `connect`, the `handshake`, a `snapshot` unless the master can
//! continue, and then its `stream` of commands. Any failure starts it again.
//!
//! It is a protocol of its own on ae, with its own table and callbacks, so the pipeline that serves
//! clients knows nothing of it.

mod connect;
mod gap;
mod handshake;
mod obey;
mod snapshot;
mod state;
mod stream;

use std::mem;
use std::ops::DerefMut;
use std::time::Instant;

use ae::net::{self, CloseReason, Input, Protocol};
use anyhow::{Result, ensure};

use crate::client::{self, ClientId, ConnectionId};
use crate::resp::Reply;
use crate::server::{Loop, Server};

pub use handshake::is_id;
pub use state::{Ending, Link, Phase, close_link};

const LONGEST_LINE: usize = 4096;

#[derive(Clone)]
struct MasterLink;

impl Protocol<Server> for MasterLink {
    /// The master is a client too, to run its commands and to be shown by CLIENT LIST.
    type Data = ClientId;

    fn connections(
        &self,
        server: &mut Server,
    ) -> impl DerefMut<Target = net::Connections<ClientId>> {
        &mut server.connections.outgoing
    }

    fn on_connect(&self, _: &mut Loop, server: &mut Server, id: net::ConnectionId) {
        if let Some(&master) = server.connections.outgoing.data(id) {
            handshake::begin(server, master);
        }
    }

    fn on_data(
        &self,
        el: &mut Loop,
        server: &mut Server,
        id: net::ConnectionId,
        input: &mut Input,
    ) {
        if let Some(&master) = server.connections.outgoing.data(id) {
            take_input(el, server, master, input);
        }
    }

    fn on_eof(&self, _: &mut Loop, server: &mut Server, id: net::ConnectionId) {
        if let Some(&master) = server.connections.outgoing.data(id) {
            client::close(server, master);
        }
    }

    fn on_close(
        &self,
        _: &mut Loop,
        server: &mut Server,
        _: net::ConnectionId,
        master: ClientId,
        reason: CloseReason,
    ) {
        if state::link_of(server, master).is_some() {
            state::fail_link(server, format_args!("the connection has ended: {reason}"));
        }
        client::disconnected(server, master, &reason);
    }
}

/// Sends what is queued for the master. Like replies, that must wait until the AOF is written.
pub fn flush_link(el: &mut Loop, server: &mut Server) {
    send_ack_if_owed(server);
    MasterLink.flush(el, server);
}

fn take_input(el: &mut Loop, server: &mut Server, master: ClientId, input: &mut Input) {
    server.clients[master].active_at = server.now();
    if must_hold(server)
        && let Some(ConnectionId::Outgoing(connection)) = server.clients[master].connection
        && let Some(link) = state::link_of(server, master)
    {
        link.is_held = true;
        return server.connections.outgoing.pause_reading(connection);
    }
    while !input.is_empty()
        && let Some(link) = state::link_of(server, master)
    {
        let before = input.len();
        let result = match link.phase {
            Phase::Handshake(_) => handshake::take_answer(server, master, input),
            Phase::Downloading(_) => snapshot::take(el, server, master, input),
            Phase::Up(_) => stream::take(el, server, master, input),
            _ => Ok(()),
        };
        match result {
            Err(error) => return state::fail_link(server, error),
            Ok(()) if input.len() == before => return,
            Ok(()) => {}
        }
    }
}

/// A script that is turning the loop must not see its data change, and what a failing AOF cannot
/// take would pile up in memory. The master keeps its stream until cron resumes reading.
fn must_hold(server: &Server) -> bool {
    let is_aof_failing = server.persistence.is_aof_failing();
    server.journal.is_in_command() || (is_aof_failing && !server.replication.is_stale())
}

/// Cron's part. `is_second` is true once a second.
pub fn tend_link(el: &mut Loop, server: &mut Server, is_second: bool) {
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
    let Some(ConnectionId::Outgoing(connection)) = server.clients[master].connection else {
        return;
    };
    if let Phase::Loading = link.phase {
        // We are not listening, and a blank line tells the master that we are still here.
        server.clients[master].active_at = server.keyspace.now;
        if is_second {
            server.connections.outgoing.write(connection, b"\n");
        }
        return;
    }
    let heard_since = server.keyspace.now - server.config.repl_timeout * 1000;
    if link.is_held && !must_hold {
        link.is_held = false;
        server.connections.outgoing.resume_reading(connection);
    } else if !link.is_held && server.clients[master].active_at < heard_since {
        state::fail_link(server, "it has been silent for repl-timeout");
    } else if is_second {
        owe_ack(server);
    }
}

/// The data is the master's as of our offset, and the stream follows.
fn go_up(server: &mut Server, master: ClientId) {
    server.clients[master].db = server.replication.stream_db;
    if let Some(link) = state::link_of(server, master) {
        (link.phase, link.failure) = (Phase::Up(Some(Box::default())), None);
        link.up_since = Some(Instant::now());
    }
    // A master that sent its snapshot with a mark waits for this.
    owe_ack(server);
}

/// Has the next flush tell the master how far we are.
pub fn owe_ack(server: &mut Server) {
    if let Some(link) = &mut server.replication.link {
        link.owes_ack = link.is_up();
    }
}

fn send_ack_if_owed(server: &mut Server) {
    let state = &mut server.replication;
    // Without it the master's `lag` grows, and `min-replicas-to-write` stops counting us.
    if let Some(link) = &mut state.link
        && mem::take(&mut link.owes_ack)
        && link.is_up()
        && let Some(master) = link.client
        && !server.persistence.is_aof_failing()
    {
        let mut words = vec!["REPLCONF".into(), "ACK".into(), state.offset.to_string()];
        if let Some(synced) = state.durability.synced {
            words.extend(["FACK".into(), synced.to_string()]);
        }
        send(server, master, &words);
    }
}

fn send(server: &mut Server, master: ClientId, words: &[impl AsRef<[u8]>]) {
    let mut request = Reply::default();
    request.bulks(words);
    client::queue_replies(server, master, &mut request);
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
