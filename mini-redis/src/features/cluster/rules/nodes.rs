//! The nodes that this one knows, and how one joins or leaves.

use std::ops::{Index, IndexMut};

use ahash::AHashMap;
use slab::Slab;

use super::super::wire::{Address, Flags, Id};
use super::{LinkId, Millis, Rules, Save};

pub const MOST_NODES: usize = 4096;

/// For how long gossip cannot bring a forgotten node back.
pub(super) const BAN: Millis = 60_000;

/// A node's place in the table. Nothing refers to it once the node is removed.
pub type NodeKey = u16;

pub const ME: NodeKey = 0;

pub struct Node {
    pub id: Id,
    pub shard: Id,
    pub address: Address,
    pub hostname: Box<str>,
    pub name: Box<str>,
    pub flags: Flags,
    /// A replica may have one that we do not know yet.
    pub master: Option<NodeKey>,
    /// The epoch at which it last gained slots.
    pub config_epoch: u64,
    pub(super) offset: u64,
    pub(super) knows_extensions: bool,

    /// The link that we dialled, and the one that it did.
    pub outbound: Option<LinkId>,
    pub inbound: Option<LinkId>,
    pub is_connected: bool,
    pub(super) created_at: Millis,
    pub(super) dialled_at: Millis,
    /// Since when an answer has been due.
    pub ping_sent: Millis,
    pub pong_received: Millis,
    /// When any message of its own last came.
    pub(super) heard_at: Millis,

    /// The masters that suspect it, and when each last said so.
    pub(super) reports: Vec<(NodeKey, Millis)>,
    pub(super) failed_at: Millis,
    /// It has said itself that it has failed.
    pub(super) has_resigned: bool,
    /// When this node last voted for one of its replicas.
    pub(super) voted_at: Millis,
    pub(super) orphaned_at: Millis,
}

impl Node {
    pub fn new(id: Id, shard: Id, flags: Flags) -> Self {
        Self {
            id,
            shard,
            address: Address::default(),
            hostname: "".into(),
            name: "".into(),
            flags,
            master: None,
            config_epoch: 0,
            offset: 0,
            knows_extensions: false,
            outbound: None,
            inbound: None,
            is_connected: false,
            created_at: 0,
            dialled_at: 0,
            ping_sent: 0,
            pong_received: 0,
            heard_at: 0,
            reports: Vec::new(),
            failed_at: 0,
            has_resigned: false,
            voted_at: 0,
            orphaned_at: 0,
        }
    }

    /// Whether it has any of these flags.
    pub fn is(&self, flags: Flags) -> bool {
        self.flags.intersects(flags)
    }

    pub fn is_replica(&self) -> bool {
        self.is(Flags::REPLICA)
    }

    pub fn is_in_doubt(&self) -> bool {
        self.is(Flags::SUSPECTED | Flags::FAILED)
    }
}

pub struct Nodes {
    all: Slab<Node>,
    by_id: AHashMap<Id, NodeKey>,
}

impl Nodes {
    pub(super) fn new(me: Node) -> Self {
        let mut nodes = Self {
            all: Slab::new(),
            by_id: AHashMap::new(),
        };
        nodes.add(me);
        nodes
    }

    /// `None` if the table is full, or has that id.
    pub fn add(&mut self, node: Node) -> Option<NodeKey> {
        if self.len() == MOST_NODES || self.by_id.contains_key(&node.id) {
            return None;
        }
        let (id, key) = (node.id, self.all.insert(node) as NodeKey);
        self.by_id.insert(id, key);
        Some(key)
    }

    pub(super) fn rename(&mut self, key: NodeKey, id: Id) {
        let old = std::mem::replace(&mut self[key].id, id);
        self.by_id.remove(&old);
        self.by_id.insert(id, key);
    }

