//! Redis Cluster: the keys are spread over 16,384 slots, and each master serves some of those.
//!
//! The `rules` decide who owns what. They speak to other nodes in the messages of `wire`, over the
//! `bus`, and are kept in the `nodes_file`. Those four know nothing of the server, so the `simulation`
//! can run them. `obey` brings the server into line with them, and `routing` is their check in the gate.

mod bus;
mod commands;
mod disk;
pub mod fuzzing;
mod local;
mod nodes_file;
mod obey;
mod routing;
mod rules;
#[cfg(test)]
mod simulation;
mod slot_stats;
mod wire;

use std::io;

use ae::net::Stream;
use ae::net::tls::{ClientSettings, ServerSettings};
use anyhow::Context;

use self::bus::{Bus, Host};
use self::disk::NodesFile;
use self::rules::{Data, Millis, Rules, Settings, View};
use self::slot_stats::SlotStats;
use self::wire::{Address, Publication};
use crate::config::Config;
use crate::features::pubsub::{self, Scope};
use crate::features::replication;
use crate::formats::rdb::Auxiliary;
use crate::server::{Loop, Server, unix_milliseconds};
use crate::throttle::warn_sparingly;

pub use commands::rows;
pub use local::plan_nodes_files;
pub use obey::{check_loaded_keys, settle};
#[cfg(any(feature = "scripts", feature = "modules"))]
pub use routing::check_script_call;
pub use routing::{after_request, check, check_woken};

/// The auxiliary field of a snapshot that says which shard's data it holds.
const SHARD_FIELD: &str = "mini-redis-shard";

#[derive(Default)]
pub struct Cluster {
    /// It is there with `cluster-enabled`.
    member: Option<Box<Member>>,
}

struct Member {
    bus: Bus<Server>,
    file: NodesFile,
    /// For the links that are accepted, with `tls-cluster`.
    tls: Option<ServerSettings>,
    obeyed: obey::Obeyed,
    stats: SlotStats,
}

impl Cluster {
    #[inline]
    pub fn is_enabled(&self) -> bool {
        self.member.is_some()
    }

    pub fn link_count(&self) -> usize {
        self.member.as_ref().map_or(0, |it| it.bus.link_count())
    }

    /// Two links to each other node are kept out of `maxclients`, whether or not they are up.
    pub fn reserved_connections(&self) -> usize {
        self.rules()
            .map_or(0, |rules| 2 * (rules.view.nodes.len() - 1))
    }

    pub fn link_footprint(&self) -> usize {
        self.member.as_ref().map_or(0, |it| it.bus.footprint())
    }

    /// The certificates for later links.
    pub fn set_tls(&mut self, accepting: Option<ServerSettings>, dialling: Option<ClientSettings>) {
        if let Some(member) = &mut self.member {
            (member.tls, member.bus.tls) = (accepting, dialling);
        }
    }

    pub fn reset_stats(&mut self) {
        if let Some(member) = &mut self.member {
            let rules = &mut member.bus.rules;
            (
                rules.sent,
                rules.received,
                member.bus.overflows,
                member.stats,
            ) = Default::default();
        }
    }

    fn rules(&self) -> Option<&Rules> {
        self.member.as_ref().map(|it| &it.bus.rules)
    }

    fn member(&mut self) -> &mut Member {
        self.member
            .as_mut()
            .expect("only a cluster's node has a bus")
    }
}

/// Reads nodes.conf, and takes the role that it gives. Call it before the data is loaded.
pub fn start(el: &mut Loop, server: &mut Server) -> anyhow::Result<()> {
    let config = &server.config;
    if !config.cluster_enabled {
        return Ok(());
    }
    let path = config.dir.join(&config.cluster_config_file);
    let describe = |what| format!("cannot {what} {}", path.display());
    let (mut file, text) = NodesFile::open(&path).with_context(|| describe("open"))?;
    let view = nodes_file::parse(&text, config.tls_cluster).with_context(|| describe("load"))?;
    let mut random = fastrand::Rng::with_seed(getrandom::u64()?);
    let view = view.unwrap_or_else(|| View::alone(&mut random));
    let rules = Rules::new(view, settings(config), unix_milliseconds(), random);
    file.replace(&nodes_file::write(&rules.view, config.tls_cluster))
        .with_context(|| describe("write"))?;
    log::info!("This is the cluster's node {}", rules.view.me().id);
    server.cluster.member = Some(Box::new(Member {
        bus: Bus::start(el, rules),
        file,
        tls: None,
        obeyed: obey::Obeyed::default(),
        stats: SlotStats::default(),
    }));
    server.keyspace.index_slots();
    apply_config(server);
    obey::obey(server);
    Ok(())
}

