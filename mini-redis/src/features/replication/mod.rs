//! Redis's replication: a replica loads its master's snapshot, and then runs the master's *stream*.
//!
//! A master's stream is its journal's feed. A replica passes on the very bytes that it has run, so
//! an id and an offset name the same data on every server. The `backlog` keeps the recent stream,
//! `replicas` are sent it, `snapshots` start them off, and clients `wait` for them to confirm it.
//! `link` is the other side: a replica's connection to its own master.

mod backlog;
mod commands;
mod diskless;
mod durability;
mod failover;
mod gate;
mod info;
mod link;
mod replicas;
mod restart;
mod snapshots;
mod wait;

use std::collections::BTreeMap;
use std::fs::File;
use std::time::Duration;

use ae::net::tls::ClientSettings;
use ae::net::{Connecting, Connector};

use self::backlog::Backlog;
use self::diskless::Pipe;
use self::durability::Durability;
use self::failover::Failover;
use self::link::Link;
use self::replicas::{Introduction, Replica};
use self::wait::Waiter;
use crate::client::{self, ClientId};
use crate::commands::Session;
use crate::config::Master;
use crate::hooks;
use crate::server::{Server, random_id};

pub use commands::rows;
pub use durability::{note_aof_progress, note_sync_finished, note_sync_started};
pub use failover::advance_failover;
#[cfg(any(feature = "scripts", feature = "modules"))]
pub use gate::refusal_to_write;
#[cfg(feature = "scripts")]
pub use gate::{MASTER_DOWN, refuses_stale_reads};
pub use gate::{check, check_read_only, check_sent_by_replica};
pub use info::info;
pub use link::{flush_link, tend_link};
pub use replicas::{feed_replicas, tend_replicas, unsent_stream};
pub use restart::{position, resume};
pub use snapshots::start_sync;
pub use wait::{Drain, ask_for_acknowledgements, note_write, refuse_waiters_without_aof};

pub struct Replication {
    /// Whether the gate has anything to check. It follows from the settings.
    is_restricting: bool,
    /// Names the history that the data is part of.
    id: String,
    /// How many bytes of stream that history has had.
    offset: u64,
    /// The history that it branched from, and at what offset.
    previous: Option<(String, u64)>,
    /// Without one, the id and offset say nothing about the data.
    backlog: Option<Backlog>,
    /// The database that a master's stream has selected, as of `offset`.
    stream_db: usize,
    replicas: Vec<Replica>,
    /// What clients that may become replicas have said about themselves.
    introductions: BTreeMap<ClientId, Introduction>,
    /// Where a child is writing a snapshot for replicas: one of these, or neither.
    pipe: Option<Pipe>,
    file: Option<File>,
    waiters: BTreeMap<ClientId, Waiter>,
    durability: Durability,
    failover: Option<Failover>,
    /// A client has begun to wait since replicas were last asked how far they are.
    wants_acknowledgements: bool,
    seconds_since_ping: u32,
    seconds_without_replicas: u32,
    /// It is there on a replica.
    link: Option<Link>,
    /// The master's commands that have failed here since the last snapshot, and the last such error.
    unapplied: u64,
    last_unapplied: Option<String>,
    /// One of them has left the data short of a write, until a full sync or a promotion.
    has_gap: bool,
    /// It has been a writable replica since its last full sync, so the stream may not tell all.
    may_have_local_writes: bool,
    /// Looks up the master's name, and tries its addresses.
    connector: Connector<Server>,
    /// The latest connect to a master, which may have ended.
    connecting: Option<Connecting<Server>>,
    /// For the link, with `tls-replication`.
    tls: Option<ClientSettings>,
}

impl Replication {
    /// Whether a master's snapshot is being loaded, while clients are served the old data.
    pub fn is_loading(&self) -> bool {
        self.link
            .as_ref()
            .is_some_and(|link| matches!(link.phase, link::Phase::Loading))
    }

    pub fn new(master: Option<Master>) -> Self {
        Self {
            is_restricting: false,
            id: random_id(),
            offset: 0,
            previous: None,
            backlog: None,
            stream_db: 0,
            replicas: Vec::new(),
            introductions: BTreeMap::new(),
            pipe: None,
            file: None,
            waiters: BTreeMap::new(),
            durability: Durability::default(),
            failover: None,
            wants_acknowledgements: false,
            seconds_since_ping: 0,
            seconds_without_replicas: 0,
            link: master.map(Link::to),
            unapplied: 0,
            last_unapplied: None,
            has_gap: false,
            may_have_local_writes: false,
            connector: Connector::new(),
            connecting: None,
            tls: None,
        }
    }

    #[inline]
    pub fn is_replica(&self) -> bool {
        self.link.is_some()
    }

    pub fn master(&self) -> Option<&Master> {
        self.link.as_ref().map(|link| &link.master)
    }

