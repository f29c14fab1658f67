//! The event loop's state: everything, in one struct that callbacks borrow.

mod histogram;
mod stats;

use std::io;
use std::time::{Instant, SystemTime};

use ae::net::{Address, Listening, tls};

use crate::client::{self, Clients, Connections};
use crate::config::Config;
use crate::features::acl::Acl;
use crate::features::blocking::Blocking;
use crate::features::cluster::Cluster;
use crate::features::diagnostics::Diagnostics;
use crate::features::memory::Memory;
use crate::features::migration::Migration;
use crate::features::modules::Modules;
use crate::features::pause::Pause;
use crate::features::persistence::Persistence;
use crate::features::pubsub::PubSub;
use crate::features::replication::Replication;
use crate::features::scripting::Scripting;
use crate::features::shutdown::Stopping;
use crate::features::tracking::Tracking;
use crate::features::transactions::Watches;
use crate::hooks;
use crate::journal::Journal;
use crate::resp::Reply;
use crate::store::Keyspace;

pub use stats::Stats;

pub type Loop = ae::EventLoop<Server>;

type Deferred = Box<dyn FnOnce(&mut Loop, &mut Server)>;

pub struct Server {
    pub config: Config,
    pub keyspace: Keyspace,
    pub journal: Journal,
    pub clients: Clients,
    pub connections: Connections,
    pub listeners: Vec<(Endpoint, Listening)>,
    /// The certificates for new connections to the TLS port.
    pub tls: Option<tls::ServerSettings>,
    pub stats: Stats,
    pub started_at: Instant,
    /// Tells this run of the server from every other.
    pub run_id: String,
    /// Lent to each client in turn, while its commands run.
    pub spare_reply: Reply,
    deferred: Vec<Deferred>,

    // The features. Only its own folder can see inside each.
    pub acl: Acl,
    pub blocking: Blocking,
    pub cluster: Cluster,
    pub diagnostics: Diagnostics,
    pub memory: Memory,
    pub migration: Migration,
    pub modules: Modules,
    pub pause: Pause,
    pub persistence: Persistence,
    pub pubsub: PubSub,
    pub replication: Replication,
    pub scripting: Scripting,
    pub shutdown: Stopping,
    pub tracking: Tracking,
    pub transactions: Watches,
}

/// Where the server listens.
#[derive(Clone, PartialEq, Eq)]
pub struct Endpoint {
    pub address: Address,
    pub service: Service,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Service {
    Plain,
    Tls,
    /// The other nodes of a cluster.
    Bus,
}

impl Server {
    pub fn new(config: Config) -> io::Result<Self> {
        let mut server = Self {
            keyspace: Keyspace::new(config.databases),
            journal: Journal::default(),
            clients: Clients::default(),
            connections: Connections::default(),
            listeners: Vec::new(),
            tls: None,
            stats: Stats::default(),
            started_at: Instant::now(),
            run_id: random_id(),
            spare_reply: Reply::default(),
            deferred: Vec::new(),
            acl: Acl::default(),
            blocking: Blocking::new(config.databases),
            cluster: Cluster::default(),
            diagnostics: Diagnostics::default(),
            memory: Memory::new()?,
            migration: Migration::default(),
            modules: Modules::default(),
            pause: Pause::default(),
            persistence: Persistence::new(),
            pubsub: PubSub::default(),
            replication: Replication::new(config.replicaof.clone()),
            scripting: Scripting::default(),
            shutdown: Stopping::default(),
            tracking: Tracking::default(),
            transactions: Watches::new(config.databases),
            config,
        };
        server.apply_config();
        server.update_clock();
        Ok(server)
    }

    /// Hands the settings to the parts that keep a copy.
    pub fn apply_config(&mut self) {
        log::set_max_level(self.config.loglevel);
        self.stats.keeps_durations = self.config.latency_tracking;
        self.config.hz = self.config.hz.clamp(1, 500);
        self.connections.set_input_limits(
            self.config.proto_max_bulk_len,
            self.config.client_query_buffer_limit,
        );
        hooks::config_changed(self);
        client::update_output_limits(self);
    }

    /// The cached time of day, in Unix milliseconds.
    #[inline]
    pub fn now(&self) -> i64 {
        self.keyspace.now
    }

    /// The clock stands still for a slow script, so that no key expires under it.
    pub fn update_clock(&mut self) {
        if !self.scripting.is_busy() {
            self.keyspace.now = unix_milliseconds();
        }
    }

    /// Has `job` run before the loop next sleeps. It is for code that needs the loop, say to start a
    /// timer, and was not handed it.
    pub fn defer(&mut self, job: impl FnOnce(&mut Loop, &mut Self) + 'static) {
        self.deferred.push(Box::new(job));
    }

    pub fn run_deferred(&mut self, el: &mut Loop) {
        while let Some(job) = self.deferred.pop() {
            job(el, self);
        }
    }
}

pub fn unix_milliseconds() -> i64 {
    let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    since_epoch.as_millis() as i64
}

/// Forty hexadecimal digits.
pub fn random_id() -> String {
    (0..40).map(|_| fastrand::digit(16)).collect()
}
