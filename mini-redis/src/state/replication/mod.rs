//! Redis's replication: a replica loads its master's snapshot, and then runs the master's *stream*.
//!
//! A master's stream is its journal's feed. A replica passes on the very bytes that it has run, so
//! an id and an offset name the same data on every server. The `backlog` keeps the recent stream,
//! `replicas` are sent it, `snapshots` start them off, and `waiters` wait for them to confirm it.
//! `link` is how far a replica has got with its own master.

mod backlog;
mod link;
mod replicas;
mod snapshots;
mod waiters;

use std::collections::BTreeMap;

use ae::net::tls::ClientSettings;
use ae::net::{Connecting, Connector};

pub use backlog::Backlog;
pub use link::{Download, Ending, Handshake, Incoming, Link, Phase, Question};
pub use replicas::{Introduction, Replica, Stage};

use super::server::random_id;
use super::{ClientId, Server};
use crate::config::Master;
use crate::resp::Reply;

pub struct Replication {
    /// Whether the gate has anything to check. It follows from the settings.
    pub is_restricting: bool,
    /// Names the history that the data is part of.
    pub id: String,
    /// How many bytes of stream that history has had.
    pub offset: u64,
    /// The history that it branched from, and at what offset.
    pub previous: Option<(String, u64)>,
    /// Without one, writes go uncounted, and the id and offset say nothing about the data.
    pub backlog: Option<Backlog>,
    /// The database that a master's stream has selected, as of `offset`.
    pub stream_db: usize,
    pub replicas: Vec<Replica>,
    /// What clients that may become replicas have said about themselves.
    pub introductions: BTreeMap<ClientId, Introduction>,
    waiters: BTreeMap<ClientId, waiters::Waiter>,
    /// A client has begun to wait since replicas were last asked how far they are.
    wants_acknowledgements: bool,
    seconds_since_ping: u32,
    seconds_without_replicas: u32,
    /// It is there on a replica.
    pub link: Option<Link>,
    /// The master's commands that have failed here since the last snapshot, and the last such error.
    pub unapplied: u64,
    pub last_unapplied: Option<String>,
    /// Looks up the master's name, and tries its addresses.
    pub connector: Connector<Server>,
    /// The latest connect to a master, which may have ended.
    pub connecting: Option<Connecting<Server>>,
    /// For the link, with `tls-replication`.
    pub tls: Option<ClientSettings>,
}

impl Replication {
    pub(super) fn new(master: Option<Master>) -> Self {
        Self {
            is_restricting: false,
            id: random_id(),
            offset: 0,
            previous: None,
            backlog: None,
            stream_db: 0,
            replicas: Vec::new(),
            introductions: BTreeMap::new(),
            waiters: BTreeMap::new(),
            wants_acknowledgements: false,
            seconds_since_ping: 0,
            seconds_without_replicas: 0,
            link: master.map(Link::to),
            unapplied: 0,
            last_unapplied: None,
            connector: Connector::new(),
            connecting: None,
            tls: None,
        }
    }

    #[inline]
    pub fn is_replica(&self) -> bool {
        self.link.is_some()
    }

    /// Whether this is a replica that does not hear of its master's writes.
    pub fn is_stale(&self) -> bool {
        self.link.as_ref().is_some_and(|link| !link.is_up())
    }

    /// Whether the journal feeds the stream.
    #[inline]
    pub fn is_source(&self) -> bool {
        self.backlog.is_some() && !self.is_replica()
    }

    pub fn extend_stream(&mut self, bytes: &[u8]) {
        if let Some(backlog) = &mut self.backlog {
            backlog.append(bytes);
            self.offset += bytes.len() as u64;
        }
    }

    /// Whether the backlog has all that follows `offset` in the history `id`.
    pub fn can_continue(&self, id: &[u8], offset: u64) -> bool {
        let is_id = |ours: &str| ours.as_bytes().eq_ignore_ascii_case(id);
        let is_ancestor = |(previous, end): &(String, u64)| is_id(previous) && offset <= *end;
        let is_held = |backlog: &Backlog| (backlog.start()..=self.offset).contains(&offset);
        (is_id(&self.id) || self.previous.as_ref().is_some_and(is_ancestor))
            && self.backlog.as_ref().is_some_and(is_held)
    }
}

impl Server {
    /// Becomes a replica of `master`, or with `None` a master. The data stays as it is for now.
    pub fn set_master(&mut self, master: Option<Master>) {
        self.write_log();
        self.close_link();
        match (&master, self.replication.is_replica()) {
            (None, _) => self.branch_history(random_id()),
            (Some(_), false) => self.step_down(),
            (Some(_), true) => {}
        }
        match &master {
            Some(master) => log::info!("Now a replica of {master}"),
            None => log::info!("Now a master"),
        }
        self.replication.link = master.clone().map(Link::to);
        self.config.replicaof = master;
        self.journal.forget_database();
        self.update_role();
    }

    fn step_down(&mut self) {
        // The transaction that is running has written, and that will not get into the stream.
        if self.journal.has_units() {
            self.forget_history();
        }
        let blocked = (self.clients.iter()).filter(|(_, client)| client.blocked.is_some());
        for id in Vec::from_iter(blocked.map(|(id, _)| id)) {
            let mut reply = Reply::default();
            reply.error(
                b"UNBLOCKED force unblock from blocking operation, instance state changed \
                  (master -> replica?)",
            );
            self.release(id, &mut reply);
            self.close_client(id);
        }
    }

    /// Brings all that depends on the role, or on there being a backlog, up to date.
    pub(super) fn update_role(&mut self) {
        let (state, config) = (&mut self.replication, &self.config);
        state.is_restricting = state.is_replica() || config.min_replicas_to_write > 0;
        self.journal.is_enabled = self.persistence.is_logging || state.is_source();
        self.keyspace.is_paused = self.pause.what().is_some();
        self.keyspace.set_replica(state.is_replica());
    }

    /// Carries on under a new id. Replicas learn it by reconnecting, and need no snapshot.
    pub fn branch_history(&mut self, id: String) {
        let state = &mut self.replication;
        state.previous = Some((std::mem::replace(&mut state.id, id), state.offset));
        self.drop_replicas();
    }

    /// Says that the data is now that of `id` at `offset`, whatever it was before.
    pub fn begin_history(&mut self, id: String, offset: u64) {
        let state = &mut self.replication;
        (state.id, state.offset, state.previous) = (id, offset, None);
        state.backlog = Some(Backlog::starting_at(offset));
        self.update_role();
    }

    /// After this, only a snapshot can bring this server and another together.
    pub fn forget_history(&mut self) {
        self.drop_replicas();
        self.replication.backlog = None;
        self.update_role();
    }

    /// Why a client may not write now, as the text of an error.
    #[inline]
    pub fn refusal_to_write(&self) -> Option<&'static str> {
        let config = &self.config;
        if self.replication.is_replica() {
            (config.replica_read_only)
                .then_some("READONLY You can't write against a read only replica.")
        } else {
            (self.good_replica_count())
                .is_some_and(|count| count < config.min_replicas_to_write)
                .then_some("NOREPLICAS Not enough good replicas to write.")
        }
    }

    #[inline]
    pub fn refuses_stale_reads(&self) -> bool {
        !self.config.replica_serve_stale_data && self.replication.is_stale()
    }

    pub(super) fn forget_peer(&mut self, client: ClientId) {
        let state = &mut self.replication;
        state.introductions.remove(&client);
        let is_gone = |replica: &mut Replica| replica.client == client;
        for replica in state.replicas.extract_if(.., is_gone) {
            log::info!("Lost the replica {replica}");
        }
    }
}