    /// The id and offset of the history, and of the one that it branched from.
    #[cfg(feature = "modules")]
    pub fn histories(&self) -> [(String, u64); 2] {
        [
            (self.id.clone(), self.offset),
            self.previous.clone().unwrap_or_default(),
        ]
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    pub fn replica_count(&self) -> usize {
        self.replicas.len()
    }

    pub fn backlog_footprint(&self) -> usize {
        self.backlog.as_ref().map_or(0, Backlog::footprint)
    }

    /// The certificates for later connections to a master.
    pub fn set_tls(&mut self, settings: Option<ClientSettings>) {
        self.tls = settings;
    }

    /// Whether this is a replica that does not hear of its master's writes.
    fn is_stale(&self) -> bool {
        self.link.as_ref().is_some_and(|link| !link.is_up())
    }

    /// Whether the journal feeds the stream.
    #[inline]
    fn is_source(&self) -> bool {
        self.backlog.is_some() && !self.is_replica()
    }

    fn extend_stream(&mut self, bytes: &[u8]) {
        if let Some(backlog) = &mut self.backlog {
            backlog.append(bytes);
        }
        self.offset += bytes.len() as u64;
    }

    /// Whether the backlog has all that follows `offset` in the history `id`.
    fn can_continue(&self, id: &[u8], offset: u64) -> bool {
        let is_id = |ours: &str| ours.as_bytes().eq_ignore_ascii_case(id);
        let is_ancestor = |(previous, end): &(String, u64)| is_id(previous) && offset <= *end;
        let is_held = |backlog: &Backlog| (backlog.start()..=self.offset).contains(&offset);
        (is_id(&self.id) || self.previous.as_ref().is_some_and(is_ancestor))
            && self.backlog.as_ref().is_some_and(is_held)
    }
}

/// Adds the journal's finished units to the stream. They count even if only the AOF gets them, for WAITAOF.
pub fn append_units(server: &mut Server) {
    if !server.replication.is_replica() {
        server.replication.extend_stream(server.journal.units());
    }
}

/// Has replicas run the session's request too, although it changes no data, as for PUBLISH.
pub fn pass_on(session: &mut Session<'_>) {
    if session.server.replication.is_source() {
        session.server.journal.append_message(&session.args);
        wait::note_write(session.server, session.id);
    }
}

/// Takes the role that a cluster gives, if it has another. What it holds is no copy of a master that
/// `is_unrelated`, even an old one.
pub fn follow(server: &mut Server, master: Option<Master>, is_unrelated: bool) {
    if is_unrelated || master.as_ref() != server.replication.master() {
        set_master(server, master);
    }
    if is_unrelated {
        forget_history(server);
    }
}

/// For how long this replica has heard nothing of its master's writes. `None` if it has no whole copy
/// of the master's data, of any age.
pub fn age_of_copy(server: &Server) -> Option<Duration> {
    let state = &server.replication;
    let link = state
        .link
        .as_ref()
        .filter(|_| state.backlog.is_some() && !state.has_gap)?;
    Some(match link.down_since {
        _ if link.is_up() => Duration::ZERO,
        Some(since) => since.elapsed().max(Duration::from_millis(1)),
        None => Duration::MAX,
    })
}

/// Becomes a replica of `master`, or with `None` a master. The data stays as it is for now.
fn set_master(server: &mut Server, master: Option<Master>) {
    hooks::propagate(server);
    link::close_link(server);
    match (&master, server.replication.is_replica()) {
        (None, _) => branch_history(server, random_id()),
        (Some(_), false) => step_down(server),
        (Some(_), true) => {}
    }
    match &master {
        Some(master) => log::info!("Now a replica of {master}"),
        None => log::info!("Now a master"),
    }
    let state = &mut server.replication;
    state.has_gap &= master.is_some();
    state.link = master.clone().map(|master| match &state.link {
        Some(link) => link.redirected_to(master),
        None => Link::to(master),
    });
    if !server.config.cluster_enabled {
        server.config.replicaof = master;
    }
    server.journal.forget_database();
    apply_role(server);
    hooks::role_changed(server);
}

fn step_down(server: &mut Server) {
    // The transaction that is running has written, and that will not get into the stream.
    if server.journal.has_units() {
        forget_history(server);
    }
    // What they wait for would now be up to the master.
    let error = b"UNBLOCKED force unblock from blocking operation, instance state changed (master -> replica?)";
    for id in Vec::from_iter(server.clients.iter().map(|(id, _)| id)) {
        if client::interrupt(server, id, Some(error)) {
            client::close(server, id);
        }
    }
}

/// Brings all that depends on the role, or on there being a backlog, up to date.
pub fn apply_role(server: &mut Server) {
    let (state, config) = (&mut server.replication, &server.config);
    state.is_restricting = state.is_replica() || config.min_replicas_to_write > 0;
    state.may_have_local_writes =
        state.is_replica() && (state.may_have_local_writes || !config.replica_read_only);
    server.journal.feeds_replicas = state.is_source();
    server.keyspace.set_replica(state.is_replica());
}

/// Carries on under a new id. Replicas learn it by reconnecting, and need no snapshot.
fn branch_history(server: &mut Server, id: String) {
    let state = &mut server.replication;
    state.previous = Some((std::mem::replace(&mut state.id, id), state.offset));
    replicas::drop_replicas(server);
}

/// Takes an id that no other server knows, so that no later sync with one can be partial.
pub fn change_id(server: &mut Server) {
    (server.replication.id, server.replication.previous) = (random_id(), None);
}

/// The data has changed in a way that the stream does not tell. Full syncs follow, both from a
/// master and to replicas.
pub fn resync_all(server: &mut Server) {
    link::close_link(server);
    replicas::drop_replicas(server);
    change_id(server);
}

/// Says that the data is now that of `id` at `offset`, whatever it was before.
fn begin_history(server: &mut Server, id: String, offset: u64) {
    let state = &mut server.replication;
    (state.id, state.offset, state.previous) = (id, offset, None);
    state.backlog = Some(Backlog::starting_at(offset));
    state.may_have_local_writes = false;
    state.durability = Durability::default();
    apply_role(server);
}

/// After this, only a snapshot can bring this server and another together.
fn forget_history(server: &mut Server) {
    replicas::drop_replicas(server);
    server.replication.backlog = None;
    apply_role(server);
}

pub fn forget_peer(server: &mut Server, client: ClientId) {
    let state = &mut server.replication;
    state.introductions.remove(&client);
    let is_gone = |replica: &mut Replica| replica.client == client;
    for replica in state.replicas.extract_if(.., is_gone) {
        log::info!("Lost the replica {replica}");
    }
}
