//! How nodes come to agree on who is there, who has failed, and who owns each slot.
//!
//! Nothing here touches a socket, a file or a clock. [`Rules`] is told what has happened, and leaves
//! [`Order`]s for the bus to carry out. A good order to read it in:
//!
//! 1. `nodes` and `links`: what is known of each node, and the two connections to it.
//! 2. `gossip`: the heartbeats that spread that knowledge, and `receive`, which sorts what comes in.
//! 3. `ownership`: the claim with the higher epoch wins a slot.
//! 4. `failure`, `election` and `manual`: how a replica takes its master's place.
//! 5. `health` and `orphans`: when a node stops serving, and when a replica moves to another master.

mod election;
mod failure;
mod gossip;
mod health;
mod links;
mod manual;
mod nodes;
mod orphans;
mod owners;
mod ownership;
mod receive;

use std::collections::BTreeMap;
use std::sync::Arc;

use self::election::Election;
use self::health::Health;
use self::manual::Manual;
use super::wire::{
    Address, Body, Flags, Header, Hints, Id, Message, Publication, Slot, SlotSet, TYPE_NAMES,
};

pub use links::LinkId;
pub use manual::Urgency;
pub use nodes::{ME, MOST_NODES, Node, NodeKey, Nodes};
pub use owners::{Owners, Transfer};

/// Unix milliseconds, on a clock that never jumps. 0 is never.
pub type Millis = i64;

/// How often [`Rules::tick`] is to be called.
pub const TICK: Millis = 100;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// `cluster-node-timeout`, from which most other times follow.
    pub timeout: Millis,
    /// With no host, the others tell this node what its address is.
    pub address: Address,
    pub hostname: String,
    pub name: String,
    /// Whether the bus has TLS, which decides the meaning of an address's ports.
    pub is_tls: bool,
    pub needs_full_coverage: bool,
    pub never_fails_over: bool,
    /// A replica that has been cut off from its master for longer does not stand for election.
    pub oldest_copy: Option<Millis>,
    pub allows_migration: bool,
    /// How many replicas a master keeps when one of them moves to an orphan.
    pub migration_barrier: usize,
}

/// What the rules need to know of the data.
#[derive(Clone, Copy, Debug, Default)]
pub struct Data {
    /// How far it is in the shard's replication stream.
    pub offset: u64,
    /// For how long a replica has heard nothing of its master's writes. It is `None` if the replica
    /// has no whole copy: it has never synced, or has stopped at a write.
    pub age: Option<Millis>,
    /// The writes are paused, as [`Rules::wants_pause`] asked.
    pub is_paused: bool,
}

pub enum Order {
    Dial(LinkId, Address),
    Send(LinkId, Arc<Vec<u8>>),
    /// Like `Send`, but only if nodes.conf has been saved.
    SendVote(LinkId, Arc<Vec<u8>>),
    Close(LinkId),
}

/// How soon nodes.conf must be written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Save {
    #[default]
    Needless,
    /// What has changed can be learned again from the others.
    Soon,
    /// It is a promise of this node's own, which nobody may hear of before it is on disk.
    First,
}

/// What nodes.conf holds.
pub struct View {
    pub nodes: Nodes,
    pub owners: Owners,
    /// The slots whose keys are moving to or from this node.
    pub transfers: BTreeMap<Slot, Transfer>,
    /// The highest epoch that this node has heard of.
    pub current_epoch: u64,
    pub last_vote_epoch: u64,
}

impl View {
    /// That of a master that has met nobody.
    pub fn alone(random: &mut fastrand::Rng) -> Self {
        let me = Node::new(
            Id::random(random),
            Id::random(random),
            Flags::MYSELF | Flags::MASTER,
        );
        Self::of(me)
    }

    pub fn of(me: Node) -> Self {
        Self {
            nodes: Nodes::new(me),
            owners: Owners::default(),
            transfers: BTreeMap::new(),
            current_epoch: 0,
            last_vote_epoch: 0,
        }
    }

    pub fn me(&self) -> &Node {
        &self.nodes[ME]
    }

    /// A node's master, or else the node itself.
    pub fn head(&self, key: NodeKey) -> NodeKey {
        self.nodes[key].master.unwrap_or(key)
    }
}

pub struct Rules {
    pub view: View,
    pub data: Data,
    pub now: Millis,
    pub orders: Vec<Order>,
    pub save: Save,
    /// How many messages of each type have been sent, and received.
    pub sent: [u64; TYPE_NAMES.len()],
    pub received: [u64; TYPE_NAMES.len()],
    /// The slots that were taken from this master, whose keys are to be dropped.
    pub lost_slots: Vec<Slot>,
    /// This node follows a master of another shard now, so its data is no start for a partial sync.
    pub has_left_shard: bool,
    /// This replica has started with keys of its master's, and has not synced since. They are no whole
    /// copy, but are worth more than an empty master.
    pub has_remnant: bool,
    /// The last try to write nodes.conf has failed.
    pub cannot_save: bool,
    settings: Settings,
    random: fastrand::Rng,
    ticks: u64,
    links: links::Links,
    /// The nodes that were forgotten, and until when gossip must not bring them back.
    banned: BTreeMap<Id, Millis>,
    /// The slots of this node's shard, and the owner and [`Owners::version`] that they are for.
    claim: (SlotSet, NodeKey, u64),
    /// This node's role, slots or epoch have changed, and everybody is to hear of it.
    has_news: bool,
    election: Option<Election>,
    manual: Option<Manual>,
    health: Health,
}