    pub fn find(&self, id: Id) -> Option<NodeKey> {
        self.by_id.get(&id).copied()
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (NodeKey, &Node)> + Clone {
        self.all.iter().map(|(key, node)| (key as NodeKey, node))
    }

    /// The keys of the other nodes that are wanted. They are a copy, so the table may change meanwhile.
    pub fn select(&self, is_wanted: impl Fn(&Node) -> bool) -> Vec<NodeKey> {
        let others = self
            .iter()
            .filter(|&(key, node)| key != ME && is_wanted(node));
        others.map(|(key, _)| key).collect()
    }

    pub fn replicas_of(&self, master: NodeKey) -> impl Iterator<Item = (NodeKey, &Node)> {
        self.iter()
            .filter(move |(_, node)| node.master == Some(master))
    }
}

impl Index<NodeKey> for Nodes {
    type Output = Node;

    fn index(&self, key: NodeKey) -> &Node {
        &self.all[key.into()]
    }
}

impl IndexMut<NodeKey> for Nodes {
    fn index_mut(&mut self, key: NodeKey) -> &mut Node {
        &mut self.all[key.into()]
    }
}

impl Rules {
    /// Introduces this node to whichever is at `address`. Returns whether there was room for it.
    pub fn meet(&mut self, address: Address) -> bool {
        self.begin_handshake(address, Flags::MEET)
    }

    /// The node has a random id until its first PONG tells the real one.
    pub(super) fn begin_handshake(&mut self, address: Address, flags: Flags) -> bool {
        let is_under_way =
            |(_, node): (_, &Node)| node.is(Flags::HANDSHAKE) && node.address == address;
        let id = Id::random(&mut self.random);
        self.view.nodes.iter().any(is_under_way)
            || self.add_node(id, address, flags | Flags::HANDSHAKE)
    }

    pub(super) fn add_node(&mut self, id: Id, address: Address, flags: Flags) -> bool {
        let node = Node {
            address,
            created_at: self.now,
            ..Node::new(id, Id::random(&mut self.random), flags)
        };
        self.view.nodes.add(node).is_some()
    }

    /// Removes a node. Heartbeats tell the others to do the same.
    pub fn forget(&mut self, id: Id) {
        self.ban(id, BAN);
    }

    pub fn is_banned(&self, id: Id) -> bool {
        self.banned.contains_key(&id)
    }

    pub(super) fn ban(&mut self, id: Id, length: Millis) {
        let key = self.view.nodes.find(id);
        if key == Some(ME) || key == Some(self.view.head(ME)) {
            return;
        }
        if self.banned.len() < MOST_NODES {
            self.banned.entry(id).or_insert(self.now + length);
        }
        if let Some(key) = key {
            log::info!("Forgetting the node {id}");
            self.remove_node(key);
            self.save = Save::First;
        }
    }

    pub(super) fn remove_node(&mut self, key: NodeKey) {
        self.close_links_of(key);
        self.view.owners.release_all(key);
        self.view
            .transfers
            .retain(|_, transfer| transfer.peer() != key);
        let nodes = &mut self.view.nodes;
        let removed = nodes.all.remove(key.into());
        nodes.by_id.remove(&removed.id);
        for (_, node) in &mut nodes.all {
            node.master.take_if(|master| *master == key);
            node.reports.retain(|&(reporter, _)| reporter != key);
        }
    }

    /// Leaves the cluster, as a master with no slots. A hard reset takes a new id and forgets the epochs too.
    pub fn reset(&mut self, is_hard: bool) {
        for key in self.view.nodes.select(|_| true) {
            self.remove_node(key);
        }
        self.view.owners.release_all(ME);
        self.view.transfers.clear();
        self.banned.clear();
        (self.election, self.manual) = (None, None);
        if is_hard || self.view.me().is_replica() {
            self.view.nodes[ME].shard = Id::random(&mut self.random);
        }
        self.make_master(ME);
        if is_hard {
            self.view.nodes.rename(ME, Id::random(&mut self.random));
            self.view.nodes[ME].config_epoch = 0;
            (self.view.current_epoch, self.view.last_vote_epoch) = (0, 0);
        }
        self.note_own_change();
    }
}
