//! The replicas of this server. Each is a client, and a place in the backlog.

use std::fmt;
use std::fs::File;
use std::rc::Rc;
use std::sync::Arc;

use ae::net::Address;

use super::backlog::{Backlog, Piece};
use super::{begin_history, diskless, forget_history, snapshots};
use crate::client::{self, Class, ClientId, ConnectionId, Connections, ReplyMode};
use crate::features::persistence::Contents;
use crate::hooks;
use crate::server::{Server, random_id};

/// The most that is queued on a replica's connection. The rest waits in the backlog.
const WINDOW: usize = 4 << 20;
const PING: &[u8] = b"*1\r\n$4\r\nPING\r\n";

/// What REPLCONF says before a sync.
#[derive(Default)]
pub struct Introduction {
    pub host: Option<String>,
    pub port: u16,
    /// It takes a snapshot and leaves, as `redis-cli --rdb` does.
    pub wants_snapshot_only: bool,
    /// It can take a snapshot whose length is not known in advance.
    pub knows_marks: bool,
    pub contents: Contents,
}

pub struct Replica {
    pub client: ClientId,
    pub(super) connection: ConnectionId,
    /// Where it listens.
    pub host: String,
    pub port: u16,
    pub stage: Stage,
    /// One that asked with SYNC is told no offset, and acknowledges none.
    pub(super) knows_offsets: bool,
    pub(super) wants_snapshot_only: bool,
    pub(super) knows_marks: bool,
    pub(super) contents: Contents,
    /// The offset from which it is still to be sent the stream, once that is settled.
    pub(super) next: Option<u64>,
    pub acknowledged: Option<u64>,
    /// How far it says that its AOF is on disk.
    pub synced: Option<u64>,
    /// Unix milliseconds.
    pub acknowledged_at: i64,
}

pub enum Stage {
    AwaitingFork,
    AwaitingSnapshot,
    Downloading {
        file: Rc<File>,
        sent: u64,
        len: u64,
        /// When it last took a piece, in Unix milliseconds.
        moved_at: i64,
    },
    /// It is sent the snapshot as the child writes it.
    Relayed {
        moved_at: i64,
    },
    /// It has had that and the mark. Redis finds the mark only if nothing follows it yet.
    AwaitingAck,
    /// It needs no snapshot, and is yet to be told.
    Continuing,
    Online,
}

impl Replica {
    pub fn is_online(&self) -> bool {
        matches!(self.stage, Stage::Continuing | Stage::Online)
    }

    /// Whole seconds since it last acknowledged.
    pub fn lag(&self, now: i64) -> i64 {
        (now - self.acknowledged_at).max(0) / 1000
    }

    fn send_stream(&mut self, connections: &mut Connections, from: &Backlog, end: u64) {
        let (connection, Some(next)) = (self.connection, &mut self.next) else {
            return;
        };
        while *next < end {
            if connections.unsent(connection) >= WINDOW {
                return connections.notify_when_drained(connection);
            }
            *next += match from.piece_at(*next) {
                Piece::Block(block) => {
                    connections.write_shared(connection, Arc::clone(block));
                    block.len()
                }
                Piece::Bytes(bytes) => {
                    connections.write(connection, bytes);
                    bytes.len()
                }
            } as u64;
        }
    }
}