impl Rules {
    pub fn new(view: View, settings: Settings, now: Millis, random: fastrand::Rng) -> Self {
        let mut rules = Self {
            claim: (SlotSet::default(), ME, u64::MAX),
            view,
            data: Data::default(),
            now,
            orders: Vec::new(),
            save: Save::First,
            sent: Default::default(),
            received: Default::default(),
            lost_slots: Vec::new(),
            has_left_shard: false,
            has_remnant: false,
            cannot_save: false,
            settings: Settings::default(),
            random,
            ticks: 0,
            links: links::Links::default(),
            banned: BTreeMap::new(),
            has_news: false,
            election: None,
            manual: None,
            health: Health::starting_at(now),
        };
        rules.configure(settings);
        rules
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    pub fn configure(&mut self, settings: Settings) {
        if settings == self.settings {
            return;
        }
        let me = &mut self.view.nodes[ME];
        let learned = me.address.host;
        me.address = settings.address;
        if settings.address.host.is_empty() && self.settings.address.host.is_empty() {
            me.address.host = learned;
        }
        (me.hostname, me.name) = (
            settings.hostname.as_str().into(),
            settings.name.as_str().into(),
        );
        me.flags.set(Flags::NO_FAILOVER, settings.never_fails_over);
        self.settings = settings;
        self.note_own_change();
    }

    /// All that depends on the time.
    pub fn tick(&mut self) {
        self.ticks += 1;
        self.banned.retain(|_, until| *until > self.now);
        self.tend_links();
        self.send_pings();
        self.suspect_the_silent();
        self.tend_manual_failover();
        self.tend_recovery();
        self.adopt_an_orphan();
    }

    /// Draws the conclusions from all that has happened since the last call.
    pub fn advance(&mut self) {
        self.has_remnant &= self.data.age.is_none();
        self.advance_manual_failover();
        self.advance_election();
        self.update_health();
        if std::mem::take(&mut self.has_news) {
            self.tell(|_, _| true);
        }
    }

    /// Passes on a client's message: to every node, or for a shard channel to those of this shard.
    pub fn publish(&mut self, publication: Publication<'_>) {
        let head = self.view.head(ME);
        self.broadcast(Body::Publish(publication), |key, node| {
            !publication.is_sharded || node.master.unwrap_or(key) == head
        });
    }

    fn note_change(&mut self) {
        self.save = self.save.max(Save::Soon);
    }

    fn note_own_change(&mut self) {
        (self.save, self.has_news) = (Save::First, true);
    }

    fn send(&mut self, link: LinkId, body: Body<'_>) {
        let (type_number, frame) = (body.type_number(), self.frame(body));
        self.sent[usize::from(type_number)] += 1;
        self.orders.push(Order::Send(link, frame));
    }

    fn broadcast(&mut self, body: Body<'_>, is_wanted: impl Fn(NodeKey, &Node) -> bool) {
        let links = self.links_to(is_wanted);
        if !links.is_empty() {
            self.sent[usize::from(body.type_number())] += links.len() as u64;
            let frame = self.frame(body);
            self.orders.extend(
                links
                    .into_iter()
                    .map(|link| Order::Send(link, frame.clone())),
            );
        }
    }

    fn frame(&mut self, body: Body<'_>) -> Arc<Vec<u8>> {
        let head = self.view.head(ME);
        let version = self.view.owners.version();
        if (self.claim.1, self.claim.2) != (head, version) {
            self.claim = (self.view.owners.slots_of(head), head, version);
        }
        let (me, nodes) = (self.view.me(), &self.view.nodes);
        let header = Header {
            sender: me.id,
            address: self.settings.address,
            flags: me.flags,
            master: me.master.map(|master| nodes[master].id),
            current_epoch: self.view.current_epoch,
            config_epoch: nodes[head].config_epoch,
            slots: self.claim.0.clone(),
            offset: self.offset_of(ME),
            is_down: !self.is_up(),
            hints: Hints::KNOWS_EXTENSIONS | self.manual_hints(&body),
        };
        Arc::new(Message { header, body }.encode())
    }

    /// A replica says 0 just if it has no copy, so that no sibling waits for it and no client reads from it.
    pub fn offset_of(&self, key: NodeKey) -> u64 {
        match key {
            ME if self.view.me().is_replica() => self
                .data
                .age
                .map_or(self.has_remnant.into(), |_| self.data.offset.max(1)),
            ME => self.data.offset,
            _ => self.view.nodes[key].offset,
        }
    }
}
