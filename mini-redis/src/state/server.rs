//! The event loop's state: everything, in one struct that callbacks borrow.

use std::collections::BTreeSet;
use std::io;
use std::time::{Duration, Instant, SystemTime};

use ae::net::{Address, Listening, tls};
use ae::{Pool, TimerId};

use super::acl::Acl;
use super::blocking::Blocking;
use super::connections::Connections;
use super::diagnostics::Diagnostics;
use super::memory::Memory;
use super::pause::Pause;
use super::persistence::Persistence;
use super::pubsub::PubSub;
use super::replication::Replication;
use super::scripts::Scripts;
use super::tracking::Tracking;
use super::watch::Watches;
use super::{ClientId, Clients, Journal, Stats};
use crate::config::{Config, Permission, Shutdown};
use crate::resp::Reply;
use crate::store::Keyspace;

pub struct Server {
    pub config: Config,
    pub keyspace: Keyspace,
    pub journal: Journal,
    pub persistence: Persistence,
    pub replication: Replication,
    pub clients: Clients,
    pub connections: Connections,
    /// Clients that are only kept for a TLS handshake, to be told why they cannot stay.
    pub refused: BTreeSet<ClientId>,
    pub listeners: Vec<(Endpoint, Listening)>,
    /// The certificates for new connections to the TLS port.
    pub tls: Option<tls::ServerSettings>,
    pub blocking: Blocking,
    pub watches: Watches,
    pub pubsub: PubSub,
    pub acl: Acl,
    pub pause: Pause,
    pub tracking: Tracking,
    pub scripts: Scripts,
    pub memory: Memory,
    pub stats: Stats,
    pub diagnostics: Diagnostics,
    pub started_at: Instant,
    /// Tells this run of the server from every other.
    pub run_id: String,
    /// What lower layers want from the event loop. The pipeline carries it out before sleep.
    pub requests: Vec<Request>,
    /// Lent to each client in turn, while its commands run.
    pub spare_reply: Reply,
    /// Frees large values.
    pub janitor: Pool<Self>,
    /// When the loop last woke.
    pub woke_at: Instant,
    /// The sweep for expired keys ran out of time, so it carries on before each sleep.
    pub is_expiry_behind: bool,
}

/// Where the server listens.
#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub address: Address,
    pub is_tls: bool,
}

pub enum Request {
    /// Time out the wait with this ticket.
    StartTimeout {
        client: ClientId,
        ticket: u64,
        after: Duration,
    },
    CancelTimer(TimerId),
    /// Set the timer that ends the pause.
    TimePause,
    /// Make the data safe, and then stop.
    ShutDown(Shutdown),
    Stop,
}

impl Server {
    pub fn new(config: Config) -> io::Result<Self> {
        let mut server = Self {
            keyspace: Keyspace::new(config.databases),
            journal: Journal::default(),
            persistence: Persistence::default(),
            replication: Replication::new(config.replicaof.clone()),
            clients: Clients::default(),
            connections: Connections::default(),
            refused: BTreeSet::new(),
            listeners: Vec::new(),
            tls: None,
            blocking: Blocking::new(config.databases),
            watches: Watches::new(config.databases),
            pubsub: PubSub::default(),
            acl: Acl::default(),
            pause: Pause::default(),
            tracking: Tracking::default(),
            scripts: Scripts::default(),
            memory: Memory::default(),
            stats: Stats::default(),
            diagnostics: Diagnostics::default(),
            started_at: Instant::now(),
            run_id: random_id(),
            requests: Vec::new(),
            spare_reply: Reply::default(),
            janitor: Pool::new(1)?,
            woke_at: Instant::now(),
            is_expiry_behind: false,
            config,
        };
        server.apply_config();
        server.update_clock();
        server.persistence.saved_at = server.now();
        Ok(server)
    }

    /// Hands settings to the parts that keep a copy.
    pub fn apply_config(&mut self) {
        log::set_max_level(self.config.loglevel);
        self.config.hz = self.config.hz.clamp(1, 500);
        self.connections.set_input_limits(
            self.config.proto_max_bulk_len,
            self.config.client_query_buffer_limit,
        );
        self.apply_memory_config();
        let events = self.config.notify_keyspace_events;
        self.keyspace.records_new_and_missed = events.has(b'n') || events.has(b'm');
        self.update_diagnostics();
        self.update_obstacle();
        self.update_role();
        self.apply_requirepass();
        self.update_output_limits();
    }

    pub fn update_clock(&mut self) {
        if self.scripts.is_busy() {
            return;
        }
        self.keyspace.now = unix_milliseconds();
    }

    /// Call it before a run of commands. It also keeps the clock fresh through a long iteration.
    #[inline]
    pub fn start_timing(&mut self) {
        const STALE_AFTER_NANOS: u64 = 100_000;
        self.diagnostics.stopwatch.restart();
        if self.diagnostics.stopwatch.ticks(STALE_AFTER_NANOS) {
            self.update_clock();
        }
    }

    /// The cached time of day, in Unix milliseconds.
    #[inline]
    pub fn now(&self) -> i64 {
        self.keyspace.now
    }

    /// Takes a client out of every registry. Its connection has closed.
    pub fn remove_client(&mut self, client: ClientId) {
        self.stop_waiting(client);
        self.watches.forget(client);
        self.pubsub.forget(client);
        self.stop_monitoring(client);
        self.stop_tracking(client);
        self.take_postponed(client);
        self.refused.remove(&client);
        self.forget_peer(client);
        self.clients.remove(client);
    }

    /// The connections that count towards `maxclients`.
    pub fn client_count(&self) -> usize {
        self.connections.len() - self.refused.len()
    }

    pub(super) fn peer(&self, client: ClientId) -> Option<Address> {
        self.connections.peer_addr(self.clients[client].connection?)
    }

    /// As Redis prints it. A Unix socket's clients all have its path and port 0.
    pub fn address_of(&self, client: ClientId) -> String {
        match (self.peer(client), &self.config.unixsocket) {
            (Some(Address::Tcp(peer)), _) => peer.to_string(),
            (Some(_), Some(path)) => format!("{}:0", path.display()),
            _ => "?:0".into(),
        }
    }

    pub fn permits(&self, permission: Permission, client: ClientId) -> bool {
        match permission {
            Permission::Nobody => false,
            Permission::Everybody => true,
            Permission::Local => self.peer(client).is_some_and(|peer| match peer {
                Address::Tcp(peer) => peer.ip().is_loopback(),
                _ => true,
            }),
        }
    }

    /// What a client makes the server hold between requests, which `client-query-buffer-limit`
    /// bounds.
    pub fn held_bytes(&self, id: ClientId) -> usize {
        let client = &self.clients[id];
        client.request_bytes()
            + (client.transaction.as_ref()).map_or(0, |transaction| transaction.footprint)
            + self.watches.footprint(id)
            + self.pubsub.footprint(id)
    }
}

pub(super) fn unix_milliseconds() -> i64 {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_epoch.as_millis() as i64
}

/// Forty hexadecimal digits.
pub(super) fn random_id() -> String {
    (0..40).map(|_| fastrand::digit(16)).collect()
}