impl fmt::Display for Replica {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// Makes a client a replica. With PSYNC, `wanted` is a history and the number of the first byte
/// that it lacks, counting from 1. The answer follows later, behind its earlier replies.
pub fn add_replica(server: &mut Server, client: ClientId, wanted: Option<(&[u8], i64)>) {
    let Some(connection) = server.clients[client].connection else {
        return;
    };
    let introduction = (server.replication.introductions.remove(&client)).unwrap_or_default();
    let wants_snapshot_only = introduction.wants_snapshot_only;
    if server.replication.backlog.is_none() && !wants_snapshot_only {
        begin_history(server, random_id(), server.replication.offset);
    }
    let next = wanted.and_then(|(id, first)| {
        let offset = u64::try_from(first).ok()?.checked_sub(1)?;
        (!wants_snapshot_only && server.replication.can_continue(id, offset)).then_some(offset)
    });
    let (stage, count, what) = match next {
        Some(_) => (
            Stage::Continuing,
            &mut server.stats.partial_syncs,
            "partial",
        ),
        None => (Stage::AwaitingFork, &mut server.stats.full_syncs, "full"),
    };
    *count += 1;
    if next.is_none() && wanted.is_some_and(|(id, _)| id != b"?") {
        server.stats.partial_syncs_refused += 1;
    }
    let host = introduction
        .host
        .unwrap_or_else(|| match client::peer(server, client) {
            Some(Address::Tcp(peer)) => peer.ip().to_string(),
            _ => "?".into(),
        });
    let replica = Replica {
        client,
        connection,
        host,
        port: introduction.port,
        stage,
        knows_offsets: wanted.is_some(),
        wants_snapshot_only,
        knows_marks: introduction.knows_marks,
        contents: introduction.contents,
        next,
        acknowledged: None,
        synced: None,
        acknowledged_at: server.now(),
    };
    log::info!("Starting a {what} sync of the replica {replica}");
    server.replication.replicas.push(replica);
    server.clients[client].peer_class = Some(Class::Replica);
    server.clients[client].reply_mode = ReplyMode::Off;
    client::update_output_limit(server, client);
    // It is sent the writes of all clients, so it needs more than one client's share.
    server.connections.exempt_from_write_cap(connection);
}

/// Queues what each replica is due of the stream, which holds only what the AOF has been given.
#[inline]
pub fn feed_replicas(server: &mut Server) {
    if server.replication.pipe.is_some() {
        diskless::relay(server);
    }
    if server.replication.backlog.is_some() || !server.replication.replicas.is_empty() {
        feed_each_replica(server);
    }
}

fn feed_each_replica(server: &mut Server) {
    for index in 0..server.replication.replicas.len() {
        let client = server.replication.replicas[index].client;
        if server.clients[client].is_closing {
            server.replication.replicas[index].next = None;
            continue;
        }
        if !server.clients[client].is_executing {
            feed_replica(server, index);
        }
        // Or it could be dropped for asking for what the backlog is meant to hold.
        let limit =
            (client::hard_output_limit(server, client)).max(server.config.repl_backlog_size);
        if client::unsent_output(server, client) > limit {
            server.stats.output_limit_disconnections += 1;
            drop_replica(server, index, "too much unsent output");
        }
    }
    let state = &mut server.replication;
    if let Some(backlog) = &mut state.backlog {
        let recent = state
            .offset
            .saturating_sub(server.config.repl_backlog_size as u64);
        let places = state.replicas.iter().filter_map(|replica| replica.next);
        backlog.forget_before(places.fold(recent, u64::min));
    }
}

fn feed_replica(server: &mut Server, index: usize) {
    if let Err(error) = snapshots::send_snapshot(server, index) {
        return drop_replica(
            server,
            index,
            format_args!("cannot read the snapshot: {error}"),
        );
    }
    let state = &mut server.replication;
    let replica = &mut state.replicas[index];
    if let Stage::Continuing = replica.stage {
        let answer = format!("+CONTINUE {}\r\n", state.id);
        server
            .connections
            .write(replica.connection, answer.as_bytes());
        replica.stage = Stage::Online;
    }
    if let (Stage::Online, Some(backlog)) = (&replica.stage, &state.backlog) {
        let start = replica.next;
        replica.send_stream(&mut server.connections, backlog, state.offset);
        server.stats.bytes_to_replicas += replica
            .next
            .zip(start)
            .map_or(0, |(end, start)| end - start);
    }
}

/// How much of the stream a replica is due, given the bytes that are `queued` on its connection.
pub fn unsent_stream(server: &Server, client: ClientId, queued: usize) -> usize {
    let state = &server.replication;
    let Some(replica) = state.replicas.iter().find(|found| found.client == client) else {
        return queued;
    };
    let held = replica
        .next
        .map_or(0, |next| (state.offset - next) as usize);
    // Until then, what is queued is a piece of the snapshot.
    held + if replica.is_online() { queued } else { 0 }
}

/// How many replicas have acknowledged lately, if `min-replicas-to-write` is in force.
pub fn good_replica_count(server: &Server) -> Option<usize> {
    let most_lag = server.config.min_replicas_max_lag;
    let is_good = |it: &&Replica| it.is_online() && it.lag(server.now()) <= most_lag;
    (server.config.min_replicas_to_write > 0 && most_lag > 0)
        .then(|| server.replication.replicas.iter().filter(is_good).count())
}

/// Cron's part, once a second.
pub fn tend_replicas(server: &mut Server) {
    let heard_since = server.now() - server.config.repl_timeout * 1000;
    for index in 0..server.replication.replicas.len() {
        let replica = &server.replication.replicas[index];
        match replica.stage {
            // A blank line tells it that we are still here.
            Stage::AwaitingFork | Stage::AwaitingSnapshot => {
                server.connections.write(replica.connection, b"\n");
            }
            Stage::Downloading { moved_at, .. } | Stage::Relayed { moved_at }
                if moved_at < heard_since =>
            {
                drop_replica(
                    server,
                    index,
                    "it has taken none of the snapshot for repl-timeout",
                );
            }
            Stage::Downloading { .. } | Stage::Relayed { .. } => {}
            Stage::Online if !replica.knows_offsets && !replica.wants_snapshot_only => {}
            _ if server.clients[replica.client].active_at < heard_since => {
                drop_replica(server, index, "it has been silent for repl-timeout");
            }
            _ => {}
        }
    }
    if server.replication.is_source() {
        ping_or_retire_backlog(server);
    }
}

fn ping_or_retire_backlog(server: &mut Server) {
    hooks::propagate(server);
    let (state, config) = (&mut server.replication, &server.config);
    if state.replicas.is_empty() {
        state.seconds_without_replicas = state.seconds_without_replicas.saturating_add(1);
        if (1..state.seconds_without_replicas).contains(&config.repl_backlog_ttl) {
            log::info!("Freeing the backlog, since there have been no replicas for so long");
            state.seconds_without_replicas = 0;
            forget_history(server);
        }
        return;
    }
    state.seconds_without_replicas = 0;
    state.seconds_since_ping += 1;
    // A failover waits for the offset to stand still.
    if state.seconds_since_ping >= config.repl_ping_replica_period
        && !server.pause.is_failing_over()
    {
        state.seconds_since_ping = 0;
        state.extend_stream(PING);
    }
}

/// It stays in the list until its connection has closed, and holds on to nothing meanwhile.
pub fn drop_replica(server: &mut Server, index: usize, why: impl fmt::Display) {
    let replica = &mut server.replication.replicas[index];
    log::warn!("Dropping the replica {replica}: {why}");
    replica.next = None;
    let client = replica.client;
    client::kill(server, client);
}

pub fn drop_replicas(server: &mut Server) {
    for index in 0..server.replication.replicas.len() {
        drop_replica(
            server,
            index,
            "the history has changed, so it must sync again",
        );
    }
}