pub fn apply_config(server: &mut Server) {
    let (Some(member), config) = (&mut server.cluster.member, &server.config) else {
        return;
    };
    member.bus.rules.configure(settings(config));
    member
        .bus
        .set_output_limit(Some(config.cluster_link_sendbuf_limit).filter(|&it| it > 0));
    member.bus.is_stirred = true;
}

fn settings(config: &Config) -> Settings {
    let announced = |announced, real| if announced == 0 { real } else { announced };
    let plain = announced(config.cluster_announce_port, config.port);
    let tls = announced(config.cluster_announce_tls_port, config.tls_port);
    let (port, second_port) = match config.tls_cluster {
        // Before there was a directive for each, the one port that could be announced was the bus's kind.
        true if config.cluster_announce_tls_port == 0 => {
            (announced(config.cluster_announce_port, tls), config.port)
        }
        true => (tls, plain),
        false => (plain, tls),
    };
    let timeout = config.cluster_node_timeout;
    let factor = Some(config.cluster_replica_validity_factor).filter(|&factor| factor > 0);
    Settings {
        timeout,
        address: Address {
            host: wire::parse_host(config.cluster_announce_ip.as_bytes()).unwrap_or_default(),
            port,
            second_port,
            bus_port: announced(
                config.cluster_announce_bus_port,
                config.bus_port().unwrap_or(0),
            ),
        },
        hostname: config.cluster_announce_hostname.clone(),
        name: config.cluster_announce_human_nodename.clone(),
        is_tls: config.tls_cluster,
        needs_full_coverage: config.cluster_require_full_coverage,
        never_fails_over: config.cluster_replica_no_failover,
        oldest_copy: factor
            .map(|factor| Millis::from(config.repl_ping_replica_period) * 1000 + timeout * factor),
        allows_migration: config.cluster_allow_replica_migration,
        migration_barrier: config.cluster_migration_barrier,
    }
}

/// The callback of the bus's listeners.
pub fn accept(el: &mut Loop, server: &mut Server, mut stream: Stream) -> io::Result<()> {
    if let Some(settings) = &server.cluster.member().tls {
        stream = stream.accept_tls(settings)?;
    }
    bus::accept(el, server, stream)
}

/// Saves nodes.conf if that is due, and sends what is queued for other nodes.
#[inline]
pub fn flush(el: &mut Loop, server: &mut Server) {
    if server.cluster.is_enabled() {
        bus::flush(el, server);
    }
}

/// Passes on a message that a client has published here.
pub fn publish(server: &mut Server, scope: Scope, channel: &[u8], message: &[u8]) {
    let is_sharded = scope == Scope::Shard;
    server.cluster.member().bus.rules.publish(Publication {
        is_sharded,
        channel,
        message,
    });
}

pub fn shard_field(server: &Server) -> Option<(&'static str, String)> {
    Some((
        SHARD_FIELD,
        server.cluster.rules()?.view.me().shard.to_string(),
    ))
}

/// A replica may have moved to another master since it last saved.
pub fn is_of_another_shard(server: &Server, fields: &Auxiliary) -> bool {
    let saved = fields.get(SHARD_FIELD.as_bytes());
    saved
        .zip(shard_field(server))
        .is_some_and(|(saved, (_, current))| saved[..] != *current.as_bytes())
}

/// Writes down what has not been saved yet, before the server stops.
pub fn stop(server: &mut Server) {
    if server.cluster.is_enabled() {
        server.save();
    }
}

impl Host for Server {
    fn bus(&mut self) -> &mut Bus<Self> {
        &mut self.cluster.member().bus
    }

    fn data(&self) -> Data {
        Data {
            offset: self.replication.offset(),
            age: replication::age_of_copy(self)
                .map(|age| age.as_millis().try_into().unwrap_or(Millis::MAX)),
            is_paused: self.pause.is_failing_over(),
        }
    }

    fn save(&mut self) -> bool {
        let Member { bus, file, .. } = self.cluster.member();
        let saved = file.replace(&nodes_file::write(
            &bus.rules.view,
            bus.rules.settings().is_tls,
        ));
        if let Err(error) = &saved {
            warn_sparingly!(
                "Cannot write {}, so this node neither votes nor stands for election: {error}",
                file.path().display()
            );
        }
        saved.is_ok()
    }

    fn obey(&mut self) {
        obey::obey(self);
    }

    fn deliver(&mut self, publication: Publication<'_>) {
        let scope = if publication.is_sharded {
            Scope::Shard
        } else {
            Scope::Channel
        };
        pubsub::publish(self, scope, publication.channel, publication.message);
    }

    fn note_bad_frame(&mut self, from: &str, fault: &str) {
        warn_sparingly!("Closed the bus's link with {from} for a frame: {fault}");
    }
}
