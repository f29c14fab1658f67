//! The replicas of this server. Each is a client, and a place in the backlog.

use std::fmt;
use std::fs::File;
use std::rc::Rc;
use std::sync::Arc;

use ae::net::Address;

use super::backlog::{Backlog, Piece};
use crate::state::connections::{ConnectionId, Connections};
use crate::state::server::random_id;
use crate::state::{Class, ClientId, ReplyMode, Server};

/// The most that is queued on a replica's connection. The rest waits in the backlog.
const WINDOW: usize = 4 << 20;
const PING: &[u8] = b"*1\r\n$4\r\nPING\r\n";
const GETACK: &[u8] = b"*3\r\n$8\r\nREPLCONF\r\n$6\r\nGETACK\r\n$1\r\n*\r\n";

/// What REPLCONF says before a sync.
#[derive(Default)]
pub struct Introduction {
    pub host: Option<String>,
    pub port: u16,
    /// It takes a snapshot and leaves, as `redis-cli --rdb` does.
    pub wants_snapshot_only: bool,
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
    /// The offset from which it is still to be sent the stream, once that is settled.
    pub(super) next: Option<u64>,
    pub acknowledged: Option<u64>,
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

impl Server {
    /// Makes a client a replica. With PSYNC, `wanted` is a history and the number of the first byte
    /// that it lacks, counting from 1. The answer follows later, behind its earlier replies.
    pub fn add_replica(&mut self, client: ClientId, wanted: Option<(&[u8], i64)>) {
        let Some(connection) = self.clients[client].connection else {
            return;
        };
        let introduction = (self.replication.introductions.remove(&client)).unwrap_or_default();
        let wants_snapshot_only = introduction.wants_snapshot_only;
        if self.replication.backlog.is_none() && !wants_snapshot_only {
            self.begin_history(random_id(), self.replication.offset);
        }
        let next = wanted.and_then(|(id, first)| {
            let offset = u64::try_from(first).ok()?.checked_sub(1)?;
            (!wants_snapshot_only && self.replication.can_continue(id, offset)).then_some(offset)
        });
        let (stage, count, what) = match next {
            Some(_) => (Stage::Continuing, &mut self.stats.partial_syncs, "partial"),
            None => (Stage::AwaitingFork, &mut self.stats.full_syncs, "full"),
        };
        *count += 1;
        if next.is_none() && wanted.is_some_and(|(id, _)| id != b"?") {
            self.stats.partial_syncs_refused += 1;
        }
        let host = introduction
            .host
            .unwrap_or_else(|| match self.peer(client) {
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
            next,
            acknowledged: None,
            acknowledged_at: self.now(),
        };
        log::info!("Starting a {what} sync of the replica {replica}");
        self.replication.replicas.push(replica);
        self.clients[client].peer_class = Some(Class::Replica);
        self.clients[client].reply_mode = ReplyMode::Off;
        self.update_output_limit(client);
        // It is sent the writes of all clients, so it needs more than one client's share.
        self.connections.exempt_from_write_cap(connection);
    }

    /// Call it just after the log is written, so that the request follows the writes that are waited for.
    #[inline]
    pub fn ask_for_acknowledgements(&mut self) {
        let state = &mut self.replication;
        if std::mem::take(&mut state.wants_acknowledgements) && state.is_source() {
            state.extend_stream(GETACK);
        }
    }

    /// Queues what each replica is due of the stream, which holds only what is logged.
    #[inline]
    pub fn feed_replicas(&mut self) {
        if self.replication.backlog.is_some() || !self.replication.replicas.is_empty() {
            self.feed_each_replica();
        }
    }

    fn feed_each_replica(&mut self) {
        for index in 0..self.replication.replicas.len() {
            let client = self.replication.replicas[index].client;
            if self.clients[client].is_closing {
                self.replication.replicas[index].next = None;
                continue;
            }
            if !self.clients[client].is_executing {
                self.feed_replica(index);
            }
            // Or it could be dropped for asking for what the backlog is meant to hold.
            let limit = (self.hard_output_limit(client)).max(self.config.repl_backlog_size);
            if self.unsent_output(client) > limit {
                self.stats.output_limit_disconnections += 1;
                self.drop_replica(index, "too much unsent output");
            }
        }
        let state = &mut self.replication;
        if let Some(backlog) = &mut state.backlog {
            let recent = (state.offset).saturating_sub(self.config.repl_backlog_size as u64);
            let places = state.replicas.iter().filter_map(|replica| replica.next);
            backlog.forget_before(places.fold(recent, u64::min));
        }
    }

    fn feed_replica(&mut self, index: usize) {
        if let Err(error) = self.send_snapshot(index) {
            return self.drop_replica(index, format_args!("cannot read the snapshot: {error}"));
        }
        let state = &mut self.replication;
        let replica = &mut state.replicas[index];
        if let Stage::Continuing = replica.stage {
            let answer = format!("+CONTINUE {}\r\n", state.id);
            self.connections
                .write(replica.connection, answer.as_bytes());
            replica.stage = Stage::Online;
        }
        if let (Stage::Online, Some(backlog)) = (&replica.stage, &state.backlog) {
            replica.send_stream(&mut self.connections, backlog, state.offset);
        }
    }

    /// How much of the stream a replica is due, given the bytes that are `queued` on its connection.
    pub(in crate::state) fn unsent_stream(&self, client: ClientId, queued: usize) -> usize {
        let state = &self.replication;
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
    pub fn good_replica_count(&self) -> Option<usize> {
        let most_lag = self.config.min_replicas_max_lag;
        let is_good = |it: &&Replica| it.is_online() && it.lag(self.now()) <= most_lag;
        (self.config.min_replicas_to_write > 0 && most_lag > 0)
            .then(|| self.replication.replicas.iter().filter(is_good).count())
    }

    /// Cron's part, once a second.
    pub fn tend_replicas(&mut self) {
        let heard_since = self.now() - self.config.repl_timeout * 1000;
        for index in 0..self.replication.replicas.len() {
            let replica = &self.replication.replicas[index];
            match replica.stage {
                // A blank line tells it that we are still here.
                Stage::AwaitingFork | Stage::AwaitingSnapshot => {
                    self.connections.write(replica.connection, b"\n");
                }
                Stage::Downloading { moved_at, .. } if moved_at < heard_since => {
                    self.drop_replica(index, "it has taken none of the snapshot for repl-timeout");
                }
                Stage::Downloading { .. } => {}
                Stage::Online if !replica.knows_offsets && !replica.wants_snapshot_only => {}
                _ if self.clients[replica.client].active_at < heard_since => {
                    self.drop_replica(index, "it has been silent for repl-timeout");
                }
                _ => {}
            }
        }
        if self.replication.is_source() {
            self.ping_or_retire_backlog();
        }
    }

    fn ping_or_retire_backlog(&mut self) {
        self.write_log();
        let (state, config) = (&mut self.replication, &self.config);
        if state.replicas.is_empty() {
            state.seconds_without_replicas = state.seconds_without_replicas.saturating_add(1);
            if (1..state.seconds_without_replicas).contains(&config.repl_backlog_ttl) {
                log::info!("Freeing the backlog, since there have been no replicas for so long");
                state.seconds_without_replicas = 0;
                self.forget_history();
            }
            return;
        }
        state.seconds_without_replicas = 0;
        state.seconds_since_ping += 1;
        if state.seconds_since_ping >= config.repl_ping_replica_period {
            state.seconds_since_ping = 0;
            state.extend_stream(PING);
        }
    }

    /// It stays in the list until its connection has closed, and holds on to nothing meanwhile.
    pub(super) fn drop_replica(&mut self, index: usize, why: impl fmt::Display) {
        let replica = &mut self.replication.replicas[index];
        log::warn!("Dropping the replica {replica}: {why}");
        replica.next = None;
        let client = replica.client;
        self.kill_client(client);
    }

    pub fn drop_replicas(&mut self) {
        for index in 0..self.replication.replicas.len() {
            self.drop_replica(index, "the history has changed, so it must sync again");
        }
    }
}
