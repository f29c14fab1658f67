//! The connections between nodes. Each node dials every other, and sends on the link that it dialled.
//! An answer goes back on the link that its question came by.

use std::collections::{BTreeMap, BTreeSet};

use super::super::wire::{Flags, Host};
use super::{Millis, Node, NodeKey, Order, Rules};

/// Accepted links that no known node has spoken on. Past this many, the oldest is closed.
const MOST_ANONYMOUS: usize = 128;

/// So that a node of a large cluster does not start with thousands of connects at once.
const DIALS_PER_TICK: usize = 32;

/// Ordered by age, and never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LinkId(u64);

pub struct Link {
    pub node: Option<NodeKey>,
    pub created_at: Millis,
    /// For a link that was accepted, the hosts at the far end and at this one.
    pub ends: Option<Box<(Host, Host)>>,
}

#[derive(Default)]
pub(super) struct Links {
    all: BTreeMap<LinkId, Link>,
    anonymous: BTreeSet<LinkId>,
    last: u64,
}

impl Rules {
    pub fn link(&self, id: LinkId) -> Option<&Link> {
        self.links.all.get(&id)
    }

    pub fn link_accepted(&mut self, far: Host, near: Host) -> LinkId {
        if self.links.anonymous.len() == MOST_ANONYMOUS
            && let Some(&oldest) = self.links.anonymous.first()
        {
            self.close_link(oldest);
        }
        let id = self.add_link(None, Some(Box::new((far, near))));
        self.links.anonymous.insert(id);
        id
    }

    /// A dial has succeeded.
    pub fn link_connected(&mut self, id: LinkId) {
        let Some(key) = self.link(id).and_then(|link| link.node) else {
            return;
        };
        self.view.nodes[key].is_connected = true;
        self.ping(key);
        // It has missed whatever was broadcast meanwhile, and these two cannot wait for gossip.
        self.repeat_resignation(id);
        self.repeat_vote_request(key, id);
    }

    /// A link has ended, or its dial has failed.
    pub fn link_closed(&mut self, id: LinkId) {
        self.links.anonymous.remove(&id);
        let Some(key) = self.links.all.remove(&id).and_then(|link| link.node) else {
            return;
        };
        let node = &mut self.view.nodes[key];
        node.inbound.take_if(|link| *link == id);
        if node.outbound.take_if(|link| *link == id).is_some() {
            node.is_connected = false;
            // No ping can be sent, so the wait for an answer starts now.
            if node.ping_sent == 0 {
                node.ping_sent = self.now;
            }
        }
    }

    pub fn close_link(&mut self, id: LinkId) {
        self.link_closed(id);
        self.orders.push(Order::Close(id));
    }

    pub(super) fn close_links_of(&mut self, key: NodeKey) {
        let node = &self.view.nodes[key];
        for link in [node.outbound, node.inbound].into_iter().flatten() {
            self.close_link(link);
        }
    }

    /// A known node has spoken on an accepted link. It has given up on any older one.
    pub(super) fn attribute_link(&mut self, id: LinkId, key: NodeKey) {
        if !self.links.anonymous.remove(&id) {
            return;
        }
        if let Some(older) = self.view.nodes[key].inbound {
            self.close_link(older);
        }
        self.links
            .all
            .entry(id)
            .and_modify(|link| link.node = Some(key));
        let node = &mut self.view.nodes[key];
        node.inbound = Some(id);
        node.flags.remove(Flags::MEET);
        // It is back, so it is worth dialling at once.
        if node.outbound.is_none() {
            node.dialled_at = 0;
        }
    }

    /// The links on which the wanted nodes can be sent something now.
    pub(super) fn links_to(&self, is_wanted: impl Fn(NodeKey, &Node) -> bool) -> Vec<LinkId> {
        let nodes = self.view.nodes.iter();
        let wanted = nodes.filter(|&(key, node)| {
            node.is_connected && !node.is(Flags::HANDSHAKE) && is_wanted(key, node)
        });
        wanted.filter_map(|(_, node)| node.outbound).collect()
    }

    pub(super) fn tend_links(&mut self) {
        let (now, timeout) = (self.now, self.settings.timeout);
        let has_lapsed =
            |node: &Node| node.is(Flags::HANDSHAKE) && now - node.created_at > timeout.max(1000);
        for key in self.view.nodes.select(has_lapsed) {
            self.remove_node(key);
        }

        // It may be the link that is at fault, so another is tried before the node is suspected.
        let is_stuck = |node: &Node| {
            let is_silent =
                node.ping_sent != 0 && now - node.ping_sent.max(node.heard_at) > timeout / 2;
            let is_overdue = node.ping_sent != 0 && now - node.ping_sent > timeout;
            (is_silent || is_overdue || !node.is_connected) && now - node.dialled_at > timeout
        };
        for key in self
            .view
            .nodes
            .select(|node| node.outbound.is_some() && is_stuck(node))
        {
            self.hang_up(key);
        }

        let pause = (timeout / 10).min(1000);
        let is_due = |node: &Node| {
            node.outbound.is_none() && !node.is(Flags::NO_ADDRESS) && now - node.dialled_at >= pause
        };
        let mut due = self.view.nodes.select(is_due);
        due.sort_by_key(|&key| self.view.nodes[key].dialled_at);
        due.into_iter()
            .take(DIALS_PER_TICK)
            .for_each(|key| self.dial(key));
    }

    pub(super) fn hang_up(&mut self, key: NodeKey) {
        if let Some(link) = self.view.nodes[key].outbound {
            self.close_link(link);
        }
    }

    fn dial(&mut self, key: NodeKey) {
        let id = self.add_link(Some(key), None);
        let node = &mut self.view.nodes[key];
        (node.outbound, node.dialled_at) = (Some(id), self.now);
        if node.ping_sent == 0 {
            node.ping_sent = self.now;
        }
        self.orders.push(Order::Dial(id, node.address));
    }

    fn add_link(&mut self, node: Option<NodeKey>, ends: Option<Box<(Host, Host)>>) -> LinkId {
        self.links.last += 1;
        let (id, created_at) = (LinkId(self.links.last), self.now);
        self.links.all.insert(
            id,
            Link {
                node,
                created_at,
                ends,
            },
        );
        id
    }
}
