//! Heartbeats. Each tells of a few other nodes, which is how all come to know of all.

use super::super::wire::{Address, Beat, Body, Extension, Flags, Gossip};
use super::nodes::BAN;
use super::{LinkId, ME, Millis, Node, NodeKey, Rules, TICK};

/// How far ahead of ours another node's clock may be, for its times to be believed.
const CLOCK_TOLERANCE: Millis = 500;

impl Rules {
    pub(super) fn send_pings(&mut self) {
        let is_idle = |node: &Node| node.is_connected && node.ping_sent == 0;
        // Once a second, the stalest of five. That keeps gossip going, however long the timeout is.
        if self.ticks.is_multiple_of((1000 / TICK) as u64) {
            let drawn = self
                .random
                .choose_multiple(self.view.nodes.select(is_idle), 5);
            let stalest = drawn
                .into_iter()
                .min_by_key(|&key| self.view.nodes[key].pong_received);
            stalest.into_iter().for_each(|key| self.ping(key));
        }
        let stale_at = self.now - self.settings.timeout / 2;
        for key in self
            .view
            .nodes
            .select(|node| is_idle(node) && node.pong_received < stale_at)
        {
            self.ping(key);
        }
    }

    pub(super) fn ping(&mut self, key: NodeKey) {
        let node = &mut self.view.nodes[key];
        let Some(link) = node.outbound.filter(|_| node.is_connected) else {
            return;
        };
        if node.ping_sent == 0 {
            node.ping_sent = self.now;
        }
        let beat = if node.is(Flags::MEET) {
            Beat::Meet
        } else {
            Beat::Ping
        };
        self.send_heartbeat(link, beat, Some(key));
    }

    /// Sends the wanted nodes a PONG that they did not ask for, which needs no answer.
    pub(super) fn tell(&mut self, is_wanted: impl Fn(NodeKey, &Node) -> bool) {
        for link in self.links_to(is_wanted) {
            let receiver = self.link(link).and_then(|link| link.node);
            self.send_heartbeat(link, Beat::Pong, receiver);
        }
    }

    pub(super) fn send_heartbeat(&mut self, link: LinkId, beat: Beat, receiver: Option<NodeKey>) {
        let gossip = self.choose_gossip(receiver);
        let me = self.view.me();
        let (hostname, name) = (me.hostname.clone(), me.name.clone());
        let mut extensions = Vec::new();
        if receiver.is_some_and(|key| self.view.nodes[key].knows_extensions) {
            extensions.extend((!hostname.is_empty()).then_some(Extension::Hostname(&hostname)));
            extensions.extend((!name.is_empty()).then_some(Extension::Name(&name)));
            for (&id, until) in &self.banned {
                extensions.push(Extension::Forgotten(
                    id,
                    (until - self.now).max(0) as u64 / 1000,
                ));
            }
            extensions.push(Extension::Shard(me.shard));
        }
        self.send(link, Body::Heartbeat(beat, gossip, extensions));
    }

    /// A tenth of the nodes, from a random place in the table, and all that are in doubt.
    fn choose_gossip(&mut self, receiver: Option<NodeKey>) -> Vec<Gossip> {
        let nodes = &self.view.nodes;
        let is_worth_it = |&(key, node): &(NodeKey, &Node)| {
            // One whose address another has taken can fail only if the suspicions of it are heard.
            let is_known =
                !node.is(Flags::HANDSHAKE) && (!node.is(Flags::NO_ADDRESS) || node.is_in_doubt());
            key != ME && Some(key) != receiver && is_known
        };
        let start = self.random.usize(..nodes.len());
        let rotated = nodes.iter().skip(start).chain(nodes.iter().take(start));
        let mut room = (nodes.len() / 10).max(3);
        let chosen = rotated.filter(is_worth_it).filter(|&(key, node)| {
            // One that cannot be reached and serves nothing may be a ghost, which is better not spread.
            let is_real = node.is_connected || self.view.owners.count(key) > 0;
            let has_room = is_real && room > 0;
            room -= usize::from(has_room);
            has_room || node.is(Flags::SUSPECTED) || (is_real && node.is(Flags::FAILED))
        });
        let describe = |(_, node): (_, &Node)| Gossip {
            id: node.id,
            address: node.address,
            flags: node.flags - Flags::MEET,
            ping_sent: (node.ping_sent / 1000) as u32,
            pong_received: (node.pong_received / 1000) as u32,
        };
        chosen.map(describe).collect()
    }

    pub(super) fn hear_gossip(&mut self, sender: NodeKey, gossip: &Gossip) {
        let has_address =
            !gossip.flags.contains(Flags::NO_ADDRESS) && !gossip.address.host.is_empty();
        let Some(key) = self.view.nodes.find(gossip.id) else {
            let role = gossip.flags & (Flags::MASTER | Flags::REPLICA);
            if has_address
                && !self.is_banned(gossip.id)
                && self.add_node(gossip.id, gossip.address, role)
            {
                self.note_change();
            }
            return;
        };
        if key == ME || key == sender {
            return;
        }
        let is_in_doubt = gossip.flags.intersects(Flags::SUSPECTED | Flags::FAILED);
        self.hear_report(key, sender, is_in_doubt);
        if is_in_doubt {
            return;
        }
        let node = &mut self.view.nodes[key];
        // Another's pong is as good as our own, which saves most pings in a large cluster.
        let pong = Millis::from(gossip.pong_received) * 1000;
        if node.ping_sent == 0 && node.reports.is_empty() && pong <= self.now + CLOCK_TOLERANCE {
            node.pong_received = node.pong_received.max(pong);
        }
        // The sender reaches it and we do not, so it may have moved.
        if has_address && node.is(Flags::SUSPECTED | Flags::FAILED | Flags::NO_ADDRESS) {
            self.set_address(key, gossip.address);
        }
    }

    pub(super) fn set_address(&mut self, key: NodeKey, address: Address) {
        let node = &mut self.view.nodes[key];
        let old = std::mem::replace(&mut node.address, address);
        node.flags.remove(Flags::NO_ADDRESS);
        if (old.host, old.bus_port) != (address.host, address.bus_port) {
            log::info!(
                "The node {} is now at {}:{}",
                node.id,
                address.host,
                address.port
            );
            self.hang_up(key);
        }
        if old != address {
            self.note_change();
        }
    }

    pub(super) fn hear_extensions(&mut self, sender: NodeKey, extensions: &[Extension<'_>]) {
        let (mut hostname, mut name) = ("", "");
        for &extension in extensions {
            match extension {
                Extension::Hostname(text) => hostname = text,
                Extension::Name(text) => name = text,
                Extension::Forgotten(id, seconds) if id != self.view.nodes[sender].id => {
                    self.ban(id, seconds.saturating_mul(1000).min(BAN as u64) as Millis);
                }
                // A replica's shard follows from its master's.
                Extension::Shard(shard) if self.view.nodes[sender].master.is_none() => {
                    self.set_shard(sender, shard);
                }
                Extension::Forgotten(..) | Extension::Shard(_) => {}
            }
        }
        // The first heartbeat on a link may lack them only because its sender does not know us yet.
        let node = &mut self.view.nodes[sender];
        if !extensions.is_empty() && (&*node.hostname, &*node.name) != (hostname, name) {
            (node.hostname, node.name) = (hostname.into(), name.into());
            self.note_change();
        }
    }
}
