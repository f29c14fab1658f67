//! What a node does with each type of message.

use super::super::wire::{
    Address, Beat, Body, Extension, Flags, Gossip, Header, Hints, Message, Publication,
};
use super::{LinkId, ME, NodeKey, Rules};

impl Rules {
    /// Returns a message that is for this node's subscribers.
    pub fn receive<'a>(&mut self, link: LinkId, message: &Message<'a>) -> Option<Publication<'a>> {
        let Message { header, body } = message;
        self.link(link)?;
        if let Some(count) = self.received.get_mut(usize::from(body.type_number())) {
            *count += 1;
        }
        let sender = self.identify(link, header, body);
        if let Some(sender) = sender {
            self.hear_header(link, sender, header);
        }
        if let Body::Heartbeat(beat, gossip, extensions) = body {
            self.hear_heartbeat(link, sender, header, *beat, gossip, extensions);
            return None;
        }
        // Whoever has not been introduced gets no further.
        let sender = sender?;
        match *body {
            Body::Publish(publication) => return Some(publication),
            Body::Fail(id) => self.hear_failure(sender, id),
            Body::VoteRequest => self.consider_vote(link, sender, header),
            Body::Vote => self.count_vote(sender, header.current_epoch),
            Body::Update(owner, epoch, ref slots) => self.hear_update(owner, epoch, slots),
            Body::StartManualFailover => self.pause_for(sender),
            Body::Heartbeat(..) | Body::Other(_) => {}
        }
        None
    }

    /// The known node that has sent it. On a link that we dialled, this also settles who has answered.
    fn identify(&mut self, id: LinkId, header: &Header, body: &Body<'_>) -> Option<NodeKey> {
        let nodes = &self.view.nodes;
        let known = nodes
            .find(header.sender)
            .filter(|&key| !nodes[key].is(Flags::HANDSHAKE));
        let link = self.link(id)?;
        let Some(expected) = link.node else {
            let known = known.filter(|&key| key != ME)?;
            self.attribute_link(id, known);
            return Some(known);
        };
        if known == Some(expected) {
            return known;
        }
        if link.ends.is_some() {
            // The node has been reset, and has a new id.
            self.close_link(id);
        } else if !nodes[expected].is(Flags::HANDSHAKE) {
            log::warn!(
                "The address of the node {} now answers as {}",
                nodes[expected].id,
                header.sender
            );
            self.hang_up(expected);
            let node = &mut self.view.nodes[expected];
            node.address = Address::default();
            node.flags.insert(Flags::NO_ADDRESS);
            self.note_change();
        } else if matches!(body, Body::Heartbeat(Beat::Pong, ..)) {
            return self.finish_handshake(expected, header);
        }
        None
    }

    fn finish_handshake(&mut self, key: NodeKey, header: &Header) -> Option<NodeKey> {
        let nodes = &mut self.view.nodes;
        let mut address = header.address;
        if address.host.is_empty() {
            address.host = nodes[key].address.host;
        }
        if let Some(known) = nodes.find(header.sender) {
            if known != ME && known != key {
                self.set_address(known, address);
            }
            self.remove_node(key);
            return None;
        }
        log::info!(
            "Met the node {} at {}:{}",
            header.sender,
            address.host,
            address.port
        );
        nodes.rename(key, header.sender);
        nodes[key].flags.remove(Flags::HANDSHAKE);
        nodes[key].address = address;
        self.note_own_change();
        Some(key)
    }

    fn hear_header(&mut self, link: LinkId, sender: NodeKey, header: &Header) {
        if header.current_epoch > self.view.current_epoch {
            self.view.current_epoch = header.current_epoch;
            self.note_change();
        }
        let node = &mut self.view.nodes[sender];
        (node.heard_at, node.offset) = (self.now, header.offset);
        node.knows_extensions = header.hints.contains(Hints::KNOWS_EXTENSIONS);
        node.flags.set(
            Flags::NO_FAILOVER,
            header.flags.contains(Flags::NO_FAILOVER),
        );
        if header.hints.contains(Hints::PAUSED) {
            self.hear_pause(sender, header.offset);
        }
        if let Some(address) = self.address_behind(link, header) {
            self.set_address(sender, address);
        }
    }

    /// Where the node that dialled a link can be reached.
    fn address_behind(&self, link: LinkId, header: &Header) -> Option<Address> {
        let (far, _) = **self.link(link)?.ends.as_ref()?;
        let host = Some(header.address.host).filter(|host| !host.is_empty());
        Some(Address {
            host: host.unwrap_or(far),
            ..header.address
        })
    }

    fn hear_heartbeat(
        &mut self,
        link: LinkId,
        sender: Option<NodeKey>,
        header: &Header,
        beat: Beat,
        gossip: &[Gossip],
        extensions: &[Extension<'_>],
    ) {
        if beat != Beat::Pong && self.link(link).is_some() {
            self.learn_own_host(link, beat);
            let is_news =
                beat == Beat::Meet && sender.is_none() && header.sender != self.view.me().id;
            if let Some(address) = self.address_behind(link, header).filter(|_| is_news) {
                self.begin_handshake(address, Flags::empty());
            }
        }
        if let Some(sender) = sender {
            if beat == Beat::Pong && self.view.nodes[sender].outbound == Some(link) {
                self.hear_pong(sender);
            }
            if self.hear_role(sender, header) {
                self.hear_extensions(sender, extensions);
                self.hear_claim(link, sender, header);
            }
            gossip.iter().for_each(|it| self.hear_gossip(sender, it));
        }
        // Last, so that an UPDATE arrives before the answer that lets a returning master serve again.
        if beat != Beat::Pong {
            self.send_heartbeat(link, Beat::Pong, sender);
        }
    }

    /// A node's address is the one at which others reach it.
    fn learn_own_host(&mut self, link: LinkId, beat: Beat) {
        let known = self.view.me().address.host;
        if self.settings.address.host.is_empty()
            && (beat == Beat::Meet || known.is_empty())
            && let Some(&(_, near)) = self.link(link).and_then(|link| link.ends.as_deref())
            && near != known
        {
            self.view.nodes[ME].address.host = near;
            self.note_change();
        }
    }
}
